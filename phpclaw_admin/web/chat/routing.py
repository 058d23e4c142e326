"""The blueprint that the chat's routes share."""

from flask import Blueprint, Response, request
from flask_babel import gettext

from phpclaw_admin.errors import RefusedError
from phpclaw_admin.store.columns import storable
from phpclaw_admin.web.errors import failure

blueprint = Blueprint("chat", __name__, url_prefix="/chat")
_LARGEST_ID = 2**63 - 2


@blueprint.errorhandler(RefusedError)
def _refused(error: RefusedError) -> Response:
    titles = {403: gettext("Not allowed"), 404: gettext("Not found")}
    return failure(error.status, titles.get(error.status, gettext("That did not work")), str(error))


def text_field(name: str) -> str:
    return storable(request.values.get(name, "")).strip()[:255]


def number_field(name: str) -> int:
    return within_range(request.values.get(name, 0, int))


def last_seen() -> int:
    """The page's last entry. A negative one was never stored, so no stored entry follows it."""
    entry_id = request.headers.get("Last-Event-ID", request.values.get("after", 0, int), int)
    return _LARGEST_ID if entry_id < 0 else within_range(entry_id)


def within_range(number: int) -> int:
    """The store refuses a number that its columns could not hold."""
    return min(max(number, 0), _LARGEST_ID)
