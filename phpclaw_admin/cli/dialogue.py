"""One conversation at the terminal, for `send` and `chat`."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import click

from phpclaw_admin.agent.events import Failed, Finished
from phpclaw_admin.auth.access import open_to_continue, require_chat
from phpclaw_admin.caller import CONSOLE, Caller
from phpclaw_admin.chat.running import Turn
from phpclaw_admin.chat.turns import start_turn
from phpclaw_admin.cli.context import acting_as, choose_site
from phpclaw_admin.cli.environment import last_conversation, remember_conversation
from phpclaw_admin.cli.inputs import ask_to_approve
from phpclaw_admin.cli.output import note, one_line, warn
from phpclaw_admin.cli.screen import Screen
from phpclaw_admin.errors import RefusedError
from phpclaw_admin.tools.approval import Answer, ApprovalRequest, Decision

conv_id_option = click.option("--conv-id", metavar="ID", help="Continue this conversation.")
continue_option = click.option(
    "--continue", "resume", is_flag=True, help="Continue your last conversation about the site."
)


@dataclass
class Dialogue:
    username: str | None
    site: str
    #: None until the first message is accepted.
    conversation_id: str | None = None
    #: Empty for what the settings say.
    provider: str = ""
    model: str = ""

    @classmethod
    def open(
        cls, username: str | None, site: str | None, conversation_id: str | None, resume: bool
    ) -> "Dialogue":
        """A conversation that is gone, or is another's, gets a warning and a new one in its place."""
        caller = acting_as(username)
        require_chat(caller)
        if resume and not conversation_id:
            conversation_id = last_conversation(choose_site(caller, site))
            if not conversation_id:
                warn("There is no conversation to continue. Starting a new one.")
        if conversation_id:
            try:
                conversation = open_to_continue(caller, conversation_id)
            except RefusedError as refusal:
                warn(f"Conversation {conversation_id[:40]} {_why_not(caller, refusal)}. Starting a new one.")
            else:
                return cls(username, choose_site(caller, site or conversation.site), conversation.id)
        return cls(username, choose_site(caller, site))

    @property
    def caller(self) -> Caller:
        """Read anew each time, so that a changed role applies to a chat that is already open."""
        return acting_as(self.username)

    def ask(self, message: str, screen: Screen) -> Finished | Failed:
        caller = self.caller

        def approver(request: ApprovalRequest) -> Answer:
            screen.clear()
            try:
                with _on_ctrl_c(signal.default_int_handler):
                    return ask_to_approve(request)
            except KeyboardInterrupt:
                note()
                turn.stop()
                return Decision.DENY
            finally:
                screen.wait()

        screen.wait()
        try:
            turn = start_turn(
                caller,
                "cli",
                message,
                site=self.site,
                conversation_id=self.conversation_id,
                provider=self.provider,
                model=self.model,
                approver=approver,
            )
            self.conversation_id = turn.conversation_id
            # A full disk must not come between an accepted message and its turn.
            with suppress(OSError):
                remember_conversation(self.site, turn.conversation_id)
            with _on_ctrl_c(partial(_stop, turn)), closing(turn.events()) as events:
                for event in events:
                    screen.show(event)
        finally:
            screen.clear()
        assert isinstance(event, Finished | Failed), "the terminal never leaves a call for later"
        if isinstance(event, Failed) and event.code != "guard" and turn.scope.stores_messages:
            kept = f"{one_line(event.message)} (Your message is kept in conversation {turn.conversation_id}.)"
            return Failed(event.code, kept, event.totals)
        return event


def _why_not(caller: Caller, refusal: RefusedError) -> str:
    if refusal.code == "not_found":
        return "was not found"
    return f"is not available to {'the console' if caller == CONSOLE else caller.name}"


def _stop(turn: Turn, *_: object) -> None:
    """The first Ctrl+C lets the turn end in good order. A second does not wait for a slow tool."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # Not here: the interrupted code may hold a lock that stopping needs.
    threading.Thread(target=turn.stop, daemon=True).start()


@contextmanager
def _on_ctrl_c(handler: Callable[..., Any]) -> Iterator[None]:
    before = signal.signal(signal.SIGINT, handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
