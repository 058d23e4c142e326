import re
from datetime import timedelta
from zipfile import ZipFile

import pytest
from playwright.sync_api import expect

from phpclaw_admin.store import approvals
from phpclaw_admin.store.users import create_user
from tests.support.browser import assert_accessible, assert_fits_a_phone, sign_in_at
from tests.support.chat_page import MARKUP, ask, post_turn, send
from tests.support.console import PASSWORD
from tests.support.model_server import HANG, Call
from tests.support.processes import Terminal
from tests.support.sessions import visitor
from tests.support.skill_examples import example_files, example_slug
from tests.support.wordpress import install_wordpress

WRITE = Call("file_write", {"path": "notes/a.txt", "content": f"{MARKUP}\n"})


@pytest.fixture
def workspace(cast):
    cast.configure(opt_in_tools=["file_write"])
    return cast.home / "workspace" / "demo-blog"


def written(workspace):
    files = (path for path in workspace.rglob("*") if path.is_file())
    return {path.relative_to(workspace).as_posix(): path.read_text() for path in files}


def approval_in(html):
    return re.search(r'hx-post="([^"]+/approvals/\w+)"', html)[1]


@pytest.fixture
def paused(app, model, workspace):
    """The administrator's client, and the address that decides their waiting write."""
    model.script(WRITE)
    admin = visitor(app, "admin")
    return admin, approval_in(post_turn(admin, message="Write it")[1])


def test_a_plugin_is_built_across_restarts_and_activates_in_wordpress(
    cast, model, workspace, open_page, mariadb, tmp_path
):
    wordpress = install_wordpress(mariadb, tmp_path / "wordpress")
    files, slug = example_files("wp_plugin_creator"), example_slug("wp_plugin_creator")
    writes = [Call("file_write", {"path": path, "content": content}) for path, content in files.items()]
    skill, package = (
        Call("load_skill", {"name": "wp_plugin_creator"}),
        Call("wp_zip_plugin", {"plugin_dir": slug}),
    )
    model.script(skill, *writes, package, "Download it from the card.")
    with Terminal(cast.home).serve("--workers", "2") as server:
        page = open_page(server.url)
        sign_in_at(page, server.url, "admin", PASSWORD)
        page.goto("/chat")
        send(page, "Build a reading time plugin")
        for place, (path, content) in enumerate(files.items()):
            expect(page.locator(".approval h2")).to_have_text(f"Create {path}")
            assert "".join(line[1:] for line in page.locator(".diff .added").all_text_contents()) == content
            assert path not in written(workspace)
            if place:
                server.kill()
                server.start()
            else:
                page.reload()
            page.get_by_role("button", name="Approve").click()
        expect(page.locator(".approval h2")).to_contain_text(f"{slug}.zip")
        page.get_by_role("button", name="Approve").click()
        with page.expect_download() as download:
            page.get_by_role("link", name="Download").click()
        assert download.value.suggested_filename == f"{slug}.zip"
        with ZipFile(download.value.path()) as archive:
            archive.extractall(wordpress.folder / "wp-content/plugins")
        expect(page.locator("#thread .reply")).to_have_text("Download it from the card.")

    assert written(workspace) == files
    assert wordpress.php(f"return activate_plugin('{slug}/{slug}.php');") is None
    assert wordpress.php("return do_shortcode('[reading_time]');") == "1 min read"


def test_a_page_whose_server_dies_mid_reply_takes_up_what_was_saved(app, cast, model, open_page, problems):
    problems.allow("net::ERR_|network error|Failed to fetch")
    model.script(["Half of it", HANG])
    with Terminal(cast.home).serve("--workers", "1") as server:
        page = open_page(server.url)
        sign_in_at(page, server.url, "editor", PASSWORD)
        page.goto("/chat")
        send(page, "Tell me")
        expect(page.locator("#live-text")).to_have_text("Half of it")
        # Another worker's page shows it only once it is saved.
        with visitor(app, "editor").get(f"{page.url.removeprefix(server.url)}/follow") as following:
            assert any(b"Half of it" in event for event in following.response)
        server.kill()
        server.start()
        expect(page.get_by_role("alert")).to_contain_text("interrupted")
        expect(page.locator(".reply")).to_have_text(["Half of it"])
        expect(page.get_by_role("button", name="Try again")).to_be_visible()


def test_deny_writes_nothing_and_leaves_other_tabs_stale(model, workspace, page_as, problems):
    model.script(WRITE, "I left it alone.")
    page, other_tab = page_as("admin"), page_as("admin")
    page.goto("/chat")
    ask(page, "Write it")
    expect(page.locator(".diff .added")).to_have_text(f"+{MARKUP}")
    assert_accessible(page)
    assert_fits_a_phone(page)
    other_tab.goto(page.url)
    page.get_by_role("button", name="Deny").press("Enter")
    expect(page.locator("#thread .reply")).to_have_text("I left it alone.")

    problems.allow("status of 409")
    other_tab.get_by_role("button", name="Approve").click()
    expect(other_tab.locator("#toasts")).to_contain_text("Nothing was changed")
    expect(other_tab.locator("#thread .reply")).to_have_text("I left it alone.")
    expect(other_tab.locator(".approval")).to_have_count(0)
    assert written(workspace) == {}


def test_a_second_click_writes_nothing_more(paused, model, workspace):
    admin, address = paused
    model.script(Call("file_write", {"path": "notes/b.txt", "content": "more"}))
    post_turn(admin, address, decision="approve")
    (workspace / "notes/a.txt").unlink()
    assert admin.post(address, data={"decision": "approve"}).status_code == 409
    assert written(workspace) == {}


def test_only_an_explicit_yes_approves(paused, workspace):
    admin, address = paused
    post_turn(admin, address)
    assert written(workspace) == {}


def test_a_card_that_a_new_message_replaced_writes_nothing(paused, workspace):
    admin, address = paused
    post_turn(admin, message="Never mind", conversation_id=address.split("/")[2])
    assert admin.post(address, data={"decision": "approve"}).status_code == 409
    assert written(workspace) == {}


def test_an_expired_card_writes_nothing(app, model, workspace, monkeypatch):
    model.script(WRITE)
    admin = visitor(app, "admin")
    conversation, sent = post_turn(admin, message="Write it")
    later = approvals.utc_now() + approvals.LIFETIME + timedelta(seconds=1)
    monkeypatch.setattr(approvals, "utc_now", lambda: later)
    assert admin.post(approval_in(sent), data={"decision": "approve"}).status_code == 409
    assert "that request has expired" in admin.get(conversation).text
    assert written(workspace) == {}


def test_an_approval_covers_only_the_call_that_was_shown(paused, model, workspace):
    admin, address = paused
    model.script(Call("file_write", {"path": "notes/b.txt", "content": "more"}))
    _, sent = post_turn(admin, address, decision="approve", path="c.txt", content="changed")
    assert written(workspace) == {"notes/a.txt": f"{MARKUP}\n"}
    assert "Create notes/b.txt" in sent


def test_a_change_that_is_no_longer_what_was_shown_is_asked_again(paused, workspace):
    admin, address = paused
    (workspace / "notes").mkdir(parents=True)
    (workspace / "notes/a.txt").write_text("Written meanwhile\n")
    assert "-Written meanwhile" in post_turn(admin, address, decision="approve")[1]
    assert written(workspace) == {"notes/a.txt": "Written meanwhile\n"}


def test_another_administrator_can_neither_approve_nor_download(app, paused, model, workspace):
    admin, address = paused
    conversation = address.partition("/approvals")[0]
    with app.app_context():
        create_user("second", PASSWORD, "administrator", ["*"])
    second = visitor(app, "second")
    assert 'value="approve"' not in second.get(conversation).text
    assert second.post(address, data={"decision": "approve"}).status_code == 403
    assert written(workspace) == {}

    model.script(Call("zip_package", {"source_dir": "notes", "output_name": "notes"}))
    zipping = approval_in(post_turn(admin, address, decision="approve")[1])
    download = re.search(
        r'href="(/cards/downloads/[^"]+)"', post_turn(admin, zipping, decision="approve")[1]
    )[1]
    assert [client.get(download, buffered=True).status_code for client in (admin, second)] == [200, 404]
    assert download not in second.get(conversation).text
