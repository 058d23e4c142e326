import ssl
from uuid import uuid4

import pytest
import trustme

from phpclaw_admin import __version__
from phpclaw_admin.operations import upgrade as updates
from phpclaw_admin.operations.upgrade import Update, UpdateError, check_for_update
from tests.support.local_http import LocalServer


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture
def server(authority, tmp_path, monkeypatch):
    """Answers over HTTPS with its `reply`."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "authority.pem"))
    with LocalServer(lambda exchange: exchange.reply(*server.reply), tls=context) as server:
        server.address = f"{server.origin}/{uuid4()}"
        yield server


def test_nobody_is_asked_without_a_server_or_over_plain_http():
    assert check_for_update(" ") is None
    with LocalServer(lambda exchange: exchange.reply({"version": "9"})) as plain:
        with pytest.raises(UpdateError, match="https://"):
            check_for_update(plain.origin)
        assert plain.received == []


def test_a_newer_version_is_reported_and_remembered(server, monkeypatch):
    monkeypatch.setattr(updates, "__version__", "1.9.0")
    server.reply = [{"version": "v1.10.0", "url": "https://example.com/notes"}]
    assert check_for_update(server.address) == Update("1.10.0", True, "https://example.com/notes")
    check_for_update(server.address)
    assert len(server.received) == 1


@pytest.mark.parametrize("version", [__version__, f"{__version__}rc1", "0.0.1"])
def test_no_update_and_no_unsafe_link(server, version):
    server.reply = [{"version": version, "url": "javascript:alert(1)"}]
    assert check_for_update(server.address) == Update(version, False, None)


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (["<html>"], "names no version"),
        ([{"version": "<b>new</b>"}], "names no version"),
        ([{"version": 2}], "names no version"),
        ([[]], "names no version"),
        (["[" * 60_000], "names no version"),
        ([" " * 70_000], "more than"),
        (["", 302, {"Location": "/elsewhere"}], "status 302"),
    ],
)
def test_a_bad_answer_is_one_plain_line_and_is_not_remembered(server, reply, reason):
    server.reply = reply
    with pytest.raises(UpdateError, match=reason):
        check_for_update(server.address)
    server.reply = [{"version": "99"}]
    assert check_for_update(server.address).is_newer
