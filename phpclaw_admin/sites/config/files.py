"""The files that one reading of a configuration may open, and a record of those it looked at."""

import io
import re
from pathlib import Path

from phpclaw_admin.sites.errors import SiteUnavailableError
from phpclaw_admin.sites.paths import confined

CONFIGURATION_FILES = ("wp-config.php", "configuration.php")
MAX_FILE_BYTES = 256 * 1024
_SINGLE_QUOTED = re.compile(r"[^=]*=\s*'")
_REFERENCE = re.compile(r"\$\{(\w+)\}")


class ConfigFiles:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.has_env_file = False
        self._seen: dict[Path, tuple[int, ...] | None] = {}

    def have_changed(self) -> bool:
        return any(_stamp(path) != stamp for path, stamp in self._seen.items())

    def find(self, name: str | Path) -> Path | None:
        """The file, if it exists within the parent of the site's folder and is not a neighbour's."""
        path = self.folder / name
        self._seen[path] = stamp = _stamp(path)
        found = confined(path, self.folder.parent) if stamp else None
        return found if found and found.is_file() and not self._is_a_neighbours(found) else None

    def lacks(self, path: Path) -> bool:
        """Whether the file would be read if it were there, and is not."""
        path = self.folder / path
        return not self.exists(path) and confined(path, self.folder.parent) is not None

    def exists(self, path: Path) -> bool:
        return _stamp(self.folder / path) is not None

    def _is_a_neighbours(self, file: Path) -> bool:
        own = self.folder.resolve()
        beside = (folder for folder in file.parents if not own.is_relative_to(folder))
        return not file.is_relative_to(own) and any(
            _stamp(folder / name) for folder in beside for name in CONFIGURATION_FILES
        )

    def read(self, path: Path) -> bytes:
        self._seen[path] = _stamp(path)
        try:
            with path.open("rb") as file:
                content = file.read(MAX_FILE_BYTES + 1)
        except OSError as error:
            raise SiteUnavailableError(f"Cannot read the file {path}: {error.strerror}.") from error
        if len(content) > MAX_FILE_BYTES:
            raise SiteUnavailableError(f"The file {path} is larger than {MAX_FILE_BYTES // 1024} KB.")
        return content

    def environment(self, env_file: Path | None) -> dict[str, str]:
        """The site's variables, with those of the operator's file on top. Never our own."""
        own = (self.find(name) for name in ("../.env", "../.env.local", ".env", ".env.local"))
        variables: dict[str, str] = {}
        for path in filter(None, [*own, env_file]):
            self.has_env_file = True
            _add_variables(self.read(path).decode("utf-8-sig", errors="replace"), variables)
        return variables


def _add_variables(content: str, variables: dict[str, str]) -> None:
    # `dotenv_values` would fill ${NAME} from this process's environment.
    from dotenv.parser import parse_stream

    for key, value, original, _ in parse_stream(io.StringIO(content)):
        if key and value is not None:
            if not _SINGLE_QUOTED.match(original.string):
                value = _expanded(value, variables)
            variables[key] = value


def _expanded(value: str, variables: dict[str, str]) -> str:
    return _REFERENCE.sub(lambda match: variables.get(match[1], match[0]), value, count=20)[:4096]


def _stamp(path: Path) -> tuple[int, ...] | None:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_mtime_ns, status.st_ctime_ns, status.st_size
