"""Streamable HTTP: who may send a message, how many and how large."""

import logging
from collections.abc import Mapping

from flask import Blueprint, Response, abort, jsonify, request
from sqlalchemy.exc import SQLAlchemyError
from werkzeug.exceptions import HTTPException

from phpclaw_admin.auth.access import granted_sites, open_sites
from phpclaw_admin.auth.connected_apps import connected_app
from phpclaw_admin.auth.credentials import AuthenticationError, authenticate, has_credentials
from phpclaw_admin.caller import EVERY, Caller
from phpclaw_admin.core.console import console
from phpclaw_admin.errors import ConsoleError, RefusedError
from phpclaw_admin.mcp.oauth import challenge
from phpclaw_admin.mcp.origins import check_origin, share_with_origin
from phpclaw_admin.store.errors import UNAVAILABLE, describe_failure

logger = logging.getLogger(__name__)

blueprint = Blueprint("mcp", __name__)
blueprint.before_request(check_origin)
blueprint.after_request(share_with_origin)

MAX_BODY_BYTES = 1024 * 1024
MESSAGES_PER_MINUTE = 60
_INVALID_REQUEST, _INTERNAL_ERROR = -32600, -32603
# All are routed here, so that a refusal is JSON-RPC and not a page.
_METHODS = ("POST", "DELETE", "GET", "PUT", "PATCH", "OPTIONS")


@blueprint.route("/mcp", methods=_METHODS, strict_slashes=False)
@blueprint.route("/s/<site>/mcp", methods=_METHODS, strict_slashes=False)
def endpoint(site: str | None = None) -> Response:
    app = connected_app(site)
    caller = app or authenticate(request, site)
    if site is not None:
        open_sites(caller, site)
    elif app and _has_no_default(app):
        # Its user chose these sites on the consent page, and cannot be asked for one of them now.
        site = EVERY
    if request.method not in ("POST", "DELETE"):
        return _refusal(405, "Send each message as a POST.", {"Allow": "POST, DELETE"})
    if console().state.reserve(f"mcp:{caller.id}", MESSAGES_PER_MINUTE, max_wait=0) is None:
        message = f"That is over {MESSAGES_PER_MINUTE} messages a minute. Wait a moment."
        return _refusal(429, message, {"Retry-After": "1"})
    if request.method == "DELETE":
        return Response(status=204)
    return _answer(caller, site, _read_body())


def _has_no_default(caller: Caller) -> bool:
    sites = granted_sites(caller)
    return len(sites) > 1 and not any(site.is_default for site in sites)


def _read_body() -> bytes:
    # A chunked body is cut at the limit without an error, so allow one byte more and look for it.
    request.max_content_length = MAX_BODY_BYTES + 1
    if (request.content_length or 0) > MAX_BODY_BYTES or len(request.get_data()) > MAX_BODY_BYTES:
        abort(413, f"A message is at most {MAX_BODY_BYTES:,} bytes.")
    return request.get_data()


def _answer(caller: Caller, site: str | None, body: bytes) -> Response:
    # The SDK is slow to load.
    from phpclaw_admin.mcp.server import answer_http, build_server
    from phpclaw_admin.mcp.service import open_service

    service = open_service(caller, site)
    return answer_http(build_server(lambda: service), request.headers, body)


@blueprint.errorhandler(AuthenticationError)
def _not_authenticated(error: AuthenticationError) -> Response:
    headers = error.headers
    if error.status == 401:
        site = (request.view_args or {}).get("site")
        headers["WWW-Authenticate"] = challenge(site, had_credential=has_credentials(request))
    return _refusal(error.status, str(error), headers)


@blueprint.errorhandler(RefusedError)
def _refused(error: RefusedError) -> Response:
    return _refusal(error.status, str(error))


@blueprint.errorhandler(HTTPException)
def _aborted(error: HTTPException) -> Response:
    return _refusal(error.code or 500, str(error.description))


@blueprint.errorhandler(ConsoleError)
@blueprint.errorhandler(SQLAlchemyError)
@blueprint.errorhandler(OSError)
def _unavailable(error: ConsoleError | SQLAlchemyError | OSError) -> Response:
    logger.error("%s", describe_failure(error))
    return _refusal(503, str(error) if isinstance(error, ConsoleError) else UNAVAILABLE)


def _refusal(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    code = _INVALID_REQUEST if status < 500 else _INTERNAL_ERROR
    response = jsonify(jsonrpc="2.0", id=None, error={"code": code, "message": message})
    response.status_code = status
    response.headers.update(headers or {})
    return response
