"""WordPress's REST API, WooCommerce's included, with an application password."""

import html
import re
import time
from base64 import b64encode
from collections.abc import Mapping
from secrets import token_hex
from typing import Any
from urllib.parse import urlencode

from sqlalchemy import select

from phpclaw_admin.sites.api.client import ApiError, CredentialError, OtherSiteError, RestClient
from phpclaw_admin.sites.catalog import moved_user_tables
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.wordpress_tables import usermeta

_PASSWORDS = "wp/v2/users/me/application-passwords"
_MARK = re.compile(r" \[check [0-9a-f]+\]$")
#: Seconds before each look. A replica may lag, and another edit may be making the same check.
_PAUSES = (0, 0.5, 1.5)
_REFUSED = (
    "WordPress did not accept the application password. It may have been revoked, or the host may drop the "
    "Authorization header. An administrator can grant edits again on the site's page."
)


class WordPressApi(RestClient):
    """A route is written as `wp/v2/posts/7` or `wc/v3/orders`.

    Some hosts pass only GET and POST, so a POST names any other method in `_method`.
    """

    def verify(self) -> str:
        """Put a new mark in the name of our own application password, and look for it in the database."""
        user = self.get("wp/v2/users/me", context="edit", _fields="id,username")
        ours = self.get(f"{_PASSWORDS}/introspect")
        self._require_same_blog()
        stored = select(usermeta.c.meta_value).where(
            usermeta.c.user_id == user["id"], usermeta.c.meta_key == "_application_passwords"
        )
        for pause in _PAUSES:
            mark = f" [check {token_hex(6)}]"
            self.send("POST", f"{_PASSWORDS}/{ours['uuid']}", {"name": _MARK.sub("", ours["name"]) + mark})
            time.sleep(pause)
            with SiteReader(self.spec) as db:
                if mark in str(db.scalar(stored)):
                    return str(user["username"])
        raise OtherSiteError(
            f"{self.spec.api_url} does not use the database that this console reads for {self.spec.name}. "
            "One may be a staging copy of the other.",
            "url",
        )

    def _require_same_blog(self) -> None:
        """Sites that share their users would all show the mark."""
        if self.spec.blog_id is None and not moved_user_tables(self.spec):
            return
        with SiteReader(self.spec) as db:
            home = db.profile.url
        served = str(self.get("", _fields="home").get("home")).rstrip("/")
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
        return {"Authorization": f"Basic {b64encode(login.encode()).decode()}"}

    def _refusal(self, status: int, body: Any) -> ApiError:
        error = body if isinstance(body, dict) else {}
        if status == 401:
            return CredentialError(_REFUSED, "password", status=status)
        said = " ".join(html.unescape(re.sub(r"<[^>]*>", " ", str(error.get("message", ""))[:2000])).split())
        return ApiError(f"WordPress refused: {said[:300] or f'HTTP {status}'}", status=status)
