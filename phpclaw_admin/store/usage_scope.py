"""Whose usage and tool calls a caller is asking about."""

from dataclasses import dataclass, replace

from sqlalchemy import ColumnElement, and_, false, or_, true

from phpclaw_admin.caller import EVERY, MANAGE_ALL_CONVERSATIONS, USE_CHAT, Caller
from phpclaw_admin.store.models import AuditRecord, ToolDay, UsageDay
from phpclaw_admin.store.usage import ASKED_OF_ALL


@dataclass(frozen=True)
class UsageScope:
    """`owner` and `site` can only narrow what the caller may see. Empty means all of that."""

    caller: Caller
    owner: str = ""
    site: str = ""

    @property
    def may_see_everyone(self) -> bool:
        return self.caller.can(MANAGE_ALL_CONVERSATIONS) and not self.caller.site_data_only

    @property
    def only_owner(self) -> str:
        return self.owner if self.may_see_everyone else self.caller.id

    def rows(
        self,
        table: type[AuditRecord | ToolDay | UsageDay],
        *conditions: ColumnElement[bool],
        any_owner: ColumnElement[bool] | None = None,
        any_site: ColumnElement[bool] | None = None,
    ) -> ColumnElement[bool]:
        """`any_owner` and `any_site` apply where the scope itself sets no limit."""
        caller, owner = self.caller, self.only_owner
        if not caller.can(USE_CHAT):
            return false()
        # A question to all sites is booked to `*`, but each of its calls to the site that it reached.
        if self.site == EVERY and table is AuditRecord:
            return replace(self, site="").rows(table, AuditRecord.all_sites == true(), *conditions)
        site = ASKED_OF_ALL if self.site == EVERY and table is ToolDay else self.site
        owned = table.owner == owner if owner else true() if any_owner is None else any_owner
        if EVERY in caller.sites:
            placed = table.site == site if site else true() if any_site is None else any_site
            return and_(owned, placed, *conditions)
        # Each alternative repeats the conditions, so that each is one range of an index.
        granted = sorted(name for name in caller.sites if self.site in ("", name))
        alternatives = [and_(owned, table.site.in_(granted), *conditions)]
        # Someone else's question to all sites may have drawn on sites that the caller lacks.
        if owner in ("", caller.id) and self.site in ("", EVERY):
            alternatives.append(and_(table.owner == caller.id, table.site == (site or EVERY), *conditions))
        return or_(*alternatives)
