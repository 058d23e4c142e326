"""The apps that users have connected through OAuth: registrations, consents, and their tokens' digests."""

from datetime import timedelta
from typing import Literal

from sqlalchemy import delete, select, update

from phpclaw_admin.store.columns import utc_now
from phpclaw_admin.store.database import changed_rows, db
from phpclaw_admin.store.models import OAuthClient, OAuthGrant, OAuthToken, User
from phpclaw_admin.store.tokens import digest_of

Kind = Literal["code", "access", "refresh"]

LIFETIMES: dict[Kind, timedelta] = {
    "code": timedelta(minutes=5),
    "access": timedelta(hours=1),
    "refresh": timedelta(days=30),
}
#: Anyone may register a client, so only the newest of those that nobody has approved are kept.
MOST_UNAPPROVED = 1000
_CLIENTS_KEPT = timedelta(days=365)


def save_client(client: OAuthClient) -> None:
    unapproved = OAuthClient.approved_at.is_(None)
    newest_first = select(OAuthClient.id).where(unapproved).order_by(OAuthClient.created_at.desc())
    if too_old := db.session.scalars(newest_first.offset(MOST_UNAPPROVED - 1)).all():
        changed_rows(delete(OAuthClient).where(OAuthClient.id.in_(too_old), unapproved))
    db.session.add(client)
    db.session.commit()


def save_grant(grant: OAuthGrant, code: str) -> None:
    grant.expires_at = utc_now() + LIFETIMES["code"]
    db.session.add(grant)
    db.session.flush()
    _add_token(grant, "code", code)
    changed_rows(update(OAuthClient).where(OAuthClient.id == grant.client_id).values(approved_at=utc_now()))
    db.session.commit()


def find_token(kind: Kind, token: str) -> OAuthToken | None:
    """One that has not expired, and whose user is not disabled. It may be spent."""
    wanted = (OAuthToken.digest == digest_of(token), OAuthToken.kind == kind)
    found = db.session.scalar(select(OAuthToken).where(*wanted, OAuthToken.expires_at > utc_now()))
    return None if found is None or found.grant.user.disabled else found


def exchange(old: OAuthToken, access_token: str, refresh_token: str) -> bool:
    """Spend a code or a refresh token. One that comes twice may have been stolen, so its grant is revoked."""
    grant, now = old.grant, utc_now()
    # The grant's row comes first: its lock puts exchanges and a revocation in order.
    this = update(OAuthGrant).where(OAuthGrant.id == grant.id)
    changed_rows(this.values(last_used_at=now, expires_at=now + LIFETIMES["refresh"]))
    unspent = update(OAuthToken).where(OAuthToken.digest == old.digest, ~OAuthToken.is_spent)
    if not changed_rows(unspent.values(is_spent=True)):
        revoke_grant(grant)
        return False
    _add_token(grant, "access", access_token)
    _add_token(grant, "refresh", refresh_token)
    db.session.commit()
    return True


def _add_token(grant: OAuthGrant, kind: Kind, token: str) -> None:
    expires_at = utc_now() + LIFETIMES[kind]
    db.session.add(OAuthToken(digest=digest_of(token), grant_id=grant.id, kind=kind, expires_at=expires_at))


def list_grants(user: User) -> list[OAuthGrant]:
    """Without those whose app never came for its tokens."""
    live = (OAuthGrant.last_used_at.is_not(None), OAuthGrant.expires_at > utc_now())
    theirs = select(OAuthGrant).where(OAuthGrant.user_id == user.id, *live)
    return list(db.session.scalars(theirs.order_by(OAuthGrant.id)))


def revoke_grant(grant: OAuthGrant) -> None:
    changed_rows(delete(OAuthGrant).where(OAuthGrant.id == grant.id))
    db.session.commit()


def prune_grants() -> None:
    now = utc_now()
    changed_rows(delete(OAuthGrant).where(OAuthGrant.expires_at < now))
    changed_rows(delete(OAuthToken).where(OAuthToken.expires_at < now))
    is_unused = OAuthClient.id.not_in(select(OAuthGrant.client_id))
    changed_rows(delete(OAuthClient).where(OAuthClient.approved_at < now - _CLIENTS_KEPT, is_unused))
    db.session.commit()
