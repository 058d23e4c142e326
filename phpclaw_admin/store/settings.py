"""Saved settings: one layer for the console, and one for each site that overrides it."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from sqlalchemy import delete, select

from phpclaw_admin.store.database import db, upsert
from phpclaw_admin.store.models import SettingValue
from phpclaw_admin.store.settings_table import SETTINGS
from phpclaw_admin.store.vault import vault

CONSOLE_WIDE = ""
Layer = dict[str, Any]


@dataclass(frozen=True)
class Secret:
    value: str = field(repr=False)
    #: The provider and address that it was typed for; None until those are known.
    destination: str | None = None


def read_layers(*sites: str) -> defaultdict[str, Layer]:
    """The console's layer and those of the named sites, holding only what was saved."""
    saved = select(SettingValue.site, SettingValue.name, SettingValue.value)
    layers: defaultdict[str, Layer] = defaultdict(dict)
    for site, key, value in db.session.execute(saved.where(SettingValue.site.in_((CONSOLE_WIDE, *sites)))):
        if SETTINGS[key].kind == "secret":
            layers[site][key] = Secret(**vault().unseal(value))
        else:
            layers[site][key] = tuple(value) if isinstance(value, list) else value
    return layers


def write_changes(site: str, before: Mapping[str, Any], after: Mapping[str, Any]) -> None:
    """Write only what differs, so that two people saving different settings both keep theirs."""
    connection = db.session.connection()
    for key, value in after.items():
        if key not in before or before[key] != value:
            stored = vault().seal(asdict(value)) if isinstance(value, Secret) else value
            upsert(connection, SettingValue, {"site": site, "name": key, "value": stored}, replace=("value",))
    removed = before.keys() - after.keys()
    connection.execute(delete(SettingValue).where(SettingValue.site == site, SettingValue.name.in_(removed)))
    db.session.commit()
