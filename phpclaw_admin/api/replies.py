"""A turn's events, as phpClaw's reply fields and stream events."""

from collections.abc import Callable, Iterator
from typing import Self

from phpclaw_admin.agent.events import Failed, Finished, Notice, TextChunk, ToolFinished, ToolStarted
from phpclaw_admin.api.errors import ApiError, failure_of
from phpclaw_admin.api.following import follow
from phpclaw_admin.api.output import frame
from phpclaw_admin.chat.running import Turn
from phpclaw_admin.tools.results import JsonObject

_STOPPED = Notice("stopped", "The reply was stopped before its end.")
_NO_TEXT = "The model sent an empty reply. Ask again, or try another model."


class Reply:
    """It starts the turn. Consume it once, with `wait`, `frames` or `progress`; they raise `ApiError`."""

    ending: Finished

    def __init__(self, turn: Turn, *, notices_in_text: bool = True) -> None:
        self.turn = turn
        self.tool_calls: list[JsonObject] = []
        self.notices: list[Notice] = []
        self._notices_in_text = notices_in_text
        self._events = follow(turn)

    def progress(self) -> Iterator[tuple[str, JsonObject] | None]:
        """Each stream event's name and fields, up to the ending. None means that nothing is new."""
        for event in self._events:
            match event:
                case TextChunk():
                    yield "chunk", {"text": event.text}
                case ToolStarted():
                    yield "tool_before", {"tool_name": event.call.name, "tool_input": event.call.arguments}
                case ToolFinished():
                    self.tool_calls.append(event.as_json())
                    yield "tool_after", self.tool_calls[-1]
                case Notice():
                    self.notices.append(event)
                case Failed(code="empty_reply"):
                    # To phpClaw's clients this is a reply like any other.
                    self.ending = Finished("", event.totals)
                case Failed():
                    raise failure_of(event)
                case Finished():
                    self.ending = event
                    self.notices += [_STOPPED] if event.stopped else []
                case _:
                    yield None
        if postscript := self._postscript():
            yield "chunk", {"text": postscript}

    def wait(self) -> Self:
        for _ in self.progress():
            pass
        return self

    @property
    def text(self) -> str:
        return self.ending.text + self._postscript()

    def fields(self) -> JsonObject:
        totals = self.ending.totals
        return {
            "text": self.text if self.text.strip() else _NO_TEXT,
            "provider": totals.provider,
            "model": totals.model,
            "tokens": totals.usage.total,
            "iterations": totals.iterations,
            "conversation_id": self.turn.conversation_id,
        }

    def fields_and_calls(self) -> JsonObject:
        return self.fields() | {"tool_calls": self.tool_calls}

    def frames(self, closing_fields: Callable[[Self], JsonObject], *, is_new: bool) -> Iterator[str | None]:
        for step in self.progress():
            yield step and frame(step[1], step[0])
        yield frame(closing_fields(self) | {"title": self.turn.title, "is_new": is_new}, "done")

    def _postscript(self) -> str:
        """For clients that know no field for notices."""
        return "".join(f"\n\n{notice.message}" for notice in self.notices if self._notices_in_text)


def error_frame(error: ApiError) -> str:
    return frame({"message": error.message}, "error")
