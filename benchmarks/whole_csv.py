"""A card's sorted CSV of 100,000 rows, beside one of a tenth of that: peak memory, and processor time a row.

The site is a SQLite shop. Each file is made by its own process, whose whole memory is counted (on Linux).
"""

import sqlite3
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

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
        home = Path(folder, "home")
        with create_app({"PHPCLAW_HOME": home}).app_context():
            create_user("admin", PASSWORD, "administrator", ["*"])
            for count in (most, most // 10):
                _add_shop(Path(folder, f"shop-{count}.db"), count)
            close_connections()
        rows: list[Row] = []
        with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
            for call in CALLS:
                large, small = (
                    pool.submit(_measure, home, count, *call).result() for count in (most, most // 10)
                )
                rows.append((f"CSV of {call[0]}, peak MB", large[0], small[0], "at most 1.25×"))
                rows.append((f"CSV of {call[0]}, µs a row", large[1], small[1], "at most 1.5×"))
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


def _measure(home: Path, count: int, tool: str, key: str, arguments: JsonObject) -> tuple[float, float]:
    app = create_app({"PHPCLAW_HOME": home})
    with app.test_request_context():
        outcome = open_scope(CONSOLE, "web", f"shop-{count}").run_tool(tool, arguments)
        form = {"result": build_card(tool, arguments, outcome).packed}
    client = visitor(app, "admin")
    started = time.process_time()
    with client.post(f"/cards/csv?table={key}&sort=total", data=form) as response:
        assert sum(piece.count(b"\n") for piece in response.iter_encoded()) == count + 1
    seconds = time.process_time() - started
    # getrusage would count the parent's peak too.
    peak = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    return int(peak) / 1024, seconds * 1e6 / count
