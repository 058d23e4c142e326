"""What one process keeps for the life of the app. Nothing here needs to be shared between workers."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from flask import Flask, current_app
from sqlalchemy import Engine

from phpclaw_admin.assets import STATIC, TEMPLATES
from phpclaw_admin.core.config import Config, read_config
from phpclaw_admin.core.heartbeat import Heartbeat
from phpclaw_admin.errors import ConfigError, InvalidError
from phpclaw_admin.providers.types import SharedState
from phpclaw_admin.store.database import ensure_schema, init_store, side_engine
from phpclaw_admin.store.home import Home, redis_url
from phpclaw_admin.store.shared import StoreState

if TYPE_CHECKING:
    from phpclaw_admin.core.registry import Registry


class Console:
    def __init__(self, home: Home, engine: Engine) -> None:
        self.home = home
        self.redis_url = redis_url()
        self.heartbeat = Heartbeat(engine)
        self._engine = engine
        self._config: tuple[object, Config] | None = None
        self._registry: tuple[Config, Registry] | None = None

    @property
    def config(self) -> Config:
        """Follows changes to config.toml, with no restart."""
        path = self.home.config_file
        status = path.stat() if path.exists() else None
        version = status and (status.st_mtime_ns, status.st_size)
        if self._config is None or self._config[0] != version:
            self._config = version, self._checked(read_config(path))
        return self._config[1]

    @property
    def registry(self) -> "Registry":
        return self._registry_for(self.config)

    def _checked(self, config: Config) -> Config:
        if config.tool_deny or config.opt_in_tools:
            registry = self._registry_for(config)
            try:
                registry.check_tool_names(config.tool_deny, "tool_deny")
                registry.check_tool_names(config.opt_in_tools, "opt_in_tools", groups=False)
            except InvalidError as error:
                raise ConfigError(f"{self.home.config_file.name}: {error}") from None
        return config

    def _registry_for(self, config: Config) -> "Registry":
        from phpclaw_admin.core.registry import Registry

        if self._registry is None or self._registry[0] != config:
            self._registry = config, Registry(config, self.home.path)
        return self._registry[1]

    @cached_property
    def state(self) -> SharedState:
        if not self.redis_url:
            return StoreState(self._engine)
        from phpclaw_admin.store.redis_state import RedisState

        return RedisState(self.redis_url)


def console() -> Console:
    found: Console = current_app.extensions["phpclaw"]
    return found


def create_core_app(config: Mapping[str, Any] | None = None) -> Flask:
    """`config` is Flask's, plus `PHPCLAW_HOME`. `PHPCLAW_ENSURE_SCHEMA=False` opens any store as it is."""
    config = config or {}
    home = Home(Path(config["PHPCLAW_HOME"]).absolute()) if "PHPCLAW_HOME" in config else Home.locate()
    home.create()
    app = Flask(
        "phpclaw_admin", instance_path=str(home.path), template_folder=TEMPLATES, static_folder=STATIC
    )
    app.config.update(config)
    init_store(app, home)
    with app.app_context():
        app.extensions["phpclaw"] = Console(home, side_engine())
        if config.get("PHPCLAW_ENSURE_SCHEMA", True):
            ensure_schema()
    return app
