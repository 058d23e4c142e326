"""Whatever goes wrong on an API path is answered in JSON, in the form that the path's clients expect."""

import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from flask import Response, request
from werkzeug.exceptions import HTTPException

from phpclaw_admin.agent.events import Failed
from phpclaw_admin.api.output import json_reply
from phpclaw_admin.auth.credentials import AuthenticationError
from phpclaw_admin.errors import ConfigError, RefusedError
from phpclaw_admin.store.errors import OUTAGES, UNAVAILABLE, describe_failure
from phpclaw_admin.tools.results import JsonObject

logger = logging.getLogger(__name__)

_API_PATH = re.compile(r"(/s/[^/]+)?/((?P<joomla>api/index\.php)|(?P<openai>v1)|api|wp-json)(/|$)")
_CODES = {
    401: "phpclaw_unauthorized",
    403: "phpclaw_forbidden",
    404: "rest_no_route",
    405: "phpclaw_method_not_allowed",
    413: "phpclaw_too_large",
    429: "phpclaw_rate_limited",
    503: "phpclaw_unavailable",
}
_MESSAGES = {
    404: "There is no such route.",
    405: "This route does not take that method. The Allow header lists those it does.",
    413: "The request's body is too large: the limit is 1 MiB.",
}
_FAILURE_STATUSES = {"guard": 422, "budget_exceeded": 422, "rate_limited": 429, "not_configured": 503}
_OPENAI_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


@dataclass(eq=False)
class ApiError(Exception):
    """`status` and `code` are those of phpClaw on WordPress."""

    status: int
    code: str
    message: str
    data: JsonObject = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)

    def as_wordpress(self) -> JsonObject:
        return {"code": self.code, "message": self.message, "data": {"status": self.status, **self.data}}

    def as_joomla(self) -> JsonObject:
        return {"success": False, "data": {"message": self.message}}

    def as_openai(self) -> JsonObject:
        usual = "server_error" if self.status >= 500 else "invalid_request_error"
        kind = _OPENAI_TYPES.get(self.status, usual)
        return {"error": {"message": self.message, "type": kind, "param": None, "code": self.code}}


def invalid_parameter(name: str, code: str, message: str) -> ApiError:
    """As WordPress wraps the complaint of an argument's validator."""
    details = {"params": {name: message}, "details": {name: {"code": code, "message": message, "data": None}}}
    return ApiError(400, "rest_invalid_param", message, details)


def failure_of(ending: Failed) -> ApiError:
    if ending.code == "site_unavailable":
        return ApiError(503, _CODES[503], ending.message)
    if status := _FAILURE_STATUSES.get(ending.code):
        return ApiError(status, f"phpclaw_{ending.code}", ending.message)
    return ApiError(500, "phpclaw_error", ending.message)


def explained(error: Exception) -> ApiError:
    match error:
        case ApiError():
            return error
        case RefusedError():
            return ApiError(error.status, f"phpclaw_{error.code}", str(error))
        case ConfigError():
            logger.error("%s", error)
            return ApiError(
                503, _CODES[503], "The console's configuration has a mistake. Its log says which."
            )
        case AuthenticationError():
            return ApiError(error.status, _CODES[error.status], str(error), headers=error.headers)
        case HTTPException(code=int(status)):
            message = _MESSAGES.get(status, "The request could not be read.")
            allowed = {name: value for name, value in error.get_headers() if name == "Allow"}
            return ApiError(status, _CODES.get(status, "phpclaw_bad_request"), message, headers=allowed)
    if isinstance(error, OUTAGES):
        logger.error("%s", describe_failure(error))
        return ApiError(503, _CODES[503], UNAVAILABLE)
    logger.error("An API request failed", exc_info=error)
    return ApiError(500, "phpclaw_error", "Something went wrong; the server's log has details.")


def answer(error: Exception) -> Response:
    refusal, path = explained(error), _API_PATH.match(request.path)
    if path and path["joomla"]:
        response = json_reply(refusal.as_joomla(), joomla_status(refusal))
    elif path and path["openai"]:
        response = json_reply(refusal.as_openai(), refusal.status)
    else:
        response = json_reply(refusal.as_wordpress(), refusal.status)
    response.headers.update(refusal.headers)
    return response


def joomla_status(error: ApiError) -> int:
    return {"phpclaw_guard": 400, "phpclaw_not_configured": 500}.get(error.code, error.status)


def answer_unrouted() -> Response | None:
    """A 404 or 405 belongs to no blueprint, and would get the console's HTML page."""
    error = request.routing_exception
    return answer(error) if error and error.code in (404, 405) and _API_PATH.match(request.path) else None
