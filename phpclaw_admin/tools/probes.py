"""Whether a site has some kind of row at all, which decides the shape of later statements."""

from typing import Any
from weakref import WeakKeyDictionary

from sqlalchemy import Select

from phpclaw_admin.sites.reader import SiteReader

_probed: WeakKeyDictionary[SiteReader, dict[str, bool]] = WeakKeyDictionary()


def has_any(db: SiteReader, name: str, rows: Select[*tuple[Any, ...]]) -> bool:
    """Asked once for each call, however many of its statements depend on the answer."""
    known = _probed.setdefault(db, {})
    if name not in known:
        known[name] = bool(db.rows(rows.limit(1)))
    return known[name]
