"""What the adapters share: send one request, and turn what comes back into a stream."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import chain
from typing import Any

from sseclient import SSEClient

from phpclaw_admin.net import client
from phpclaw_admin.net.errors import NetError
from phpclaw_admin.providers.adapters.draft import Draft, ReportedError
from phpclaw_admin.providers.adapters.failures import Failures
from phpclaw_admin.providers.types import (
    Message,
    ProviderConfig,
    ProviderDefinition,
    Request,
    StreamItem,
    TextDelta,
)

Json = dict[str, Any]

_MAX_REPLY_BYTES = 32_000_000
_MAX_ERROR_BYTES = 65_536
_LIST_SECONDS = 10
_UNEXPECTED_SHAPE = (AttributeError, LookupError, RecursionError, TypeError, ValueError)


class Adapter(ABC):
    chat_path: str
    models_path = "/models"
    default_deadline = 120.0

    def __init__(self, definition: ProviderDefinition, config: ProviderConfig, address: str) -> None:
        self.slug = definition.slug
        self.model = config.model.strip() or definition.default_model
        self.address = address
        self._key = config.api_key.strip()
        self._needs_key = definition.needs_key
        self._deadline = config.deadline or self.default_deadline
        self._failures = Failures(
            "The custom provider" if self.slug == "custom" else definition.label, self._key
        )
        # Signed reasoning is of use only to the model that wrote it.
        self._author = f"{self.slug}/{self.model}"

    @abstractmethod
    def encode(self, request: Request) -> Json: ...

    @abstractmethod
    def read_body(self, chunks: Iterator[bytes], draft: Draft) -> Iterator[None]:
        """Read into `draft`, pausing after each event."""

    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self._key}"} if self._key else {}

    def model_ids(self, listing: Json) -> list[str]:
        return [model["id"] for model in listing["data"] if not model.get("deprecation")]

    def replay_of(self, message: Message) -> Any:
        return message.replay.get(self._author)

    def stream(self, request: Request) -> Iterator[StreamItem]:
        self._check_settings()
        draft = Draft()
        try:
            with client.stream(
                "POST",
                self._url(self.chat_path),
                headers={"Content-Type": "application/json", **self.headers()},
                body=json.dumps(self.encode(request), separators=(",", ":")).encode(),
                deadline=self._deadline,
                cancellation=request.cancellation,
            ) as response:
                if response.status != 200:
                    raise self._failures.refusal(response.read(_MAX_ERROR_BYTES, truncate=True))
                yield from self._receive(response.chunks(_MAX_REPLY_BYTES), draft)
                response.finish()
        except NetError as error:
            raise self._failures.transport(error) from None
        yield draft.reply(self.slug, self.model, self._author)

    def list_models(self) -> list[str]:
        self._check_settings()
        try:
            fetched = client.fetch(
                "GET",
                self._url(self.models_path),
                headers=self.headers(),
                deadline=_LIST_SECONDS,
                max_bytes=_MAX_REPLY_BYTES,
            )
            if fetched.status != 200:
                raise self._failures.refusal(fetched)
            return sorted(set(self.model_ids(json.loads(fetched.body))))
        except NetError as error:
            raise self._failures.transport(error) from None
        except _UNEXPECTED_SHAPE:
            raise self._failures.unreadable() from None

    def _receive(self, chunks: Iterator[bytes], draft: Draft) -> Iterator[TextDelta]:
        try:
            for _ in self.read_body(chunks, draft):
                if text := draft.take_new_text():
                    yield TextDelta(text)
                if draft.ended:
                    return
        except ReportedError as error:
            raise self._failures.reported(error.body) from None
        except json.JSONDecodeError as error:
            half_an_event = error.doc.lstrip().startswith(("{", "["))
            raise (self._failures.cut_off() if half_an_event else self._failures.unreadable()) from None
        except _UNEXPECTED_SHAPE:
            raise self._failures.unreadable() from None
        raise self._failures.cut_off()

    def _url(self, path: str) -> str:
        base, mark, query = self.address.partition("?")
        return f"{base.rstrip('/')}{path}{mark}{query}"

    def _check_settings(self) -> None:
        if not self.address:
            raise self._failures.not_configured("needs a base URL. Add one in Settings.")
        if self._needs_key and not self._key:
            raise self._failures.not_configured("needs an API key. Add one in Settings.")
        if not (self._key.isascii() and self._key.isprintable()):
            raise self._failures.not_configured(
                "cannot use the API key: it holds a line break or an unusual character. Paste it again."
            )


class EventStreamAdapter(Adapter):
    """For the formats that stream server-sent events."""

    @abstractmethod
    def read_event(self, event: Json, draft: Draft) -> None: ...

    @abstractmethod
    def read_whole(self, body: Json, draft: Draft) -> None:
        """Some gateways ignore the request for a stream."""

    def read_body(self, chunks: Iterator[bytes], draft: Draft) -> Iterator[None]:
        first = next((chunk for chunk in chunks if chunk.strip()), b"")
        chunks = chain([first], chunks)
        if first.lstrip().startswith((b"{", b"[", b"<")):
            self.read_whole(checked(json.loads(b"".join(chunks).decode(errors="replace"))), draft)
            draft.ended = True
            yield
            return
        for event in SSEClient(chunks).events():
            if event.data.strip():
                self.read_data(event.data.strip(), draft)
                yield

    def read_data(self, data: str, draft: Draft) -> None:
        self.read_event(checked(json.loads(data)), draft)


def checked(event: Any) -> Json:
    """The event, unless it is an error: every format can report one after a 200."""
    body: Json = event[0] if isinstance(event, list) else event
    if body.get("error") or body.get("type") == "error":
        raise ReportedError(body)
    return body
