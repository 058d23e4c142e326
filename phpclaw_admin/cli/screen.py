"""Shows a turn as it runs: the reply on stdout; the spinner, the trace and notices on stderr."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from phpclaw_admin.agent.events import (
    CallsRequested,
    Failed,
    Figure,
    Finished,
    Notice,
    RunTotals,
    TextChunk,
    ToolFinished,
    ToolStarted,
)
from phpclaw_admin.chat.running import TurnEvent
from phpclaw_admin.cli.output import note, one_line, plain, say, warn
from phpclaw_admin.plurals import counted
from phpclaw_admin.providers.types import ToolCall
from phpclaw_admin.tools.results import to_json

if TYPE_CHECKING:
    from rich.live import Live

_TELLING_ARGUMENTS = ("path", "file", "command", "url", "sql")


class Screen:
    def __init__(self, *, stream: bool, trace: bool) -> None:
        self._stream, self._trace = stream, trace
        self._spinner = _spinner() if sys.stdout.isatty() and sys.stderr.isatty() else None
        self._mid_line = False
        self.calls: list[ToolFinished] = []
        self.notices: list[Notice] = []

    def show(self, event: TurnEvent) -> None:
        match event:
            case TextChunk(text) if self._stream and (text := plain(text)):
                self._hide_spinner()
                say(text, end="")
                self._mid_line = not text.endswith("\n")
            case ToolStarted(call) if self._trace:
                self.clear()
                note(f"→ {_traced(call)}", dim=True)
                self.wait()
            case CallsRequested():
                self._flag_streamed(event.figures)
                self.wait()
            case Failed():
                self._flag_streamed(event.figures)
            case ToolFinished():
                self.calls.append(event)
            case Notice():
                self.notices.append(event)

    def wait(self) -> None:
        self._end_line()
        if self._spinner:
            self._spinner.start(refresh=True)

    def clear(self) -> None:
        """Leave the cursor at the start of an empty line."""
        self._hide_spinner()
        self._end_line()

    def _flag_streamed(self, figures: Sequence[Figure]) -> None:
        if self._stream:
            self.clear()
            _flag(figures)

    def _hide_spinner(self) -> None:
        if self._spinner:
            self._spinner.stop()

    def _end_line(self) -> None:
        if self._mid_line:
            self._mid_line = False
            say()

    def conclude(self, ending: Finished, conversation_id: str | None) -> None:
        for notice in self.notices:
            warn(notice.message)
        _flag(ending.figures)
        if ending.stopped:
            note("Stopped.", colour="yellow")
        note(_summary(ending.totals, conversation_id), dim=True)


def _flag(figures: Sequence[Figure]) -> None:
    if unfound := "; ".join(dict.fromkeys(figure.text for figure in figures if figure.call_id is None)):
        note(f"Check these figures, not found in site data: {one_line(unfound)}", colour="yellow")


def _spinner() -> "Live":
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner

    return Live(
        Spinner("dots", "Thinking..."),
        console=Console(stderr=True),
        refresh_per_second=10,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )


def _traced(call: ToolCall) -> str:
    """Never the result, and of a file never its content."""
    arguments = call.arguments
    telling = next((arguments[name] for name in _TELLING_ARGUMENTS if name in arguments), None)
    return one_line(f"{call.name} {telling or (to_json(arguments) if arguments else '')}", 100)


def _summary(totals: RunTotals, conversation_id: str | None) -> str:
    usage = totals.usage
    parts = (
        totals.provider,
        totals.model,
        f"{counted(usage.total, 'token')} ({usage.input_tokens:,} in, {usage.output_tokens:,} out)",
        counted(totals.iterations, "iteration"),
        f"tools: {', '.join(dict.fromkeys(totals.tools_called)) or 'none'}",
        f"conversation {conversation_id}",
    )
    return one_line(" · ".join(filter(None, parts)))
