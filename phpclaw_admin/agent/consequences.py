"""The lifecycle events that follow a tool call, whether a model or an MCP client made it."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from phpclaw_admin.agent.skills import LoadSkill
from phpclaw_admin.tools.results import Outcome, to_json

Announcements = Iterator[tuple[str, dict[str, Any]]]


def consequences(call: Mapping[str, Any], outcome: Outcome, redacted: Iterable[str]) -> Announcements:
    """Each event's name and context. `call` is the context that `tool.before` had."""
    for phrase in redacted:
        yield "guard.tool_output_redacted", {"tool_name": call["tool_name"], "pattern": phrase}
    yield from _particulars(call, outcome)
    yield "tool.after", {**call, "tool_result": to_json(outcome.envelope)}


def _particulars(call: Mapping[str, Any], outcome: Outcome) -> Announcements:
    error = outcome.envelope.get("error") or {}
    if outcome.error_code == "UNKNOWN_TOOL":
        yield "tool.not_found", {**call, "available_tools": error.get("available_tools", [])}
        return
    if error:
        yield "tool.error", {**call, "error": error["message"]}
    if call["tool_name"] == LoadSkill.name and not error:
        yield "skill.loaded", {"skill_name": outcome.envelope["data"]["name"], "skill_class": "Skill"}
    if call["tool_name"] == "shell_exec":
        command = str(call["tool_input"].get("command", ""))
        shell = {"command": command, "cmd_name": command.strip().partition(" ")[0]}
        if outcome.error_code in ("COMMAND_REFUSED", "DENIED", "FORBIDDEN"):
            reason = error.get("reason", error["message"])
            yield "shell.denied", {**shell, "reason": reason, "file": error.get("file")}
        elif not error:
            yield "shell.exec", shell
