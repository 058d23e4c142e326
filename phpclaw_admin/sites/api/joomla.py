"""Joomla's web services, with an API token."""

import random
from collections.abc import Mapping
from time import sleep
from typing import Any
from urllib.parse import urlencode

from sqlalchemy import select

from phpclaw_admin.sites.api.client import ApiError, CredentialError, OtherSiteError, RestClient, said_by
from phpclaw_admin.sites.joomla_tables import users
from phpclaw_admin.sites.logins.joomla import ApiToken
from phpclaw_admin.sites.reader import SiteReader

_PROOFS, _MAX_ROUNDS = 2, 6
#: Joomla keeps a visit's time in whole seconds.
_QUIET_SECONDS = (1.05, 1.4)
_REPLICA_SECONDS = 1.0
_REFUSED = (
    "Joomla did not accept the API token. It may be mistyped, reset or switched off, or its user may lack "
    "Web Services Login. An administrator can grant edits again on the site's page."
)


class JoomlaApi(RestClient):
    """A route is written as `content/articles/7`."""

    def verify(self) -> str:
        """Joomla notes each request as its user's last visit. That must move when we ask, and only then."""
        if ApiToken.parse(self.spec.api_secret) is None:
            raise CredentialError(
                "That is not a Joomla API token. Copy it from the user's profile.", "password"
            )
        self._visit()
        seen, proofs = self._user(), 0
        for _ in range(_MAX_ROUNDS):
            sleep(random.uniform(*_QUIET_SECONDS))
            before = self._user()
            self._visit()
            if (after := self._user()) == before:
                sleep(_REPLICA_SECONDS)
                after = self._user()
            if after is None or after == before:
                raise self._other_site()
            proofs, seen = proofs + 1 if before == seen else 0, after
            if proofs == _PROOFS:
                return str(after["username"])
        raise OtherSiteError(
            "Something else keeps using the token's user, so the console cannot tell whether the address and "
            "the database are one site. Try again, or give the console a user of its own.",
            "password",
        )

    def _visit(self) -> None:
        if "data" not in (self.get("content/categories", **{"page[limit]": 1}) or ()):
            raise ApiError("The address does not answer as Joomla's API does.", "url")

    def _user(self) -> Mapping[str, Any] | None:
        token = ApiToken.parse(self.spec.api_secret)
        assert token
        found = select(users.c.username, users.c["lastvisitDate"]).where(users.c.id == token.user_id)
        with SiteReader(self.spec) as db:
            return next(iter(db.rows(found)), None)

    def _url(self, route: str, query: Mapping[str, object]) -> str:
        return f"{self.spec.api_url}/api/index.php/v1/{route}?{urlencode(query)}".removesuffix("?")

    def _headers(self) -> dict[str, str]:
        # Many hosts drop an Authorization header.
        return {"X-Joomla-Token": self.spec.api_secret, "Accept": "application/vnd.api+json"}

    def _refusal(self, status: int, body: Any) -> ApiError:
        if status == 401:
            return CredentialError(_REFUSED, "password", status=status)
        if status == 404:
            return ApiError("Joomla's plugin Web Services - Content may be switched off.", status=status)
        errors = body.get("errors") if isinstance(body, dict) else None
        first = errors[0] if isinstance(errors, list) and errors else errors
        return said_by("Joomla", first.get("title") if isinstance(first, dict) else None, status)
