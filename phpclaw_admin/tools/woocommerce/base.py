"""What the shop tools' declarations have in common."""

import re
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement

from phpclaw_admin.sites.expressions import as_decimal
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.spec import Kind
from phpclaw_admin.tools.results import ToolError
from phpclaw_admin.tools.sitetool import SiteTool

EDIT_POST = "post.php?post={id}&action=edit"


class ShopTool(SiteTool):
    kind: Kind | None = "wordpress"
    feature: str | None = "woocommerce"
    groups: Sequence[str] = ("shop",)


def any_case(column: ColumnElement[Any], db: SiteReader) -> ColumnElement[Any]:
    """MySQL's collations ignore case already, and `LOWER` would cost it the index."""
    return column.collate("NOCASE") if db.dialect == "sqlite" else column


def equals_any_case(column: ColumnElement[Any], text: str, db: SiteReader) -> ColumnElement[bool]:
    return any_case(column, db) == text


def as_quantity(value: object) -> int | float:
    """Plugins that sell by weight or length store fractions."""
    amount = as_decimal(value)
    return float(amount) if amount % 1 else int(amount)


def whole_email(text: str, name: str) -> str:
    if not re.fullmatch(r"[^@\s]+@[^@\s]+", text):
        message = f"{name} must be a whole email address. For a name or part of an address, use search."
        raise ToolError("INVALID_ARGUMENT", message, use_instead="search")
    return text
