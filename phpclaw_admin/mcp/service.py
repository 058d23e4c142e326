"""What one caller can list and call over MCP. Nothing here knows the protocol."""

import json
import os
import re
from dataclasses import dataclass, replace
from urllib.parse import quote

from ulid import ULID

from phpclaw_admin.agent.calls import call_from_model
from phpclaw_admin.agent.guards import screen_arguments
from phpclaw_admin.agent.view import present, with_definitions
from phpclaw_admin.caller import APPROVE_CHANGES, EVERY, Caller
from phpclaw_admin.calls.scope import Scope, caller_now, open_scope
from phpclaw_admin.calls.stand_ins import keep_stand_ins
from phpclaw_admin.core.console import console
from phpclaw_admin.errors import ConfigError, InvalidError, RefusedError
from phpclaw_admin.providers.types import ToolCall
from phpclaw_admin.sites.errors import SiteError
from phpclaw_admin.tools.all_sites import SITE, takes_site
from phpclaw_admin.tools.approval import Decision
from phpclaw_admin.tools.base import Tool
from phpclaw_admin.tools.call import Call
from phpclaw_admin.tools.params import json_schema
from phpclaw_admin.tools.results import JsonObject, Outcome, ToolError, to_json
from phpclaw_admin.tools.toolbox import Toolbox

#: About 12,000 tokens, which clients pass on whole.
MAX_RESULT_BYTES = 50_000
_MEMO_SECONDS = 3600
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


class NotOfferedError(Exception):
    """No such tool or prompt, for this caller."""


@dataclass(frozen=True)
class Answer:
    text: str
    failed: bool


@dataclass(frozen=True)
class Service:
    """Its methods need an app context."""

    scope: Scope
    allow: list[str] | None
    deny: list[str]
    #: The client named its site when it connected, so no call can name another.
    is_pinned: bool

    @property
    def allows_changes(self) -> bool:
        """Nobody is asked here, so the caller must be someone who could have approved."""
        return console().config.mcp_allow_changes and self.scope.caller.can(APPROVE_CHANGES)

    def toolbox(self) -> Toolbox:
        return self.scope.toolbox(allow=self.allow, deny=self.deny, allow_changes=self.allows_changes)

    def tools(self) -> list[Tool]:
        toolbox = self.toolbox()
        try:
            return toolbox.available()
        except SiteError:
            # Clients list once, at start. A site that is down now must not leave them with no tools.
            return toolbox.permitted()

    def schema_of(self, tool: Tool) -> JsonObject:
        if self.scope.site == EVERY:
            site = SITE
        else:
            site = replace(
                SITE, help=f"Another site's name, or * for all. Leave it out for {self.scope.site}."
            )
        has_choice = takes_site(tool) and (self.scope.site == EVERY or not self.is_pinned)
        return json_schema([*tool.params, site] if has_choice else tool.params)

    def call(self, name: str, arguments: JsonObject) -> Answer:
        site = arguments.get(SITE.name)
        if self.is_pinned or not (isinstance(site, str) and site.strip()):
            return self._call(name, arguments)
        if not any(tool.name == name and takes_site(tool) for tool in console().registry.tools):
            return self._call(name, arguments)
        try:
            scope = open_scope(self.scope.caller, "mcp", site)
        except RefusedError:
            # Among all sites it is refused in words that the model can act on, and audited.
            scope = open_scope(self.scope.caller, "mcp", EVERY)
        return replace(self, scope=scope)._call(name, arguments)

    def _call(self, name: str, arguments: JsonObject) -> Answer:
        scope, toolbox, stand_ins = self.scope, self.toolbox(), self.scope.stand_ins()
        toolbox.fire = scope.dispatcher(stand_ins, run_id=str(ULID())).fire
        if block := screen_arguments(scope.guards(stand_ins), arguments):
            why = {"reason": block.reason, "guard": block.guard.name}
            toolbox.fire("guard.blocked", why | {"message": json.dumps(arguments)})
            refusal = ToolError("GUARD_BLOCKED", block.reason, guard=block.guard.name)
            return Answer(to_json(toolbox.answer(Call(name, {}, refusal=refusal)).envelope), failed=True)
        call = call_from_model(ToolCall("", name, arguments), toolbox, stand_ins)
        outcome = self._perform(toolbox, call)
        if self._is_not_offered(name, outcome):
            raise NotOfferedError(outcome.envelope["error"]["message"])
        envelope = with_definitions(outcome.envelope, outcome.evidence)
        if stand_ins:
            envelope = stand_ins.hide_result(name, call.arguments, envelope)
            _add_admin_links(envelope, outcome)
            keep_stand_ins(scope.caller, stand_ins, scope.stores_messages)
        shown = present(name, envelope, MAX_RESULT_BYTES, outcome.evidence, tables=False)
        for phrase in shown.redacted:
            toolbox.fire("guard.tool_output_redacted", {"tool_name": name, "pattern": phrase})
        return Answer(shown.content, not json.loads(shown.content)["success"])

    def _perform(self, toolbox: Toolbox, call: Call) -> Outcome:
        if not self.allows_changes:
            return toolbox.perform(call)
        # `file_edit` asks what was read before, and the read may have been another worker's.
        state, key = console().state, f"mcp-memo:{self.scope.caller.id}:{self.scope.site}"
        remembered = state.get(key) or "{}"
        toolbox.memo = json.loads(remembered)
        outcome = toolbox.perform(call, lambda request: Decision.WAIVE)
        if to_json(toolbox.memo) != remembered:
            state.set(key, to_json(toolbox.memo), _MEMO_SECONDS)
        return outcome

    def _is_not_offered(self, name: str, outcome: Outcome) -> bool:
        """A tool that is offered may still forbid one argument, and that is the model's to correct."""
        refused = outcome.error_code in ("UNKNOWN_TOOL", "FORBIDDEN")
        return refused and all(tool.name != name for tool in self.tools())


def open_service(caller: Caller, site: str | None) -> Service:
    """`site` is a name, `*`, or None for the default. Raises `RefusedError`."""
    allow, deny = _names_in("PHPCLAW_TOOL_ALLOW"), _names_in("PHPCLAW_TOOL_DENY")
    return Service(open_scope(caller, "mcp", site), allow or None, deny, is_pinned=bool(site))


def reopen_service(earlier: Service) -> Service:
    """The same user and site, with the role and settings that they have now."""
    scope = earlier.scope
    if (caller := caller_now(scope.caller)) is None:
        raise RefusedError("forbidden", f"There is no user {scope.caller.name!r} any more.")
    service = open_service(caller, scope.site)
    if scope.site != EVERY and service.scope.sites[0].id != scope.sites[0].id:
        raise RefusedError("not_found", f"The site {scope.site!r} was removed. Start the server again.")
    return replace(service, is_pinned=earlier.is_pinned)


def _add_admin_links(hidden: JsonObject, outcome: Outcome) -> None:
    """Nothing puts real values back in a client's reply, so a row with a stand-in says where they are."""
    for evidence in outcome.evidence:
        shown, real = hidden, outcome.envelope
        if real["meta"].get("mode") == "all_sites":
            shown, real = (each["data"]["sites"][evidence.site] for each in (shown, real))
        for row, was in zip(_rows_in(shown), _rows_in(real), strict=True):
            if row != was and (link := _link_to(was, evidence.admin_link or "")):
                row["admin_link"] = link


def _rows_in(envelope: JsonObject) -> list[JsonObject]:
    lists = (value for value in (envelope["data"] or {}).values() if isinstance(value, list))
    return [row for rows in lists for row in rows if isinstance(row, dict)]


def _link_to(row: JsonObject, template: str) -> str | None:
    # A guest has the id 0, and no page.
    if not (
        template.startswith(("https://", "http://")) and all(map(row.get, _PLACEHOLDER.findall(template)))
    ):
        return None
    return _PLACEHOLDER.sub(lambda match: quote(str(row[match[1]]), safe=""), template)


def _names_in(variable: str) -> list[str]:
    """A value that cannot be read is an error: ignoring it would open tools."""
    try:
        names = json.loads(os.environ.get(variable, "").strip() or "[]")
    except ValueError:
        names = None
    if not (isinstance(names, list) and all(isinstance(name, str) for name in names)):
        raise ConfigError(f'{variable} must be a JSON array of names, such as ["wp_query", "group:shop"].')
    names = [name.strip().lower() for name in names]
    try:
        console().registry.check_tool_names(names, variable)
    except InvalidError as error:
        raise ConfigError(str(error)) from None
    return names
