"""Customers as Analytics counts them: who spent most, who comes back, and who has stopped."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from decimal import Decimal
from typing import Any

from sqlalchemy import Subquery, case, func, literal, select, union_all

from phpclaw_admin.sites.dates import as_datetime
from phpclaw_admin.sites.expressions import as_decimal
from phpclaw_admin.sites.wordpress_tables import users
from phpclaw_admin.tools.listing import Row
from phpclaw_admin.tools.results import JsonObject
from phpclaw_admin.tools.tabletool import AnySelect
from phpclaw_admin.tools.woocommerce.order_details import full_name, order_details
from phpclaw_admin.tools.woocommerce.order_store import Expression
from phpclaw_admin.tools.woocommerce.sales.books import books_from_orders, open_books
from phpclaw_admin.tools.woocommerce.sales.figures import percent
from phpclaw_admin.tools.woocommerce.sales.ledger import Ledger, StoredLedger, exact_sum
from phpclaw_admin.tools.woocommerce.sales.periods import Span
from phpclaw_admin.tools.woocommerce.sales.rebuilt import RebuiltLedger
from phpclaw_admin.tools.woocommerce.shop import Shop
from phpclaw_admin.tools.woocommerce.tables import customers

MONTHS_FOLLOWED = 12
_NOBODY = {"customer_id": 0, "name": "", "email": ""}
_LONGEST_KEY = 250


class Buyers:
    """Those who ordered in a span. Orders are counted across currencies, and money never is."""

    def __init__(self, shop: Shop, span: Span, *, current: bool = True) -> None:
        """With `current`, Analytics is passed over if it is behind: yesterday's buyer has not lapsed."""
        self.shop, self.span = shop, span
        self.books = open_books(shop, span, "date_created")
        self.is_behind = current and bool(self.books.missing_orders)
        if self.is_behind:
            self.books = books_from_orders(shop, span, "date_created")
        self.ledgers = self.books.unmixed
        self._whole = self.ledgers[0] if len(self.ledgers) == 1 else RebuiltLedger(shop)

    def matching(self, min_orders: int = 0, inactive_days: int | None = None) -> Subquery:
        """A row for each customer and currency: key, orders_count, total_spend, latest, last_order_date."""
        parts = []
        for place, ledger in enumerate(self.ledgers):
            whole = self._each(self._whole).subquery().c
            own = whole if ledger is self._whole else self._each(ledger).subquery().c
            part = select(
                *own["key", "orders_count", "total_spend", "latest"],
                whole.last_order_date,
                literal(ledger.currency).label("currency"),
                literal(place).label("place"),
            ).where(whole.orders_count >= min_orders)
            if own is not whole:
                # A server makes no index on text of any length, and would compare every pair.
                part = part.where(own.short_key == whole.short_key)
            if inactive_days:
                active_from = self.span.last - timedelta(days=min(inactive_days, self.span.days) - 1)
                part = part.where(whole.last_order_date < f"{active_from} 00:00:00")
            parts.append(part)
        return (parts[0] if len(parts) == 1 else union_all(*parts)).subquery("buyers")

    def best(self, count: int) -> list[Row]:
        """Each currency has its own ranking."""
        buyer = self.matching().c
        ranked = select(*buyer).order_by(buyer.total_spend.desc(), buyer.key).limit(count)
        return [
            row
            for ledger in self.ledgers
            for row in self.shop.db.rows(ranked.where(buyer.currency == ledger.currency))
        ]

    def listed(
        self, matching: Subquery, sort: str, descending: bool, offset: int, limit: int
    ) -> Sequence[Row]:
        buyer = matching.c
        if sort == "days_inactive":
            sort, descending = "last_order_date", not descending
        key = buyer[sort] if sort in ("orders_count", "last_order_date", "currency") else buyer.total_spend
        by_currency = [buyer.place] if key is buyer.total_spend else []
        ordered = select(matching).order_by(
            *by_currency, key.desc() if descending else key, buyer.key, buyer.place
        )
        return self.shop.db.rows(ordered.offset(offset).limit(limit))

    def totals(self, matching: Subquery) -> tuple[int, list[JsonObject]]:
        """How many rows there are, and their sums in each currency."""
        buyer = matching.c
        sums = select(buyer.currency, *_group_sums(buyer)).group_by(buyer.place, buyer.currency)
        found = self.shop.db.rows(sums.order_by(buyer.place))
        return sum(row["buyers"] for row in found), [
            {
                "orders_count": int(as_decimal(row["orders"])),
                "total_spend": self.shop.price(row["spend"], row["currency"]),
                "currency": row["currency"],
            }
            for row in found
        ]

    def shown(self, found: Sequence[Row], *, with_dates: bool = True) -> list[JsonObject]:
        """Rows of `matching`, each with its customer's name."""
        people = _stored_people if isinstance(self._whole, StoredLedger) else _people_from_orders
        named = people(self.shop, {row["key"]: row["latest"] for row in found})
        return [
            named.get(row["key"], _NOBODY)
            | {
                "orders_count": row["orders_count"],
                "total_spend": self.shop.price(row["total_spend"], row["currency"]),
                "currency": row["currency"],
            }
            | (self._last_order(row["last_order_date"]) if with_dates else {})
            for row in found
        ]

    def _last_order(self, stored: object) -> JsonObject:
        moment = as_datetime(stored)
        days = (self.span.last - moment.date()).days if moment else None
        return {"last_order_date": moment and str(moment.date()), "days_inactive": days}

    def summary(self, average: str) -> JsonObject:
        """`average` is the name for what a customer spent on average."""
        sums = {ledger: self._sums(ledger) for ledger in dict.fromkeys([self._whole, *self.ledgers])}
        whole = sums[self._whole]
        money = [
            {
                "currency": ledger.currency,
                "customers_count": sums[ledger]["buyers"],
                average: self.shop.price(
                    _ratio(sums[ledger]["spend"], sums[ledger]["buyers"]), ledger.currency
                ),
                "total_spend": self.shop.price(sums[ledger]["spend"], ledger.currency),
            }
            for ledger in self.ledgers
        ]
        counts = _loyalty(whole["buyers"], whole["repeating"]) | {
            "orders_count": int(as_decimal(whole["orders"])),
            "orders_per_customer": float(round(_ratio(whole["orders"], whole["buyers"]), 2)),
        }
        return counts | (money[0] if len(money) == 1 else {"by_currency": money})

    def _sums(self, ledger: Ledger) -> Row:
        buyer = self._each(ledger).subquery().c
        return self.shop.db.rows(select(*_group_sums(buyer)).where(buyer.orders_count > 0))[0]

    def cohorts(self, began: Span, followed: int | None = None) -> JsonObject:
        """Customers by the month of their first order, and how many ordered in each later month.

        `followed` limits the second to so many of the latest cohorts.
        """
        buyer = self._each(self._whole, with_months=True).subquery().c
        # Customers who ordered in the same months are one row, so few rows travel.
        alike = select(buyer.months, *_group_sums(buyer)).where(buyer.orders_count > 0).group_by(buyer.months)
        sums: dict[int, dict[str, Decimal]] = defaultdict(lambda: defaultdict(Decimal))
        active: Counter[tuple[int, int]] = Counter()
        for row in self.shop.db.rows(alike):
            first, *later = sorted(_month_number(f"20{month}") for month in row["months"].split(","))
            active.update({(first, month - first): row["buyers"] for month in later})
            for name in ("buyers", "repeating", "spend"):
                sums[first][name] += as_decimal(row[name])
        earliest, latest = _month_number(str(began.first)), _month_number(str(began.last))
        shown = sorted(month for month in sums if earliest <= month <= latest)
        recent = [month for month in shown if not followed or month >= shown[-1] - followed]
        return {
            "cohorts": [self._cohort(month, sums[month]) for month in shown],
            "retention": [
                cell for month in recent for cell in self._retention(month, sums[month]["buyers"], active)
            ],
        }

    def _cohort(self, month: int, sums: Row) -> JsonObject:
        row = {"cohort": _month_text(month), **_loyalty(int(sums["buyers"]), int(sums["repeating"]))}
        if len(self.ledgers) == 1:
            row["lifetime_value"] = self.shop.price(_ratio(sums["spend"], sums["buyers"]))
        return row

    def _retention(self, month: int, size: Decimal, active: Counter[tuple[int, int]]) -> Iterator[JsonObject]:
        elapsed = _month_number(str(self.span.last)) - month
        for later in range(1, min(elapsed, MONTHS_FOLLOWED) + 1):
            count = active[month, later]
            cell = {"cohort": _month_text(month), "months_after": later}
            yield cell | {"customers_count": count, "percent": _share(count, size)}

    def _each(self, ledger: Ledger, *, with_months: bool = False) -> AnySelect:
        entry = ledger.entries(self.span, "date_created", "customer").c
        own_id, placed = (case((entry.parent_id == 0, value)) for value in (entry.id, entry.moment))
        rows = select(
            entry.key,
            func.count(own_id).label("orders_count"),
            exact_sum(entry.total).label("total_spend"),
            func.max(own_id).label("latest"),
            func.max(placed).label("last_order_date"),
        )
        if len(self.ledgers) > 1:
            rows = rows.add_columns(func.min(func.substr(entry.key, 1, _LONGEST_KEY)).label("short_key"))
        if with_months:
            # Without the century, fourteen years of months fit MySQL's usual limit on this text.
            rows = rows.add_columns(func.group_concat(func.substr(placed, 3, 5).distinct()).label("months"))
        # Orders entered by hand may name nobody.
        return rows.where(entry.key != (0 if isinstance(ledger, StoredLedger) else "")).group_by(entry.key)


def _group_sums(buyer: Any) -> list[Expression]:
    return [
        func.count().label("buyers"),
        func.count(case((buyer.orders_count > 1, 1))).label("repeating"),
        func.sum(buyer.orders_count).label("orders"),
        exact_sum(buyer.total_spend).label("spend"),
    ]


def _loyalty(buyers: int, repeating: int) -> JsonObject:
    return {
        "customers_count": buyers,
        "repeat_customers": repeating,
        "repeat_rate": _share(repeating, buyers),
    }


def _share(part: int, whole: int | Decimal) -> float | None:
    share = percent(part, whole)
    return None if share is None else float(share)


def _ratio(amount: object, count: int | Decimal) -> Decimal:
    return as_decimal(amount) / (count or 1)


def _month_number(day: str) -> int:
    return int(day[:4]) * 12 + int(day[5:7]) - 1


def _month_text(number: int) -> str:
    return f"{number // 12}-{number % 12 + 1:02}"


def _stored_people(shop: Shop, latest_orders: Mapping[Any, int | None]) -> dict[object, JsonObject]:
    wanted = select(customers).where(customers.c.customer_id.in_(list(latest_orders)))
    return {
        person["customer_id"]: {
            "customer_id": person["user_id"] or 0,
            "name": full_name(person["first_name"], person["last_name"]),
            "email": person["email"] or "",
        }
        for person in shop.db.rows(wanted)
    }


def _people_from_orders(shop: Shop, latest_orders: Mapping[Any, int | None]) -> dict[object, JsonObject]:
    """Each as on their latest order."""
    keys = {order_id: key for key, order_id in latest_orders.items() if order_id}
    orders = order_details(shop, list(keys), ["customer_id", "customer_name", "billing_email"])
    accounts = {}
    if shop.version >= (10, 2):
        addresses = users.c.user_email.in_([order["billing_email"] for order in orders])
        wanted = select(users.c.ID, users.c.user_email).where(addresses, shop.is_member)
        accounts = {user["user_email"].lower(): user["ID"] for user in shop.db.rows(wanted)}
    return {
        keys[order["id"]]: {
            "customer_id": order["customer_id"] or accounts.get(order["billing_email"].lower(), 0),
            "name": order["customer_name"],
            "email": order["billing_email"],
        }
        for order in orders
    }
