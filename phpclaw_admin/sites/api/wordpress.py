"""WordPress's REST API, WooCommerce's included, with an application password."""

import re
import time
from base64 import b64encode
from collections.abc import Mapping
from contextlib import suppress
from secrets import token_hex
from typing import Any
from urllib.parse import urlencode

from sqlalchemy import select

from phpclaw_admin.sites.api.client import ApiError, CredentialError, OtherSiteError, RestClient, said_by
from phpclaw_admin.sites.catalog import moved_user_tables
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.wordpress_tables import usermeta

_PASSWORDS = "wp/v2/users/me/application-passwords"
_MARK = re.compile(r" \[check [0-9a-f]+\]$")
#: Seconds before each look. A replica may lag, and another edit may be making the same check.
_PAUSES = (0, 0.5, 1.5)
_REFUSED = (
    "WordPress did not accept the user and application password. It may be mistyped or revoked, or the host "
    "may drop the Authorization header. An administrator can grant edits again on the site's page."
)


class WordPressApi(RestClient):
    """A route is written as `wp/v2/posts/7` or `wc/v3/orders`.

    Some hosts pass only GET and POST, so a POST names any other method in `_method`.
    """

    def verify(self) -> str:
        """Put a new mark in the name of our own application password, and look for it in the database."""
        user = _having(self.get("wp/v2/users/me", context="edit", _fields="id,username"), "id", "username")
        ours = self._ours()
        self._require_same_blog()
        stored = select(usermeta.c.meta_value).where(
            usermeta.c.user_id == user["id"], usermeta.c.meta_key == "_application_passwords"
        )
        for pause in _PAUSES:
            mark = _new_mark()
            self.send("POST", f"{_PASSWORDS}/{ours['uuid']}", {"name": _MARK.sub("", ours["name"]) + mark})
            time.sleep(pause)
            with SiteReader(self.spec) as db:
                if mark in str(db.scalar(stored)):
                    return str(user["username"])
        raise self._other_site()

    def authorization_page(self) -> str:
        """The screen on which a user makes an application password. It is asked for without a credential."""
        offered = self.get("", _fields="authentication")
        try:
            page = str(offered["authentication"]["application-passwords"]["endpoints"]["authorization"])
        except (KeyError, TypeError):
            raise ApiError(
                "The site offers no application passwords. They need WordPress 5.6 and HTTPS, and a security "
                "plugin may have switched them off.",
                "url",
            ) from None
        origin = "/".join(self.spec.api_url.split("/")[:3])
        if not page.startswith(f"{origin}/"):
            # Its password would be sent to this address, which is not the one that made it.
            raise OtherSiteError("WordPress gives another address as its own. Give that one.", "url")
        return page

    def exchange_password(self) -> str:
        """Make a new application password, and revoke the one in use."""
        ours = self._ours()
        made = _having(self.send("POST", _PASSWORDS, {"name": ours["name"] + _new_mark()}), "password")
        self.send("POST", f"{_PASSWORDS}/{ours['uuid']}", _method="DELETE")
        return str(made["password"])

    def revoke_password(self) -> None:
        """If the site can be reached."""
        with suppress(ApiError):
            self.send("POST", f"{_PASSWORDS}/{self._ours()['uuid']}", _method="DELETE")

    def _ours(self) -> dict[str, Any]:
        return _having(self.get(f"{_PASSWORDS}/introspect"), "uuid", "name")

    def _require_same_blog(self) -> None:
        """Sites that share their users would all show the mark."""
        if self.spec.blog_id is None and not moved_user_tables(self.spec):
            return
        with SiteReader(self.spec) as db:
            home = db.profile.url
        served = str(_having(self.get("", _fields="home"), "home")["home"]).rstrip("/")
        if served.partition("://")[2].lower() != home.partition("://")[2].lower():
            raise OtherSiteError(
                f"{self.spec.api_url} is another site than {home}, with the same users.", "url"
            )

    def _url(self, route: str, query: Mapping[str, object]) -> str:
        # This form works whatever the permalinks are. No page cache has seen the last value before.
        asked = {"rest_route": f"/{route}", **query, "_": token_hex(6)}
        return f"{self.spec.api_url}/index.php?{urlencode(asked, safe='/,')}"

    def _headers(self) -> dict[str, str]:
        login = f"{self.spec.api_user}:{self.spec.api_secret}"
        return (
            {"Authorization": f"Basic {b64encode(login.encode()).decode()}"} if self.spec.api_secret else {}
        )

    def _refusal(self, status: int, body: Any) -> ApiError:
        error = body if isinstance(body, dict) else {}
        if status == 401:
            return CredentialError(_REFUSED, "password", status=status)
        return said_by("WordPress", error.get("message"), status)


def _having(answer: Any, *keys: str) -> dict[str, Any]:
    if not (isinstance(answer, dict) and answer.keys() >= set(keys)):
        raise ApiError("The address does not answer as WordPress's REST API does.", "url")
    return answer


def _new_mark() -> str:
    return f" [check {token_hex(6)}]"
