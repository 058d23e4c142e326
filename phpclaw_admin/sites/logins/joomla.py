"""Joomla API tokens."""

import base64
import hmac
import re
from dataclasses import dataclass, field
from typing import Any, Self

from sqlalchemy import ColumnElement, and_, select, true

from phpclaw_admin.sites.errors import SiteUnavailableError
from phpclaw_admin.sites.joomla_access import guest_levels, is_super_user, may, members_within
from phpclaw_admin.sites.joomla_tables import extensions, json_object, users
from phpclaw_admin.sites.logins.account import SiteAccount
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.tables import site_table

USE_CHAT_ACTION = "phpclaw.chat.use"
MANAGE_ALL_ACTION = "phpclaw.chat.manageall"

_TOKEN = re.compile(rb"(sha256|sha512):([0-9]{1,9}):([0-9a-f]{64,128})")
_SUPER_USERS_GROUP = 8
_profiles = site_table("user_profiles", "user_id profile_key profile_value")


@dataclass(frozen=True)
class ApiToken:
    algorithm: str
    user_id: int
    signature: str = field(repr=False)

    @classmethod
    def parse(cls, text: str) -> Self | None:
        parts = _TOKEN.fullmatch(_from_base64(text))
        return cls(parts[1].decode(), int(parts[2]), parts[3].decode()) if parts else None


def account_with_token(db: SiteReader, secret: str, token: ApiToken) -> SiteAccount | None:
    """`secret` is the one in the site's configuration.php."""
    if not secret:
        raise SiteUnavailableError(
            "A Joomla token is checked with the secret in the site's configuration.php."
        )
    if not (_is_genuine(db, secret, token) and _accepts_tokens(db)):
        return None
    found = select(
        users.c.username,
        users.c.activation,
        is_super_user(db).label("super_user"),
        may(db, USE_CHAT_ACTION, "com_phpclaw").label("uses_chat"),
        may(db, MANAGE_ALL_ACTION, "com_phpclaw").label("manages_all"),
    ).where(
        users.c.id == token.user_id,
        users.c.block == 0,
        users.c.requireReset == 0,
        _may_hold_a_token(db),
        may(db, "core.login.api"),
    )
    user = next(iter(db.rows(found)), None)
    if user is None or (user["activation"] or "").strip() not in ("", "0"):
        return None
    actions = {USE_CHAT_ACTION: user["uses_chat"], MANAGE_ALL_ACTION: user["manages_all"]}
    allowed = frozenset(action for action, granted in actions.items() if granted)
    return SiteAccount(token.user_id, user["username"], allowed, bool(user["super_user"]))


def _is_genuine(db: SiteReader, secret: str, token: ApiToken) -> bool:
    own = (_profiles.c.user_id == token.user_id, _profiles.c.profile_key.like("joomlatoken.%"))
    profile = {row["profile_key"]: row["profile_value"] for row in db.rows(select(_profiles).where(*own))}
    seed = _from_base64(profile.get("joomlatoken.token") or "")
    expected = hmac.new(secret.encode(errors="surrogateescape"), seed, token.algorithm).hexdigest()
    matches = hmac.compare_digest(expected, token.signature)
    return matches and bool(seed) and profile.get("joomlatoken.enabled") == "1"


def _accepts_tokens(db: SiteReader) -> bool:
    """The plugin that checks tokens is loaded while the caller is still a guest."""
    loaded = (_token_plugin("api-authentication"), extensions.c.access.in_(guest_levels(db)))
    return db.scalar(select(extensions.c.extension_id).where(*loaded)) is not None


def _may_hold_a_token(db: SiteReader) -> ColumnElement[bool]:
    settings = json_object(db.scalar(select(extensions.c.params).where(_token_plugin("user"))))
    allowed: Any = settings.get("allowedUserGroups", [_SUPER_USERS_GROUP])
    if not allowed:
        return true()
    groups = map(str, allowed if isinstance(allowed, list) else [allowed])
    return users.c.id.in_(members_within([int(id_) for id_ in groups if re.fullmatch("[0-9]{1,9}", id_)]))


def _token_plugin(folder: str) -> ColumnElement[bool]:
    named = (extensions.c.type == "plugin", extensions.c.folder == folder, extensions.c.element == "token")
    return and_(*named, extensions.c.enabled == 1)


def _from_base64(text: str) -> bytes:
    try:
        # PHP asks for no padding.
        return base64.b64decode(text.rstrip("=") + "==")
    except ValueError:
        return b""
