"""The contracts of db_query and joomla_database_query."""

from dataclasses import replace

import pytest

from phpclaw_admin.caller import READ_PERSONAL_DATA, READ_UNPUBLISHED, USE_CHAT
from phpclaw_admin.tools.results import json_size
from phpclaw_admin.tools.sql import TOOLS
from tests.support.joomla import pick, warning_codes
from tests.support.sites import caller_with, toolbox_on

DB_QUERY, JOOMLA_QUERY = TOOLS


@pytest.fixture
def shop(shared_site):
    return shared_site("made-hpos")


def rows(site, sql, **arguments):
    envelope = site.call(
        DB_QUERY if site.spec.kind == "wordpress" else JOOMLA_QUERY, {"sql": sql, **arguments}
    )
    assert envelope["success"], envelope["error"]
    return envelope["data"]["rows"]


def test_cells_are_text_as_the_client_prints_them(shop):
    sql = (
        "SELECT id, total_amount, total_amount * 0 z, date_created_gmt, DATE(date_created_gmt) d, "
        "1e0 + id f, TIMEDIFF('01:00', '30:30') t, NULL n, CAST('a' AS BINARY) b "
        "FROM wp_wc_orders ORDER BY id LIMIT 1"
    )
    printed = [None if cell == "NULL" else cell for cell in shop.sql(sql).split("\t")]
    assert list(rows(shop, sql)[0].values()) == printed


def test_select_star_leaves_out_the_hidden_columns(made_shop, made_joomla):
    assert " ".join(rows(made_shop, "SELECT * FROM {prefix}users LIMIT 1;")[0]) == (
        "ID user_login user_nicename user_email user_url user_registered user_status display_name"
    )
    user = rows(made_joomla, "SELECT * FROM #__users LIMIT 1")[0]
    assert "email" in user
    assert user.keys().isdisjoint({"password", "otpKey", "otep", "activation", "params"})


def test_columns_of_one_name_are_all_kept(shop):
    assert rows(shop, "SELECT 1 AS a, 2 AS a, 3 AS a") == [{"a": "1", "a_2": "2", "a_3": "3"}]


@pytest.mark.parametrize("sql", ["\ufeff select 1 n ;\r\n", "```sql\nSELECT 1 n\n```", "SELECT 1 n; -- done"])
def test_sql_as_it_is_pasted(sqlite_blog, sql):
    assert rows(sqlite_blog, sql) == [{"n": "1"}]


def test_the_limit_applies_unless_the_statement_has_its_own(shop):
    def meta(sql, **arguments):
        return pick(
            shop.call(DB_QUERY, {"sql": sql, **arguments})["meta"], "count total limit_applied has_more"
        )

    ids = "SELECT id FROM wp_wc_orders"
    assert meta(f"{ids} WHERE status <> 'limit'") == {
        "count": 200,
        "total": 200,
        "limit_applied": 200,
        "has_more": True,
    }
    assert meta(ids, limit=3) == {"count": 3, "total": 3, "limit_applied": 3, "has_more": True}
    assert meta(f"{ids} LIMIT 300", limit=3)["count"] == 300
    assert meta("SELECT meta_id FROM wp_woocommerce_order_itemmeta LIMIT 99999")["total"] == 1000
    assert shop.call(DB_QUERY, {"sql": ids, "limit": 1001})["error"]["code"] == "INVALID_LIMIT"


def test_a_large_result_loses_whole_rows(shop):
    sql = "SELECT * FROM wp_wc_orders ORDER BY id"
    envelope = shop.call(DB_QUERY, {"sql": sql})
    kept = envelope["data"]["rows"]
    assert 7500 < json_size(kept) <= 8192
    assert kept == rows(shop, sql, limit=len(kept))
    assert pick(envelope["meta"], "count total truncated") == {
        "count": len(kept),
        "total": 200,
        "truncated": True,
    }
    assert warning_codes(envelope) == ["OUTPUT_TRUNCATED"]


def test_wordpress_bindings(shop):
    sql = "SELECT %s a, '%s' b, 1-%d c, %f d, %s e, DATE_FORMAT('2026-01-02', '%d %%Y') f -- %s"
    assert rows(shop, sql, bindings=["x' OR '1", 5, "-2", 1.5, None]) == [
        {"a": "x' OR '1", "b": "5", "c": "3", "d": "1.5", "e": None, "f": "02 2026"}
    ]


@pytest.mark.parametrize("bindings", [None, [], [1, 2], [[1]], {"a": 1}, "1", ["one"], [float("inf")]])
def test_bindings_that_do_not_fit(sqlite_blog, bindings):
    assert (
        sqlite_blog.call(DB_QUERY, {"sql": "SELECT %f", "bindings": bindings})["error"]["code"]
        == "INVALID_BINDING"
    )


def test_joomla_bindings_and_meta(made_joomla):
    sql = "SELECT title, ':id #__x' AS text FROM #__content WHERE id = :id AND state = :state"
    envelope = made_joomla.call(JOOMLA_QUERY, {"sql": sql, "bindings": {":id": 81, "state": "1"}})
    [title] = (article["title"] for article in made_joomla.made.rows("content") if article["id"] == 81)
    assert envelope["data"]["rows"] == [{"title": title, "text": ":id #__x"}]
    names = "rows_matched auto_limit_applied untrusted_content_unknown"
    assert list(pick(envelope["meta"], names).values()) == [1, True, True]
    assert (
        made_joomla.call(JOOMLA_QUERY, {"sql": sql, "bindings": {"id": 1}})["error"]["code"]
        == "INVALID_BINDING"
    )


def test_joomla_reports_what_it_cut(made_joomla):
    meta = made_joomla.call(JOOMLA_QUERY, {"sql": "SELECT * FROM #__content LIMIT 50"})["meta"]
    assert pick(meta, "truncated rows_matched auto_limit_applied") == {
        "truncated": True,
        "rows_matched": 50,
        "auto_limit_applied": False,
    }
    assert meta["bytes_kept"] <= 8192 < meta["bytes_produced"]


def test_menus_modules_and_templates_are_as_joomla_lists_them(any_joomla):
    for key, source in {
        "site_menu_items": "#__menu WHERE client_id = 0 AND id > 1 ORDER BY lft",
        "site_modules": "#__modules WHERE client_id = 0 ORDER BY id",
        "default_templates": "#__template_styles WHERE home = '1' ORDER BY client_id",
    }.items():
        known = [{name: str(value) for name, value in row.items()} for row in any_joomla.truth[key]]
        assert rows(any_joomla, f"SELECT {', '.join(known[0])} FROM {source}") == known


def test_mistakes_are_explained_so_that_the_next_try_can_work(made_joomla):
    def error(sql):
        error = made_joomla.call(JOOMLA_QUERY, {"sql": sql})["error"]
        assert error["code"] == "INVALID_SQL"
        return error

    content = made_joomla.spec.prefix + "content"
    assert f"Did you mean {content}" in error("SELECT * FROM contents")["message"]
    assert "introtext" in error("SELECT body FROM #__content")["available_columns"][content]
    assert "syntax error near" in error("SELECT id FROM #__content WHERE ORDER BY id")["message"]
    assert "ambiguous" in error("SELECT id FROM #__content, #__users")["message"]


def test_schema_mode_fits_what_a_model_is_sent(made_shop):
    envelope = made_shop.call(DB_QUERY, {"schema": True, "sql": "SELECT 1"})
    data, prefix = envelope["data"], made_shop.spec.prefix
    tables = {entry["table"]: entry for entry in data["tables"]}
    assert json_size(envelope) < 10_000
    assert (data["dialect"], envelope["meta"]["count"]) == (made_shop.spec.dialect, len(tables))
    assert {"rows", "engine", "columns"} <= tables[f"{prefix}posts"].keys()
    assert "user_pass" not in tables[f"{prefix}users"]["columns"]
    assert f"{prefix}options" not in tables
    assert "IGNORED_ARGUMENT" in warning_codes(envelope)


@pytest.mark.parametrize("name", ["users", "#__users", "{prefix}USERS"])
def test_schema_mode_describes_a_table(made_joomla, name):
    [table] = made_joomla.call(JOOMLA_QUERY, {"schema": True, "table": name})["data"]["tables"]
    assert len(table["types"]) == len(table["columns"])
    assert "registerDate" in table["columns"]
    assert "password" in table["hidden_columns"]


@pytest.mark.parametrize("capability", [READ_UNPUBLISHED, READ_PERSONAL_DATA])
def test_both_read_capabilities_are_needed(sqlite_blog, capability):
    envelope = sqlite_blog.call(DB_QUERY, {"sql": "SELECT 1"}, caller_with(USE_CHAT, capability))
    assert envelope["error"]["code"] == "FORBIDDEN"


def test_the_evidence_shows_the_statement_as_written(sqlite_blog):
    outcome = toolbox_on(sqlite_blog.spec, TOOLS).run(
        "db_query", {"sql": "SELECT COUNT(*) FROM {prefix}posts"}
    )
    assert outcome.evidence[0].queries == ["SELECT COUNT(*) FROM wp_posts"]


def test_a_blog_sees_nothing_of_its_networks_other_blogs(fresh_site):
    network = fresh_site("made-hpos")
    network.sql("""
        SET sql_mode = '';
        CREATE TABLE wp_blogs (blog_id int, site_id int);
        CREATE TABLE wp_sitemeta (site_id int, meta_key text, meta_value text);
        CREATE TABLE wp_2_options LIKE wp_options; CREATE TABLE wp_2_posts LIKE wp_posts;
        INSERT INTO wp_users (ID, user_login) VALUES (9000, 'second');
        INSERT INTO wp_usermeta (user_id, meta_key, meta_value) VALUES
            (9000, 'wp_2_capabilities', 'a:0:{}'), (9000, 'wp_3_capabilities', 'a:0:{}'),
            (9000, 'nickname', 'S');
    """)
    first, second = (replace(network, spec=replace(network.spec, blog_id=blog)) for blog in (1, 2))
    assert rows(second, "SELECT user_login FROM {prefix}users") == [{"user_login": "second"}]
    keys = [row["meta_key"] for row in rows(second, "SELECT meta_key FROM wp_usermeta ORDER BY 1")]
    assert keys == ["nickname", "wp_2_capabilities"]
    # The overflow would be an error if the condition ever met the other blog's user.
    assert rows(first, "SELECT 1 FROM wp_users WHERE ID = 9000 AND EXP(LENGTH(user_login) * 1000)") == []
    for site, table in ((first, "wp_2_posts"), (second, "wp_posts"), (first, "wp_blogs")):
        assert site.call(DB_QUERY, {"sql": f"SELECT * FROM {table}"})["error"]["code"] == "INVALID_SQL"
