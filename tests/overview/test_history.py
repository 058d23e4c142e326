import json
import shutil
from dataclasses import replace
from datetime import datetime, timedelta

from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import select

from phpclaw_admin.demo.break_in import break_in
from phpclaw_admin.sites.phpvalues import serialize
from phpclaw_admin.store.columns import utc_now
from phpclaw_admin.store.database import db
from phpclaw_admin.store.site_history import SiteChange, SiteReading, prune_history
from phpclaw_admin.store.sites import delete_site, get_site
from phpclaw_admin.tools.history import Entry, Section, compare
from phpclaw_admin.watch import readings

STRIPE = {
    "enabled": "yes",
    "title": "Card",
    "publishable_key": "pk_one",
    "secret_key": "sk_live_0123456789abcdefABCDEF",
}


def signs(reading):
    return {one.summary: one.status for one in reading.findings if one.key.startswith("security:")}


def everything_stored(cast):
    with cast.app.app_context():
        return repr(
            [db.session.execute(select(table.__table__)).all() for table in (SiteReading, SiteChange)]
        )


def test_what_changes_on_a_shop_is_recorded_once_and_never_a_secret(shop, cast):
    shop.option("woocommerce_stripe_settings", STRIPE)
    shop.read()
    shop.read()
    assert shop.changes() == []
    header = shop.folder / "wp-content/plugins/postbox-forms/postbox-forms.php"
    header.write_text(header.read_text().replace("4.2.0", "4.3.1"))
    (header.parent.parent / "shell.php").write_text("<?php /* Plugin Name: Helper */")
    shutil.rmtree(header.parent.parent / "lantern-seo")
    shop.option(
        "active_plugins",
        ["parcel-labels/parcel-labels.php", "postbox-forms/postbox-forms.php", "woocommerce/woocommerce.php"],
    )
    shop.option("home", "https://user:hunter2-Pa55word@evil.example")
    shop.option("admin_email", "thief@example.net")
    shop.option("woocommerce_stripe_settings", STRIPE | {"testmode": "yes", "publishable_key": "pk_two"})
    first, second = shop.read(), shop.read()
    told = shop.changes()
    assert len(told) == 8, told
    for words in (
        *("Postbox Forms went from 4.2.0 to 4.3.1", "Helper was installed", "Lantern SEO was removed"),
        *("Lantern SEO was deactivated", "site address changed from https://demo-shop.example.com to"),
        *(
            "to thief@example.net",
            "Card is now in test mode. It was on.",
            "receives payments by Card changed",
        ),
    ):
        assert any(words in sentence for sentence in told), words
    assert sorted(signs(first).values()) == ["problem", "warning", "warning", "warning"]
    assert [one.key for one in first.findings] == [one.key for one in second.findings]
    assert not any(secret in everything_stored(cast) for secret in ("sk_live", "pk_one", "pk_two", "hunter2"))
    assert all("Card" in sentence for sentence in shop.changes("manager"))
    assert len(shop.changes("manager")) == 2
    assert shop.changes("editor") == []


def test_history_shows_a_promotion_that_a_first_reading_cannot(blog):
    blog.sql("UPDATE #_posts SET post_modified_gmt = '2020-01-01 00:00:00'")
    blog.read()
    break_in(blog.spec)
    [(login,)] = blog.sql(
        "SELECT user_login FROM #_users JOIN #_usermeta ON ID = user_id "
        "WHERE ID > 1 AND meta_value LIKE '%administrator%'"
    )
    expected = {
        "Registration is open to anyone, and the default role is administrator.": "problem",
        f"The existing account {login} was promoted to administrator.": "problem",
        "A script from stats-cdn.example appeared in 7 posts, with no edit on record.": "problem",
    }
    # Before the next reading has stored anything, and after it.
    for _ in range(2):
        assert blog.call("site_health", check="security")["data"]["checks"][0]["summary"] == " ".join(
            expected
        )
        assert [row["security"] for row in blog.call("site_changes")["data"]["changes"]] == [True] * 4
        assert signs(blog.read()) == expected
    blog.sql("UPDATE #_posts SET post_content = ''")
    blog.sql(
        "UPDATE #_usermeta SET meta_value = 'a:0:{}' WHERE user_id > 1 AND meta_value LIKE '%administrator%'"
    )
    blog.option("default_role", "subscriber")
    assert signs(blog.read()) == {}


def test_a_joomla_sites_changes(paper):
    paper.read()
    [(user, name)] = paper.sql(
        "SELECT id, name FROM #_users JOIN #_user_usergroup_map ON id = user_id AND group_id = 2 LIMIT 1"
    )
    paper.sql("UPDATE #_user_usergroup_map SET group_id = 8 WHERE user_id = ?", user)
    paper.sql(
        "UPDATE #_extensions SET manifest_cache = '{\"version\":\"5.4.0\"}' WHERE name = 'files_joomla'"
    )
    paper.sql("UPDATE #_extensions SET enabled = 0 WHERE name = 'com_contact'")
    paper.sql("UPDATE #_extensions SET params = '{\"allowUserRegistration\":1}' WHERE name = 'com_users'")
    assert signs(paper.read())[f"The existing account {name} was promoted to administrator."] == "problem"
    assert sorted(paper.changes()) == [
        "Joomla went from 5.3.4 to 5.4.0.",
        "Open registration changed from off to on.",
        f"The existing account {name} was made Super Users.",
        "The extension com_contact was disabled.",
    ]


def test_a_failed_or_partial_reading_is_no_change(blog, tmp_path):
    blog.sql("UPDATE #_posts SET post_content = '<script>eval(1)</script>' WHERE ID = 14")
    before, whole = blog.read(), shutil.copy(blog.file, tmp_path / "whole")
    plugins = blog.folder / "wp-content/plugins"
    for damage in (
        blog.file.unlink,
        lambda: [blog.sql(f"DELETE FROM #_{table}") for table in ("usermeta", "options", "posts")],
        lambda: [blog.sql(f"DROP TABLE #_{table}") for table in ("users", "posts")],
        lambda: [blog.option(name, 'a:3:{i:0;s:9:"cut') for name in ("active_plugins", "wp_user_roles")],
        lambda: blog.sql("DELETE FROM #_options WHERE option_name LIKE '%transient%'"),
        lambda: plugins.rename(tmp_path / "away"),
    ):
        damage()
        blog.read()
        shutil.copy(whole, blog.file)
        if not plugins.exists():
            (tmp_path / "away").rename(plugins)
        after = blog.read()
        assert (blog.changes(), after.error, signs(after)) == ([], None, signs(before))
    for spec in (
        replace(blog.spec, hidden=("users.user_login", "home")),
        replace(blog.spec, path=None),
        blog.spec,
    ):
        blog.cast.add_site(spec)
        blog.read()
    assert blog.changes() == []


@given(
    st.lists(
        st.tuples(st.sets(st.sampled_from("abcd")), st.sets(st.sampled_from("abcd")), st.booleans()),
        max_size=8,
    )
)
def test_no_order_of_partial_readings_of_one_state_makes_a_change(looks):
    state, moment = {}, datetime(2026, 1, 1)
    for missing, unknown, is_whole in looks:
        entries = {
            key: Entry(key, None if key in unknown else "1")
            for key in "abcd"
            if is_whole or key not in missing
        }
        changes, state = compare(state, {"plugins": Section(entries, is_whole)}, moment, moment)
        assert changes == []


def test_of_two_overlapping_readings_one_is_kept(blog, monkeypatch):
    blog.read()
    look_at = readings.look_at

    def overtaken(*given):
        early = look_at(*given)
        monkeypatch.undo()
        blog.option("blogname", "Renamed")
        blog.read()
        return early

    monkeypatch.setattr(readings, "look_at", overtaken)
    blog.read()
    assert blog.changes() == ["The site title changed from The Potting Shed to Renamed."]


def test_site_changes_takes_a_time_with_an_offset(blog):
    blog.sql("UPDATE #_posts SET post_modified = '2020-01-01 00:00:00'")
    blog.sql("UPDATE #_posts SET post_modified = '2026-07-03 10:00:00' WHERE ID = 14")
    for start, count in (("2026-07-02T00:00:00Z", 1), ("2026-07-04T12:00:00+02:00", 0)):
        found = blog.call("site_changes", date_from=start, date_to="2026-07-09T00:00:00Z")
        assert len(found["data"]["edited"]) == count


def test_site_changes_says_since_when_and_follows_the_role(blog, limited_admin):
    def codes(envelope):
        return {warning["code"] for warning in envelope["warnings"]}

    unwatched = blog.call("site_changes")
    assert (unwatched["data"]["watching_since"], codes(unwatched)) == (None, {"NOT_WATCHED"})
    blog.read(datetime(2026, 7, 1, 12))
    blog.option("admin_email", "thief@example.net")
    blog.sql("UPDATE #_posts SET post_modified = '2020-01-01 00:00:00'")
    blog.sql("UPDATE #_posts SET post_modified = '2026-07-03 10:00:00' WHERE ID IN (14, 16)")
    blog.sql(
        "UPDATE #_posts SET post_status = 'draft', post_content = '<script>eval(1)</script>' WHERE ID = 16"
    )
    # In London this is already 3 July.
    blog.read(datetime(2026, 7, 2, 23, 30))
    day = {"date_from": "2026-07-03", "date_to": "2026-07-03"}
    whole, limited, editor = (
        blog.call("site_changes", who, **day) for who in ("admin", limited_admin, "editor")
    )
    assert (whole["data"]["watching_since"], codes(whole)) == ("2026-07-01 13:00:00", set())
    assert [row["when"] for row in whole["data"]["changes"]] == ["2026-07-03 00:30:00"] * 2
    assert [[row["id"] for row in each["data"]["edited"]] for each in (whole, limited)] == [[16, 14], [14]]
    assert [row["summary"] for row in limited["data"]["changes"]] == [
        "The email address of the site's administrator changed."
    ]
    assert "thief" not in json.dumps(blog.call("site_health", limited_admin))
    assert (editor["data"]["changes"], len(editor["data"]["edited"]), codes(editor)) == (
        [],
        2,
        {"ROLE_LIMITED"},
    )
    earlier = blog.call("site_changes", date_from="2026-06-30", date_to="2026-07-02")
    assert (earlier["data"]["changes"], codes(earlier)) == ([], {"NOT_WATCHED"})
    every = blog.call("site_changes", site="*", **day)["data"]["sites"]
    assert {name: one["meta"]["total"] for name, one in every.items()} == {
        "demo-blog": 2,
        "demo-joomla": 0,
        "demo-shop": 0,
    }
    assert (
        blog.call("site_changes", date_from="2026-07-03", date_to="2026-07-01")["error"]["code"]
        == "INVALID_DATE"
    )


def test_old_changes_go_and_all_go_with_their_site(blog, cast):
    now = utc_now()
    for days in (50, 40, 1):
        blog.option("blogname", f"Day {days}")
        blog.read(now - timedelta(days))
    with cast.app.app_context():
        assert prune_history(now - timedelta(30)) == 1
    assert blog.changes() == ["The site title changed from Day 40 to Day 1."]
    assert blog.read().watching_since == now - timedelta(30)
    with cast.app.app_context():
        delete_site(get_site(blog.name))
    assert (everything_stored(cast), blog.read()) == ("[[], []]", None)


def test_with_store_messages_off_no_text_of_the_site_is_kept(blog, cast):
    blog.read()
    cast.set("demo-blog", store_messages="off")
    break_in(blog.spec)
    assert "problem" in signs(blog.read()).values()
    assert not any(
        text in everything_stored(cast) for text in ("stats-cdn", "maren", "Postbox", serialize(True))
    )
