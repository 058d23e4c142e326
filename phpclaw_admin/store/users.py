"""The console's own accounts."""

import re
import secrets
import unicodedata
from collections.abc import Collection

from sqlalchemy import select
from sqlalchemy.orm import selectinload
from werkzeug.security import check_password_hash, generate_password_hash

from phpclaw_admin.store.columns import storable, utc_now
from phpclaw_admin.store.database import db
from phpclaw_admin.store.errors import InvalidError
from phpclaw_admin.store.models import User
from phpclaw_admin.store.roles import get_role, keeping_an_administrator
from phpclaw_admin.store.sites import get_site
from phpclaw_admin.tools.caller import EVERY, Caller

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
    if find_user(name):
        raise InvalidError(f"There is already a user {name}.", "username")
    user = User(username=name, password_hash=_hashed(password), session_stamp=secrets.token_hex(16))
    _assign(user, role, sites)
    db.session.add(user)
    db.session.commit()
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
        user.session_stamp = secrets.token_hex(16)


def set_password(user: User, password: str) -> None:
    """Also ends all of the user's sessions."""
    user.password_hash, user.session_stamp = _hashed(password), secrets.token_hex(16)
    db.session.commit()


def _hashed(password: str) -> str:
    if len(password) not in PASSWORD_LENGTHS:
        shortest, longest = PASSWORD_LENGTHS[0], PASSWORD_LENGTHS[-1]
        raise InvalidError(f"A password needs {shortest} to {longest} characters.", "password")
    return generate_password_hash(storable(password))


def password_matches(user: User, password: str) -> bool:
    return check_password_hash(user.password_hash, storable(password))


def sign_in(username: str, password: str) -> User | None:
    user = find_user(username)
    if user is None:
        # Take as long as a real check, so that timing does not tell which names exist.
        generate_password_hash(storable(password))
        return None
    if not password_matches(user, password) or user.disabled:
        return None
    user.last_login_at = utc_now()
    db.session.commit()
    return user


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
