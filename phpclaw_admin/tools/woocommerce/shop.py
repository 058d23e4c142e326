"""A shop's settings, read as WooCommerce reads them."""

import re
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Decimal

from babel.numbers import get_currency_precision, is_currency
from sqlalchemy import func, literal, select, text, true

from phpclaw_admin.sites.expressions import as_decimal
from phpclaw_admin.sites.phpvalues import php_array
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.tools.woocommerce.base import equals_any_case
from phpclaw_admin.tools.woocommerce.order_store import (
    DISCARDED,
    ORDER,
    STATUSES,
    Condition,
    Expression,
    OrderRows,
    PostRows,
    order_rows,
    shown_status,
)
from phpclaw_admin.tools.woocommerce.tables import order_stats
from phpclaw_admin.tools.wordpress.roles import is_member

DATE_BASES = ("date_paid", "date_created", "date_completed")
_FEW_ORDERS = 1000
_MOST_DECIMALS = 8
_OPTIONS = (
    "start_of_week",
    "woocommerce_analytics_uses_old_full_refund_data",
    "woocommerce_currency",
    "woocommerce_custom_orders_table_enabled",
    "woocommerce_date_type",
    "woocommerce_db_version",
    "woocommerce_excluded_report_order_statuses",
    "woocommerce_notify_low_stock_amount",
    "woocommerce_notify_no_stock_amount",
    "woocommerce_price_num_decimals",
    "woocommerce_version",
)


class Shop:
    def __init__(self, db: SiteReader) -> None:
        self.db = db
        self.zone = db.profile.timezone
        self._options = db.options(*_OPTIONS)
        self.currency = self._option("currency") or "USD"
        self.decimals = min(self._number("woocommerce_price_num_decimals", 2), _MOST_DECIMALS)
        self.uses_hpos = self._option("custom_orders_table_enabled") == "yes"
        self.order_storage = "hpos" if self.uses_hpos else "legacy_posts"
        self.version = _version(self._option("version") or self._option("db_version"))
        #: As `date.weekday` numbers it; WordPress starts from Sunday.
        self.first_weekday = (self._number("start_of_week", 1) - 1) % 7
        self.low_stock_amount = max(self._number("woocommerce_notify_low_stock_amount", 2), 1)
        self.no_stock_amount = self._number("woocommerce_notify_no_stock_amount", 0)
        self._analytics_columns: frozenset[str] | None = None
        self._used_statuses: list[str] | None = None

    def orders(self, alias: str = "orders", currency: str | None = None) -> OrderRows:
        return order_rows(self.uses_hpos, alias, self.decimals_of(currency))

    def decimals_of(self, currency: str | None) -> int:
        """The shop's setting is for its own currency. Any other has its own smallest coin."""
        if not currency or currency == self.currency:
            return self.decimals
        return get_currency_precision(currency) if is_currency(currency) else _MOST_DECIMALS

    def placed_by(self, user_id: int) -> Condition:
        # Post meta is text, and SQLite never finds a number equal to text.
        stored = user_id if self.uses_hpos else str(user_id)
        return self._of_one_customer("customer_id", lambda value: value == stored)

    def billed_to(self, email: str) -> Condition:
        return self._of_one_customer("billing_email", lambda value: equals_any_case(value, email, self.db))

    def _of_one_customer(self, field: str, test: Callable[[Expression], Condition]) -> Condition:
        """Post meta has no index by value, so a server expects many matches and would read every order."""
        orders = self.orders()
        if isinstance(orders, PostRows):
            found = self.db.rows(orders.owners(field, test).limit(_FEW_ORDERS))
            if len(found) < _FEW_ORDERS:
                return orders.id.in_([row["post_id"] for row in found])
        return orders.having(field, test)

    @property
    def is_member(self) -> Condition:
        """A condition on users. A network shares them, and other blogs' are not ours to see."""
        return is_member(self.db) if "multisite" in self.db.profile.features else true()

    def currency_of(self, orders: OrderRows) -> Expression:
        return func.coalesce(func.nullif(orders["currency"], ""), self.currency)

    def rounded(self, amount: object, currency: str | None = None) -> Decimal:
        """To the currency's smallest coin, or finer if the shop's own prices are."""
        digits = max(get_currency_precision(currency or self.currency), self.decimals_of(currency))
        # Adding zero turns -0.00 into 0.00.
        return as_decimal(amount).quantize(Decimal(10) ** -digits, ROUND_HALF_UP) + 0

    def price(self, amount: object, currency: str | None = None) -> str:
        return f"{self.rounded(amount, currency):f}"

    @property
    def splits_full_refunds(self) -> bool:
        """Whether Analytics books refunds by the rules that came with 10.2."""
        data_version = min(_version(self._option("db_version")) or self.version, self.version)
        return data_version >= (10, 2) and self._option("analytics_uses_old_full_refund_data") in ("", "no")

    @property
    def nets_earlier_refunds(self) -> bool:
        """From 11.1 a full refund books only what earlier refunds left."""
        return self.splits_full_refunds and self.version >= (11, 1)

    @property
    def analytics_columns(self) -> frozenset[str]:
        """The columns of `wc_order_stats`; none if it is missing or empty."""
        if self._analytics_columns is None:
            any_row = select(text("*")).select_from(order_stats).limit(1)
            sample = self.db.rows(any_row) if self.db.has_table("wc_order_stats") else []
            self._analytics_columns = frozenset(sample[0] if sample else ())
        return self._analytics_columns

    @property
    def date_basis(self) -> str:
        chosen = self._option("date_type")
        # Releases that came before the setting know only the creation date.
        has_choice = (
            "date_paid" in self.analytics_columns if self.analytics_columns else self.version >= (7, 5)
        )
        if not has_choice:
            return "date_created"
        return chosen if chosen in DATE_BASES else "date_paid"

    @property
    def excluded_statuses(self) -> list[str]:
        """The statuses that Analytics leaves out, without their prefix."""
        setting = self._options.get("woocommerce_excluded_report_order_statuses")
        chosen = ("pending", "failed", "cancelled") if setting is None else php_array(setting).values()
        names = [shown_status(str(name)) for name in chosen]
        return list(dict.fromkeys([*names, "checkout-draft", *DISCARDED]))

    def counts(self, status: Expression) -> Condition:
        """Whether Analytics counts an order with this stored status."""
        left_out = [*(f"wc-{name}" for name in self.excluded_statuses), *DISCARDED]
        # Given NOT IN, MariaDB takes the index on status, which nearly every row passes, over that on date.
        return status.in_(left_out) == literal(0)

    def is_counted(self, orders: OrderRows) -> Condition:
        """The same for orders. Naming the statuses lets the server use its index on status and date."""
        used, excluded = self._statuses_in_use(), self.excluded_statuses
        return orders.status.in_([name for name in used if shown_status(name) not in excluded])

    def is_sale(self, orders: OrderRows) -> Condition:
        """Whether WooCommerce adds its items to a product's sales. Analytics' settings have no say."""
        unsold = ("pending", "failed", "cancelled", "checkout-draft", "draft", *DISCARDED)
        return orders.status.in_(
            [name for name in self._statuses_in_use() if shown_status(name) not in unsold]
        )

    def is_paid(self, orders: OrderRows) -> Condition:
        """Only its code says which statuses a plugin calls paid, so for those the date of payment tells."""
        is_custom = orders.status.not_in([f"wc-{name}" for name in STATUSES])
        paid_since = is_custom & orders["date_paid"].is_not(None)
        return orders.status.in_(("wc-processing", "wc-completed")) | paid_since

    def statuses(self) -> list[str]:
        """WooCommerce's own, then those that plugins have given to orders."""
        custom = (shown_status(name) for name in self._statuses_in_use() if name and name not in DISCARDED)
        return list(dict.fromkeys([*STATUSES, *custom]))

    def _statuses_in_use(self) -> list[str]:
        if self._used_statuses is None:
            rows = self.orders()
            # With no WHERE the server skips through the index, instead of reading all of it.
            used = self.db.rows(select(rows.type.label("type"), rows.status.label("status")).distinct())
            self._used_statuses = sorted(row["status"] or "" for row in used if row["type"] == ORDER)
        return self._used_statuses

    def _option(self, name: str) -> str:
        return (self._options.get(f"woocommerce_{name}") or "").strip()

    def _number(self, name: str, default: int) -> int:
        stored = self._options.get(name)
        return default if stored is None else max(int(as_decimal(stored)), 0)


def _version(release: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d{1,6}", release)[:2]))
