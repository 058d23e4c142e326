"""The sites that the console knows."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

from sqlalchemy import delete, select, update
from sqlalchemy.exc import IntegrityError

from phpclaw_admin.errors import InvalidError
from phpclaw_admin.sites.spec import SiteSpec
from phpclaw_admin.store.database import db
from phpclaw_admin.store.models import (
    AuditRecord,
    Conversation,
    ConversationSite,
    SettingValue,
    SiteEdit,
    SiteRecord,
    ToolDay,
    UsageDay,
)
from phpclaw_admin.store.vault import vault


def list_sites() -> list[SiteRecord]:
    return list(db.session.scalars(select(SiteRecord).order_by(SiteRecord.name)))


def find_site(name: str) -> SiteRecord | None:
    name = name.strip().lower()
    return (
        db.session.scalar(select(SiteRecord).where(SiteRecord.name == name)) if name.isprintable() else None
    )


def get_site(name: str) -> SiteRecord:
    if record := find_site(name):
        return record
    raise InvalidError(f"There is no site {name!r}.", "sites")


def spec_of(record: SiteRecord) -> SiteSpec:
    stored = vault().unseal(record.sealed_spec).items()
    fields: dict[str, Any] = {name: tuple(each) if isinstance(each, list) else each for name, each in stored}
    return SiteSpec(**fields)


def save_site(spec: SiteSpec, title: str) -> SiteRecord:
    """Add the site, or replace the one of that name."""
    record = find_site(spec.name)
    if record is None:
        return create_site(spec, title)
    write_spec(record, spec)
    record.title = title
    db.session.commit()
    return record


def create_site(spec: SiteSpec, title: str) -> SiteRecord:
    record = SiteRecord(name=spec.name, title=title)
    write_spec(record, spec)
    db.session.add(record)
    try:
        db.session.commit()
    except IntegrityError:
        db.session.rollback()
        raise name_taken(spec.name) from None
    return record


def name_taken(name: str) -> InvalidError:
    return InvalidError(f"There is already a site {name}.", "name")


def write_spec(record: SiteRecord, spec: SiteSpec) -> None:
    record.kind, record.sealed_spec = spec.kind, vault().seal(asdict(spec))


@contextmanager
def changing_site(record: SiteRecord) -> Iterator[SiteSpec]:
    """Yields the spec as it is now, and commits the block. Nobody else changes the site in between."""
    name, this = record.name, SiteRecord.id == record.id
    db.session.connection().execute(update(SiteRecord).where(this).values(name=SiteRecord.name))
    try:
        if not db.session.scalar(select(SiteRecord).where(this).execution_options(populate_existing=True)):
            raise InvalidError(f"The site {name} has been removed meanwhile, so nothing was saved.")
        yield spec_of(record)
    except BaseException:
        db.session.rollback()
        raise
    db.session.commit()


def set_default_site(record: SiteRecord) -> None:
    db.session.execute(update(SiteRecord).values(is_default=SiteRecord.id == record.id))
    db.session.commit()


def delete_site(record: SiteRecord) -> SiteSpec:
    """Its history stays, under a name that a later site cannot have, so no new grant reaches it.

    Returns the spec that it had last.
    """
    former_name = f"{record.name} (removed {record.id})"
    with changing_site(record) as spec:
        for table in (Conversation, ConversationSite, AuditRecord, SiteEdit, UsageDay, ToolDay):
            db.session.execute(update(table).where(table.site == record.name).values(site=former_name))
        db.session.execute(delete(SettingValue).where(SettingValue.site == record.name))
        db.session.delete(record)
    return spec
