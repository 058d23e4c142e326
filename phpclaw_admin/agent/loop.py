"""Ask the model, run the tools it calls, and go round again until it answers."""

from collections.abc import Generator, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any

from phpclaw_admin.agent import prompt
from phpclaw_admin.agent.calls import answer_next
from phpclaw_admin.agent.compaction import compact
from phpclaw_admin.agent.endings import Steps, run_to_end
from phpclaw_admin.agent.events import (
    CallsRequested,
    Ending,
    Event,
    Failed,
    Figure,
    Finished,
    Notice,
    RunTotals,
    TextChunk,
)
from phpclaw_admin.agent.guards import BUILT_IN, Guard, screen
from phpclaw_admin.agent.messages import tokens_in
from phpclaw_admin.agent.model_call import Asker
from phpclaw_admin.agent.proof import check_figures
from phpclaw_admin.agent.selection import select_tools, spec_in_full
from phpclaw_admin.agent.selection.others import LoadTool, list_others
from phpclaw_admin.agent.sizes import Allowance, allowance_for, estimate_tokens
from phpclaw_admin.agent.skills import LoadSkill, Skill, named_in
from phpclaw_admin.agent.stand_ins import EXPLANATION, StandIns
from phpclaw_admin.agent.state import Run, Transcript
from phpclaw_admin.net.cancellation import Cancellation
from phpclaw_admin.providers.types import Message, Provider, size_of
from phpclaw_admin.tools.approval import Approver, nobody_to_ask
from phpclaw_admin.tools.toolbox import Toolbox

_EXCERPT = 200
_MAX_BLANK_REPLIES = 3
_NO_ANSWER_YET = "I have no answer yet. What I found so far is in the tool results."
_NO_ROOM_TO_ANSWER = (
    "The model used up its output limit, most likely on thinking, before it wrote an answer. "
    "Ask a narrower question, or try another model."
)


@dataclass(frozen=True)
class AgentOptions:
    """Each is the setting of the same name."""

    system_prompt: str = ""
    max_iterations: int = 20
    #: 0 for no budget.
    max_token_budget: int = 0
    #: 0 for the model's own limit, -1 for every tool.
    max_tools_per_turn: int = 0
    always_include_tools: Sequence[str] = ()


@dataclass
class Agent:
    """Both streams end with exactly one `Ending`, and raise nothing."""

    provider: Provider
    toolbox: Toolbox
    options: AgentOptions = AgentOptions()
    guards: Sequence[Guard] = BUILT_IN
    skills: Sequence[Skill] = ()
    approver: Approver = nobody_to_ask
    cancellation: Cancellation = field(default_factory=Cancellation)
    run_id: str = ""
    conversation_id: str = ""
    #: None lets the model see personal data.
    stand_ins: StandIns | None = None
    _run: Run | None = field(default=None, init=False, repr=False)

    def run(
        self, history: Sequence[Message], text: str, memories: Sequence[tuple[str, str]] = ()
    ) -> Iterator[Event]:
        allowance = allowance_for(self.provider.slug, self.provider.model, size_of(self.provider))
        named = named_in(text, self.skills)
        transcript = Transcript(
            list(history),
            [Message("user", prompt.opening_message(text, memories, named, allowance.skill_bytes))],
            allowance.result_bytes,
            allowance.old_result_bytes,
            self.stand_ins,
        )
        totals = RunTotals(self.provider.slug, self.provider.model)
        run = self._run = Run(self.run_id, self.conversation_id, text, transcript, totals)
        return run_to_end(run, self._begin(run, allowance, named))

    def resume(self, state: dict[str, Any]) -> Iterator[Event]:
        """Go on from `Paused.state`. The waiting call is tried again, so the approver is asked again."""
        try:
            run = self._run = Run.from_json(state["run"], self.stand_ins)
            run.transcript.learn()
        except (KeyError, TypeError, ValueError):
            yield Failed("error", "This paused run can no longer be resumed. Send the message again.")
            return
        self.toolbox.memo.update(state["memo"])
        yield run.event("run.resumed", status="running", iteration=run.totals.iterations)
        yield run.model_event("stream.start", message=run.text)
        yield from run_to_end(run, self._converse(run))

    def figures_in(self, text: str) -> tuple[Figure, ...]:
        """Checked against the latest run's results so far."""
        return check_figures(text, self._run.conversation) if self._run else ()

    def _begin(self, run: Run, allowance: Allowance, named: Sequence[Skill]) -> Steps:
        opening = run.transcript.turn[0].content
        run.transcript.learn()
        yield from self._skill_events(run, named)
        if block := screen(self.guards, run.text, opening):
            if announcement := block.guard.announcement:
                yield run.event(announcement.name, **announcement.context)
            yield run.event("guard.blocked", message=run.text, reason=block.reason, guard=block.guard.name)
            return Failed("guard", block.reason, run.totals)
        yield run.event("agent.before", message=run.text)
        yield run.model_event("stream.start", message=run.text)
        self._fix_prompt_and_tools(run, allowance)
        if tokens_in(run.transcript.shown) - estimate_tokens(opening) > allowance.history_tokens:
            yield from compact(run, self.provider, self.cancellation, allowance.history_tokens // 2)
        return (yield from self._converse(run))

    def _fix_prompt_and_tools(self, run: Run, allowance: Allowance) -> None:
        available = self.toolbox.available()
        loadable = self.skills if any(tool.name == LoadSkill.name for tool in available) else ()
        run.system = prompt.system_prompt(self.toolbox, self.options.system_prompt, loadable)
        if self.stand_ins:
            run.system += f"\n\n{EXPLANATION}"
        run.tools = select_tools(
            available,
            run.text,
            run.transcript.history,
            allowance,
            limit=self.options.max_tools_per_turn,
            always=self.options.always_include_tools,
            spent_tokens=estimate_tokens(
                run.system + list_others(available) + run.transcript.turn[0].content
            ),
            all_sites=self.toolbox.all_sites,
        )
        offered = {spec.name for spec in run.tools}
        if others := list_others(tool for tool in available if tool.name not in offered):
            run.system += f"\n\n{others}"
            run.tools.append(spec_in_full(LoadTool(self.toolbox)))

    def _converse(self, run: Run) -> Steps:
        asker = Asker(run, self.provider, self.cancellation, self.options.max_token_budget)
        toolbox = copy(self.toolbox)
        toolbox.tools = [*toolbox.tools, LoadTool(self.toolbox)]
        while not self.cancellation.cancelled:
            if run.pending:
                ending = yield from answer_next(run, toolbox, self.approver)
            else:
                ending = yield from self._iterate(run, asker)
            if ending:
                return ending
        return Finished(run.reply, run.totals, stopped=True)

    def _iterate(self, run: Run, asker: Asker) -> Generator[Event, None, Ending | None]:
        limit = self.options.max_iterations
        if run.totals.iterations >= limit:
            run.words_only = True
            yield run.model_event("agent.max_iterations", message=run.text, max_iterations=limit)
            yield Notice(
                "max_iterations", f"The limit of {limit} steps was reached, so this may be incomplete."
            )
        else:
            run.totals = replace(run.totals, iterations=run.totals.iterations + 1)
            history = [{"role": shown.role, "content": shown.content} for shown in run.transcript.shown]
            yield run.model_event(
                "agent.iteration", iteration=run.totals.iterations, message=run.text, history=history
            )
        reply = yield from asker.ask()
        if reply.message.tool_calls and not run.words_only:
            figures = self.figures_in(run.reply)
            run.transcript.add(reply.message)
            run.pending, run.reply = list(reply.message.tool_calls), ""
            yield CallsRequested(replace(reply.message, content=run.restored(reply.message.content)), figures)
            return None
        if not run.reply.strip():
            # The same request would end in the same way, and be billed again.
            if reply.declined or reply.truncated:
                return Failed("provider", reply.declined or _NO_ROOM_TO_ANSWER, run.totals)
            return (yield from self._after_blank_reply(run))
        if self.stand_ins and (unknown := self.stand_ins.unknown_in(run.reply)):
            yield Notice("unknown_stand_in", f"The model made up {unknown[0]}: it stands for no real value.")
        if reply.declined:
            yield Notice("declined", f"The reply is cut short. {reply.declined}")
        elif reply.truncated:
            yield Notice("truncated", "The model reached its output limit, so the reply is cut short.")
        return Finished(run.reply, run.totals)

    def _after_blank_reply(self, run: Run) -> Generator[Event, None, Ending | None]:
        """Ask again, then ask for words only, then give up."""
        if not run.words_only:
            run.blank_replies += 1
            run.words_only = run.blank_replies == _MAX_BLANK_REPLIES - 1
            return None
        if not run.totals.tools_called:
            return Failed(
                "empty_reply", "The model sent an empty reply. Ask again, or try another model.", run.totals
            )
        run.reply += _NO_ANSWER_YET
        yield TextChunk(_NO_ANSWER_YET)
        return Finished(run.reply, run.totals)

    def _skill_events(self, run: Run, named: Sequence[Skill]) -> Iterator[Event]:
        excerpt = run.text[:_EXCERPT]
        if self.stand_ins and len(run.text) > _EXCERPT:
            # Half a name or address could no longer be told.
            excerpt = self.stand_ins.hide(run.text)[:_EXCERPT]
        for skill in self.skills:
            yield run.event("skill.registered", key=skill.name, label=skill.description, **{"class": "Skill"})
        if names := [skill.name for skill in named]:
            yield run.event(
                "skill.matched", matched_skills=names, matched_count=len(names), message_excerpt=excerpt
            )
        elif self.skills:
            available = [skill.name for skill in self.skills]
            yield run.event("skill.not_matched", message_excerpt=excerpt, available_skills=available)
