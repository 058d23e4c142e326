"""Each figure is the one that WordPress itself gave for the same database."""

import json
from calendar import monthrange
from dataclasses import replace
from html import unescape

from phpclaw_admin.sites.secrets import WITHHELD
from tests.support.wordpress_calls import ask, column, rows, rows_of

POST_COLUMNS = ["title", "slug", "status", "date", "url", "post_parent", "protected", "comment_count"]


def assert_posts_equal(found, expected):
    by_id = {row["id"]: row for row in found}
    assert expected
    for post in expected:
        assert by_id[post["id"]] == {
            **{key: post[key] for key in ("id", "slug", "status", "date", "comment_count")},
            "title": unescape(post["title"]),
            "url": post["url"].replace("&#038;", "&"),
            "post_parent": post["parent"],
            "protected": post["has_password"],
        }


def test_the_latest_posts_come_in_order_with_their_authors(any_shop):
    names = {user["login"]: unescape(user["display_name"]) for user in any_shop.truth["users"]}
    found = rows_of(ask(any_shop, "wp_query"))
    assert [(row["id"], row["author"], row["url"]) for row in found] == [
        (post["id"], names[post["author"]], post["url"]) for post in any_shop.truth["latest_posts"]
    ]


def test_posts_pages_and_custom_types_have_their_titles_dates_and_permalinks(any_shop):
    truth = any_shop.truth
    found = rows(
        any_shop, "wp_query", post_type="any", post_status="any", columns=POST_COLUMNS, posts_per_page=50
    )
    for key in ("latest_posts", "scheduled_posts", "awkward_title_posts", "pages"):
        assert_posts_equal(found, truth[key])
    assert_posts_equal(found, truth["custom_post_type"]["published"])


def test_post_counts(any_shop):
    for post_type, counts in any_shop.truth["post_counts"].items():
        if post_type.startswith("shop_order"):
            continue
        stats = ask(any_shop, "wp_query", post_type=post_type, aggregate=True)["data"]["stats"]
        assert stats["by_status"] == {status: counts.get(status, 0) for status in stats["by_status"]}
        assert stats["scheduled"] == counts.get("future", 0)
        assert stats["total"] == sum(stats["by_status"].values())
    public = ("post", "page", "attachment", "product", any_shop.truth["custom_post_type"]["type"])
    assert stats["by_type"] == {
        name: any_shop.truth["post_counts"][name].get("publish", 0) for name in public
    }


def test_posts_by_month(any_shop):
    for month, count in any_shop.truth["published_posts_by_month"].items():
        last = monthrange(*map(int, month.split("-")))[1]
        meta = ask(any_shop, "wp_query", date_after=f"{month}-01", date_before=f"{month}-{last}")["meta"]
        assert meta["total"] == count


def test_search_finds_every_title_that_wordpress_finds(any_shop):
    for text, ids in any_shop.truth["title_search"].items():
        found = rows(any_shop, "wp_query", search=text, posts_per_page=50)
        assert sorted(row["id"] for row in found if text in row["title"].lower()) == sorted(ids)


def test_sticky_posts(any_shop):
    assert column("id", any_shop, "wp_query", featured=True) == any_shop.truth["site"]["sticky_posts"]


def test_a_tag_or_a_category_without_children_has_as_many_posts_as_its_count(any_shop):
    terms = any_shop.truth["terms"]
    parents = {term["parent"] for term in terms["category"]}
    for argument, taxonomy in (("category_name", "category"), ("tag", "post_tag")):
        for term in (term for term in terms[taxonomy] if term["id"] not in parents):
            for spelling in (term["slug"], unescape(term["name"])):
                assert ask(any_shop, "wp_query", **{argument: spelling})["meta"]["total"] == term["count"]


def test_users(any_shop):
    columns = ["user_login", "display_name", "role", "user_registered_gmt", "post_count"]
    assert rows(any_shop, "wp_users", columns=columns, orderby="ID", order="asc", limit=100) == [
        {
            "id": user["id"],
            "user_login": user["login"],
            "display_name": unescape(user["display_name"]),
            "role": ", ".join(user["roles"]),
            "user_registered_gmt": user["registered_gmt"],
            "post_count": user["published_posts"],
        }
        for user in any_shop.truth["users"]
    ]


def test_users_by_role(any_shop):
    expected = any_shop.truth["users_by_role"]
    data = ask(any_shop, "wp_users", aggregate=True)["data"]
    assert data["total_users"] == expected["total_users"]
    assert {slug: role["count"] for slug, role in data["by_role"].items()} == expected["avail_roles"]
    for role, count in expected["avail_roles"].items():
        assert ask(any_shop, "wp_users", role=role)["meta"]["total"] == count


def test_comment_counts(any_shop):
    counts = any_shop.truth["comment_counts"]
    assert ask(any_shop, "wp_comments", aggregate=True)["data"]["stats"] == {
        "total": counts["total_comments"],
        "pending": counts["moderated"],
        **{key: counts[key] for key in ("approved", "spam", "trash")},
    }
    assert ask(any_shop, "wp_comments")["meta"]["total"] == counts["all"]
    for kind, by_status in any_shop.truth["comment_counts_by_type"].items():
        for status, count in by_status.items():
            assert ask(any_shop, "wp_comments", type=kind, status=status)["meta"]["total"] == count


def test_latest_comments(any_shop):
    columns = ["post_id", "author", "date", "content"]
    found = rows_of(ask(any_shop, "wp_comments", type="comment", status="approve", limit=5, columns=columns))
    assert found == [row | {"content": unescape(row["content"])} for row in any_shop.truth["latest_comments"]]


def test_options(any_shop):
    site, samples = any_shop.truth["site"], any_shop.truth["option_samples"]
    names = ["blogname", "blogdescription", "home", "timezone_string", "permalink_structure"]
    assert column("value", any_shop, "wp_option", option_name=names) == [
        unescape(site[name]) for name in names
    ]
    banner, mail = column("value", any_shop, "wp_option", option_name="site_banner_settings, wp_mail_smtp")
    # The banner's text reads as code, which is shown only of an option that is known or opened.
    assert json.loads(banner) == samples["site_banner_settings"] | {"text": WITHHELD}
    if not any_shop.spec.dump:
        opened = replace(any_shop, spec=replace(any_shop.spec, opened=("site_banner_settings",)))
        [banner] = column("value", opened, "wp_option", option_name="site_banner_settings")
        assert json.loads(banner) == samples["site_banner_settings"]
    assert json.loads(mail)["mail"] == samples["wp_mail_smtp.mail"]


def test_terms(any_shop):
    columns = ["name", "slug", "parent", "count", "url"]
    for taxonomy, terms in any_shop.truth["terms"].items():
        assert rows(any_shop, "wp_taxonomy", taxonomy=taxonomy, columns=columns, orderby="id") == [
            {key: term[key] for key in ("id", *columns)} | {"name": unescape(term["name"])} for term in terms
        ]


def test_only_public_taxonomies_are_listed_unasked(any_shop):
    custom = any_shop.truth["custom_post_type"]["taxonomy"]
    expected = {"category", "post_tag", "product_cat", "product_tag", custom}
    assert set(column("taxonomy", any_shop, "wp_taxonomy")) == expected
    total = sum(len(any_shop.truth["terms"][name]) for name in expected)
    assert ask(any_shop, "wp_taxonomy", aggregate=True)["data"]["total_terms"] == total


def test_media(any_shop):
    media = any_shop.truth["media"]
    columns = ["title", "url", "alt_text", "width", "height", "bytes"]
    found = rows(any_shop, "wp_media", columns=columns, orderby="ID", order="ASC")
    assert [list(row.values()) for row in found] == [list(item.values()) for item in media["items"]]
    by_type = ask(any_shop, "wp_media", aggregate=True)["data"]["by_mime_type"]
    assert by_type | {"trash": 0} == media["by_mime"]


def test_classic_menus(any_shop):
    listed = {menu["id"]: menu for menu in rows(any_shop, "wp_menus") if menu["kind"] == "classic"}
    columns = ["parent", "menu_order", "title", "url", "type", "object", "object_id"]
    assert len(listed) == len(any_shop.truth["classic_menus"])
    for menu in any_shop.truth["classic_menus"]:
        assert listed[menu["id"]]["assigned_to"] == (menu["locations"] or ["(not assigned)"])
        assert listed[menu["id"]]["item_count"] == len(menu["items"])
        found = rows(any_shop, "wp_menus", menu=menu["name"], columns=columns)
        expected = [item | {"title": unescape(item["title"])} for item in menu["items"]]
        assert [list(row.values()) for row in found] == [list(item.values()) for item in expected]


def test_block_menus(any_shop):
    def flattened(items, depth=0):
        for item in items:
            yield item["label"], item["url"] or f"{any_shop.truth['site']['home']}/", depth
            yield from flattened(item["children"], depth + 1)

    expected = any_shop.truth["block_menus"]
    listed = [menu["id"] for menu in rows(any_shop, "wp_menus") if menu["kind"] == "block"]
    assert listed == [menu["id"] for menu in expected]
    for menu in expected:
        found = rows(any_shop, "wp_menus", menu=menu["title"], columns=["title", "url", "depth"])
        assert [(row["title"], row["url"], row["depth"]) for row in found] == list(flattened(menu["items"]))


def test_cron_events(any_shop):
    is_undated = bool(any_shop.spec.snapshot_at)  # The dumps do not say when they were taken.
    found = rows(any_shop, "wp_cron", columns=["*"])
    expected = [
        {
            "hook": event["hook"],
            "next_run": event["next_run_gmt"],
            "schedule": event["schedule"] or "one-time",
            "is_overdue": None if is_undated else event["overdue_at_as_of"],
            "interval": event["interval"] or 0,
            "args": event["args"],
        }
        for event in any_shop.truth["cron_events"]
    ]
    assert found == sorted(expected, key=lambda event: (event["next_run"], event["hook"]))
    overdue = [] if is_undated else any_shop.truth["cases"]["overdue_cron_hook"]
    assert column("hook", any_shop, "wp_cron", overdue_only=True) == overdue


def test_plugins_as_far_as_the_database_knows_them(any_shop):
    found = {row["file"]: row for row in rows(any_shop, "wp_plugins", columns=["*"])}
    assert len(found) == len(any_shop.truth["plugins"])
    for plugin in any_shop.truth["plugins"]:
        row = found[plugin["file"]]
        assert (row["active"], row["update_available"]) == (plugin["active"], plugin["update_to"] or False)
        assert plugin["name"].startswith(row["name"])
        assert row["version"] == plugin["version"] or (row["version"] is None and plugin["update_to"])


def test_health_counts_the_pending_updates(any_shop):
    truth = any_shop.truth
    pending = sum(bool(plugin["update_to"]) for plugin in truth["plugins"]) + len(truth["theme_updates"])
    assert column("count", any_shop, "site_health", check="updates") == [pending]
