"""Read a request: who is calling, and its body, which is refused before any work is done."""

import json
import math
from typing import TypeVar

from flask import request
from flask_login import current_user
from flask_wtf import csrf
from pydantic import BaseModel, ValidationError
from werkzeug.exceptions import RequestEntityTooLarge

from phpclaw_admin.api.errors import ApiError, invalid_parameter
from phpclaw_admin.auth.credentials import admit, authenticate, has_credentials
from phpclaw_admin.caller import Caller
from phpclaw_admin.text import well_formed
from phpclaw_admin.tools.results import JsonObject

CSRF_HEADER = "X-CSRFToken"


def identify(site: str | None) -> Caller:
    """`site` says whose users a site's own credential is among."""
    if has_credentials(request) or not current_user.is_authenticated:
        return authenticate(request, site)
    if request.method not in ("GET", "HEAD"):
        try:
            csrf.validate_csrf(request.headers.get(CSRF_HEADER))
        except csrf.ValidationError:
            message = f"A request with a session cookie needs that session's token in {CSRF_HEADER}."
            raise ApiError(403, "phpclaw_forbidden", message) from None
    return admit(current_user.caller)


#: The longest message fits even when it is all emoji, each escaped to twelve bytes.
MAX_BODY_BYTES = 1024 * 1024
MAX_DEPTH = 32
_FORMS = ("application/x-www-form-urlencoded", "multipart/form-data")
_Model = TypeVar("_Model", bound=BaseModel)


def validated(model: type[_Model], fields: JsonObject) -> _Model:
    """The first fault is refused as WordPress refuses an argument."""
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        fault = error.errors()[0]
    name, is_number = str(fault["loc"][0]), fault["type"].startswith(("int", "greater", "less"))
    code = "rest_out_of_bounds" if is_number else "rest_invalid_type"
    raise invalid_parameter(name, code, f"{name}{fault['msg'].removeprefix('Input')}.")


def json_body() -> JsonObject:
    """The body as a JSON object, whatever type it claims. An empty body is an empty object."""
    raw = _raw_body()
    try:
        body = json.loads(raw) if raw.strip() else {}
    except json.JSONDecodeError as error:
        raise _refusal(f"is not valid JSON: see line {error.lineno}, column {error.colno}") from None
    except UnicodeDecodeError:
        raise _refusal("is not UTF-8 text") from None
    except ValueError:
        raise _refusal("holds a number that is out of range") from None
    except RecursionError:
        raise _too_deep() from None
    # PHP writes an empty object this way.
    if body == []:
        return {}
    if not isinstance(body, dict):
        raise _refusal("must be a JSON object")
    _check_values(body)
    return body


def json_or_form() -> JsonObject:
    # `curl -d '{...}'` calls its JSON a form.
    if request.mimetype in _FORMS and not _raw_body().lstrip().startswith(b"{"):
        return request.form.to_dict()
    return json_body()


def _raw_body() -> bytes:
    # A body sent in chunks is cut off at the limit without an error, so one more byte is let in.
    request.max_content_length = request.max_form_memory_size = MAX_BODY_BYTES + 1
    raw = request.get_data()
    if len(raw) > MAX_BODY_BYTES:
        raise RequestEntityTooLarge
    return raw


def _check_values(body: JsonObject) -> None:
    """Python's parser accepts things that can be neither stored nor sent on."""
    level: list[object] = [body]
    for _ in range(MAX_DEPTH + 1):
        deeper: list[object] = []
        for value in level:
            if isinstance(value, dict):
                deeper += (*value, *value.values())
            elif isinstance(value, list):
                deeper += value
            elif isinstance(value, float) and not math.isfinite(value):
                raise _refusal("holds a number that is out of range")
            elif isinstance(value, str) and well_formed(value) != value:
                raise _refusal("holds half of a surrogate pair, such as an emoji that was cut in two")
        level = deeper
    if level:
        raise _too_deep()


def _too_deep() -> ApiError:
    return _refusal(f"is nested more than {MAX_DEPTH} levels deep")


def _refusal(fault: str) -> ApiError:
    return ApiError(400, "rest_invalid_json", f"The request's body {fault}.")
