"""Test Connection: a small streamed turn, in which the model must call a tool and repeat its result."""

import json
import secrets
import threading
from concurrent.futures import Future

from phpclaw_admin.net.cancellation import Cancellation
from phpclaw_admin.providers.outcomes import EMPTY_REPLY, Watched
from phpclaw_admin.providers.types import Message, Provider, ProviderError, Reply, Request, ToolSpec

#: Less than the minute after which a proxy usually gives up on the page.
DEADLINE_SECONDS = 50.0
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
    probe = _Probe(provider)
    # On a thread, as neither a name lookup nor an extension's provider need heed the cancellation.
    threading.Thread(target=probe.run, daemon=True).start()
    try:
        return probe.answer.result(DEADLINE_SECONDS)
    except TimeoutError:
        probe.cancellation.cancel()
        fault = ProviderError("unavailable", f"The model gave no answer within {DEADLINE_SECONDS:g} seconds.")
    except ProviderError as error:
        fault = error
    message = f"Step {probe.step} of {len(_STEPS)}, {_STEPS[probe.step - 1]}, failed. {fault}"
    if isinstance(provider, Watched):
        provider.remember(message)
    raise ProviderError(fault.kind, message, status=fault.status)


class _Probe:
    def __init__(self, provider: Provider) -> None:
        self.provider = provider
        self.cancellation = Cancellation()
        self.answer: Future[str] = Future()
        self.step = 1

    def run(self) -> None:
        try:
            self.answer.set_result(self._turn())
        except Exception as error:
            self.answer.set_exception(error)

    def _turn(self) -> str:
        asked = self._ask(_QUESTION)
        self.step = 2
        if not asked.tool_calls:
            raise _fault("The model answered without calling the tool. Choose a model that can call tools.")
        if any(call.problem or call.name != TOOL.name for call in asked.tool_calls):
            raise _fault("The model's tool call was malformed. Try another model.")
        self.step = 3
        # No model can guess it, and no cache on the way can hold it.
        code = str(1000 + secrets.randbelow(9000))
        result = json.dumps({"code": code})
        results = (
            Message("tool", result, tool_call_id=call.id, tool_name=call.name) for call in asked.tool_calls
        )
        answer = self._ask(_QUESTION, asked, *results).content.strip()
        if code not in answer.replace(",", ""):
            raise _fault("The model did not repeat what the tool returned. Try another model.")
        return answer

    def _ask(self, *messages: Message) -> Message:
        request = Request(_SYSTEM, messages, [TOOL], cancellation=self.cancellation)
        replies = [item for item in self.provider.stream(request) if isinstance(item, Reply)]
        if not replies:
            raise _fault(EMPTY_REPLY)
        reply = replies[-1]
        if reply.declined:
            raise _fault(reply.declined)
        if not (reply.message.content.strip() or reply.message.tool_calls):
            raise _fault("The model used up its output limit." if reply.truncated else EMPTY_REPLY)
        return reply.message


def _fault(message: str) -> ProviderError:
    return ProviderError("unavailable", message)
