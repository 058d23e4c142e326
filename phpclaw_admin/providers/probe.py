"""Test Connection."""

import threading
from concurrent.futures import Future

from phpclaw_admin.providers.outcomes import EMPTY_REPLY, Watched
from phpclaw_admin.providers.types import Message, Provider, ProviderError, Reply, Request

DEADLINE_SECONDS = 15.0
_PROMPT = "Reply with the one word OK."


def check_connection(provider: Provider) -> str:
    """Send one short prompt and return the model's answer, or raise `ProviderError`.

    Pass the provider itself, not its chain: a retry, a cached reply or a fallback would hide the fault.
    """
    request = Request(system="", messages=[Message("user", _PROMPT)])
    answer: Future[str] = Future()
    # On a thread, as neither a name lookup nor an extension's provider need heed the cancellation.
    threading.Thread(target=_ask, args=(provider, request, answer), daemon=True).start()
    try:
        if text := answer.result(DEADLINE_SECONDS):
            return text
        fault = EMPTY_REPLY
    except TimeoutError:
        request.cancellation.cancel()
        fault = f"The model gave no answer within {DEADLINE_SECONDS:g} seconds."
    if isinstance(provider, Watched):
        provider.remember(fault)
    raise ProviderError("unavailable", fault)


def _ask(provider: Provider, request: Request, answer: Future[str]) -> None:
    try:
        replies = (item for item in provider.stream(request) if isinstance(item, Reply))
        answer.set_result("".join(reply.message.content for reply in replies).strip())
    except Exception as error:
        answer.set_exception(error)
