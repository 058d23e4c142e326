"""Replacing the key that encrypts saved secrets and signs sessions."""

import os
import secrets

from filelock import FileLock
from sqlalchemy import Connection, select, update

from phpclaw_admin.store import database
from phpclaw_admin.store.errors import InvalidError, StoreError
from phpclaw_admin.store.home import Home, new_key
from phpclaw_admin.store.models import User
from phpclaw_admin.store.sealed import sealed_values
from phpclaw_admin.store.vault import Vault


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
