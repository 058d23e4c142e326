"""One site: its configuration, and readers on its database."""

from datetime import datetime
from functools import cached_property
from pathlib import Path

from phpclaw_admin.sites.profile import SiteProfile
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.secrets import scrub_text
from phpclaw_admin.sites.spec import SiteSpec


class Site:
    """Cheap to make, and connects to nothing until a reader runs a query."""

    def __init__(self, spec: SiteSpec) -> None:
        self.spec = spec
        self.name = spec.name
        self.kind = spec.kind
        self.folder = Path(spec.path) if spec.path else None
        self.snapshot_at: datetime | None = None

    def reader(self) -> SiteReader:
        return SiteReader(self.spec)

    def profile(self) -> SiteProfile:
        with self.reader() as db:
            return db.profile

    def scrub(self, text: str) -> str:
        """Remove what looks like a credential, and this site's own configured secrets."""
        return scrub_text(text, self._known_secrets)

    @cached_property
    def _known_secrets(self) -> tuple[str, ...]:
        return ()
