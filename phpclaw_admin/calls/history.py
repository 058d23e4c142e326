"""A site's stored history, as the tools are handed it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from flask import Flask
from flask.globals import app_ctx

from phpclaw_admin.store.site_history import SiteChange, find_reading, list_changes
from phpclaw_admin.tools.history import Change, Record, state_from_json


@dataclass(frozen=True)
class StoredHistory:
    """A tool may run on a thread of its own, so each read has its own context, and frees its connection."""

    site_id: int
    app: Flask = field(default_factory=lambda: app_ctx.app)

    def record(self) -> Record | None:
        with self.app.app_context():
            row = find_reading(self.site_id)
            if not (row and row.watching_since and row.answered_at):
                return None
            return Record(row.watching_since, row.answered_at, state_from_json(row.state), set(row.expected))

    def changes(
        self,
        sections: Collection[str],
        start: datetime,
        end: datetime,
        limit: int,
        *,
        only_security: bool = False,
    ) -> tuple[Sequence[Change], int]:
        conditions = [
            SiteChange.at.between(start, end),
            *([SiteChange.is_security.is_(True)] * only_security),
        ]
        with self.app.app_context():
            return list_changes(self.site_id, sections, *conditions, limit=limit)
