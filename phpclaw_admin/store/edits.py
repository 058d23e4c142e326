"""The record of each write to a site. Values are encrypted: they are kept even with Store Messages off."""

from collections.abc import Collection
from dataclasses import asdict, dataclass

from sqlalchemy import select, update
from sqlalchemy.exc import IntegrityError

from phpclaw_admin.caller import Caller
from phpclaw_admin.store.database import changed_rows, db
from phpclaw_admin.store.models import SiteEdit
from phpclaw_admin.store.vault import vault
from phpclaw_admin.tools.edits.journal import Attempt


@dataclass(frozen=True)
class StoredJournal:
    site: str
    #: The site's own user, as whom the edits are made.
    site_user: str
    caller: Caller
    door: str

    def begin(self, edit_id: str, tool: str, attempt: Attempt) -> int | None:
        record = SiteEdit(
            edit_id=edit_id,
            site=self.site,
            site_user=self.site_user,
            owner=self.caller.id,
            owner_name=self.caller.name,
            door=self.door,
            tool=tool,
            kind=attempt.change.kind,
            undoes=attempt.change.undoes,
            **_columns(attempt),
        )
        db.session.add(record)
        try:
            db.session.flush()
        except IntegrityError:
            db.session.rollback()
            return None
        number = record.id
        db.session.commit()
        return number

    def finish(self, number: int, attempt: Attempt) -> None:
        # An undo that failed may be tried again.
        freed = {"undoes": None} if attempt.state == "failed" else {}
        unsettled = (SiteEdit.id == number, SiteEdit.state == "unknown")
        changed_rows(update(SiteEdit).where(*unsettled).values(**_columns(attempt), **freed))
        db.session.commit()

    def in_doubt(self) -> set[tuple[str, str]]:
        unknown = (SiteEdit.site == self.site, SiteEdit.state == "unknown")
        found = db.session.execute(select(SiteEdit.kind, SiteEdit.item_id).where(*unknown)).all()
        db.session.commit()
        return {(kind, item_id) for kind, item_id in found}


def attempt_of(record: SiteEdit) -> Attempt:
    return Attempt.from_json(vault().unseal(record.sealed_attempt))


def _columns(attempt: Attempt) -> dict[str, str]:
    return {
        "state": attempt.state,
        "item_id": attempt.item_id,
        "sealed_attempt": vault().seal(asdict(attempt)),
    }


def latest_edit_ids(site: str, before: str, limit: int) -> list[str]:
    """Newest first. Their ids sort by time."""
    earlier = [SiteEdit.edit_id < before] if before else []
    found = select(SiteEdit.edit_id).distinct().where(SiteEdit.site == site, *earlier)
    return list(db.session.scalars(found.order_by(SiteEdit.edit_id.desc()).limit(limit)))


def records_of(edit_ids: Collection[str]) -> list[SiteEdit]:
    found = select(SiteEdit).where(SiteEdit.edit_id.in_(edit_ids)).order_by(SiteEdit.id)
    return list(db.session.scalars(found.execution_options(populate_existing=True)))


def undo_states(records: Collection[SiteEdit]) -> dict[int | None, str]:
    """By the number of each that has an undo."""
    found = select(SiteEdit.undoes, SiteEdit.state).where(SiteEdit.undoes.in_([each.id for each in records]))
    return dict(db.session.execute(found).all()) if records else {}
