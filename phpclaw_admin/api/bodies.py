"""Read a request's body, or refuse it before any work is done."""

import json
import math
import re

from flask import request
from werkzeug.exceptions import RequestEntityTooLarge

from phpclaw_admin.api.errors import ApiError
from phpclaw_admin.tools.results import JsonObject

#: The longest message fits even when it is all emoji, each escaped to twelve bytes.
MAX_BODY_BYTES = 1024 * 1024
MAX_DEPTH = 32
_FORMS = ("application/x-www-form-urlencoded", "multipart/form-data")
_HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")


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
            elif isinstance(value, str) and _HALF_A_CHARACTER.search(value):
                raise _refusal("holds half of a surrogate pair, such as an emoji that was cut in two")
        level = deeper
    if level:
        raise _too_deep()


def _too_deep() -> ApiError:
    return _refusal(f"is nested more than {MAX_DEPTH} levels deep")


def _refusal(fault: str) -> ApiError:
    return ApiError(400, "rest_invalid_json", f"The request's body {fault}.")
