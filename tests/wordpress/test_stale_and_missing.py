"""Nothing is judged from a stale record, and no filter matches nothing without a word."""

import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import create_engine, text

from phpclaw_admin.demo.words import Person
from phpclaw_admin.sites.discovery import SiteRequest, discover
from phpclaw_admin.sites.site import Site
from phpclaw_admin.tools import sql, woocommerce
from tests.support.sites import NOW, dump_of, toolbox_on
from tests.support.wordpress_calls import PUBLIC_ONLY, YESTERDAY, ask, column, refusal, rows, warnings_of
from tests.wordpress.test_schedule_and_health import add_action, findings

YOAST = "wordpress-seo/wp-seo.php"
LONG_AGO = datetime(2023, 1, 15, 12, tzinfo=UTC)
FROZEN = {int(LONG_AGO.timestamp()): {"frozen": {"k": {}}}}


def run_sql(site, *statements):
    engine = create_engine(site.spec.database_url.replace("mysql://", "mysql+pymysql://"))
    with engine.begin() as connection:
        for statement in statements:
            connection.execute(text(statement.replace(":", r"\:")))
    engine.dispose()


def message(envelope, code):
    return " ".join(warning["message"] for warning in envelope["warnings"] if warning["code"] == code)


def checked_at(moment, offered="21.0"):
    when = {"last_checked": int(moment.timestamp())}
    plugins = {"checked": {YOAST: "19.9"}, "response": {YOAST: {"new_version": offered}}}
    return {
        "active_plugins": [YOAST],
        "_site_transient_update_core": when | {"version_checked": "6.1.1", "updates": []},
        "_site_transient_update_plugins": when | plugins,
        "_site_transient_update_themes": when,
    }


def test_an_old_update_check_proves_nothing(blank):
    with blank.writing() as site:
        site.options |= checked_at(LONG_AGO)
    found = findings(blank)
    for check in ("versions", "updates"):
        assert found[check]["status"] == "unknown"
        assert "2023-01-15" in found[check]["summary"]
    assert "6.1.1" not in str(found)
    listed = ask(blank, "wp_plugins", columns=["version", "update_available"])
    assert listed["data"]["plugins"] == [{"version": None, "update_available": None}]
    assert "2023-01-15" in message(listed, "UPDATES_UNKNOWN")
    assert ask(blank, "wp_plugins", aggregate=True)["data"]["update_available"] is None


def test_a_check_is_recent_by_the_snapshots_own_date(blank):
    with blank.writing() as site:
        site.options |= checked_at(LONG_AGO)
        site.add_user(Person("New", "Admin", "newadmin"), "administrator", LONG_AGO)
    blank.spec = replace(blank.spec, snapshot_at=(LONG_AGO + timedelta(days=1)).isoformat())
    found = findings(blank)
    assert (found["versions"]["summary"], found["updates"]["count"]) == ("WordPress 6.1.1.", 1)
    assert "newadmin" in found["administrators"]["summary"]


def test_an_offer_older_than_the_installed_file_is_no_update(on_disk):
    with on_disk.writing() as site:
        site.options |= checked_at(YESTERDAY, offered="21.9")
    on_disk.write_file(f"wp-content/plugins/{YOAST}", "<?php\n/* Plugin Name: Yoast SEO\nVersion: 21.10 */")
    assert column("update_available", on_disk, "wp_plugins", columns=["update_available"]) == [False]


def test_nothing_is_overdue_by_a_date_that_is_only_the_files(blank):
    with blank.writing() as site:
        site.options["cron"] = FROZEN
        add_action(site, "sync", "pending", 500)
    blank.spec = replace(blank.spec, snapshot_at=NOW.isoformat(), snapshot_undated=True)
    found = findings(blank)
    assert {found[check]["status"] for check in ("cron", "action_scheduler", "administrators")} == {"unknown"}
    listed = ask(blank, "wp_cron")
    assert (listed["data"]["events"][0]["is_overdue"], listed["data"]["action_scheduler"]["overdue"]) == (
        None,
        None,
    )
    assert "DATE_UNKNOWN" in warnings_of(ask(blank, "wp_cron", overdue_only=True))
    assert ask(blank, "wp_cron", aggregate=True)["data"]["overdue_count"] is None


def test_a_dumps_own_time_may_be_in_any_zone(blank):
    with blank.writing() as site:
        site.options["cron"] = {int(NOW.timestamp()) - hours * 3600: {"job": {"k": {}}} for hours in (14, 16)}
    blank.spec = replace(blank.spec, snapshot_at=NOW.isoformat())
    assert column("is_overdue", blank, "wp_cron") == [True, False]


def test_a_sound_but_huge_option_is_too_large_and_not_damaged(on_disk):
    with on_disk.writing() as site:
        site.options["huge"] = list(range(600_000))
    codes = warnings_of(ask(on_disk, "wp_option", option_name="huge"))
    assert ("VALUE_TOO_LARGE" in codes, "DAMAGED_VALUE" in codes) == (True, False)


def cavalcade(due):
    return (
        "CREATE TABLE wp_cavalcade_jobs (site INT, hook TEXT, args TEXT, nextrun DATETIME, `interval` INT, "
        "status TEXT, schedule TEXT)",
        "INSERT INTO wp_cavalcade_jobs VALUES "
        f"(1, 'tabled', 'a:0:{{}}', '{due:%F %T}', 60, 'waiting', 'hourly'), "
        "(1, 'done', '', '2020-01-01', NULL, 'completed', NULL), "
        "(2, 'other', '', '2020-01-01', 1, 'waiting', '')",
    )


def cron_control(due):
    return (
        "CREATE TABLE wp_a8c_cron_control_jobs (action TEXT, args TEXT, `timestamp` BIGINT, `interval` INT, "
        "status TEXT, schedule TEXT)",
        "INSERT INTO wp_a8c_cron_control_jobs VALUES "
        f"('tabled', '', {int(due.timestamp())}, 60, 'pending', 'hourly')",
    )


@pytest.mark.parametrize(
    ("table", "in_option", "hook", "status"),
    [
        (cavalcade(NOW), LONG_AGO, "tabled", "ok"),
        (cron_control(NOW), LONG_AGO, "tabled", "ok"),
        (cavalcade(YESTERDAY), LONG_AGO, "tabled", "problem"),
        (cavalcade(LONG_AGO), NOW, "optioned", "ok"),
    ],
)
def test_cron_is_judged_by_the_queue_that_is_in_use(blank, table, in_option, hook, status):
    with blank.writing() as site:
        site.options["cron"] = {int(in_option.timestamp()): {"optioned": {"k": {}}}}
    run_sql(blank, *table)
    assert (column("hook", blank, "wp_cron"), findings(blank)["cron"]["status"]) == ([hook], status)


def test_without_files_a_plugins_name_cannot_be_searched_and_the_slugs_are_given(blank):
    with blank.writing() as site:
        site.options["active_plugins"] = [YOAST, "contact-form-7/wp-contact-form-7.php"]
    assert "wordpress-seo" in message(ask(blank, "wp_plugins", search="Yoast"), "NAMES_UNKNOWN")
    assert "NAMES_UNKNOWN" in warnings_of(ask(blank, "wp_plugins", search="Yoast", aggregate=True))
    assert column("slug", blank, "wp_plugins", search="form-7", columns=["slug"]) == ["contact-form-7"]


@pytest.mark.parametrize(
    "damage", [b's:26:\\"woocommerce/', b's:270:\\"woocommerce/', b's:x:\\"woocommerce/']
)
def test_a_damaged_plugin_list_reads_the_same_by_url_and_by_dump(damage, site_server, tmp_path):
    dump = dump_of("made-hpos").replace(b'"', b'\\"').replace(b'\\\\"', b'\\"')
    assert b's:27:\\"woocommerce/' in dump
    (tmp_path / "dump.sql").write_bytes(dump := dump.replace(b's:27:\\"woocommerce/', damage))
    site_server.sql(dump, database := site_server.create_database())
    for way in ({"dump": tmp_path / "dump.sql"}, {"database_url": site_server.url(database)}):
        spec = discover(SiteRequest("shop", None, **way), tmp_path)
        orders = toolbox_on(spec, woocommerce.TOOLS).run("wc_get_orders", {}).envelope
        assert orders["data"]["orders"]
        assert "active_plugins" in message(orders, "DAMAGED_VALUE")
        counted = ask(Site(spec), "wp_plugins", aggregate=True)
        assert (counted["data"]["active"], "DAMAGED_VALUE" in warnings_of(counted)) == (None, True)


@pytest.mark.parametrize(
    "names", [("main_users", "main_usermeta"), ("wp_members", "wp_usermeta"), ("people", "facts")]
)
def test_moved_user_tables_are_read_and_keep_their_secrets(on_disk, names):
    with on_disk.writing() as site:
        site.add_user(Person("Eda", "Itor", "eda"), "editor", YESTERDAY)
    with closing(sqlite3.connect(on_disk.spec.database_url.removeprefix("sqlite:///"))) as db, db:
        db.execute("UPDATE wp_users SET user_pass = 'hunter2hunter'")
        for usual, name in zip(("wp_users", "wp_usermeta"), names, strict=True):
            db.execute(f"ALTER TABLE {usual} RENAME TO {name}" if name != usual else "SELECT 1")
    assert "lacks the table wp_user" in refusal(on_disk, "wp_users")["message"]
    constants = "define('CUSTOM_USER_TABLE', '{}'); define('CUSTOM_USER_META_TABLE', '{}');".format(*names)
    on_disk.write_file("wp-config.php", f"<?php define('DB_NAME', 'wp'); $table_prefix = 'wp_'; {constants}")
    assert column("user_login", on_disk, "wp_users", role="editor") == ["eda"]
    read = toolbox_on(on_disk.spec, sql.TOOLS).run("db_query", {"sql": f"SELECT * FROM {names[0]}"}).envelope
    assert "eda" in str(read["data"])
    assert "hunter2hunter" not in str(read)


def test_a_missing_table_is_named(blank):
    with blank.writing():
        pass
    run_sql(blank, "DROP TABLE wp_comments")
    assert refusal(blank, "wp_comments")["message"] == "The site's database lacks the table wp_comments."


@pytest.mark.parametrize("site", ["made-hpos+snapshot", "made-legacy+snapshot"])
def test_orders_and_unknown_types_are_not_listed_as_posts(shared_site, site):
    shop = shared_site(site)
    for name in ("shop_order", "Orders", "shop_order_refund"):
        assert "wc_get_orders" in refusal(shop, "wp_query", post_type=name)["message"]
    error = refusal(shop, "wp_query", post_type="recipe", aggregate=True)
    assert (error["code"], error["valid_post_types"][:2]) == ("UNKNOWN_POST_TYPE", ["post", "page"])


@pytest.fixture
def written(blank):
    with blank.writing() as site:
        news, secret = site.add_term("category", "News"), site.add_term("category", "Merger")
        blank.post = site.add_post("post", "Out", YESTERDAY, terms=[news])
        blank.draft = site.add_post("page", "Plans", YESTERDAY, status="draft", terms=[secret])
        site.add_post("post", "An idea", YESTERDAY, status="pitch", terms=[secret])
        site.add_post("attachment", "Logo", YESTERDAY, status="inherit", post_mime_type="image/png")
        site.add_comment(blank.post, Person("A", "B", "ab"), "Hm", YESTERDAY, comment_approved="flagged")
    return blank


def test_a_name_that_nothing_has_is_said_to_be_so(written):
    for tool, arguments, words in [
        ("wp_query", {"category_name": "nwes"}, "In use: news."),
        ("wp_query", {"tag": "news", "aggregate": True}, "the tag news"),
        ("wp_query", {"author_id": 77}, "author_id 77"),
        ("wp_media", {"mime_type": "png"}, "In use: image/png."),
        ("wp_comments", {"type": "coment"}, "type coment"),
        ("wp_cron", {"hook": "version_check"}, "Try search"),
    ]:
        assert words in message(ask(written, tool, **arguments), "NO_SUCH_VALUE"), arguments
    assert "NO_SUCH_VALUE" not in warnings_of(ask(written, "wp_query", category_name="news", search="zzz"))
    for mode in ({}, {"aggregate": True}):
        assert "merger" not in str(ask(written, "wp_query", PUBLIC_ONLY, category_name="x", **mode))


def test_the_usual_type_and_status_do_not_hide_what_was_asked_for(written):
    assert column("title", written, "wp_query", post_id=written.draft) == ["Plans"]
    assert rows(written, "wp_query", PUBLIC_ONLY, post_id=written.draft) == []
    assert "would find 1" in message(ask(written, "wp_query", post_type="page"), "OTHER_STATUSES")
    assert "OTHER_STATUSES" not in warnings_of(ask(written, "wp_query", PUBLIC_ONLY, post_type="page"))


def test_a_status_that_a_plugin_adds_is_listed_and_counted(written):
    assert column("title", written, "wp_query", post_status="Pitch") == ["An idea"]
    stats = ask(written, "wp_query", aggregate=True)["data"]["stats"]
    assert (stats["total"], stats["by_status"]["pitch"]) == (2, 1)
    assert "pitch" in refusal(written, "wp_query", post_status="pich")["valid_statuses"]
    assert "pitch" not in refusal(written, "wp_query", PUBLIC_ONLY, post_status="pitch")["valid_statuses"]
    assert column("status", written, "wp_comments", status="flagged") == ["flagged"]
    assert ask(written, "wp_comments", aggregate=True)["data"]["stats"]["flagged"] == 1
    assert refusal(written, "wp_comments", PUBLIC_ONLY, status="flagged")["code"] == "INVALID_STATUS"


@pytest.mark.parametrize("plugin", ["wpml", "polylang"])
def test_a_count_says_how_many_of_its_items_are_translations(blank, plugin):
    with blank.writing() as site:
        post_group, term_group = (site.add_term(f"{kind}_translations", kind) for kind in ("post", "term"))
        tied = [post_group] if plugin == "polylang" else []
        posts = [site.add_post("post", title, YESTERDAY, terms=tied) for title in ("Tea", "Tee", "Thé")]
        site.add_post("post", "Alone", YESTERDAY)
        terms = [site.add_term("post_tag", name) for name in ("Cups", "Tassen")]
    if plugin == "polylang":
        run_sql(
            blank, *(f"INSERT INTO wp_term_relationships VALUES ({term}, {term_group}, 0)" for term in terms)
        )
    else:
        ties = [f"('post_post', {post}, 1)" for post in posts] + [
            f"('tax_post_tag', {term}, 2)" for term in terms
        ]
        run_sql(
            blank,
            "DELETE FROM wp_term_taxonomy WHERE taxonomy IN ('post_translations', 'term_translations')",
            "CREATE TABLE wp_icl_translations (element_type TEXT, element_id INT, trid INT)",
            f"INSERT INTO wp_icl_translations VALUES {', '.join(ties)}",
        )
    for mode in ({}, {"aggregate": True}):
        assert "2 translations" in message(ask(blank, "wp_query", **mode), "TRANSLATIONS")
        assert "1 translation " in message(ask(blank, "wp_taxonomy", **mode), "TRANSLATIONS")
    assert "1 translation " in message(ask(blank, "wp_query", search="Te"), "TRANSLATIONS")
    assert "TRANSLATIONS" not in warnings_of(ask(blank, "wp_query", search="Tea"))
