"""Which addresses a destination may have.

Apprise knows some 200 services. Some act on this machine, some options read its files, and each has markup
of its own. So only the services and options named here are let through.
"""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from apprise import AppriseAsset, NotifyBase
from apprise.plugins.custom_form import NotifyForm
from apprise.plugins.custom_json import NotifyJSON
from apprise.plugins.email import NotifyEmail
from apprise.plugins.slack import NotifySlack
from apprise.plugins.workflows import NotifyWorkflows

from phpclaw_admin.errors import InvalidError

EMAIL, SLACK, TEAMS, WEBHOOK = "Email", "Slack", "Teams", "Webhook"
_LONGEST = 2000
_USUAL_WAIT_SECONDS = 15.0


@dataclass(frozen=True)
class _Service:
    name: str
    plugin: type[NotifyBase]
    schemes: str
    options: str
    example: str
    #: Of options with free names: `+` sets a header and `-` a query parameter.
    prefixes: tuple[str, ...] = ()


_COMMON_OPTIONS = "verify cto rto format"
_SERVICES = (
    _Service(
        EMAIL,
        NotifyEmail,
        "mailto mailtos",
        "from name to cc bcc reply smtp mode user pass password port",
        "mailtos://USER:PASSWORD@smtp.example.com?from=us@example.com&to=you@example.com",
    ),
    _Service(SLACK, NotifySlack, "slack", "to token mode user footer image blocks", "slack://TOKEN/#channel"),
    _Service(
        TEAMS,
        NotifyWorkflows,
        "workflow workflows",
        "api-version ver sp sv sig signature id workflow pa powerautomate route routeid image wrap",
        "workflows://HOST/WORKFLOW/SIGNATURE",
    ),
    _Service(WEBHOOK, NotifyJSON, "json jsons", "method user pass", "jsons://example.com/hook", ("+", "-")),
    _Service(WEBHOOK, NotifyForm, "form forms", "method user pass", "forms://example.com/hook", ("+", "-")),
)

_MAIL, _, _, _JSON, _ = _SERVICES

_heard: ContextVar[list[str] | None] = ContextVar("heard", default=None)


def _overhear(record: logging.LogRecord) -> bool:
    if (lines := _heard.get()) is not None and not re.match(r"(\w+ )?(Payload|Response)", str(record.msg)):
        lines.append(record.getMessage()[:1000])
    return lines is None


# These quote addresses, tokens and messages in their logs, and Apprise says nowhere else what failed.
logging.getLogger("apprise").setLevel(logging.DEBUG)
for _name in ("apprise", "urllib3.connectionpool"):
    logging.getLogger(_name).addFilter(_overhear)


@contextmanager
def listening() -> Iterator[list[str]]:
    """Keeps from the log what Apprise says meanwhile. It is for finding a cause in, not for showing."""
    lines: list[str] = []
    token = _heard.set(lines)
    try:
        yield lines
    finally:
        _heard.reset(token)


@listening()
def open_address(url: str) -> tuple[str, Any]:
    """The service's name, and Apprise's plugin for it. An `InvalidError` repeats nothing of the address."""
    if len(url) > _LONGEST or not url.isprintable():
        raise InvalidError(f"An address is one line of at most {_LONGEST:,} characters.", "url")
    service, fields = _read(url)
    allowed = f"{service.options} {_COMMON_OPTIONS}".split()
    if any(name not in allowed and not name.startswith(service.prefixes) for name in _options(fields)):
        raise InvalidError(
            f"The address has an option that is not allowed. These are: {', '.join(allowed)}.", "url"
        )
    # A redirected POST arrives as an empty GET, which would pass for a delivery.
    asset = AppriseAsset(app_id="phpClaw Admin", http_redirects=False, image_url_mask="", image_url_logo="")
    try:
        waits = {name: min(float(fields.get(name, _USUAL_WAIT_SECONDS)), 60) for name in ("cto", "rto")}
        plugin: Any = service.plugin(**fields | waits | {"asset": asset})
    except Exception:
        raise _incomplete(service) from None
    if service.name == EMAIL and (plugin.invalid_targets or not plugin.targets or not plugin.smtp_host):
        raise _incomplete(service)
    return service.name, plugin


def _options(fields: dict[str, Any]) -> list[str]:
    """Apprise reads a leading space as a plus."""
    return [f"+{name[1:]}" if name.startswith(" ") else name for name in fields.get("qsd", ())]


def _read(url: str) -> tuple[_Service, dict[str, Any]]:
    scheme = url.partition("://")[0].lower()
    if scheme in ("http", "https"):
        for service in (each for each in _SERVICES if each.name in (SLACK, TEAMS)):
            if native := service.plugin.parse_native_url(url):
                return service, native
        return _JSON, _plain_webhook(url)
    for service in _SERVICES:
        if scheme in service.schemes.split():
            if fields := service.plugin.parse_url(url.replace("/#", "/%23")):
                return service, fields
            raise _incomplete(service)
    if "@" in url and "://" not in url:
        raise InvalidError(f"An email address needs the server that sends to it: {_MAIL.example}", "url")
    raise InvalidError(
        "An address begins with mailtos:// for email, or is the https:// address of a Slack, Teams or other "
        "webhook. Apprise's mailto, slack, workflows, json and form addresses work too.",
        "url",
    )


def _plain_webhook(url: str) -> dict[str, Any]:
    try:
        parts = urlsplit(url)
        address = f"{'jsons' if parts.scheme == 'https' else 'json'}://{parts.netloc}{parts.path}"
        fields: dict[str, Any] | None = _JSON.plugin.parse_url(address) if parts.port != 0 else None
    except ValueError:
        fields = None
    if not fields:
        raise _incomplete(_JSON)
    return fields | {"params": dict(parse_qsl(parts.query, keep_blank_values=True))}


def _incomplete(service: _Service) -> InvalidError:
    return InvalidError(
        f"Part of this {service.name} address is missing or wrong. It should look like {service.example}, "
        "with any / ? # & or % in a password written as %2F %3F %23 %26 or %25.",
        "url",
    )
