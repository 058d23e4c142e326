import gzip
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from phpclaw_admin.net import client
from phpclaw_admin.net.cancellation import Cancellation
from phpclaw_admin.net.errors import NetError


def get(url, **options):
    return client.fetch("GET", url, **{"deadline": 20, "max_bytes": 1000, **options})


def failure(url, **options):
    with pytest.raises(NetError) as raised:
        get(url, **options)
    return raised.value


def silence(exchange):
    exchange.pause(60)


def drip(opening, piece):
    def answer(exchange):
        exchange.wfile.write(opening)
        while not exchange.server.stopping.wait(0.02):
            exchange.wfile.write(piece)

    return answer


STALLS = {
    "before the headers": silence,
    "in a header": drip(b"HTTP/1.1 200 OK\r\nX-Slow: ", b"a"),
    "keep-alive comments": drip(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n", b"2\r\n:\n\r\n"),
    "a body that ends with the connection": drip(b"HTTP/1.0 200 OK\r\n\r\n", b"a"),
}


def test_connections_are_reused_but_cookies_and_netrc_are_not(serve, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login ann password pw")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    server = serve(lambda exchange: exchange.reply("hi", headers={"Set-Cookie": "a=b"}))
    assert [get(server.origin).body for _ in range(2)] == [b"hi", b"hi"]
    first, second = server.received
    assert first.client_port == second.client_port
    assert "Cookie" not in second.headers
    assert "Authorization" not in second.headers


def test_a_redirect_is_returned_and_not_followed(serve):
    server = serve(lambda exchange: exchange.reply(status=302, headers={"Location": "/next"}))
    fetched = get(server.origin)
    assert (fetched.status, fetched.headers["location"], len(server.received)) == (302, "/next", 1)


@pytest.mark.parametrize("stall", STALLS)
def test_the_deadline_covers_the_whole_call(serve, stall):
    assert failure(serve(STALLS[stall]).origin, deadline=0.2).kind == "timeout"


@pytest.mark.parametrize("stall", STALLS)
def test_cancelling_wakes_a_blocked_read(serve, stall):
    cancellation = Cancellation()
    threading.Timer(0.1, cancellation.cancel).start()
    assert failure(serve(STALLS[stall]).origin, cancellation=cancellation).kind == "cancelled"


def test_the_deadline_holds_over_tls(serve_public):
    server = serve_public(STALLS["keep-alive comments"])
    assert failure(server.origin, deadline=0.4, public_only=True).kind == "timeout"


def test_a_call_cancelled_beforehand_is_never_sent(serve):
    server, cancellation = serve(silence), Cancellation()
    cancellation.cancel()
    assert failure(server.origin, cancellation=cancellation).kind == "cancelled"
    assert server.received == []


def test_cancelling_a_finished_call_spares_its_pooled_connection(serve):
    server, cancellation = serve(lambda exchange: exchange.reply("hi")), Cancellation()
    with client.stream("GET", server.origin, deadline=20, cancellation=cancellation) as response:
        response.read(10)
        cancellation.cancel()
    get(server.origin)
    assert len({request.client_port for request in server.received}) == 1


@pytest.mark.parametrize("framing", [{"Content-Length": 6}, {"Connection": "close"}])
def test_bytes_arrive_at_once_even_when_not_chunked(serve, framing):
    seen = threading.Event()

    def answer(exchange):
        exchange.start(200, framing)
        exchange.wfile.write(b"one")
        seen.wait(20)
        exchange.wfile.write(b"two")

    with client.stream("GET", serve(answer).origin, deadline=10) as response:
        chunks = response.chunks(100)
        assert next(chunks) == b"one"
        seen.set()
        assert list(chunks) == [b"two"]


def test_bodies_are_bounded_after_decompression(serve):
    packed = gzip.compress(b"a" * 5_000_000)
    server = serve(lambda exchange: exchange.reply(packed, headers={"Content-Encoding": "gzip"}))
    assert failure(server.origin).kind == "too_large"
    fetched = get(server.origin, truncate=True)
    assert (fetched.body, fetched.truncated) == (b"a" * 1000, True)


def test_a_body_of_exactly_the_limit_is_whole(serve):
    assert not get(serve(lambda exchange: exchange.reply("a" * 1000)).origin, truncate=True).truncated


def test_a_short_body_is_an_error(serve):
    def answer(exchange):
        exchange.start(200, {"Content-Length": 50})
        exchange.cut()

    assert failure(serve(answer).origin).kind == "cut_off"


def test_threads_get_their_own_answers(serve):
    server = serve(lambda exchange: exchange.reply(exchange.received.path))
    with ThreadPoolExecutor(16) as pool:
        bodies = list(pool.map(lambda n: get(f"{server.origin}/{n}").body, range(100)))
    assert bodies == [b"/%d" % n for n in range(100)]


def test_a_closed_port_is_named_without_the_query(serve):
    server = serve(silence)
    server.stop()
    error = failure(f"{server.origin}/?key=hunter2")
    assert str(error) == f"cannot connect to 127.0.0.1:{server.port} (connection refused)"


@pytest.mark.parametrize("value", ["hunter2\nX: y", "hunter2…"])
def test_a_bad_header_is_not_quoted(serve, value):
    error = failure(serve(silence).origin, headers={"Authorization": value})
    assert error.kind == "invalid"
    assert "hunter2" not in str(error)


@pytest.mark.parametrize("url", ["", "file:///tmp/x", "http://", "http://[bad", "http://a.test:port/"])
def test_what_is_not_a_web_address_is_refused(dns, url):
    assert failure(url).kind == "invalid"


def test_an_untrusted_certificate_is_refused(serve_public, monkeypatch):
    monkeypatch.delenv("REQUESTS_CA_BUNDLE")
    assert "certificate is not trusted" in str(failure(serve_public(silence).origin, public_only=True))


def test_the_environments_proxy_is_used(serve, dns, monkeypatch):
    proxy = serve(lambda exchange: exchange.reply(exchange.received.path))
    monkeypatch.setenv("http_proxy", proxy.origin)
    assert get("http://behind-proxy.test/a").body == b"http://behind-proxy.test/a"
