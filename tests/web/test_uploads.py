"""Uploading a dump: what is refused before it is sent, and what a failure or a kill leaves behind."""

import gzip
import io
import os
import re
import threading
from pathlib import Path

import pytest
import requests
from playwright.sync_api import expect

from phpclaw_admin.operations import sites, uploads
from phpclaw_admin.sites.errors import SiteError
from phpclaw_admin.sites.snapshot.writer import SnapshotWriter
from phpclaw_admin.store.sites import find_site, get_site, spec_of
from tests.support.browser import PHONE, assert_accessible, assert_fits_a_phone
from tests.support.processes import Terminal
from tests.support.servers import wait_until
from tests.support.sessions import COOKIE, session_cookie, visitor
from tests.support.tiny_sites import wordpress_sql

RAW = "application/octet-stream"
SECRET = b"sesame-4f9a1c77e0b2"


def dump_of(title):
    site = (
        wordpress_sql("wp_", title).encode() + b"INSERT INTO wp_options VALUES ('auth_key', '%b');\n" % SECRET
    )
    return b"-- MySQL dump 10.13\n" + site + b"-- Dump completed on 2026-05-04 10:00:00\n"


def traces_in(folder):
    return [path for path in Path(folder).rglob("*") if path.is_file() and SECRET in path.read_bytes()]


def nameless_files(pid, folder):
    targets = (os.path.realpath(link) for link in Path(f"/proc/{pid}/fd").glob("*"))
    return [target for target in targets if target.startswith(str(folder)) and target.endswith("(deleted)")]


def title_of(app, name="copy"):
    with app.app_context():
        return sites.check_site(name).profile.title if find_site(name) else None


@pytest.fixture
def admin(app):
    return visitor(app, "admin")


@pytest.fixture
def send(admin):
    def send_(content, **query):
        query = {"name": "copy", "file": "shop.sql", **query}
        return admin.post("/sites/upload/file", query_string=query, data=content, content_type=RAW)

    return send_


@pytest.fixture
def outcome(admin):
    def status():
        return admin.get("/sites/upload/status?name=copy").json

    def wait():
        wait_until(lambda: status()["stage"] not in ("receiving", "importing"), "the import")
        return status()

    return wait


@pytest.fixture
def gate(monkeypatch):
    """Imports wait, just before their end, until this is set."""
    opened, finish = threading.Event(), SnapshotWriter.finish
    monkeypatch.setattr(SnapshotWriter, "finish", lambda writer: (opened.wait(60), finish(writer)))
    yield opened
    opened.set()


def test_a_site_is_added_and_replaced_and_a_failure_leaves_the_earlier_snapshot(app, send, outcome):
    padded = dump_of("First").replace(b"CREATE", b"-- padding\n" * 100_000 + b"CREATE", 1)
    assert send(padded, name=" Copy ").status_code == 202
    assert (outcome()["url"], title_of(app)) == ("/sites/4", "First")

    send(dump_of("Second")[:-60], site_id=4)
    assert re.search("cut off.*earlier snapshot is still in use", outcome()["text"])
    assert title_of(app) == "First"

    send(gzip.compress(dump_of("Third")), site_id=4, file="../<b>new.sql.gz")
    assert (outcome()["text"], title_of(app)) == ("..__b_new.sql.gz is imported.", "Third")
    assert len(list(Path(app.instance_path, "snapshots").iterdir())) == 1
    assert traces_in(app.instance_path) == nameless_files("self", app.instance_path) == []
    with app.app_context(), pytest.raises(SiteError, match="Upload it again"):
        sites.refresh_site("copy")


def test_an_undated_dump_has_the_date_that_its_file_had_in_the_browser(app, send, outcome):
    send(wordpress_sql("wp_", "Old").encode(), changed_at=86400 * 365)
    outcome()
    with app.app_context():
        assert "1971-01-01 is only its file's date" in spec_of(get_site("copy")).snapshot_notes[0]


@pytest.mark.parametrize(
    ("query", "field", "words"),
    [
        ({"size": uploads.MAX_BYTES + 1}, "dump", "larger than 4 GB"),
        ({"size": 0}, "dump", "empty"),
        ({"name": "my shop"}, "name", "lower-case"),
        ({"name": "demo-shop"}, "name", "demo-shop"),
        ({"name": "demo-shop", "site_id": 1}, "", "no snapshot"),
        ({"encoding": "klingon"}, "encoding", "klingon"),
        ({"blog_id": "two"}, "blog_id", "not a number"),
    ],
)
def test_what_is_wrong_is_told_before_the_file_is_sent(admin, query, field, words):
    refusal = admin.post("/sites/upload/check", query_string={"name": "copy", "size": 9, **query}).json
    assert (refusal["field"], words in refusal["text"]) == (field, True)


@pytest.mark.parametrize(("length", "status"), [(uploads.MAX_BYTES + 1, 413), (10_000, 400)])
def test_a_body_past_the_limit_is_not_read_and_a_short_one_is_not_imported(app, admin, length, status):
    body = io.BytesIO(dump_of("Short"))
    response = admin.post(
        "/sites/upload/file?name=copy",
        content_type=RAW,
        environ_overrides={"CONTENT_LENGTH": str(length), "wsgi.input": body},
    )
    assert (response.status_code, bool(body.tell())) == (status, status == 400)
    assert (title_of(app), nameless_files("self", app.instance_path)) == (None, [])


def test_a_second_upload_is_refused_while_one_runs(app, send, outcome, gate):
    send(dump_of("First"))
    assert "already on its way" in send(dump_of("Second")).json["text"]
    gate.set()
    assert (outcome()["stage"], title_of(app)) == ("done", "First")


def test_two_workers_tell_of_one_upload_and_a_kill_leaves_no_dump(app, outcome, send, monkeypatch):
    send(dump_of("First"))
    outcome()
    killed = threading.Event()

    class Stalling:
        def __len__(self):
            return 10_000_000

        def __iter__(self):
            yield dump_of("Second") * 4000
            killed.wait(60)

    with Terminal(Path(app.instance_path)).serve("--workers", "2") as server:
        address, cookies = f"{server.url}/sites/upload", {COOKIE: session_cookie(app, "admin")}
        page = requests.get(address, cookies=cookies, timeout=30)
        options = {"cookies": cookies | dict(page.cookies), "timeout": 60}
        headers = {"Content-Type": RAW, "X-CSRFToken": re.search(r'"csrf_token" value="(.*?)"', page.text)[1]}

        def upload():
            with pytest.raises(requests.ConnectionError):
                requests.post(f"{address}/file?name=copy&site_id=4", Stalling(), headers=headers, **options)

        def stage():
            return requests.get(f"{address}/status?name=copy", **options).json()["stage"]

        (sender := threading.Thread(target=upload)).start()
        wait_until(
            lambda: any(nameless_files(pid, app.instance_path) for pid in server.workers()), "the upload", 15
        )
        assert {stage() for _ in range(10)} == {"receiving"}
        server.kill()
        killed.set()
        sender.join()
    monkeypatch.setattr(uploads, "SILENT_SECONDS", 0)
    assert (outcome()["stage"], title_of(app), traces_in(app.instance_path)) == ("interrupted", "First", [])


def choose(page, content):
    page.get_by_label("Dump file").set_input_files(
        {"name": "shop.sql", "mimeType": "text/plain", "buffer": content}
    )


def test_in_chromium_with_a_mistake_a_double_click_and_a_reload(app, page_as, problems, gate):
    problems.allow("422")
    page = page_as("admin", viewport=PHONE)
    page.goto("/sites/new")
    page.get_by_role("radio", name="Dump").check()
    page.get_by_role("link", name="Upload a dump").click()
    start = page.get_by_role("button", name="Upload and import")
    page.get_by_label("Name").fill("demo-shop")
    choose(page, dump_of("Café").decode().encode("cp1252"))
    start.click()
    expect(page.get_by_label("Name")).to_have_attribute("aria-invalid", "true")
    page.get_by_label("Name").fill("copy")
    start.click()
    expect(page.locator("#upload-failed")).to_contain_text("Name its encoding with “Encoding”")
    assert_accessible(page)
    page.get_by_label("Encoding").fill("latin1")
    start.dblclick()
    expect(page.get_by_role("progressbar", name="Importing shop.sql")).to_be_visible()
    page.reload()
    expect(page.get_by_role("progressbar", name="Importing shop.sql")).to_be_visible()
    expect(start).to_be_disabled()
    assert_fits_a_phone(page)
    gate.set()
    expect(page.get_by_text("snapshot of the uploaded shop.sql")).to_be_visible()
    assert title_of(app) == "Café"

    page.get_by_role("link", name="Upload a newer dump").click()
    choose(page, dump_of("Newer"))
    start.click()
    page.wait_for_url("/sites/4")
    assert title_of(app) == "Newer"


def test_in_chromium_an_ended_session_leads_to_signing_in(app, page_as, problems):
    problems.allow("400")
    page = page_as("admin")
    page.goto("/sites/upload")
    page.get_by_label("Name").fill("copy")
    choose(page, dump_of("First"))
    page.context.clear_cookies()
    page.get_by_role("button", name="Upload and import").click()
    page.wait_for_url(re.compile("/login"))
    assert title_of(app) is None
