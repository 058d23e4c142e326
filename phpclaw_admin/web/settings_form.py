"""Between the settings table and the form that shows it.

Each field has a hidden `seen.KEY` with what the page showed. A change is what differs from that, so a tab
that has been open for a while does not undo what others have saved since.
"""

import hmac
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from flask_babel import gettext as _
from werkzeug.datastructures import MultiDict

from phpclaw_admin.core.console import console
from phpclaw_admin.errors import InvalidError
from phpclaw_admin.settings.changes import PER_PROVIDER, SLOTS, not_in_force
from phpclaw_admin.settings.endpoints import CUSTOM, Slot, is_key_held_back, provider_of, value_for_provider
from phpclaw_admin.settings.in_force import DENIED, Settings, settings_for
from phpclaw_admin.settings.setting import Setting
from phpclaw_admin.settings.table import SETTINGS
from phpclaw_admin.store.vault import vault

Changes = dict[str, str | None]


@dataclass(frozen=True)
class Field:
    setting: Setting
    value: str
    seen: str
    #: The page may offer to remove it: a site's own value, or a saved secret.
    is_removable: bool
    #: For frame.js's data-show-if.
    show_if: str | None
    options: list[tuple[str, str]]
    #: Why the saved value is not used.
    warning: str | None
    #: What the console's list adds to the site's.
    inherited: str


def connection_keys(slot: Slot) -> list[str]:
    return [slot + name for name in ("provider", "api_key", *PER_PROVIDER)]


class SettingsForm:
    def __init__(self, site: str, form: "MultiDict[str, str]") -> None:
        self._site, self._form, self._settings = site, form, settings_for(site)
        self._shown = _shown(self._settings)
        self.changes = self._changes()

    def groups(self) -> dict[str, list[Field]]:
        """What is saved now, under what the user changed. A secret is never sent back."""
        settings, groups, warnings = self._settings, defaultdict(list), not_in_force(self._settings)
        for key, setting in SETTINGS.items():
            if setting.per_site or not self._site:
                is_secret, typed = setting.kind == "secret", self.changes.get(key)
                value = self._shown[key] if typed is None or is_secret else typed
                field = Field(
                    setting,
                    value,
                    self._version(key),
                    is_removable=settings.overrides(key) and (is_secret or bool(self._site)),
                    show_if=_show_if(setting, settings),
                    options=_providers(setting, self._site, value) if setting.kind == "provider" else [],
                    warning=warnings.get(key),
                    inherited=settings.console_wide.shown(key) if self._site and key == DENIED else "",
                )
                groups[setting.group].append(field)
        return groups

    def conflicts(self) -> dict[str, str]:
        """By key: what somebody else has changed, and these changes would replace or rest on."""
        at_stake = set(self.changes)
        for slot in SLOTS:
            keys = connection_keys(slot)
            # A key or a model must not go to a provider or address that the user has not seen.
            if at_stake.intersection(keys):
                at_stake.update(keys if keys[0] in at_stake else (keys[0], f"{slot}base_url"))
        return {key: self._conflict(key) for key in self.outdated(at_stake)}

    def outdated(self, keys: Collection[str]) -> list[str]:
        """Those that were changed elsewhere since the page was shown, and not to what the user wants too."""
        return [
            key
            for key in keys
            if not _same(key, self._seen(key), self._version(key)) and not self._agrees(key)
        ]

    def _agrees(self, key: str) -> bool:
        if key not in self.changes:
            return False
        if (typed := self.changes[key]) is None:
            return not self._settings.overrides(key)
        is_secret = SETTINGS[key].kind == "secret"
        return _same(key, typed, self._settings[key] if is_secret else self._shown[key])

    def _conflict(self, key: str) -> str:
        setting, now = SETTINGS[key], self._shown[key]
        if setting.kind == "flag":
            now = _("on") if self._settings[key] else _("off")
        if setting.kind == "secret" or not now:
            change = _("Someone has changed or removed this since you opened the page.")
        else:
            change = _("Someone has changed this to “%(value)s” since you opened the page.", value=now)
        return " ".join((change, _("Save again to go ahead.")))

    def _changes(self) -> Changes:
        # A flag comes as a hidden 0 followed, when it is on, by a 1.
        typed = {key: self._form.getlist(key)[-1] for key in SETTINGS if key in self._form}
        changes: Changes = {key: text for key, text in typed.items() if self._is_changed(key, text)}
        for slot in (slot for slot in SLOTS if changes.get(f"{slot}provider")):
            # What stands beside a newly chosen provider is meant for it.
            changes |= {slot + name: typed[slot + name] for name in PER_PROVIDER if typed.get(slot + name)}
        # A new value wins over a tick that removes the old one.
        return {key: None for key in self._form.getlist("reset") if key in SETTINGS} | changes

    def _is_changed(self, key: str, text: str) -> bool:
        if SETTINGS[key].kind == "secret":
            return bool(text.strip("*• \t"))
        return not _same(key, text, self._seen(key))

    def _seen(self, key: str) -> str:
        return self._form.get(f"seen.{key}", self._version(key))

    def _version(self, key: str) -> str:
        """The text that is shown; for a secret, a stamp that changes with it and tells nothing of it."""
        if SETTINGS[key].kind != "secret":
            return self._shown[key]
        facts = repr((self._site, key, self._settings.own(key))).encode()
        return hmac.digest(vault().session_key(), facts, "sha256")[:6].hex()


def _same(key: str, one: str, other: str) -> bool:
    try:
        return one == other or bool(SETTINGS[key].parse(one) == SETTINGS[key].parse(other))
    except InvalidError:
        return False


def _shown(settings: Settings) -> dict[str, str]:
    """Only what is in force: no model that is not used, and no mask for a key that is not sent."""
    shown = {key: settings.shown(key) for key in SETTINGS}
    shown[DENIED] = SETTINGS[DENIED].show(settings.own(DENIED))
    for slot in SLOTS:
        shown |= {slot + name: value_for_provider(settings, slot, name) for name in PER_PROVIDER}
        if f"{slot}model" in not_in_force(settings):
            shown[f"{slot}model"] = value_for_provider(settings.granted, slot, "model")
        if is_key_held_back(settings, slot):
            shown[f"{slot}api_key"] = ""
    return shown


def _show_if(setting: Setting, settings: Settings) -> str | None:
    providers = console().registry.providers
    keyed = [slug for slug, provider in providers.items() if provider.needs_key or provider.key_variable]
    addressed = [slug for slug, provider in providers.items() if provider.url_variable]
    is_inherited = len(settings.layers) > 1 and settings.console_wide["provider"] in addressed
    # What an empty choice comes to: the console's provider, or the environment's.
    unchosen = Settings(settings.layers[:-1] or ({},))
    is_on_anthropic = provider_of(unchosen, "") == "anthropic"
    return {
        "api_key": f"provider=,{','.join(keyed)}",
        "base_url": f"provider={',' if is_inherited else ''}{','.join(addressed)}",
        "workspace_id": f"provider={',' if is_on_anthropic else ''}anthropic",
        "fallback_workspace_id": "fallback_provider=anthropic",
        "fallback_context_size": "fallback_provider=ollama",
        "fallback_api_key": f"fallback_provider={','.join(keyed)}",
        "fallback_base_url": f"fallback_provider={','.join(addressed)}",
    }.get(setting.key, setting.depends_on)


def _providers(setting: Setting, site: str, value: str) -> list[tuple[str, str]]:
    options = {slug: provider.label for slug, provider in console().registry.providers.items()}
    if setting.key == "provider":
        options = {"": _("As for the console") if site else _("From the environment")} | options
    else:
        options = {"": _("Off")} | {slug: label for slug, label in options.items() if slug != CUSTOM}
    # The provider of an extension that has gone stays chosen, so that saving does not drop it unasked.
    options.setdefault(value, value)
    return list(options.items())
