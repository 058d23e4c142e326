"""Each page with 100,000 conversations and a million messages, beside itself with a hundredth of that.

The store is SQLite, with 20 sites, 25 users and two years of history at both sizes. A figure is the median
processor time of a signed-in request to the whole app, with the two sizes asked in turn.
"""

import statistics
import tempfile
import time
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

from flask import Flask
from flask.testing import FlaskClient

from benchmarks.harness import Row
from benchmarks.history import MODELS, History
from phpclaw_admin.app import create_app
from phpclaw_admin.demo.sites import build_demo_sites
from phpclaw_admin.sites.spec import SiteSpec
from phpclaw_admin.store.database import close_connections
from phpclaw_admin.store.prices import save_price
from phpclaw_admin.store.sites import save_site
from phpclaw_admin.store.users import caller_for, create_user
from tests.support.console import PASSWORD
from tests.support.sessions import visitor

CONVERSATIONS, QUICK_CONVERSATIONS = 100_000, 5000
SITES = [f"site-{number}" for number in range(20)]
#: The administrator of everything, the administrator of three sites, and a manager of five.
ADMIN, SITE_ADMIN, MANAGER = "admin", "site-admin", "manager-0"
_LAST_YEAR = date.today() - timedelta(days=400)
_LIST = "/chat/conversations?whose=everyone"

PAGES = (
    ("Dashboard", ADMIN, "/"),
    ("Dashboard, some sites", SITE_ADMIN, "/"),
    ("Dashboard, one's own", MANAGER, "/"),
    ("Chat", ADMIN, "/chat"),
    ("A conversation", ADMIN, f"/chat/{40:026}"),
    ("Chat list, everyone's", ADMIN, _LIST),
    ("Chat list, some sites", SITE_ADMIN, _LIST),
    ("Chat list, one's own", MANAGER, "/chat/conversations"),
    ("Search, a common word", ADMIN, f"{_LIST}&search=sales"),
    ("Search, a rare word", ADMIN, f"{_LIST}&search=order+4711"),
    ("Search, no match", ADMIN, f"{_LIST}&search=zebra"),
    ("Search, common words that never meet", ADMIN, f"{_LIST}&search=sales+plugins"),
    ("Search, some sites", SITE_ADMIN, f"{_LIST}&search=sales"),
    ("Search, one's own", MANAGER, "/chat/conversations?search=sales"),
    ("Search, one's own, a rare word", MANAGER, "/chat/conversations?search=4711"),
    ("Analytics, 30 days", ADMIN, "/analytics"),
    ("Analytics, 90 days", ADMIN, "/analytics?range=90"),
    ("Analytics, 365 days", ADMIN, "/analytics?range=365"),
    ("Analytics, one site", ADMIN, "/analytics?site=site-3"),
    ("Analytics, some sites", SITE_ADMIN, "/analytics"),
    ("Analytics, some sites, 365 days", SITE_ADMIN, "/analytics?range=365"),
    ("Analytics, one's own", MANAGER, "/analytics"),
    ("Model prices", ADMIN, "/analytics/prices"),
    ("Audit log", ADMIN, "/audit"),
    ("Audit log, oldest page", ADMIN, "/audit?before=60"),
    ("Audit log, a year back", ADMIN, f"/audit?to={_LAST_YEAR}"),
    ("Audit log, failures", ADMIN, "/audit?outcome=failed"),
    ("Audit log, by site and tool", ADMIN, "/audit?site=site-3&tool=wp_query"),
    ("Audit log, some sites", SITE_ADMIN, "/audit"),
    ("Audit log, one's own", MANAGER, "/audit"),
    *((path.strip("/").capitalize(), ADMIN, path) for path in ("/guide", "/about", "/health")),
    *((path.strip("/").capitalize(), ADMIN, path) for path in ("/sites", "/users", "/settings")),
)


def run(quick: bool) -> list[Row]:
    size = QUICK_CONVERSATIONS if quick else CONVERSATIONS
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        specs = build_demo_sites(folder / "sites", date.today())
        apps = [console_with(count, folder / str(count), specs) for count in (size, size // 100)]
        rows = measure(apps, rounds=3 if quick else 15)
        for app in apps:
            with app.app_context():
                close_connections()
    return rows


def console_with(conversations: int, home: Path, specs: list[SiteSpec]) -> Flask:
    app = create_app({"PHPCLAW_HOME": home})
    with app.app_context():
        for number, name in enumerate(SITES):
            save_site(replace(specs[number % len(specs)], name=name), name)
        users = [
            create_user(ADMIN, PASSWORD, "administrator", ["*"]),
            create_user(SITE_ADMIN, PASSWORD, "administrator", SITES[:3]),
            *(create_user(f"manager-{n}", PASSWORD, "manager", SITES[n % 4 :: 4]) for n in range(23)),
        ]
        for model, price in zip(MODELS, ("3", "0.25"), strict=False):
            save_price(model, price, "10")
        History([caller_for(user) for user in users], SITES).write(conversations)
    return app


def measure(apps: list[Flask], rounds: int) -> list[Row]:
    clients = {user: [visitor(app, user) for app in apps] for user in (ADMIN, SITE_ADMIN, MANAGER)}
    rows = []
    for work, user, path in PAGES:
        _warm_up, *times = ([_timed(client, path) for client in clients[user]] for _ in range(rounds + 1))
        large, small = map(statistics.median, zip(*times, strict=True))
        rows.append((f"{work} (ms)", large, small, "≤ 3×"))
    return rows


def _timed(client: FlaskClient, path: str) -> float:
    started = time.process_time()
    response = client.get(path)
    assert response.status_code == 200, f"{path}: {response.status}"
    return (time.process_time() - started) * 1000
