"""A request that a model wrote: checked, shown exactly as it will be sent, and sent."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

from requests import PreparedRequest

from phpclaw_admin.net import addresses
from phpclaw_admin.net.client import Fetched, fetch
from phpclaw_admin.net.errors import NetError
from phpclaw_admin.tools.results import ToolError

# As browsers decide it: a host whose last label is a number is an address, however it is written.
_NUMERIC_HOST = re.compile(r".*:.*|(.*\.)?(0x[0-9a-f]*|[0-9]+)\.?")
_LOCAL_NAME = re.compile(r"(.*\.)?(localhost|local|internal)\.?")
_ERROR_CODES = {"invalid": "INVALID_URL", "not_public": "BLOCKED_HOST", "timeout": "HTTP_TIMEOUT"}


@dataclass(frozen=True)
class Outbound:
    method: str
    url: str
    headers: Mapping[str, str]
    body: bytes | None

    @property
    def origin(self) -> str:
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc}"

    def __str__(self) -> str:
        lines = [f"{self.method} {self.url}", *(f"{name}: {value}" for name, value in self.headers.items())]
        return "\n".join(lines if self.body is None else [*lines, "", self.body.decode()])

    def send(self, seconds: float, max_bytes: int) -> Fetched:
        try:
            return fetch(
                self.method,
                self.url,
                deadline=seconds,
                max_bytes=max_bytes,
                truncate=True,
                headers=self.headers,
                body=self.body,
                public_only=True,
            )
        except NetError as error:
            code = _ERROR_CODES.get(error.kind, "HTTP_FAILED")
            raise ToolError(code, f"The request failed: {error}.") from None


def public_url(written: str) -> str:
    """The URL as it will be sent.

    No name is looked up yet: before approval, even a DNS query could carry the site's data away.
    """
    request = PreparedRequest()
    try:
        request.prepare_url(written, None)
        parts = urlsplit(request.url or "")
    except ValueError:
        raise ToolError("INVALID_URL", "url must be a whole address, such as https://example.com/.") from None
    host = parts.hostname
    if parts.scheme not in ("http", "https") or not host or "@" in parts.netloc or "\\" in written:
        raise ToolError("INVALID_URL", "url must be http or https, with no user name, password or backslash.")
    if _LOCAL_NAME.fullmatch(host) or (_NUMERIC_HOST.fullmatch(host) and not _is_public_address(host)):
        raise ToolError("BLOCKED_HOST", f"{host} is not a plainly written public address, so it is refused.")
    return parts._replace(fragment="").geturl()


def _is_public_address(host: str) -> bool:
    try:
        return addresses.is_public(host)
    except ValueError:
        return False
