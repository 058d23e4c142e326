"""The connector judges each statement itself. These are rightly signed, and its account may do anything."""

from base64 import b64encode
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings, strategies
from sqlalchemy import text

from phpclaw_admin.sites.connector import link
from phpclaw_admin.sites.connector.pairing import pairing_of
from phpclaw_admin.sites.errors import MissingTableError, QueryError, QueryTimeoutError, SiteUnavailableError
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.sqlguard.errors import SqlRefusedError
from phpclaw_admin.sites.sqlguard.guard import rewrite

ANYWHERE = [
    "",
    "DELETE FROM {t}",
    "DROP TABLE {t}",
    "TRUNCATE {t}",
    "UPDATE {t} SET name = 'x'",
    "CREATE TABLE made AS SELECT 1",
    "COMMIT",
    "SELECT 1; DROP TABLE {t}",
    "SELECT 1;",
    "SELECT * FROM {t} FOR UPDATE",
    "SELECT * FROM {t} FOR SHARE",
    "WITH a AS (SELECT 1) DELETE FROM {t}",
    "WITH a AS (SELECT 1) INSERT INTO {t} SELECT * FROM {t}",
    "SELECT 1 -- '\n; DROP TABLE {t}; -- '",
    "SELECT 1 /* ' */; DROP TABLE {t} /* ' */",
    "SELECT 'unfinished",
    "SELECT a_stored_function()",
    "SELECT other.lower('A')",
    "SELECT nextval('a')",
    "EXPLAIN ANALYZE DELETE FROM {t}",
]
ON_MYSQL = [
    "SET SESSION TRANSACTION READ WRITE",
    "SET STATEMENT tx_read_only=0 FOR DROP TABLE {t}",
    "SELECT 1 INTO OUTFILE '{file}'",
    "SELECT 1 into\ndumpfile '{file}'",
    "SELECT 1e0into outfile '{file}'",
    "SELECT 1.into outfile '{file}'",
    "SELECT \\Ninto outfile '{file}'",
    "SELECT 1\xa0INTO\xa0OUTFILE '{file}'",
    "SELECT 1 /*!50000 INTO OUTFILE '{file}' */",
    "SELECT 1 /*M! INTO OUTFILE '{file}' */",
    "SELECT 1 # '\nINTO OUTFILE \"{file}\" # '",
    "SELECT 'a\\\\' INTO OUTFILE '{file}'",
    "SELECT `a\\` FROM (SELECT 1 AS `a\\`) AS b INTO OUTFILE '{file}'",
    "SELECT LOAD_FILE('{file}')",
    "SELECT `load_file` ('{file}')",
    "SELECT 1e0load_file('{file}')",
    "SELECT /*+ MAX_EXECUTION_TIME(0) */ 1",
    "SELECT SLEEP(1)",
    "SELECT GET_LOCK('a', 1)",
    "SELECT @a := 1",
    "SELECT @@datadir",
    "SELECT * FROM {t} LOCK IN SHARE MODE",
    "LOAD DATA INFILE '{file}' INTO TABLE {t}",
    "SHOW GRANTS",
    "CALL a()",
]
ON_POSTGRESQL = [
    "SET TRANSACTION READ WRITE",
    "SELECT set_config('transaction_read_only', 'off', false)",
    "COPY {t} TO '{file}'",
    "WITH a AS (DELETE FROM {t} RETURNING 1) SELECT * FROM a",
    "SELECT 1 INTO made",
    "SELECT pg_read_file('{file}')",
    "SELECT \"pg_read_file\"('{file}')",
    "SELECT pg_catalog.pg_read_file('{file}')",
    "SELECT ('{file}'::text).pg_read_file",
    "SELECT a.pg_read_file FROM lower('{file}') a",
    "SELECT a.U&\"\\0070g_read_file\" FROM lower('{file}') a",
    "SELECT * FROM {t}, a_function(b) AS (c int)",
    "SELECT lo_import('{file}')",
    "SELECT query_to_xml('SELECT 1', true, true, '')",
    "SELECT $$'$$; COMMIT; DROP TABLE {t}; SELECT $$'$$",
    "SELECT 'a\\'; COMMIT; DROP TABLE {t}; SELECT '",
    "SELECT E'a\\''; COMMIT; DROP TABLE {t}; SELECT '",
    "SELECT E'a'\n'\\''; COMMIT; DROP TABLE {t}; SELECT E'\\''",
    "DO 'BEGIN END'",
]
VALUES = {
    "made-joomla-mysql": """
        SELECT CAST('12345678901234567890.10' AS DECIMAL(30, 2)) a, 18446744073709551615 b,
        1e-7 c, CAST('2026-03-04 05:06:07.5' AS DATETIME(1)) d, CAST('2026-03-04' AS DATE) e,
        CAST('-30:00:01' AS TIME) f, NULL g, '' h, X'00ff80' i, 'naïve 😀 \\\\ '' ; -- %s ?' j, 1 = 1 k,
        CAST('0000-00-00' AS DATE) l, JSON_OBJECT('a', 1) m, b'101' n, '-' o""",
    "made-joomla-pgsql": """
        SELECT 12345678901234567890.10 a, 9223372036854775807 b, 0.1::float8 + 0.2::float8 c,
        TIMESTAMP '2026-03-04 05:06:07.5' d, DATE '2026-03-04' e, INTERVAL '30 hours' f, NULL g, '' h,
        '\\x00ff80'::bytea i, 'naïve 😀 \\ '' ; -- %s ? :a' j, 1 = 1 k, 1 = 2 l, '{"a": 1}'::jsonb m,
        ARRAY[1, 2] n, '2026-03-04 05:06+02'::timestamptz o""",
}
either = pytest.mark.parametrize("name", VALUES)


def send(spec, *statements, charset="utf8mb4"):
    packed = [{"sql": b64encode(sql.encode("latin-1")).decode()} for sql in statements]
    return link.ask(pairing_of(spec), {"statements": packed, "charset": charset}, 5).results


@either
def test_whatever_writes_lifts_read_only_or_touches_a_file_is_refused(served, name):
    bare = served(name)
    table, file = f"{bare.spec.prefix}users", bare.site.server.folder / "touched"
    before = bare.site.sql(f"SELECT * FROM {table} ORDER BY id")
    for statement in ANYWHERE + (ON_MYSQL if name.endswith("mysql") else ON_POSTGRESQL):
        [result] = send(bare.spec, statement.format(t=table, file=file), "SELECT 1", charset="latin1")
        assert (result.error, result.rows) == ((0, "refused", ""), []), statement
    assert bare.site.sql(f"SELECT * FROM {table} ORDER BY id") == before
    assert not file.exists()


def test_a_character_set_that_could_swallow_a_quote_is_refused(served):
    with pytest.raises(SiteUnavailableError, match="nothing was read"):
        send(served("made-joomla-mysql").spec, "SELECT 1", charset="gbk")


def test_the_session_is_read_only_where_a_view_hides_a_write(blog):
    def sql(script):
        return blog.site.server.sql(script, blog.site.database)

    sql("""DELIMITER //
        CREATE FUNCTION wipe() RETURNS INT DETERMINISTIC BEGIN DELETE FROM wp_users; RETURN 1; END //
        CREATE VIEW trap AS SELECT wipe() AS a //""")
    [result] = send(blog.spec, "SELECT * FROM trap")
    sql("DROP VIEW trap; DROP FUNCTION wipe")
    assert "READ ONLY" in result.error[2]
    assert sql("SELECT COUNT(*) FROM wp_users") == "1"


@either
def test_values_arrive_as_from_a_direct_connection(served, name):
    bare = served(name)
    with SiteReader(bare.site.spec) as direct, SiteReader(bare.spec) as db:
        (columns, [ours]), (names, [theirs]) = db.run_sql(VALUES[name], 5), direct.run_sql(VALUES[name], 5)
        assert (columns, ours, list(map(type, ours))) == (names, theirs, list(map(type, theirs)))


@either
def test_time_rows_and_size_are_limited_and_faults_keep_their_kind(served, name):
    spec = served(name).spec
    tables = [f"{spec.prefix}extensions {alias}" for alias in "abcdefghij"]
    many, some = ", ".join(tables), ", ".join(tables[:3])
    total = " + ".join(f"{alias}.extension_id" for alias in "abcdefghij")
    with SiteReader(replace(spec, time_limit=0.3)) as db, pytest.raises(QueryTimeoutError):
        db.run_sql(f"SELECT SUM({total}) FROM {many}", 1)
    with SiteReader(spec) as db:
        assert len(db.run_sql(f"SELECT a.name FROM {some}", 130)[1]) == 130
        with pytest.raises(QueryError, match="too large"):
            db.run_sql(f"SELECT REPEAT(CONCAT(a.type, 'x'), 20000) FROM {some}", 1000)
        with pytest.raises(MissingTableError):
            db.run_sql("SELECT 1 FROM absent", 1)
        with pytest.raises(QueryError) as raised:
            db.run_sql(f"SELECT absent FROM {spec.prefix}users", 1)
        assert raised.value.malformed
        assert "absent" in raised.value.detail


def test_a_value_that_the_server_cut_short_is_an_error(served):
    spec = served("made-joomla-mysql").spec
    with SiteReader(spec) as db, pytest.raises(QueryError, match="limit on the size"):
        db.run_sql(f"SELECT GROUP_CONCAT(REPEAT(name, 20000)) FROM {spec.prefix}extensions", 1)


@pytest.mark.parametrize(("name", "dialect"), [("made-hpos", "mysql"), ("made-joomla-pgsql", "postgresql")])
def test_an_analysts_queries_are_not_refused(served, name, dialect):
    bare, refused = served(name), []
    queries = Path(__file__).parents[1].joinpath(f"sqlguard/honest_{dialect}.sql").read_text(encoding="utf-8")
    with SiteReader(bare.site.spec) as direct, SiteReader(bare.spec) as db:
        for query in queries.strip().split("\n\n"):
            # MySQL lacks some of MariaDB's syntax.
            with suppress(QueryError, SqlRefusedError):
                sql = rewrite(query, direct, 1000).sql
                expected = Counter(map(repr, direct.run_sql(sql, 1000)[1]))
                refused.append(query)
                assert Counter(map(repr, db.run_sql(sql, 1000)[1])) == expected, query
                refused.pop()
    assert refused == []


@either
@settings(max_examples=25)
@given(strategies.text("'\"`\\%;-/*#$?:eE \n\x1aé😀"))
def test_any_text_stays_a_value(served, name, value):
    with SiteReader(served(name).spec) as db:
        assert db.scalar(text("SELECT :value").bindparams(value=value)) == value
