"""Whether a site's own tables show that a dump with no closing line was cut between two statements."""

import sqlite3
from collections.abc import Mapping

from phpclaw_admin.sites.snapshot.schema import quoted
from phpclaw_admin.sites.spec import Kind

#: Tables that every such site has, in the order in which they are dumped.
_ALWAYS: dict[Kind, tuple[str, ...]] = {
    "wordpress": ("comments", "options", "postmeta", "posts", "terms", "usermeta", "users"),
    "joomla": ("assets", "content", "extensions", "menu", "modules", "tags", "users", "viewlevels"),
}
_OF_A_SHOP = ("wc_product_meta_lookup", "woocommerce_order_items", "woocommerce_tax_rates")
#: A table cannot be empty while one of these, which refer to it, has rows.
_REFERRED_TO_BY = {
    "posts": ("postmeta",),
    "terms": ("term_taxonomy",),
    "users": ("usermeta", "user_usergroup_map"),
    "viewlevels": ("content",),
    "woocommerce_order_items": ("woocommerce_order_itemmeta",),
    "woocommerce_tax_rates": ("woocommerce_tax_rate_locations", "wc_order_tax_lookup"),
    "workflows": ("workflow_stages",),
}


def sign_of_a_cut(database: sqlite3.Connection, kind: Kind, tables: Mapping[str, str]) -> str | None:
    """It completes the sentence "The dump ...". `tables` is as `SnapshotWriter` gives it."""

    def has_rows(name: str) -> bool:
        return name in tables and bool(database.execute(f"SELECT 1 FROM {quoted(tables[name])}").fetchone())

    last = next(reversed(list(tables)), "")
    expected = _ALWAYS[kind]
    if any(name.startswith(("wc_admin_", "wc_order", "wc_product_")) for name in tables):
        expected += _OF_A_SHOP
    missing = tuple(name for name in expected if name not in tables)
    # Gaps elsewhere mean that someone chose the tables.
    if last and missing and missing == expected[-len(missing) :] and last < missing[0]:
        return f"ends with the table {tables[last]}, before the site's {missing[0]} table"
    witness = next(filter(has_rows, _REFERRED_TO_BY.get(last, ())), None)
    if witness and not has_rows(last):
        return f"ends before the rows of {tables[last]}, to which {tables[witness]} refers"
    return None
