"""Ask the person at the terminal before a call changes anything."""

import sys

from phpclaw_admin.cli.inputs import agrees, someone_is_there
from phpclaw_admin.cli.output import note, spelled_out
from phpclaw_admin.tools.approval import ApprovalRequest, Decision

_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def ask_to_approve(request: ApprovalRequest) -> Decision:
    if not someone_is_there():
        note(f"{request.tool} was denied: it needs approval, and there is no terminal to ask.")
        return Decision.DENY
    proposal = request.proposal
    summary = spelled_out(proposal.summary).replace("\n", "\\n")
    note(f"{request.tool} needs your approval: {summary}", colour="yellow")
    for line in spelled_out(proposal.detail).splitlines():
        # The margin keeps a file's text from passing for our own.
        note(f"│ {line}", colour=_DIFF_COLOURS.get(line[:1]) if proposal.is_diff else None)
    _discard_typed_ahead()
    return Decision.APPROVE if agrees("Approve?") else Decision.DENY


def _discard_typed_ahead() -> None:
    """What was typed before the change was shown is no answer to it."""
    if sys.platform == "win32":
        import msvcrt

        while msvcrt.kbhit():
            msvcrt.getwch()
    else:
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)
