"""Whether a provider works: how its last real call went, and Test Connection."""

import json
import logging
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from datetime import UTC, datetime

from phpclaw_admin.providers.types import (
    Message,
    Provider,
    ProviderError,
    Reply,
    Request,
    SharedState,
    StreamItem,
)
from phpclaw_admin.providers.wrappers import Wrapper

logger = logging.getLogger(__name__)

EMPTY_REPLY = "The model sent an empty reply."
_KEEP_SECONDS = 366 * 86400
#: These say something of one request, and nothing of the provider.
_NO_VERDICT = ("cancelled", "context_overflow")


@dataclass(frozen=True)
class LastCall:
    #: Naive UTC.
    at: datetime
    #: None if the model answered.
    error: str | None


@dataclass(frozen=True)
class Watched(Wrapper):
    """It stands right before the adapter, where no cache or fallback can hide a fault."""

    state: SharedState
    #: Names the provider, model, address and key, so that an outcome holds for that configuration alone.
    key: str

    @property
    def address(self) -> str:
        return getattr(self.inner, "address", "")

    def stream(self, request: Request) -> Iterator[StreamItem]:
        try:
            for item in self.inner.stream(request):
                if isinstance(item, Reply) and not request.cancellation.cancelled:
                    has_answered = item.message.content.strip() or item.message.tool_calls
                    self.remember(None if has_answered else EMPTY_REPLY)
                yield item
        except ProviderError as error:
            if error.kind not in _NO_VERDICT:
                self.remember(str(error))
            raise

    def remember(self, error: str | None) -> None:
        at = datetime.now(UTC).replace(tzinfo=None)
        try:
            self.state.set(self.key, json.dumps([at.isoformat(), error]), _KEEP_SECONDS)
        except Exception as failure:  # A reply that was paid for is worth more than this note of it.
            logger.warning("The provider's outcome was not saved: %s", type(failure).__name__)

    def last_call(self) -> LastCall | None:
        if not (stored := self.state.get(self.key)):
            return None
        at, error = json.loads(stored)
        return LastCall(datetime.fromisoformat(at), error)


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
