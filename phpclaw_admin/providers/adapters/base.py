"""What the adapters share: send one request, and turn what comes back into a stream."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any, TypeVar

from sseclient import SSEClient

from phpclaw_admin.net import client
from phpclaw_admin.net.errors import NetError
from phpclaw_admin.providers.adapters.draft import Draft, ReportedError
from phpclaw_admin.providers.adapters.failures import Failures
from phpclaw_admin.providers.adapters.notes import Notes
from phpclaw_admin.providers.types import (
    Message,
    ModelSize,
    ProviderConfig,
    ProviderDefinition,
    ProviderError,
    Request,
    StreamItem,
    TextDelta,
)

Json = dict[str, Any]
T = TypeVar("T")

_MAX_REPLY_BYTES = 32_000_000
_MAX_ERROR_BYTES = 65_536
_LIST_SECONDS = 10
SIZE_SECONDS = 3
#: A server may be restarted with another context size.
_SIZE_KEPT_SECONDS = 600
#: Each provider's way of saying, in its list, that a model has ended or is about to.
_END_DATES = ("deprecation", "shutdown_date", "expiration_date")
_UNEXPECTED_SHAPE = (AttributeError, LookupError, OverflowError, RecursionError, TypeError, ValueError)


class Adapter(ABC):
    chat_path: str
    models_path = "/models"
    default_deadline = 120.0
    default_output_tokens = 4096
    #: Whether `ask_size` is of use. A hosted provider's models all take what we send.
    tells_size = False

    def __init__(self, definition: ProviderDefinition, config: ProviderConfig, address: str) -> None:
        self.slug = definition.slug
        self.model = config.model.strip() or definition.default_model
        self.address = address
        self._config = config
        self._key = config.api_key.strip()
        self._needs_key = definition.needs_key
        self._deadline = config.deadline or self.default_deadline
        self._failures = Failures(
            "The custom provider" if self.slug == "custom" else definition.label, self._key
        )
        # Signed reasoning is of use only to the model that wrote it.
        self._author = f"{self.slug}/{self.model}"
        self._notes = Notes(config.state, f"{self._author} {address}")

    @property
    def output_tokens(self) -> int:
        return self._config.output_tokens or self.default_output_tokens

    @abstractmethod
    def encode(self, request: Request) -> Json: ...

    @abstractmethod
    def read_body(self, chunks: Iterator[bytes], draft: Draft) -> Iterator[None]:
        """Read into `draft`, pausing after each event."""

    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self._key}"} if self._key else {}

    def model_ids(self, listing: Json) -> list[str]:
        return [model["id"] for model in listing["data"] if _is_usable(model)]

    def replay_of(self, message: Message) -> Any:
        return message.replay.get(self._author)

    def adapt_to(self, refusal: str) -> bool:
        """Whether the refusal named a change to the request, which `encode` now makes."""
        return False

    def read_rejected_call(self, refusal: str, draft: Draft) -> bool:
        """Whether it was the model's tool call that was refused. If so, that call is now in `draft`."""
        return False

    def finish(self, draft: Draft) -> None:  # noqa: B027 - few formats need it
        """Called once the whole reply is in."""

    def ask_size(self) -> ModelSize:
        return ModelSize()

    def model_size(self) -> ModelSize:
        known = self._server_size() if self.tells_size else ModelSize()
        if chosen := self._config.context_tokens:
            return ModelSize(min(chosen, known.context_tokens or chosen), known.parameters, is_chosen=True)
        return known

    def stream(self, request: Request) -> Iterator[StreamItem]:
        self._check_settings()
        draft = Draft()
        try:
            while refused := (yield from self._send(request, draft)):
                text = refused.body.decode(errors="replace")
                if self.read_rejected_call(text, draft):
                    break
                if refused.status not in (400, 422) or not self.adapt_to(text):
                    raise self._failures.refusal(refused)
        except NetError as error:
            raise self._failures.transport(error) from None
        self.finish(draft)
        reply = draft.reply(self.slug, self.model, self._author)
        yield (
            reply
            if draft.declined is None
            else replace(reply, declined=self._failures.declined(draft.declined))
        )

    def list_models(self) -> list[str]:
        return self._look_up(self.models_path, lambda listing: sorted(set(self.model_ids(listing))))

    def _send(self, request: Request, draft: Draft) -> Generator[TextDelta, None, client.Fetched | None]:
        """Return the refusal, if it is one."""
        with client.stream(
            "POST",
            self._url(self.chat_path),
            headers={"Content-Type": "application/json", **self.headers()},
            body=json.dumps(self.encode(request), separators=(",", ":")).encode(),
            deadline=self._deadline,
            cancellation=request.cancellation,
        ) as response:
            if response.status != 200:
                return response.read(_MAX_ERROR_BYTES, truncate=True)
            yield from self._receive(response.chunks(_MAX_REPLY_BYTES), draft)
            response.finish()
        return None

    def _server_size(self) -> ModelSize:
        if (kept := self._notes.get("size")) is None:
            try:
                size = self.ask_size()
            except ProviderError:
                size = ModelSize()
            self._notes.set("size", kept := [size.context_tokens, size.parameters], _SIZE_KEPT_SECONDS)
        return ModelSize(*kept)

    def _look_up(
        self, path: str, read: Callable[[Json], T], seconds: float = _LIST_SECONDS, body: Json | None = None
    ) -> T:
        self._check_settings()
        try:
            fetched = client.fetch(
                "POST" if body else "GET",
                self._url(path),
                headers=self.headers(),
                body=json.dumps(body).encode() if body else None,
                deadline=seconds,
                max_bytes=_MAX_REPLY_BYTES,
            )
            if fetched.status != 200:
                raise self._failures.refusal(fetched)
            return read(json.loads(fetched.body))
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
            if self.read_rejected_call(json.dumps(error.body), draft):
                return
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


def _is_usable(model: Json) -> bool:
    capabilities = model.get("capabilities")
    return not (
        any(map(model.get, _END_DATES))
        or model.get("lifecycle") in ("deprecated", "retired")
        or model.get("active") is False
        or (isinstance(capabilities, dict) and capabilities.get("function_calling") is False)
    )


def checked(event: Any) -> Json:
    """The event, unless it is an error: every format can report one after a 200."""
    body: Json = event[0] if isinstance(event, list) else event
    if body.get("error") or body.get("type") == "error":
        raise ReportedError(body)
    return body
