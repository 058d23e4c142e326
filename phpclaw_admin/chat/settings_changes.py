"""Check, try out and save changed settings.

`typed` maps keys to what was typed. A key that is left out stays as it is, and None removes its value,
so that a site inherits again. A secret stays as it is when it comes back blank or as the mask.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, get_args

from phpclaw_admin.chat.console import console
from phpclaw_admin.chat.endpoints import CUSTOM, Endpoint, Slot, chosen_destination, endpoint_of
from phpclaw_admin.chat.settings import Settings, settings_for
from phpclaw_admin.providers.probe import check_connection
from phpclaw_admin.providers.types import ProviderError
from phpclaw_admin.store.database import db
from phpclaw_admin.store.errors import InvalidError
from phpclaw_admin.store.setting import Setting
from phpclaw_admin.store.settings import CONSOLE_WIDE, Secret, write_changes
from phpclaw_admin.store.settings_table import get_setting

Typed = Mapping[str, object]
_MASK_OR_BLANK = re.compile(r"[*•\s]*")
_KEY_AGAIN = (
    "The provider or its address has changed, so the saved API key is not sent there. Type the key again."
)


class InvalidSettingsError(InvalidError):
    def __init__(self, errors: dict[str, str]) -> None:
        super().__init__(" ".join(errors.values()), next(iter(errors)))
        #: Every fault, by key.
        self.errors = errors


def draft_settings(site: str, typed: Typed) -> Settings:
    """The settings as they would be. Nothing is saved."""
    return _changed(settings_for(site), site, typed)


def change_settings(site: str, typed: Typed) -> list[str]:
    """Save all of them or none, and return what the user should know about the result."""
    before = settings_for(site)
    after = _changed(before, site, typed)
    write_changes(site, before.layers[-1], after.layers[-1])
    notes = []
    for slot in get_args(Slot):
        if (
            after[f"{slot}provider"] in console().registry.providers
            and endpoint_of(after, slot).wants_key_again
        ):
            notes.append(f"{'Fallback: ' if slot else ''}{_KEY_AGAIN}")
    return notes


def try_connection(site: str, typed: Typed, slot: Slot = "") -> tuple[Endpoint, str]:
    """Test Connection: whom it asked, and the model's answer. Raises `ProviderError` or `InvalidError`."""
    endpoint = _endpoint_to_try(site, typed, slot)
    return endpoint, check_connection(endpoint.build())


def list_models(site: str, typed: Typed, slot: Slot = "") -> list[str]:
    endpoint = _endpoint_to_try(site, typed, slot)
    if endpoint.problem:
        raise ProviderError("not_configured", endpoint.problem)
    return endpoint.definition.list_models(endpoint.config) if endpoint.definition.list_models else []


def _endpoint_to_try(site: str, typed: Typed, slot: Slot) -> Endpoint:
    endpoint = endpoint_of(draft_settings(site, typed), slot)
    if endpoint.wants_key_again:
        raise InvalidSettingsError({f"{slot}api_key": _KEY_AGAIN})
    db.session.commit()  # Frees the store's connection while the provider takes its time.
    return endpoint


def _changed(settings: Settings, site: str, typed: Typed) -> Settings:
    *inherited, layer = _with_keys_tied(settings).layers
    errors = {}
    for key, text in typed.items():
        try:
            setting = get_setting(key)
            if text is not None and setting.kind == "secret" and _MASK_OR_BLANK.fullmatch(str(text)):
                continue
            if (value := _value(setting, text, site)) is None:
                layer.pop(setting.key, None)
            else:
                layer[setting.key] = value
        except InvalidError as error:
            errors[error.field or key] = str(error)
    if errors:
        raise InvalidSettingsError(errors)
    return _with_keys_tied(Settings((*inherited, layer)))


def _value(setting: Setting, text: object, site: str) -> Any:
    if text is None:
        return None
    if site != CONSOLE_WIDE and not setting.per_site:
        raise InvalidError(f"{setting.label} is set for the whole console, not for one site.", setting.key)
    value = setting.parse(text)
    if setting.kind == "secret":
        return Secret(value)
    if setting.kind == "provider" and value:
        slugs = [slug for slug in console().registry.providers if setting.key == "provider" or slug != CUSTOM]
        if value not in slugs:
            raise InvalidError(f"{setting.label} must be one of: {', '.join(slugs)}.", setting.key)
    # For a site, a default is an override like any other: it can switch off what the console has on.
    means_unset = site == CONSOLE_WIDE or setting.key == "provider"
    return None if means_unset and value == setting.default else value


def _with_keys_tied(settings: Settings) -> Settings:
    """A key may be typed before its provider or address. It is tied to them as soon as they are known."""
    *inherited, saved = settings.layers
    layer = dict(saved)
    for slot in get_args(Slot):
        key = layer.get(f"{slot}api_key")
        if key and key.destination is None:
            layer[f"{slot}api_key"] = replace(key, destination=chosen_destination(settings, slot))
    return Settings((*inherited, layer))
