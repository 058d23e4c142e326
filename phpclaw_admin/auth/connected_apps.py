"""Whom an access token stands for: its user as they are now, within what they allowed the app."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from flask import request

from phpclaw_admin.auth.access import granted_sites
from phpclaw_admin.auth.credentials import AuthenticationError, admit
from phpclaw_admin.auth.oauth import resources
from phpclaw_admin.caller import APPROVE_CHANGES, Caller
from phpclaw_admin.store.grants import find_token
from phpclaw_admin.store.models import OAuthGrant
from phpclaw_admin.store.tokens import note_use
from phpclaw_admin.store.users import caller_for


def connected_app(site: str | None) -> Caller | None:
    """None if the request has no access token of ours. Raises `AuthenticationError`.

    No failure counts towards the lockout: a token cannot be guessed, and a client needs its 401 to refresh.
    """
    given = request.authorization
    token = (given.token or "") if given and given.type == "bearer" else ""
    if not token.startswith(resources.ACCESS_PREFIX):
        return None
    if (found := find_token("access", token)) is None:
        raise AuthenticationError(401, "The access token is wrong, expired or revoked.")
    if not resources.covers(found.grant.resource, resources.issuer() + resources.endpoint_path(site)):
        raise AuthenticationError(401, "The access token was issued for another address.")
    note_use(found.grant)
    return _caller(found.grant, token)


def within_consent(grant: OAuthGrant) -> Caller:
    caller = caller_for(grant.user)
    if grant.site_ids is not None:
        names = (site.name for site in granted_sites(caller) if site.id in grant.site_ids)
        caller = replace(caller, sites=frozenset(names))
    return (
        caller if grant.may_change else replace(caller, capabilities=caller.capabilities - {APPROVE_CHANGES})
    )


def _caller(grant: OAuthGrant, token: str) -> Caller:
    admit(caller_for(grant.user))
    return replace(within_consent(grant), recheck=partial(_still_connected, token))


def _still_connected(token: str) -> Caller | None:
    with suppress(AuthenticationError):
        return _caller(found.grant, token) if (found := find_token("access", token)) else None
    return None
