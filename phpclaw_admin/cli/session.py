"""The loop of `chat`, and its slash commands."""

import shlex
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import click
from prompt_toolkit import PromptSession
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.history import InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.output import create_output

from phpclaw_admin.agent.events import Failed
from phpclaw_admin.caller import EVERY
from phpclaw_admin.calls.scope import Scope, open_scope
from phpclaw_admin.cli.dialogue import Dialogue
from phpclaw_admin.cli.environment import program
from phpclaw_admin.cli.failures import describe
from phpclaw_admin.cli.output import note, one_line, plain, say, say_table, warn
from phpclaw_admin.cli.screen import Screen
from phpclaw_admin.errors import RefusedError
from phpclaw_admin.settings.endpoints import endpoint_of, for_one_run, provider_problem
from phpclaw_admin.settings.table import SETTINGS
from phpclaw_admin.store.conversations import list_conversations, messages_of
from phpclaw_admin.store.database import db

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


@dataclass(frozen=True)
class SlashCommand:
    argument: str
    help: str
    run: Callable[["Session", str], None]


class Session:
    def __init__(self, dialogue: Dialogue) -> None:
        self._dialogue = dialogue
        self._trace = True
        self._is_open = True

    def run(self) -> None:
        dialogue, scope = self._dialogue, self._scope()
        read_line = line_reader(f"{dialogue.site}> ", SLASH_COMMANDS, earlier_questions(scope))
        self._greet(scope)
        while self._is_open:
            # No store connection stays open while a person thinks.
            db.session.remove()
            try:
                self._answer(read_line().strip())
            except EOFError:
                self._is_open = False
            except KeyboardInterrupt:
                note("Type /exit or press Ctrl+D to leave.", dim=True)
            except BrokenPipeError:
                raise
            except Exception as error:
                note(f"Error: {describe(error)}", colour="red")
        if dialogue.conversation_id:
            user = f" --user={shlex.quote(dialogue.username)}" if dialogue.username else ""
            note(f"To resume: {program()} chat --conv-id={dialogue.conversation_id}{user}")

    def _scope(self) -> Scope:
        return open_scope(self._dialogue.caller, "cli", self._dialogue.site)

    def _greet(self, scope: Scope) -> None:
        note(f"Asking {'all sites' if scope.site == EVERY else scope.site}. Type /help for commands.")
        if self._dialogue.conversation_id:
            note(f"Continuing conversation {self._dialogue.conversation_id}.")
        if problem := provider_problem(scope.settings):
            warn(problem)
        if not scope.stores_messages:
            note("Store Messages is off: nothing is kept, and each question stands alone.")

    def _answer(self, line: str) -> None:
        if line.startswith("/"):
            name, *argument = line.split(maxsplit=1)
            if name.lower() not in SLASH_COMMANDS:
                raise click.ClickException(f"There is no command {name[:40]}. Type /help for the list.")
            SLASH_COMMANDS[name.lower()].run(self, "".join(argument))
        elif line:
            self._ask(line)

    def _ask(self, message: str) -> None:
        screen = Screen(stream=True, trace=self._trace)
        try:
            ending = self._dialogue.ask(message, screen)
        except RefusedError as refusal:
            if refusal.code != "not_found" or not self._dialogue.conversation_id:
                raise
            warn("The conversation has been deleted. Starting a new one.")
            self._dialogue.conversation_id = None
            ending = self._dialogue.ask(message, screen)
        if isinstance(ending, Failed):
            raise click.ClickException(ending.message)
        screen.conclude(ending, self._dialogue.conversation_id)
        note()

    def _help(self, _: str) -> None:
        say_table((f"{name} {command.argument}", command.help) for name, command in SLASH_COMMANDS.items())
        say("Ctrl+C stops a reply. Up recalls earlier questions. Alt+Enter starts a new line.")

    def _tools(self, _: str) -> None:
        scope = self._scope()
        tools = scope.toolbox(skills=scope.skills()[0]).available()
        say_table(
            (tool.name, one_line(tool.description.partition(". ")[0].rstrip("."), 76)) for tool in tools
        )

    def _model(self, name: str) -> None:
        self._switch(self._dialogue.provider, SETTINGS["model"].parse(name) or self._dialogue.model)

    def _provider(self, slug: str) -> None:
        # A model's name means nothing to another provider.
        self._switch(slug or self._dialogue.provider, "" if slug else self._dialogue.model)

    def _switch(self, provider: str, model: str) -> None:
        """What cannot be built raises, and so leaves the session as it was."""
        scope = self._scope()
        endpoint = endpoint_of(for_one_run(scope.settings, scope.caller, provider, model))
        endpoint.build()
        self._dialogue.provider, self._dialogue.model = provider, model
        say(f"Using {endpoint.definition.slug} · {endpoint.model} in this session.")

    def _new(self, _: str) -> None:
        self._dialogue.conversation_id = None
        say("Your next message starts a new conversation.")

    def _conv(self, _: str) -> None:
        say(self._dialogue.conversation_id or "No conversation yet: your next message starts one.")

    def _quiet(self, _: str) -> None:
        self._trace = not self._trace
        say(f"The tool trace is {'on' if self._trace else 'off'}.")

    def _clear(self, _: str) -> None:
        click.clear()

    def _exit(self, _: str) -> None:
        self._is_open = False


SLASH_COMMANDS = {
    "/help": SlashCommand("", "List these commands", Session._help),
    "/tools": SlashCommand("", "List the tools that can be used here", Session._tools),
    "/model": SlashCommand("<name>", "Use another model, in this session only", Session._model),
    "/provider": SlashCommand("<slug>", "Use another provider, in this session only", Session._provider),
    "/new": SlashCommand("", "Start a new conversation", Session._new),
    "/conv": SlashCommand("", "Print the conversation's id", Session._conv),
    "/quiet": SlashCommand("", "Turn the tool trace off or on", Session._quiet),
    "/clear": SlashCommand("", "Clear the screen", Session._clear),
    "/exit": SlashCommand("", "Leave, as Ctrl+D does", Session._exit),
}
