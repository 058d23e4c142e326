"""The `messages` of an OpenAI request, as a question and the history before it."""

from collections.abc import Sequence
from dataclasses import dataclass

from phpclaw_admin.agent.guards import Block, Guard, screen, screen_arguments
from phpclaw_admin.api.errors import ApiError, invalid_parameter
from phpclaw_admin.providers.types import Message
from phpclaw_admin.tools.results import JsonObject

MAX_MESSAGES = 1000
_INSTRUCTIONS = ("system", "developer")
_ROLES = ("user", "assistant", *_INSTRUCTIONS)


@dataclass(frozen=True)
class Prompt:
    text: str
    earlier: list[Message]
    #: A guard's objection to the client's instructions. The question is screened when it runs.
    block: Block | None


def read_prompt(body: JsonObject, guards: Sequence[Guard]) -> Prompt:
    """A client's instructions count as the user's own words: they never replace the console's prompt."""
    if body.get("n") not in (None, 1):
        raise invalid_parameter("n", "rest_out_of_bounds", "n must be 1.")
    messages = body.get("messages")
    if not (isinstance(messages, list) and 0 < len(messages) <= MAX_MESSAGES):
        raise _refusal(f"must be a list of 1 to {MAX_MESSAGES} messages")
    said = list(map(_role_and_text, messages))
    instructions = "\n\n".join(text for role, text in said if role in _INSTRUCTIONS and text)
    dialogue = [
        Message("user" if role == "user" else "assistant", text)
        for role, text in said
        if role not in _INSTRUCTIONS
    ]
    if not dialogue or dialogue[-1].role != "user":
        raise _refusal("must end with a message from the user")
    # A client sends a blocked message again with every later one. As in our own history, it is left out.
    earlier = [message for message in dialogue[:-1] if message.content and not _block_of(message, guards)]
    if not instructions:
        return Prompt(dialogue[-1].content, earlier, None)
    opening = [Message("user", instructions), Message("assistant", "Understood.")]
    return Prompt(dialogue[-1].content, opening + earlier, screen(guards, instructions))


def _role_and_text(message: object) -> tuple[str, str]:
    if not isinstance(message, dict) or message.get("role") not in _ROLES:
        raise _refusal(f"must each have one of the roles {', '.join(_ROLES)}")
    match message.get("content") or "":
        case str(text):
            return message["role"], text.strip()
        case list(parts) if all(
            isinstance(part, dict) and isinstance(part.get("text"), str) for part in parts
        ):
            return message["role"], "\n".join(part["text"] for part in parts).strip()
    raise _refusal("may hold only text: no images, sound or files")


def _block_of(message: Message, guards: Sequence[Guard]) -> Block | None:
    # A reply may well be long, or hold code and email addresses.
    return (screen if message.role == "user" else screen_arguments)(guards, message.content)


def _refusal(fault: str) -> ApiError:
    return invalid_parameter("messages", "rest_invalid_type", f"messages {fault}.")
