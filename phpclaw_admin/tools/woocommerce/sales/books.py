"""Choose the ledger that answers for a span, so that two currencies are never added together."""

from dataclasses import dataclass, field
from functools import partial

from sqlalchemy import func, select

from phpclaw_admin.tools.results import Result
from phpclaw_admin.tools.woocommerce.lag import lag_between
from phpclaw_admin.tools.woocommerce.order_store import ORDER, REFUND, Condition, OrderRows
from phpclaw_admin.tools.woocommerce.sales.ledger import Ledger, StoredLedger, stats
from phpclaw_admin.tools.woocommerce.sales.periods import Span
from phpclaw_admin.tools.woocommerce.sales.rebuilt import RebuiltLedger
from phpclaw_admin.tools.woocommerce.shop import Shop
from phpclaw_admin.tools.woocommerce.tables import order_stats


@dataclass
class Books:
    #: What the Analytics screen shows, or would show once filled.
    main: Ledger
    #: A ledger for each currency, the shop's own first. Empty if every order is in the shop's own.
    by_currency: list[Ledger] = field(default_factory=list)
    #: Analytics adds amounts in different currencies as if they were in one.
    is_mixed: bool = False
    #: Orders placed in the span that the stored ledger lacks.
    missing_orders: int = 0

    @property
    def unmixed(self) -> list[Ledger]:
        """Ledgers that together cover every order, each in one currency."""
        is_converted = isinstance(self.main, StoredLedger) and not self.is_mixed
        return [self.main] if is_converted or not self.by_currency else self.by_currency

    def warn(self, result: Result) -> None:
        if isinstance(self.main, RebuiltLedger):
            message = "Analytics holds no orders for these dates, so its rules were applied to the orders."
            result.warn("ANALYTICS_UNAVAILABLE", message)
        elif self.missing_orders:
            result.warn(
                "ANALYTICS_BEHIND",
                f"Analytics has not imported {self.missing_orders} of the orders placed on these dates, "
                "so they are left out. wc_report with reconcile names them.",
            )


def open_books(shop: Shop, span: Span, date_basis: str) -> Books:
    if date_basis not in shop.analytics_columns:
        return books_from_orders(shop, span, date_basis)
    stored = StoredLedger(shop)
    counted = stored.counted(span, stats[date_basis])
    order = shop.orders()
    in_other_currencies = (
        select(order["currency"].label("code"))
        .join_from(order_stats, order.source, order.id == stats.order_id)
        .where(counted, _is_foreign(shop, order))
    )
    currencies = in_other_currencies.distinct()
    lag = partial(lag_between, shop, *span.utc(shop.zone))
    shop.db.prefetch(lag, partial(shop.db.rows, currencies))
    missing = lag().missing_orders
    if missing and not shop.db.rows(select(stats.order_id).where(counted).limit(1)):
        return books_from_orders(shop, span, date_basis)
    foreign = [row["code"] for row in shop.db.rows(currencies)]
    # Currency plugins convert as Analytics imports, which shows as a total unlike the order's own.
    unconverted = (stats.total_sales != 0) & (func.abs(stats.total_sales - order.amount("total")) < 0.000001)
    is_mixed = bool(foreign and shop.db.rows(in_other_currencies.where(unconverted).limit(1)))
    return Books(stored, _ledgers(shop, foreign), is_mixed, missing)


def books_from_orders(shop: Shop, span: Span, date_basis: str) -> Books:
    order = shop.orders()
    codes = select(order["currency"].label("code")).select_from(order.source).distinct()
    foreign = codes.where(order.type.in_((ORDER, REFUND)), _is_foreign(shop, order))
    # An order may be paid long after it was placed, so every earlier order is a candidate.
    start, end = span.utc(shop.zone)
    placed = order.dated("date_created", start if date_basis == "date_created" else None, end)
    ledgers = _ledgers(shop, [row["code"] for row in shop.db.rows(foreign.where(placed))])
    return Books(ledgers[0] if ledgers else RebuiltLedger(shop), ledgers)


def side_by_side(*periods: Books, alike: bool = False) -> list[tuple[Ledger, ...]]:
    """For each currency that any period has, the shop's own first, a ledger for each period.

    With `alike` they are of one kind, for the two kinds tell customers and coupons apart differently.
    """
    shop, mains = periods[0].main.shop, tuple(books.main for books in periods)
    is_plain = all(books.unmixed == [books.main] for books in periods)
    if is_plain and not (alike and len({ledger.source for ledger in mains}) > 1):
        return [mains]
    foreign = {ledger.currency for books in periods for ledger in books.by_currency[1:]}
    return [(ledger,) * len(periods) for ledger in _ledgers(shop, list(foreign)) or [RebuiltLedger(shop)]]


def _is_foreign(shop: Shop, order: OrderRows) -> Condition:
    return order.having("currency", lambda code: code.not_in((shop.currency, "")))


def _ledgers(shop: Shop, foreign: list[str]) -> list[Ledger]:
    return [RebuiltLedger(shop, code) for code in (shop.currency, *sorted(foreign))] if foreign else []
