"""config.toml: what only someone with access to this machine may decide."""

import re
import tomllib
from dataclasses import dataclass, fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from phpclaw_admin.caller import USE_CHAT
from phpclaw_admin.store.errors import StoreError
from phpclaw_admin.tools.base import DEFAULT_SHELL_ALLOWLIST

_TOOL_NAMES = ("tool_deny", "opt_in_tools")
_MAY_HOLD_TABLES = ("hooks", "skills")


class ConfigError(StoreError):
    """config.toml has a mistake, so no tool runs."""


@dataclass(frozen=True)
class Config:
    tool_deny: tuple[str, ...] = ()
    opt_in_tools: tuple[str, ...] = ()
    shell_allowlist: tuple[str, ...] = DEFAULT_SHELL_ALLOWLIST
    workspace_root: str = ""
    guards: tuple[str, ...] = ()
    hooks: tuple[Any, ...] = ()
    skills: tuple[Any, ...] = ()
    events_bridge: bool = True
    rest_capability: str = USE_CHAT
    update_server: str = ""
    ai_client_bridge: bool = False
    cloud_url: str = ""
    mcp_allow_changes: bool = False
    memory_driver: str = "database"
    redact_personal_data: bool = True


def read_config(path: Path) -> Config:
    """A file that cannot be read is an error: going on without its deny list would open tools."""
    try:
        written = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return Config()
    except UnicodeDecodeError:
        raise ConfigError(f"{path.name} is not UTF-8 text. Save it as UTF-8.") from None
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise ConfigError(f"{path.name} cannot be read: {error}") from None
    try:
        return Config(**dict(_entry(key, value) for key, value in written.items()))
    except ValueError as error:
        raise ConfigError(f"{path.name}: {error}") from None


def _entry(written_key: str, value: Any) -> tuple[str, Any]:
    defaults = {field.name: field.default for field in fields(Config)}
    key = written_key.lower().replace("-", "_")
    if key not in defaults:
        (nearest,) = get_close_matches(key, defaults, n=1, cutoff=0)
        raise ValueError(f"there is no key {written_key!r}. The nearest is {nearest}.")
    if isinstance(defaults[key], tuple):
        return key, _items(key, value) or defaults[key]
    if isinstance(defaults[key], bool):
        if not isinstance(value, bool):
            raise ValueError(f"{key} must be true or false, without quotes.")
        return key, value
    if not isinstance(value, str):
        raise ValueError(f"{key} must be text in quotes.")
    return key, value.strip()


def _items(key: str, value: Any) -> tuple[Any, ...]:
    if key in _MAY_HOLD_TABLES:
        return tuple(value) if isinstance(value, list) else (value,)
    items = value if isinstance(value, list) else [value]
    if not all(isinstance(item, str) for item in items):
        raise ValueError(f'{key} must be a list of names, such as ["a", "b"].')
    text = re.sub(r"\s*:\s*", ":", " ".join(items))
    return tuple(re.findall(r"[^\s,]+", text.lower() if key in _TOOL_NAMES else text))
