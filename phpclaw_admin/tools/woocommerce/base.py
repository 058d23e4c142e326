"""What the shop tools' declarations have in common."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import ColumnElement

from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.spec import Kind
from phpclaw_admin.tools.base import ToolContext
from phpclaw_admin.tools.listing import Column, Page, Query, Row, SiteTool
from phpclaw_admin.tools.params import Arguments, Choice
from phpclaw_admin.tools.results import JsonObject
from phpclaw_admin.tools.tabletool import TableTool, directed

#: No product or coupon tool returns these.
PRODUCT_BLOCKED = (
    "downloads", "download_ids", "download_urls", "downloadable_files", "file_paths", "license_key",
    "license_keys", "licence_key", "licence_keys", "gateway_credentials", "api_key", "api_secret",
)  # fmt: skip
PRODUCT_BLOCKED_PREFIXES = (
    "_downloadable_files", "_wc_licence", "_wc_license", "_license_", "_stripe_", "_ppcp_", "_paypal_",
    "_api_key",
)  # fmt: skip
EDIT_POST = "post.php?post={id}&action=edit"
_NARROW_LOOK_AHEAD = 1000


class ShopTool(SiteTool):
    kind: Kind | None = "wordpress"
    feature: str | None = "woocommerce"
    groups: Sequence[str] = ("shop",)


class ShopList(ShopTool, TableTool):
    """Finds a page's rows first and their values after, since most are meta that is slow to sort along."""

    #: Slow filters that match few rows: reading past the page saves running them again for the total.
    narrow_filters: Sequence[str] = ()

    @abstractmethod
    def details(self, rows: Sequence[Row], query: Query, context: ToolContext) -> Sequence[Row]:
        """The columns of each row that `source` found, in a fixed number of queries."""

    def page_meta(self, query: Query, rows: Sequence[Row], context: ToolContext) -> JsonObject:
        return {}

    def fetch(self, query: Query, context: ToolContext) -> Page:
        is_narrow = not query.arguments.given.isdisjoint(self.narrow_filters)
        limit = _NARROW_LOOK_AHEAD if is_narrow else query.limit
        found = super().fetch(replace(query, columns=(), limit=limit), context)
        rows = self.details(found.rows[: query.limit], query, context) if found.rows else []
        return Page(rows, found.total, self.page_meta(query, rows, context))


def columns(names: str, **flags: Any) -> list[Column]:
    """Space-separated columns that share their flags."""
    return [Column(name, **flags) for name in names.split()]


def equals_any_case(column: ColumnElement[Any], text: str, db: SiteReader) -> ColumnElement[bool]:
    """MySQL's collations ignore case already, and `LOWER` would cost it the index."""
    return (column.collate("NOCASE") if db.dialect == "sqlite" else column) == text


def facts(subject: str, **more: Any) -> dict[str, Any]:
    """The fixed keys of schema mode."""
    capability = f"woocommerce.{subject}.read"
    return {"woocommerce_capability": "phpclaw_use_chat", "phpclaw_capability": capability, **more}


def sort_params(fields: Iterable[str]) -> tuple[Choice, Choice]:
    return (
        Choice("orderby", values=tuple(fields), error="INVALID_ORDERBY", error_key="sortable_fields"),
        Choice("order", values=("ASC", "DESC"), error="INVALID_ORDER", error_key="sort_directions"),
    )


def sorting(
    arguments: Arguments, keys: Mapping[str, ColumnElement[Any]], default: tuple[str, str]
) -> list[ColumnElement[Any]]:
    """A named `orderby` ascends unless told otherwise. Ties go by `keys["id"]`."""
    field, direction = (arguments["orderby"], "ASC") if arguments["orderby"] else default
    return directed(arguments["order"] or direction, *(keys[name] for name in dict.fromkeys([field, "id"])))
