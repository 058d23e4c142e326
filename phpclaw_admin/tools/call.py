"""A call as a door hands it to the toolbox, and the lifecycle events that tell of it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from phpclaw_admin.tools.params import Integer, Param, Text
from phpclaw_admin.tools.results import JsonObject, Outcome, ToolError, to_json

#: An event's name and context.
Announcement = tuple[str, JsonObject]
_MEANS_ANYTHING = ("", "*", "%")


@dataclass(frozen=True)
class Call:
    name: str
    arguments: JsonObject
    #: A model wrote it, so filler in optional arguments is dropped and numbers out of range are clamped.
    forgiving: bool = False
    #: Why it cannot run, if the door knows that already.
    refusal: ToolError | None = None
    #: Its id and place in the agent's run.
    id: str = ""
    iteration: int = 0

    @property
    def context(self) -> JsonObject:
        return {"tool_name": self.name, "tool_input": self.arguments, "iteration": self.iteration}

    def arguments_for(self, params: Sequence[Param]) -> JsonObject:
        mended = dict(self.arguments)
        for param in params if self.forgiving else ():
            value = mended.get(param.name)
            is_optional = not (param.required or (isinstance(param, Text) and param.verbatim))
            if isinstance(value, str) and value.strip() in _MEANS_ANYTHING and is_optional:
                # For a list of columns, "*" does mean something.
                if not (value.strip() == "*" and param.name == "columns"):
                    del mended[param.name]
            elif isinstance(param, Integer) and value is not None:
                with suppress(ToolError):
                    mended[param.name] = _clamp(Integer(param.name).parse(value), param)
        return mended

    def events_after(self, outcome: Outcome) -> Iterator[Announcement]:
        error = outcome.envelope.get("error") or {}
        if outcome.error_code == "UNKNOWN_TOOL":
            yield "tool.not_found", self.context | {"available_tools": error.get("available_tools", [])}
        elif error:
            yield "tool.error", self.context | {"error": error["message"]}
        if self.name == "load_skill" and not error:
            yield "skill.loaded", {"skill_name": outcome.envelope["data"]["name"], "skill_class": "Skill"}
        if self.name == "shell_exec":
            command = str(self.arguments.get("command", ""))
            shell = {"command": command, "cmd_name": command.strip().partition(" ")[0]}
            if outcome.error_code in ("COMMAND_REFUSED", "DENIED", "FORBIDDEN"):
                reason = error.get("reason", error["message"])
                yield "shell.denied", shell | {"reason": reason, "file": error.get("file")}
            elif not error:
                yield "shell.exec", shell
        yield "tool.after", self.context | {"tool_result": to_json(outcome.envelope)}


def _clamp(number: int, param: Integer) -> int | None:
    if param.minimum is not None and number < param.minimum:
        # An id of 0 means "none": raising it to 1 would ask about somebody else.
        if param.name.rpartition("_")[2] in ("id", "author"):
            return number if param.required else None
        return param.minimum
    return number if param.maximum is None else min(number, param.maximum)
