"""Which provider, model, address and key the settings and the environment come to.

A saved key is tied to the provider and address that it was typed for, and goes nowhere else.
"""

import hmac
import os
from dataclasses import dataclass, field, replace
from typing import Literal

from phpclaw_admin.caller import Caller
from phpclaw_admin.core.console import console
from phpclaw_admin.providers.outcomes import Watched
from phpclaw_admin.providers.types import ProviderConfig, ProviderDefinition, ProviderError
from phpclaw_admin.settings.in_force import Settings
from phpclaw_admin.settings.saved import Override, Secret
from phpclaw_admin.store.vault import vault

Slot = Literal["", "fallback_"]
CUSTOM = "custom"
_NO_PROVIDER = "No model provider is set up. Choose one in Settings, or with: {} settings set provider"
NOT_ON_THIS_KEY = (
    "Only someone who manages the whole console may choose another provider or model on the console's key."
)


@dataclass(frozen=True)
class Endpoint:
    definition: ProviderDefinition
    model: str
    base_url: str
    api_key: str = field(repr=False)
    #: A key is saved, but was typed for somewhere else: that provider's slug.
    stale_key_for: str | None
    #: A site's administrator chose what the console's key may not be used for, and did not get it.
    is_overruled: bool = False
    workspace_id: str = ""
    #: These two are 0 for the provider's default.
    context_tokens: int = 0
    output_tokens: int = 0

    @property
    def config(self) -> ProviderConfig:
        return ProviderConfig(
            self.model,
            self.api_key,
            self.base_url,
            workspace_id=self.workspace_id,
            context_tokens=self.context_tokens,
            output_tokens=self.output_tokens,
            state=console().state,
        )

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
        if self.is_overruled and not self.api_key:
            return f"{NOT_ON_THIS_KEY} Give this site its own key in Settings."
        if self.definition.needs_key and not self.api_key:
            if self.stale_key_for is not None:
                return f"The saved API key was not typed for {label}. Type the key again in Settings."
            variable = f", or set {self.definition.key_variable}" if self.definition.key_variable else ""
            return f"{label} needs an API key. Add it in Settings{variable}."
        if self.definition.slug == CUSTOM and not self.base_url:
            return "The Custom provider needs a Base URL. Add it in Settings."
        return None

    def build(self) -> Watched:
        """Each call's outcome is remembered, for Health."""
        if self.problem:
            raise ProviderError("not_configured", self.problem)
        facts = repr((self.definition.slug, self.model, self.base_url, self.api_key + self.workspace_id))
        digest = hmac.new(vault().session_key(), facts.encode(), "sha256").hexdigest()
        return Watched(self.definition.build(self.config), console().state, f"outcome:{digest}")


def endpoint_of(settings: Settings, slot: Slot = "") -> Endpoint:
    """Raises `ProviderError` if the slot names no provider, or one that is not installed."""
    chosen, granted = _as_chosen(settings, slot), settings.granted
    has_own_key = len(settings.down_to(f"{slot}api_key").layers) > 1 and _saved_key(settings, slot)[0]
    if granted == settings or has_own_key or not chosen.api_key:
        return chosen
    if destination_of(granted, slot) != destination_of(settings, slot):
        return replace(chosen, api_key="", is_overruled=True)
    allowed = _as_chosen(granted, slot)
    return replace(allowed, is_overruled=allowed.model != chosen.model)


def for_one_run(settings: Settings, caller: Caller, provider: str, model: str) -> Settings:
    """With a provider or model that the caller names. Raises `ProviderError` if they may not."""
    named = {"provider": provider.strip().lower(), "model": model.strip()}
    layer = {key: Override(value, not caller.manages_console) for key, value in named.items() if value}
    if layer and endpoint_of(settings.with_layer(layer)).is_overruled:
        raise ProviderError("not_configured", NOT_ON_THIS_KEY)
    return settings.with_layer(layer)


def _as_chosen(settings: Settings, slot: Slot) -> Endpoint:
    slug = provider_of(settings, slot)
    providers = console().registry.providers
    if not slug:
        raise ProviderError("not_configured", _NO_PROVIDER.format(console().home.program))
    if slug not in providers:
        raise ProviderError(
            "not_configured", f"There is no provider {slug!r}. Use one of: {', '.join(providers)}."
        )
    definition = providers[slug]
    model = (
        value_for_provider(settings, slot, "model")
        or _model_from_environment(slug, slot)
        or definition.default_model
    )
    address = _address(settings, slot, definition)
    key, stale_key_for = _saved_key(settings, slot)
    return Endpoint(
        definition,
        model,
        address,
        key or _key_from_environment(definition, address),
        stale_key_for,
        workspace_id=_workspace(settings, slot),
        context_tokens=int(value_for_provider(settings, slot, "context_size") or 0),
    )


def _workspace(settings: Settings, slot: Slot) -> str:
    """It belongs to a key, so a site with a key of its own does not inherit it."""
    key_depth, depth = (len(settings.down_to(slot + name).layers) for name in ("api_key", "workspace_id"))
    return value_for_provider(settings, slot, "workspace_id") if depth >= key_depth else ""


def provider_problem(settings: Settings) -> str | None:
    """Why a question cannot be put to a model, or None if it can."""
    try:
        return endpoint_of(settings).problem
    except ProviderError as error:
        return str(error)


def destination_of(settings: Settings, slot: Slot) -> str | None:
    """Where a key typed now would go, or None while that is not yet known."""
    slug = provider_of(settings, slot)
    definition = console().registry.providers.get(slug)
    address = _address(settings, slot, definition) if definition else ""
    return f"{slug} {address.rstrip('/')}" if definition and (address or slug != CUSTOM) else None


def chosen_destination(settings: Settings, slot: Slot) -> str | None:
    """A provider that was only guessed from some key in the environment is no place for a typed key."""
    is_chosen = settings[f"{slot}provider"] or _variable("PHPCLAW_PROVIDER")
    return destination_of(settings, slot) if is_chosen else None


def is_key_held_back(settings: Settings, slot: Slot) -> bool:
    """A key is saved, but was typed for another provider or address than the one in force."""
    return bool(_saved_key(settings, slot)[1])


def _saved_key(settings: Settings, slot: Slot) -> tuple[str, str | None]:
    owner = settings.down_to(f"{slot}api_key")
    saved: Secret | None = owner.layers[-1].get(f"{slot}api_key")
    if saved is None:
        return "", None
    typed_for = saved.destination or chosen_destination(owner, slot) or ""
    if typed_for == destination_of(settings, slot):
        return saved.value, None
    return "", typed_for.partition(" ")[0]


def provider_of(settings: Settings, slot: Slot) -> str:
    return str(settings[f"{slot}provider"] or ("" if slot else _provider_from_environment()))


def value_for_provider(settings: Settings, slot: Slot, name: str) -> str:
    """A model or address set for one provider does not carry over to another."""
    for depth in range(len(settings.layers), 0, -1):
        owner = Settings(settings.layers[:depth])
        if (saved := owner.layers[-1].get(slot + name)) is not None:
            set_for = (saved.provider if isinstance(saved, Override) else "") or provider_of(owner, slot)
            if set_for in ("", provider_of(settings, slot)):
                return str(owner[slot + name])
    return ""


def _address(settings: Settings, slot: Slot, definition: ProviderDefinition) -> str:
    if not definition.url_variable:
        return ""
    saved, named = value_for_provider(settings, slot, "base_url"), _variable(definition.url_variable)
    # Base URL is first of all Custom's, and may be left over from it.
    return (saved or named) if slot or definition.slug == CUSTOM else (named or saved)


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
