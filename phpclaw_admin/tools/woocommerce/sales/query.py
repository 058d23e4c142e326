"""The one question that is put to a ledger: these measures, by these dimensions, where these hold."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from sqlalchemy import (
    Integer,
    Select,
    Subquery,
    case,
    cast,
    distinct,
    func,
    literal,
    literal_column,
    select,
    union_all,
)

from phpclaw_admin.sites.expressions import as_decimal, money
from phpclaw_admin.tools.results import ToolError
from phpclaw_admin.tools.woocommerce.order_store import Condition, Expression
from phpclaw_admin.tools.woocommerce.sales.calendar import Calendar
from phpclaw_admin.tools.woocommerce.sales.dimensions import DIMENSIONS, Facts
from phpclaw_admin.tools.woocommerce.sales.figures import Sums, add_up, measure_of, worked_out
from phpclaw_admin.tools.woocommerce.sales.ledger import Grain, Ledger, exact_sum
from phpclaw_admin.tools.woocommerce.sales.periods import Span
from phpclaw_admin.tools.woocommerce.tables import order_item_meta

#: A value for each dimension. None stands for the dimension's remainder.
Key = tuple[Any, ...]
MOST_GROUPS = 200_000
#: A line's cost, as WooCommerce and as the older extension keep it.
COST_KEYS = ("_cogs_value", "_wc_cog_item_total_cost")


@dataclass(frozen=True)
class Query:
    span: Span
    date_basis: str
    measures: tuple[str, ...] = ()
    by: tuple[str, ...] = ()
    #: The keys to keep, for a dimension or for `bought_with`.
    where: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    #: The later span that this one is compared with.
    like: Span | None = None
    #: A category holds its children's products too.
    subcategories: bool = True

    @property
    def grain(self) -> Grain:
        grains = (DIMENSIONS[name].grain for name in (*self.by, *self.where) if name in DIMENSIONS)
        return next((grain for grain in grains if grain != "orders"), "orders")

    @property
    def whole(self) -> "Query":
        return replace(self, by=())

    @property
    def splits_orders(self) -> bool:
        """One order can be in several groups."""
        return any(DIMENSIONS[name].grain != "orders" for name in self.by)

    def calendar(self, ledger: Ledger) -> Calendar:
        return Calendar(self.span, self.like or self.span, ledger.shop.first_weekday)


#: A period's query, and the ledger that answers it.
Side = tuple[Ledger, Query]


def sums_by(ledger: Ledger, query: Query) -> dict[Key, Sums]:
    found: dict[Key, list[Sums]] = defaultdict(list)
    db, parts = ledger.shop.db, _parts(ledger, query)
    statements = [_statement(ledger, query, *part).limit(MOST_GROUPS + 1) for part in parts.items()]
    db.prefetch(*(partial(db.rows, statement) for statement in statements))
    for names, statement in zip(parts.values(), statements, strict=True):
        rows = db.rows(statement)
        if len(rows) > MOST_GROUPS:
            message = f"That makes over {MOST_GROUPS:,} groups. Shorten the period, or group by less."
            raise ToolError("TOO_MANY_GROUPS", message)
        for row in rows:
            found[_key_in(row, query)].append({name: as_decimal(row[name]) for name in names})
    return {key: add_up(parts) for key, parts in found.items()}


def total_sums(ledger: Ledger, query: Query, groups: Mapping[Key, Sums] | None = None) -> Sums:
    """Where every row is in just one of the groups, their sums save another pass over the orders.

    Customers are read a page at a time, so this pass also counts their rows.
    """
    is_repeated = {"coupon", "category"} & {*query.by} or query.splits_orders or "customers" in query.measures
    if groups is None or (query.by and is_repeated):
        counted = ("customer_rows",) if query.by == ("customer",) else ()
        groups = sums_by(ledger, replace(query.whole, measures=(*query.measures, *counted)))
    return add_up(groups.values())


def order_ids_of(ledger: Ledger, query: Query) -> Select[Any]:
    """The orders behind the query's totals. A refund gives its order's id."""
    facts = Facts(ledger, query.calendar(ledger))
    conditions = _conditions(facts, query)
    rows = partial(ledger.rows, query.grain, query.span, query.date_basis)
    return facts.select(rows, facts["order_id"].label("id")).where(*conditions)


def has_several_lost(ledger: Ledger, query: Query) -> bool:
    """The lines whose product id is 0 are of more than one product."""
    facts = Facts(ledger, query.calendar(ledger))
    conditions, name = [*_conditions(facts, query), facts["product_id"] == 0], facts.line_name()
    rows = partial(ledger.rows, "lines", query.span, query.date_basis)
    return len(ledger.shop.db.rows(facts.select(rows, name).where(*conditions).distinct().limit(2))) > 1


class Ranking:
    """Groups that the server sorts and pages, since there may be as many as there are orders."""

    def __init__(self, sides: Sequence[Side], measure: str) -> None:
        self._ledger, self._query = sides[0]
        self._measure = measure_of(self._ledger.shop, measure)
        self._sides = [(ledger, replace(query, measures=(measure,))) for ledger, query in sides]
        self._rows = self._grouped(self._measure.sums)

    def key(self, dimension: str) -> Expression:
        return self._rows.c[f"key_{self._query.by.index(dimension)}"]

    def value(self, side: int) -> Expression:
        measure = self._measure
        sums = {name: self._rows.c[f"{name}_{side}"] for name in measure.sums}
        amount: Expression = worked_out(measure.terms, sums)
        if measure.per:
            amount = (amount * 1.0).op("/")(func.nullif(worked_out(measure.per, sums), 0))
            amount = func.coalesce(amount, 0) if measure.field.type == "money" else amount
        return case(((sums["cost"] != 0) | (sums["costed"] != 0), amount)) if measure.needs_costs else amount

    def page(self, order: Expression, descending: bool, offset: int, limit: int) -> list[Key]:
        keys = [self.key(name) for name in self._query.by]
        rows = select(*keys).where(*(key.is_not(None) for key in keys))
        rows = rows.order_by(order.is_(None), order.desc() if descending else order, *keys)
        return [
            _key_in(row, self._query) for row in self._ledger.shop.db.rows(rows.limit(limit).offset(offset))
        ]

    def count(self) -> int:
        keys = self._grouped([]).c
        statement = select(func.count()).where(*(key.is_not(None) for key in keys))
        return int(self._ledger.shop.db.scalar(statement))

    def _grouped(self, wanted: Iterable[str]) -> Subquery:
        """The keys, and each sum of each side in a column of its own."""
        columns = {f"{name}_{side}": (name, side) for name in wanted for side in range(len(self._sides))}
        labels = [f"key_{place}" for place in range(len(self._query.by))]
        parts = []
        for side, (ledger, query) in enumerate(self._sides):
            for part, names in _parts(ledger, query).items():
                own = [name for name in names if (name, side) in columns.values()]
                row = _statement(ledger, query, part, own).subquery(f"{part}_{side}").c
                values = (
                    (func.coalesce(row[name], 0) if at == side and name in own else literal(0)).label(label)
                    for label, (name, at) in columns.items()
                )
                parts.append(select(*(row[label] for label in labels), *values))
        if len(parts) == 1:
            return parts[0].subquery("ranked")
        row = union_all(*parts).subquery("sides").c
        keys = [row[label] for label in labels]
        sums = (func.sum(row[label]).label(label) for label in columns)
        return select(*keys, *sums).group_by(*keys).subquery("ranked")


def _key_in(row: Mapping[str, Any], query: Query) -> Key:
    """MariaDB hands some whole numbers over as decimals."""
    values = (row[f"key_{place}"] for place in range(len(query.by)))
    return tuple(value if value is None or isinstance(value, str) else int(value) for value in values)


def _parts(ledger: Ledger, query: Query) -> dict[str, list[str]]:
    """The sums that the query needs, by the rows that they are taken over."""
    names = ["entries", *(name for each in query.measures for name in measure_of(ledger.shop, each).sums)]
    names += ["last_item"] if {"product", "variation"} & {*query.by} else []
    names += ["last_order"] if "customer" in query.by else []
    parts: dict[str, list[str]] = defaultdict(list)
    for name in dict.fromkeys(names):
        if name in _SUMS[query.grain] and (
            name != "coupons" or query.grain != "orders" or "coupon" in query.by
        ):
            parts[query.grain].append(name)
        else:
            parts["discounts" if name == "coupons" else "lines"].append(name)
    return parts


def _statement(ledger: Ledger, query: Query, part: str, names: Sequence[str]) -> Select[Any]:
    grain: Grain = "lines" if part == "lines" else query.grain
    facts = Facts(ledger, query.calendar(ledger), subcategories=query.subcategories)
    if part == "discounts":
        facts.coupons(used_only=True)
    keys = [facts.key(name).label(f"key_{place}") for place, name in enumerate(query.by)]
    sums = [_SUMS[grain][name](facts).label(name) for name in names]
    conditions = _conditions(facts, query)
    rows = partial(ledger.rows, grain, query.span, query.date_basis)
    return (
        facts.select(rows, *keys, *sums)
        .where(*conditions)
        .group_by(*(literal_column(key.name) for key in keys))
    )


def _conditions(facts: Facts, query: Query) -> list[Condition]:
    conditions = [facts.condition(name, keys) for name, keys in query.where.items()]
    if query.grain == "lines" and "bought_with" in query.where:
        conditions.append(facts["product_id"].not_in(query.where["bought_with"]))
    return conditions


def _of_orders(facts: Facts, value: Any) -> Expression:
    return case((facts["parent_id"] == 0, value))


def _refund_net(facts: Facts) -> Expression:
    return exact_sum(case((facts["parent_id"] != 0, facts["net"])))


def _refunds(facts: Facts) -> Expression:
    shop, net = facts.shop, facts["net"]
    if not shop.splits_full_refunds:
        return exact_sum(case((net < 0, net)))
    whole = net + facts["tax"] + facts["shipping"]
    return exact_sum(case(((whole if shop.nets_earlier_refunds else net) < 0, whole)))


def _first_order(facts: Facts) -> Expression:
    is_first = (facts["is_returning"] == 0) & (facts["customer"] != facts.ledger.nobody)
    return _of_orders(facts, case((is_first, facts["id"])))


def _days(facts: Facts) -> Expression:
    return _of_orders(facts, case((facts["seconds"] >= 0, facts["seconds"] * (1 / 86_400))))


def _cost(facts: Facts) -> Expression:
    """NULL where none is recorded. A return gives back its share of what the line cost when it was sold."""

    def meta(item_id: Expression, *keys: str) -> Expression:
        row = order_item_meta.alias(f"meta{keys[0]}").c
        value = money(row.meta_value)
        found = select(value).where(row.order_item_id == item_id, row.meta_key.in_(keys), value != 0)
        return found.limit(1).scalar_subquery()

    item = facts["item_id"]
    original = cast(meta(item, "_refunded_item_id"), Integer)
    listed = (meta(original, *COST_KEYS) * facts["quantity"]).op("/")(meta(original, "_qty"))
    # A full refund that lists no items is booked against the order's own lines.
    unlisted = (meta(item, *COST_KEYS) * facts["net"]).op("/")(meta(item, "_line_total"))
    return case((facts["parent_id"] == 0, meta(item, *COST_KEYS)), else_=func.coalesce(listed, unlisted))


def _summed(column: str) -> Callable[[Facts], Expression]:
    return lambda facts: exact_sum(facts[column])


_Sums = dict[str, Callable[[Facts], Expression]]
_ANY: _Sums = {
    "entries": lambda facts: func.count(),
    "last_order": lambda facts: func.max(facts["order_id"]),
    "customers": lambda facts: func.count(distinct(_of_orders(facts, facts.key("customer")))),
    "customer_rows": lambda facts: func.count(distinct(facts.key("customer"))),
    "orders": lambda facts: func.count(distinct(facts["sold_in"])),
    "first_orders": lambda facts: func.count(distinct(_first_order(facts))),
}
_SOLD: _Sums = {
    "quantity": lambda facts: func.sum(facts["quantity"]),
    "net": _summed("net"),
    "refund_net": _refund_net,
}
_SUMS: dict[Grain, _Sums] = {
    "orders": {
        **_ANY,
        **_SOLD,
        **{name: _summed(name) for name in ("total", "tax", "shipping")},
        "orders": lambda facts: func.count(_of_orders(facts, 1)),
        "first_orders": lambda facts: func.count(_first_order(facts)),
        "refunds": _refunds,
        "coupons": lambda facts: exact_sum(_of_orders(facts, facts.coupons().amount)),
        "days": lambda facts: func.sum(_days(facts)),
        "completed": lambda facts: func.count(_days(facts)),
    },
    "lines": {
        **_ANY,
        **_SOLD,
        "last_item": lambda facts: func.max(facts["item_id"]),
        "refunds": _refund_net,
        "coupons": _summed("discount"),
        "returned": lambda facts: func.sum(case((facts["parent_id"] != 0, facts["quantity"]))),
        "line_net": _summed("net"),
        "cost": lambda facts: exact_sum(_cost(facts)),
        "costed": lambda facts: exact_sum(case((_cost(facts).is_not(None), facts["net"]))),
    },
    "taxes": {
        **_ANY,
        **{name: _summed(name) for name in ("order_tax", "shipping_tax")},
        "tax": lambda facts: exact_sum(facts["order_tax"] + facts["shipping_tax"]),
    },
}
