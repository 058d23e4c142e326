"""The one way to run a tool: access as it is now, validation, approval, scrubbing, events and audit."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cache, partial

from phpclaw_admin.caller import APPROVE_CHANGES, Caller
from phpclaw_admin.sites.errors import SiteError, SiteUnavailableError
from phpclaw_admin.sites.profile import SiteProfile
from phpclaw_admin.sites.secrets import scrub_value
from phpclaw_admin.sites.site import Site
from phpclaw_admin.text import well_formed
from phpclaw_admin.tools.all_sites import SITE, combine, sites_named, takes_site
from phpclaw_admin.tools.approval import (
    AllBut,
    Answer,
    ApprovalPendingError,
    ApprovalRequest,
    Approver,
    Decision,
    nobody_to_ask,
)
from phpclaw_admin.tools.base import Tool, ToolContext, Window, Workspace
from phpclaw_admin.tools.call import Announcement, Call
from phpclaw_admin.tools.cleaning import decode_entities, map_strings
from phpclaw_admin.tools.fanout import fan_out
from phpclaw_admin.tools.history import History
from phpclaw_admin.tools.params import Arguments
from phpclaw_admin.tools.personal import holds_personal
from phpclaw_admin.tools.policy import GrantedSite
from phpclaw_admin.tools.results import AuditEntry, Evidence, JsonObject, Outcome, Result, ToolError
from phpclaw_admin.tools.shortening import fit_outcome

logger = logging.getLogger(__name__)

MAX_RESULT_BYTES = 512 * 1024
SITE_DEADLINE_SECONDS = 10.0
_MAX_PREVIEWS = 5
_NOT_APPLICABLE = "UNKNOWN_TOOL"
_WITHDRAWN = "Your access has been withdrawn, or the site was removed."
#: A site's error code, if any, and whether its answer held personal data.
Status = tuple[str | None, bool]


@dataclass
class Toolbox:
    """Serves one caller for one run: on one site or, with `all_sites`, on every site given."""

    tools: Sequence[Tool]
    caller: Caller
    sites: Sequence[GrantedSite]
    workspace: Workspace
    all_sites: bool = False
    audit: Callable[[Sequence[AuditEntry]], None] = lambda entries: None
    fire: Callable[[str, JsonObject], None] = lambda event, context: None
    clock: Callable[[], datetime] = lambda: datetime.now(UTC)
    site_deadline: float = SITE_DEADLINE_SECONDS
    memo: JsonObject = field(default_factory=dict)
    #: The caller, and those of the sites that are still theirs, as they are now. It is asked at each call.
    recheck: Callable[[], tuple[Caller, Sequence[GrantedSite]]] | None = None
    #: By a site's name.
    histories: Mapping[str, History] = field(default_factory=dict)
    # Not `cached_property`: on Python 3.11 it has one lock, and a hanging site would stall all others.
    _profiles: dict[str, SiteProfile | None] | None = field(default=None, init=False, repr=False)

    def __post_init__(self) -> None:
        if self.all_sites:
            self.sites = [granted for granted in self.sites if self.caller.may_use_site(granted.site.name)]

    @property
    def profiles(self) -> dict[str, SiteProfile | None]:
        """Each site's profile. A lone site that is unreachable raises; among all sites it is None."""
        if self._profiles is None:
            self._profiles = self._read_profiles()
        return self._profiles

    @property
    def dialects(self) -> set[str]:
        return {granted.site.spec.dialect for granted in self.sites}

    def _read_profiles(self) -> dict[str, SiteProfile | None]:
        if not self.all_sites:
            return {granted.site.name: granted.site.profile() for granted in self.sites}
        jobs = {granted.site.name: partial(_profile_or_none, granted.site) for granted in self.sites}
        # A site too slow for this is still asked when a tool runs, so there is no need to wait long.
        return fan_out(jobs, self.site_deadline / 5)

    def available(self) -> list[Tool]:
        """The tools that this caller can run here, by name."""
        offered = (tool for tool in self.tools if any(map(partial(self._offers, tool), self.sites)))
        return sorted(offered, key=lambda tool: tool.name)

    def permitted(self) -> list[Tool]:
        """For a lone site that does not answer: as `available`, with the tools for features it may lack."""
        (granted,) = self.sites
        fitting = (tool for tool in self.tools if tool.kind in (None, granted.site.kind))
        allowed = (tool for tool in fitting if not granted.refusal(tool, self.caller))
        return sorted(allowed, key=lambda tool: tool.name)

    def run(self, name: str, arguments: JsonObject, approver: Approver = nobody_to_ask) -> Outcome:
        """A call from a person or a program, which is taken as it is written."""
        return self.perform(Call(name, arguments), approver)

    def perform(self, call: Call, approver: Approver = nobody_to_ask) -> Outcome:
        steps = self.steps(call, approver)
        while not isinstance(step := next(steps), Outcome):
            self.fire(*step)
        return step

    def steps(self, call: Call, approver: Approver) -> Iterator[Announcement | Outcome]:
        """The call's events as they happen, then its outcome. LATER raises `ApprovalPendingError`."""
        call = replace(call, name=well_formed(call.name), arguments=well_formed(call.arguments))
        decisions: list[Decision] = []

        def ask(request: ApprovalRequest) -> Answer:
            said = approver(request) if self.caller.can(APPROVE_CHANGES) else None
            if isinstance(said, AllBut):
                decisions.append(Decision.APPROVE)
                return said
            decisions.append(said if isinstance(said, Decision) else Decision.DENY)
            return decisions[-1]

        yield "tool.before", call.context
        outcome = self.answer(call, ask)
        for made in decisions:
            yield "run.approved", call.context | {"call_id": call.id, "decision": made.value, "reason": None}
        yield from call.events_after(outcome)
        yield outcome

    def answer(self, call: Call, approver: Approver = nobody_to_ask) -> Outcome:
        """The outcome and its audit row, without the events."""
        started = self.clock(), time.perf_counter()
        tool = next((tool for tool in self.tools if tool.name == call.name), None)
        arguments = call.arguments_for(tool.params if tool else ())
        try:
            if call.refusal:
                raise call.refusal
            outcome, by_site = self._as_now()._route(tool, call, dict(arguments), approver)
        except ToolError as error:
            outcome, by_site = Outcome(error.envelope()), {}
        place = "*" if self.all_sites or not self.sites else self.sites[0].site.name
        results = (by_site or {place: outcome}).items()
        statuses = {site: (one.error_code, _is_personal(tool, arguments, one)) for site, one in results}
        edited = outcome.envelope["meta"] if tool and tool.edits_site else {}
        if "problem" in edited:
            statuses = {place: (edited["problem"], False)}
        self._log(call.name, arguments, started, statuses, edited.get("edit_id"))
        return outcome

    def pages(self, name: str, arguments: JsonObject, window: Window) -> Iterator[Outcome]:
        """An earlier call's rows from a lone site, with none left out. A failure is the last outcome."""
        started, place = (self.clock(), time.perf_counter()), self.sites[0].site
        tool = next((tool for tool in self.tools if tool.name == name), None)
        sent = Call(name, arguments, forgiving=True).arguments_for(tool.params if tool else ())
        code, personal = None, False
        try:
            now = self._as_now()
            granted = now._asked(tool, sent, may_name=True)[0]
            tool = now._permitted(granted, tool, name)
            parsed = Arguments(tool.params, sent)
            if tool.changes or not tool.is_pageable(parsed):
                raise ToolError("INVALID_ARGUMENT", f"This call of {name} cannot be read in pages.")
            with now._context(tool, granted) as context:
                for result in tool.pages(parsed, context, window):
                    outcome = _finish(tool, result, context)
                    personal = personal or _is_personal(tool, sent, outcome)
                    context.db.queries.clear()
                    yield outcome
        except Exception as error:
            failure = _failure(error, name, place)
            code = failure.error_code
            yield failure
        finally:
            self._log(name, sent, started, {place.name: (code, personal)})

    def _route(
        self, tool: Tool | None, call: Call, sent: JsonObject, approver: Approver
    ) -> tuple[Outcome, dict[str, Outcome]]:
        """The outcome and, among all sites, each site's own."""
        sites = self._asked(tool, sent, may_name=self.all_sites or call.forgiving)
        if tool and self.all_sites and tool.groups:
            return self._run_everywhere(tool, sent, sites)
        return self._run_on(sites[0], tool, call.name, sent, approver), {}

    def _asked(self, tool: Tool | None, sent: JsonObject, *, may_name: bool) -> Sequence[GrantedSite]:
        """The sites that a call is for. Takes `site` out of `sent`."""
        if not self.sites:
            raise ToolError("FORBIDDEN", _WITHDRAWN)
        named = sent.pop(SITE.name, None) if tool and takes_site(tool) and may_name else None
        return sites_named(named, self.sites, self.all_sites)

    def _log(
        self,
        name: str,
        arguments: JsonObject,
        started: tuple[datetime, float],
        statuses: Mapping[str, Status],
        edit_id: str | None = None,
    ) -> None:
        logged, elapsed = scrub_value(arguments), round((time.perf_counter() - started[1]) * 1000)
        self.audit(
            [
                AuditEntry(site, name, logged, started[0], elapsed, code or "ok", personal, edit_id)
                for site, (code, personal) in statuses.items()
            ]
        )

    def _as_now(self) -> "Toolbox":
        if self.recheck is None:
            return self
        caller, sites = self.recheck()
        now = replace(self, caller=caller, sites=sites)
        now._profiles = self._profiles
        return now

    def _check_still_allowed(self, tool: Tool, site: Site) -> None:
        now = self._as_now()
        granted = next((each for each in now.sites if each.site.spec == site.spec), None)
        if granted is None or granted.refusal(tool, now.caller) or not now.caller.can(APPROVE_CHANGES):
            raise ToolError("FORBIDDEN", "Your access changed while approval was awaited. Nothing was done.")

    def _offers(self, tool: Tool, granted: GrantedSite) -> bool:
        if self.all_sites and tool.groups and not tool.reads_site:
            return False
        if tool.kind not in (None, granted.site.kind) or granted.refusal(tool, self.caller):
            return False
        profile = self.profiles[granted.site.name] if tool.feature else None
        return profile is None or tool.feature in profile.features

    def _run_on(
        self, granted: GrantedSite, tool: Tool | None, name: str, sent: JsonObject, approver: Approver
    ) -> Outcome:
        try:
            outcome = self._execute(self._permitted(granted, tool, name), sent, granted, approver)
            return fit_outcome(outcome, MAX_RESULT_BYTES)
        except ApprovalPendingError:
            raise
        except Exception as error:
            return fit_outcome(_failure(error, name, granted.site), MAX_RESULT_BYTES)

    def _permitted(self, granted: GrantedSite, tool: Tool | None, name: str) -> Tool:
        if tool is None or tool.kind not in (None, granted.site.kind):
            raise self._unknown(f"There is no tool named {name[:100]} here.")
        if refusal := granted.refusal(tool, self.caller):
            raise ToolError("FORBIDDEN", refusal)
        return tool

    @contextmanager
    def _context(self, tool: Tool, granted: GrantedSite, sent: object = None) -> Iterator[ToolContext]:
        site = granted.site
        with site.reader(masked=True) as db:
            db.serves(tool.name, sent)
            if tool.feature and tool.feature not in db.profile.features:
                raise ToolError(_NOT_APPLICABLE, f"{tool.name} needs {tool.feature}, which this site lacks.")
            context = ToolContext(self.caller, site, db, self.workspace, self.clock(), self.memo)
            yield replace(context, history=self.histories.get(site.name), journal=granted.journal)

    def _execute(self, tool: Tool, sent: JsonObject, granted: GrantedSite, approver: Approver) -> Outcome:
        arguments = Arguments(tool.params, sent)
        with self._context(tool, granted, sent) as context:
            if proposal := tool.propose(arguments, context):
                request = ApprovalRequest(tool.name, sent, proposal)
                context = self._approved(tool, arguments, request, context, approver)
            result = tool.run(arguments, context)
            for sentence in arguments.ignored:
                result.warn("IGNORED_ARGUMENT", sentence)
            return _finish(tool, result, context)

    def _approved(
        self,
        tool: Tool,
        arguments: Arguments,
        request: ApprovalRequest,
        context: ToolContext,
        approver: Approver,
    ) -> ToolContext:
        """The context to run in, once there is a yes to what the call would do now."""
        for _ in range(_MAX_PREVIEWS):
            # A person may take minutes, and the site's connection must not wait with them.
            context.db.close()
            answer = _seek_approval(request, approver)
            self._check_still_allowed(tool, context.site)
            unticked = answer.unticked if isinstance(answer, AllBut) else frozenset()
            context = replace(context, approved=answer is not Decision.WAIVE, unticked=unticked)
            proposal = tool.propose(arguments, context)
            if proposal == request.proposal:
                return replace(context, proposal=proposal)
            if not (proposal and tool.edits_site):
                break
            request = replace(request, proposal=proposal, is_repeat=True, unticked=sorted(unticked))
        raise ToolError("DENIED", "Things changed while approval was awaited, so nothing was done.")

    def _run_everywhere(
        self, tool: Tool, sent: JsonObject, asked: Sequence[GrantedSite]
    ) -> tuple[Outcome, dict[str, Outcome]]:
        sites = self._sites_for(tool, asked)
        Arguments(tool.params, sent)
        jobs = {
            granted.site.name: partial(self._run_on, granted, tool, tool.name, sent, nobody_to_ask)
            for granted in sites
        }
        late = ToolError(SiteUnavailableError.code, f"No answer within {self.site_deadline:g} seconds.")
        outcomes = {
            name: outcome or Outcome(late.envelope())
            for name, outcome in fan_out(jobs, self.site_deadline).items()
            if outcome is None or outcome.error_code != _NOT_APPLICABLE
        }
        if not outcomes:
            raise self._unknown(f"{tool.name} applies to none of the sites asked.")
        skipped = [granted.site.name for granted in asked if granted.site.name not in outcomes]
        return combine(outcomes, skipped, MAX_RESULT_BYTES), outcomes

    def _sites_for(self, tool: Tool, asked: Sequence[GrantedSite]) -> list[GrantedSite]:
        if not tool.reads_site:
            raise self._unknown(f"{tool.name} works on one site at a time.")
        fitting = [granted for granted in asked if tool.kind in (None, granted.site.kind)]
        if not fitting:
            raise self._unknown(f"{tool.name} applies to none of the sites asked.")
        refusals = [granted.refusal(tool, self.caller) for granted in fitting]
        if all(refusals):
            raise ToolError("FORBIDDEN", str(refusals[0]))
        return [granted for granted, refusal in zip(fitting, refusals, strict=True) if not refusal]

    def _unknown(self, message: str) -> ToolError:
        return ToolError(_NOT_APPLICABLE, message, available_tools=[tool.name for tool in self.available()])


def _seek_approval(request: ApprovalRequest, approver: Approver) -> Answer:
    decision = approver(request)
    if decision is Decision.LATER:
        raise ApprovalPendingError(request)
    if not (isinstance(decision, AllBut) or decision in (Decision.APPROVE, Decision.WAIVE)):
        raise ToolError("DENIED", f"{request.proposal.summary}: not approved, so nothing was changed.")
    return decision


def _failure(error: Exception, name: str, site: Site) -> Outcome:
    if isinstance(error, SiteError):
        error = ToolError(error.code, str(error))
    elif not isinstance(error, ToolError):
        logger.error("Tool %s failed on site %s", name, site.name, exc_info=error)
        error = ToolError("TOOL_FAILED", f"{name} failed unexpectedly; the log has details.")
    denial = {"status": "denied", "tool": name, "message": str(error)} if error.code == "DENIED" else {}
    return Outcome(map_strings(error.envelope() | denial, site.scrub))


def _is_personal(tool: Tool | None, arguments: JsonObject, outcome: Outcome) -> bool:
    if tool is None or not outcome.success:
        return False
    return holds_personal(outcome.envelope, tool.personal_in(arguments, outcome.envelope))


def _profile_or_none(site: Site) -> SiteProfile | None:
    try:
        return site.profile()
    except SiteError:
        return None


def _finish(tool: Tool, result: Result, context: ToolContext) -> Outcome:
    site, db = context.site, context.db
    admin_link = None
    if tool.reads_site:
        result.data = map_strings(result.data, decode_entities)
        if site.snapshot_at:
            result.meta["snapshot_date"] = site.snapshot_at.date().isoformat()
            result.warn("SNAPSHOT", f"{' '.join(site.spec.snapshot_notes)} Say so.")
        if db.masked:
            hidden = ", ".join(sorted(db.masked))
            result.warn(
                "HIDDEN_DATA",
                f"Some of {hidden} is withheld. What is withheld is unknown, not zero or absent.",
            )
        if result.admin_link and db.profile.admin_url:
            admin_link = f"{db.profile.admin_url}/{result.admin_link}"
    queries = [site.scrub(query) for query in db.queries]
    ran_at = context.now.isoformat(timespec="seconds")
    definitions = list(map(site.scrub, result.definitions))
    evidence = Evidence(site.name, ran_at, queries, definitions, admin_link, tool.shape_of(result))
    # Rows repeat many of their values, and scrubbing is a good part of a call's time.
    return Outcome(map_strings(result.envelope(), cache(site.scrub)), [evidence])
