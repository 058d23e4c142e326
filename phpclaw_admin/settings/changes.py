"""Check, try out and save changed settings.

`typed` maps keys to what was typed. A key that is left out stays as it is, and None removes its value,
so that a site inherits again. A secret stays as it is when it comes back blank or as the mask.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, get_args

from phpclaw_admin.caller import CONSOLE, Caller
from phpclaw_admin.core.console import console
from phpclaw_admin.errors import InvalidError, refuse_unknown
from phpclaw_admin.providers.probe import check_connection
from phpclaw_admin.providers.types import ProviderError
from phpclaw_admin.settings.endpoints import (
    CUSTOM,
    NOT_ON_THIS_KEY,
    Endpoint,
    Slot,
    chosen_destination,
    endpoint_of,
    is_key_held_back,
    provider_of,
    value_for_provider,
)
from phpclaw_admin.settings.in_force import DENIED, MASK, Settings, settings_for
from phpclaw_admin.settings.saved import (
    CONSOLE_WIDE,
    Layer,
    Override,
    Secret,
    read_site_layers,
    write_changes,
)
from phpclaw_admin.settings.setting import Setting
from phpclaw_admin.settings.table import CLOUD_FEATURES, SETTINGS, get_setting
from phpclaw_admin.store.database import db

Typed = Mapping[str, object]
SLOTS: tuple[Slot, ...] = get_args(Slot)
#: These mean something to one provider only.
PER_PROVIDER = ("model", "base_url", "workspace_id", "context_size")
_PER_PROVIDER_KEYS = {slot + name for slot in SLOTS for name in PER_PROVIDER}
_CHOICE_KEYS = {*_PER_PROVIDER_KEYS, *(f"{slot}provider" for slot in SLOTS)}
_MASK_OR_BLANK = re.compile(r"[*•\s]*")
_KEY_AGAIN = (
    "The provider or its address has changed, so the saved API key is not sent there. Type the key again."
)


class InvalidSettingsError(InvalidError):
    def __init__(self, errors: dict[str, str]) -> None:
        super().__init__(" ".join(errors.values()), next(iter(errors)))
        #: Every fault, by key.
        self.errors = errors


def draft_settings(site: str, typed: Typed, by: Caller = CONSOLE) -> Settings:
    """The settings as they would be. Nothing is saved."""
    return _changed(settings_for(site), site, typed, by)


def change_settings(site: str, typed: Typed, by: Caller = CONSOLE) -> list[str]:
    """Save all of them or none, and return what the user should know about the result."""
    before = settings_for(site)
    after = _changed(before, site, typed, by)
    notes = _tie_sites(before, after) if site == CONSOLE_WIDE else []
    write_changes(site, before.layers[-1], after.layers[-1])
    for slot, endpoint in _endpoints(after):
        if endpoint.wants_key_again:
            notes.append(f"{'Fallback: ' if slot else ''}{_KEY_AGAIN}")
    return notes


def not_in_force(settings: Settings) -> dict[str, str]:
    """By key, why something that the topmost layer has saved is not used."""
    reasons = {}
    for key in settings.layers[-1]:
        setting = SETTINGS[key]
        if setting.is_limit and setting.kind != "names" and settings[key] != settings.own(key):
            reasons[key] = "The console's limit is stricter than the one saved for this site, so it applies."
    for slot, endpoint in _endpoints(settings):
        if settings.overrides(f"{slot}api_key") and is_key_held_back(settings, slot):
            reasons[f"{slot}api_key"] = _KEY_AGAIN
        model = settings.own(f"{slot}model")
        if endpoint.is_overruled:
            reasons[_overruled_key(slot, endpoint)] = f"Not used. {NOT_ON_THIS_KEY}"
        elif model and model != value_for_provider(settings, slot, "model"):
            reasons[f"{slot}model"] = f"{model} was chosen for another provider, so it is not used."
    return reasons


def try_connection(site: str, typed: Typed, slot: Slot = "", by: Caller = CONSOLE) -> tuple[Endpoint, str]:
    """Test Connection: whom it asked, and the model's answer. Raises `ProviderError` or `InvalidError`."""
    endpoint = _endpoint_to_try(site, typed, slot, by)
    return endpoint, check_connection(endpoint.build())


def list_models(site: str, typed: Typed, slot: Slot = "", by: Caller = CONSOLE) -> list[str]:
    endpoint = _endpoint_to_try(site, typed, slot, by)
    if endpoint.problem:
        raise ProviderError("not_configured", endpoint.problem)
    return endpoint.definition.list_models(endpoint.config) if endpoint.definition.list_models else []


def _endpoint_to_try(site: str, typed: Typed, slot: Slot, by: Caller) -> Endpoint:
    endpoint = endpoint_of(draft_settings(site, typed, by), slot)
    if endpoint.wants_key_again:
        raise InvalidSettingsError({f"{slot}api_key": _KEY_AGAIN})
    db.session.commit()  # Frees the store's connection while the provider takes its time.
    return endpoint


def _endpoints(settings: Settings) -> Iterator[tuple[Slot, Endpoint]]:
    for slot in SLOTS:
        if provider_of(settings, slot) in console().registry.providers:
            yield slot, endpoint_of(settings, slot)


def _overruled_key(slot: Slot, endpoint: Endpoint) -> str:
    return f"{slot}model" if endpoint.api_key else f"{slot}provider"


def _changed(settings: Settings, site: str, typed: Typed, by: Caller) -> Settings:
    *inherited, layer = _tied(settings).layers
    _follow_a_sites_choice(settings, layer, typed)
    errors = {}
    for key, text in typed.items():
        try:
            setting = get_setting(key)
            if text is not None and setting.kind == "secret" and _MASK_OR_BLANK.fullmatch(str(text)):
                continue
            if (value := _value(setting, text, site)) is None:
                layer.pop(setting.key, None)
            else:
                layer[setting.key] = value if by.manages_console else _confined(setting, value, settings)
        except InvalidError as error:
            errors[error.field or key] = str(error)
    changed = _tied(Settings((*inherited, layer)))
    for slot, endpoint in () if errors else _endpoints(changed):
        if endpoint.is_overruled and typed.keys() & {f"{slot}provider", f"{slot}model"}:
            errors[_overruled_key(slot, endpoint)] = f"{NOT_ON_THIS_KEY} Type a key of this site's own."
    if errors:
        raise InvalidSettingsError(errors)
    return changed


def _value(setting: Setting, text: object, site: str) -> Any:
    if text is None:
        return None
    if site != CONSOLE_WIDE and not setting.per_site:
        raise InvalidError(f"{setting.label} is set for the whole console, not for one site.", setting.key)
    value = setting.parse(text)
    if setting.kind == "secret":
        return Secret(_without_mask(setting, value))
    if setting.kind == "provider" and value:
        slugs = [slug for slug in console().registry.providers if setting.key == "provider" or slug != CUSTOM]
        if value not in slugs:
            raise InvalidError(f"{setting.label} must be one of: {', '.join(slugs)}.", setting.key)
    if setting.kind == "names":
        refuse_unknown(value, known_names(setting), setting.label, setting.key)
    # For a site, a default is an override like any other: it can switch off what the console has on.
    means_unset = site == CONSOLE_WIDE or setting.key in ("provider", DENIED, *_PER_PROVIDER_KEYS)
    return None if means_unset and value == setting.default else value


def known_names(setting: Setting) -> set[str]:
    """What a list of names may hold."""
    if setting.key == "cloud_disable":
        return set(CLOUD_FEATURES)
    return console().registry.tool_names(groups=setting.key == DENIED)


def _without_mask(setting: Setting, secret: str) -> str:
    """A key that is pasted into the mask arrives with the mask around it."""
    if len(secret) - len(secret.strip("*")) == len(MASK):
        return secret.strip("*").strip()
    if "***" in secret or "•" in secret:
        message = f"{setting.label} holds part of a mask. Empty the field, then paste the whole key."
        raise InvalidError(message, setting.key)
    return secret


def _confined(setting: Setting, value: Any, settings: Settings) -> Any:
    """As a site's administrator may have it. It is marked, so that it yields to later limits too."""
    if setting.key == DENIED or not (setting.is_limit or setting.key in _CHOICE_KEYS):
        return value
    limit = settings.console_wide[setting.key]
    if setting.is_limit and setting.stricter(value, limit) != value:
        theirs = "off" if setting.kind == "flag" else setting.show(limit)
        message = f"{setting.label} may be stricter than the console's ({theirs}), but not looser."
        raise InvalidError(message, setting.key)
    return Override(value, is_confined=True)


def _tied(settings: Settings) -> Settings:
    """A key, or a site's model, may be typed before its provider. It is tied as soon as that is known."""
    *inherited, saved = settings.layers
    layer = dict(saved)
    for slot in SLOTS:
        key = layer.get(f"{slot}api_key")
        if key and key.destination is None:
            layer[f"{slot}api_key"] = replace(key, destination=chosen_destination(settings, slot))
        for name in (slot + name for name in PER_PROVIDER if inherited and slot + name in layer):
            own = layer[name] if isinstance(layer[name], Override) else Override(layer[name])
            layer[name] = replace(own, provider=own.provider or provider_of(settings, slot))
    return Settings((*inherited, layer))


def _follow_a_sites_choice(settings: Settings, layer: Layer, typed: Typed) -> None:
    """Settings may come in any order, so a site's model and address go along to a provider that it picks."""
    for slot in (slot for slot in SLOTS if typed.get(f"{slot}provider")):
        for name in PER_PROVIDER:
            own = layer.get(slot + name)
            if isinstance(own, Override) and own.provider == provider_of(settings, slot):
                layer[slot + name] = replace(own, provider="")


def _tie_sites(before: Settings, after: Settings) -> list[str]:
    """Before the console's settings change: keep the sites' own from following, and name what they lose."""
    sites_by_key: dict[str, list[str]] = {}
    for site, saved in sorted(read_site_layers().items()):
        tied = _tied(before.with_layer(saved))
        if tied.layers[-1] != saved:
            write_changes(site, saved, tied.layers[-1])
        for key in not_in_force(after.with_layer(tied.layers[-1])).keys() - not_in_force(tied).keys():
            sites_by_key.setdefault(key, []).append(site)
    return [
        f"The {SETTINGS[key].label} saved for {_some(sites)} is no longer used. See the settings there."
        for key, sites in sorted(sites_by_key.items())
    ]


def _some(sites: list[str], most: int = 8) -> str:
    """A note travels in the session's cookie, which is small."""
    return ", ".join(sites[:most]) + (f" and {len(sites) - most} more" if len(sites) > most else "")
