"""Run turns through the layer that every door uses."""

from dataclasses import dataclass

from phpclaw_admin.auth.access import open_conversation
from phpclaw_admin.caller import CONSOLE
from phpclaw_admin.chat.entries import entries_of
from phpclaw_admin.chat.turns import start_turn


@dataclass
class Asked:
    id: str
    events: list

    @property
    def ending(self):
        return self.events[-1]


def finish(turn):
    return Asked(turn.conversation_id, list(turn.events()))


def ask(text="hello", caller=CONSOLE, **options):
    return finish(start_turn(caller, "cli", text, **options))


def stored(conversation_id):
    return entries_of(open_conversation(CONSOLE, conversation_id))


def outline(conversation_id):
    return [(entry.role, entry.tool_name or entry.content) for entry in stored(conversation_id)]


def roles_sent(request):
    return [message["role"] for message in request["messages"][1:]]


def bytes_in(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
