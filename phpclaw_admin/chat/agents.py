"""Put an agent together from the settings, config.toml and the extensions."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from phpclaw_admin.agent.cloud.client import CloudConfig, connect
from phpclaw_admin.agent.guards import Guard, rate_limit_guard
from phpclaw_admin.agent.lifecycle import Dispatcher
from phpclaw_admin.agent.loop import AgentOptions
from phpclaw_admin.agent.skills import LoadSkill, RemoteStatus, Skill, load_remote, unique
from phpclaw_admin.agent.stand_ins import StandIns
from phpclaw_admin.chat.configured import RATE_LIMIT_GUARD
from phpclaw_admin.chat.console import console
from phpclaw_admin.chat.endpoints import endpoint_of, for_one_run
from phpclaw_admin.chat.scope import Scope
from phpclaw_admin.chat.settings import Settings
from phpclaw_admin.chat.stand_ins import stand_ins_for
from phpclaw_admin.providers.chain import build_chain
from phpclaw_admin.providers.types import Provider, ProviderError
from phpclaw_admin.tools.base import Tool
from phpclaw_admin.tools.caller import EVERY


@dataclass(frozen=True)
class Watchers:
    guards: Sequence[Guard]
    dispatcher: Dispatcher


def watchers_for(scope: Scope, stand_ins: StandIns | None = None) -> Watchers:
    """`stand_ins` are the run's. The cloud gets no personal data without them either."""
    config, registry, settings = console().config, console().registry, scope.settings
    guards, listeners = list(registry.guards), list(registry.listeners)
    if RATE_LIMIT_GUARD in config.guards:
        guards.append(rate_limit_guard(console().state, scope.caller.id))
    if scope.stores_messages:
        cloud = CloudConfig(
            settings["cloud_key"],
            settings["cloud_signing_secret"],
            settings["cloud_disable"],
            config.cloud_url,
        )
        cloud_guards, cloud_listeners = connect(
            cloud, console().state, lambda: stand_ins or stand_ins_for(scope)
        )
        guards += cloud_guards
        listeners += cloud_listeners
    return Watchers(guards, Dispatcher(listeners, config.events_bridge))


def skills_for(scope: Scope) -> tuple[list[Skill], list[RemoteStatus]]:
    """Every skill, and how each remote address fared."""
    remote, statuses = load_remote(scope.settings["remote_skill_urls"], console().state)
    return unique([*console().registry.skills, *remote]), statuses


def tools_with(skills: Sequence[Skill]) -> list[Tool]:
    """Every tool, `load_skill` among them."""
    return [LoadSkill(skills), *console().registry.tools]


def options_for(scope: Scope) -> AgentOptions:
    settings = scope.settings
    return AgentOptions(
        system_prompt=settings["system_prompt"],
        max_iterations=settings["max_iterations"],
        max_token_budget=settings["max_token_budget"],
        max_tools_per_turn=settings["max_tools_per_turn"],
        always_include_tools=settings["always_include_tools"],
    )


def provider_for(scope: Scope, provider: str = "", model: str = "", *, fresh: bool = False) -> Provider:
    """`fresh` passes the response cache by. Raises `ProviderError` if there is none to call."""
    settings = for_one_run(scope.settings, scope.caller, provider, model)
    shared = scope.settings.shared_rate_limit
    is_cached = settings["response_cache"] and scope.stores_messages and not fresh
    has_own_limit = scope.site != EVERY and scope.settings.overrides("rate_limit_rpm")
    return build_chain(
        endpoint_of(settings).build(),
        fallback=_fallback(settings),
        state=console().state,
        rate_limit_rpm=settings["rate_limit_rpm"],
        rate_limit_key=f"provider:{scope.site if has_own_limit else ''}",
        shared_rate_limit=("provider:", shared) if shared else None,
        cache_ttl=settings["response_cache_ttl"] if is_cached else None,
        cache_scope=_permissions(scope),
    )


def _fallback(settings: Settings) -> Provider | None:
    """One that is half set up must not stop the main provider from answering."""
    try:
        return endpoint_of(settings, "fallback_").build()
    except ProviderError:
        return None


def _permissions(scope: Scope) -> str:
    caller = scope.caller
    rights = [sorted(caller.capabilities), sorted(caller.tool_groups), caller.site_data_only]
    return json.dumps([scope.site, [site.id for site in scope.sites], rights])
