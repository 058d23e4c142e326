"""One caller, at one door, addressing one site or all of theirs. Every tool call and turn starts here."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from phpclaw_admin.chat.access import open_sites, require_chat
from phpclaw_admin.chat.builtins import tool_named
from phpclaw_admin.chat.console import console
from phpclaw_admin.chat.settings import Settings
from phpclaw_admin.sites.site import Site
from phpclaw_admin.sites.spec import SiteSpec
from phpclaw_admin.store.database import db
from phpclaw_admin.store.settings import CONSOLE_WIDE, read_layers
from phpclaw_admin.store.sites import spec_of
from phpclaw_admin.store.usage import add_tool_call
from phpclaw_admin.tools.approval import Approver, nobody_to_ask
from phpclaw_admin.tools.base import Tool, Workspace
from phpclaw_admin.tools.caller import APPROVE_CHANGES, EVERY, Caller
from phpclaw_admin.tools.envelope import JsonObject
from phpclaw_admin.tools.outcome import AuditEntry, Outcome
from phpclaw_admin.tools.policy import GrantedSite, Policy
from phpclaw_admin.tools.toolbox import Toolbox

Door = Literal["web", "api", "cli", "mcp", "bridge"]
_LOAD_SKILL = "load_skill"


@dataclass(frozen=True)
class ScopedSite:
    id: int
    spec: SiteSpec
    settings: Settings


@dataclass(frozen=True)
class Scope:
    """Plain values: it holds no store connection, and may be handed to another thread."""

    caller: Caller
    door: Door
    #: A site's name, or `*`.
    site: str
    sites: Sequence[ScopedSite]
    #: The site's; for `*`, the console's.
    settings: Settings

    @property
    def stores_messages(self) -> bool:
        """An all-sites answer holds each site's data, so any one of them can forbid storing it."""
        return all(
            each["store_messages"] for each in (self.settings, *(site.settings for site in self.sites))
        )

    def toolbox(
        self,
        *,
        tools: Sequence[Tool] | None = None,
        conversation_id: str | None = None,
        allow: Collection[str] | None = None,
        deny: Collection[str] = (),
        allow_changes: bool = True,
    ) -> Toolbox:
        """It writes to the audit log, so run its tools in an app context."""
        config = console().config
        policy = partial(Policy, allow=allow, opt_in=config.opt_in_tools, allow_changes=allow_changes)
        granted = [
            GrantedSite(Site(site.spec), policy({*config.tool_deny, *site.settings["tool_deny"], *deny}))
            for site in self.sites
        ]
        return Toolbox(
            console().registry.tools if tools is None else tools,
            self.caller,
            granted,
            Workspace(self._workspace_root(), downloads_of(self.caller), config.shell_allowlist),
            all_sites=self.site == EVERY,
            audit=partial(self._audit, conversation_id),
        )

    def run_tool(self, name: str, arguments: JsonObject, approver: Approver = nobody_to_ask) -> Outcome:
        """Run one tool with no model."""
        if name == _LOAD_SKILL:
            from phpclaw_admin.chat.agents import skills_for, tools_with

            tools = tools_with(skills_for(self)[0])
        else:
            tools = [tool] if (tool := tool_named(name)) and self._suits(tool) else console().registry.tools
        return self.toolbox(tools=tools).run(name, arguments, self.entitled(approver))

    def entitled(self, approver: Approver) -> Approver:
        return approver if self.caller.can(APPROVE_CHANGES) else nobody_to_ask

    def _suits(self, tool: Tool) -> bool:
        """If not, the error lists the tools that there are, so all must be loaded."""
        return self.site != EVERY and tool.kind in (None, self.sites[0].spec.kind)

    def _workspace_root(self) -> Path:
        home, named = console().home.path, console().config.workspace_root
        return home / Path(named).expanduser() if named else home / "workspace" / self.sites[0].spec.name

    def _audit(self, conversation_id: str | None, entries: Sequence[AuditEntry]) -> None:
        for entry in entries:
            add_tool_call(self.caller, self.door, entry, conversation_id, keep_arguments=self.stores_messages)
        db.session.commit()


def open_scope(caller: Caller, door: Door, site: str | None = None) -> Scope:
    """`site` is a name, `*`, or None for the default. Raises `RefusedError`."""
    require_chat(caller)
    name, records = open_sites(caller, site)
    layers = read_layers(*(record.name for record in records))
    db.session.commit()  # Frees the store's connection before any slow work.
    shared = Settings((layers[CONSOLE_WIDE],))
    sites = [
        ScopedSite(record.id, spec_of(record), shared.with_layer(layers[record.name])) for record in records
    ]
    return Scope(caller, door, name, sites, shared if name == EVERY else sites[0].settings)


def downloads_of(caller: Caller) -> Path:
    return console().home.path / "downloads" / caller.id.replace(":", "-")
