"""joomla_edit_article and its same-site check, on a generated site and on a real Joomla."""

import json
import re
from base64 import b64encode
from dataclasses import replace
from itertools import count

import pytest

from phpclaw_admin.sites.api import joomla
from phpclaw_admin.sites.api.client import CredentialError, OtherSiteError
from phpclaw_admin.sites.site import Site
from phpclaw_admin.tools.approval import Decision
from tests.support.connectors import OPCACHE, proxied
from tests.support.edits import Editor, outcomes, with_grant
from tests.support.made_sites import joomla_token
from tests.support.real_cms import real_site
from tests.support.sessions import visitor

TOOL = "joomla_edit_article"
REAL = [pytest.param(name, marks=pytest.mark.real_joomla) for name in ("joomla-mysql", "joomla-pgsql")]


@pytest.fixture(scope="module")
def made_paper(fresh_site):
    """With what Joomla has, and the generator does without."""
    paper = fresh_site("made-joomla-mysql")
    script = """ALTER TABLE #__content ADD checked_out INT;
        ALTER TABLE #__fields ADD (type TEXT, required INT);
        CREATE TABLE #__fields_categories (field_id INT, category_id INT)"""
    paper.sql(script.replace("#__", paper.spec.prefix))
    return paper


def test_the_last_visit_must_move_with_our_requests_and_only_then(made_paper, serve, monkeypatch):
    paper, seconds = made_paper, count()
    login = paper.made.logins["super"]

    def visit(*_):
        paper.sql(
            f"UPDATE {paper.spec.prefix}users SET lastvisitDate = '2026-01-01 00:00:{next(seconds):02}'"
        )

    def verify(answer, token=login.secret):
        return Site(with_grant(paper.spec, serve(answer).origin, "", token)).api().verify()

    def same(exchange):
        visit()
        exchange.reply({"data": []})

    def copy(exchange):
        exchange.reply({"data": []})

    monkeypatch.setattr(joomla, "sleep", lambda seconds: None)
    assert verify(same) == login.name
    with pytest.raises(CredentialError, match="not a Joomla API token"):
        verify(same, "a password")
    with pytest.raises(OtherSiteError, match="staging copy"):
        verify(copy)
    # The same user is busy on the site whose database we read.
    monkeypatch.setattr(joomla, "sleep", visit)
    with pytest.raises(OtherSiteError):
        verify(copy)


def test_a_token_is_granted_on_the_sites_page(made_paper, cast, serve, monkeypatch):
    def joomla_api(exchange):
        later = "lastvisitDate = COALESCE(lastvisitDate, NOW()) + INTERVAL 1 SECOND"
        made_paper.sql(f"UPDATE {made_paper.spec.prefix}users SET {later}")
        exchange.reply({"data": []})

    monkeypatch.setattr(joomla, "sleep", lambda seconds: None)
    cast.add_site(made_paper.spec)
    client, site, token = (
        visitor(cast.app, "admin"),
        serve(joomla_api),
        made_paper.made.logins["super"].secret,
    )

    refused = client.post("/sites/4/edits", data={"url": site.origin, "password": "my password"})
    client.post("/sites/4/edits", data={"url": site.origin, "password": f" {token}\r\n"})
    page = client.get("/sites/4/edits").text

    assert "not a Joomla API token" in refused.text
    assert "user the_super, each after" in page
    assert token not in page
    assert {each.headers["X-Joomla-Token"] for each in site.received} == {token}


def test_a_preview_shows_the_stored_values_and_sends_nothing(made_paper, serve):
    site = serve(lambda exchange: exchange.reply({}))
    editor = Editor(with_grant(made_paper.spec, site.origin, "the_super", "unused"))
    article = next(row for row in made_paper.made.rows("content") if row["title"] == "Opening hours")
    asked = {"ids": [article["id"], 2**40], "state": "Unpublish", "featured": True}

    refused = editor.run(TOOL, asked, lambda request: Decision.DENY)

    assert refused["error"]["code"] == "DENIED", refused
    assert editor.items[0]["rows"] == [["State", "published", "unpublished"], ["Featured", "no", "yes"]]
    assert "links to it stop working" in editor.cards[0].proposal.detail
    assert site.received == []


class Paper:
    def __init__(self, loaded, proxy):
        self.loaded, self.proxy = loaded, proxy

    def sql(self, script):
        return self.loaded.sql(script.replace("#__", self.loaded.spec.prefix)).strip()

    def article(self, article):
        """Every column, and the rows about it in other tables."""
        with Site(self.loaded.spec).reader() as db:
            names, (row,) = db.run_sql(f"SELECT * FROM {db.prefix}content WHERE id = {article}", 1)
        others = {
            "tags": f"SELECT tag_id FROM #__contentitem_tag_map WHERE content_item_id = {article} ORDER BY 1",
            "fields": f"SELECT * FROM #__fields_values WHERE item_id = '{article}' ORDER BY 1, 3",
            "frontpage": f"SELECT featured_up, featured_down FROM #__content_frontpage "
            f"WHERE content_id = {article}",
            "rules": f"SELECT rules FROM #__assets WHERE name = 'com_content.article.{article}'",
        }
        return dict(zip(names, row, strict=True)) | {name: self.sql(sql) for name, sql in others.items()}


def differences(before, after):
    stamps = ("modified", "modified_by", "version")
    return {name: value for name, value in after.items() if value != before[name] and name not in stamps}


@pytest.fixture(scope="module", params=REAL)
def paper(request, fresh_site, tmp_path_factory):
    loaded, folder = fresh_site(request.param), tmp_path_factory.mktemp("joomla")
    with proxied(folder, *OPCACHE) as proxy:
        real_site(loaded, folder, proxy.origin)
        paper, configuration = Paper(loaded, proxy), (folder / "configuration.php").read_text()
        (folder / "configuration.php").write_text(
            re.sub(r"(\$offset = ).*", r"\1'Asia/Tokyo';", configuration)
        )
        user = paper.sql("SELECT MIN(user_id) FROM #__user_usergroup_map WHERE group_id = 8")
        seed = b64encode(b"seed").decode()
        paper.sql(f"""DELETE FROM #__user_profiles WHERE user_id = {user};
            INSERT INTO #__user_profiles VALUES ({user}, 'joomlatoken.token', '{seed}', 1),
            ({user}, 'joomlatoken.enabled', '1', 2)""")
        token = joomla_token(re.search(r"\$secret = '(.*)'", configuration)[1], user, b"seed")
        name = paper.sql(f"SELECT username FROM #__users WHERE id = {user}")
        paper.spec = with_grant(loaded.spec, proxy.origin, name, token)
        yield paper


def test_only_the_edited_fields_of_a_real_article_change(paper):
    article = paper.sql("""SELECT MIN(id) FROM #__content WHERE state = 1 AND publish_up IS NOT NULL
        AND id IN (SELECT content_item_id FROM #__contentitem_tag_map WHERE type_alias LIKE '%.article')
        AND CONCAT(id, '') IN (SELECT item_id FROM #__fields_values)""")
    text = '<p>Open from 9, see <a href="/9">the map</a>.</p><iframe src="/map"></iframe>ann@example.com'
    paper.sql(f"""UPDATE #__content SET introtext = '{text}', featured = 1, checked_out = NULL,
        checked_out_time = NULL, publish_down = '2099-01-01 10:00:00', metakey = 'a, b', note = 'A &amp; B',
        images = '{json.dumps({"image_intro": "images/a.png"})}', attribs = '{json.dumps({"own": "kept"})}'
        WHERE id = {article};
        DELETE FROM #__content_frontpage WHERE content_id = {article};
        INSERT INTO #__content_frontpage VALUES ({article}, 1, '2020-01-01 10:00:00', '2099-01-01 10:00:00');
        UPDATE #__fields SET required = 1 WHERE id = (
            SELECT MIN(field_id) FROM #__fields_values WHERE item_id = '{article}')""")
    editor = Editor(paper.spec)

    for arguments, expected in (
        ({"title": "Tea & cake"}, {"title": "Tea & cake"}),
        (
            {"old_text": "from 9", "new_text": "from 10", "state": "unpublished"},
            {"introtext": text.replace("from 9", "from 10"), "state": 0},
        ),
        ({"featured": False}, {"featured": 0, "frontpage": ""}),
    ):
        before = paper.article(article)
        done = editor.run(TOOL, {"ids": article, **arguments})
        assert differences(before, paper.article(article)) == expected, done
        assert outcomes(done) == ["saved"]
    assert before["tags"]
    assert before["fields"]


def test_a_new_article_is_unpublished_and_can_be_trashed(paper):
    paper.sql("UPDATE #__fields SET required = 0")
    editor = Editor(paper.spec)

    done = editor.run(TOOL, {"title": "Winter hours", "text": "Closed on Mondays.\n\nOpen at ten."})
    assert outcomes(done) == ["saved"], done
    made = paper.article(article := done["data"]["items"][0]["id"])

    assert (made["state"], made["introtext"]) == (0, "<p>Closed on Mondays.</p>\n\n<p>Open at ten.</p>")
    assert outcomes(editor.run(TOOL, {"ids": article, "state": "trashed"})) == ["saved"]
    assert differences(made, paper.article(article)) == {"state": -2}


def test_a_real_copy_and_a_wrong_token_are_refused(paper, fresh_site):
    copy = fresh_site(paper.loaded.name).spec

    with pytest.raises(OtherSiteError):
        Site(replace(paper.spec, database_url=copy.database_url)).api().verify()
    with pytest.raises(CredentialError):
        Site(replace(paper.spec, api_secret=joomla_token("another", 1, b"seed"))).api().verify()
