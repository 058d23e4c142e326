"""What the shop tools' declarations have in common."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement

from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.spec import Kind
from phpclaw_admin.tools.listing import SiteTool

EDIT_POST = "post.php?post={id}&action=edit"


class ShopTool(SiteTool):
    kind: Kind | None = "wordpress"
    feature: str | None = "woocommerce"
    groups: Sequence[str] = ("shop",)


def equals_any_case(column: ColumnElement[Any], text: str, db: SiteReader) -> ColumnElement[bool]:
    """MySQL's collations ignore case already, and `LOWER` would cost it the index."""
    return (column.collate("NOCASE") if db.dialect == "sqlite" else column) == text


def facts(subject: str, **more: Any) -> dict[str, Any]:
    return more
