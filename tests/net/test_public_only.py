import pytest

from phpclaw_admin.net import addresses, client
from phpclaw_admin.net.errors import NetError


def get_public(url):
    return client.fetch("GET", url, deadline=20, max_bytes=100, public_only=True)


def hello(exchange):
    exchange.reply("hello")


NOT_PUBLIC = """
    0.0.0.0 10.1.2.3 100.64.0.1 127.8.8.8 169.254.1.1 172.16.0.1 192.0.0.100 192.168.1.1 198.18.0.1 224.0.0.1
    255.255.255.255 :: ::1 ::10.0.0.1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: 2001::1 fc00::1 fe80::1
    fec0::1 ff02::1
"""


@pytest.mark.parametrize("address", NOT_PUBLIC.split())
def test_special_addresses_are_not_public(address):
    assert not addresses.is_public(address)


@pytest.mark.parametrize("address", ["93.184.215.14", "100.128.0.1", "2606:2800:21f::1"])
def test_ordinary_addresses_are_public(address):
    assert addresses.is_public(address)


@pytest.mark.parametrize(
    "host", ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "0177.0.0.1", "[::ffff:127.0.0.1]", "a@127.1"]
)
def test_loopback_is_refused_however_it_is_spelt(serve, dns, host):
    server = serve(hello)
    with pytest.raises(NetError) as raised:
        get_public(f"http://{host}:{server.port}/")
    assert (raised.value.kind, server.received) == ("not_public", [])


def test_one_private_address_among_public_ones_is_refused(serve_public, dns):
    server = serve_public(hello)
    dns["public.test"].append("127.0.0.1")
    with pytest.raises(NetError, match="not a public address"):
        get_public(server.origin)


def test_the_name_is_resolved_once_and_that_answer_is_used(serve_public, dns, monkeypatch):
    server = serve_public(hello)
    answers = [dns["public.test"]]
    monkeypatch.setattr(addresses, "resolve", lambda host, port: answers.pop())
    assert get_public(server.origin).body == b"hello"


def test_an_unchecked_connection_is_not_reused(serve):
    server = serve(hello)
    client.fetch("GET", server.origin, deadline=20, max_bytes=100)
    with pytest.raises(NetError, match="not a public address"):
        get_public(server.origin)


def test_no_proxy_is_used(serve, dns, monkeypatch):
    proxy = serve(hello)
    monkeypatch.setenv("http_proxy", proxy.origin)
    with pytest.raises(NetError, match="was not found"):
        get_public("http://inside.test/")
    assert proxy.received == []
