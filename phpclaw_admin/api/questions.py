"""A chat request's fields, and the turn that they start."""

import re
from dataclasses import dataclass
from functools import partial
from typing import Self

from phpclaw_admin.api.errors import ApiError, invalid_parameter
from phpclaw_admin.caller import Caller
from phpclaw_admin.chat.running import Turn
from phpclaw_admin.chat.turns import start_turn
from phpclaw_admin.errors import RefusedError
from phpclaw_admin.tools.results import JsonObject

CONVERSATION_ID = "[0-9A-Z]{26}"
_MESSAGE_CODES = {"empty_message": "phpclaw_empty", "too_long": "phpclaw_too_long"}


def text_field(body: JsonObject, name: str) -> str | None:
    value = body.get(name)
    if value is None or isinstance(value, str):
        return value
    raise invalid_parameter(name, "rest_invalid_type", f"{name} must be text.")


@dataclass(frozen=True)
class Question:
    caller: Caller
    site: str | None
    message: str | None
    conversation_id: str | None
    #: phpClaw starts a new conversation when it does not know the id, and its clients rely on that.
    starts_afresh: bool

    @classmethod
    def of(cls, caller: Caller, site: str | None, body: JsonObject, *, starts_afresh: bool) -> Self:
        conversation_id = (text_field(body, "conversation_id") or "").strip() or None
        return cls(caller, site, text_field(body, "message"), conversation_id, starts_afresh)

    def ask(self) -> Turn:
        start = partial(start_turn, self.caller, "api", self.message or "", site=self.site)
        try:
            return start(conversation_id=self.conversation_id)
        except RefusedError as refusal:
            if not (self.starts_afresh and self.conversation_id and refusal.code == "not_found"):
                raise
        return start()

    def ask_strictly(self) -> Turn:
        """With the checks, and the errors, of WordPress's `send` route."""
        if self.message is None:
            raise ApiError(
                400, "rest_missing_callback_param", "message is required.", {"params": ["message"]}
            )
        if self.conversation_id and not re.fullmatch(CONVERSATION_ID, self.conversation_id):
            expectation = "conversation_id must be 26 capital letters and digits."
            raise invalid_parameter("conversation_id", "phpclaw_invalid_id", expectation)
        try:
            return self.ask()
        except RefusedError as refusal:
            if code := _MESSAGE_CODES.get(refusal.code):
                raise invalid_parameter("message", code, str(refusal)) from None
            raise
