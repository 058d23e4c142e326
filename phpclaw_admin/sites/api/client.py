"""Requests to a site's REST API, and what a failure says about whether anything was written."""

import html
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from phpclaw_admin.net import client
from phpclaw_admin.net.client import Fetched
from phpclaw_admin.net.errors import NetError
from phpclaw_admin.sites.errors import SiteError
from phpclaw_admin.sites.spec import SiteSpec

DEADLINE_SECONDS = 30.0
MAX_REPLY_BYTES = 16_000_000
_NEVER_SENT = ("invalid", "unreachable", "tls")
_JSON_START = re.compile(r'\{"|\[\{"|\[\]\s*\Z')
_MAX_STARTS = 20


class ApiError(SiteError):
    """The request is over. It may still have done part of its work, so read back after a write."""

    code = "SITE_REFUSED"

    def __init__(self, message: str, part: str = "", *, status: int = 0) -> None:
        super().__init__(message, part)
        self.status = status


class CredentialError(ApiError):
    code = "CREDENTIAL_REFUSED"


class OtherSiteError(ApiError):
    code = "NOT_THE_SAME_SITE"


class UnreachableError(ApiError):
    """The request did not get to the CMS."""

    code = "SITE_UNAVAILABLE"


class NoAnswerError(UnreachableError):
    """The request may have got there, and the site may still be working on it."""


class RestClient(ABC):
    """Sends the credential to the granted address alone. It follows no redirect and repeats no request."""

    def __init__(self, spec: SiteSpec) -> None:
        self.spec = spec

    @abstractmethod
    def verify(self) -> str:
        """Prove that the address serves the very database that the console reads, and name the API's user.

        A copy with the same content and credentials must fail, with `OtherSiteError`. It is run for a grant,
        and again after each yes, before the first write.
        """

    @abstractmethod
    def _url(self, route: str, query: Mapping[str, object]) -> str: ...

    @abstractmethod
    def _headers(self) -> dict[str, str]: ...

    @abstractmethod
    def _refusal(self, status: int, body: Any) -> ApiError:
        """For an error that the CMS itself sent, as JSON."""

    def _other_site(self) -> OtherSiteError:
        return OtherSiteError(
            f"{self.spec.api_url} does not use the database that this console reads for {self.spec.name}. "
            "One may be a staging copy of the other.",
            "url",
        )

    def get(self, route: str, **query: object) -> Any:
        return self.send("GET", route, **query)

    def find(self, route: str, **query: object) -> Any:
        """As `get`, with None for what does not exist."""
        try:
            return self.get(route, **query)
        except ApiError as error:
            if error.status == 404:
                return None
            raise

    def send(
        self,
        method: str,
        route: str,
        body: object = None,
        headers: Mapping[str, str] | None = None,
        /,
        **query: object,
    ) -> Any:
        """The reply's JSON, or an `ApiError`."""
        sent = {"Accept": "application/json", "Cache-Control": "no-cache", "Content-Type": "application/json"}
        try:
            page = client.fetch(
                method,
                self._url(route, query),
                deadline=DEADLINE_SECONDS,
                max_bytes=MAX_REPLY_BYTES,
                # A kept connection that the site has just closed would look like a write that was cut off.
                headers={**sent, "Connection": "close", **self._headers(), **(headers or {})},
                body=None if body is None else json.dumps(body).encode(),
            )
        except NetError as error:
            kind = UnreachableError if error.kind in _NEVER_SENT else NoAnswerError
            raise kind(f"The site did not answer: {error}.", "url") from None
        if page.status == 204:
            return None
        answer = _json_in(page)
        if answer is None or 300 <= page.status < 400 or page.status > 501:
            raise _in_the_way(page)
        if page.status >= 400:
            raise self._refusal(page.status, answer)
        return answer


def said_by(cms: str, message: object, status: int) -> ApiError:
    """The CMS's own reason for a refusal, as one line of text."""
    said = " ".join(html.unescape(re.sub(r"<[^>]*>", " ", str(message or "")[:2000])).split())
    return ApiError(f"{cms} refused: {said[:300] or f'HTTP {status}'}", status=status)


def _json_in(page: Fetched) -> Any:
    """Many hosts let PHP print its notices before the reply."""
    text = page.body.decode(errors="replace").rstrip()
    for _, start in zip(range(_MAX_STARTS), _JSON_START.finditer(text), strict=False):
        with suppress(ValueError, RecursionError):
            return json.loads(text[start.start() :])
    return None


def _in_the_way(page: Fetched) -> ApiError:
    status = page.status
    if 300 <= status < 400:
        return UnreachableError(
            "The site redirects its REST API elsewhere, and the credential was not sent on. Grant edits for "
            "the address that the site's own settings give.",
            "url",
        )
    if status == 500:
        return ApiError("The site's PHP stopped with an error. The host's error log says why.")
    if status > 500:
        return NoAnswerError(f"The site's web server got no answer from its PHP (HTTP {status}).", "url")
    if status == 401:
        return UnreachableError(
            "The site asks for a password before it shows any page (basic auth). Exempt its REST API from "
            "that.",
            "url",
        )
    if status < 300:
        return NoAnswerError(
            "The address answered with something other than the site's REST API. Check it, and that no "
            "plugin or firewall has switched the API off.",
            "url",
        )
    return UnreachableError(
        f"The site's REST API is not at that address, or a firewall refused the request (HTTP {status}).",
        "url",
    )
