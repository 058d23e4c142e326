"""The doctor's checks of this machine and of the console's own services."""

import os
import shlex
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path

from sqlalchemy.exc import SQLAlchemyError

from phpclaw_admin.core.config import Config
from phpclaw_admin.core.console import console
from phpclaw_admin.errors import ConsoleError
from phpclaw_admin.operations.checks import N_, Check
from phpclaw_admin.store.database import db, side_engine
from phpclaw_admin.store.errors import describe_failure
from phpclaw_admin.store.home import Home
from phpclaw_admin.store.roles import has_administrator
from phpclaw_admin.store.shared import StoreState

_LOW_SPACE_MB = 200
_SERVERS = {"sqlite": "SQLite", "postgresql": "PostgreSQL", "mysql": "MySQL"}
_CONFIG = "config.toml"


def store() -> Check:
    try:
        StoreState(side_engine()).set("doctor", "", 1)
    except SQLAlchemyError as error:
        return store_failure(error)
    dialect = db.engine.dialect
    name = "MariaDB" if getattr(dialect, "is_mariadb", False) else _SERVERS[dialect.name]
    version = ".".join(map(str, (dialect.server_version_info or ())[:3]))
    server = f"{name} {version}"
    return Check(N_("Store"), "ok", N_("%(server)s, up to date and writable.", server=server))


def store_failure(error: ConsoleError | SQLAlchemyError | OSError) -> Check:
    if isinstance(error, ConsoleError):
        advice = None
    elif os.environ.get("PHPCLAW_DATABASE_URL", "").strip():
        advice = N_("Check that the server in PHPCLAW_DATABASE_URL is up, and that its account may write.")
    else:
        advice = N_(
            "Check that this user may write phpclaw.db. If it is damaged, run: %(program)s restore FILE",
            program=Home.locate().program,
        )
    return Check(N_("Store"), "problem", describe_failure(error), advice)


def redis() -> Check:
    if not console().redis_url:
        return Check("Redis", "ok", N_("Not used. The cache and the rate limits are kept in the store."))
    try:
        console().state.set("doctor", "", 1)
    except ConsoleError as error:
        advice = N_("Start the server in PHPCLAW_REDIS_URL, or unset that variable to do without it.")
        return Check("Redis", "problem", str(error), advice)
    return Check("Redis", "ok", N_("Connected. It holds the cache and the rate limits."))


def data_folder(home: Home) -> Check:
    title, path = N_("Data folder"), home.path
    if not (os.path.isdir(path) and os.access(path, os.W_OK | os.X_OK)):  # noqa: PTH112 - it never raises
        advice = N_("Give it to the user that runs the console, or set PHPCLAW_HOME to another folder.")
        return Check(title, "problem", N_("%(path)s cannot be written to.", path=path), advice)
    if (free := shutil.disk_usage(path).free // 2**20) < _LOW_SPACE_MB:
        summary = N_("The disk of %(path)s has only %(free)d MB free.", path=path, free=free)
        return Check(title, "warning", summary, N_("Free some space, or lower Keep History in Settings."))
    if _is_open_to_others(path):
        summary = N_("Other users of this machine can open %(path)s.", path=path)
        return Check(title, "warning", summary, _chmod("700", path))
    return Check(title, "ok", N_("%(path)s, with %(free).1f GB free.", path=path, free=free / 1024))


def key_file(home: Home) -> Check:
    title = N_("Secret key")
    if os.access(home.key_file, os.F_OK):
        if not os.access(home.key_file, os.R_OK):
            advice = N_("Run the console as the user that owns it.")
            return Check(title, "problem", N_("%(path)s cannot be read.", path=home.key_file), advice)
        if _is_open_to_others(home.key_file):
            summary = N_("Other users can read or change secret.key, which unlocks every saved password.")
            return Check(title, "problem", summary, _chmod("600", home.key_file))
        return Check(title, "ok", N_("secret.key can be read only by its owner."))
    if os.environ.get("PHPCLAW_SECRET_KEY", "").strip():
        return Check(title, "ok", N_("It comes from PHPCLAW_SECRET_KEY."))
    return Check(title, "note", N_("There is none yet. One is made when it is first needed."))


def _is_open_to_others(path: Path) -> bool:
    """Windows has no such modes, and reports them all as set."""
    return os.name == "posix" and bool(path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO))


def _chmod(mode: str, path: Path) -> N_:
    return N_("Run: %(command)s", command=shlex.join(["chmod", mode, str(path)]))


def configuration() -> Iterator[Check]:
    """config.toml, then the extensions, which cannot be loaded without it."""
    try:
        config, registry = console().config, console().registry
    except ConsoleError as error:
        advice = N_("Correct the file. No tool runs until then, and no restart is needed.")
        yield Check(_CONFIG, "problem", str(error), advice)
        return
    if mistakes := list(_config_mistakes(config)):
        yield from mistakes
    elif console().home.config_file.exists():
        yield Check(_CONFIG, "ok", N_("It was read without a fault."))
    else:
        yield Check(_CONFIG, "ok", N_("There is none, so the defaults apply."))
    title = N_("Extensions")
    for problem in registry.problems:
        yield Check(title, "warning", problem, N_("Update or remove it, then restart the console."))
    if not registry.problems:
        names = ", ".join(registry.extensions)
        yield Check(title, "ok", N_("Loaded: %(names)s.", names=names) if names else N_("None is installed."))


def _config_mistakes(config: Config) -> Iterator[Check]:
    registry = console().registry
    if config.memory_driver not in registry.memory_drivers:
        summary = N_("There is no memory_driver %(name)r.", name=config.memory_driver)
        advice = N_("Use one of: %(names)s.", names=", ".join(registry.memory_drivers))
        yield Check(_CONFIG, "problem", summary, advice)
    if config.update_server and not config.update_server.lower().startswith("https://"):
        summary = N_("update_server is never asked, as it is not an https:// address.")
        yield Check(_CONFIG, "warning", summary, N_("Correct it, or remove it."))


def administrator() -> Check:
    title = N_("Administrator")
    if has_administrator():
        return Check(title, "ok", N_("Someone can sign in and manage the console."))
    advice = N_(
        "To use the browser, run: %(program)s user add NAME --role administrator --all-sites",
        program=console().home.program,
    )
    return Check(title, "note", N_("Nobody can sign in and manage the console."), advice)


def php() -> Check:
    if found := shutil.which("php"):
        return Check("PHP", "ok", N_("%(path)s checks the code of built plugins.", path=found))
    summary = N_("php is not installed, so a built plugin gets a weaker syntax check.")
    return Check("PHP", "note", summary, N_("If you build plugins or extensions here, install php-cli."))
