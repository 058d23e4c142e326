"""A page of orders through the connector, beside WooCommerce's own REST route over the same slow link.

PHPCLAW_TEST_WORDPRESS names a WordPress with WooCommerce, which is copied, and PHPCLAW_TEST_DATA the test
sites. A proxy adds 50 ms to each request. WooCommerce has a warm opcache, is asked for the same fields only,
and is spared checking a password. Each figure is a median.
"""

import json
import os
import sys
from collections.abc import Callable
from itertools import cycle
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from urllib.request import urlopen

from benchmarks.harness import Row
from phpclaw_admin.sites.connector.pairing import Pairing
from phpclaw_admin.tools.woocommerce.order_store import STATUSES
from tests.support.connectors import OPCACHE, activate_in_wordpress, connected, envelope_of, proxied
from tests.support.real_cms import real_site
from tests.support.servers import MariaDB
from tests.support.sites import load_site
from tests.support.wordpress import WordPress

TARGET = "≤ 1.5×"
DELAY_SECONDS = 0.05
#: WooCommerce's own default leaves out the drafts, which our list has.
_ROUTE = (
    f"/?rest_route=/wc/v3/orders&status={','.join(STATUSES)}&per_page=10"
    "&_fields=id,status,total,currency,date_created&offset="
)


def run(quick: bool) -> list[Row]:
    if not os.environ.get("PHPCLAW_TEST_WORDPRESS"):
        print("connector: not run, as PHPCLAW_TEST_WORDPRESS names no WooCommerce install", file=sys.stderr)
        return []
    with MariaDB() as server, TemporaryDirectory() as scratch, proxied(scratch, *OPCACHE) as proxy:
        loaded, folder = load_site("shop-hpos", server, scratch), Path(scratch)
        real_site(loaded, folder, proxy.origin)
        (folder / "wp-content/mu-plugins/sign-in.php").write_text(
            "<?php add_filter('determine_current_user', fn() => 1, 99);"
        )
        pairing = Pairing("wordpress", proxy.origin)
        activate_in_wordpress(WordPress(folder, server, loaded.database, f"127.0.0.1:{proxy.port}"), pairing)
        spec = connected(pairing)
        proxy.delay = DELAY_SECONDS

        def ours(offset: int) -> list[int]:
            return [
                row["id"] for row in envelope_of(spec, "wc_get_orders", {"offset": offset})["data"]["orders"]
            ]

        def theirs(offset: int) -> list[int]:
            with urlopen(f"{proxy.origin}{_ROUTE}{offset}") as response:
                return [row["id"] for row in json.load(response)]

        if ours(0) != theirs(0):
            raise RuntimeError(f"We gave the orders {ours(0)}, but WooCommerce {theirs(0)}")
        rounds = 7 if quick else 60
        return [
            (f"Orders through the connector, {work}", *_medians(ours, theirs, offsets, rounds), TARGET)
            for work, offsets in (
                ("a new page each time", range(10, 300, 10)),
                ("the same page again", range(1)),
            )
        ]


def _medians(
    ours: Callable[[int], object], theirs: Callable[[int], object], offsets: range, rounds: int
) -> tuple[float, float]:
    times: tuple[list[float], list[float]] = [], []
    for offset, _ in zip(cycle(offsets), range(rounds), strict=False):
        for work, taken in zip((ours, theirs), times, strict=True):
            started = perf_counter()
            work(offset)
            taken.append((perf_counter() - started) * 1000)
    return median(times[0]), median(times[1])
