"""What can go wrong with an outbound call."""

from typing import Literal

FailureKind = Literal[
    "invalid", "not_public", "unreachable", "tls", "timeout", "cut_off", "too_large", "cancelled"
]


class NetError(Exception):
    """The message is one line. It may name the host, but never a path, query or header value."""

    def __init__(self, kind: FailureKind, message: str) -> None:
        super().__init__(message)
        self.kind = kind
