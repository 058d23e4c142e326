"""API tokens. Only their digests are kept."""

import hashlib
import secrets
from base64 import urlsafe_b64encode
from datetime import timedelta

from sqlalchemy import delete, select
from sqlalchemy.exc import IntegrityError

from phpclaw_admin.errors import InvalidError
from phpclaw_admin.store.columns import utc_now
from phpclaw_admin.store.database import db
from phpclaw_admin.store.models import ApiToken, User

TOKEN_PREFIX = "pca_"


def _digest(token: str) -> str:
    # A token has 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def token_from(secret: bytes) -> str:
    return TOKEN_PREFIX + urlsafe_b64encode(secret).decode().rstrip("=")


def issue_token(user: User, name: str = "", token: str | None = None) -> str:
    """Issuing the same `token` again changes nothing."""
    if user.disabled:
        raise InvalidError(f"The user {user.username} is disabled.")
    token = token or token_from(secrets.token_bytes(32))
    db.session.add(ApiToken(user=user, name=name.strip(), digest=_digest(token), last_characters=token[-4:]))
    try:
        db.session.commit()
    except IntegrityError:
        db.session.rollback()
        if find_token(token) is None:
            raise InvalidError("That user has been deleted.") from None
    return token


def list_tokens(user: User | None = None) -> list[ApiToken]:
    tokens = select(ApiToken).order_by(ApiToken.id)
    return list(db.session.scalars(tokens.where(ApiToken.user_id == user.id) if user else tokens))


def find_token(token: str) -> ApiToken | None:
    return db.session.scalar(select(ApiToken).where(ApiToken.digest == _digest(token.strip())))


def revoke_token(token: ApiToken) -> None:
    db.session.execute(delete(ApiToken).where(ApiToken.id == token.id))
    db.session.commit()


def user_with_token(token: str) -> User | None:
    found = find_token(token)
    if found is None or found.user.disabled:
        return None
    # Recording every use would make each API call a write.
    if found.last_used_at is None or utc_now() - found.last_used_at > timedelta(minutes=5):
        found.last_used_at = utc_now()
        db.session.commit()
    return found.user
