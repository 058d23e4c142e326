"""Follow a turn for as long as its client stays."""

import selectors
import socket
import time
from collections.abc import Callable, Iterator
from functools import partial

from flask import Response, request

from phpclaw_admin.api.errors import ApiError
from phpclaw_admin.api.output import KEEP_ALIVE, event_stream
from phpclaw_admin.chat.running import Turn, TurnEvent

KEEP_ALIVE_SECONDS = 10.0
_LOOK_SECONDS = 0.5

#: None marks a moment of silence.
Events = Iterator[TurnEvent | None]


def follow(turn: Turn) -> Events:
    """Start the turn. If the client hangs up, it is stopped, and keeps its text so far."""
    return _stopping_if(_departure(), turn, turn.in_background(_LOOK_SECONDS))


def _stopping_if(client_left: Callable[[], bool], turn: Turn, events: Events) -> Events:
    looked_at = time.monotonic()
    for event in events:
        if time.monotonic() - looked_at >= _LOOK_SECONDS:
            looked_at = time.monotonic()
            if client_left():
                turn.stop()
        yield event


def _departure() -> Callable[[], bool]:
    """WSGI tells of a lost client only when a write fails, and a JSON reply writes nothing until its end."""
    environ = request.environ
    if connection := environ.get("gunicorn.socket") or environ.get("werkzeug.socket"):
        return partial(_is_closed, connection)
    asks_waitress: Callable[[], bool] = environ.get("waitress.client_disconnected", lambda: False)
    return asks_waitress


def _is_closed(connection: socket.socket) -> bool:
    try:
        with selectors.DefaultSelector() as selector:
            selector.register(connection, selectors.EVENT_READ)
            # The base class's method, since a TLS socket refuses to peek.
            return bool(selector.select(0)) and not socket.socket.recv(connection, 1, socket.MSG_PEEK)
    except (OSError, ValueError):
        return True


def stream(turn: Turn, frames: Iterator[str | None], error_frame: Callable[[ApiError], str]) -> Response:
    """An `ApiError` from `frames` is raised here while a status can still tell of it; later it is a frame."""
    written = _kept_alive(frames)
    first = next(written)

    def body() -> Iterator[str]:
        yield first
        try:
            yield from written
        except ApiError as error:
            yield error_frame(error)

    response = event_stream(body())
    response.call_on_close(turn.stop)
    return response


def _kept_alive(frames: Iterator[str | None]) -> Iterator[str]:
    written_at = time.monotonic()
    for frame in frames:
        if frame or time.monotonic() - written_at >= KEEP_ALIVE_SECONDS:
            yield frame or KEEP_ALIVE
            written_at = time.monotonic()
