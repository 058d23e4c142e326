"""The blueprint that the chat's routes share."""

from flask import Blueprint, Response, request
from flask_babel import gettext

from phpclaw_admin.chat.errors import RefusedError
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


def within_range(number: int) -> int:
    """The store refuses a number that its columns could not hold."""
    return min(max(number, 0), _LARGEST_ID)
