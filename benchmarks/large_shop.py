"""Each shop tool on a large generated shop in MariaDB, beside hand-written SQL for the same answer.

Loading the million orders takes most of the time.
"""

import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial

import pymysql
from sqlalchemy import make_url

from benchmarks.harness import Row
from benchmarks.large_shop_sql import Work, works
from phpclaw_admin.demo.shop import add_shop
from phpclaw_admin.demo.wordpress import install_wordpress
from phpclaw_admin.demo.wordpress_writer import WordPressWriter
from phpclaw_admin.demo.writer import SiteWriter
from phpclaw_admin.sites.spec import SiteSpec
from phpclaw_admin.tools.woocommerce import TOOLS
from tests.support.servers import MariaDB
from tests.support.sites import NOW, toolbox_on

TARGET = "≤ 1.5× + 10 ms"
#: Orders, and whether they are in HPOS.
SHOPS = ((100_000, False), (100_000, True), (1_000_000, True))
QUICK_SHOPS = ((5_000, False), (5_000, True), (20_000, True))


def run(quick: bool) -> list[Row]:
    """The last row is in KiB, not milliseconds: the largest shop's peak memory beside the next one's."""
    measurements, peaks = [], []
    with MariaDB("--innodb-buffer-pool-size=4G") as server:
        for orders, hpos in QUICK_SHOPS if quick else SHOPS:
            database = server.create_database()
            spec = load_shop(server.url(database), orders, hpos)
            measurements += measure(spec, f"{orders:,} orders, {'HPOS' if hpos else 'posts'}", hpos)
            peaks.append((orders, peak_kib(spec, hpos)))
            server.sql(f"DROP DATABASE {database}")
    (fewer, lower), (most, peak) = peaks[-2:]
    return [*measurements, (f"Peak memory in KiB, {most:,} orders beside {fewer:,}", peak, lower, "flat")]


def load_shop(url: str, orders: int, hpos: bool) -> SiteSpec:
    with SiteWriter(url, "wp_") as rows:
        site = WordPressWriter(rows, "https://shop.example.com", "Europe/London")
        install_wordpress(site, "Large shop", NOW.date())
        add_shop(site, NOW.date(), orders=orders, hpos=hpos)
        site.finish()
    with connect(url) as connection, connection.cursor() as cursor:
        cursor.execute("SHOW TABLES")
        cursor.execute("ANALYZE TABLE " + ", ".join(name for (name,) in cursor.fetchall()))
    return SiteSpec("large", "wordpress", url, "wp_", time_limit=300)


def measure(spec: SiteSpec, shop: str, hpos: bool) -> Iterator[Row]:
    with connect(spec.database_url) as connection, connection.cursor() as cursor:

        def by_hand(work: Work) -> None:
            for statement in work.sql:
                cursor.execute(statement)
                cursor.fetchall()

        for work in works(hpos):
            ours, beside = best_of(partial(call, spec, work), partial(by_hand, work))
            yield f"{work.tool}, {work.label} ({shop})", ours, beside, TARGET


def peak_kib(spec: SiteSpec, hpos: bool) -> float:
    """The most that Python holds at once while every tool runs."""
    tracemalloc.start()
    for work in works(hpos):
        call(spec, work)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1024


def call(spec: SiteSpec, work: Work) -> None:
    outcome = toolbox_on(spec, TOOLS).run(work.tool, work.arguments)
    if not outcome.success:
        raise RuntimeError(f"{work.tool} failed: {outcome.envelope['error']}")


def best_of(*jobs: Callable[[], None]) -> list[float]:
    """Each job's quickest of four turns, in milliseconds. The first turn also warms the caches."""
    best = [float("inf")] * len(jobs)
    for _ in range(4):
        for index, job in enumerate(jobs):
            started = time.perf_counter()
            job()
            best[index] = min(best[index], (time.perf_counter() - started) * 1000)
    return best


def connect(url: str) -> "pymysql.Connection[pymysql.cursors.Cursor]":
    place = make_url(url)
    return pymysql.connect(**place.translate_connect_args(username="user"), autocommit=True)
