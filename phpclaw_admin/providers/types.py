"""The provider-neutral conversation, and what every provider promises."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from phpclaw_admin.net.cancellation import Cancellation


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: dict[str, Any]
    #: Why the arguments could not be read. Such a call is answered with an error and never runs.
    problem: str | None = None
    #: JSON that the provider wants back unchanged, such as Gemini's `extra_content`. It is stored.
    extra: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Message:
    role: Literal["user", "assistant", "tool"]
    content: str
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str | None = None
    tool_name: str | None = None
    #: JSON that is valid only within the run that received it, such as signed thinking blocks.
    replay: dict[str, Any] = field(default_factory=dict)
    #: Of a result: each site's `Evidence`, as it is stored. No provider is handed it.
    evidence: tuple[dict[str, Any], ...] = ()


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class Request:
    system: str
    messages: Sequence[Message]
    tools: Sequence[ToolSpec] = ()
    #: False keeps the tools declared, which signed history needs, but asks for an answer in words.
    allow_tool_calls: bool = True
    cancellation: Cancellation = field(default_factory=Cancellation)


@dataclass(frozen=True)
class Usage:
    """`input_tokens` is the whole prompt: it includes both cache counts."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0

    @property
    def total(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cache_read_tokens + other.cache_read_tokens,
            self.cache_write_tokens + other.cache_write_tokens,
        )


@dataclass(frozen=True)
class Charge:
    """What one reply used, and of which model."""

    provider: str
    model: str
    usage: Usage
    cached: bool = False


@dataclass(frozen=True)
class TextDelta:
    text: str


@dataclass(frozen=True)
class ProviderNotice:
    """A lifecycle event raised by a wrapper, such as `provider.retry`."""

    event: str
    context: dict[str, Any]


@dataclass(frozen=True)
class Reply:
    """The last item of every stream."""

    message: Message
    usage: Usage
    provider: str
    model: str
    cached: bool = False
    #: The model stopped at its output cap.
    truncated: bool = False
    #: Why the model or its provider's filter would not go on. Asking again would only be billed again.
    declined: str | None = None


StreamItem = TextDelta | ProviderNotice | Reply

ErrorKind = Literal[
    "not_configured",
    "auth",
    "rate_limited",
    "unavailable",
    "context_overflow",
    "bad_request",
    "cancelled",
]


class ProviderError(Exception):
    """The message is one line that a user can act on, and never holds a key."""

    def __init__(
        self,
        kind: ErrorKind,
        message: str,
        *,
        status: int | None = None,
        retryable: bool = False,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.status = status
        self.retryable = retryable
        self.retry_after = retry_after


class Provider(Protocol):
    @property
    def slug(self) -> str: ...

    @property
    def model(self) -> str: ...

    def stream(self, request: Request) -> Iterator[StreamItem]:
        """Yield text as it arrives, then one `Reply`; or raise `ProviderError`."""


@dataclass(frozen=True)
class ProviderConfig:
    model: str
    api_key: str = field(default="", repr=False)
    base_url: str = ""
    #: Seconds that one call may take, if not the provider's default.
    deadline: float | None = None
    #: Anthropic's, for a key that is not tied to one.
    workspace_id: str = ""
    #: These two are 0 for the provider's default.
    context_tokens: int = 0
    output_tokens: int = 0
    #: Where an adapter keeps what it learns about its server.
    state: "SharedState | None" = field(default=None, repr=False, compare=False)


@dataclass(frozen=True)
class ModelSize:
    """0 is unknown."""

    context_tokens: int = 0
    parameters: int = 0
    #: The context size is the user's own choice.
    is_chosen: bool = False


def size_of(provider: Provider) -> ModelSize:
    """An extension's provider need not know it."""
    size = getattr(provider, "model_size", None)
    return size() if size else ModelSize()


@dataclass(frozen=True)
class ProviderDefinition:
    slug: str
    label: str
    build: Callable[[ProviderConfig], Provider]
    default_model: str = ""
    needs_key: bool = True
    #: The environment variables that supply the key and the address when the settings do not.
    key_variable: str | None = None
    url_variable: str | None = None
    list_models: Callable[[ProviderConfig], list[str]] | None = None


class SharedState(Protocol):
    """What all workers see alike. The store or Redis is behind it."""

    def get(self, key: str) -> str | None: ...

    def set(self, key: str, value: str, ttl_seconds: int) -> None: ...

    def reserve(self, key: str, per_minute: int, max_wait: float) -> float | None:
        """Take a token from a bucket, atomically, and return the seconds to wait before using it.

        Return None, taking nothing, if that wait would be longer than `max_wait`.
        """
