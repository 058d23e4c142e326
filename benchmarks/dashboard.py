"""The Dashboard with 100 sites, beside itself with 3.

A figure is the median processor time of a signed-in request to the whole app, with the two sizes
asked in turn. Every site has been read, a third are shops, and a third have been broken into.
"""

import statistics
import tempfile
import time
from dataclasses import replace
from datetime import date
from pathlib import Path

from flask import Flask
from sqlalchemy import insert

from benchmarks.harness import Row
from phpclaw_admin.app import create_app
from phpclaw_admin.demo.break_in import break_in
from phpclaw_admin.demo.sites import build_demo_sites
from phpclaw_admin.sites.spec import SiteSpec
from phpclaw_admin.store.database import close_connections, db
from phpclaw_admin.store.site_history import SiteReading, find_reading
from phpclaw_admin.store.sites import save_site
from phpclaw_admin.store.users import create_user
from phpclaw_admin.watch.findings import digest_of
from phpclaw_admin.watch.readings import read_site
from tests.support.console import PASSWORD
from tests.support.sessions import visitor

SIZES = (100, 3)
ROLES = ("administrator", "manager")


def run(quick: bool) -> list[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        specs = build_demo_sites(folder / "sites", date.today())
        break_in(specs[0])
        apps = [console_with(count, folder / str(count), specs) for count in SIZES]
        rows = [
            (f"Dashboard, 100 sites beside 3, {role} (ms)", *measure(apps, role, 5 if quick else 100), "≤ 2×")
            for role in ROLES
        ]
        for app in apps:
            with app.app_context():
                close_connections()
    return rows


def console_with(count: int, home: Path, specs: list[SiteSpec]) -> Flask:
    """The first three are read, and the others get copies of their results."""
    app = create_app({"PHPCLAW_HOME": home})
    with app.app_context():
        for number in range(count):
            site = save_site(replace(specs[number % 3], name=f"site-{number}"), f"Site {number}")
            if number < 3:
                read_site(site.id)
                continue
            first = find_reading(number % 3 + 1)
            copy = {column.name: getattr(first, column.name) for column in SiteReading.__table__.c}
            own = {"site_id": site.id, "spec_digest": digest_of(site.sealed_spec)}
            db.session.execute(insert(SiteReading).values(copy | own))
        for role in ROLES:
            create_user(role, PASSWORD, role, ["*"])
    return app


def measure(apps: list[Flask], username: str, rounds: int) -> tuple[float, float]:
    clients = [visitor(app, username) for app in apps]
    times: list[list[float]] = [[], []]
    for _ in range(rounds + 1):
        for client, own in zip(clients, times, strict=True):
            started = time.process_time()
            page = client.get("/").text
            own.append((time.process_time() - started) * 1000)
            assert "out of stock" in page or "stats-cdn" in page
    return statistics.median(times[0][1:]), statistics.median(times[1][1:])
