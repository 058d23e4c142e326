"""What is sent, before it is fitted to a service."""

import base64
import re
from dataclasses import dataclass, replace
from typing import Any

from phpclaw_admin.settings.in_force import settings_for
from phpclaw_admin.text import well_formed

# Control characters but the tab and the line feed, other line ends, and the marks that reorder text.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


@dataclass(frozen=True)
class Attachment:
    name: str
    content: bytes
    #: An image is part of the HTML, which names it as `cid:NAME`, and so goes only by email.
    mime: str

    @property
    def is_image(self) -> bool:
        return self.mime.startswith("image/")


@dataclass(frozen=True)
class Message:
    subject: str
    #: Plain text. No service is let take any of it for markup or a mention.
    text: str
    #: For email alone. Whoever makes it escapes it.
    html: str | None = None
    attachments: tuple[Attachment, ...] = ()
    link: str | None = None

    def tidied(self) -> "Message":
        files = tuple(replace(each, name=re.sub(r"[^\w.-]+", "-", each.name)) for each in self.attachments)
        html = self.html and well_formed(self.html)
        return Message(one_line(self.subject, 200), _plain(self.text), html, files, self.link)

    def to_json(self) -> dict[str, Any]:
        files = [[each.name, base64.b64encode(each.content).decode(), each.mime] for each in self.attachments]
        return vars(self) | {"attachments": files}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Message":
        files = (Attachment(name, base64.b64decode(data), mime) for name, data, mime in fields["attachments"])
        return replace(cls(**fields), attachments=tuple(files))


def one_line(text: str, limit: int) -> str:
    """Site text must not begin a line of its own, where it could pass for ours."""
    line = _plain(" ".join(text.split()))
    return line if len(line) <= limit else f"{line[: limit - 1]}…"


def _plain(text: str) -> str:
    return _CONTROLS.sub("", well_formed(text))


def link_to(path: str) -> str | None:
    """A page's whole address, if the console has been told its own."""
    address = settings_for()["console_url"].rstrip("/")
    return f"{address if '://' in address else f'https://{address}'}{path}" if address else None
