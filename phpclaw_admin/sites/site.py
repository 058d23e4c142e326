"""One site: its configuration, its files, and readers on its database."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from sqlalchemy import make_url

from phpclaw_admin.sites.config.reading import SiteConfig, config_of
from phpclaw_admin.sites.paths import confined
from phpclaw_admin.sites.profile import SiteProfile
from phpclaw_admin.sites.profiling import snapshot_moment
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.secrets import scrub_text
from phpclaw_admin.sites.spec import SiteSpec

if TYPE_CHECKING:
    from phpclaw_admin.sites.api.client import RestClient

#: The ways into a site: its database, its files and its API. It may lack any of them.
Part = Literal["db", "files", "api"]

#: A cache's salt is no secret, and is usually the site's domain.
_SECRET_SETTING = re.compile(
    r"^(?!.*cached?_(key_)?salt$).*(pass(word|wd)?$|secret|token$|(salt|key|auth)$)", re.IGNORECASE
)
#: Replacing "wordpress" or "2024" wherever it stands would mangle text, and so reveal the password.
_ORDINARY_TEXT = re.compile(r".{0,7}|[A-Z]?[a-z]{1,14}|\d{1,11}|put your unique phrase here")


class Site:
    """Cheap to make, and connects to nothing until a reader runs a query."""

    def __init__(self, spec: SiteSpec) -> None:
        self.spec = spec
        self.name = spec.name
        self.kind = spec.kind
        self.folder = Path(spec.path) if spec.path else None
        self.snapshot_at = snapshot_moment(spec)
        #: The dump did not say when it was taken, so nothing can be judged late or recent by that date.
        self.is_undated = spec.snapshot_undated
        ways: dict[Part, object] = {"db": spec.database_url, "files": spec.path, "api": spec.is_editable}
        self.parts = frozenset(part for part, way in ways.items() if way)
        self._known_secrets: tuple[str, ...] | None = None

    def reader(self, *, masked: bool = False) -> SiteReader:
        return SiteReader(self.spec, masked=masked)

    def api(self) -> "RestClient":
        """Raises `SiteError` unless edits have been granted."""
        from phpclaw_admin.sites.api import client_for

        return client_for(self.spec)

    def profile(self) -> SiteProfile:
        with self.reader() as db:
            return db.profile

    @property
    def config(self) -> SiteConfig | None:
        """None when the site's files cannot be read."""
        return config_of(self.spec)

    @property
    def settings(self) -> Mapping[str, str | int | bool]:
        """WordPress's constants or Joomla's properties. They include secrets."""
        config = self.config
        return config.settings if config else {}

    @property
    def content_folder(self) -> Path | None:
        """WordPress's `wp-content`, wherever in the site's folder it is."""
        config = self.config
        return config.content_folder if config else self.folder and confined("wp-content", self.folder)

    @property
    def debug_log(self) -> Path | None:
        """Where WordPress logs, if that is inside the site's folder. The file may not exist."""
        named, content = self.settings.get("WP_DEBUG_LOG"), self.content_folder
        if self.folder is None or content is None:
            return None
        is_path = isinstance(named, str) and named.lower() not in ("", "0", "1", "true", "false")
        log = confined(str(named) if is_path else content / "debug.log", self.folder)
        is_configuration = log and (log.suffix == ".php" or log.name.startswith((".env", ".ht")))
        return None if is_configuration else log

    def scrub(self, text: str) -> str:
        """Remove what looks like a credential, and this site's own configured secrets."""
        if self._known_secrets is None:
            self._known_secrets = self._configured_secrets()
        return scrub_text(text, self._known_secrets)

    def _configured_secrets(self) -> tuple[str, ...]:
        values = {str(value) for name, value in self.settings.items() if _SECRET_SETTING.search(name)}
        values.add(self.spec.api_secret)
        if "db" in self.parts:
            values.add(make_url(self.spec.database_url).password or "")
        distinctive = (value for value in values if not _ORDINARY_TEXT.fullmatch(value))
        return tuple(sorted(distinctive, key=len, reverse=True))
