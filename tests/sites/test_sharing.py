"""Many sites on one server: few connections, shared fairly, and given back."""

import os
import random
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial

import pymysql
import pytest
from sqlalchemy import func, select

from phpclaw_admin.sites import pools, slots
from phpclaw_admin.sites.drivers import mysql
from phpclaw_admin.sites.errors import QueryTimeoutError, SiteUnavailableError
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.site import Site
from phpclaw_admin.sites.spec import SiteSpec
from phpclaw_admin.tools.fanout import fan_out
from tests.support.servers import wait_until
from tests.support.tiny_sites import wordpress_sql

COUNT_OURS = "SELECT COUNT(*) FROM information_schema.processlist WHERE user LIKE 'guest%'"


@pytest.fixture(autouse=True)
def own_slots(monkeypatch):
    monkeypatch.setattr(pools, "_slots", fresh := slots.Slots())
    yield
    fresh.close_idle(lambda slot: True)


@pytest.fixture(scope="module")
def specs(site_server):
    """Sites in databases of their own, under three accounts, by port, by name and by socket."""
    accounts = [f"guest{number}@'{host}'" for number in range(3) for host in ("127.0.0.1", "localhost")]
    site_server.sql("".join(f"CREATE USER {one}; GRANT SELECT ON *.* TO {one};" for one in accounts))
    site_server.sql(
        "".join(
            f"CREATE DATABASE many{n}; USE many{n}; {wordpress_sql('wp_', f'Site {n}')}" for n in range(24)
        )
    )
    port, file = site_server.port, site_server.socket
    places = [f"127.0.0.1:{port}/{{}}", f"localhost:{port}/{{}}", f"localhost/{{}}?unix_socket={file}"]
    urls = (f"mysql://guest{n % 3}@{places[n // 3 % 3].format(f'many{n}')}" for n in range(24))
    return [SiteSpec(f"site-{n}", "wordpress", url, "wp_") for n, url in enumerate(urls)]


@pytest.fixture
def ask_root(site_server):
    with pymysql.connect(unix_socket=str(site_server.socket), user="root", ssl_disabled=True) as root:

        def ask(sql):
            with root.cursor() as cursor:
                cursor.execute(sql)
                return (cursor.fetchone() or [None])[0]

        wait_until(lambda: ask(COUNT_OURS) == 0, "earlier connections to close")
        yield ask


def title(spec):
    return Site(spec).profile().title


def sleep_on(spec, seconds):
    """As the SQL tool does: a tool's query first, then free SQL, which has a pool of its own."""
    with SiteReader(spec) as db:
        found = db.profile.title
        db.run_sql(f"SELECT SLEEP({seconds})", 1)
        return found


def test_a_server_sees_at_most_eight_connections_whatever_the_account_or_route(specs, ask_root):
    # One that we have closed may be listed for a moment more, but not as running a statement.
    sleeping = f"{COUNT_OURS} AND (command = 'Sleep' OR info LIKE 'SELECT SLEEP%')"
    seen = []
    with ThreadPoolExecutor(48) as threads:
        answers = [threads.submit(sleep_on, spec, 0.1) for spec in specs * 2]
        while not all(answer.done() for answer in answers):
            seen.append(ask_root(sleeping))
            time.sleep(0.01)
    assert [answer.result() for answer in answers] == [f"Site {n}" for n in range(24)] * 2
    assert 1 < sorted(seen)[len(seen) * 9 // 10] <= 8
    wait_until(lambda: ask_root(COUNT_OURS) <= 8, "closed connections to go", 5)


def test_postgresql_by_port_and_by_socket_is_one_server(postgresql):
    postgresql.sql(
        "".join(wordpress_sql(f"s{n}_", n) for n in range(20)), name := postgresql.create_database()
    )
    urls = [postgresql.url(name), f"{postgresql.url(name)}?unix_socket={postgresql.folder}"]
    sites = [SiteSpec("pg", "wordpress", urls[n % 2], f"s{n}_") for n in range(20)]
    assert [title(spec) for spec in sites] == [str(n) for n in range(20)]
    count = f"SELECT COUNT(*) FROM pg_stat_activity WHERE datname = '{name}'"
    wait_until(lambda: int(postgresql.sql(count)) <= 8, "closed connections to go", 5)


def test_a_connection_is_reused_and_then_closed_with_no_more_traffic(specs, ask_root, monkeypatch):
    def connection_id():
        with SiteReader(specs[0]) as db:
            return db.scalar(select(func.connection_id()))

    first = connection_id()
    assert connection_id() == first
    monkeypatch.setattr(slots, "IDLE_SECONDS", 0.3)
    wait_until(lambda: ask_root(COUNT_OURS) == 0, "the idle connection to close", 20)
    assert connection_id() != first
    wait_until(lambda: ask_root(COUNT_OURS) == 0, "the next one to close", 20)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_closes_its_own_connections_and_not_its_parents(specs, ask_root):
    with SiteReader(specs[0]) as db:
        parents = db.scalar(select(func.connection_id()))
    ours, theirs = socket.socketpair()
    if (child := os.fork()) == 0:
        try:
            ours.close()
            slots.IDLE_SECONDS = 0.3
            with SiteReader(specs[0]) as db:
                theirs.send(b"%d" % db.scalar(select(func.connection_id())))
            theirs.recv(1)
        finally:
            os._exit(0)
    theirs.close()
    with ours:
        childs = int(ours.recv(20))
        wait_until(lambda: ask_root(f"{COUNT_OURS} AND id = {childs}") == 0, "the child's to close", 20)
    os.waitpid(child, 0)
    with SiteReader(specs[0]) as db:
        assert db.scalar(select(func.connection_id())) == parents != childs


@contextmanager
def locked(ask_root, count):
    ask_root("LOCK TABLES " + ", ".join(f"many{n}.wp_options WRITE" for n in range(count)))
    try:
        yield
    finally:
        ask_root("UNLOCK TABLES")


def test_a_hanging_site_leaves_connections_for_its_neighbours(specs, ask_root, monkeypatch):
    monkeypatch.setattr(mysql, "LOCK_SECONDS", 200)
    hanging = replace(specs[0], time_limit=200)
    with ThreadPoolExecutor(12) as threads, locked(ask_root, 1):
        stuck = [threads.submit(title, hanging) for _ in range(12)]
        wait_until(lambda: ask_root(f"{COUNT_OURS} AND state LIKE '%lock%'") == 4, "the site to hang")
        found = fan_out({spec.name: partial(title, spec) for spec in specs[1:]}, 60)
        assert list(found.values()) == [f"Site {n}" for n in range(1, 24)]
        assert not any(one.done() and not one.exception() for one in stuck)


def test_more_locked_sites_than_connections_only_delay_the_others(specs, ask_root, monkeypatch):
    def title_or_code(spec):
        try:
            return title(spec)
        except QueryTimeoutError as error:
            return "locked" in str(error) and error.code

    monkeypatch.setattr(mysql, "LOCK_SECONDS", 1)
    with locked(ask_root, 10):
        found = fan_out({spec.name: partial(title_or_code, spec) for spec in specs}, 20)
    assert list(found.values()) == ["QUERY_TIMEOUT"] * 10 + [f"Site {n}" for n in range(10, 24)]


def test_readers_inside_readers_do_not_wait_for_each_other(specs):
    with ExitStack() as stack:
        readers = [stack.enter_context(SiteReader(spec)) for spec in [specs[0]] * 6 + specs]
        assert [db.scalar(select(7)) for db in readers * 2] == [7] * 60


def test_sites_on_a_dead_server_do_not_each_wait_their_turn(monkeypatch):
    monkeypatch.setattr(mysql, "CONNECT_SECONDS", 1)
    monkeypatch.setattr(pools, "CONNECT_SECONDS", 1)
    attempts, connect = [], mysql.DRIVER.connect
    monkeypatch.setattr(mysql.DRIVER, "connect", lambda target: attempts.append(target) or connect(target))
    with socket.create_server(("127.0.0.1", 0)) as silent, ThreadPoolExecutor(30) as threads:
        url = f"mysql://reader@127.0.0.1:{silent.getsockname()[1]}/shop"
        answers = [threads.submit(title, SiteSpec("s", "wordpress", f"{url}{n}", "wp_")) for n in range(30)]
        assert all("timed out" in str(answer.exception()) for answer in answers)
    assert len(attempts) < 10


def test_queueing_behind_other_sites_does_not_count_against_a_deadline():
    shared = slots.Slots()
    holder = shared.take("route", "slow", None)
    threading.Timer(1.5, shared.discard, [holder]).start()
    assert fan_out({"healthy": lambda: shared.take("route", "healthy", None).site}, 1) == {
        "healthy": "healthy"
    }


def test_a_site_that_queues_behind_itself_is_late_and_leaves_the_queue(monkeypatch):
    monkeypatch.setattr(slots, "SLOW_SECONDS", 0)
    shared, refusals = slots.Slots(), []
    shared.take("route", "slow", None)

    def ask():
        with pytest.raises(SiteUnavailableError, match="too busy") as caught:
            shared.take("route", "slow", None)
        refusals.append(caught.value)

    assert fan_out({"slow": ask}, 0.1) == {"slow": None}
    wait_until(lambda: refusals, "the job to give up", 10)


@pytest.mark.parametrize("seed", range(3))
def test_no_order_of_events_opens_a_ninth_connection_or_loses_a_slot(seed):
    shared, open_now, counts = slots.Slots(), set(), []

    class Connection:
        def __init__(self):
            open_now.add(self)
            counts.append(len(open_now))

        def close(self):
            open_now.remove(self)

    def work(number):
        chance = random.Random(seed * 100 + number)
        for _ in range(40):
            site = chance.randrange(12)
            slot = shared.take(route := f"route {site % 2}", site, site)
            slot.connection = slot.connection or Connection()
            shared.learn(route, "server")
            time.sleep(chance.random() / 2000)
            chance.choice([shared.give_back, shared.give_back, shared.discard])(slot)

    with ThreadPoolExecutor(20) as threads:
        list(threads.map(work, range(20)))
    shared.close_idle(lambda slot: True)
    assert max(counts) <= 8
    assert not open_now
