"""What sales can be grouped and filtered by, and how each dimension is read in SQL."""

from collections.abc import Callable, Collection, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any, cast

from sqlalchemy import (
    FromClause,
    ScalarSelect,
    Select,
    String,
    Subquery,
    case,
    false,
    func,
    literal_column,
    select,
    union,
)
from sqlalchemy.sql.visitors import replacement_traverse

from phpclaw_admin.sites.wordpress_tables import term_relationships, term_taxonomy
from phpclaw_admin.tools.results import DATE, N_, NAME, STATE, TEXT, Field
from phpclaw_admin.tools.woocommerce import tables
from phpclaw_admin.tools.woocommerce.order_store import Condition, Expression, OrderRows
from phpclaw_admin.tools.woocommerce.sales.calendar import TIMES, Calendar
from phpclaw_admin.tools.woocommerce.sales.ledger import FACTS, CouponUses, Grain, Ledger
from phpclaw_admin.tools.woocommerce.translations import copies

NONE = "(none)"
# Grouping by a TEXT column makes the server keep its table on disk.
_LONGEST_TEXT = 150
_DEEPEST_CATEGORY = 10
_ATTRIBUTION = "_wc_order_attribution_"


@dataclass(frozen=True)
class Dimension:
    field: Field
    #: The rows that have it.
    grain: Grain = "orders"
    #: The column that tells its rows apart, if the name does not.
    identity: str = ""
    #: What the remainder calls the sales that have no value for it.
    rest: str = ""
    #: It needs the capability to read personal data.
    is_personal: bool = False
    #: For a text that is kept with the order: what a row says where it is empty.
    empty: str = ""
    #: For a text that a visitor's browser supplied: its meta key.
    attribution: str = ""


_UNMATCHED = N_("Days that only the earlier period has")
DIMENSIONS = {
    "day": Dimension(DATE(N_("Day")), rest=_UNMATCHED),
    "week": Dimension(DATE(N_("Week")), rest=_UNMATCHED),
    "month": Dimension(DATE(N_("Month")), rest=_UNMATCHED),
    "quarter": Dimension(TEXT(N_("Quarter"), ordered=True), rest=_UNMATCHED),
    "year": Dimension(TEXT(N_("Year"), ordered=True), rest=_UNMATCHED),
    "weekday": Dimension(TEXT(N_("Weekday"), ordered=True)),
    "hour": Dimension(TEXT(N_("Hour"), ordered=True)),
    "product": Dimension(TEXT(N_("Product")), "lines", "product_id"),
    "variation": Dimension(TEXT(N_("Variation")), "lines", "variation_id", N_("Products without variations")),
    "category": Dimension(TEXT(N_("Category")), "lines", "category_id"),
    "coupon": Dimension(TEXT(N_("Coupon")), rest=N_("No coupon")),
    "customer": Dimension(
        NAME(N_("Customer")), "orders", "customer_ref", N_("No customer"), is_personal=True
    ),
    "customer_type": Dimension(STATE(N_("Customer type")), rest=N_("Refunds, which count as neither")),
    "country": Dimension(TEXT(N_("Country")), is_personal=True, empty=NONE),
    "state": Dimension(TEXT(N_("State")), identity="state_code", is_personal=True, empty=NONE),
    "payment_method": Dimension(TEXT(N_("Payment method")), empty=NONE),
    "shipping_method": Dimension(TEXT(N_("Shipping method")), empty=NONE),
    "status": Dimension(STATE(N_("Status"))),
    "tax_rate": Dimension(TEXT(N_("Tax rate")), "taxes", "tax_rate_id"),
    "source": Dimension(TEXT(N_("Source")), empty="unknown", attribution="source_type"),
    "utm_source": Dimension(TEXT(N_("UTM source")), empty=NONE, attribution="utm_source"),
    "utm_medium": Dimension(TEXT(N_("UTM medium")), empty=NONE, attribution="utm_medium"),
    "utm_campaign": Dimension(TEXT(N_("UTM campaign")), empty=NONE, attribution="utm_campaign"),
    "device": Dimension(TEXT(N_("Device")), empty="unknown", attribution="device_type"),
}
_COLUMNS = {
    "product": "product_id",
    "variation": "variation_id",
    "customer": "customer",
    "customer_type": "is_returning",
    "status": "status",
    "tax_rate": "tax_rate_id",
}


class Facts:
    """Builds one statement on a ledger's rows. Only the columns and joins that it asks for are read."""

    def __init__(self, ledger: Ledger, calendar: Calendar, *, subcategories: bool = True) -> None:
        self.ledger, self.shop = ledger, ledger.shop
        self._calendar, self._subcategories = calendar, subcategories
        self._names = {"id": None}
        self._joins: dict[str, tuple[FromClause, Condition, bool]] = {}
        self._uses: CouponUses | None = None
        self._category: Expression | None = None

    def __getitem__(self, name: str) -> Expression:
        """A column of the rows, or `order_id`, which for a refund is its order's."""
        if name == "order_id":
            # Worked out here: in a subquery, MariaDB reads a derived table's CASE from the wrong row.
            return case((self["parent_id"] == 0, self["id"]), else_=self["parent_id"])
        self._names[name] = None
        return literal_column(f"{FACTS}.{name}")

    def select(self, rows: Callable[[Collection[str]], Subquery], *columns: Any) -> Select[Any]:
        """Call it last: `rows` is told which columns are needed."""
        facts = rows(list(self._names))
        real = {f"{FACTS}.{name}": column for name, column in facts.c.items()}

        def resolved(element: Any, **options: Any) -> Any:
            return real.get(getattr(element, "name", ""))

        source: FromClause = facts
        for table, condition, is_outer in self._joins.values():
            source = source.join(table, replacement_traverse(condition, {}, resolved), isouter=is_outer)
        return select(*columns).select_from(source)

    def key(self, name: str) -> Expression:
        """NULL for what belongs in the dimension's remainder. A coupon or a category repeats the row."""
        if name in TIMES:
            return self._calendar.key_in_sql(name, self["moment"])
        if name == "coupon":
            return self.coupons().key
        if name == "category":
            return self._categories()
        if name == "product":
            return self._original(name)
        if name == "variation":
            return func.nullif(self._original(name), 0)
        if name == "customer":
            return func.nullif(self["customer"], self.ledger.nobody)
        if name == "status":
            # For the bare column, MariaDB walks every order by the status index, to save a sort.
            return func.trim(self["status"])
        if name in _COLUMNS:
            return self[_COLUMNS[name]]
        text = func.coalesce(_tidied(self._text(name)), DIMENSIONS[name].empty)
        return text.collate("NOCASE") if self.shop.db.dialect == "sqlite" else text

    def coupons(self, *, used_only: bool = False) -> CouponUses:
        """Joined to each row. A refund goes with its order's coupons, unless only their uses are wanted."""
        if self._uses is None:
            self._uses = self.ledger.coupon_uses(self["id" if used_only else "order_id"])
            self._joins["coupon"] = (self._uses.table, self._uses.belongs_to_order, not used_only)
        return self._uses

    def condition(self, name: str, keys: Sequence[Any]) -> Condition:
        """Call it after `key`: a coupon or category that is grouped by is filtered in the same join."""
        if name == "bought_with":
            return self.ledger.holds(self["order_id"], keys)
        if name == "coupon" and self._uses is None:
            uses = self.ledger.coupon_uses(self["order_id"])
            return select(uses.key).where(uses.belongs_to_order, uses.key.in_(keys)).exists()
        if name == "category" and self._category is None:
            filed, product = filing(self.ledger, subcategories=True).c, self["product_id"]
            unfiled = product.not_in(select(filed.product_id)) if 0 in keys else false()
            return product.in_(select(filed.product_id).where(filed.category_id.in_(keys))) | unfiled
        if name == "product" and (lost := [key for key in keys if isinstance(key, str)]):
            ids = [key for key in keys if key not in lost]
            return self["product_id"].in_(ids) | ((self["product_id"] == 0) & self.line_name().in_(lost))
        return (self[_COLUMNS[name]] if name in _COLUMNS else self.key(name)).in_(keys)

    def line_name(self) -> Expression:
        """All that tells deleted products apart, once WooCommerce has replaced their ids with 0."""
        item = tables.order_items.alias("named").c
        return select(item.order_item_name).where(item.order_item_id == self["item_id"]).scalar_subquery()

    def _original(self, name: str) -> Expression:
        own_id = self[_COLUMNS[name]]
        if name not in self._joins:
            if (translated := copies(self.shop.db)) is None:
                return own_id
            self._joins[name] = (translated, translated.c.id == own_id, True)
        return func.coalesce(self._joins[name][0].c.original_id, own_id)

    def _categories(self) -> Expression:
        if self._category is None:
            filed = filing(self.ledger, subcategories=self._subcategories)
            self._joins["category"] = (filed, filed.c.product_id == self["product_id"], True)
            self._category = func.coalesce(filed.c.category_id, 0)
        return self._category

    def _text(self, name: str) -> Expression:
        if key := DIMENSIONS[name].attribution:
            return self._order().meta(_ATTRIBUTION + key)
        if name == "shipping_method":
            item = tables.order_items.alias("shipped").c
            names = select(item.order_item_name).where(item.order_id == self["order_id"])
            first = names.where(item.order_item_type == "shipping").limit(1)
            return first.scalar_subquery()
        if name == "state":
            country = func.coalesce(self._field("country"), "", type_=String)
            return country.concat("-").concat(func.nullif(self._field("state"), ""))
        return self._field(name)

    def _field(self, name: str) -> Expression:
        """In WooCommerce's own tables an order has one such row, and a join is quicker than a subquery."""
        is_address = name != "payment_method"
        if not self.shop.uses_hpos:
            return self._order()[f"billing_{name}" if is_address else name]
        place = "billing" if is_address else "placed"
        if place not in self._joins:
            row = (tables.order_addresses if is_address else tables.orders).alias(place)
            is_own = row.c["order_id" if is_address else "id"] == self["order_id"]
            self._joins[place] = (row, is_own & (row.c.address_type == place) if is_address else is_own, True)
        return self._joins[place][0].c[name]

    def _order(self) -> OrderRows:
        """For its meta alone, which is found by the id without a visit to the order itself."""
        order = copy(self.shop.orders())
        order.id = self["order_id"]
        return order


def _tidied(text: Expression) -> Expression:
    """NULL if blank. NULLIF would run a subquery twice, so it goes inside."""
    if isinstance(text, ScalarSelect):
        inner = cast("Select[Any]", text.element)
        return inner.with_only_columns(_tidied(inner.selected_columns[0])).scalar_subquery()
    return func.nullif(func.substr(func.trim(text), 1, _LONGEST_TEXT), "")


def filing(ledger: Ledger, *, subcategories: bool) -> Subquery:
    """A row for each product and category that it is in: directly, or also through a child."""
    term, is_category = term_taxonomy.alias("level_0"), term_taxonomy.c.taxonomy == "product_cat"
    tree = select(term_taxonomy.c.term_id, term_taxonomy.c.parent).where(is_category)
    parents = {row["term_id"]: row["parent"] for row in ledger.shop.db.rows(tree)} if subcategories else {}
    rows = select(term_relationships.c.object_id.label("product_id")).where(term.c.taxonomy == "product_cat")
    rows = rows.join(term, term.c.term_taxonomy_id == term_relationships.c.term_taxonomy_id)
    levels, above = [rows.add_columns(term.c.term_id.label("category_id")).distinct()], set(parents)
    while (above := {parents[child] for child in above} & parents.keys()) and len(levels) < _DEEPEST_CATEGORY:
        parent = term_taxonomy.alias(f"level_{len(levels)}")
        rows = rows.join(parent, (parent.c.term_id == term.c.parent) & (parent.c.taxonomy == "product_cat"))
        term = parent
        levels.append(rows.add_columns(term.c.term_id))
    if (translated := copies(ledger.shop.db, "term")) is None:
        return union(*levels).subquery("filed")
    each = union(*levels).subquery("in_any_language")
    original = func.coalesce(translated.c.original_id, each.c.category_id).label("category_id")
    merged = each.outerjoin(translated, translated.c.id == each.c.category_id)
    return select(each.c.product_id, original).select_from(merged).distinct().subquery("filed")
