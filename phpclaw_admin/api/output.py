"""JSON replies and Server-Sent Events, as they go on the wire."""

import json
from collections.abc import Iterable

from flask import Response
from pydantic import BaseModel

KEEP_ALIVE = ": keep-alive\n\n"
_STREAM_HEADERS = {"Cache-Control": "no-cache, no-store, must-revalidate", "X-Accel-Buffering": "no"}


def _encoded(value: object) -> str:
    # All ASCII, so that no client's idea of a character set or a line break can cut a frame.
    return json.dumps(value, separators=(",", ":"), allow_nan=False)


def json_reply(value: object, status: int = 200) -> Response:
    if isinstance(value, BaseModel):
        value = value.model_dump(mode="json", exclude_unset=True)
    return Response(f"{_encoded(value)}\n", status, mimetype="application/json")


def frame(data: object, event: str | None = None) -> str:
    return (f"event: {event}\n" if event else "") + f"data: {_encoded(data)}\n\n"


def event_stream(frames: Iterable[str], status: int = 200) -> Response:
    return Response(frames, status, _STREAM_HEADERS, content_type="text/event-stream")
