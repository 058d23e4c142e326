"""Sums over the daily totals. They read subtotal rows, so their cost does not grow with traffic."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Any, Literal

from sqlalchemy import ColumnElement, Row, Select, func, select

from phpclaw_admin.caller import EVERY, Caller
from phpclaw_admin.store.database import db
from phpclaw_admin.store.models import SiteRecord, ToolDay, UsageDay
from phpclaw_admin.store.prices import Price
from phpclaw_admin.store.usage import ASKED_OF_ALL, SUBTOTAL, USAGE_COUNTS
from phpclaw_admin.store.usage_scope import UsageScope

Dimension = Literal["day", "owner", "site", "model"]
#: The first and the last day, in UTC.
Days = tuple[date, date]


@dataclass
class Usage:
    conversations: int = 0
    messages: int = 0
    turns: int = 0
    errors: int = 0
    duration_ms: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cache_hits: int = 0
    #: Of the models that have a price.
    priced_cost: Decimal = Decimal(0)
    unpriced_tokens: int = 0
    #: The user's name, in a breakdown by owner.
    owner_name: str = field(default="", compare=False)

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def cost(self) -> Decimal | None:
        """None if no token had a price. With `unpriced_tokens` it is only a lower bound."""
        return None if 0 < self.tokens == self.unpriced_tokens else self.priced_cost

    @property
    def replies(self) -> int:
        return self.turns - self.errors

    @property
    def seconds_per_turn(self) -> float | None:
        """Of the turns that gave a reply."""
        return self.duration_ms / self.replies / 1000 if self.replies > 0 else None

    def __add__(self, other: "Usage") -> "Usage":
        summed = (*USAGE_COUNTS, "priced_cost", "unpriced_tokens")
        sums = {name: getattr(self, name) + getattr(other, name) for name in summed}
        return Usage(**sums, owner_name=self.owner_name or other.owner_name)


@dataclass(frozen=True)
class ToolUsage:
    tool: str
    calls: int
    errors: int
    duration_ms: int


def usage_by(
    dimension: Dimension, scope: UsageScope, days: Days, prices: Mapping[str, Price]
) -> dict[Any, Usage]:
    key = getattr(UsageDay, dimension)
    sums = [func.sum(getattr(UsageDay, name)) for name in USAGE_COUNTS]
    found = select(key, UsageDay.model, func.max(UsageDay.owner_name), *sums)
    found = found.where(_rows(UsageDay, scope, days, dimension)).group_by(key, UsageDay.model)
    groups: dict[Any, Usage] = defaultdict(Usage)
    for value, model, owner_name, *counts in db.session.execute(found):
        named: dict[str, Any] = dict(zip(USAGE_COUNTS, map(int, counts), strict=True))
        usage = Usage(**named, owner_name=owner_name)
        if price := prices.get(model):
            usage.priced_cost = price.of(
                usage.input_tokens, usage.output_tokens, usage.cache_read_tokens, usage.cache_write_tokens
            )
        else:
            usage.unpriced_tokens = usage.tokens
        groups[value] += usage
    return dict(groups)


def total_usage(scope: UsageScope, days: Days, prices: Mapping[str, Price]) -> Usage:
    return sum(usage_by("model", scope, days, prices).values(), Usage())


def tool_usage(scope: UsageScope, days: Days) -> list[ToolUsage]:
    """The most called first."""
    sums = map(func.sum, (ToolDay.calls, ToolDay.errors, ToolDay.duration_ms))
    found = select(ToolDay.tool, *sums).where(_rows(ToolDay, scope, days)).group_by(ToolDay.tool)
    tools = (ToolUsage(tool, *map(int, counts)) for tool, *counts in db.session.execute(found))
    return sorted(tools, key=lambda usage: (-usage.calls, usage.tool))


def active_owners(caller: Caller) -> dict[str, str]:
    """Names by owner id, of all who have used one of the caller's sites: sites' own and deleted users too."""
    names: dict[str, str] = {}
    for table in (UsageDay, ToolDay):
        found = select(table.owner, table.owner_name)
        if EVERY not in caller.sites:
            found = found.where(table.site.in_(sorted(caller.sites)))
        names |= {row.owner: row.owner_name for row in _one_of_each(found)}
    return dict(sorted(names.items(), key=lambda owner: owner[1].casefold()))


def removed_sites(caller: Caller) -> list[str]:
    """The names under which their history is kept. No grant but that of all sites reaches it."""
    if EVERY not in caller.sites:
        return []
    used = {row.site for table in (UsageDay, ToolDay) for row in _one_of_each(select(table.site))}
    return sorted(used - {EVERY, ASKED_OF_ALL, *db.session.scalars(select(SiteRecord.name))})


def _one_of_each(found: Select[*tuple[Any, ...]]) -> Iterator[Row[*tuple[Any, ...]]]:
    """A row for each value of the first column. It hops along an index, where DISTINCT would read it all."""
    key, last = found.selected_columns[0], SUBTOTAL
    while row := db.session.execute(found.where(key > last).order_by(key).limit(1)).first():
        last = row[0]
        yield row


def models_used() -> list[str]:
    subtotals = (UsageDay.owner == SUBTOTAL, UsageDay.site == SUBTOTAL, UsageDay.model != "")
    return list(db.session.scalars(select(UsageDay.model).where(*subtotals).distinct()))


def _rows(
    table: type[ToolDay | UsageDay], scope: UsageScope, days: Days, dimension: Dimension | None = None
) -> ColumnElement[bool]:
    return scope.rows(
        table,
        table.day.between(*days),
        any_owner=table.owner != SUBTOTAL if dimension == "owner" else table.owner == SUBTOTAL,
        any_site=table.site != SUBTOTAL if dimension == "site" else table.site == SUBTOTAL,
    )
