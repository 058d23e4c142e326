"""Archived articles, stale update checks, full text, and filters that match nothing."""

import pytest

from phpclaw_admin.sites.joomla_access import guest_levels
from phpclaw_admin.sites.site import Site
from tests.support.joomla import ARTICLES, CATEGORIES, EXTENSIONS, USERS, data, ids, warning_codes
from tests.support.sites import NOW
from tests.support.wordpress_calls import PUBLIC_ONLY
from tests.wordpress.test_schedule_and_health import findings
from tests.wordpress.test_stale_and_missing import message


@pytest.fixture
def site(fresh_site):
    site = fresh_site("made-joomla-mysql")
    site.change = lambda script: site.sql(script.replace("#__", site.spec.prefix))
    return site


def test_live_articles_are_those_whose_pages_open_for_a_guest(any_joomla):
    opened = any_joomla.truth["guest_article_page_status"]["200"]
    assert ids(any_joomla, ARTICLES, live=True, all_states=True) == opened


def test_an_archived_category_leaves_its_articles_open(site):
    first = data(site, ARTICLES, live=True)["articles"][0]
    site.change(f"UPDATE #__categories SET published = 2 WHERE id = {first['catid']}")
    assert first["id"] not in ids(site, ARTICLES, live=False)
    seen = site.call(ARTICLES, {"id": first["id"], "columns": ["visibility"]}, PUBLIC_ONLY)
    assert seen["data"]["articles"] == [{"id": first["id"], "visibility": "archived"}]
    site.change(f"UPDATE #__content SET state = 2, access = 3 WHERE id = {first['id']}")
    assert first["id"] in ids(site, ARTICLES, visibility="restricted")
    assert site.call(ARTICLES, {"id": first["id"], "text_page": 1}, PUBLIC_ONLY)["data"] == {"articles": []}


def test_the_guest_group_falls_back_to_public_and_the_api_is_client_3(site):
    site.change("UPDATE #__extensions SET params = '{}' WHERE element = 'com_users'")
    with Site(site.spec).reader() as db:
        assert guest_levels(db) == [1]
    assert data(site, EXTENSIONS, schema=True)["client_ids"]["3"] == "api"


@pytest.mark.parametrize(
    ("enabled", "checked", "status", "words"),
    [
        (0, 1673784000, "unknown", "disabled, last on 2023-01-15"),
        (1, 1673784000, "unknown", "last on 2023-01-15"),
        (1, 0, "unknown", "none on record"),
        (1, int(NOW.timestamp()), "ok", "No updates"),
    ],
)
def test_no_update_is_known_without_a_recent_check(site, enabled, checked, status, words):
    site.change(
        "DELETE FROM #__updates; DROP TABLE IF EXISTS #__update_sites;"
        "CREATE TABLE #__update_sites (update_site_id INT, name TEXT, enabled INT, "
        "last_check_timestamp BIGINT);"
        f"INSERT INTO #__update_sites VALUES (1, 'Joomla! Core', {enabled}, {checked})"
    )
    found = findings(site)["updates"]
    assert (found["status"], words in found["summary"]) == (status, True)
    for arguments in ({"has_update": True}, {"aggregate": True}):
        assert ("UPDATES_UNKNOWN" in warning_codes(site.call(EXTENSIONS, arguments))) == (status != "ok")


def test_an_articles_text_goes_on_past_its_intro(site):
    first = data(site, ARTICLES)["articles"][0]["id"]
    site.change(
        f"UPDATE #__content SET introtext = '<p>One</p>', `fulltext` = '<p>Two</p>' WHERE id = {first}"
    )
    assert data(site, ARTICLES, id=first, text_page=1)["text"] == {
        "page": 1,
        "pages": 1,
        "content": "One\nTwo",
    }


def test_associated_articles_are_said_to_be_translations(site):
    one, other = ids(site, ARTICLES)[:2]
    site.change(
        "CREATE TABLE IF NOT EXISTS #__associations (id INT, context TEXT, `key` TEXT);"
        f"INSERT INTO #__associations VALUES ({one}, 'com_content.item', 'k'), "
        f"({other}, 'com_content.item', 'k')"
    )
    for mode in ({}, {"aggregate": True}):
        assert "1 translation " in message(site.call(ARTICLES, mode), "TRANSLATIONS")


def test_a_name_that_nothing_has_is_said_to_be_so(made_joomla):
    for tool, arguments, words in [
        (ARTICLES, {"language": "english"}, "In use: *"),
        (ARTICLES, {"tag": "nonesuch", "aggregate": True}, "tag nonesuch"),
        (CATEGORIES, {"extension": "content"}, "com_content"),
        (EXTENSIONS, {"type": "plugins"}, "plugin"),
        (USERS, {"can": "edit"}, "only Super Users"),
    ]:
        assert words in message(made_joomla.call(tool, arguments), "NO_SUCH_VALUE"), arguments
    assert made_joomla.call(USERS, {"group_id": 999})["error"]["code"] == "UNKNOWN_GROUP"
