"""One caller, at one door, addressing one site or all of theirs. Every tool call and turn starts here."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from sqlalchemy import select
from ulid import ULID

from phpclaw_admin.agent.lifecycle import Dispatcher
from phpclaw_admin.auth.access import open_sites, require_chat
from phpclaw_admin.caller import EVERY, USE_CHAT, Caller
from phpclaw_admin.calls.history import StoredHistory
from phpclaw_admin.core.builtins import tool_named
from phpclaw_admin.core.configured import RATE_LIMIT_GUARD
from phpclaw_admin.core.console import console
from phpclaw_admin.hookspecs import RunContext
from phpclaw_admin.settings.in_force import Settings
from phpclaw_admin.settings.saved import CONSOLE_WIDE, read_layers
from phpclaw_admin.sites.errors import SiteError
from phpclaw_admin.sites.site import Site
from phpclaw_admin.sites.spec import SiteSpec
from phpclaw_admin.store.database import db
from phpclaw_admin.store.models import SiteRecord, User
from phpclaw_admin.store.sites import spec_of
from phpclaw_admin.store.usage import add_tool_call
from phpclaw_admin.store.users import caller_for
from phpclaw_admin.tools.approval import Approver, nobody_to_ask
from phpclaw_admin.tools.base import Tool, Workspace
from phpclaw_admin.tools.policy import GrantedSite, Policy
from phpclaw_admin.tools.results import AuditEntry, JsonObject, Outcome
from phpclaw_admin.tools.toolbox import Toolbox

# These are slow to load, and a lone call with no model needs none of them.
if TYPE_CHECKING:
    from phpclaw_admin.agent.guards import Guard
    from phpclaw_admin.agent.skills import RemoteStatus, Skill
    from phpclaw_admin.agent.stand_ins import StandIns
    from phpclaw_admin.store.edits import StoredJournal

Door = Literal["web", "api", "cli", "mcp", "bridge", "watch"]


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
        skills: "Sequence[Skill] | None" = None,
        conversation_id: str | None = None,
        allow: Collection[str] | None = None,
        deny: Collection[str] = (),
        allow_changes: bool = True,
        recorded: bool = True,
    ) -> Toolbox:
        """Run its tools in an app context. Unless `recorded`, they leave no audit row and fire no event."""
        config, tools = console().config, console().registry.tools if tools is None else tools
        if skills is not None:
            from phpclaw_admin.agent.skills import LoadSkill

            tools = [LoadSkill(skills), *tools]

        def granted(sites: Sequence[ScopedSite]) -> list[GrantedSite]:
            config = console().config
            policy = partial(Policy, allow=allow, opt_in=config.opt_in_tools, allow_changes=allow_changes)
            return [
                GrantedSite(
                    Site(site.spec),
                    policy({*config.tool_deny, *site.settings["tool_deny"], *deny}),
                    self.journal(site.spec),
                )
                for site in sites
            ]

        def recheck() -> tuple[Caller, list[GrantedSite]]:
            caller, sites = self._as_now()
            return caller, granted(sites)

        workspace = Workspace(self._workspace_root(), downloads_of(self.caller), config.shell_allowlist)
        toolbox = Toolbox(
            tools, self.caller, granted(self.sites), workspace, self.site == EVERY, recheck=recheck
        )
        toolbox.histories = {site.spec.name: StoredHistory(site.id) for site in self.sites}
        if recorded:
            dispatcher = cache(
                partial(self.dispatcher, run_id=str(ULID()), conversation_id=conversation_id or "")
            )
            toolbox.audit = partial(self._audit, conversation_id)
            toolbox.fire = lambda event, context: dispatcher().fire(event, context)
        return toolbox

    def run_tool(self, name: str, arguments: JsonObject, approver: Approver = nobody_to_ask) -> Outcome:
        """Run one tool with no model, loading no other if that can be helped."""
        tools = [tool] if (tool := tool_named(name)) and self._suits(tool) else None
        skills = self.skills()[0] if name == "load_skill" else None
        return self.toolbox(tools=tools, skills=skills).run(name, arguments, approver)

    def journal(self, spec: SiteSpec) -> "StoredJournal | None":
        """None wherever the site cannot be edited, which is at every door but those with a person."""
        if not (spec.is_editable and self.door in ("web", "cli") and self.site != EVERY):
            return None
        from phpclaw_admin.store.edits import StoredJournal

        return StoredJournal(spec.name, spec.api_user, self.caller, self.door)

    def skills(self) -> "tuple[list[Skill], list[RemoteStatus]]":
        """Every skill, and how each remote address fared."""
        from phpclaw_admin.agent.skills import load_remote, unique

        remote, statuses = load_remote(self.settings["remote_skill_urls"], console().state)
        return unique([*console().registry.skills, *remote]), statuses

    def stand_ins(self) -> "StandIns | None":
        from phpclaw_admin.calls.stand_ins import stand_ins_for

        return stand_ins_for(self.caller, self.door)

    def guards(self, stand_ins: "StandIns | None") -> "list[Guard]":
        from phpclaw_admin.agent.guards import rate_limit_guard

        guards = console().registry.guards_for(self._run_context(stand_ins))
        is_limited = RATE_LIMIT_GUARD in console().config.guards
        return [*guards, rate_limit_guard(console().state, self.caller.id)] if is_limited else guards

    def dispatcher(self, stand_ins: "StandIns | None" = None, **ids: str) -> Dispatcher:
        """`stand_ins` are the run's, if it has any. Every event gets `ids`."""
        listeners = console().registry.listeners_for(self._run_context(stand_ins))
        return Dispatcher(listeners, console().config.events_bridge, source=self.door, **ids)

    def _run_context(self, stand_ins: "StandIns | None") -> RunContext:
        hiding = cache(lambda: stand_ins or self.stand_ins())
        return RunContext(
            self.caller, self.settings, console().config, console().state, self.stores_messages, hiding
        )

    def _as_now(self) -> tuple[Caller, list[ScopedSite]]:
        """What is left of the caller's rights and sites. A right given since counts from the next turn."""
        had, has = self.caller, caller_now(self.caller)
        if has is None or not has.can(USE_CHAT):
            db.session.commit()
            return had, []
        caller = replace(
            had,
            capabilities=had.capabilities & has.capabilities,
            tool_groups=_in_both(had.tool_groups, has.tool_groups),
            sites=_in_both(had.sites, has.sites),
        )
        # By id, since the name of a removed site can be given to another.
        ours = select(SiteRecord).where(SiteRecord.id.in_([site.id for site in self.sites]))
        records = db.session.scalars(ours.order_by(SiteRecord.name)).all()
        return caller, _with_settings([record for record in records if caller.may_use_site(record.name)])[1]

    def _suits(self, tool: Tool) -> bool:
        """If not, the error lists the tools that there are, so all must be loaded."""
        return self.site != EVERY and tool.kind in (None, self.sites[0].spec.kind)

    def _workspace_root(self) -> Path:
        home, named = console().home.path, console().config.workspace_root
        return home / Path(named).expanduser() if named else home / "workspace" / self.sites[0].spec.name

    def _audit(self, conversation_id: str | None, entries: Sequence[AuditEntry]) -> None:
        for entry in entries:
            add_tool_call(
                self.caller,
                self.door,
                entry,
                conversation_id,
                keep_arguments=self.stores_messages,
                all_sites=self.site == EVERY,
            )
        db.session.commit()


def open_scope(caller: Caller, door: Door, site: str | None = None) -> Scope:
    """`site` is a name, `*`, or None for the default. Raises `RefusedError`."""
    require_chat(caller)
    name, records = open_sites(caller, site)
    shared, sites = _with_settings(records)
    return Scope(caller, door, name, sites, shared if name == EVERY else sites[0].settings)


def caller_now(caller: Caller) -> Caller | None:
    """The same person with the rights that they have now, or None if they or their credential are gone."""
    db.session.expire_all()
    if caller.recheck:
        try:
            now = caller.recheck()
        except SiteError:
            return None
        return now if now and now.id == caller.id else None
    kind, _, number = caller.id.partition(":")
    if kind != "user":
        return caller
    user = db.session.get(User, int(number))
    return caller_for(user) if user else None


def _in_both(had: frozenset[str], has: frozenset[str]) -> frozenset[str]:
    return has if EVERY in had else had if EVERY in has else had & has


def _with_settings(records: Sequence[SiteRecord]) -> tuple[Settings, list[ScopedSite]]:
    """The console's settings, and each site with its own."""
    layers = read_layers(*(record.name for record in records))
    db.session.commit()  # Frees the store's connection before any slow work.
    shared = Settings((layers[CONSOLE_WIDE],))
    sites = [
        ScopedSite(record.id, spec_of(record), shared.with_layer(layers[record.name])) for record in records
    ]
    return shared, sites


def downloads_of(caller: Caller) -> Path:
    return console().home.path / "downloads" / caller.id.replace(":", "-")
