"""One try at handing a message to a service, in the form in which that service takes text for text."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formataddr, formatdate
from functools import partial
from typing import Any

from apprise import AppriseAttachment, NotifyFormat
from apprise.attachment.memory import AttachMemory
from apprise.plugins.email.smtp import AppriseSMTPController

from phpclaw_admin.errors import InvalidError
from phpclaw_admin.watch.messages import Message
from phpclaw_admin.watch.services import EMAIL, SLACK, TEAMS, listening, open_address

#: Slack takes 3,000 characters in a block, and Teams 28 KB in a card.
_SLACK_ROOM, _TEAMS_ROOM = 2700, 12_000
_CUT = "… The rest is in the console."
#: Unseen, and parts two characters that would together be markup.
_JOINER = "\u2060"
_UNREACHABLE = "The server could not be reached."
_TOO_SLOW = "The server did not answer in time."
#: Our own words for each cause, since a library's or a server's may quote the address.
_CAUSES = (
    (r"error=(3\d\d)\.", "The server answered with a redirect (HTTP {}). Use the address that it leads to."),
    (r"error=200\.", "The service refused the message. Check the token and the channel."),
    (r"error=(\d{3})\.", "The server answered with HTTP {}."),
    (r"SMTPAuthenticationError", "The mail server refused the user name or password."),
    (
        r"SMTPNotSupportedError",
        "The mail server does not offer the encryption or sign-in that was asked for.",
    ),
    (r"(?:Exception|Error): [^(]*\(([45]\d\d), ", "The mail server refused it, with code {}."),
    (r"CERTIFICATE_VERIFY_FAILED", "The server's certificate is not trusted."),
    (r"SSLError|\[SSL", "The encrypted connection failed. Check the port and the mode."),
    (r"timed out|Timeout", _TOO_SLOW),
    (r"gaierror|NameResolutionError|Failed to resolve", "The server's name was not found."),
)


@dataclass
class Attempt:
    #: The recipients that have it by now. Their names are part of the secret.
    reached: list[str] = field(default_factory=list)
    #: Why the others have not.
    failure: str = ""

    @property
    def found_nobody_there(self) -> bool:
        return self.failure in (_UNREACHABLE, _TOO_SLOW)


def send(url: str, message: Message, occasion: str, reached: Collection[str] = ()) -> Attempt:
    """Leaves out those who were `reached` before. `occasion` is the same for every try."""
    attempt = Attempt(list(reached))
    try:
        service, plugin = open_address(url)
    except InvalidError as error:
        return Attempt(attempt.reached, str(error))
    sends = dict(_sends(service, plugin, message, occasion))
    for recipient in (each for each in sends if each not in reached):
        with listening() as log:
            try:
                is_sent = sends[recipient]()
            except Exception as error:
                is_sent = False
                log.append(f"{type(error).__name__}: {error}")
        if is_sent:
            attempt.reached.append(recipient)
        else:
            attempt.failure = _cause("\n".join(log))
            if attempt.found_nobody_there:
                break
    if attempt.failure and (count := len(sends.keys() & attempt.reached)):
        attempt.failure = f"It reached {count} of {len(sends)} recipients. {attempt.failure}"
    return attempt


def _cause(log: str) -> str:
    causes = (text.format(*found.groups()) for sign, text in _CAUSES if (found := re.search(sign, log)))
    return next(causes, _UNREACHABLE)


def _sends(
    service: str, plugin: Any, message: Message, occasion: str
) -> Iterator[tuple[str, Callable[[], bool]]]:
    """One for each recipient, so that a retry reaches nobody twice."""
    if service == EMAIL:
        for name, address in plugin.targets:
            yield address, partial(_send_mail, plugin, message, occasion, (name, address), address)
        for address in sorted((plugin.cc | plugin.bcc) - {address for _, address in plugin.targets}):
            yield address, partial(_send_mail, plugin, message, occasion, plugin.targets[0], address)
    elif service == SLACK:
        for channel in list(plugin.channels):
            yield channel or "", partial(_send_to_slack, plugin, message, channel)
    else:
        yield "", partial(_send_to_teams if service == TEAMS else _send_to_webhook, plugin, message)


def _send_mail(plugin: Any, message: Message, occasion: str, to: tuple[str, str], recipient: str) -> bool:
    """Apprise's own mail would lose our plain text, and hide attachments among the page's images."""
    mail, (sender_name, sender) = EmailMessage(SMTP.clone(cte_type="7bit")), plugin.from_addr
    # Or the site's text could be decoded into other text, line ends included.
    mail["Subject"] = message.subject.replace("=?", f"={_JOINER}?")
    mail["From"], mail["To"] = formataddr((sender_name or plugin.app_id, sender)), formataddr(to)
    for header, addresses in (("Cc", plugin.cc - plugin.bcc), ("Reply-To", plugin.reply_to)):
        if addresses:
            mail[header] = ", ".join(sorted(addresses))
    mail["Date"], mail["Auto-Submitted"] = formatdate(usegmt=True), "auto-generated"
    # The same on every try, so that a mailbox can drop the copy that follows a crash.
    mail["Message-ID"] = f"<{occasion[:32]}@{sender.rpartition('@')[2]}>"
    mail.set_content(_with_link(message.text, message))
    page: Any = None
    if message.html and plugin.resolve_format() == NotifyFormat.HTML:
        mail.add_alternative(message.html, subtype="html")
        page = mail.get_body(("html",))
    for file in message.attachments:
        kind, _, subtype = file.mime.partition(";")[0].partition("/")
        if not file.is_image:
            mail.add_attachment(file.content, kind, subtype, filename=file.name)
        elif page is not None:
            page.add_related(file.content, kind, subtype, cid=f"<{file.name}>", disposition="inline")
    with AppriseSMTPController(
        plugin.smtp_host,
        plugin.port,
        plugin.secure_mode,
        plugin.user,
        plugin.password,
        plugin.verify_certificate,
        plugin.socket_connect_timeout,
    ) as server:
        return server.sendmail(sender, [recipient], mail.as_string())


def _send_to_slack(plugin: Any, message: Message, channel: str | None) -> bool:
    """As `plain_text` blocks, in which Slack formats nothing and mentions nobody."""
    plugin.channels, plugin.use_blocks, plugin.include_footer = [channel], True, False
    title, text = message.subject, _cut(message.text, _SLACK_ROOM, lambda line: len(_escaped(line)))
    if plugin.workflow_path:
        title, text = "", f"{title}\n{text}"
    files = _files(message) if plugin.access_token else None
    body = _escaped(_with_link(text, message))
    return bool(plugin.send(body, title, attach=files, body_format=NotifyFormat.TEXT))


def _escaped(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _send_to_teams(plugin: Any, message: Message) -> bool:
    """As text runs, which unlike Apprise's text blocks are not Markdown, and with no mention declared."""

    def paragraph(text: str, **style: str) -> dict[str, Any]:
        # Cards evaluate {{DATE(…)}}, and Teams refuses an <at> that has no mention.
        run = {"type": "TextRun", "text": re.sub("[{<]", rf"\g<0>{_JOINER}", text)} | style
        return {"type": "RichTextBlock", "inlines": [run], "spacing": "Small"}

    lines = _cut(message.text, _TEAMS_ROOM, lambda line: len(ascii(line)) + 100).splitlines()
    payload = plugin.gen_payload("")
    card = payload["attachments"][0]["content"]
    card["body"] = [
        paragraph(message.subject, weight="Bolder", size="Large"),
        *map(paragraph, filter(None, lines)),
    ]
    if message.link:
        card["actions"] = [{"type": "Action.OpenUrl", "title": "Open", "url": message.link}]
    plugin.gen_payload = lambda *args, **options: payload
    return bool(plugin.send(message.text))


def _send_to_webhook(plugin: Any, message: Message) -> bool:
    return bool(plugin.send(_with_link(message.text, message), message.subject, attach=_files(message)))


def _files(message: Message) -> AppriseAttachment | None:
    attach: Any = AttachMemory
    files = [attach(each.content, each.name, each.mime) for each in message.attachments if not each.is_image]
    return AppriseAttachment(files) if files else None


def _with_link(text: str, message: Message) -> str:
    return f"{text.rstrip()}\n\n{message.link}" if message.link and message.link not in text else text


def _cut(text: str, room: int, size: Callable[[str], int]) -> str:
    """At the end of a line, so that no figure is cut short."""
    lines = text.splitlines()
    for count, line in enumerate(lines):
        if (room := room - size(line) - 1) < 0:
            return "\n".join([*lines[:count], _CUT])
    return text
