"""100 sites on one MariaDB, all due at once as after downtime, checked by two workers of `phpclaw serve`.

Each site has an alert for everything but a pinned question. The server's own high-water mark of connections
is the figure.
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import func, select

from benchmarks.harness import Row
from benchmarks.large_shop import connect
from benchmarks.many_sites import IDLE_SECONDS, LIMIT, SITES, prepare
from phpclaw_admin.core.console import create_core_app
from phpclaw_admin.store.database import db
from phpclaw_admin.store.site_history import SiteReading
from phpclaw_admin.store.users import get_user
from phpclaw_admin.store.watch_models import Alert, Delivery, Job
from phpclaw_admin.watch.alerts import save_alert
from phpclaw_admin.watch.conditions import KINDS, QUESTION
from phpclaw_admin.watch.destinations import add_destination
from tests.support.local_http import LocalServer
from tests.support.processes import Terminal
from tests.support.servers import MariaDB


def run(quick: bool) -> list[Row]:
    count = 20 if quick else SITES
    with (
        MariaDB("--max-connections=151") as database,
        TemporaryDirectory() as folder,
        LocalServer(lambda exchange: exchange.reply()) as webhook,
    ):
        prepare(home := Path(folder, "home"), webhook.origin, database, count)
        # The mark starts afresh with the server.
        database.stop()
        database.start()
        with create_core_app({"PHPCLAW_HOME": home}).app_context():
            where = add_destination("Hook", webhook.origin).id
            save_alert(Alert(), "All", get_user("admin"), None, KINDS.keys() - {QUESTION}, where)
            with (
                connect(database.url("mysql")).cursor() as watcher,
                Terminal(home).serve("--workers", "2"),
            ):
                started = time.perf_counter()
                while rows_where(Job.kind == "check", Job.ran_at.is_not(None)) < count:
                    time.sleep(1)
                seconds = time.perf_counter() - started
                watcher.execute("SHOW GLOBAL STATUS LIKE 'Max_used_connections'")
                most = int(watcher.fetchall()[0][1]) - 1
                time.sleep(IDLE_SECONDS)
            answered = rows_where(SiteReading.answered_at.is_not(None))
            made = rows_where(Delivery.id > 0)
    subject = f"Watching {count} sites on one server"
    return [
        (f"{subject}: sites that answered", answered, count, "1×"),
        (f"{subject}: checking them all (s)", seconds, 3600, "≤ 1×"),
        (f"{subject}: most connections from two workers", most, LIMIT, "≤ 1×"),
        (f"{subject}: summaries that arrived, of those made", len(webhook.received), made, "1×"),
    ]


def rows_where(*conditions: object) -> int:
    found = db.session.scalar(select(func.count()).where(*conditions))
    db.session.commit()
    return found
