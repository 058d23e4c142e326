"""Replacing the key that encrypts saved secrets and signs sessions."""

import os
import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from filelock import FileLock
from sqlalchemy import ColumnElement, Connection, select, true, update
from sqlalchemy.orm import InstrumentedAttribute

from phpclaw_admin.errors import InvalidError
from phpclaw_admin.settings.table import SETTINGS
from phpclaw_admin.store import database
from phpclaw_admin.store.errors import StoreError
from phpclaw_admin.store.home import Home, new_key
from phpclaw_admin.store.models import Approval, PendingConnector, SettingValue, SiteEdit, SiteRecord, User
from phpclaw_admin.store.vault import Vault
from phpclaw_admin.store.watch_models import Delivery, Destination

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
        ("connector", PendingConnector.sealed_pairing, PendingConnector.name, true()),
        ("setting", SettingValue.value, SettingValue.name, SettingValue.name.in_(_SECRET_SETTINGS)),
        (
            "second factor of",
            User.sealed_second_factor,
            User.username,
            User.sealed_second_factor.is_not(None),
        ),
        ("approval", Approval.sealed_run, Approval.id, true()),
        ("destination", Destination.sealed_url, Destination.name, true()),
        ("message of", Delivery.sealed_message, Delivery.source, Delivery.sealed_message.is_not(None)),
        ("edit", SiteEdit.sealed_attempt, SiteEdit.edit_id, true()),
    ]
    for kind, column, name_column, wanted in places:
        for name, token in connection.execute(select(name_column, column).where(wanted)).all():
            yield Sealed(f"{kind} {name}", column, token)


def rotate_key(home: Home) -> int:
    """Encrypt every secret anew, sign everyone out, and return how many secrets there are.

    It needs no app, and is safe to interrupt: until the end, the old keys and the new one all decrypt.
    A key in PHPCLAW_SECRET_KEY is the operator's to change, so then only the rest is done.
    """
    home.create()
    vault, is_given = Vault(home), bool(os.environ.get("PHPCLAW_SECRET_KEY", "").strip())
    if is_given and len(set(home.read_keys())) == 1:
        raise InvalidError(
            "Put the new key in PHPCLAW_SECRET_KEY and the old one in PHPCLAW_PREVIOUS_SECRET_KEY, "
            "then run this again."
        )
    with database.opened(home.database_url()) as engine:
        database.prepare_schema(engine, home)
        with FileLock(home.migration_lock), engine.connect() as connection:
            _check_readable(connection, vault)
            keys = [new_key(), *home.read_keys()]
            if not is_given:
                home.write_keys(keys)
            found = list(sealed_values(connection))
            for sealed in found:
                sealed.replace(connection, vault.seal(vault.unseal(sealed.token)))
            _end_sessions(connection)
            connection.commit()
            if not is_given:
                # The last key stays, for a secret that a worker sealed a moment ago and saves only now.
                home.write_keys(keys[:2])
    return len(found)


def _check_readable(connection: Connection, vault: Vault) -> None:
    for sealed in sealed_values(connection):
        try:
            vault.unseal(sealed.token)
        except StoreError:
            raise StoreError(
                f"No key here decrypts the {sealed.label}, so nothing was changed. "
                "Put its key in PHPCLAW_PREVIOUS_SECRET_KEY."
            ) from None


def _end_sessions(connection: Connection) -> None:
    """A running worker still accepts cookies that the old key signed."""
    for user_id in connection.scalars(select(User.id)).all():
        connection.execute(update(User).where(User.id == user_id).values(session_stamp=secrets.token_hex(16)))
