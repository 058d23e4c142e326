"""API tokens. Only their digests are kept."""

import hashlib
import secrets
from base64 import urlsafe_b64encode
from datetime import timedelta

from sqlalchemy import delete, select, update
from sqlalchemy.exc import IntegrityError

from phpclaw_admin.errors import InvalidError
from phpclaw_admin.store.columns import utc_now
from phpclaw_admin.store.database import changed_rows, db
from phpclaw_admin.store.models import ApiToken, OAuthGrant, User

TOKEN_PREFIX = "pca_"
LONGEST_DAYS = 3650


def digest_of(token: str) -> str:
    # A token has 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def token_from(secret: bytes) -> str:
    return TOKEN_PREFIX + urlsafe_b64encode(secret).decode().rstrip("=")


def issue_token(user: User, name: str = "", token: str | None = None, days: int | None = None) -> str:
    """Without `days` it never expires. Issuing the same `token` again changes nothing."""
    if user.disabled:
        raise InvalidError(f"The user {user.username} is disabled.")
    if days is not None and not 1 <= days <= LONGEST_DAYS:
        raise InvalidError(f"A token can last 1 to {LONGEST_DAYS:,} days, or for ever.")
    token = token or token_from(secrets.token_bytes(32))
    made = ApiToken(user=user, name=name.strip(), digest=digest_of(token), last_characters=token[-4:])
    made.expires_at = utc_now() + timedelta(days=days) if days else None
    db.session.add(made)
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
    return db.session.scalar(select(ApiToken).where(ApiToken.digest == digest_of(token.strip())))


def revoke_token(token: ApiToken) -> None:
    db.session.execute(delete(ApiToken).where(ApiToken.id == token.id))
    db.session.commit()


def user_with_token(token: str) -> User | None:
    found = find_token(token)
    if found is None or found.has_expired or found.user.disabled:
        return None
    note_use(found)
    return found.user


def note_use(used: ApiToken | OAuthGrant) -> None:
    # Recording every use would make each API call a write.
    if used.last_used_at is None or utc_now() - used.last_used_at > timedelta(minutes=5):
        table = type(used)
        changed_rows(update(table).where(table.id == used.id).values(last_used_at=utc_now()))
        db.session.commit()
        db.session.expire(used, ["last_used_at"])
