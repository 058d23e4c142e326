"""Which provider, model, address and key the settings and the environment come to.

A saved key is tied to the provider and address that it was typed for, and goes nowhere else.
"""

import os
from dataclasses import dataclass, field
from typing import Literal

from phpclaw_admin.chat.console import console
from phpclaw_admin.chat.settings import Settings
from phpclaw_admin.providers.types import Provider, ProviderConfig, ProviderDefinition, ProviderError
from phpclaw_admin.store.settings import Secret

Slot = Literal["", "fallback_"]
CUSTOM = "custom"
_NO_PROVIDER = "No model provider is set up. Choose one in Settings, or with: phpclaw settings set provider"


@dataclass(frozen=True)
class Endpoint:
    definition: ProviderDefinition
    model: str
    base_url: str
    api_key: str = field(repr=False)
    #: A key is saved, but was typed for somewhere else: that provider's slug.
    stale_key_for: str | None

    @property
    def config(self) -> ProviderConfig:
        return ProviderConfig(self.model, self.api_key, self.base_url)

    @property
    def wants_key_again(self) -> bool:
        """A key for another provider is simply unused by a server that may need none."""
        if self.api_key or self.stale_key_for is None:
            return False
        return self.definition.needs_key or self.stale_key_for == self.definition.slug == CUSTOM

    @property
    def problem(self) -> str | None:
        """Why no call can be made, if none can."""
        label = self.definition.label
        if self.definition.needs_key and not self.api_key:
            if self.stale_key_for is not None:
                return f"The saved API key was not typed for {label}. Type the key again in Settings."
            variable = f", or set {self.definition.key_variable}" if self.definition.key_variable else ""
            return f"{label} needs an API key. Add it in Settings{variable}."
        if self.definition.slug == CUSTOM and not self.base_url:
            return "The Custom provider needs a Base URL. Add it in Settings."
        return None

    def build(self) -> Provider:
        if self.problem:
            raise ProviderError("not_configured", self.problem)
        return self.definition.build(self.config)


def endpoint_of(settings: Settings, slot: Slot = "") -> Endpoint:
    """Raises `ProviderError` if the slot names no provider, or one that is not installed."""
    slug = _provider(settings, slot)
    providers = console().registry.providers
    if not slug:
        raise ProviderError("not_configured", _NO_PROVIDER)
    if slug not in providers:
        raise ProviderError(
            "not_configured", f"There is no provider {slug!r}. Use one of: {', '.join(providers)}."
        )
    definition = providers[slug]
    model = _own(settings, slot, "model") or _model_from_environment(slug, slot) or definition.default_model
    address = _address(settings, slot, definition)
    key, stale_key_for = _saved_key(settings, slot)
    return Endpoint(
        definition, model, address, key or _key_from_environment(definition, address), stale_key_for
    )


def provider_problem(settings: Settings) -> str | None:
    """Why a question cannot be put to a model, or None if it can."""
    try:
        return endpoint_of(settings).problem
    except ProviderError as error:
        return str(error)


def destination_of(settings: Settings, slot: Slot) -> str | None:
    """Where a key typed now would go, or None while that is not yet known."""
    slug = _provider(settings, slot)
    definition = console().registry.providers.get(slug)
    address = _address(settings, slot, definition) if definition else ""
    return f"{slug} {address.rstrip('/')}" if definition and (address or slug != CUSTOM) else None


def chosen_destination(settings: Settings, slot: Slot) -> str | None:
    """A provider that was only guessed from some key in the environment is no place for a typed key."""
    is_chosen = settings[f"{slot}provider"] or _variable("PHPCLAW_PROVIDER")
    return destination_of(settings, slot) if is_chosen else None


def _saved_key(settings: Settings, slot: Slot) -> tuple[str, str | None]:
    owner = settings.down_to(f"{slot}api_key")
    saved: Secret | None = owner.layers[-1].get(f"{slot}api_key")
    if saved is None:
        return "", None
    typed_for = saved.destination or chosen_destination(owner, slot) or ""
    if typed_for == destination_of(settings, slot):
        return saved.value, None
    return "", typed_for.partition(" ")[0]


def _provider(settings: Settings, slot: Slot) -> str:
    return str(settings[f"{slot}provider"] or ("" if slot else _provider_from_environment()))


def _own(settings: Settings, slot: Slot, name: str) -> str:
    """A model or address set for one provider does not carry over to a layer that picks another."""
    set_for = settings.down_to(slot + name)[f"{slot}provider"]
    return str(settings[slot + name]) if set_for in ("", _provider(settings, slot)) else ""


def _address(settings: Settings, slot: Slot, definition: ProviderDefinition) -> str:
    if not definition.url_variable:
        return ""
    saved, named = "" if slot else _own(settings, slot, "base_url"), _variable(definition.url_variable)
    # Base URL is first of all Custom's, and may be left over from it.
    return (saved or named) if definition.slug == CUSTOM else (named or saved)


def _provider_from_environment() -> str:
    if named := _variable("PHPCLAW_PROVIDER"):
        return named.lower()
    for slug, definition in console().registry.providers.items():
        if _variable(definition.url_variable) or (
            definition.needs_key and _key_from_environment(definition, "")
        ):
            return slug
    return ""


def _model_from_environment(slug: str, slot: Slot) -> str:
    is_for_another = slot or _variable("PHPCLAW_PROVIDER").lower() not in ("", slug)
    return "" if is_for_another else _variable("PHPCLAW_MODEL")


def _key_from_environment(definition: ProviderDefinition, address: str) -> str:
    """OPENAI_API_KEY belongs to OPENAI_BASE_URL when that is set, and otherwise to OpenAI alone."""
    sharing = (
        each for each in console().registry.providers.values() if each.key_variable == definition.key_variable
    )
    meant_for = next(filter(None, (_variable(each.url_variable) for each in sharing)), "")
    return _variable(definition.key_variable) if address == meant_for else ""


def _variable(name: str | None) -> str:
    return os.environ.get(name or "", "").strip()
