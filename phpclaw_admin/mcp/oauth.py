"""The OAuth routes that an app calls by itself. The one that its user sees is web/consent.py."""

import logging

from flask import Blueprint, Response, abort, jsonify, request
from flask.typing import ResponseReturnValue
from sqlalchemy.exc import SQLAlchemyError
from werkzeug.exceptions import HTTPException, TooManyRequests

from phpclaw_admin.auth.oauth import resources
from phpclaw_admin.core.console import console
from phpclaw_admin.errors import ConsoleError
from phpclaw_admin.mcp.origins import check_origin, share_with_origin
from phpclaw_admin.net.addresses import client_network
from phpclaw_admin.store.errors import UNAVAILABLE, describe_failure

logger = logging.getLogger(__name__)

blueprint = Blueprint("oauth", __name__)
blueprint.before_request(check_origin)
blueprint.after_request(share_with_origin)

#: From one address.
REGISTRATIONS_PER_MINUTE, TOKEN_REQUESTS_PER_MINUTE = 20, 300
_RESOURCE_METADATA = "/.well-known/oauth-protected-resource"


def challenge(site: str | None, *, had_credential: bool) -> str:
    """The `WWW-Authenticate` of an MCP endpoint, which tells a client where to begin."""
    if not resources.is_private_channel():
        return "Bearer"
    address = resources.issuer() + _RESOURCE_METADATA + resources.endpoint_path(site)
    error = 'error="invalid_token", ' if had_credential else ""
    return f'Bearer {error}resource_metadata="{address}", scope="{resources.SCOPE}"'


@blueprint.before_request
def _require_https() -> None:
    if not resources.is_private_channel():
        abort(400, resources.NEEDS_HTTPS)


@blueprint.get(_RESOURCE_METADATA)
@blueprint.get(f"{_RESOURCE_METADATA}/<path:of>")
def resource_metadata(of: str = "") -> Response:
    """It is the same for any name, so it does not tell which sites there are."""
    path = _within_console(of)
    endpoint = resources.ENDPOINT_PATH.fullmatch(path)
    if path and not endpoint:
        abort(404, "That is not an MCP address of this console.")
    return jsonify(
        resource=resources.issuer() + (resources.endpoint_path(endpoint["site"]) if endpoint else ""),
        resource_name="phpClaw Admin",
        authorization_servers=[resources.issuer()],
        scopes_supported=[resources.SCOPE],
        bearer_methods_supported=["header"],
    )


@blueprint.get("/.well-known/oauth-authorization-server")
@blueprint.get("/.well-known/oauth-authorization-server/<path:of>")
# Of the addresses that a client tries, only this one lies under a path prefix.
@blueprint.get("/.well-known/openid-configuration")
def server_metadata(of: str = "") -> Response:
    from phpclaw_admin.auth.oauth.clients import AUTH_METHODS, GRANT_TYPES

    issuer = resources.issuer()
    if _within_console(of):
        abort(404, f"The issuer is {issuer}. Under a path prefix, the proxy must send X-Forwarded-Prefix.")
    return jsonify(
        issuer=issuer,
        authorization_endpoint=f"{issuer}/oauth/authorize",
        token_endpoint=f"{issuer}/oauth/token",
        registration_endpoint=f"{issuer}/oauth/register",
        revocation_endpoint=f"{issuer}/oauth/revoke",
        scopes_supported=[resources.SCOPE],
        response_types_supported=["code"],
        response_modes_supported=["query"],
        grant_types_supported=GRANT_TYPES,
        token_endpoint_auth_methods_supported=AUTH_METHODS,
        revocation_endpoint_auth_methods_supported=AUTH_METHODS,
        code_challenge_methods_supported=["S256"],
        client_id_metadata_document_supported=True,
        authorization_response_iss_parameter_supported=True,
    )


def _within_console(of: str) -> str:
    """A client puts the whole path after the well-known name, with the console's prefix if it has one."""
    path = f"/{of}".rstrip("/")
    return path if resources.ENDPOINT_PATH.fullmatch(path) else path.removeprefix(request.script_root)


@blueprint.post("/oauth/register")
def register() -> ResponseReturnValue:
    from authlib.oauth2 import OAuth2Error

    from phpclaw_admin.auth.oauth.clients import MAX_METADATA_BYTES, register_client

    _limit("register", REGISTRATIONS_PER_MINUTE)
    request.max_content_length = MAX_METADATA_BYTES
    try:
        return jsonify(register_client(request.get_data())), 201
    except OAuth2Error as error:
        return jsonify(dict(error.get_body())), 400


@blueprint.post("/oauth/token")
def token() -> Response:
    from phpclaw_admin.auth.oauth.server import Server

    _limit("token", TOKEN_REQUESTS_PER_MINUTE)
    if "grant_type" not in request.form:
        abort(400, "Send a form with the grant_type authorization_code or refresh_token.")
    return Server().create_token_response()


@blueprint.post("/oauth/revoke")
def revoke() -> Response:
    from phpclaw_admin.auth.oauth.server import Server

    _limit("token", TOKEN_REQUESTS_PER_MINUTE)
    return Server().create_endpoint_response("revocation")


def _limit(what: str, per_minute: int) -> None:
    key = f"oauth-{what}:{client_network(request.remote_addr or '')}"
    if console().state.reserve(key, per_minute, max_wait=0) is None:
        raise TooManyRequests(f"That is over {per_minute} requests a minute. Wait a moment.", retry_after=5)


@blueprint.errorhandler(HTTPException)
def _refused(error: HTTPException) -> ResponseReturnValue:
    status = error.code or 500
    code = {429: "temporarily_unavailable", 500: "server_error"}.get(status, "invalid_request")
    headers = [(name, value) for name, value in error.get_headers() if name != "Content-Type"]
    return jsonify(error=code, error_description=error.description), status, headers


@blueprint.errorhandler(ConsoleError)
@blueprint.errorhandler(SQLAlchemyError)
@blueprint.errorhandler(OSError)
def _unavailable(error: ConsoleError | SQLAlchemyError | OSError) -> ResponseReturnValue:
    logger.error("%s", describe_failure(error))
    return jsonify(error="temporarily_unavailable", error_description=UNAVAILABLE), 503
