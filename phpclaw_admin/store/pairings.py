"""Connectors that have a ZIP, but have yet to answer. After that the key is in the site's spec."""

from dataclasses import asdict, dataclass

from sqlalchemy import delete, select

from phpclaw_admin.sites.connector.pairing import Pairing
from phpclaw_admin.store.database import db, upsert
from phpclaw_admin.store.models import PendingConnector
from phpclaw_admin.store.vault import vault


@dataclass(frozen=True)
class Pending:
    name: str
    pairing: Pairing
    site_logins: bool = False


def list_pending() -> list[Pending]:
    return list(map(_opened, db.session.scalars(select(PendingConnector).order_by(PendingConnector.name))))


def find_pending(name: str) -> Pending | None:
    found = db.session.get(PendingConnector, name, populate_existing=True) if name.isprintable() else None
    return _opened(found) if found else None


def save_pending(pending: Pending) -> None:
    row = {"name": pending.name, "sealed_pairing": vault().seal(asdict(pending))}
    upsert(db.session.connection(), PendingConnector, row, replace=("sealed_pairing",))
    db.session.commit()


def delete_pending(name: str) -> None:
    db.session.execute(delete(PendingConnector).where(PendingConnector.name == name))
    db.session.commit()


def _opened(record: PendingConnector) -> Pending:
    stored = vault().unseal(record.sealed_pairing)
    return Pending(record.name, Pairing(**stored["pairing"]), stored["site_logins"])
