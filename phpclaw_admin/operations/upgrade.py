"""Bringing the store up to this release's schema."""

from dataclasses import dataclass
from pathlib import Path

from sqlalchemy.exc import SQLAlchemyError

from phpclaw_admin.operations.backup import back_up_before
from phpclaw_admin.store import database
from phpclaw_admin.store.errors import StoreError
from phpclaw_admin.store.home import Home


@dataclass(frozen=True)
class Upgraded:
    #: None when the store was new or already up to date.
    backup: Path | None
    before: str | None
    after: str


def upgrade(home: Home) -> Upgraded:
    """Needs no app. If the backup cannot be written, nothing is migrated."""
    home.create()
    with database.opened(home.database_url()) as engine:
        before = database.stored_revision(engine)
        database.refuse_newer(before)
        backup = None if before in (None, database.HEAD) else back_up_before(home, "upgrade")
        try:
            database.migrate(engine, home)
        except SQLAlchemyError as error:
            if backup is None:
                raise
            raise StoreError(f"The upgrade failed. The store as it was before is in {backup}.") from error
    return Upgraded(backup, before, database.HEAD)
