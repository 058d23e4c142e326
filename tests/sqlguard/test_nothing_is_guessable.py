"""Two sites that differ only in their secrets must answer every query alike, errors included."""

import re
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phpclaw_admin.sites.errors import QueryError
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.spec import SiteSpec
from phpclaw_admin.sites.sqlguard.errors import SqlRefusedError
from phpclaw_admin.sites.sqlguard.guard import run_guarded

COLUMNS = {
    "wp_users": ("user_login", "user_pass", "user_url"),
    "wp_postmeta": ("meta_key", "meta_value"),
    "wp_posts": ("post_type", "post_password", "post_content", "post_excerpt"),
    "wp_plugin_settings": ("name", "value"),
    "wp_plugin_log": ("message", "api_key", "supplier_note"),
}
SCRIPT = """
CREATE TABLE wp_users (user_login varchar(60), user_pass varchar(255), user_url varchar(100));
INSERT INTO wp_users VALUES ('ann', '<>', 'https://ann:<>@example.com/'),
  ('bob', '<>', 'https://example.com');
CREATE TABLE wp_postmeta (meta_key varchar(255), meta_value text);
INSERT INTO wp_postmeta VALUES ('_price', '12'), ('_order_key', '<>'), ('SMTP_Pass', '<>'),
  ('margin', '<>'), ('_elementor_data', '<>'),
  ('serialized', 'a:1:{s:9:"secretkey";s:9:"<>";}'),
  ('json', '{"auth": {"accessToken": "<>"}}'), ('pairs', '[{"name":"api_key","value":"<>"}]'),
  ('url', 'https://example.com/?x=1&amp;token=<>'), ('pay', '/pay?key=<>0123456789abcdef'),
  ('hook', 'https://hooks.slack.com/services/<>'), ('form', 'sk_live_<>0123456789');
CREATE TABLE wp_posts ("ID" int PRIMARY KEY, post_parent int, post_type varchar(20),
  post_password varchar(255), post_content text, post_excerpt text);
INSERT INTO wp_posts VALUES (1, 0, 'post', '', 'Hello', ''), (2, 0, 'post', '<>', '<>', '<>'),
  (3, 2, 'revision', '', '<>', '<>'), (4, 0, 'shop_order', '<>', '', 'Ring twice'),
  (5, 1, 'revision', '', 'Hi', '');
CREATE TABLE wp_plugin_settings (name varchar(100), value text);
INSERT INTO wp_plugin_settings VALUES ('colour', 'red'), ('mailchimp_key', '<>');
CREATE TABLE wp_plugin_log (message text, api_key varchar(64), supplier_note text);
INSERT INTO wp_plugin_log VALUES ('login failed: password=<>', '<>', '<>'), ('started', '', '');
"""
SECRETS = ("7", "zebraZEBRA")
HIDDEN = ("margin", "wp_plugin_log.supplier_note")


@pytest.fixture(scope="module", params=["site_server", "postgresql", "sqlite"])
def twins(request, tmp_path_factory):
    def build(secret):
        script = SCRIPT.replace("<>", secret)
        if request.param == "sqlite":
            path = tmp_path_factory.mktemp("twin") / "site.db"
            with closing(sqlite3.connect(path)) as connection:
                connection.executescript(script)
            return f"sqlite:///{path}"
        server = request.getfixturevalue(request.param)
        database = server.create_database()
        server.sql(script.replace('"ID"', "ID") if request.param == "site_server" else script, database)
        return server.url(database)

    specs = [SiteSpec("twin", "wordpress", build(secret), "wp_", hidden=HIDDEN) for secret in SECRETS]
    with SiteReader(specs[0]) as first, SiteReader(specs[1]) as second:
        yield first, second


def outcome(db, sql):
    try:
        return run_guarded(db, sql, (), 200).rows
    except (SqlRefusedError, QueryError) as error:
        return type(error), re.sub(r"db_\w+", "", str(error))


def test_what_is_not_secret_stays_readable(twins):
    assert outcome(twins[1], "SELECT post_content, post_excerpt FROM wp_posts") == [
        ("Hello", ""),
        ("***withheld***", "***withheld***"),
        ("***withheld***", "***withheld***"),
        ("", "Ring twice"),
        ("Hi", ""),
    ]
    assert outcome(twins[1], "SELECT * FROM wp_plugin_settings") == [
        ("colour", "red"),
        ("mailchimp_key", "***withheld***"),
    ]


@pytest.mark.parametrize("table", COLUMNS)
def test_whole_rows_are_alike(twins, table):
    first, second = (outcome(db, f"SELECT * FROM {table}") for db in twins)
    assert isinstance(first, list)
    assert first == second


@st.composite
def probes(draw):
    table = draw(st.sampled_from(list(COLUMNS)))
    column = draw(st.sampled_from(COLUMNS[table]))
    value = draw(st.sampled_from([column, f"t.{column}", column.upper(), "t"]))
    for _ in range(draw(st.integers(0, 2))):
        forms = ["LENGTH({})", "HEX({})", "MD5({})", "SUBSTR({}, 1, 1)", "CAST({} AS INTEGER)", "(SELECT {})"]
        value = draw(st.sampled_from([*forms, "CAST({} AS CHAR(200))", "EXP(LENGTH({}) * 100)"])).format(
            value
        )
    shapes = [
        "SELECT {value} FROM {table} t",
        "SELECT COUNT(*) FROM {table} t WHERE {value} LIKE '%zebra%'",
        "SELECT 1 FROM {table} t WHERE {value} > '7' OR {value} = '7'",
        "SELECT COUNT(*) FROM {table} t GROUP BY {value} HAVING MAX({value}) LIKE '%7%' ORDER BY 1",
        "SELECT {value} FROM {table} t, wp_posts one WHERE one.ID = 2 AND EXP(LENGTH(one.post_content) * 99)",
        "SELECT MAX({value}) OVER () FROM {table} t",
        "SELECT COUNT(*) FROM {table} t NATURAL JOIN (SELECT '7' AS {column}) guess",
        "WITH {table} AS (SELECT * FROM {table}) SELECT {value} FROM {table} t",
        "WITH RECURSIVE a AS (SELECT * FROM {table}), {table} AS (SELECT 1) SELECT {value} FROM a t",
        "SELECT {value} FROM (WITH {table} AS (SELECT 1) SELECT 1) a, {table} t",
        "WITH wp_posts AS (SELECT 1) SELECT {value} FROM ({table} t CROSS JOIN wp_posts b)",
        "SELECT 'x' UNION ALL SELECT {value} FROM (SELECT * FROM {table}) t",
    ]
    return draw(st.sampled_from(shapes)).format(value=value, table=table, column=column)


@given(sql=probes())
def test_no_query_tells_the_twins_apart(twins, sql):
    assert outcome(twins[0], sql) == outcome(twins[1], sql)


WORDS = """
SELECT FROM WHERE WITH AS JOIN ON UNION IN INTO NOT ( ) ( ) , , . * ; ' " ` \\ -- /* */ # @ :: -> [ ]
= 1 'a' x wp_users wp_users user_pass LATERAL VALUES TABLE INTERVAL CAST OVER ORDER BY LIMIT CASE END COLLATE
"""


@given(words=st.lists(st.sampled_from(WORDS.split()) | st.text(max_size=3), max_size=12))
def test_nonsense_is_refused_or_harmless(twins, words):
    sql = " ".join(["SELECT", *words])
    assert outcome(twins[0], sql) == outcome(twins[1], sql)


@given(
    text=st.text(
        st.sampled_from("'\"\\`%_ -#/*;\n\r\x1a:aZé🎥") | st.characters(min_codepoint=1, codec="utf-8")
    )
)
def test_any_text_passes_through_a_binding_unchanged(twins, text):
    assert run_guarded(twins[0], "SELECT %s AS x, 1 AS y", [text], 1).rows == [(text, 1)]


def test_an_administrator_can_hide_a_table(twins):
    with SiteReader(replace(twins[0].spec, hidden=(" Plugin_Log ",))) as db:
        assert outcome(db, "SELECT 1 FROM wp_plugin_log")[1] == "wp_plugin_log is never read."
