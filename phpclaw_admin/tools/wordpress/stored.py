"""Read options and meta values, many at a time. Whatever a site stores, these never raise for it."""

from collections.abc import Callable, Iterable, Sequence
from math import isfinite
from typing import Any

from sqlalchemy import ColumnElement, TableClause, select

from phpclaw_admin.sites.phpvalues import php_array
from phpclaw_admin.sites.plugin_list import DAMAGED, listed_plugins
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.tools.base import ToolContext
from phpclaw_admin.tools.listing import Row


def option(db: SiteReader, name: str) -> str:
    return db.options(name).get(name) or ""


def option_array(db: SiteReader, name: str) -> dict[Any, Any]:
    return php_array(option(db, name), db.encoding)


def network_array(db: SiteReader, name: str) -> dict[Any, Any]:
    """As `get_site_option`: the network's value on a network, else the site's own."""
    if "multisite" in db.profile.features:
        return php_array(db.network_options(name).get(name), db.encoding)
    return option_array(db, name)


def active_plugins(context: ToolContext) -> set[str] | None:
    """Their files. None, with a warning, if the list is damaged."""
    db = context.db
    active = listed_plugins(
        db.options("active_plugins") | db.network_options("active_sitewide_plugins"), db.encoding
    )
    if active is None:
        context.warn("DAMAGED_VALUE", DAMAGED)
    return active


def as_int(value: object) -> int:
    """A stored whole number, or 0 for anything else."""
    try:
        return int(str(value))
    except ValueError:
        return 0


def json_safe(value: Any) -> Any:
    """PHP can store infinities, which JSON cannot."""
    if isinstance(value, dict):
        return {key: json_safe(item) for key, item in value.items()}
    if isinstance(value, list):
        return [json_safe(item) for item in value]
    return str(value) if isinstance(value, float) and not isfinite(value) else value


def load_meta(
    db: SiteReader, table: TableClause, ids: Iterable[int], keys: Sequence[str]
) -> dict[int, dict[str, str]]:
    """Each id's values by key, in one query. Of several values the first counts, as in WordPress."""
    found: dict[int, dict[str, str]] = {owner_id: {} for owner_id in ids}
    if found:
        row_id, owner, key, value = table.c
        wanted = select(owner, key, value).where(owner.in_(list(found)), key.in_(keys)).order_by(row_id)
        for row in db.rows(wanted):
            found[row[owner.name]].setdefault(row["meta_key"], row["meta_value"] or "")
    return found


def meta_value(table: TableClause, owner_id: ColumnElement[Any], key: str) -> ColumnElement[Any]:
    """One meta value as a sub-select, which saves a query for a single column."""
    row_id, owner, meta_key, value = table.alias().c
    return select(value).where(owner == owner_id, meta_key == key).order_by(row_id).limit(1).scalar_subquery()


def per_row(value: Callable[[Row, ToolContext], Any]) -> Callable[[Sequence[Row], ToolContext], list[Any]]:
    """A `Column.load` that needs no query of its own."""
    return lambda rows, context: [value(row, context) for row in rows]
