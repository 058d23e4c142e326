"""How far the Analytics tables are behind the orders."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import func

from phpclaw_admin.sites.dates import as_datetime
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.tools.woocommerce.shop import Shop
from phpclaw_admin.tools.woocommerce.tables import order_stats


@dataclass(frozen=True)
class AnalyticsLag:
    #: Orders with a status that Analytics counts, which it has not imported.
    missing_orders: int
    #: When the oldest of them was placed, in UTC.
    oldest_missing: datetime | None
    #: The tables are missing, or hold no order at all.
    is_empty: bool


def analytics_lag(db: SiteReader) -> AnalyticsLag:
    return lag_between(Shop(db), None, None)


def lag_between(shop: Shop, start: datetime | None, end: datetime | None) -> AnalyticsLag:
    """For the orders placed from `start` and before `end`, both in UTC."""
    orders = shop.orders()
    missing = orders.select(func.count().label("orders"), func.min(orders["date_created"]).label("oldest"))
    missing = missing.where(shop.is_counted(orders), orders.dated("date_created", start, end))
    if shop.analytics_columns:
        missing = missing.outerjoin(order_stats, order_stats.c.order_id == orders.id)
        missing = missing.where(order_stats.c.order_id.is_(None))
    (found,) = shop.db.rows(missing)
    return AnalyticsLag(found["orders"], as_datetime(found["oldest"]), not shop.analytics_columns)
