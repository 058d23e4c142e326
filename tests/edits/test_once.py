"""Whatever happens between the preview and the read-back, the site and the record stay true."""

import shutil
from dataclasses import replace

import pytest

from phpclaw_admin.sites.api import client
from phpclaw_admin.sites.api.client import OtherSiteError
from phpclaw_admin.sites.connector.pairing import Pairing
from phpclaw_admin.sites.discovery import SiteRequest, discover
from phpclaw_admin.sites.site import Site
from phpclaw_admin.tools.approval import AllBut, Decision
from tests.support.connectors import PhpServer, activate_in_wordpress, connected
from tests.support.edits import Editor, application_password, outcomes, with_grant
from tests.support.wordpress import install_wordpress

COMMENTS, POSTS = "wp_moderate_comments", "wp_edit_post"


def states(editor):
    return [attempt.state for attempt in editor.journal.attempts]


def test_a_comment_edited_after_the_preview_is_shown_again_with_its_ticks(blog, editor):
    ids = blog.comments("Lovely", "Dull")

    def answer(request):
        if request.is_repeat:
            return Decision.DENY
        blog.sql(f"UPDATE wp_comments SET comment_content = 'Buy pills' WHERE comment_ID = {ids[0]}")
        return AllBut(frozenset(request.keys[1:]))

    assert editor.run(COMMENTS, {"ids": ids, "status": "approved"}, answer)["error"]["code"] == "DENIED"
    assert "Buy pills" in editor.cards[1].proposal.detail
    assert editor.cards[1].unticked == [f"wp_comment:{ids[1]}"]
    assert (blog.writes, states(editor)) == ([], [])


def test_an_item_that_changes_during_the_batch_is_left_alone(blog, editor):
    ids = blog.comments("One", "Two", "Three")

    def meanwhile(exchange, send):
        blog.sql(f"UPDATE wp_comments SET comment_approved = 'spam' WHERE comment_ID = {ids[1]}")
        exchange.reply(b"<b>Notice</b>: a plugin [old] {talks}\n" + send()[2])

    blog.on_write(meanwhile)

    assert outcomes(editor.run(COMMENTS, {"ids": ids, "status": "approved"})) == ["saved", "skipped", "saved"]
    assert blog.statuses(ids) == ["1", "spam", "1"]


def test_a_write_whose_answer_is_lost_is_read_back_and_never_repeated(blog, editor):
    ids = blog.comments("One", "Two")
    blog.on_write(lambda exchange, send: (send(), exchange.cut()))

    moderated = editor.run(COMMENTS, {"ids": ids, "status": "approved"})
    drafts = [editor.run(POSTS, {"title": "Made twice on purpose"}) for _ in range(2)]

    assert outcomes(moderated) == ["saved", "skipped"]
    assert blog.statuses(ids) == ["1", "0"]
    made = blog.sql("SELECT ID FROM wp_posts WHERE post_title = 'Made twice on purpose' ORDER BY ID")
    assert [(each["data"]["items"][0]["id"],) for each in drafts] == made
    assert (len(blog.writes), states(editor)) == (3, ["saved"] * 3)


@pytest.mark.parametrize("fault", ["cut", "gateway", "timeout"])
def test_a_write_that_shows_no_sign_is_unknown(blog, editor, monkeypatch, fault):
    ids = blog.comments("One")

    def lose(exchange, send):
        if fault == "gateway":
            return exchange.reply("Gateway Timeout", 504)
        exchange.pause(60 * (fault == "timeout"))
        return exchange.cut()

    def impatient(method, url, *, deadline, fetch=client.client.fetch, **options):
        is_write = method == "POST" and "comments" in url and fault == "timeout"
        return fetch(method, url, deadline=0.2 if is_write else deadline, **options)

    monkeypatch.setattr(client.client, "fetch", impatient)
    blog.on_write(lose)

    done = editor.run(COMMENTS, {"ids": ids, "status": "approved"})
    editor.run(COMMENTS, {"ids": ids, "status": "approved"}, lambda request: Decision.DENY)

    assert outcomes(done) == states(editor) == ["unknown"]
    assert done["warnings"][0]["code"] == "EDIT_UNKNOWN"
    assert len(blog.writes) <= 1
    assert "still unknown" in editor.cards[-1].proposal.detail


def test_a_credential_revoked_in_the_middle_stops_the_batch(blog):
    ids = blog.comments("One", "Two")
    editor = Editor(replace(blog.spec, api_secret=application_password(blog.wordpress)))

    def revoke(exchange, send):
        blog.wordpress.php("""
            $all = WP_Application_Passwords::get_user_application_passwords(1);
            WP_Application_Passwords::delete_application_password(1, end($all)['uuid']);
        """)
        status, _, body = send()
        exchange.reply(body, status)

    blog.on_write(revoke)
    done = editor.run(COMMENTS, {"ids": ids, "status": "approved"})
    again = editor.run(COMMENTS, {"ids": ids, "status": "approved"})

    assert (outcomes(done), states(editor)) == (["failed", "skipped"], ["failed"])
    assert again["error"]["code"] == "CREDENTIAL_REFUSED"
    assert blog.statuses(ids) == ["0", "0"]


def test_the_credential_follows_no_redirect(blog, editor, serve):
    elsewhere = serve(lambda exchange: exchange.reply({}))
    blog.proxy.obstacle = lambda exchange: exchange.reply("", 307, {"Location": elsewhere.origin})

    assert "redirects" in editor.run(POSTS, {"ids": 1, "title": "x"})["error"]["message"]
    assert elsewhere.received == []


def test_a_staging_copy_with_the_same_content_and_password_fails_both_ways(blog, tmp_path):
    ids = blog.comments("Held on both")
    server, live = blog.wordpress.server, blog.wordpress.database
    staging = server.create_database()
    tables = [name for (name,) in blog.sql("SHOW TABLES")]
    copies = (
        f"CREATE TABLE {name} LIKE {live}.{name}; INSERT INTO {name} SELECT * FROM {live}.{name};"
        for name in tables
    )
    server.sql(f"SET sql_mode = ''; {''.join(copies)}", staging)
    config = shutil.copytree(blog.wordpress.folder, tmp_path / "staging") / "wp-config.php"
    config.write_text(config.read_text().replace(live, staging))
    reads_staging = replace(blog.spec, database_url=server.url(staging), path=None)

    refused = Editor(reads_staging).run(COMMENTS, {"ids": ids, "status": "approved"})
    with PhpServer(config.parent) as php:
        with pytest.raises(OtherSiteError):
            Site(replace(blog.spec, api_url=php.origin)).api().verify()
        assert Site(replace(reads_staging, api_url=php.origin)).api().verify() == "admin"

    assert refused["error"]["code"] == "NOT_THE_SAME_SITE"
    assert (blog.writes, blog.statuses(ids)) == ([], ["0"])


def test_another_blog_of_the_network_is_another_site(site_server, tmp_path):
    with PhpServer(tmp_path) as php:
        network = install_wordpress(site_server, tmp_path / "network", f"127.0.0.1:{php.port}")
    network.define(WP_ENVIRONMENT_TYPE="local")
    network.make_network()
    network.php(f"wpmu_create_blog('{network.host}', '/second/', 'Second', 1);")
    password = application_password(network)
    first, second = (
        with_grant(
            discover(SiteRequest("blog", str(network.folder), blog_id=blog_id), tmp_path),
            php.origin,
            "admin",
            password,
        )
        for blog_id in (1, 2)
    )

    with PhpServer(network.folder, port=php.port):
        assert Site(first).api().verify() == "admin"
        with pytest.raises(OtherSiteError):
            Site(second).api().verify()


def test_a_site_that_is_read_through_its_connector_can_be_edited(blog):
    post, pairing = blog.post(tags_input=["hours"]), Pairing("wordpress", blog.proxy.origin)
    plugin = activate_in_wordpress(blog.wordpress, pairing)
    editor = Editor(with_grant(connected(pairing), blog.proxy.origin, "admin", blog.spec.api_secret))

    done = editor.run(POSTS, {"ids": post, "title": "Through both", "add_tags": "first seen here"})
    blog.wordpress.php(f"deactivate_plugins('{plugin}');")

    assert (outcomes(done), blog.value("post_title", post)) == (["saved"], "Through both")
