"""An OpenAI-compatible endpoint that hands each prompt to the agent. It is off unless config.toml says so."""

import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

from flask import Blueprint, Response

from phpclaw_admin.agent.events import Event, Failed, Finished
from phpclaw_admin.agent.guards import Block, Guard, screen, screen_arguments
from phpclaw_admin.agent.lifecycle import Dispatcher
from phpclaw_admin.api.errors import ApiError, answer, invalid_parameter
from phpclaw_admin.api.following import stream
from phpclaw_admin.api.incoming import identify, json_body
from phpclaw_admin.api.output import frame, json_reply
from phpclaw_admin.api.replies import Reply
from phpclaw_admin.calls.scope import open_scope
from phpclaw_admin.chat.running import Turn
from phpclaw_admin.chat.turns import private_number_in, start_turn
from phpclaw_admin.core.console import console
from phpclaw_admin.providers.types import Message
from phpclaw_admin.tools.results import JsonObject

MAX_MESSAGES = 1000
_INSTRUCTIONS = ("system", "developer")
_ROLES = ("user", "assistant", *_INSTRUCTIONS)


@dataclass(frozen=True)
class Prompt:
    text: str
    earlier: list[Message]
    #: A guard's objection to the client's instructions. The question is screened when it runs.
    block: Block | None


def read_prompt(body: JsonObject, guards: Sequence[Guard]) -> Prompt:
    """A client's instructions count as the user's own words: they never replace the console's prompt."""
    if body.get("n") not in (None, 1):
        raise invalid_parameter("n", "rest_out_of_bounds", "n must be 1.")
    messages = body.get("messages")
    if not (isinstance(messages, list) and 0 < len(messages) <= MAX_MESSAGES):
        raise _refusal(f"must be a list of 1 to {MAX_MESSAGES} messages")
    said = list(map(_role_and_text, messages))
    instructions = "\n\n".join(text for role, text in said if role in _INSTRUCTIONS and text)
    dialogue = [
        Message("user" if role == "user" else "assistant", text)
        for role, text in said
        if role not in _INSTRUCTIONS
    ]
    if not dialogue or dialogue[-1].role != "user":
        raise _refusal("must end with a message from the user")
    # A client sends a blocked message again with every later one. As in our own history, it is left out.
    earlier = [message for message in dialogue[:-1] if message.content and not _block_of(message, guards)]
    if not instructions:
        return Prompt(dialogue[-1].content, earlier, None)
    opening = [Message("user", instructions), Message("assistant", "Understood.")]
    return Prompt(dialogue[-1].content, opening + earlier, screen(guards, instructions))


def _role_and_text(message: object) -> tuple[str, str]:
    if not isinstance(message, dict) or message.get("role") not in _ROLES:
        raise _refusal(f"must each have one of the roles {', '.join(_ROLES)}")
    match message.get("content") or "":
        case str(text):
            return message["role"], text.strip()
        case list(parts) if all(
            isinstance(part, dict) and isinstance(part.get("text"), str) for part in parts
        ):
            return message["role"], "\n".join(part["text"] for part in parts).strip()
    raise _refusal("may hold only text: no images, sound or files")


def _block_of(message: Message, guards: Sequence[Guard]) -> Block | None:
    # A reply may well be long, or hold code and email addresses.
    return (screen if message.role == "user" else screen_arguments)(guards, message.content)


def _refusal(fault: str) -> ApiError:
    return invalid_parameter("messages", "rest_invalid_type", f"messages {fault}.")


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
    prompt, dispatcher = read_prompt(body, console().registry.guards), scope.dispatcher()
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
