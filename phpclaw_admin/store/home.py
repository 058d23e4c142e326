"""The data folder, and the keys kept in it."""

import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from phpclaw_admin.errors import ConfigError
from phpclaw_admin.store.errors import StoreError


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """What the block writes becomes `path`, with mode 0600. If the block fails, `path` stays as it was."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.", suffix=".part")
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)


FOLDERS = ("snapshots", "memory", "workspace", "downloads", "terminal", "demo")
_DRIVERS = {
    "mysql": "mysql+pymysql",
    "mariadb": "mysql+pymysql",
    "postgres": "postgresql+psycopg",
    "postgresql": "postgresql+psycopg",
    "sqlite": "sqlite",
}


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def locate(cls) -> "Home":
        if named := os.environ.get("PHPCLAW_HOME"):
            return cls(Path(named).expanduser().absolute())
        from platformdirs import user_data_path

        return cls(user_data_path("phpclaw-admin", appauthor=False))

    @property
    def demo_marker(self) -> Path:
        return self.path / ".demo"

    @property
    def program(self) -> str:
        """How a command in advice must begin, so that it reaches this install."""
        return "phpclaw --demo" if self.demo_marker.exists() else "phpclaw"

    @property
    def key_file(self) -> Path:
        return self.path / "secret.key"

    @property
    def config_file(self) -> Path:
        return self.path / "config.toml"

    @property
    def store_file(self) -> Path:
        return self.path / "phpclaw.db"

    @property
    def memory_folder(self) -> Path:
        return self.path / "memory"

    @property
    def snapshot_folder(self) -> Path:
        return self.path / "snapshots"

    @property
    def backup_folder(self) -> Path:
        return self.path / "backups"

    @property
    def migration_lock(self) -> Path:
        return self.path / "migration.lock"

    @property
    def marker(self) -> Path:
        """Lists the folders that were there before us, as when PHPCLAW_HOME is someone's own home."""
        return self.path / ".phpclaw-admin"

    def own_folders(self) -> list[str]:
        """Those of `FOLDERS` that may be replaced or deleted, whether or not they exist yet."""
        if not self.marker.exists():
            return []
        foreign = self.marker.read_text("utf-8").split()
        return [name for name in FOLDERS if name not in foreign]

    def create(self) -> None:
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not self.marker.exists():
                self._mark()
        except OSError as error:
            raise StoreError(f"Cannot use the data folder {self.path}: {error.strerror}.") from error

    def database_url(self) -> URL:
        named = os.environ.get("PHPCLAW_DATABASE_URL", "").strip()
        if not named:
            # SQLite itself would make the file readable by everyone.
            with suppress(FileExistsError):
                self.store_file.touch(0o600, exist_ok=False)
            return URL.create("sqlite", database=str(self.store_file))
        try:
            url = make_url(named)
            url = url.set(drivername=_DRIVERS[url.get_backend_name().lower()])
        except (ArgumentError, KeyError, ValueError):
            raise ConfigError(
                "PHPCLAW_DATABASE_URL must start with sqlite:///, postgresql:// or mysql://."
            ) from None
        if url.drivername == "sqlite":
            return url.set(database=str(Path(url.database or self.store_file).absolute()))
        return url

    def read_keys(self) -> list[str]:
        """The key that encrypts, then older ones that may still decrypt."""
        named = os.environ.get("PHPCLAW_SECRET_KEY", "").strip()
        if not named and not self.key_file.exists():
            self._create_key()
        stored = self.key_file.read_text("utf-8-sig").splitlines() if self.key_file.exists() else []
        previous = os.environ.get("PHPCLAW_PREVIOUS_SECRET_KEY", "")
        if keys := [key.strip() for key in (named, *stored, previous) if key.strip()]:
            return keys
        raise StoreError(f"{self.key_file} is empty. Restore it from a backup.")

    def write_keys(self, keys: list[str]) -> None:
        with replacing(self.key_file) as file:
            file.write("".join(f"{key}\n" for key in keys).encode())

    def _mark(self) -> None:
        # With a key beside them they are ours, in a data folder that was copied without its marker.
        found = [name for name in FOLDERS if (self.path / name).exists() and not self.key_file.exists()]
        with suppress(FileExistsError), self.marker.open("x", encoding="utf-8") as marker:
            marker.write("".join(f"{name}\n" for name in found))

    def _create_key(self) -> None:
        draft = self.key_file.with_name(f".{secrets.token_hex(8)}.part")
        with replacing(draft) as file:
            file.write(f"{new_key()}\n".encode())
        # Linking fails if the file exists, so two first runs agree on one key.
        with suppress(FileExistsError):
            os.link(draft, self.key_file)
        draft.unlink()


def redis_url() -> str:
    """Empty when the store does Redis's work."""
    return os.environ.get("PHPCLAW_REDIS_URL", "").strip()


def new_key() -> str:
    return secrets.token_urlsafe(32)
