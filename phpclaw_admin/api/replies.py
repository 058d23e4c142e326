"""A chat request starts a turn, whose events become phpClaw's reply fields and stream events."""

import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import partial
from typing import Self

from phpclaw_admin.agent.events import Failed, Finished, Notice, TextChunk, ToolFinished, ToolStarted
from phpclaw_admin.api.errors import ApiError, failure_of, invalid_parameter
from phpclaw_admin.api.following import follow
from phpclaw_admin.api.models import CONVERSATION_ID, PhpClawQuestion, WordPressReply
from phpclaw_admin.api.output import frame
from phpclaw_admin.caller import Caller
from phpclaw_admin.chat.running import Turn
from phpclaw_admin.chat.turns import start_turn
from phpclaw_admin.errors import RefusedError
from phpclaw_admin.tools.results import JsonObject

_MESSAGE_CODES = {"empty_message": "phpclaw_empty", "too_long": "phpclaw_too_long"}


@dataclass(frozen=True)
class Question:
    caller: Caller
    site: str | None
    body: PhpClawQuestion
    #: phpClaw starts a new conversation when it does not know the id, and its clients rely on that.
    starts_afresh: bool

    def ask(self) -> Turn:
        start = partial(start_turn, self.caller, "api", self.body.message or "", site=self.site)
        try:
            return start(conversation_id=self.body.conversation_id or None)
        except RefusedError as refusal:
            if not (self.starts_afresh and self.body.conversation_id and refusal.code == "not_found"):
                raise
        return start()

    def ask_strictly(self) -> Turn:
        """With the checks, and the errors, of WordPress's `send` route."""
        if self.body.message is None:
            raise ApiError(
                400, "rest_missing_callback_param", "message is required.", {"params": ["message"]}
            )
        if self.body.conversation_id and not re.fullmatch(CONVERSATION_ID, self.body.conversation_id):
            expectation = "conversation_id must be 26 capital letters and digits."
            raise invalid_parameter("conversation_id", "phpclaw_invalid_id", expectation)
        try:
            return self.ask()
        except RefusedError as refusal:
            if code := _MESSAGE_CODES.get(refusal.code):
                raise invalid_parameter("message", code, str(refusal)) from None
            raise


_STOPPED = Notice("stopped", "The reply was stopped before its end.")
_NO_TEXT = "The model sent an empty reply. Ask again, or try another model."


class Reply:
    """It starts the turn. Consume it once, with `wait`, `frames` or `progress`; they raise `ApiError`."""

    ending: Finished

    def __init__(self, turn: Turn, *, notices_in_text: bool = True, is_new: bool = True) -> None:
        self._is_new = is_new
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

    def fields(self, form: type[WordPressReply], *, may_be_empty: bool = False) -> JsonObject:
        """Those that `form` has."""
        totals = self.ending.totals
        every = {
            "text": self.text if may_be_empty or self.text.strip() else _NO_TEXT,
            "provider": totals.provider,
            "model": totals.model,
            "tokens": totals.usage.total,
            "iterations": totals.iterations,
            "conversation_id": self.turn.conversation_id,
            "tool_calls": self.tool_calls,
            "unverified_figures": self.ending.unverified_figures,
            "notices": list(map(asdict, self.notices)),
        }
        return {name: every[name] for name in form.model_fields}

    def frames(self, form: type[WordPressReply], *, may_be_empty: bool = False) -> Iterator[str | None]:
        for step in self.progress():
            yield step and frame(step[1], step[0])
        closing = self.fields(form, may_be_empty=may_be_empty)
        yield frame(closing | {"title": self.turn.title, "is_new": self._is_new}, "done")

    def _postscript(self) -> str:
        """For clients that know no field for notices."""
        return "".join(f"\n\n{notice.message}" for notice in self.notices if self._notices_in_text)


def error_frame(error: ApiError) -> str:
    return frame({"message": error.message}, "error")
