"""Answer the tool calls that a model asks for."""

import json
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from phpclaw_admin.agent.consequences import consequences
from phpclaw_admin.agent.events import Ending, Event, Finished, Paused, TextChunk, ToolFinished, ToolStarted
from phpclaw_admin.agent.state import Run
from phpclaw_admin.providers.types import Message, ToolCall
from phpclaw_admin.tools.approval import ApprovalPendingError, ApprovalRequest, Approver, Decision
from phpclaw_admin.tools.params import Integer, Param, Text
from phpclaw_admin.tools.results import JsonObject, Outcome, ToolError, to_json
from phpclaw_admin.tools.toolbox import Toolbox

_MEANS_ANYTHING = ("", "*", "%")


@dataclass
class CallRunner:
    run: Run
    toolbox: Toolbox
    approver: Approver

    def answer_next(self) -> Generator[Event, None, Ending | None]:
        """Run the first pending call. Return an ending if the run cannot go on from it."""
        run = self.run
        call, refusal = self._restored(run.pending[0])
        yield self._event("tool.before", call)
        yield ToolStarted(call)
        decisions: list[Decision] = []

        def ask(request: ApprovalRequest) -> Decision:
            decisions.append(self.approver(request))
            return decisions[-1]

        try:
            outcome = refusal or self._outcome(call, ask)
        except ApprovalPendingError as pending:
            yield self._event("run.suspended", call, status="awaiting_approval", call_id=call.id)
            return Paused(
                call, pending.request, {"run": run.to_json(), "memo": self.toolbox.memo}, run.totals
            )
        for decision in decisions:
            yield self._event("run.approved", call, call_id=call.id, decision=decision.value, reason=None)
        yield from self._record(call, outcome)
        if not self._failed_before(call, outcome):
            return None
        if outcome.error_code == "DENIED":
            run.words_only = True
            return None
        return (yield from self._give_up(outcome))

    def _restored(self, call: ToolCall) -> tuple[ToolCall, Outcome | None]:
        """The call with its real values, or else why it cannot run."""
        if not (stand_ins := self.run.transcript.stand_ins):
            return call, None
        try:
            arguments = stand_ins.restore_arguments(call.name, call.arguments, self.toolbox.dialects)
        except ToolError as error:
            return call, Outcome(error.envelope())
        return replace(call, arguments=arguments), None

    def _outcome(self, call: ToolCall, approver: Approver) -> Outcome:
        if call.problem:
            message = f"The call did not run: {call.problem.rstrip('.')}. Send it again with one JSON object."
            return Outcome(ToolError("INVALID_ARGUMENT", message).envelope())
        params = next((tool.params for tool in self.toolbox.tools if tool.name == call.name), ())
        return self.toolbox.run(call.name, tidy(call.arguments, params), approver)

    def _record(self, call: ToolCall, outcome: Outcome) -> Iterator[Event]:
        run, result = self.run, to_json(outcome.envelope)
        shown = run.transcript.add_result(Message("tool", result, tool_call_id=call.id, tool_name=call.name))
        run.pending.pop(0)
        run.totals = replace(run.totals, tools_called=(*run.totals.tools_called, call.name))
        yield ToolFinished(call, outcome)
        for name, context in consequences(self._about(call), outcome, shown.redacted):
            yield run.event(name, **context)

    def _failed_before(self, call: ToolCall, outcome: Outcome) -> bool:
        """Whether the model has seen this very call fail, and nothing has been changed since."""
        run = self.run
        if outcome.success:
            if any(tool.changes and tool.name == call.name for tool in self.toolbox.tools):
                run.failures.clear()
            return False
        key = json.dumps([call.name, call.arguments], sort_keys=True)
        return run.failures.setdefault(key, run.totals.iterations) < run.totals.iterations

    def _give_up(self, outcome: Outcome) -> Generator[Event, None, Finished]:
        text = f"I stopped because the same call failed twice: {outcome.envelope['error']['message']}"
        yield TextChunk(text)
        return Finished(text, self.run.totals)

    def _event(self, name: str, call: ToolCall, **context: Any) -> Event:
        return self.run.event(name, **self._about(call), **context)

    def _about(self, call: ToolCall) -> JsonObject:
        return {"tool_name": call.name, "tool_input": call.arguments, "iteration": self.run.totals.iterations}


def tidy(arguments: JsonObject, params: Sequence[Param]) -> JsonObject:
    """Mend what models get wrong harmlessly: filler in optional arguments, and numbers out of range."""
    tidied = dict(arguments)
    for param in params:
        value = tidied.get(param.name)
        verbatim = isinstance(param, Text) and param.verbatim
        if isinstance(value, str) and value.strip() in _MEANS_ANYTHING and not (param.required or verbatim):
            # For a list of columns, "*" does mean something.
            if not (value.strip() == "*" and param.name == "columns"):
                del tidied[param.name]
        elif isinstance(param, Integer) and value is not None:
            with suppress(ToolError):
                tidied[param.name] = _clamp(Integer(param.name).parse(value), param)
    return tidied


def _clamp(number: int, param: Integer) -> int | None:
    if param.minimum is not None and number < param.minimum:
        # An id of 0 means "none": raising it to 1 would ask about somebody else.
        if param.name.rpartition("_")[2] in ("id", "author"):
            return number if param.required else None
        return param.minimum
    return number if param.maximum is None else min(number, param.maximum)
