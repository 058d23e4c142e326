"""What commands read besides their arguments: stdin, passwords, a yes or no, and approval of a change."""

import re
import sys

import click

from phpclaw_admin.cli.output import note, spelled_out
from phpclaw_admin.tools.approval import Answer, ApprovalRequest, Decision, yes_to

MAX_STDIN_BYTES = 1024 * 1024


def someone_is_there() -> bool:
    """A question can be both seen and answered."""
    return bool(sys.stdin and sys.stdin.isatty() and sys.stderr.isatty())


def read_stdin() -> str:
    """All of it, less the final line end."""
    data = sys.stdin.buffer.read(MAX_STDIN_BYTES + 1) if sys.stdin else b""
    if len(data) > MAX_STDIN_BYTES:
        raise click.ClickException("The input is larger than 1 MiB.")
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n").removesuffix("\n")
    except UnicodeDecodeError:
        raise click.ClickException("The input is not UTF-8 text.") from None


def read_secret(label: str) -> str:
    """From stdin. Typed at a terminal, it is not shown."""
    return str(click.prompt(label, hide_input=True, err=True)) if someone_is_there() else read_stdin()


def agrees(question: str) -> bool:
    """Only an explicit yes, typed or piped, is one."""
    click.echo(f"{question} [y/N] ", nl=False, err=True)
    answer = sys.stdin.readline(100) if sys.stdin else ""
    if not (answer and someone_is_there()):
        click.echo(err=True)
    return answer.strip().lower() in ("y", "yes")


def require_yes(question: str, already_given: bool) -> None:
    if not (already_given or agrees(question)):
        raise click.ClickException("Nothing was changed. Answer yes, or add --yes.")


yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask.")


_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def ask_to_approve(request: ApprovalRequest) -> Answer:
    if not someone_is_there():
        note(f"{request.tool} was denied: it needs approval, and there is no terminal to ask.")
        return Decision.DENY
    proposal = request.proposal
    summary = spelled_out(proposal.summary).replace("\n", "\\n")
    if request.is_repeat:
        note("This changed on the site after the last preview, so nothing was saved.", colour="yellow")
    note(f"{request.tool} needs your approval: {summary}", colour="yellow")
    for line in spelled_out(proposal.detail).splitlines():
        # The margin keeps a file's text from passing for our own.
        note(f"│ {line}", colour=_DIFF_COLOURS.get(line[:1]) if proposal.is_diff else None)
    _discard_typed_ahead()
    if len(request.keys) > 1 or request.unticked:
        return _ask_which(request)
    return Decision.APPROVE if agrees("Approve?") else Decision.DENY


def _ask_which(request: ApprovalRequest) -> Answer:
    numbered = {str(number): key for number, key in enumerate(request.keys, 1)}
    if still := [number for number, key in numbered.items() if key in request.unticked]:
        note(f"Still left out: {', '.join(still)}.")
    while True:
        click.echo('Approve? "y but 2 5" leaves those out. [y/N] ', nl=False, err=True)
        said = re.fullmatch(r"y(?:es)?\b[\s,]*(?:but\b(.*))?(.*)", sys.stdin.readline(500).strip().lower())
        if not said:
            return Decision.DENY
        left_out = (said[1] or "").replace(",", " ").split()
        if not said[2] and (left_out or said[1] is None) and numbered.keys() >= set(left_out):
            ticked = [key for number, key in numbered.items() if number not in (*still, *left_out)]
            return yes_to(request.keys, ticked)
        note(f'Answer y, n, or "y but" and numbers from 1 to {len(numbered)}.')


def _discard_typed_ahead() -> None:
    """What was typed before the change was shown is no answer to it."""
    if sys.platform == "win32":
        import msvcrt

        while msvcrt.kbhit():
            msvcrt.getwch()
    else:
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)
