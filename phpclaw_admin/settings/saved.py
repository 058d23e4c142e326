"""Saved settings: one layer for the console, and one for each site that overrides it."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from sqlalchemy import ColumnElement, delete, select

from phpclaw_admin.settings.table import SETTINGS
from phpclaw_admin.store.database import db, upsert
from phpclaw_admin.store.models import SettingValue
from phpclaw_admin.store.vault import vault

CONSOLE_WIDE = ""
Layer = dict[str, Any]


@dataclass(frozen=True)
class Secret:
    value: str = field(repr=False)
    #: The provider and address that it was typed for; None until those are known.
    destination: str | None = None


@dataclass(frozen=True)
class Override:
    """A site's value that holds only on some terms."""

    value: Any
    #: Set by someone who does not manage the console, so it counts only within the console's limits.
    is_confined: bool = False
    #: For a model or an address: the provider that it was typed for.
    provider: str = ""


def read_layers(*sites: str) -> defaultdict[str, Layer]:
    """The console's layer and those of the named sites, holding only what was saved."""
    return _layers(SettingValue.site.in_((CONSOLE_WIDE, *sites)))


def read_site_layers() -> dict[str, Layer]:
    """Of every site that overrides anything."""
    return dict(_layers(SettingValue.site != CONSOLE_WIDE))


def write_changes(site: str, before: Mapping[str, Any], after: Mapping[str, Any]) -> None:
    """Write only what differs, so that two people saving different settings both keep theirs."""
    connection = db.session.connection()
    for key, value in after.items():
        if key not in before or before[key] != value:
            row = {"site": site, "name": key, "value": _stored(value)}
            upsert(connection, SettingValue, row, replace=("value",))
    removed = before.keys() - after.keys()
    connection.execute(delete(SettingValue).where(SettingValue.site == site, SettingValue.name.in_(removed)))
    db.session.commit()


def _layers(which: ColumnElement[bool]) -> defaultdict[str, Layer]:
    saved = select(SettingValue.site, SettingValue.name, SettingValue.value).where(which)
    layers: defaultdict[str, Layer] = defaultdict(dict)
    for site, key, value in db.session.execute(saved):
        is_secret = SETTINGS[key].kind == "secret"
        layers[site][key] = Secret(**vault().unseal(value)) if is_secret else _loaded(value)
    return layers


def _stored(value: Any) -> Any:
    if isinstance(value, Secret):
        return vault().seal(asdict(value))
    return asdict(value) if isinstance(value, Override) else value


def _loaded(value: Any) -> Any:
    if isinstance(value, dict):
        return Override(**value | {"value": _loaded(value["value"])})
    return tuple(value) if isinstance(value, list) else value
