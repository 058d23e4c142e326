"""Test Connection: a small streamed turn, in which the model must call a tool and repeat its result."""

import json
import secrets
import threading
from concurrent.futures import Future

from phpclaw_admin.providers.outcomes import EMPTY_REPLY, Watched
from phpclaw_admin.providers.types import Message, Provider, ProviderError, Reply, Request, ToolSpec

#: For each of the two calls.
DEADLINE_SECONDS = 15.0
TOOL = ToolSpec(
    "get_door_code",
    "Get today's code for a door.",
    {
        "type": "object",
        "properties": {"door": {"type": "string", "description": "Such as front or back"}},
        "required": ["door"],
    },
)
_SYSTEM = "This is a connection test. Get facts from the tool, and answer in one short sentence."
_QUESTION = Message("user", "What is today's code for the front door?")
_STEPS = ("the first reply", "the tool call", "the answer from the tool's result")


def check_connection(provider: Provider) -> str:
    """Return the model's answer, or raise a `ProviderError` that names the step that failed.

    Pass the provider itself, not its chain: a retry, a cached reply or a fallback would hide the fault.
    """
    step = 1
    try:
        asked = _ask(provider, _QUESTION)
        step = 2
        if not asked.tool_calls:
            raise _fault("The model answered without calling the tool. Choose a model that can call tools.")
        if any(call.problem or call.name != TOOL.name for call in asked.tool_calls):
            raise _fault("The model's tool call was malformed. Try another model.")
        step = 3
        return _answer_to(asked, provider)
    except ProviderError as error:
        message = f"Step {step} of {len(_STEPS)}, {_STEPS[step - 1]}, failed. {error}"
        if isinstance(provider, Watched):
            provider.remember(message)
        raise ProviderError(error.kind, message, status=error.status) from None


def _answer_to(asked: Message, provider: Provider) -> str:
    # No model can guess it, and no cache on the way can hold it.
    code = str(1000 + secrets.randbelow(9000))
    result = json.dumps({"code": code})
    results = [
        Message("tool", result, tool_call_id=call.id, tool_name=call.name) for call in asked.tool_calls
    ]
    answer = _ask(provider, _QUESTION, asked, *results).content.strip()
    if code not in answer.replace(",", ""):
        raise _fault("The model did not repeat what the tool returned. Try another model.")
    return answer


def _ask(provider: Provider, *messages: Message) -> Message:
    request = Request(_SYSTEM, messages, [TOOL])
    coming: Future[Reply | None] = Future()
    # On a thread, as neither a name lookup nor an extension's provider need heed the cancellation.
    threading.Thread(target=_receive, args=(provider, request, coming), daemon=True).start()
    try:
        reply = coming.result(DEADLINE_SECONDS)
    except TimeoutError:
        request.cancellation.cancel()
        advice = " If it was still loading, test again." if provider.slug == "ollama" else ""
        raise _fault(f"The model gave no answer within {DEADLINE_SECONDS:g} seconds.{advice}") from None
    if reply and reply.declined:
        raise _fault(reply.declined)
    if not (reply and (reply.message.content.strip() or reply.message.tool_calls)):
        raise _fault("The model used up its output limit." if reply and reply.truncated else EMPTY_REPLY)
    return reply.message


def _receive(provider: Provider, request: Request, coming: Future[Reply | None]) -> None:
    try:
        replies = [item for item in provider.stream(request) if isinstance(item, Reply)]
        coming.set_result(replies[-1] if replies else None)
    except Exception as error:
        coming.set_exception(error)


def _fault(message: str) -> ProviderError:
    return ProviderError("unavailable", message)
