"""WordPress application passwords."""

import base64
import hashlib
import hmac
import re
import time
from collections.abc import Mapping
from typing import Any

import bcrypt
from cryptography.exceptions import InvalidKey, UnsupportedAlgorithm
from cryptography.hazmat.primitives.kdf.argon2 import Argon2id
from sqlalchemy import literal_column, or_, select

from phpclaw_admin.sites.errors import QueryError
from phpclaw_admin.sites.logins.account import SiteAccount
from phpclaw_admin.sites.phpvalues import php_array
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.wordpress_tables import blogs, usermeta, users

#: Up to 2^17 rounds; WordPress uses 2^13.
_PHPASS = re.compile(r"\$[PH]\$[5-9A-F][./0-9A-Za-z]{30}")
_BCRYPT = re.compile(r"\$2[aby]\$(0[4-9]|1[0-4])\$[./0-9A-Za-z]{53}")
_ARGON2 = re.compile(r"\$argon2id\$v=19\$m=(?P<kib>[0-9]{1,6}),t=[1-8],p=[1-8]\$[\w+/$]{1,200}", re.ASCII)
_MAX_ARGON2_KIB = 65536
_BCRYPT_INPUT_BYTES = 72


def hash_matches(password: bytes, stored: str) -> bool:
    try:
        return _matches(password, stored)
    except (ValueError, InvalidKey, UnsupportedAlgorithm):
        return False


def _matches(password: bytes, stored: str) -> bool:
    if stored.startswith("$generic$"):
        digest = hashlib.blake2b(password, key=b"wp_fast_hash_6.8+", digest_size=30).digest()
        return hmac.compare_digest(stored.encode(), b"$generic$" + base64.urlsafe_b64encode(digest))
    if _PHPASS.fullmatch(stored):
        from passlib.hash import phpass

        return bool(phpass.verify(password, stored))
    if stored.startswith("$wp$"):
        stored = stored.removeprefix("$wp")
        password = base64.b64encode(hmac.digest(b"wp-sha384", password, "sha384"))
    if _BCRYPT.fullmatch(stored):
        return bcrypt.checkpw(password[:_BCRYPT_INPUT_BYTES], stored.encode())
    if (argon2 := _ARGON2.fullmatch(stored)) and int(argon2["kib"]) <= _MAX_ARGON2_KIB:
        Argon2id.verify_phc_encoded(password, stored)
        return True
    return hmac.compare_digest(stored.encode(), hashlib.md5(password).hexdigest().encode())


_IN_USE = "using_application_passwords"
_MAX_LOGIN_LENGTH = 100
_MAX_PASSWORD_LENGTH = 4096
#: For all of one user's hashes together, however many there are.
_HASHING_SECONDS = 5


def account_with_password(db: SiteReader, login: str, password: str) -> SiteAccount | None:
    """`login` is a username or an email address. The user's own password is never accepted."""
    on_network = db.spec.blog_id is not None
    in_use = (db.network_options if on_network else db.options)(_IN_USE).get(_IN_USE)
    user = _find_user(db, " ".join(login.split())) if _truthy(in_use) else None
    if user is None or not _holds_password(db, user["ID"], password):
        return None
    super_admin = on_network and user["user_login"] in _super_admins(db)
    if on_network and (_is_spammer(db, user["ID"]) or (_blog_is_closed(db) and not super_admin)):
        return None
    return SiteAccount(user["ID"], user["user_login"], _capabilities(db, user["ID"]), super_admin)


def _find_user(db: SiteReader, login: str) -> Mapping[str, Any] | None:
    if not (login.isprintable() and 0 < len(login) <= _MAX_LOGIN_LENGTH):
        return None
    # MySQL ignores letter case by itself. LOWER() would cost it the index.
    spellings = [login, login.lower()]
    by_name = users.c.user_login.in_(spellings)
    named = or_(by_name, users.c.user_email.in_(spellings)) if "@" in login else by_name
    found = select(users.c.ID, users.c.user_login).where(named).order_by(by_name.desc(), users.c.ID)
    try:
        return next(iter(db.rows(found.limit(1))), None)
    except QueryError:
        if login.isascii():
            raise
        # The table's character set cannot hold this name, so nobody has it.
        return None


def _holds_password(db: SiteReader, user_id: int, password: str) -> bool:
    # WordPress shows these passwords in groups of four, and drops all but letters and digits.
    typed = re.sub(r"[^A-Za-z0-9]", "", password).encode()
    if not 0 < len(typed) <= _MAX_PASSWORD_LENGTH:
        return False
    deadline = time.monotonic() + _HASHING_SECONDS
    for entry in _user_array(db, user_id, "_application_passwords").values():
        stored = entry.get("password") if isinstance(entry, dict) else None
        if isinstance(stored, str) and time.monotonic() < deadline and hash_matches(typed, stored):
            return True
    return False


def _capabilities(db: SiteReader, user_id: int) -> frozenset[str]:
    """A later role overrides an earlier one, and the user's own grants and denials override both."""
    own = _user_array(db, user_id, f"{db.prefix}capabilities")
    roles_option = f"{db.prefix}user_roles"
    roles = php_array(db.options(roles_option).get(roles_option), db.encoding)
    merged: dict[Any, Any] = {}
    for name in own:
        merged |= php_array(php_array(roles.get(name)).get("capabilities"))
    return frozenset(str(name) for name, granted in (merged | own).items() if _truthy(granted))


def _user_array(db: SiteReader, user_id: int, key: str) -> dict[Any, Any]:
    stored = select(usermeta.c.meta_value).where(usermeta.c.user_id == user_id, usermeta.c.meta_key == key)
    return php_array(db.scalar(stored.order_by(usermeta.c.umeta_id).limit(1)), db.encoding)


def _super_admins(db: SiteReader) -> list[Any]:
    return list(php_array(db.network_options("site_admins").get("site_admins"), db.encoding).values())


def _is_spammer(db: SiteReader, user_id: int) -> bool:
    # A network that grew out of a single site may lack this column, so all columns are asked for.
    (user,) = db.rows(select(literal_column("*")).select_from(users).where(users.c["ID"] == user_id))
    return _truthy(user.get("spam"))


def _blog_is_closed(db: SiteReader) -> bool:
    flags = select(blogs.c.archived, blogs.c.spam, blogs.c.deleted).where(blogs.c.blog_id == db.spec.blog_id)
    return all(any(map(_truthy, blog.values())) for blog in db.rows(flags))


def _truthy(value: object) -> bool:
    """As PHP judges it."""
    return bool(value) and value != "0"
