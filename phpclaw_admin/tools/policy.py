"""Which tools a caller may have, whatever door they came through."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING

from phpclaw_admin.caller import APPROVE_CHANGES, EVERY, READ_UNPUBLISHED, USE_ADMIN_CHAT, USE_CHAT, Caller
from phpclaw_admin.sites.site import Site
from phpclaw_admin.tools.base import Tool

if TYPE_CHECKING:
    from phpclaw_admin.tools.edits.journal import Journal

EDIT_GROUP = "edit"
NEEDED_TO_EDIT = (APPROVE_CHANGES, READ_UNPUBLISHED)
_PARTS = {"db": "database", "files": "files", "api": "API"}


@dataclass(frozen=True)
class Policy:
    #: Tool names, and groups as `group:NAME`.
    deny: Collection[str] = ()
    #: If set, the only tools there are. `deny` wins.
    allow: Collection[str] | None = None
    opt_in: Collection[str] = ()
    #: False removes every tool that can change something.
    allow_changes: bool = True


@dataclass(frozen=True)
class GrantedSite:
    site: Site
    policy: Policy = Policy()
    #: Only a door with a person at it gives one, and without it nothing can edit the site.
    journal: "Journal | None" = None

    def refusal(self, tool: Tool, caller: Caller) -> str | None:
        """Why the caller may not run the tool on this site, or None."""
        groups = tool.groups_on(self.site.kind)
        if not caller.may_use_site(self.site.name):
            return "You have no access to this site."
        if not _role_allows(tool, groups, caller):
            return f"Your role does not allow {tool.name}."
        if tool.opt_in and tool.name not in self.policy.opt_in:
            return f"{tool.name} is off until opt_in_tools in config.toml names it."
        if self._denies(tool, groups):
            return f"{tool.name} is switched off on this console."
        if tool.edits_site and "api" not in self.site.parts:
            return f"{tool.name} is off until an administrator grants edits on a live site's page."
        if tool.edits_site and self.journal is None:
            return f"{tool.name} needs a person's yes: ask about this one site in the browser or a terminal."
        if lacking := [_PARTS[part] for part in tool.needs if part not in self.site.parts]:
            return f"{tool.name} needs the site's {' and '.join(lacking)}, which this console cannot reach."
        return None

    def _denies(self, tool: Tool, groups: Collection[str]) -> bool:
        policy = self.policy
        names = {tool.name, *(f"group:{group}" for group in groups)}
        return (
            not names.isdisjoint(policy.deny)
            or (policy.allow is not None and names.isdisjoint(policy.allow))
            or (tool.changes and not policy.allow_changes)
        )


def _role_allows(tool: Tool, groups: Collection[str], caller: Caller) -> bool:
    if not caller.capabilities.issuperset((USE_CHAT, *tool.requires)):
        return False
    if not groups:
        return True
    if caller.site_data_only and not tool.reads_site:
        return False
    return any(_has_group(caller, group) for group in groups)


def may_edit(caller: Caller) -> bool:
    """Whether their role allows edits, on those of their sites that have a grant."""
    is_able = caller.capabilities.issuperset((USE_CHAT, *NEEDED_TO_EDIT)) and not caller.site_data_only
    return is_able and _has_group(caller, EDIT_GROUP)


def _has_group(caller: Caller, group: str) -> bool:
    # A role that was given every group to read with must not gain the right to write.
    is_implied = group != EDIT_GROUP or caller.can(USE_ADMIN_CHAT)
    return group in caller.tool_groups or (is_implied and EVERY in caller.tool_groups)
