"""A failed request gets one clear line: as a page, or as a toast when htmx asked."""

import logging
from urllib.parse import urlsplit

from flask import Flask, Response, make_response, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_login import current_user
from flask_wtf.csrf import CSRFError
from sqlalchemy.exc import SQLAlchemyError
from werkzeug.exceptions import HTTPException

from phpclaw_admin.chat.errors import RefusedError
from phpclaw_admin.store.errors import OUTAGES, InvalidError, StoreError, describe_failure
from phpclaw_admin.store.settings_table import N_

logger = logging.getLogger(__name__)

_AS_TOAST = {"HX-Retarget": "#toasts", "HX-Reswap": "innerHTML", "HX-Reselect": ".notice"}
_WORDS = {
    400: (N_("That did not work"), N_("The request could not be understood.")),
    403: (N_("Not allowed"), N_("Your role does not allow this. An administrator can change that.")),
    404: (N_("Page not found"), N_("There is nothing at this address. It may have been deleted.")),
    405: (N_("That did not work"), N_("This address cannot be opened that way.")),
    413: (N_("Too large"), N_("That is more than the console accepts in one request.")),
    500: (N_("Something went wrong"), N_("The console hit a fault. Its log has the details.")),
}


def init_app(app: Flask) -> None:
    app.register_error_handler(401, _ask_to_sign_in)
    app.register_error_handler(CSRFError, _expired)
    app.register_error_handler(HTTPException, _refused)
    app.register_error_handler(InvalidError, lambda error: _explain(400, str(error)))
    app.register_error_handler(RefusedError, lambda error: _explain(error.status, str(error)))
    for outage in OUTAGES:
        app.register_error_handler(outage, _unavailable)


def is_htmx() -> bool:
    return "HX-Request" in request.headers


def failure(status: int, title: str, message: str) -> Response:
    if is_htmx():
        toast = render_template("frame/toast.html", message=message)
        return make_response(toast, status, _AS_TOAST)
    try:
        # The frame names the user, which takes the store.
        in_frame = status < 500 and current_user.is_authenticated
    except SQLAlchemyError as error:
        return _unavailable(error)
    page = render_template("frame/error.html", in_frame=in_frame, status=status, title=title, message=message)
    return make_response(page, status)


def _ask_to_sign_in(error: HTTPException) -> ResponseReturnValue:
    if is_htmx():
        page = urlsplit(request.headers.get("HX-Current-URL", "")).path
        return "", 401, {"HX-Redirect": url_for("sign_in.login", next=page or None)}
    is_worth_returning_to = request.method == "GET" and request.path != "/"
    page = request.script_root + request.full_path.removesuffix("?")
    return redirect(url_for("sign_in.login", next=page if is_worth_returning_to else None))


def _expired(error: CSRFError) -> Response:
    return failure(400, _("This page has expired"), _("Nothing was changed. Reload the page and try again."))


def _explain(status: int, message: str | None) -> Response:
    title, usual = _WORDS.get(status, _WORDS[400])
    return failure(status, _(title), message or _(usual))


def _refused(error: HTTPException) -> Response:
    is_worded = error.description != type(error).description
    response = _explain(error.code or 500, error.description if is_worded else None)
    response.headers.extend((name, value) for name, value in error.get_headers() if name != "Content-Type")
    return response


def _unavailable(error: StoreError | SQLAlchemyError | OSError) -> Response:
    message = describe_failure(error)
    logger.error("%s", message)
    return failure(503, _("The console is not available"), message)
