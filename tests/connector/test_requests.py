"""Only a fresh request, signed by the paired console for this very site, gets anything."""

import json
import re
import shutil
import time
import zlib
from base64 import b64decode, b64encode
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from secrets import token_hex

import pytest
import requests

from phpclaw_admin.sites.connector import link
from phpclaw_admin.sites.connector.pairing import Pairing, pairing_of
from phpclaw_admin.sites.errors import SiteUnavailableError
from phpclaw_admin.sites.site import Site
from tests.support.connectors import PhpServer, envelope_of

SQL = "SELECT user_login FROM wp_users"


def request_for(pairing, **changes):
    statements = [{"sql": b64encode(SQL.encode()).decode()}]
    usual = {"address": pairing.address, "time": int(time.time()), "nonce": token_hex(32), "seconds": 5}
    return usual | {"charset": "utf8mb4", "statements": statements} | changes


def post(pairing, form, origin=None, **headers):
    url = f"{origin or pairing.address}/?phpclaw={pairing.id}"
    headers["Content-Type"] = "application/x-www-form-urlencoded"
    page = requests.post(url, form, headers=headers).text
    return json.loads(re.fullmatch(r"\s*\[phpclaw-\w+](.*)\[/phpclaw]\s*", page)[1])


def state(blog):
    site = blog.site
    tables = site.server.sql("SHOW TABLES", site.database).split()
    files = set((site.folder / "wp-content").rglob("*"))
    return site.server.sql(f"CHECKSUM TABLE {', '.join(tables)}", site.database), files


@pytest.fixture
def pairing(blog):
    return pairing_of(blog.spec)


def test_a_request_without_the_right_signature_gets_one_word(blog, pairing):
    good = link.signed_form(pairing, request_for(pairing))
    other = link.signed_form(pairing, request_for(pairing, inventory=True))
    (request, signature), before = good.split(b"&"), state(blog)
    forms = [
        b"",
        request,
        request + b"&signature=",
        request + b"&signature=" + b"00" * 64,
        request + b"&signature[]=1",
        b"request[]=1&" + signature,
        request + b"00&" + signature,
        other.split(b"&")[0] + b"&" + signature,
        b"request=<script>&signature=<script>",
        link.signed_form(Pairing("wordpress", pairing.address), request_for(pairing)),
    ]
    assert [post(pairing, form) for form in forms] == [{"refused": "signature"}] * len(forms)
    assert "sealed" not in requests.get(f"{pairing.address}/?phpclaw={pairing.id}&{good.decode()}").text
    assert state(blog) == before
    assert "sealed" in post(pairing, good)


@pytest.mark.parametrize(
    ("changes", "word"),
    [
        (lambda: {"time": int(time.time()) - 400}, "clock"),
        (lambda: {"time": int(time.time()) + 400}, "clock"),
        (lambda: {"time": None}, "clock"),
        (lambda: {"address": "https://other.example.com"}, "address"),
        (lambda: {"nonce": "../" * 21 + "a"}, "request"),
    ],
)
def test_a_signed_request_must_be_fresh_and_for_this_site(blog, pairing, changes, word):
    before = state(blog)
    reply = post(pairing, link.signed_form(pairing, request_for(pairing, **changes())))
    assert reply["refused"] == word
    assert reply.keys() <= {"refused", "nonce", "time"}
    assert state(blog) == before


def test_a_request_is_answered_once_even_when_copies_race(pairing):
    form = link.signed_form(pairing, request_for(pairing))
    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda _: post(pairing, form), range(6)))
    assert sorted(reply.get("refused", "answered") for reply in replies) == ["answered", *["replay"] * 5]


def test_a_staging_clone_answers_nothing(blog, pairing, tmp_path):
    shutil.copytree(blog.site.folder, tmp_path / "clone")
    with PhpServer(tmp_path / "clone") as clone:

        def ask(address, **headers):
            form = link.signed_form(pairing, request_for(pairing, address=address))
            return post(pairing, form, clone.origin, **headers).get("refused")

        assert ask(pairing.address) == ask(clone.origin) == "address"
        replace(blog.site, folder=tmp_path / "clone").define(WP_HOME=clone.origin, WP_SITEURL=clone.origin)
        assert ask(clone.origin) == ask(pairing.address, Host=blog.site.host) == "address"
        with pytest.raises(SiteUnavailableError, match="may be a copy"):
            Site(replace(blog.spec, connector_url=clone.origin)).profile()


def test_reading_changes_no_table_and_shows_a_firewall_neither_sql_nor_rows(blog):
    before, pages = state(blog)[0], []

    def record(exchange):
        pages.append(page := blog.proxy.pass_on(exchange.received))
        exchange.reply(page[2], page[0], page[1])

    blog.proxy.obstacle = record
    assert envelope_of(blog.spec, "db_query", {"sql": SQL})["data"]["rows"] == [{"user_login": "admin"}]
    assert state(blog)[0] == before
    for received, (_, headers, body) in zip(blog.proxy.received, pages, strict=True):
        assert re.fullmatch(rb"request=[0-9a-f]+&signature=[0-9a-f]{128}", received.body)
        assert "no-store" in headers["Cache-Control"]
        with pytest.raises(zlib.error):
            zlib.decompress(b64decode(re.search(rb'"sealed":"(.*?)"', body)[1])[32:], -15)


def test_none_of_its_files_says_anything_when_fetched(blog, pairing):
    folder = f"wp-content/plugins/phpclaw-connector-{pairing.id}"
    for file in (blog.site.folder / folder).iterdir():
        assert requests.post(f"{pairing.address}/{folder}/{file.name}?phpclaw={pairing.id}").text == ""


def test_at_most_two_requests_run_at_once(blog):
    blog.proxy.delay, blog.proxy.most_at_once = 0.2, 0
    with ThreadPoolExecutor(6) as pool:
        titles = set(pool.map(lambda _: Site(blog.spec).profile().title, range(6)))
    assert (titles, blog.proxy.most_at_once) == ({"Real blog"}, 2)
