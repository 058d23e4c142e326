"""The reader, on each of the three kinds of database."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal

import pytest
from sqlalchemy import select

from phpclaw_admin.sites.errors import QueryError, QueryTimeoutError, SiteUnavailableError
from phpclaw_admin.sites.expressions import as_decimal, contains, money, money_sum
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.site import Site
from phpclaw_admin.sites.spec import SiteSpec
from phpclaw_admin.sites.tables import site_table

items = site_table("items", "id title price made")
ITEMS = """
CREATE TABLE t_items (id INTEGER PRIMARY KEY, title VARCHAR(50), price VARCHAR(20), made {moment});
INSERT INTO t_items VALUES (1, 'ÉCLAIR Привет', '0.10', '2024-01-01 10:00:00'),
    (2, '100% pure', '0.20', '2024-02-01 10:00:00'), (3, '1000 a_b a/b', '10.5', '2024-03-01 10:00:00'),
    (4, 'it''s axb', '9', '2024-04-01 10:00:00'), (5, 'blank', '', '2024-05-01 10:00:00');
"""
HUGE_JOIN = "SELECT SUM(t0.id * t15.id) FROM " + ", ".join(f"t_items t{number}" for number in range(16))


@pytest.fixture(scope="module", params=["site_server", "postgresql", "sqlite"])
def spec(request, tmp_path_factory):
    if request.param == "sqlite":
        file = tmp_path_factory.mktemp("sqlite") / "a site.db"
        with sqlite3.connect(file) as connection:
            connection.executescript(ITEMS.format(moment="DATETIME"))
        connection.close()
        return SiteSpec("test", "wordpress", f"sqlite:///{file}", "t_")
    server = request.getfixturevalue(request.param)
    database = server.create_database()
    server.sql(ITEMS.format(moment="DATETIME" if request.param == "site_server" else "TIMESTAMP"), database)
    return SiteSpec("test", "wordpress", server.url(database), "t_")


@pytest.fixture
def db(spec):
    with SiteReader(spec) as reader:
        yield reader


def ids(db, statement):
    return [row["id"] for row in db.rows(statement)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [("éclair", [1]), ("ПРИВЕТ", [1]), ("100%", [2]), ("a_b", [3]), ("a/b", [3]), ("IT'S", [4]), ("\\", [])],
)
def test_search_ignores_case_and_takes_wildcards_literally(db, text, expected):
    assert ids(db, select(items.c.id).where(contains(items.c.title, text))) == expected


def test_money_sums_exactly(db):
    assert as_decimal(db.scalar(select(money_sum(items.c.price)).where(items.c.id < 3))) == Decimal("0.3")
    assert as_decimal(db.scalar(select(money_sum(items.c.price)).where(items.c.id > 4))) == 0
    assert as_decimal(db.scalar(select(money_sum(items.c.price)).where(items.c.id > 9))) == 0


def test_money_sorts_and_compares_as_a_number(db):
    price = money(items.c.price)
    assert ids(db, select(items.c.id).where(price >= Decimal("0.20")).order_by(price)) == [2, 4, 3]


def test_dates_as_text_and_paging(db):
    later = select(items.c.id).where(items.c.made >= "2024-02-01 10:00:00").order_by(items.c.id)
    assert ids(db, later.limit(2).offset(1)) == [3, 4]


def test_a_recorded_query_can_be_run_again_as_it_stands(db):
    db.rows(select(items.c.id).where(contains(items.c.title, "it's") | (items.c.title == "100% pure\\?")))
    [recorded] = db.queries
    assert db.run_sql(recorded, 10) == (["id"], [(4,)])


def test_free_sql_returns_no_more_than_the_rows_asked_for(db):
    assert db.run_sql("SELECT id FROM t_items WHERE title LIKE '%' ORDER BY id", 2) == (["id"], [(1,), (2,)])


@pytest.mark.parametrize(
    "sql", ["DELETE FROM t_items", "DROP TABLE t_items", "SELECT 1; DELETE FROM t_items"]
)
def test_nothing_is_written_even_if_the_guard_is_wrong(db, sql):
    with pytest.raises(QueryError):
        db.run_sql(sql, 1)
    with pytest.raises(QueryError):
        db.rows(items.delete())
    assert len(db.rows(select(items))) == 5


def test_the_server_stops_a_huge_join(spec):
    with SiteReader(replace(spec, time_limit=0.2)) as db:
        with pytest.raises(QueryTimeoutError):
            db.run_sql(HUGE_JOIN, 1)
        assert db.run_sql("SELECT COUNT(*) FROM t_items", 1)[1] == [(5,)]


def test_a_result_too_large_for_memory_is_refused(db, monkeypatch):
    monkeypatch.setattr("phpclaw_admin.sites.reader.MAX_RESULT_CHARACTERS", 100)
    with pytest.raises(QueryError, match="too large"):
        db.run_sql("SELECT a.title FROM t_items a, t_items b, t_items c", 100)
    assert db.run_sql("SELECT COUNT(*) FROM t_items", 1)[1] == [(5,)]


def test_a_mistake_in_sql_is_marked_as_the_authors(db):
    with pytest.raises(QueryError) as caught:
        db.run_sql("SELECT nope FROM t_items", 1)
    assert caught.value.malformed
    assert "nope" in caught.value.detail


def test_catalog_gives_columns_in_order(db):
    [table] = db.catalog()
    assert (table.name, table.unprefixed) == ("t_items", "items")
    assert [column.name for column in table.columns] == ["id", "title", "price", "made"]
    assert db.has_table("items")
    assert not db.has_table("posts")


def test_a_wrong_prefix_is_named(db):
    with pytest.raises(SiteUnavailableError, match="prefix 't_'"):
        _ = db.profile


def test_more_threads_than_connections_all_get_an_answer(spec):
    def count(_):
        with SiteReader(spec) as db:
            return len(db.rows(select(items)))

    with ThreadPoolExecutor(20) as threads:
        assert set(threads.map(count, range(60))) == {5}


def test_wordpress_profiles(shared_site):
    hpos, legacy = (Site(shared_site(name).spec).profile() for name in ("shop-hpos", "shop-legacy"))
    assert hpos.title == "Fernhollow Tea & Goods 🍵"
    assert (hpos.timezone_name, hpos.features) == ("America/New_York", {"woocommerce"})
    assert hpos.admin_url == "https://shop-hpos.example.com/wp-admin"
    assert legacy.timezone_name == "+05:30"
    assert legacy.timezone.utcoffset(datetime(2026, 1, 1)) == timedelta(hours=5, minutes=30)


def test_common_options_come_with_the_profile(shared_site):
    with SiteReader(shared_site("made-legacy").spec) as db:
        assert db.profile.url == "https://made-legacy.example.com"
        assert db.options("woocommerce_currency") == {"woocommerce_currency": "GBP"}
        assert len(db.queries) == 1
        assert db.options("no_such_option") == db.options("no_such_option") == {}
        assert len(db.queries) == 2


def test_joomla_profile_comes_from_its_configuration(shared_site):
    spec = shared_site("made-joomla-pgsql").spec
    profile = Site(spec).profile()
    assert (profile.title, profile.timezone_name) == ("The Makers' Courier", "Europe/Dublin")
    without_files = Site(replace(spec, path=None)).profile()
    assert (without_files.title, without_files.timezone_name) == ("made-joomla-pgsql", "UTC")
