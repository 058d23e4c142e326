import pytest

from phpclaw_admin.net import addresses
from phpclaw_admin.tools.approval import Decision
from tests.support.workbench import warning_codes

pytestmark = pytest.mark.usefixtures("dns")


@pytest.fixture
def server(serve_public):
    return serve_public(lambda exchange: exchange.reply("hello", headers={"Set-Cookie": "session=1"}))


def test_a_host_is_approved_once_for_gets(bench, server, serve_public):
    data = bench.data("http_request", url=f"{server.origin}/a b#part")
    assert (data["status"], data["body"]) == (200, "hello")
    assert "set-cookie" not in data["headers"]
    bench.data("http_request", url=f"{server.origin}/second")
    other = serve_public(lambda exchange: exchange.reply())
    bench.data("http_request", url=other.origin)
    assert [proposal.detail for proposal in bench.asked] == [
        f"GET {server.origin}/a%20b",
        f"GET {other.origin}/",
    ]


def test_every_post_is_shown_whole_and_sent_as_shown(bench, server):
    for _ in range(2):
        bench.data("http_request", url=server.origin, method="post", body={"a": "é"}, headers={"X-Id": 7})
    assert [proposal.detail for proposal in bench.asked] == [
        f'POST {server.origin}/\nX-Id: 7\n\n{{"a":"é"}}'
    ] * 2
    assert (server.received[0].body, server.received[0].headers["X-Id"]) == ('{"a":"é"}'.encode(), "7")


def test_a_denied_request_is_not_even_looked_up(bench, monkeypatch):
    looked_up = []
    monkeypatch.setattr(addresses, "resolve", lambda host, port: looked_up.append(host))
    for _ in range(2):
        assert (
            bench.call("http_request", url="https://data.public.test/", answer=Decision.DENY)["status"]
            == "denied"
        )
    assert looked_up == []


@pytest.mark.parametrize(
    "host",
    [
        *("127.0.0.1", "localhost", "LOCALHOST.", "a.localhost", "[::1]", "[::ffff:127.0.0.1]"),
        *("2130706433", "0x7f.1", "0177.0.0.1", "127.1", "127.0.0.1."),
    ],
)
def test_a_private_address_is_refused_before_anyone_is_asked(bench, serve, host):
    local = serve(lambda exchange: exchange.reply())
    assert bench.refusal("http_request", url=f"http://{host}:{local.port}/")["code"] == "BLOCKED_HOST"
    assert local.received == []


@pytest.mark.parametrize(
    "address", ["127.0.0.1", "10.0.0.7", "192.168.0.7", "169.254.0.7", "100.64.0.7", "fd00::7"]
)
def test_an_approved_name_that_turns_private_is_refused(bench, serve, dns, address):
    local = serve(lambda exchange: exchange.reply())
    dns["turned.test"] = [address]
    for _ in range(2):
        assert (
            bench.call("http_request", url=f"http://turned.test:{local.port}/")["error"]["code"]
            == "BLOCKED_HOST"
        )
    assert (len(bench.asked), local.received) == (1, [])


def test_an_unknown_name_is_a_plain_error(bench):
    assert "not found" in bench.call("http_request", url="https://missing.test/")["error"]["message"]


def test_a_redirect_is_reported_and_not_followed(bench, serve, serve_public):
    local = serve(lambda exchange: exchange.reply())
    server = serve_public(lambda exchange: exchange.reply("", 302, {"Location": local.origin}))
    data = bench.data("http_request", url=server.origin)
    assert (data["status"], data["headers"]["location"], local.received) == (302, local.origin, [])


def test_a_long_body_is_cut(bench, serve_public):
    envelope = bench.call(
        "http_request", url=serve_public(lambda exchange: exchange.reply("x " * 9000)).origin
    )
    assert envelope["data"]["body"] == "x " * 4096
    assert warning_codes(envelope) == ["UNTRUSTED_CONTENT", "OUTPUT_TRUNCATED"]


@pytest.mark.parametrize(
    "url",
    [
        "ftp://a.test/",
        "file:///a",
        "a.test",
        "https://",
        "https://u:p@a.test/",
        r"https://a.test\@b.test/",
        "http://a.test:x/",
    ],
)
def test_only_a_plain_web_address_is_accepted(bench, url):
    assert bench.refusal("http_request", url=url)["code"] == "INVALID_URL"


@pytest.mark.parametrize(
    "arguments",
    [
        {"headers": {"HOST": "b.test"}},
        {"headers": {"A": "1\r\nB: 2"}},
        {"headers": "no"},
        {"body": "x"},
        {"method": "PUT"},
    ],
)
def test_a_malformed_request_is_refused(bench, arguments):
    assert bench.refusal("http_request", url="https://a.test/", **arguments)["code"] == "INVALID_ARGUMENT"


@pytest.mark.parametrize("charset", ["ISO-8859-1", '"windows-1252"', "utf-16"])
def test_a_reply_is_read_in_the_charset_that_it_declares(bench, serve_public, charset):
    body, headers = "café".encode(charset.strip('"')), {"Content-Type": f"text/html; charset={charset}"}
    server = serve_public(lambda exchange: exchange.reply(body, headers=headers))
    assert bench.data("http_request", url=server.origin)["body"] == "café"
