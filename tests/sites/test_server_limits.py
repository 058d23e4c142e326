"""A limit of the server is not a mistake in the SQL, and a mistake still is one."""

from contextlib import contextmanager

import pymysql
import pytest

from phpclaw_admin.sites.discovery import forget
from phpclaw_admin.sites.drivers import driver_for
from phpclaw_admin.sites.errors import QueryError
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.spec import SiteSpec
from phpclaw_admin.tools import sql as sql_tools
from tests.support.sites import toolbox_on
from tests.support.tiny_sites import wordpress_sql

NOTES = "CREATE TABLE wp_notes (id INT, body TEXT); INSERT INTO wp_notes VALUES (1, 'a'), (2, 'b'), (3, 'c');"


def site_on(server):
    server.sql(wordpress_sql("wp_", "Limits") + NOTES, database := server.create_database())
    return SiteSpec("test", "wordpress", server.url(database), "wp_")


@pytest.fixture(scope="module")
def spec(site_server):
    return site_on(site_server)


def failure(spec, sql):
    with SiteReader(spec) as db, pytest.raises(QueryError) as caught:
        db.run_sql(sql, 10)
    return caught.value


def joined(count):
    return "SELECT 1 FROM " + ", ".join(f"wp_notes n{number}" for number in range(count))


@contextmanager
def server_setting(server, spec, name, value):
    forget(spec)
    usual = server.sql(f"SELECT @@global.{name}; SET GLOBAL {name} = {value}")
    try:
        yield
    finally:
        server.sql(f"SET GLOBAL {name} = {usual}")
        forget(spec)


@pytest.mark.parametrize(
    ("sql", "limit"),
    [
        (joined(70), "join"),
        ("SELECT " + "(SELECT " * 80 + "1" + ")" * 80, "depth"),
        # The server answers these two with NULL or half the text, and a warning.
        ("SELECT LENGTH(REPEAT(body, 200000000)) FROM wp_notes", "size of a value"),
        ("SELECT LENGTH(GROUP_CONCAT(REPEAT(body, 500000))) FROM wp_notes", "size of a value"),
    ],
    ids=["tables", "nesting", "packet", "group_concat"],
)
def test_a_limit_is_named(spec, sql, limit):
    error = failure(spec, sql)
    assert not error.malformed
    assert limit in str(error)


def test_a_regular_expression_is_right_or_said_to_be_too_much_work(spec):
    with SiteReader(spec) as db:
        try:
            assert db.run_sql("SELECT CONCAT(REPEAT('a', 40), '!b') REGEXP '^(a+)+b|b$'", 1)[1] == [(1,)]
        except QueryError as error:
            assert not error.malformed
            assert "regular expression" in str(error)


def test_a_hosts_join_limit_reaches_the_model_as_what_it_is(spec, site_server):
    with server_setting(site_server, spec, "max_join_size", 20):
        sql = "SELECT a.id FROM wp_notes a, wp_notes b, wp_notes c, wp_notes d, wp_notes e"
        error = toolbox_on(spec, sql_tools.TOOLS).run("db_query", {"sql": sql}).envelope["error"]
    assert error["code"] == "DATABASE_ERROR"
    assert "limit on the size of a join" in error["message"]


@pytest.mark.parametrize(
    ("code", "state", "message"),
    [
        (1038, "HY001", "Out of sort memory, consider increasing server sort buffer size"),
        (1114, "HY000", "The table '/tmp/#sql1' is full"),
        (1030, "HY000", "Got error 28 from storage engine"),
        (126, "HY000", "Incorrect key file for table '/tmp/#sql_1.MYI'; try to repair it"),
        (1153, "08S01", "Got a packet bigger than 'max_allowed_packet' bytes"),
        (1226, "42000", "User 'u' has exceeded the 'max_questions' resource (current value: 1)"),
        (3170, "HY000", "Memory capacity of 8388608 bytes for 'parser_max_mem_size' exceeded."),
        (3636, "HY000", "Recursive query aborted after 1001 iterations."),
        (3699, "HY000", "Timeout exceeded in regular expression match."),
        (1213, "40001", "Deadlock found when trying to get lock"),
        (9001, "HY000", "Max connect timeout reached while reaching hostgroup 1"),
    ],
)
def test_trouble_that_is_hard_to_cause_is_not_blamed_on_the_sql(code, state, message):
    fault = driver_for("mysql").fault(pymysql.OperationalError(code, message, sqlstate=state))
    assert fault.name != "MALFORMED"


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT FROM wp_notes",
        "SELECT id FROM wp_notes a, wp_notes b",
        "SELECT id FROM wp_notes WHERE COUNT(*) > 1",
        "SELECT (SELECT id FROM wp_notes)",
        "SELECT id FROM wp_notes UNION SELECT id, body FROM wp_notes",
        "SELECT body REGEXP '(' FROM wp_notes",
        "SELECT body REGEXP '[z-a]' FROM wp_notes",
        "SELECT LENGTH(body, 2) FROM wp_notes",
        "SELECT body COLLATE nonsense FROM wp_notes",
        "SELECT body COLLATE utf8mb4_bin = body COLLATE utf8mb4_general_ci FROM wp_notes",
        "SELECT id FROM wp_notes WHERE ROW_NUMBER() OVER () = 1",
        "SELECT body LIKE 'a' ESCAPE 'ab' FROM wp_notes",
        "SELECT id FROM wp_notes WHERE MATCH (body) AGAINST ('a')",
        "SELECT id FROM wp_notes UNION SELECT 1 ORDER BY COUNT(*)",
    ],
)
def test_a_mistake_is_still_the_authors(spec, sql):
    error = failure(spec, sql)
    assert error.malformed, error.detail


def test_postgresqls_limits(postgresql):
    error = failure(site_on(postgresql), "SELECT repeat(body, 2000000000) FROM wp_notes")
    assert (error.malformed, "size of a value" in str(error)) == (False, True)


def test_sqlites_limits(sqlite_blog):
    error = failure(sqlite_blog.spec, joined(70).replace("wp_notes", "wp_posts"))
    assert (error.malformed, "size of a join" in str(error)) == (False, True)
