"""Clients whose id is the address of their metadata. Every server here is on loopback."""

from html import unescape

import pytest

from tests.support.oauth_app import CALLBACK, App
from tests.support.sessions import visitor


def document(address, **changes):
    return {"client_id": address, "client_name": "Notes", "redirect_uris": [CALLBACK], **changes}


@pytest.fixture
def host(serve_public):
    """It passes for a public one, and answers with its `reply`."""
    server = serve_public(lambda exchange: exchange.reply(*server.reply))
    server.id = f"{server.origin}/client.json"
    server.reply = (document(server.id),)
    return server


def test_it_is_fetched_once_and_only_for_a_signed_in_user(app, host):
    methods = {"token_endpoint_auth_method": "private_key_jwt"}
    host.reply = (
        document(host.id, token_endpoint_auth_methods_supported=["none", "private_key_jwt"], **methods),
    )
    notes = App(app, client_id=host.id)
    assert visitor(app).get(notes.consent_page()).location.startswith("/login?")
    assert notes.exchange("no code").json["error"] == "invalid_grant"
    assert host.received == []
    page = visitor(app, "editor").get(notes.consent_page()).text
    assert all(words in page for words in ("Notes", "<strong>public.test", "<strong>app.test", "demo-joomla"))
    assert notes.gets_in(notes.refresh(notes.connect()).json)
    assert len(host.received) == 1


def test_one_that_forbids_caching_is_read_again_but_not_without_end(app, host, monkeypatch):
    monkeypatch.setattr("phpclaw_admin.auth.oauth.clients.FETCHES_PER_MINUTE", 2)
    monkeypatch.setattr("phpclaw_admin.store.shared.time", type("Stopped", (), {"time": lambda: 2e9}))
    admin, page = visitor(app, "admin"), App(app, client_id=host.id).consent_page()
    for name in ("First", "Second"):
        host.reply = (document(host.id, client_name=name), 200, {"Cache-Control": "no-store"})
        assert name in admin.get(page).text
    assert ("Wait a minute" in admin.get(page).text, len(host.received)) == (True, 2)


def test_a_faulty_one_is_refused_with_its_fault(app, host):
    admin, page = visitor(app, "admin"), App(app, client_id=host.id).consent_page()
    for reply, fault in [
        ((document(f"{host.id}x"),), "client_id is not its own address"),
        ((document(host.id, client_name=" "),), "no client_name"),
        ((document(host.id, redirect_uris=CALLBACK),), "redirect_uris must list"),
        ((document(host.id, token_endpoint_auth_method="client_secret_post"),), "token_endpoint_auth_method"),
        ((document(host.id, logo_uri="x" * 20_000),), "more than 16,384 bytes"),
        (("<html>",), "not a JSON object"),
        (("", 302, {"Location": f"{host.origin}/moved"}), "status 302"),
        ((document(host.id, redirect_uris=["https://other.test/"]),), "Redirect URI is not supported"),
    ]:
        host.reply = reply
        response = admin.get(page)
        assert (response.status_code, fault in unescape(response.text)) == (400, True), fault
    assert {request.path for request in host.received} == {"/client.json"}


def test_an_address_that_is_not_public_or_not_plain_is_never_asked(app, host):
    admin = visitor(app, "admin")
    for name in ("127.0.0.1", "localhost", "2130706433"):
        page = admin.get(App(app, client_id=f"https://{name}:{host.port}/client.json").consent_page())
        assert "so it is refused" in page.text
    for address in (
        host.id.replace("https", "http"),
        host.id.replace("//", "//user@"),
        f"{host.origin}/",
        f"{host.origin}/a/../client.json",
        f"{host.id}#part",
    ):
        assert "does not exist" in admin.get(App(app, client_id=address).consent_page()).text
    assert host.received == []
