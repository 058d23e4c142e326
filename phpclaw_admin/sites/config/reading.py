"""Find a site's configuration file, and keep what it says until one of its files changes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from phpclaw_admin.sites.config.files import ConfigFiles
from phpclaw_admin.sites.config.values import TABLE_PREFIX, Unknown, text
from phpclaw_admin.sites.errors import SiteError, SiteUnavailableError
from phpclaw_admin.sites.paths import confined
from phpclaw_admin.sites.spec import Kind, SiteSpec

__all__ = ["TABLE_PREFIX", "SiteConfig", "config_of", "read_config"]


@dataclass(frozen=True)
class SiteConfig:
    kind: Kind
    file: Path
    files: ConfigFiles
    #: WordPress's constants and `$table_prefix`, or Joomla's properties.
    settings: Mapping[str, str | int | bool] = field(repr=False)
    #: Why each of the other settings has no value.
    unknown: Mapping[str, str]
    #: Environment variables that it reads and no env file sets.
    unset_variables: tuple[str, ...]
    malformed_files: tuple[str, ...]
    #: Why settings that seem to be absent may not be. It completes the sentence "DB_NAME ...".
    unread: str = ""

    @property
    def unfollowed(self) -> str:
        """A sentence on the code that could not be followed, if there is any."""
        return self.unread and f"A setting in {self.file} {self.unread}."

    @property
    def folder(self) -> Path:
        return self.files.folder

    @property
    def content_folder(self) -> Path | None:
        named = self.text("WP_CONTENT_DIR")
        return (confined(named, self.folder) if named else None) or confined("wp-content", self.folder)

    def text(self, name: str) -> str:
        return text(self.settings.get(name))

    def is_on(self, name: str) -> bool:
        return self.text(name) not in ("", "0")

    def required(self, name: str) -> str:
        if name in self.settings:
            return self.text(name)
        if reason := self.unknown.get(name, self.unread):
            remedy = "--env-file or --db-url" if "environment variable" in reason else "--db-url"
            raise SiteUnavailableError(f"{name} in {self.file} {reason}. Use {remedy}.")
        cause = ""
        if self.malformed_files:
            cause = f" ({self.malformed_files[0]} has a syntax error)"
        elif self.unset_variables:
            cause = f" while no env file sets {', '.join(self.unset_variables[:6])} (see --env-file)"
        raise SiteUnavailableError(f"{self.file} does not set {name}{cause}. Use --db-url.")


_CACHE: dict[tuple[str, str | None], SiteConfig] = {}


def config_of(spec: SiteSpec) -> SiteConfig | None:
    """None for a site without files, or whose files cannot be read just now."""
    try:
        return read_config(spec.path, spec.env_file) if spec.path else None
    except SiteError:
        return None


def read_config(folder: str, env_file: str | None = None) -> SiteConfig:
    config = _CACHE.get((folder, env_file))
    if config is None or config.files.have_changed():
        config = _CACHE[folder, env_file] = _parse(Path(folder), Path(env_file) if env_file else None)
    return config


def _parse(folder: Path, env_file: Path | None) -> SiteConfig:
    # A site without files need not wait for the PHP parser to load.
    from phpclaw_admin.sites.config.script import Script
    from phpclaw_admin.sites.config.state import PhpState

    files = ConfigFiles(folder)
    kind, file = _locate(files)
    state = PhpState(files, files.environment(env_file))
    script = Script(state)
    try:
        script.include(file)
    except RecursionError as error:
        raise SiteUnavailableError(f"{file} is nested too deeply to read.") from error
    values = {TABLE_PREFIX: state.variables.get("table_prefix")} | state.settings
    return SiteConfig(
        kind,
        file,
        files,
        settings={name: value for name, value in values.items() if isinstance(value, str | int)},
        unknown={name: value.reason for name, value in values.items() if isinstance(value, Unknown)},
        unset_variables=tuple(dict.fromkeys(state.unset)),
        malformed_files=tuple(script.malformed),
        unread=state.unread.reason if state.unread else "",
    )


def _locate(files: ConfigFiles) -> tuple[Kind, Path]:
    if file := files.find("wp-config.php"):
        return "wordpress", file
    if file := files.find("configuration.php"):
        return "joomla", file
    if file := files.find("web/wp-config.php"):  # Bedrock
        return "wordpress", file
    # WordPress looks one folder up, unless another installation lives there.
    if (file := files.find("../wp-config.php")) and not files.find("../wp-settings.php"):
        return "wordpress", file
    raise SiteUnavailableError(f"There is no readable wp-config.php or configuration.php in {files.folder}.")
