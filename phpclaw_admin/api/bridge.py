"""An OpenAI-compatible endpoint that hands each prompt to the agent. It is off unless config.toml says so."""

import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial

from flask import Blueprint, Response

from phpclaw_admin.agent.events import Event, Failed, Finished
from phpclaw_admin.agent.lifecycle import Dispatcher
from phpclaw_admin.api.bodies import json_body
from phpclaw_admin.api.callers import identify
from phpclaw_admin.api.errors import ApiError, answer
from phpclaw_admin.api.following import stream
from phpclaw_admin.api.output import frame, json_reply
from phpclaw_admin.api.prompts import read_prompt
from phpclaw_admin.api.replies import Reply
from phpclaw_admin.calls.scope import open_scope
from phpclaw_admin.calls.watchers import watchers_for
from phpclaw_admin.chat.running import Turn
from phpclaw_admin.chat.turns import private_number_in, start_turn
from phpclaw_admin.core.console import console
from phpclaw_admin.tools.results import JsonObject

blueprint = Blueprint("bridge", __name__)

#: Clients insist on naming a model. The console's settings choose the real one.
MODEL = "phpclaw"
_Source = Callable[[Turn], Generator[Event, None, None]]


@blueprint.before_request
def _refuse_while_off() -> None:
    if not console().config.ai_client_bridge:
        raise ApiError(404, "rest_no_route", "The bridge is off. Set ai_client_bridge = true in config.toml.")


@blueprint.get("/v1/models")
def models(site: str | None = None) -> Response:
    open_scope(identify(site), "bridge", site)
    model = {"id": MODEL, "object": "model", "created": 0, "owned_by": MODEL}
    return json_reply({"object": "list", "data": [model]})


@blueprint.post("/v1/chat/completions")
def completions(site: str | None = None) -> Response:
    caller, body = identify(site), json_body()
    scope = open_scope(caller, "bridge", site)
    prompt, dispatcher = read_prompt(body, console().registry.guards), watchers_for(scope).dispatcher
    private = private_number_in(prompt.text)
    if block := private or prompt.block:
        # Listeners hear of a card number, but never get it.
        blocked = {"site": scope.site, "message": "" if private else prompt.text, "reason": block.reason}
        dispatcher.fire("bridge.prompt_blocked", blocked)
        raise ApiError(422, "phpclaw_guard", block.reason)
    turn = start_turn(caller, "bridge", prompt.text, site=scope.site, earlier=prompt.earlier)
    reply = Reply(replace(turn, source=partial(_announcing, turn.source, dispatcher, prompt.text)))
    try:
        if body.get("stream") is not True:
            return json_reply(_completion(reply.wait()))
        options = body.get("stream_options")
        with_usage = isinstance(options, dict) and options.get("include_usage") is True
        return stream(reply.turn, _chunks(reply, with_usage), lambda error: frame(error.as_openai()))
    except ApiError as error:
        # The agent has retried already, and OpenAI's clients would run the whole turn twice more.
        return answer(replace(error, headers={"X-Should-Retry": "false"}))


def _announcing(
    source: _Source, dispatcher: Dispatcher, text: str, turn: Turn
) -> Generator[Event, None, None]:
    about = {"run_id": turn.run_id, "conversation_id": turn.conversation_id, "site": turn.scope.site}
    with closing(source(turn)) as events:
        for event in events:
            if isinstance(event, Failed) and event.code == "guard":
                dispatcher.fire("bridge.prompt_blocked", about | {"message": text, "reason": event.message})
            elif isinstance(event, Finished):
                by = {"provider": event.totals.provider, "model": event.totals.model}
                dispatcher.fire("bridge.response", about | by | {"message": text, "text": event.text})
            yield event


def _heading(reply: Reply, kind: str) -> JsonObject:
    return {
        "id": f"chatcmpl-{reply.turn.run_id}",
        "object": kind,
        "created": int(time.time()),
        "model": MODEL,
    }


def _usage(reply: Reply) -> JsonObject:
    usage = reply.ending.totals.usage
    return {
        "prompt_tokens": usage.input_tokens,
        "completion_tokens": usage.output_tokens,
        "total_tokens": usage.total,
    }


def _completion(reply: Reply) -> JsonObject:
    choice = {"index": 0, "message": {"role": "assistant", "content": reply.text}, "finish_reason": "stop"}
    return _heading(reply, "chat.completion") | {
        "choices": [choice],
        "usage": _usage(reply),
        "unverified_figures": reply.ending.unverified_figures,
    }


def _chunks(reply: Reply, with_usage: bool) -> Iterator[str | None]:
    heading = _heading(reply, "chat.completion.chunk")

    def chunk(delta: JsonObject, finish_reason: str | None = None) -> JsonObject:
        return heading | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}

    role, gap = {"role": "assistant"}, ""
    for step in reply.progress():
        if step and step[0] == "chunk":
            yield frame(chunk(role | {"content": gap + step[1]["text"]}))
            role, gap = {}, ""
        else:
            # The client sees no tool calls, so what is said before and after one needs a break.
            gap = "\n\n" if step and not role else gap
            yield None
    yield frame(chunk(role, "stop") | {"unverified_figures": reply.ending.unverified_figures})
    if with_usage:
        yield frame(heading | {"choices": [], "usage": _usage(reply)})
    yield "data: [DONE]\n\n"
