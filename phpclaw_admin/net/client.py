"""Every outbound request is made here: no cookies, no `.netrc`, no redirects, always a deadline."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from email.message import Message as EmailMessage
from functools import lru_cache
from urllib.parse import urlsplit

import requests
import urllib3

from phpclaw_admin import __version__
from phpclaw_admin.net import addresses
from phpclaw_admin.net.cancellation import Cancellation
from phpclaw_admin.net.errors import NetError
from phpclaw_admin.net.transport import Call, adapter, current_call
from phpclaw_admin.net.watch import Watch, watchdog

CONNECT_SECONDS = 10.0
_READ_BYTES = 65_536
_LAST_BYTES_SECONDS = 0.02
_USER_AGENT = f"phpclaw-admin/{__version__}"


@dataclass(frozen=True)
class Fetched:
    status: int
    headers: Mapping[str, str]
    body: bytes
    truncated: bool = False

    @property
    def text(self) -> str:
        """In the charset that the reply declares, or else UTF-8."""
        declared = EmailMessage()
        declared["Content-Type"] = self.headers.get("content-type", "")
        try:
            return self.body.decode(declared.get_content_charset("utf-8"), "replace")
        except (LookupError, ValueError):
            raise NetError("invalid", "the reply declares a charset that does not exist") from None


class Response:
    """A reply whose headers have arrived. Header names ignore case."""

    def __init__(self, response: requests.Response, watch: Watch) -> None:
        self.status: int = response.status_code
        self.headers: Mapping[str, str] = response.headers
        self._raw = response.raw
        self._watch = watch

    def chunks(self, max_bytes: int) -> Iterator[bytes]:
        """The body, each piece as soon as it arrives."""
        received = 0
        while chunk := self._next_chunk():
            received += len(chunk)
            if received > max_bytes:
                raise NetError("too_large", f"{self._watch.host} sent more than {max_bytes:,} bytes")
            yield chunk

    def read(self, max_bytes: int, *, truncate: bool = False) -> Fetched:
        body = bytearray()
        for chunk in self.chunks(max_bytes + _READ_BYTES if truncate else max_bytes):
            body += chunk
            if len(body) > max_bytes:
                break
        return Fetched(self.status, self.headers, bytes(body[:max_bytes]), len(body) > max_bytes)

    def finish(self) -> None:
        """Take the few bytes that follow a stream's end marker, so that the connection can be reused."""
        self._watch.hurry(_LAST_BYTES_SECONDS)
        with suppress(NetError):
            self.read(_READ_BYTES)

    def _next_chunk(self) -> bytes:
        with _translated_errors(self._watch):
            chunk: bytes = self._raw.read1(_READ_BYTES, decode_content=True)
        # A socket that we shut looks like the end of a body of unstated length.
        self._watch.check()
        return chunk


@contextmanager
def stream(
    method: str,
    url: str,
    *,
    deadline: float,
    headers: Mapping[str, str] | None = None,
    body: bytes | None = None,
    cancellation: Cancellation | None = None,
    public_only: bool = False,
) -> Iterator[Response]:
    """Send a request and yield its reply, whatever the status; or raise `NetError`.

    `deadline` is in seconds and covers the whole call. `public_only` is for addresses that the operator
    did not choose: it refuses private networks, and uses no proxy, which would resolve the name unchecked.
    """
    request = _prepare(method, url, headers or {}, body)
    target = urlsplit(request.url or "")
    host = target.hostname or ""
    watch = Watch(host, deadline)
    with watchdog.watching(watch), (cancellation or Cancellation()).waking(watch.cancel):
        watch.check()
        current_call.set(Call(watch, public_only))
        with _translated_errors(watch):
            response = adapter(public_only).send(
                request,
                stream=True,
                timeout=(min(CONNECT_SECONDS, deadline), deadline),
                verify=os.environ.get("REQUESTS_CA_BUNDLE") or True,
                proxies={} if public_only or addresses.is_loopback(host) else _proxies(target.netloc),
            )
        with response:
            watch.check()
            yield Response(response, watch)


def fetch(
    method: str,
    url: str,
    *,
    deadline: float,
    max_bytes: int,
    truncate: bool = False,
    headers: Mapping[str, str] | None = None,
    body: bytes | None = None,
    cancellation: Cancellation | None = None,
    public_only: bool = False,
) -> Fetched:
    """Like `stream`, with the body read. One over `max_bytes` is an error, or is cut if `truncate`."""
    with stream(
        method,
        url,
        deadline=deadline,
        headers=headers,
        body=body,
        cancellation=cancellation,
        public_only=public_only,
    ) as response:
        return response.read(max_bytes, truncate=truncate)


def _prepare(
    method: str, url: str, headers: Mapping[str, str], body: bytes | None
) -> requests.PreparedRequest:
    # The libraries' own messages quote the URL or the header, and either may hold a secret.
    if not url.lower().startswith(("http://", "https://")):
        raise NetError("invalid", "the address must start with http:// or https://")
    request = requests.PreparedRequest()
    try:
        request.prepare(method, url, {"User-Agent": _USER_AGENT, **headers}, data=body)
    except requests.exceptions.InvalidHeader:
        raise NetError("invalid", "a header holds characters that HTTP does not allow") from None
    except ValueError:
        raise NetError("invalid", "the address is not a valid URL") from None
    return request


@lru_cache(maxsize=64)
def _proxies(netloc: str) -> dict[str, str]:
    """Remembered, because scanning the environment takes as long as a local call."""
    return dict(requests.utils.get_environ_proxies(f"http://{netloc}"))


@contextmanager
def _translated_errors(watch: Watch) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
        if isinstance(error, requests.ReadTimeout | urllib3.exceptions.ReadTimeoutError):
            watch.expire()
        watch.check()
        raise _explain(error, watch.host) from None


def _explain(error: Exception, host: str) -> NetError:
    if isinstance(error, requests.exceptions.SSLError):
        untrusted = "CERTIFICATE_VERIFY_FAILED" in str(error)
        cause = "its certificate is not trusted" if untrusted else "it may not speak HTTPS"
        return NetError("tls", f"no secure connection to {host}: {cause}")
    if isinstance(error, requests.exceptions.ProxyError):
        return NetError("unreachable", f"the proxy would not connect to {host}")
    if isinstance(error, ValueError):
        return NetError("invalid", "the address or a header holds characters that HTTP does not allow")
    return NetError("cut_off", f"the connection to {host} was lost")
