"""The sites that the console knows."""

from dataclasses import asdict
from typing import Any

from sqlalchemy import delete, select, update

from phpclaw_admin.sites.spec import SiteSpec
from phpclaw_admin.store.database import db
from phpclaw_admin.store.errors import InvalidError
from phpclaw_admin.store.models import (
    AuditRecord,
    Conversation,
    ConversationSite,
    SettingValue,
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
    record = find_site(spec.name) or SiteRecord(name=spec.name)
    record.kind, record.title, record.sealed_spec = spec.kind, title, vault().seal(asdict(spec))
    db.session.add(record)
    db.session.commit()
    return record


def set_default_site(record: SiteRecord) -> None:
    db.session.execute(update(SiteRecord).values(is_default=SiteRecord.id == record.id))
    db.session.commit()


def delete_site(record: SiteRecord) -> None:
    """Its history stays, under a name that a later site cannot have, so no new grant reaches it."""
    former_name = f"{record.name} (removed {record.id})"
    for table in (Conversation, ConversationSite, AuditRecord, UsageDay, ToolDay):
        db.session.execute(update(table).where(table.site == record.name).values(site=former_name))
    db.session.execute(delete(SettingValue).where(SettingValue.site == record.name))
    db.session.delete(record)
    db.session.commit()
