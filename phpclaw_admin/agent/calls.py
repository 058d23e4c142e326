"""Answer the tool calls that a model asks for."""

import json
from collections.abc import Generator
from dataclasses import replace

from phpclaw_admin.agent.events import Ending, Event, Finished, Paused, TextChunk, ToolFinished, ToolStarted
from phpclaw_admin.agent.selection import spec_in_full
from phpclaw_admin.agent.selection.others import LoadTool
from phpclaw_admin.agent.stand_ins import StandIns
from phpclaw_admin.agent.state import Run
from phpclaw_admin.providers.types import Message, ToolCall
from phpclaw_admin.tools.approval import ApprovalPendingError, Approver
from phpclaw_admin.tools.call import Call
from phpclaw_admin.tools.results import Outcome, ToolError, as_stored, to_json
from phpclaw_admin.tools.toolbox import Toolbox


def call_from_model(asked: ToolCall, toolbox: Toolbox, stand_ins: StandIns | None) -> Call:
    """With its real values, or else with why it cannot run."""
    call = Call(asked.name, asked.arguments, forgiving=True, id=asked.id)
    if asked.problem:
        message = f"The call did not run: {asked.problem.rstrip('.')}. Send it again with one JSON object."
        return replace(call, refusal=ToolError("INVALID_ARGUMENT", message))
    if not stand_ins:
        return call
    try:
        return replace(
            call, arguments=stand_ins.restore_arguments(call.name, call.arguments, toolbox.dialects)
        )
    except ToolError as error:
        return replace(call, refusal=error)


def answer_next(run: Run, toolbox: Toolbox, approver: Approver) -> Generator[Event, None, Ending | None]:
    """Run the first pending call. Return an ending if the run cannot go on from it."""
    call = call_from_model(run.pending[0], toolbox, run.transcript.stand_ins)
    call, asked = (
        replace(call, iteration=run.totals.iterations),
        replace(run.pending[0], arguments=call.arguments),
    )
    yield ToolStarted(asked)
    steps = toolbox.steps(call, approver)
    try:
        while not isinstance(outcome := next(steps), Outcome):
            yield run.event(outcome[0], **outcome[1])
    except ApprovalPendingError as pending:
        yield run.event("run.suspended", **call.context, status="awaiting_approval", call_id=call.id)
        return Paused(asked, pending.request, {"run": run.to_json(), "memo": toolbox.memo}, run.totals)
    result = Message("tool", to_json(outcome.envelope), tool_call_id=call.id, tool_name=call.name)
    shown = run.transcript.add_result(replace(result, evidence=tuple(map(as_stored, outcome.evidence))))
    run.pending.pop(0)
    run.totals = replace(run.totals, tools_called=(*run.totals.tools_called, call.name))
    yield ToolFinished(asked, outcome)
    for phrase in shown.redacted:
        yield run.event("guard.tool_output_redacted", tool_name=call.name, pattern=phrase)
    _offer_if_needed(run, toolbox, call, outcome)
    if not _failed_before(run, toolbox, call, outcome):
        return None
    if outcome.error_code == "DENIED":
        run.words_only = True
        return None
    text = f"I stopped because the same call failed twice: {outcome.envelope['error']['message']}"
    yield TextChunk(text)
    return Finished(text, run.totals)


def _offer_if_needed(run: Run, toolbox: Toolbox, call: Call, outcome: Outcome) -> None:
    """Send a tool in full once the model has loaded it, or has guessed its arguments wrongly."""
    is_loaded = call.name == LoadTool.name and outcome.success
    is_wrong = (outcome.error_code or "").startswith(("INVALID_", "UNKNOWN_ARGUMENT"))
    if is_loaded or (is_wrong and all(spec.name != call.name for spec in run.tools)):
        name = outcome.envelope["data"]["loaded"] if is_loaded else call.name
        for tool in toolbox.available():
            if tool.name == name:
                run.offer(spec_in_full(tool, toolbox.all_sites))


def _failed_before(run: Run, toolbox: Toolbox, call: Call, outcome: Outcome) -> bool:
    """Whether the model has seen this very call fail, and nothing has been changed since."""
    if outcome.success:
        if any(tool.changes and tool.name == call.name for tool in toolbox.tools):
            run.failures.clear()
        return False
    key = json.dumps([call.name, call.arguments], sort_keys=True)
    return run.failures.setdefault(key, run.totals.iterations) < run.totals.iterations
