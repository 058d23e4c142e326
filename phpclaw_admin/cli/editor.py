"""Line editing for `chat`."""

import sys
from collections.abc import Callable, Iterable

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.history import InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.output import create_output

from phpclaw_admin.chat.scope import Scope
from phpclaw_admin.cli.output import plain
from phpclaw_admin.store.conversations import list_conversations, messages_of

_CONVERSATIONS_RECALLED = 20


def earlier_questions(scope: Scope) -> list[str]:
    """Oldest first. No history file is kept, so what is deleted or never stored cannot be recalled."""
    if not scope.stores_messages:
        return []
    newest = list_conversations(scope.caller, site=scope.site, limit=_CONVERSATIONS_RECALLED)
    messages = (message for conversation in reversed(newest) for message in messages_of(conversation))
    return [plain(message.content) for message in messages if message.role == "user"]


def line_reader(prompt: str, commands: Iterable[str], history: list[str]) -> Callable[[], str]:
    keys = KeyBindings()
    keys.add("escape", "enter")(lambda event: event.current_buffer.insert_text("\n"))
    session: PromptSession[str] = PromptSession(
        [("bold", prompt)],
        history=InMemoryHistory(history),
        completer=WordCompleter(list(commands), sentence=True),
        complete_while_typing=False,
        key_bindings=keys,
        output=create_output(sys.stderr),
    )
    return session.prompt
