"""Authlib's authorization server, on the console's store. It is slow to load, so import it on first use."""

import secrets
from dataclasses import dataclass
from typing import Any

from authlib.integrations.flask_oauth2 import AuthorizationServer
from authlib.oauth2 import OAuth2Error, OAuth2Request
from authlib.oauth2.rfc6749 import (
    AuthorizationCodeGrant,
    AuthorizationCodeMixin,
    InvalidGrantError,
    RefreshTokenGrant,
    TokenMixin,
)
from authlib.oauth2.rfc7009 import RevocationEndpoint
from authlib.oauth2.rfc7636 import CodeChallenge
from authlib.oauth2.rfc9207 import IssuerParameter

from phpclaw_admin.auth.oauth import resources
from phpclaw_admin.auth.oauth.clients import AUTH_METHODS, Client, find_client
from phpclaw_admin.store import grants
from phpclaw_admin.store.models import OAuthGrant, OAuthToken, User

Request = OAuth2Request[Client, User]


@dataclass(frozen=True)
class Consent:
    user: User
    #: None for all of the user's sites, also those that they get later.
    site_ids: list[int] | None = None
    may_change: bool = False


class InvalidTargetError(OAuth2Error):
    error = "invalid_target"


class Server(AuthorizationServer[Client, User]):
    """One for each request. On the consent page, `consent` has the user, and then what they allow."""

    def __init__(self, consent: Consent | None = None) -> None:
        super().__init__()
        self.consent = consent
        self.register_token_generator("default", _new_tokens)
        self.register_grant(_CodeGrant, [_AlwaysS256()])
        self.register_grant(_RefreshGrant)
        self.register_endpoint(_Revocation)
        self.register_extension(_Issuer())
        self.register_authorization_parameters({"resource": str})

    def query_client(self, client_id: str) -> Client | None:
        return find_client(client_id, self.consent.user if self.consent else None)

    def save_token(self, token: dict[str, Any], request: Request) -> None:
        spent: OAuthToken = (request.authorization_code or request.refresh_token).row
        wanted = request.payload.datalist.get("resource", [])
        if not all(resources.covers(spent.grant.resource, address) for address in wanted if address):
            raise InvalidTargetError("That is not the resource that the user approved.")
        if not grants.exchange(spent, token["access_token"], token["refresh_token"]):
            raise InvalidGrantError("That has been used before, so the app is disconnected.")


def _new_tokens(**request: Any) -> dict[str, Any]:
    return {
        "token_type": "Bearer",
        "access_token": resources.ACCESS_PREFIX + secrets.token_urlsafe(32),
        "expires_in": int(grants.LIFETIMES["access"].total_seconds()),
        "refresh_token": f"pcr_{secrets.token_urlsafe(32)}",
        "scope": resources.SCOPE,
    }


@dataclass(frozen=True)
class _Presented(AuthorizationCodeMixin, TokenMixin):
    """A code or a token, as Authlib asks about it."""

    row: OAuthToken
    #: A client may repeat the scopes that it first asked for. They meant nothing then either.
    scope: str = resources.SCOPE
    code_challenge_method = "S256"

    @property
    def code_challenge(self) -> str:
        return self.row.grant.code_challenge

    def get_redirect_uri(self) -> str:
        return self.row.grant.redirect_uri

    def get_scope(self) -> str:
        return self.scope

    def check_client(self, client: Client) -> bool:
        return client.id == self.row.grant.client_id


class _CodeGrant(AuthorizationCodeGrant[Client, User, _Presented]):
    TOKEN_ENDPOINT_AUTH_METHODS = AUTH_METHODS
    server: Server

    def validate_requested_scope(self) -> None:
        if not resources.own_resource(self.request.payload.data.get("resource")):
            raise InvalidTargetError("The resource is not an MCP address of this console.")

    def save_authorization_code(self, code: str, request: Request) -> None:
        consent, asked = self.server.consent, request.payload.data
        assert consent is not None
        grant = OAuthGrant(
            user_id=consent.user.id,
            client_id=request.client.id,
            client_name=request.client.name,
            redirect_uri=asked["redirect_uri"],
            code_challenge=asked["code_challenge"].strip(),
            resource=resources.own_resource(asked.get("resource")),
            site_ids=consent.site_ids,
            may_change=consent.may_change,
        )
        grants.save_grant(grant, code)

    def query_authorization_code(self, code: str, client: Client) -> _Presented | None:
        found = grants.find_token("code", code)
        return _Presented(found) if found and found.grant.client_id == client.id else None

    def authenticate_user(self, authorization_code: _Presented) -> User:
        return authorization_code.row.grant.user

    def delete_authorization_code(self, authorization_code: _Presented) -> None:
        """Saving the new tokens has spent it."""


class _RefreshGrant(RefreshTokenGrant[Client, User, _Presented]):
    TOKEN_ENDPOINT_AUTH_METHODS = AUTH_METHODS

    def authenticate_refresh_token(self, refresh_token: str) -> _Presented | None:
        found = grants.find_token("refresh", refresh_token)
        return _Presented(found, self.request.payload.scope or resources.SCOPE) if found else None

    def authenticate_user(self, refresh_token: _Presented) -> User:
        return refresh_token.row.grant.user

    def revoke_old_credential(self, refresh_token: _Presented) -> None:
        """Saving the new tokens has spent it."""


class _Revocation(RevocationEndpoint[Client, User, _Presented]):
    def query_token(self, token_string: str, token_type_hint: str) -> _Presented | None:
        found = grants.find_token("access" if token_type_hint == "access_token" else "refresh", token_string)
        return _Presented(found) if found else None

    def revoke_token(self, token: _Presented, request: Request) -> None:
        grants.revoke_grant(token.row.grant)


class _AlwaysS256(CodeChallenge):
    SUPPORTED_CODE_CHALLENGE_METHOD = ["S256"]

    def is_code_challenge_required(self, request: Request) -> bool:
        return True


class _Issuer(IssuerParameter):
    def get_issuer(self) -> str:
        return resources.issuer()
