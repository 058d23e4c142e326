"""Whether a provider works: how its last real call went."""

import json
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from phpclaw_admin.providers.types import (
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
                    said = item.message.content.strip() or item.message.tool_calls
                    # A refusal or a spent output limit comes of the question.
                    has_answered = said or item.declined or item.truncated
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
