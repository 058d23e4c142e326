"""A card's CSV of 100,000 rows, beside one of a tenth of that: its peak of Python memory, and its time a row.

The site is a SQLite shop. Memory is traced in a run of its own, since tracing is slow.
"""

import sqlite3
import tempfile
import time
import tracemalloc
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from flask import Flask

from benchmarks.harness import Row
from phpclaw_admin.app import create_app
from phpclaw_admin.caller import CONSOLE
from phpclaw_admin.calls.scope import open_scope
from phpclaw_admin.reports.card import build_card
from phpclaw_admin.store.database import close_connections
from phpclaw_admin.store.sites import save_site
from phpclaw_admin.store.users import create_user
from phpclaw_admin.tools.results import JsonObject
from tests.support.console import PASSWORD
from tests.support.sessions import visitor
from tests.support.shops import order_of, shop_with

_SQL = "SELECT id, status, total_amount AS total, billing_email, date_created_gmt FROM {prefix}wc_orders"
CALLS: tuple[tuple[str, str, JsonObject], ...] = (
    ("wc_get_orders", "orders", {}),
    ("db_query", "rows", {"sql": _SQL}),
)


def run(quick: bool) -> list[Row]:
    most = 10_000 if quick else 100_000
    with tempfile.TemporaryDirectory() as folder:
        app = create_app({"PHPCLAW_HOME": Path(folder, "home")})
        with app.app_context():
            create_user("admin", PASSWORD, "administrator", ["*"])
            for count in (most, most // 10):
                _add_shop(Path(folder, f"shop-{count}.db"), count)
        rows: list[Row] = []
        for call in CALLS:
            large, small = (_measure(app, count, *call) for count in (most, most // 10))
            rows.append((f"CSV of {call[0]}, peak MB", large[0], small[0], "at most 3×"))
            rows.append((f"CSV of {call[0]}, µs a row", large[1], small[1], "at most 1.5×"))
        with app.app_context():
            close_connections()
    return rows


def _add_shop(file: Path, count: int) -> None:
    spec = shop_with(f"sqlite:///{file}", [order_of(10)], hpos=True, analytics=False)
    with closing(sqlite3.connect(file)) as shop, shop:
        shop.row_factory = sqlite3.Row
        first = dict(shop.execute("SELECT * FROM wp_wc_orders").fetchone())
        copies = (
            first
            | {"id": 1000 + n, "total_amount": n * 7919 % 30011 / 100, "billing_email": f"{n}@example.com"}
            for n in range(1, count)
        )
        shop.executemany(f"INSERT INTO wp_wc_orders VALUES ({', '.join(f':{key}' for key in first)})", copies)
    save_site(replace(spec, name=file.stem), file.stem)


def _measure(app: Flask, count: int, tool: str, key: str, arguments: JsonObject) -> tuple[float, float]:
    with app.test_request_context():
        outcome = open_scope(CONSOLE, "web", f"shop-{count}").run_tool(tool, arguments)
        form = {"result": build_card(tool, arguments, outcome).packed}
    client = visitor(app, "admin")

    def download() -> None:
        with client.post(f"/cards/csv?table={key}&sort=total", data=form) as response:
            assert sum(piece.count(b"\n") for piece in response.iter_encoded()) == count + 1

    started = time.process_time()
    download()
    seconds = time.process_time() - started
    tracemalloc.start()
    download()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6, seconds * 1e6 / count
