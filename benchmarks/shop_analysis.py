"""wc_analyze for one month by each dimension, on a million orders, beside hand-written SQL.

Both sides give net sales (or taxes) and orders for each row and in total, and check whether Analytics lacks
any order or holds another currency. Loading the shop takes most of the time, so it can be kept in a folder:

    python -m benchmarks.shop_analysis FOLDER [DIMENSION...]
"""

import argparse
import tracemalloc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import Row, report
from benchmarks.large_shop import best_of, call, connect, load_shop
from benchmarks.large_shop_sql import COUNTED, NOVEMBER, Work, between, checks, exact
from phpclaw_admin.sites.spec import SiteSpec
from tests.support.servers import MariaDB, Server

ORDERS, QUICK_ORDERS = 1_000_000, 20_000
_MONTH = f"WHERE s.status {COUNTED} AND {between('s.date_paid', *NOVEMBER)}"
_OWN = "IF(s.parent_id, s.parent_id, s.order_id)"
_SUMS = f"{exact('net_total')} net, SUM(s.parent_id = 0)"
_TOTALS = f"SELECT {_SUMS} FROM wp_wc_order_stats s {_MONTH}"
_LINES = "wp_wc_order_stats s JOIN wp_wc_order_product_lookup l USING (order_id)"
_LINE_SUMS = f"{exact('product_net_revenue')}, COUNT(DISTINCT IF(product_gross_revenue >= 0, order_id, NULL))"
_BILLING = f"LEFT JOIN wp_wc_order_addresses a ON a.order_id = {_OWN} AND address_type = 'billing'"
_FILED = """SELECT DISTINCT object_id, a.term_id FROM wp_term_relationships JOIN wp_term_taxonomy t
    USING (term_taxonomy_id) JOIN wp_term_taxonomy a ON a.term_id IN (t.term_id, t.parent)
    WHERE t.taxonomy = 'product_cat' AND a.taxonomy = 'product_cat'"""


def _of_orders(key: str, join: str = "") -> list[str]:
    """The totals are the sum of the rows."""
    return [f"SELECT {key} k, {_SUMS} FROM wp_wc_order_stats s {join} {_MONTH} GROUP BY k"]


def _of_lines(key: str, join: str = "") -> list[str]:
    return [f"SELECT {key} k, {_LINE_SUMS} FROM {_LINES} {join} {_MONTH} GROUP BY k", _TOTALS]


def _attributed(key: str) -> list[str]:
    join = (
        f"LEFT JOIN wp_wc_orders_meta m ON m.order_id = {_OWN} AND meta_key = '_wc_order_attribution_{key}'"
    )
    return _of_orders("LEFT(meta_value, 150)", join)


BY_HAND = {
    "day": _of_orders("DATE(date_paid)"),
    "week": _of_orders("YEARWEEK(date_paid, 1)"),
    "month": _of_orders("MONTH(date_paid)"),
    "quarter": _of_orders("QUARTER(date_paid)"),
    "year": _of_orders("YEAR(date_paid)"),
    "weekday": _of_orders("WEEKDAY(date_paid)"),
    "hour": _of_orders("HOUR(date_paid)"),
    "product": _of_lines("product_id"),
    "variation": _of_lines("variation_id"),
    "category": _of_lines("term_id", f"LEFT JOIN ({_FILED}) f ON object_id = product_id"),
    "coupon": [
        *_of_orders("coupon_id", f"LEFT JOIN wp_wc_order_coupon_lookup c ON c.order_id = {_OWN}"),
        _TOTALS,
    ],
    "customer": [
        f"""SELECT t.*, first_name, last_name, email
            FROM ({_of_orders("customer_id")[0]} ORDER BY net DESC LIMIT 50) t
            LEFT JOIN wp_wc_customer_lookup ON customer_id = k""",
        _TOTALS.replace("SELECT", "SELECT COUNT(DISTINCT customer_id),"),
    ],
    "customer_type": _of_orders("returning_customer"),
    "country": _of_orders("LEFT(country, 2)", _BILLING),
    "state": _of_orders("LEFT(CONCAT(country, state), 150)", _BILLING),
    "payment_method": _of_orders("payment_method", f"LEFT JOIN wp_wc_orders o ON o.id = {_OWN}"),
    "shipping_method": _of_orders(
        "LEFT(order_item_name, 150)",
        f"LEFT JOIN wp_woocommerce_order_items i ON i.order_id = {_OWN} AND order_item_type = 'shipping'",
    ),
    "status": _of_orders("s.status"),
    "tax_rate": [
        f"""SELECT tax_rate_id, {exact("total_tax")}, SUM(parent_id = 0) FROM wp_wc_order_stats s
            JOIN wp_wc_order_tax_lookup USING (order_id) {_MONTH} GROUP BY 1""",
        _TOTALS.replace("net_total", "tax_total"),
    ],
    "source": _attributed("source_type"),
    "utm_source": _attributed("utm_source"),
    "utm_medium": _attributed("utm_medium"),
    "utm_campaign": _attributed("utm_campaign"),
    "device": _attributed("device_type"),
}


class _KeptMariaDB(MariaDB):
    """Its data outlives it."""

    def __init__(self, data: Path) -> None:
        super().__init__("--innodb-buffer-pool-size=4G", "--innodb-log-file-size=1G")
        self.data = data

    def __exit__(self, *exception: object) -> None:
        Server.__exit__(self, *exception)

    def _settings(self) -> list[str]:
        return [*super()._settings(), f"--datadir={self.data}"]

    def install(self) -> None:
        self.socket = self.folder / "db.sock"
        if not self.data.exists():
            super().install()


@contextmanager
def kept_shop(folder: Path, orders: int) -> Iterator[SiteSpec]:
    """Loaded into the folder, unless an earlier run finished doing so."""
    folder.mkdir(parents=True, exist_ok=True)
    database = f"shop_{orders}"
    loaded = folder / f"{database}.loaded"
    with _KeptMariaDB(folder.resolve() / "mariadb") as server:
        if not loaded.exists():
            server.sql(f"CREATE OR REPLACE DATABASE {database} CHARACTER SET utf8mb4")
            load_shop(server.url(database), orders, True)
            loaded.touch()
        yield SiteSpec("large", "wordpress", server.url(database), "wp_", time_limit=300)


def run(quick: bool) -> list[Row]:
    with TemporaryDirectory() as folder, kept_shop(Path(folder), QUICK_ORDERS if quick else ORDERS) as spec:
        return list(measure(spec))


def measure(spec: SiteSpec, dimensions: tuple[str, ...] = tuple(BY_HAND)) -> Iterator[Row]:
    """The last row is in KiB: the most that Python holds for a year, beside that for a day."""
    with connect(spec.database_url) as connection, connection.cursor() as cursor:

        def by_hand(work: Work) -> None:
            for statement in work.sql:
                cursor.execute(statement)
                cursor.fetchall()

        for name in dimensions:
            work = _work(name, "last_month")
            ours, beside = best_of(partial(call, spec, work), partial(by_hand, work))
            yield f"wc_analyze, a month by {name}", ours, beside, "≤ 1.5×"
    day, year = (_peak_kib(spec, _work("customer", period)) for period in ("yesterday", "this_year"))
    yield "Peak memory in KiB, a year by customer beside a day", year, day, "flat"


def _work(name: str, period: str) -> Work:
    measures = ["taxes" if name == "tax_rate" else "net_revenue", "orders_count"]
    arguments = {"period": period, "by": [name], "measures": measures}
    return Work("wc_analyze", name, arguments, [*BY_HAND[name], *checks(True, "date_paid", *NOVEMBER)])


def _peak_kib(spec: SiteSpec, work: Work) -> float:
    call(spec, work)
    tracemalloc.start()
    call(spec, work)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1024


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.shop_analysis")
    parser.add_argument("folder", type=Path, help="where the shop is kept for the next run")
    parser.add_argument("dimensions", nargs="*", metavar="dimension", help=", ".join(BY_HAND))
    parser.add_argument("--orders", type=int, default=ORDERS)
    options = parser.parse_args()
    if unknown := set(options.dimensions).difference(BY_HAND):
        parser.error(f"there is no dimension {min(unknown)}")
    with kept_shop(options.folder, options.orders) as shop:
        for row in measure(shop, tuple(options.dimensions or BY_HAND)):
            report([row])
