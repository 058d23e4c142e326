import html
from datetime import UTC
from zoneinfo import ZoneInfo

import pytest

from phpclaw_admin.caller import USE_CHAT
from tests.support.joomla import ARTICLES, CATEGORIES, all_rows, data, ids, local, pick, warning_codes
from tests.support.made_sites import JOOMLA_ZONE
from tests.support.sites import NOW, caller_with

CONTRIBUTOR = caller_with(USE_CHAT)
STATES = "published unpublished archived trashed"


def test_every_article_is_as_joomla_lists_it(any_joomla):
    same = "id alias state catid access language featured created_by created_by_alias hits"
    rows = all_rows(any_joomla, ARTICLES, all_states=True, columns=["*"], order_by="id", order_dir="asc")
    levels = {level["id"]: level["title"] for level in any_joomla.truth["view_levels"]}
    for row, known in zip(rows, any_joomla.truth["articles"], strict=True):
        assert pick(row, same) == pick(known, same)
        assert (row["title"], row["author"]) == (html.unescape(known["title"]), known["author_name"])
        assert row["created"] == known["created_site_time"]
        assert sorted(row["tags"]) == sorted(known["tags"])
        assert (row["fields"], row["access_level"]) == (known["fields"], levels[known["access"]])
        for name in ("modified", "publish_up", "publish_down"):
            assert row[name] == local(any_joomla, known[name])


def test_counts_by_state(any_joomla):
    known, stats = (
        any_joomla.truth["article_counts_by_state"],
        data(any_joomla, ARTICLES, aggregate=True)["stats"],
    )
    assert stats == pick(known, STATES) | {
        "total": known["all"],
        "featured": len(any_joomla.truth["featured_flag_ids"]),
        "total_hits": sum(article["hits"] for article in any_joomla.truth["articles"]),
    }
    assert data(any_joomla, ARTICLES, aggregate=True, state=-2)["stats"]["total"] == known["trashed"]


def test_the_default_is_published_articles_by_last_change(any_joomla):
    envelope = any_joomla.call(ARTICLES, {"limit": 10})
    latest = any_joomla.truth["latest_articles"]["by_modified_state_published"]
    assert [row["modified"] for row in envelope["data"]["articles"]] == [
        local(any_joomla, row["modified"]) for row in latest
    ]
    assert pick(envelope["meta"], "total state_filter timezone columns_returned") == {
        "total": any_joomla.truth["article_counts_by_state"]["published"],
        "state_filter": 1,
        "timezone": any_joomla.truth["site"]["timezone"],
        "columns_returned": [
            "id",
            "title",
            "alias",
            "catid",
            "state",
            "created",
            "modified",
            "hits",
            "introtext",
        ],
    }
    assert envelope["meta"]["untrusted_fields_returned"] == ["title", "introtext"]


def test_latest_and_most_read(any_joomla):
    def top(name, **arguments):
        return [
            row[name] for row in data(any_joomla, ARTICLES, limit=10, columns=["*"], **arguments)["articles"]
        ]

    truth, latest = any_joomla.truth, any_joomla.truth["latest_articles"]
    assert top("id", order_by="created") == [row["id"] for row in latest["by_created_state_published"]]
    assert top("id", order_by="created", all_states=True) == [
        row["id"] for row in latest["by_created_any_state"]
    ]
    assert top("hits", order_by="hits") == [row["hits"] for row in truth["most_hit_articles"]]
    by_start = truth["live_articles"]["guest_latest_by_publish_up"]
    assert top("id", order_by="publish_up", visibility="live") == [row["id"] for row in by_start]


def test_live_is_what_a_guest_sees(any_joomla):
    known = any_joomla.truth["live_articles"]
    assert ids(any_joomla, ARTICLES, visibility="live") == known["guest_ids"]
    assert ids(any_joomla, ARTICLES, live=True, featured=True) == known["guest_featured_now_ids"]
    restricted = ids(any_joomla, ARTICLES, visibility="restricted")
    assert sorted(restricted + known["guest_ids"]) == known["any_access_ids"]
    opened = set(any_joomla.truth["guest_article_page_status"]["200"])
    assert ids(any_joomla, ARTICLES, live=False) == sorted(set(ids(any_joomla, ARTICLES)) - opened)
    assert data(any_joomla, ARTICLES, aggregate=True)["by_visibility"]["live"] == known["guest_count"]


def test_the_reason_why_an_article_is_not_live(any_joomla):
    known = pick(any_joomla.truth["planted"]["article_ids_by_kind"], "scheduled expired trashed")
    opened = set(any_joomla.truth["guest_article_page_status"]["200"])
    known["archived"] = sorted(opened - set(any_joomla.truth["live_articles"]["guest_ids"]))
    assert {kind: ids(any_joomla, ARTICLES, visibility=kind) for kind in known} == known


def test_a_contributor_sees_only_published_and_archived_articles_in_open_categories(made_joomla):
    made = made_joomla.made
    closed = {row["id"] for row in made.rows("categories") if (row["published"], row["access"]) != (1, 1)}
    live = [
        row["id"]
        for row in made.rows("content")
        if row["state"] in (1, 2)
        and row["catid"] not in closed
        and row["publish_up"].replace(tzinfo=UTC) <= NOW <= (row["publish_down"] or NOW)
    ]
    listed = made_joomla.call(ARTICLES, {"all_states": True, "limit": 100, "columns": "id"}, CONTRIBUTOR)
    assert sorted(row["id"] for row in listed["data"]["articles"]) == live
    assert made_joomla.call(ARTICLES, {"state": 0}, CONTRIBUTOR)["error"]["code"] == "FORBIDDEN"


def test_counts_by_category(any_joomla):
    groups = {group["catid"]: group for group in data(any_joomla, ARTICLES, group_by="category")["groups"]}
    for known in any_joomla.truth["article_counts_by_category"]:
        assert pick(groups.get(known["id"], dict.fromkeys(STATES.split(), 0)), STATES) == known["direct"]
        stats = data(any_joomla, ARTICLES, aggregate=True, category_tree_id=known["id"])["stats"]
        assert pick(stats, STATES) | {"all": stats["total"]} == known["with_subcategories"]


def test_counts_by_author_language_and_tag(any_joomla):
    def counts(grouping, key):
        groups = data(any_joomla, ARTICLES, aggregate=True, group_by=grouping)["groups"]
        return {group[key]: {"all": group["total"], "published": group["published"]} for group in groups}

    truth = any_joomla.truth
    assert counts("language", "language") == truth["article_counts_by_language"]
    authors = truth["article_counts_by_author"]
    assert counts("author", "created_by") == {row["id"]: pick(row, "all published") for row in authors}
    assert counts("tag", "id") == {
        tag["id"]: tag["articles"] for tag in truth["tags"] if tag["articles"]["all"]
    }
    for tag in truth["tags"]:
        assert len(ids(any_joomla, ARTICLES, tag=tag["title"].upper())) == tag["articles"]["published"]


FILTERS = [
    ({"featured": "1"}, lambda article: article["featured"]),
    ({"featured": False}, lambda article: True),
    ({"min_hits": 100}, lambda article: article["hits"] >= 100),
    ({"language": "*"}, lambda article: article["language"] == "*"),
    ({"category_id": "9"}, lambda article: article["catid"] == 9),
    ({"has_meta_description": False}, lambda article: not article["has_metadesc"]),
    ({"search": "  "}, lambda article: True),
    ({"search": "ÉTÉ À"}, lambda article: "été à" in article["title"]),
    ({"search": "C:\\notes"}, lambda article: "C:\\notes" in article["title"]),
    ({"search": "opening%h_urs"}, lambda article: "Opening hours" in article["title"]),
    ({"created_after": "1 Jan 2025"}, lambda article: article["created_site_time"] >= "2025"),
    (
        {"created_before": "2025-01-01"},
        lambda article: article["created_site_time"] <= "2025-01-01 00:00:00",
    ),
    ({"category_id": 5}, lambda article: article["catid"] == 5),
    ({"created_after": "1 Jul 2026"}, lambda article: article["created_site_time"] >= "2026-07"),
]


@pytest.mark.parametrize(("arguments", "matches"), FILTERS)
def test_filters(made_joomla, arguments, matches):
    def known(row):
        created = row["created"].replace(tzinfo=UTC).astimezone(ZoneInfo(JOOMLA_ZONE))
        return row | {"has_metadesc": row["metadesc"], "created_site_time": f"{created:%Y-%m-%d %H:%M:%S}"}

    expected = [row["id"] for row in made_joomla.made.rows("content") if matches(known(row))]
    assert ids(made_joomla, ARTICLES, all_states=True, **arguments) == expected


def test_filters_find_what_joomla_lists(any_joomla):
    for arguments, matches in FILTERS:
        expected = [article["id"] for article in any_joomla.truth["articles"] if matches(article)]
        assert ids(any_joomla, ARTICLES, all_states=True, **arguments) == expected, arguments


def test_a_date_is_meant_on_the_sites_clock(any_joomla):
    case = any_joomla.truth["planted"]["timezone_case"]
    typed = case["typed_in_form_as_site_time"]
    assert ids(any_joomla, ARTICLES, created_after=typed, created_before=typed) == [case["article_id"]]


def test_a_zero_date_is_no_date(fresh_site):
    site = fresh_site("made-joomla-mysql")
    site.sql("SET sql_mode = ''; UPDATE x7k2q_content SET publish_down = '0000-00-00 00:00:00' WHERE id = 81")
    rows = data(site, ARTICLES, id=81, columns="publish_down, visibility")["articles"]
    assert rows == [{"id": 81, "publish_down": None, "visibility": "live"}]


def test_a_contributor_sees_only_what_a_guest_does(any_joomla):
    def ask(tool, **arguments):
        return any_joomla.call(tool, arguments, CONTRIBUTOR)

    live = any_joomla.truth["guest_article_page_status"]["200"]
    listed = ask(ARTICLES, all_states=True, limit=100, columns="id")
    assert sorted(row["id"] for row in listed["data"]["articles"]) == live
    assert "PUBLIC_ONLY" in warning_codes(listed)
    assert ask(ARTICLES, aggregate=True)["data"]["stats"]["total"] == len(live)
    assert (
        ask(ARTICLES, live=False)["meta"]["total"]
        == ask(ARTICLES, visibility="trashed")["meta"]["total"]
        == 0
    )
    assert ask(ARTICLES, state=0)["error"]["code"] == "FORBIDDEN"
    categories = ask(CATEGORIES, extension="com_content", with_article_count=True)["data"]["categories"]
    assert sorted(row["id"] for row in categories) == any_joomla.truth["guest_category_ids"]
    listed = any_joomla.truth["live_articles"]["guest_ids"]
    homes = [article["catid"] for article in any_joomla.truth["articles"] if article["id"] in listed]
    assert all(row["article_count"] == homes.count(row["id"]) for row in categories)


def test_custom_fields_keep_to_the_role_and_hold_no_secret(fresh_site):
    site = fresh_site("made-joomla-mysql")
    site.sql("""
        SET sql_mode = '';
        INSERT INTO x7k2q_fields (id, context, name, state, access) VALUES
            (2, 'com_content.article', 'staff-note', 1, 3), (3, 'com_content.article', 'wifi-password', 1, 1),
            (4, 'com_users.user', 'phone', 1, 1), (5, 'com_content.article', 'days', 1, 1);
        INSERT INTO x7k2q_fields_values VALUES
            (1, '81', '8'), (2, '81', 'Check this'), (3, '81', 'hunter2'),
            (4, '81', '555'), (5, '81', 'Sat'), (5, '81', 'Sun');
    """)
    asked = {"id": 81, "columns": ["fields"]}
    public = {"minutes": "8", "wifi-password": "***withheld***", "days": "Sat, Sun"}
    assert site.call(ARTICLES, asked, CONTRIBUTOR)["data"]["articles"][0]["fields"] == public
    assert data(site, ARTICLES, **asked)["articles"][0]["fields"] == public | {"staff-note": "Check this"}
