"""100 sites on one MariaDB, asked all at once through two workers of `phpclaw serve`.

Each site has a database and an account of its own, and is reached by address, by name or by socket. The
server's own high-water mark of connections is the figure, so no moment goes unseen.
"""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.harness import Row, scripted_model
from benchmarks.large_shop import connect
from phpclaw_admin.core.console import create_core_app
from phpclaw_admin.store.users import create_user
from tests.support.clients import ApiClient
from tests.support.console import PASSWORD, Cast
from tests.support.processes import Terminal
from tests.support.servers import MariaDB
from tests.support.shops import generated_shop

SITES, QUESTIONS, AT_ONCE = 100, 8, 4
LIMIT, IDLE_SECONDS, DEADLINE_SECONDS = 16, 40, 10


def run(quick: bool) -> list[Row]:
    count = 20 if quick else SITES
    with (
        MariaDB("--max-connections=151") as database,
        TemporaryDirectory() as folder,
        scripted_model("--tool", "wc_get_orders") as model_url,
    ):
        home = Path(folder, "home")
        token = prepare(home, model_url, database, count)
        # The mark starts afresh with the server.
        database.stop()
        database.start()
        with (
            connect(database.url("mysql")).cursor() as watcher,
            Terminal(home).serve("--workers", "2") as server,
            ThreadPoolExecutor(AT_ONCE) as clients,
        ):

            def besides_the_watcher(name: str) -> int:
                watcher.execute("SHOW GLOBAL STATUS LIKE %s", [name])
                return int(watcher.fetchall()[0][1]) - 1

            answers = list(clients.map(ask_all, [ApiClient(server.url, token)] * QUESTIONS))
            time.sleep(IDLE_SECONDS)
            most, left = map(besides_the_watcher, ("Max_used_connections", "Threads_connected"))
    subject, times = f"{count} sites on one server", [seconds for _, seconds in answers]
    return [
        (f"{subject}: sites that answered", sum(n for n, _ in answers), count * QUESTIONS, "1×"),
        (f"{subject}: the median question, {AT_ONCE} at once (s)", median(times), DEADLINE_SECONDS, ""),
        (f"{subject}: most connections from two workers", most, LIMIT, "≤ 1×"),
        (f"{subject}: connections after {IDLE_SECONDS} idle seconds", left, LIMIT, "0"),
    ]


def prepare(home: Path, model_url: str, server: MariaDB, count: int) -> str:
    first = server.create_database()
    shop = generated_shop(server.url(first), orders=50)
    tables = server.sql("SHOW TABLES", first).split()
    copy = "".join(
        f"CREATE TABLE {name} LIKE {first}.{name}; INSERT INTO {name} SELECT * FROM {first}.{name};"
        for name in tables
    )
    cast = Cast(create_core_app({"PHPCLAW_HOME": home}))
    places = (
        f"127.0.0.1:{server.port}/{{}}",
        f"localhost:{server.port}/{{}}",
        f"/{{}}?unix_socket={server.socket}",
    )
    for number in range(count):
        name = f"shop{number}"
        grants = (f"GRANT SELECT ON {name}.* TO {name}@'{host}';" for host in ("127.0.0.1", "localhost"))
        server.sql(f"SET sql_mode = ''; CREATE DATABASE {name}; USE {name}; {copy} {''.join(grants)}")
        url = f"mysql://{name}@{places[number % 3].format(name)}"
        cast.add_site(replace(shop, name=name, database_url=url))
    cast.set(provider="custom", base_url=model_url, model="m")
    with cast.app.app_context():
        create_user("admin", PASSWORD, "administrator", ["*"])
    token = cast.token("admin")
    cast.close()
    return token


def ask_all(api: ApiClient) -> tuple[int, float]:
    """How many sites answered, and the seconds that the question took."""
    started = time.perf_counter()
    reply = api.chat("Show the latest orders of each shop", site="*")
    reply.raise_for_status()
    [call] = reply.json()["tool_calls"]
    meta = json.loads(call["tool_result"])["meta"]
    return meta["count"] - len(meta["failed_sites"]), time.perf_counter() - started
