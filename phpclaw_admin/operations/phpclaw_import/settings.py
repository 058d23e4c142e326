"""Which of the plugin's settings would change this site's overrides."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from phpclaw_admin.errors import InvalidError
from phpclaw_admin.settings.changes import InvalidSettingsError, draft_settings, known_names
from phpclaw_admin.settings.endpoints import CUSTOM
from phpclaw_admin.settings.in_force import MASK, Settings, settings_for
from phpclaw_admin.settings.table import SETTINGS

_NEVER_IMPORTED = ("guards", "hooks", "skills", "shell_allowlist")
_OLD_KEY_NAMES = ("anthropic", "openai", "groq", "gemini", "mistral", "deepseek")
#: A key is tied to where it goes, so it is saved again whenever that changes.
_GOES_TO = {"api_key": ("provider", "base_url"), "fallback_api_key": ("fallback_provider",)}


@dataclass(frozen=True)
class SettingChange:
    key: str
    #: As shown to a person, with secrets masked.
    before: str
    after: str


def compare_settings(
    site: str, theirs: Mapping[Any, Any]
) -> tuple[dict[str, object], list[SettingChange], list[str]]:
    """What to save, the same as it is shown, and notes on what stays behind."""
    current = settings_for(site)
    typed = _in_our_terms(theirs, current)
    notes = [
        f"The plugin's {key} is not imported. If you want it, set it in config.toml."
        for key in _NEVER_IMPORTED
        if theirs.get(key) not in (None, "", "[]", "{}", [])
    ]
    notes += _drop_unknown_names(typed)
    if "provider" not in typed and typed.keys() & {"api_key", "model"}:
        notes.append("The plugin names no provider, so its key and model are not imported.")
        typed = {key: value for key, value in typed.items() if "provider" not in _relies_on(key)}
    try:
        draft = draft_settings(site, typed)
    except InvalidSettingsError as refusal:
        notes += (f"{key} is not imported: {reason}" for key, reason in refusal.errors.items())
        typed = {key: value for key, value in typed.items() if not _relies_on(key) & refusal.errors.keys()}
        draft = draft_settings(site, typed)
    changed = [key for key in typed if any(draft[each] != current[each] for each in _relies_on(key))]
    shown = [
        SettingChange(key, current.shown(key), draft.shown(key).replace(MASK, f"{MASK} (the plugin's)"))
        for key in changed
    ]
    return {key: typed[key] for key in changed}, shown, notes


def secrets_in(theirs: Mapping[Any, Any]) -> list[str]:
    return [str(value) for key, value in theirs.items() if value and str(key).endswith(("_key", "_secret"))]


def _drop_unknown_names(typed: dict[str, object]) -> list[str]:
    """One tool that only the plugin has must not keep the rest of a deny list from coming over."""
    notes = []
    for setting in (SETTINGS[key] for key in typed if SETTINGS[key].kind == "names"):
        with suppress(InvalidError):  # A list that cannot be read is reported with the other faults.
            names, known = setting.parse(typed[setting.key]), known_names(setting)
            typed[setting.key] = [name for name in names if name in known]
            if unknown := ", ".join(name for name in names if name not in known):
                notes.append(f"Left out of {setting.key}, as there is no such name here: {unknown}.")
    return notes


def _relies_on(key: str) -> set[str]:
    model_of = {"model": "provider", "fallback_model": "fallback_provider"}
    return {key, *_GOES_TO.get(key, ()), model_of.get(key, key)}


def _in_our_terms(theirs: Mapping[Any, Any], current: Settings) -> dict[str, object]:
    """What the plugin left empty, the site goes on inheriting."""
    provider = str(theirs.get("provider") or "").strip().lower()
    old_keys = (theirs.get(f"{name}_api_key") for name in (provider, *_OLD_KEY_NAMES))
    values = {**theirs, "api_key": theirs.get("api_key") or next(filter(None, old_keys), None)}
    if provider != CUSTOM:
        values["base_url"] = None
    if provider == "ollama":
        values["api_key"] = None
    if not values.get("fallback_provider"):
        values["fallback_model"] = values["fallback_api_key"] = None
    if denied := _flat(values.get("tool_deny")):
        # What the site denies already stays denied.
        names = (denied if isinstance(denied, list) else [denied]) + [*current.own("tool_deny")]
        # On Joomla this group also holds the tools that are in `builder` here.
        values["tool_deny"] = sorted(
            set(names) | ({"group:builder"} if "group:system" in str(denied) else set())
        )
    typed: dict[str, object] = {}
    for key, setting in SETTINGS.items():
        value = _flat(values.get(key))
        if setting.kind == "flag" and value == "":
            typed[key] = "0"
        elif value and setting.per_site:
            typed[key] = value[: setting.maximum] if setting.kind == "prose" else value
    return typed


def _flat(value: Any) -> str | list[str] | None:
    """PHP leaves gaps in a list's keys, and it is then read as a dict."""
    if isinstance(value, dict | list):
        return [str(item) for item in (value.values() if isinstance(value, dict) else value)]
    return None if value is None else str(value).strip()
