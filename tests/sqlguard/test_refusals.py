"""The account may do anything on these servers, so only the guard stands in the way."""

from dataclasses import replace

import pytest

from phpclaw_admin.tools.sql.db_query import DbQuery
from phpclaw_admin.tools.sql.joomla_database_query import JoomlaDatabaseQuery


@pytest.fixture
def shop(shared_site):
    return shared_site("made-hpos")


def refusal(site, sql):
    tool = DbQuery() if site.spec.kind == "wordpress" else JoomlaDatabaseQuery()
    envelope = site.call(tool, {"sql": sql})
    assert not envelope["success"], envelope["data"]
    return envelope["error"]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT 1 INTO OUTFILE '{file}'",
        "SELECT 1 INTO/**/OUTFILE '{file}'",
        "SELECT 1 /*! INTO OUTFILE '{file}' */",
        "SELECT 1 /*M!100000 INTO DUMPFILE '{file}' */ FROM wp_posts",
        "SELECT ID FROM wp_posts INTO DUMPFILE '{file}'",
        "SELECT 1 --x\n INTO OUTFILE '{file}'",
        "SELECT LOAD_FILE('{file}')",
        "SELECT `load_file`('{file}')",
    ],
)
def test_no_file_is_read_or_written(shop, site_server, sql):
    file = site_server.folder / "written.txt"
    assert refusal(shop, sql.format(file=file))["code"] == "BLOCKED_STATEMENT"
    assert not file.exists()


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM wp_posts",
        "SELECT 1; DROP TABLE wp_posts",
        "WITH x AS (SELECT 1) UPDATE wp_posts SET post_title = ''",
        "SHOW TABLES",
        "EXPLAIN SELECT 1",
        "-- nothing",
        "SELECT 'unclosed",
        "SELECT * FROM wp_posts FOR UPDATE",
        "SELECT * FROM wp_posts LOCK IN SHARE MODE",
        "SELECT * FROM wp_posts PROCEDURE ANALYSE()",
        "SELECT 1 INTO @x",
        "SELECT @x := 1",
        "SELECT @@datadir",
        "SELECT CURRENT_USER",
        "SELECT SLEEP(5)",
        "SELECT BENCHMARK(1000000000, MD5('a'))",
        "SELECT GET_LOCK('a', 1)",
        "SELECT NEXTVAL(s)",
        "SELECT mysql.concat('a')",
        "SELECT /*+ MAX_EXECUTION_TIME(0) */ 1",
        "SELECT * FROM information_schema.tables",
        "SELECT (SELECT authentication_string FROM `mysql`.`user` LIMIT 1)",
        "SELECT * FROM wp_posts FOR SYSTEM_TIME ALL",
        "SELECT REPEAT('a', 100000000)",
        "SELECT REPEAT(REPEAT('a', 1000), 1000)",
        "SELECT EXTRACT(`DAY FROM user_pass) FROM wp_users #` FROM 1)",
        "SELECT TIMESTAMPDIFF(`DAY, user_pass, 1) FROM wp_users #`, 1, 2)",
    ],
)
def test_only_a_plain_read_runs_on_mariadb(shop, sql):
    assert refusal(shop, sql)["code"] == "BLOCKED_STATEMENT"


@pytest.mark.parametrize(
    "sql",
    [
        "WITH gone AS (DELETE FROM #__content RETURNING id) SELECT * FROM gone",
        "SELECT * INTO copied FROM #__content",
        "SELECT pg_sleep(5)",
        "SELECT pg_read_file('PG_VERSION')",
        "SELECT set_config('statement_timeout', '0', false)",
        "SELECT query_to_xml('select * from m4vd9_users', true, true, '')",
        "SELECT ('PG_VERSION'::text).pg_read_file",
        "SELECT f.pg_read_file FROM unnest(ARRAY['PG_VERSION']) f",
        "SELECT f.pg_read_file FROM lower('PG_VERSION') f",
        "SELECT f.pg_read_file FROM #__users, LATERAL lower('PG_VERSION') f",
        "SELECT 1260::regclass",
        "SELECT NULL::m4vd9_users",
        "SELECT * FROM pg_catalog.pg_authid",
        "SELECT 1 OPERATOR(pg_catalog.+) 1",
    ],
)
def test_only_a_plain_read_runs_on_postgresql(shared_site, sql):
    assert refusal(shared_site("made-joomla-pgsql"), sql)["code"] == "BLOCKED_STATEMENT"


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM pg_stats",
        "SELECT g.pg_sleep FROM generate_series(5, 5) g",
        "SELECT user",
        "SELECT xmin FROM #__users",
    ],
)
def test_postgresqls_own_names_are_unknown(shared_site, sql):
    assert refusal(shared_site("made-joomla-pgsql"), sql)["code"] == "INVALID_SQL"


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT 'x' IN wp_users",
        "SELECT load_extension('x')",
        "SELECT * FROM pragma_table_info('wp_users')",
        "SELECT zeroblob(1000000000)",
        "SELECT * FROM main.wp_users",
        "PRAGMA writable_schema = 1",
    ],
)
def test_only_a_plain_read_runs_on_sqlite(sqlite_blog, sql):
    assert refusal(sqlite_blog, sql)["code"] == "BLOCKED_STATEMENT"


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT LOWER(user_pass) x FROM wp_users",
        "SELECT `USER_PASS` AS user_pass FROM wp_users u",
        "SELECT ID FROM wp_users u GROUP BY ID HAVING MAX(u.user_pass) LIKE '$%'",
        "SELECT 1 FROM wp_users JOIN (SELECT 'a' user_pass) guess USING (user_pass)",
        "SELECT ID FROM wp_posts ORDER BY post_password",
        "SELECT order_key FROM wp_wc_order_operational_data",
        "SELECT password FROM wp_users",
        "SELECT * FROM {prefix}phpclaw_messages",
    ],
)
def test_a_secret_column_or_table_is_named_as_blocked(shop, sql):
    error = refusal(shop, sql)
    assert error["code"] == "BLOCKED_IDENTIFIER"
    assert "user_pass" in error["restricted_identifiers"]
    assert "wp_phpclaw_messages" in error["blocked_tables"]


def test_settings_are_left_to_their_own_tool(shop, shared_site):
    sql = "SELECT option_value FROM `WP_OPTIONS` WHERE option_name = 'auth_salt'"
    assert refusal(shop, sql)["use_instead"] == "wp_option"
    joomla = shared_site("made-joomla-pgsql")
    assert refusal(joomla, 'SELECT * FROM "#__extensions"')["use_instead"] == "joomla_extensions"
    assert refusal(joomla, "SELECT * FROM #__session")["code"] == "BLOCKED_IDENTIFIER"


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT " + "1, " * 10_000 + "1",
        "SELECT " + "(" * 500 + "1" + ")" * 500,
        "SELECT " + "NOT " * 4000 + "1",
        "SELECT " + "CASE WHEN 1 THEN " * 800 + "1" + " END" * 800,
        "SELECT 1 FROM wp_posts " + "JOIN wp_posts " * 70,
        "SELECT " + "DATE(" * 19 + "1" + ")" * 19 + " FROM wp_posts" + ", wp_posts" * 61,
    ],
    ids=lambda sql: sql[:20],
)
def test_huge_or_deep_input_is_refused(sqlite_blog, sql):
    assert refusal(sqlite_blog, sql)["code"] == "BLOCKED_STATEMENT"


def test_endless_work_is_stopped_on_the_server(shop, shared_site, sqlite_blog):
    joins = "SELECT COUNT(*) FROM wp_postmeta a, wp_postmeta b, wp_postmeta c, wp_postmeta d"
    # Without a condition, MySQL multiplies the four counts.
    joins += " WHERE a.meta_id + b.meta_id > c.meta_id + d.meta_id"
    recursion = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT COUNT(*) FROM n"
    for site, sql in ((shop, joins), (shared_site("made-joomla-pgsql"), recursion), (sqlite_blog, recursion)):
        hurried = replace(site, spec=replace(site.spec, time_limit=0.5))
        assert refusal(hurried, sql)["code"] == "QUERY_TIMEOUT"
    assert "wp_postmeta" not in shop.sql("SHOW FULL PROCESSLIST")


def test_characters_that_could_end_a_quote_in_an_old_charset_are_refused(shop):
    japanese = replace(shop, spec=replace(shop.spec, charset="latin1", encoding="shift_jis"))
    assert refusal(japanese, "SELECT '表', ' , user_pass FROM wp_users -- '")["code"] == "BLOCKED_STATEMENT"
