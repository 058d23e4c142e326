"""Where a turn's events come from: an agent put together from the settings, or one tool with no model."""

import json
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import fields
from typing import Any

from ulid import ULID

from phpclaw_admin.agent.events import (
    Event,
    Failed,
    Finished,
    RunTotals,
    ToolFinished,
    ToolStarted,
    announced,
)
from phpclaw_admin.agent.lifecycle import Dispatcher
from phpclaw_admin.agent.loop import Agent, AgentOptions
from phpclaw_admin.caller import EVERY
from phpclaw_admin.calls.scope import Scope
from phpclaw_admin.calls.stand_ins import DOORS_WITH_OWN_HISTORY, keep_stand_ins, learn_summarised
from phpclaw_admin.chat.memory import memory_for
from phpclaw_admin.chat.running import Turn
from phpclaw_admin.core.console import console
from phpclaw_admin.providers.chain import build_chain
from phpclaw_admin.providers.types import Message, Provider, ProviderError, ToolCall
from phpclaw_admin.settings.endpoints import endpoint_of, for_one_run
from phpclaw_admin.settings.in_force import Settings
from phpclaw_admin.store.database import db
from phpclaw_admin.tools.approval import Approver
from phpclaw_admin.tools.results import JsonObject

Events = Generator[Event, None, None]


def ask_agent(history: Sequence[Message], text: str, approver: Approver, turn: Turn) -> Events:
    def run(agent: Agent, dispatcher: Dispatcher) -> Iterator[Event]:
        scope = turn.scope
        if turn.is_new:
            dispatcher.fire("conversation.start", {"metadata": {"site": scope.site, "door": scope.door}})
        memories = (
            [] if scope.site == EVERY else memory_for(scope.caller, scope.site, dispatcher.fire).recall(text)
        )
        db.session.commit()  # Frees the store's connection before the model is called.
        return agent.run(history, text, memories)

    return _with_agent(turn, approver, run, text, 1 + sum(message.role == "user" for message in history))


def resume_agent(state: dict[str, Any], approver: Approver, turn: Turn) -> Events:
    run = state["run"]
    turn_count = 1 + sum(message["role"] == "user" for message in run["transcript"]["history"])
    return _with_agent(turn, approver, lambda agent, _: agent.resume(state), run["text"], turn_count)


def run_one_tool(name: str, arguments: JsonObject, turn: Turn) -> Events:
    call = ToolCall(f"quick_{ULID()}", name, arguments)
    yield ToolStarted(call)
    yield ToolFinished(call, turn.scope.toolbox(conversation_id=turn.conversation_id).run(name, arguments))
    yield Finished("", RunTotals(tools_called=(name,)))


def _with_agent(
    turn: Turn,
    approver: Approver,
    run: Callable[[Agent, Dispatcher], Iterator[Event]],
    text: str,
    turn_count: int,
) -> Events:
    scope, progress, started = turn.scope, turn.recorder.progress, time.perf_counter()
    try:
        provider = provider_for(scope, progress.provider, progress.model, fresh=progress.is_retry)
    except ProviderError as error:
        yield Failed("not_configured", str(error))
        return
    agent = agent_for(scope, provider, turn.conversation_id)
    agent.approver, agent.cancellation, agent.run_id = approver, turn.cancellation, turn.run_id
    turn.figures_in = agent.figures_in
    if (stand_ins := agent.stand_ins) and not turn.is_new:
        learn_summarised(stand_ins, turn.conversation_id)
        db.session.commit()
    dispatcher = scope.dispatcher(stand_ins, run_id=turn.run_id, conversation_id=turn.conversation_id)
    for event in announced(run(agent, dispatcher), dispatcher.fire):
        if isinstance(event, ToolFinished) and scope.door in DOORS_WITH_OWN_HISTORY:
            keep_stand_ins(scope.caller, stand_ins, scope.stores_messages)
        if isinstance(event, Finished):
            said = {"message": text, "response": event.text, "turn_count": turn_count}
            dispatcher.fire(
                "conversation.end", said | {"duration_ms": round((time.perf_counter() - started) * 1000)}
            )
        yield event


def agent_for(scope: Scope, provider: Provider, conversation_id: str = "") -> Agent:
    stand_ins, (skills, _) = scope.stand_ins(), scope.skills()
    toolbox = scope.toolbox(skills=skills, conversation_id=conversation_id or None)
    options = AgentOptions(**{option.name: scope.settings[option.name] for option in fields(AgentOptions)})
    return Agent(
        provider,
        toolbox,
        options,
        scope.guards(stand_ins),
        skills,
        conversation_id=conversation_id,
        stand_ins=stand_ins,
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
