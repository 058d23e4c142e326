"""Every place where the store keeps something encrypted."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, select, true, update
from sqlalchemy.orm import InstrumentedAttribute

from phpclaw_admin.store.models import Approval, SettingValue, SiteRecord
from phpclaw_admin.store.settings_table import SETTINGS

_SECRET_SETTINGS = [key for key, setting in SETTINGS.items() if setting.kind == "secret"]


@dataclass(frozen=True)
class Sealed:
    #: What it is, for a message.
    label: str
    column: InstrumentedAttribute[Any]
    token: str

    def replace(self, connection: Connection, token: str) -> None:
        """A value that someone has saved since this was read is left alone."""
        unchanged = update(self.column.class_).where(self.column == self.token)
        connection.execute(unchanged.values({self.column: token}))


def sealed_values(connection: Connection) -> Iterator[Sealed]:
    places: list[tuple[str, InstrumentedAttribute[Any], InstrumentedAttribute[str], ColumnElement[bool]]] = [
        ("site", SiteRecord.sealed_spec, SiteRecord.name, true()),
        ("setting", SettingValue.value, SettingValue.name, SettingValue.name.in_(_SECRET_SETTINGS)),
        ("approval", Approval.sealed_run, Approval.id, true()),
    ]
    for kind, column, name_column, wanted in places:
        for name, token in connection.execute(select(name_column, column).where(wanted)).all():
            yield Sealed(f"{kind} {name}", column, token)
