"""Retry, rate limit and fallback. Each is a provider that stands in front of another."""

import math
import random
from collections.abc import Generator, Iterator
from dataclasses import dataclass

from phpclaw_admin.providers.types import (
    ModelSize,
    Provider,
    ProviderError,
    ProviderNotice,
    Request,
    SharedState,
    StreamItem,
    TextDelta,
    size_of,
)

MAX_WAIT_SECONDS = 30
#: The pause before each retry, when the provider names none.
BACK_OFF_SECONDS = (0.5, 1.0)


@dataclass(frozen=True)
class Wrapper:
    inner: Provider

    @property
    def slug(self) -> str:
        return self.inner.slug

    @property
    def model(self) -> str:
        return self.inner.model

    def model_size(self) -> ModelSize:
        return size_of(self.inner)

    def notice(self, event: str, **context: object) -> ProviderNotice:
        return ProviderNotice(event, {"provider": self.slug, "model": self.model, **context})


class Retrying(Wrapper):
    def stream(self, request: Request) -> Iterator[StreamItem]:
        for attempt, back_off in enumerate(BACK_OFF_SECONDS, start=1):
            error = yield from _attempt(self.inner, request)
            if error is None:
                return
            wait = back_off * random.uniform(0.75, 1) if error.retry_after is None else error.retry_after
            if not error.retryable:
                raise error
            if wait > MAX_WAIT_SECONDS:
                raise _reworded(error, f"Try again in {math.ceil(wait)} seconds.")
            yield self.notice("provider.retry", attempt=attempt, error=str(error))
            _pause(request, wait)
        yield from self.inner.stream(request)


@dataclass(frozen=True)
class RateLimited(Wrapper):
    state: SharedState
    key: str
    per_minute: int

    def stream(self, request: Request) -> Iterator[StreamItem]:
        wait = self.state.reserve(self.key, self.per_minute, MAX_WAIT_SECONDS)
        if wait is None:
            message = (
                f"The rate limit in Settings ({self.per_minute} a minute) is used up. Try again shortly."
            )
            raise ProviderError("rate_limited", message, status=429)
        _pause(request, wait)
        yield from self.inner.stream(request)


@dataclass(frozen=True)
class FallingBack(Wrapper):
    fallback: Provider

    def stream(self, request: Request) -> Iterator[StreamItem]:
        error = yield from _attempt(self.inner, request)
        if error is None:
            return
        if error.kind not in ("unavailable", "rate_limited"):
            raise error
        context = {"from": self.slug, "to": self.fallback.slug, "status": error.status}
        yield ProviderNotice("provider.fallback", context)
        second = yield from _attempt(self.fallback, request)
        if second is None:
            return
        if second.kind == "cancelled":
            raise second
        both = _reworded(error, f"The fallback failed too: {second}")
        # A retry asks both again, which is not worth it if the fallback hangs.
        both.retryable = error.retryable and (second.retryable or second.kind != "unavailable")
        raise both


def _attempt(provider: Provider, request: Request) -> Generator[StreamItem, None, ProviderError | None]:
    """Pass a stream on, and return its error. Once text is shown there is no starting over: it is raised."""
    shown = False
    try:
        for item in provider.stream(request):
            shown = shown or isinstance(item, TextDelta)
            yield item
    except ProviderError as error:
        if shown:
            raise
        return error
    return None


def _pause(request: Request, seconds: float) -> None:
    request.cancellation.sleep(seconds)
    if request.cancellation.cancelled:
        raise ProviderError("cancelled", "The call was stopped.")


def _reworded(error: ProviderError, addition: str) -> ProviderError:
    message = f"{str(error).rstrip('.')}. {addition}"
    return ProviderError(error.kind, message, status=error.status, retry_after=error.retry_after)
