import base64
import json
import logging
import ssl

import pytest
import trustme
from aiosmtpd.smtp import AuthResult
from apprise.plugins.slack import NotifySlack
from hypothesis import given, settings
from hypothesis import strategies as st

from phpclaw_admin.errors import InvalidError
from phpclaw_admin.watch import sending
from phpclaw_admin.watch.messages import Attachment, Message
from phpclaw_admin.watch.services import open_address
from tests.support.delivery_fixtures import Mailbox
from tests.support.local_http import LocalServer
from tests.support.servers import free_port

MARKUP = "<!channel> <@U123> @here <at>Ann</at> *bold* [pay](https://evil.example) <b>&amp; {{DATE(x)}}"
CSV, LOGO = (
    Attachment("sales.csv", b"day,net\r\n1,2\r\n", "text/csv"),
    Attachment("logo.png", b"\x89PNG", "image/png"),
)
OCCASION = "0123456789abcdef" * 4


def send(url, message=Message("Subject", "Text"), reached=()):  # noqa: B008
    return sending.send(url, message.tidied(), OCCASION, reached)


def test_a_mail_has_its_text_its_page_with_the_logo_and_a_visible_attachment(mailbox):
    message = Message(
        "Août 🎉", "Net: 2 €\n.\nEnd", '<img src="cid:logo.png">', (CSV, LOGO), "https://c.example/r"
    )
    assert not send(mailbox.url, message).failure
    [mail] = mailbox.messages
    assert (mail["Subject"], mail["To"]) == ("Août 🎉", "client@example.com")
    assert mail["From"] == "phpClaw Admin <agency@example.com>"
    assert [part.get_content_type() for part in mail.walk()] == [
        *("multipart/mixed", "multipart/alternative", "text/plain"),
        *("multipart/related", "text/html", "image/png", "text/csv"),
    ]
    assert mail.get_body(("plain",)).get_content().splitlines() == [
        "Net: 2 €",
        ".",
        "End",
        "",
        "https://c.example/r",
    ]
    [file] = mail.iter_attachments()
    assert (file.get_filename(), file.get_payload(decode=True)) == ("sales.csv", CSV.content)


@pytest.fixture(scope="module")
def shared_mailbox():
    server = Mailbox().start()
    yield server
    server.stop()


PIECES = [
    "\r\nBcc: x@evil.example",
    "\n\n",
    "=?utf-8?q?a=0D=0ABcc:x?=",
    "\u2028",
    "\x85",
    "\0",
    "é",
    "\ud800",
    "x" * 90,
]


@settings(max_examples=25)
@given(st.lists(st.sampled_from(PIECES), max_size=4).map("".join))
def test_no_text_adds_a_header_or_a_recipient(shared_mailbox, text):
    file = Attachment(f"a{text}.csv", b"1", "text/csv")
    message = Message(f"S{text}", text, attachments=(file,))
    assert not send(shared_mailbox.url, message).failure
    mail = shared_mailbox.messages[-1]
    headers = "Subject From To Date Auto-Submitted Message-ID MIME-Version Content-Type"
    assert sorted(mail.keys()) == sorted(headers.split())
    assert mail["Subject"].replace("\u2060", "").split() == message.tidied().subject.split()
    assert set(shared_mailbox.recipients) == {"client@example.com"}


def test_a_retry_goes_only_to_those_who_lack_it(mailbox):
    url = mailbox.url_for("a@example.com,b@example.com") + "&bcc=boss@example.com"
    mailbox.refused = {"b@example.com"}
    first = send(url)
    assert first.failure == "It reached 2 of 3 recipients. The mail server refused it, with code 450."
    mailbox.refused = set()
    assert not send(url, reached=first.reached).failure
    assert mailbox.recipients == ["a@example.com", "boss@example.com", "b@example.com"]
    assert not any("boss" in mail.as_string() for mail in mailbox.messages)


def test_mail_over_tls_checks_the_certificate_and_signs_in(tmp_path, monkeypatch):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)

    def check(server, session, envelope, mechanism, given):
        return AuthResult(
            success=(given.login, given.password) == (b"me@example.com", b"p/w#d"), handled=False
        )

    server = Mailbox(tls_context=tls, require_starttls=True, authenticator=check, auth_required=True).start()
    url = f"mailtos://me%40example.com:{{}}@127.0.0.1:{server.port}?from=me@example.com&to=you@example.com"
    try:
        assert send(url.format("p%2Fw%23d")).failure == "The server's certificate is not trusted."
        authority.cert_pem.write_to_path(tmp_path / "ca.pem")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        assert send(url.format("wrong")).failure == "The mail server refused the user name or password."
        assert not send(url.format("p%2Fw%23d")).failure
    finally:
        server.stop()
    assert server.recipients == ["you@example.com"]


def test_a_webhook_gets_the_text_as_it_is_at_the_address_as_it_was_typed(webhook):
    assert not send(
        f"{webhook.origin}/in/a-b?token=x%2By&empty=", Message("S", MARKUP, "<p>", (CSV, LOGO))
    ).failure
    assert not send(f"{webhook.url}?+X-Key=k&-v=2").failure
    plain, apprise = webhook.received
    assert plain.path == "/in/a-b?token=x%2By&empty="
    assert (plain.json["title"], plain.json["message"]) == ("S", MARKUP)
    [file] = plain.json["attachments"]
    assert (file["filename"], base64.b64decode(file["base64"])) == ("sales.csv", CSV.content)
    assert (apprise.path, apprise.headers["X-Key"]) == ("/hooks/s3cret-path?v=2", "k")


def strings_in(value):
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [value] if isinstance(value, str) else [text for item in items for text in strings_in(item)]


@pytest.mark.parametrize("option", ["", "?format=markdown&blocks=no"])
def test_slack_is_sent_plain_text_that_mentions_nobody(webhook, monkeypatch, option):
    monkeypatch.setattr(NotifySlack, "webhook_url", webhook.origin)
    message = Message(MARKUP, f"{MARKUP}\n" * 200, link="https://c.example/r")
    assert not send(f"https://hooks.slack.com/services/T1/B2/c3{option}", message).failure
    [posted] = webhook.received
    header, section = (block["text"] for block in posted.json["attachments"][0]["blocks"])
    assert header["type"] == section["type"] == "plain_text"
    assert not any("<" in text for text in strings_in(posted.json))
    assert section["text"].startswith("&lt;!channel&gt; &lt;@U123&gt; @here &lt;at&gt;Ann&lt;/at&gt; *bold*")
    assert section["text"].endswith("The rest is in the console.\n\nhttps://c.example/r")
    assert len(section["text"]) <= 3000


def test_teams_is_sent_text_runs_that_mention_nobody(monkeypatch, tmp_path):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    with LocalServer(lambda exchange: exchange.reply("", 202), tls=tls) as teams:
        message = Message(MARKUP, f"{MARKUP}\n" * 900, link="https://c.example/r")
        assert not send(f"workflows://127.0.0.1:{teams.port}/flow/sig?verify=no", message).failure
    [posted] = teams.received
    card = posted.json["attachments"][0]["content"]
    assert {(block["type"], block["inlines"][0]["type"]) for block in card["body"]} == {
        ("RichTextBlock", "TextRun")
    }
    assert card["body"][1]["inlines"][0]["text"].replace("\u2060", "") == MARKUP
    assert not any(sign in json.dumps(card) for sign in ("<at>", "{{", "mention"))
    assert card["actions"][0]["url"] == "https://c.example/r"
    assert len(posted.body) < 28_000


@pytest.mark.parametrize(
    ("url", "service"),
    [
        ("MAILTOS://u:p@smtp.example.com:465?from=a@example.com&to=b@example.com&mode=ssl", "Email"),
        ("mailto://user:app-password@gmail.com", "Email"),
        ("slack://xoxb-1234-abcd/#alerts", "Slack"),
        ("https://hooks.slack.com/triggers/T1/22/abc", "Slack"),
        (
            "https://prod-1.westus.logic.azure.com:443/workflows/abc/triggers/manual/paths/invoke"
            "?api-version=2016-06-01&sp=%2Ftriggers%2Fmanual%2Frun&sv=1.0&sig=x_y",
            "Teams",
        ),
        ("https://example.com/hook?template=mine", "Webhook"),
        ("forms://example.com/hook", "Webhook"),
    ],
)
def test_addresses_are_taken_as_their_services_give_them(url, service):
    assert open_address(url)[0] == service


MAIL = "mailto://u:s3cret@example.com?to=b@example.com"


@pytest.mark.parametrize(
    "url",
    [
        *(
            "syslog://s3cret",
            "dbus://s3cret",
            "windows://s3cret",
            "file:///s3cret",
            "apprise://example.com/s3cret",
        ),
        *(
            f"{MAIL}&{option}=s3cret"
            for option in ("pgppub", "PGPPRV", "%70gpprv", "wkd", "optional", "+Bcc")
        ),
        f"{MAIL};pgpprv=s3cret",
        "slack://T1/B2/s3cret?template=card.json",
        "https://hooks.slack.com/services/T1/B2/s3cret?template=card.json",
        "workflows://example.com/flow/s3cret?template=card.json",
        "json://example.com/s3cret?:message=text",
        *(
            "s3cret@example.com",
            "mailto://s3cret",
            "mailto://u:s3cret@example.com?to=nobody",
            "slack://s3cret",
        ),
        *(
            "",
            "https://",
            "https://[s3cret",
            "json://example.com/s3cret\njson://example.org",
            f"json://a/{'s3cret' * 400}",
        ),
        "json://example.com/s3cret?cto=soon",
    ],
)
def test_an_address_that_reads_files_acts_here_or_is_wrong_is_refused_without_being_repeated(url, caplog):
    caplog.set_level(logging.DEBUG)
    with pytest.raises(InvalidError) as refusal:
        open_address(url)
    assert "s3cret" not in f"{refusal.value} {refusal.value.__cause__} {caplog.text}"


def test_a_failure_says_why_and_nothing_of_the_address(webhook, mailbox, caplog):
    caplog.set_level(logging.DEBUG)
    webhook.answer = lambda exchange: exchange.reply(
        "s3cret-path", webhook.status, {"Location": "/elsewhere"}
    )
    said = {}
    for webhook.status in (302, 404, 503):
        said[webhook.status] = send(webhook.url, Message("S", "timed out, error=418.")).failure
    assert (
        said[404] == "The server answered with HTTP 404." and "503" in said[503] and "redirect" in said[302]
    )
    assert len(webhook.received) == 3
    for url in (
        f"json://127.0.0.1:{free_port()}/s3cret",
        f"mailto://127.0.0.1:{free_port()}?from=s3cret@example.com",
    ):
        assert send(url).failure == "The server could not be reached."
    assert "does not offer the encryption" in send(mailbox.url.replace("mailto", "mailtos")).failure
    webhook.answer = lambda exchange: exchange.pause(60)
    assert send(f"{webhook.url}?rto=0.05").failure == "The server did not answer in time."
    assert "s3cret" not in caplog.text
