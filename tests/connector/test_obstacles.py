"""Each obstacle has its own sentence and remedy."""

import ssl
import time
from base64 import b64encode
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace

import pytest
import trustme

from phpclaw_admin.sites.connector import link, package
from phpclaw_admin.sites.connector.pairing import Pairing, pairing_of, parse_address
from phpclaw_admin.sites.errors import SiteError, SiteUnavailableError
from phpclaw_admin.sites.report import check
from phpclaw_admin.sites.site import Site
from tests.support.connectors import Proxy, envelope_of
from tests.support.local_http import LocalServer
from tests.support.servers import free_port


def obstacle_to(spec):
    with pytest.raises(SiteUnavailableError) as raised:
        Site(spec).profile()
    assert "WORDS OF THE SITE" not in str(raised.value)
    return str(raised.value)


def passing(blog, change):
    def answer(exchange):
        status, headers, body = blog.proxy.pass_on(exchange.received)
        exchange.reply(change(body), status, headers)

    return answer


@contextmanager
def with_file(blog, name, text):
    (file := blog.site.folder / name).write_text(text)
    try:
        yield
    finally:
        file.unlink()


@pytest.mark.parametrize(
    ("status", "headers", "body", "sentence", "remedy"),
    [
        (403, {}, "Forbidden", "A firewall refused the request (HTTP 403)", "IP address"),
        (406, {}, "Not Acceptable", "A firewall refused the request (HTTP 406)", "IP address"),
        (403, {"CF-Mitigated": "challenge"}, "", "A bot check", "IP address"),
        (503, {}, "<title>Just a moment...</title>", "A bot check", "IP address"),
        (200, {}, "<title>One moment, please...</title>", "A bot check", "IP address"),
        (202, {}, '<meta content="0;/.well-known/sgcaptcha/">', "A bot check", "IP address"),
        (200, {"X-Cache": "HIT"}, "<h1>Home</h1>", "A cache answered", "exclude addresses"),
        (200, {"Age": "90"}, "<h1>Home</h1>", "A cache answered", "exclude addresses"),
        (200, {}, "<b>Fatal error</b>:  Oops in <b>a.php</b>", "fatal error", "error log"),
        (504, {}, "", "no answer from its PHP (HTTP 504)", "ask the host"),
        (404, {}, "", "not installed", "Upload the ZIP"),
    ],
)
def test_a_page_in_place_of_the_reply(blog, status, headers, body, sentence, remedy):
    blog.proxy.obstacle = lambda exchange: exchange.reply(f"{body} WORDS OF THE SITE", status, headers)
    said = obstacle_to(blog.spec)
    assert sentence in said
    assert remedy in said


def test_not_installed_and_deactivated(blog):
    stranger = replace(blog.spec, connector_key=Pairing("wordpress", "").key)
    assert "it is not installed, or it is deactivated" in obstacle_to(stranger)
    plugin = f"phpclaw-connector-{pairing_of(blog.spec).id}/phpclaw-connector.php"
    blog.site.php(f"deactivate_plugins('{plugin}');")
    error = envelope_of(blog.spec, "wp_users")["error"]
    blog.site.php(f"activate_plugin('{plugin}');")
    assert error["code"] == "SITE_UNAVAILABLE"
    assert "activate it under Plugins" in error["message"]


def test_basic_auth_can_be_entered(blog):
    def gate(exchange):
        if exchange.received.headers["Authorization"] == f"Basic {b64encode('me:pä:ss'.encode()).decode()}":
            return passing(blog, bytes)(exchange)
        return exchange.reply("", 401, {"WWW-Authenticate": 'Basic realm="WORDS OF THE SITE"'})

    blog.proxy.obstacle = gate
    assert "asks for a user name and password" in obstacle_to(blog.spec)
    assert "refused the user name or password" in obstacle_to(replace(blog.spec, basic_auth="me:wrong"))
    assert Site(replace(blog.spec, basic_auth="me:pä:ss")).profile().title == "Real blog"


def test_a_redirect_is_followed_only_within_the_site(blog):
    with LocalServer(lambda exchange: exchange.reply()) as other:
        blog.proxy.obstacle = lambda exchange: exchange.reply("", 307, {"Location": f"{other.origin}/?a=1"})
        assert f"redirects to {other.origin}, which was not followed" in obstacle_to(blog.spec)
        assert other.received == []
    blog.proxy.obstacle = lambda exchange: exchange.reply("", 302, {"Location": "/"})
    assert "exempt addresses" in obstacle_to(blog.spec)

    def to_a_language(exchange):
        if exchange.received.path.startswith("/en/"):
            return passing(blog, bytes)(exchange)
        return exchange.reply("", 301, {"Location": "/en/"})

    blog.proxy.obstacle = to_a_language
    assert Site(blog.spec).profile().title == "Real blog"


def test_a_cached_reply_is_never_used(blog):
    kept = []
    blog.proxy.obstacle = passing(blog, lambda body: kept.append(body) or kept[0])
    assert Site(blog.spec).profile().title == "Real blog"
    assert "A cache answered in place of the site" in obstacle_to(blog.spec)


@pytest.mark.parametrize(("skew", "words"), [(-1800, "30 minutes ahead of"), (3600, "60 minutes behind")])
def test_a_skewed_clock(blog, monkeypatch, skew, words):
    ours = SimpleNamespace(time=lambda: time.time() + skew, monotonic=time.monotonic)
    monkeypatch.setattr(link, "time", ours)
    monkeypatch.setattr(link.obstacles, "time", ours)
    assert f"The site's clock is {words} this console's" in obstacle_to(blog.spec)


def test_maintenance_mode(blog):
    with with_file(blog, ".maintenance", "<?php $upgrading = time();"):
        assert "maintenance mode" in obstacle_to(blog.spec)


def test_a_fatal_error_before_the_connector(blog):
    with with_file(blog, "wp-content/mu-plugins/broken.php", "<?php WORDS_OF_THE_SITE();"):
        assert "stopped with a fatal error" in obstacle_to(blog.spec)


def test_after_a_fatal_error_later_on_the_database_still_answers(blog):
    with with_file(blog, "wp-content/mu-plugins/broken.php", "<?php add_action('init', fn() => absent());"):
        assert envelope_of(blog.spec, "wp_users")["meta"]["total"] == 1
        assert "the rest of the site does not load" in check(Site(blog.spec)).warnings[-1]


def test_notices_around_the_reply_do_no_harm(blog):
    noisy = """<?php ini_set('display_errors', '1'); error_reporting(E_ALL);
        echo "\\xEF\\xBB\\xBF[/phpclaw]", $unset;
        flush(); register_shutdown_function(fn() => print('<!-- {"cached": 1} -->'));"""
    with with_file(blog, "wp-content/mu-plugins/noisy.php", noisy):
        assert check(Site(blog.spec)).plugin_count == 1
        assert Site(blog.spec).profile().title == "Real blog"


@pytest.mark.parametrize("change", [lambda body: body[:-60], lambda body: body[:-40] + b"AAAA" + body[-36:]])
def test_a_reply_that_was_cut_or_changed(blog, change):
    blog.proxy.obstacle = passing(blog, change)
    assert "cut off or changed" in obstacle_to(blog.spec)


def test_a_site_that_is_down(blog):
    said = obstacle_to(replace(blog.spec, connector_url=f"http://127.0.0.1:{free_port()}"))
    assert "did not answer: cannot connect" in said


def test_the_certificate_is_checked(blog, tmp_path, monkeypatch):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    with Proxy(tls=tls) as proxy:
        proxy.obstacle = lambda exchange: exchange.reply("A page")
        spec = replace(blog.spec, connector_url=proxy.origin)
        assert "certificate is not trusted" in obstacle_to(spec)
        authority.cert_pem.write_to_path(tmp_path / "ca.pem")
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "ca.pem"))
        assert "not installed" in obstacle_to(spec)


def test_a_newer_zip_is_due(blog, monkeypatch):
    assert not any("newer connector" in warning for warning in check(Site(blog.spec)).warnings)
    monkeypatch.setattr(package, "VERSION", package.VERSION + 1)
    assert "A newer connector is due" in check(Site(blog.spec)).warnings[-1]


@pytest.mark.parametrize(
    ("typed", "address"),
    [
        (" Shop.Example.com/ ", "https://shop.example.com"),
        ("HTTPS://shop.example.com:443/blog/wp-admin/plugins.php?a=1#b", "https://shop.example.com/blog"),
        ("https://example.com:8443/administrator/", "https://example.com:8443"),
        ("bücher.example", "https://xn--bcher-kva.example"),
        ("http://localhost:8080/index.php", "http://localhost:8080"),
        ("http://[::1]", "http://[::1]"),
    ],
)
def test_an_address_has_one_spelling(typed, address):
    assert parse_address(typed) == (address, None)


@pytest.mark.parametrize(
    "typed",
    ["", "http://example.com", "http://127.0.0.1.example.com", "ftp://a.example", "a.example/*/x",
     "a'.example", "https://me:hunter2@a.example:99999", "a.example/'.phpinfo().'", "a b"],
)  # fmt: skip
def test_other_addresses_are_refused(typed):
    with pytest.raises(SiteError, match="https://") as raised:
        parse_address(typed)
    assert "hunter2" not in str(raised.value)
