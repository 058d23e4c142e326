"""The console's own accounts."""

import re
import secrets
import unicodedata
from collections.abc import Collection

from sqlalchemy import delete, select, update
from sqlalchemy.orm import selectinload
from werkzeug.security import check_password_hash, generate_password_hash

from phpclaw_admin.caller import EVERY, Caller
from phpclaw_admin.errors import InvalidError
from phpclaw_admin.store.columns import storable, utc_now
from phpclaw_admin.store.database import changed_rows, db
from phpclaw_admin.store.models import (
    ApiToken,
    AuditRecord,
    Conversation,
    OAuthGrant,
    ToolDay,
    UsageDay,
    User,
)
from phpclaw_admin.store.roles import get_role, keeping_an_administrator
from phpclaw_admin.store.sites import get_site

PASSWORD_LENGTHS = range(8, 1025)
_USERNAME = re.compile(r"\w[\w.@+-]{0,99}")


def _canonical(username: str) -> str:
    return unicodedata.normalize("NFKC", storable(username)).strip().lower()


def list_users() -> list[User]:
    return list(db.session.scalars(select(User).options(selectinload(User.sites)).order_by(User.username)))


def any_users() -> bool:
    return db.session.scalar(select(User.id).limit(1)) is not None


def find_user(username: str) -> User | None:
    return db.session.scalar(select(User).where(User.username == _canonical(username)))


def get_user(username: str) -> User:
    if user := find_user(username):
        return user
    raise InvalidError(f"There is no user {username!r}.", "username")


def create_user(username: str, password: str, role: str, sites: Collection[str]) -> User:
    """`sites` holds names, or `*` for all."""
    name = _canonical(username)
    if not _USERNAME.fullmatch(name):
        raise InvalidError("A username is 1 to 100 letters, digits or . @ + - _ with no spaces.", "username")
    user = User(username=name, password_hash=_hashed(password), session_stamp=secrets.token_hex(16))
    # Its lock also makes the second of two like requests find the name taken.
    with keeping_an_administrator():
        if find_user(name):
            raise InvalidError(f"There is already a user {name}.", "username")
        _assign(user, role, sites)
        db.session.add(user)
    return user


def set_access(user: User, role: str, sites: Collection[str]) -> None:
    with keeping_an_administrator():
        _assign(user, role, sites)


def _assign(user: User, role: str, sites: Collection[str]) -> None:
    granted = [] if EVERY in sites else list({get_site(name) for name in sites})
    user.role, user.all_sites, user.sites = get_role(role), EVERY in sites, granted


def set_disabled(user: User, disabled: bool) -> None:
    with keeping_an_administrator():
        user.disabled = disabled
        if disabled:
            user.session_stamp = secrets.token_hex(16)


def delete_user(user: User) -> None:
    """Their tokens and grants go. Their history stays, under a name that a later user cannot have."""
    owner, former_name = caller_for(user).id, f"{user.username[:75]} (removed {user.id})"
    with keeping_an_administrator():
        for table in (Conversation, AuditRecord, UsageDay, ToolDay):
            db.session.execute(update(table).where(table.owner == owner).values(owner_name=former_name))
        db.session.execute(delete(User).where(User.id == user.id))


def set_password(user: User, password: str, *, revoke_tokens: bool = False) -> int:
    """Also ends all of the user's sessions. Returns how many tokens were revoked."""
    user.password_hash, user.session_stamp = _hashed(password), secrets.token_hex(16)
    # Whoever was guessing codes knew the old password.
    user.wrong_codes = 0
    db.session.flush()
    revoked = revoke_tokens_of(user) if revoke_tokens else 0
    db.session.commit()
    return revoked


def revoke_tokens_of(user: User) -> int:
    """Their API tokens and their connected apps. Returns how many there were."""
    revoked = sum(
        changed_rows(delete(table).where(table.user_id == user.id)) for table in (ApiToken, OAuthGrant)
    )
    db.session.commit()
    return revoked


def _hashed(password: str) -> str:
    if len(password) not in PASSWORD_LENGTHS:
        shortest, longest = PASSWORD_LENGTHS[0], PASSWORD_LENGTHS[-1]
        raise InvalidError(f"A password needs {shortest} to {longest} characters.", "password")
    return generate_password_hash(storable(password))


def password_matches(user: User, password: str) -> bool:
    return check_password_hash(user.password_hash, storable(password))


def sign_in(username: str, password: str) -> User | None:
    """The user whose password that is. They may still owe a second factor."""
    user = find_user(username)
    if user is None:
        # Take as long as a real check, so that timing does not tell which names exist.
        generate_password_hash(storable(password))
        return None
    return user if password_matches(user, password) and not user.disabled else None


def note_sign_in(user: User) -> None:
    user.last_login_at = utc_now()
    db.session.commit()


def caller_for(user: User) -> Caller:
    sites = {EVERY} if user.all_sites else {site.name for site in user.sites}
    capabilities = () if user.disabled else user.role.capabilities
    return Caller(
        f"user:{user.id}",
        user.username,
        frozenset(capabilities),
        frozenset(user.role.tool_groups),
        frozenset(sites),
    )
