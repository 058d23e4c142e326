"""config.toml: what only someone with access to this machine may decide."""

import json
import re
import tomllib
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from phpclaw_admin.caller import USE_CHAT
from phpclaw_admin.errors import ConfigError
from phpclaw_admin.tools.base import DEFAULT_SHELL_ALLOWLIST

_TOOL_NAMES = ("tool_deny", "opt_in_tools")
_EXPECTED = {
    bool: "true or false, without quotes",
    str: "text in quotes",
    tuple: 'a list of names, such as ["a", "b"]',
}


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
    mcp_origins: tuple[str, ...] = ()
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
    # Only now, so that a console without the file starts sooner.
    from pydantic import TypeAdapter, ValidationError

    fields = {
        name: _tidied(name, value)
        for key, value in written.items()
        for name in [key.lower().replace("-", "_")]
    }
    try:
        # Only its JSON mode is strict about "false" in quotes and still makes a dataclass from a mapping.
        as_json = json.dumps({key: value for key, value in fields.items() if value != ()}, default=str)
        return TypeAdapter(Config).validate_json(as_json, strict=True, extra="forbid")
    except ValidationError as error:
        key = str(error.errors()[0]["loc"][0])
    if key in (defaults := vars(Config())):
        raise ConfigError(f"{path.name}: {key} must be {_EXPECTED[type(defaults[key])]}.")
    (nearest,) = get_close_matches(key, defaults, n=1, cutoff=0)
    raise ConfigError(f"{path.name}: there is no key {key!r}. The nearest is {nearest}.")


def _tidied(key: str, value: Any) -> Any:
    """A list of names may be written as one text, with commas or spaces."""
    if not isinstance(getattr(Config, key, None), tuple):
        return value.strip() if isinstance(value, str) else value
    items = value if isinstance(value, list) else [value]
    if key in ("hooks", "skills") or not all(isinstance(item, str) for item in items):
        return tuple(items)
    text = re.sub(r"\s*:\s*", ":", " ".join(items))
    return tuple(re.findall(r"[^\s,]+", text.lower() if key in _TOOL_NAMES else text))
