"""A failed request gets one clear line: as a page, or as a toast when htmx asked."""

import logging
import re
from collections.abc import Sequence
from urllib.parse import urlsplit

from flask import Flask, Response, flash, make_response, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_login import current_user
from flask_wtf.csrf import CSRFError
from sqlalchemy.exc import SQLAlchemyError
from werkzeug.exceptions import HTTPException

from phpclaw_admin.core.console import console
from phpclaw_admin.errors import ConfigError, InvalidError, RefusedError
from phpclaw_admin.settings.table import N_
from phpclaw_admin.store.errors import OUTAGES, StoreError, describe_failure

logger = logging.getLogger(__name__)

#: Browsers read `//`, and a backslash or a tab in its place, as the start of another host.
_LOCAL_PATH = re.compile(r"/(?!/)[^\\\x00-\x20\x7f]{0,2000}")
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
    app.register_error_handler(ConfigError, _misconfigured)
    for outage in OUTAGES:
        app.register_error_handler(outage, _unavailable)


def is_htmx() -> bool:
    return "HX-Request" in request.headers


def failure(
    status: int, title: str, message: str, *, advice: str = "", ways_on: Sequence[tuple[str, str]] = ()
) -> Response:
    """`ways_on` are buttons, as label and address."""
    if is_htmx():
        toast = render_template("frame/toast.html", message=message)
        return make_response(toast, status, _AS_TOAST)
    try:
        # The frame names the user, which takes the store.
        in_frame = status < 500 and current_user.is_authenticated
    except SQLAlchemyError as error:
        return _unavailable(error)
    page = render_template(
        "frame/error.html",
        in_frame=in_frame,
        status=status,
        title=title,
        message=message,
        advice=advice,
        ways_on=ways_on or [(_("Go to the dashboard"), f"{request.script_root}/")],
    )
    return make_response(page, status)


def _page_in_view() -> str:
    """The path and query of the page that the user is on, or was opening."""
    if request.method == "GET" and not is_htmx():
        return local_page(request.script_root + request.full_path.removesuffix("?"))
    try:
        page = urlsplit(request.headers.get("HX-Current-URL") or request.referrer or "")
    except ValueError:
        page = urlsplit("")
    return local_page(f"{page.path}?{page.query}".removesuffix("?"))


def local_page(wanted: str) -> str:
    """That address if it is one of this console's, and otherwise the dashboard's."""
    home = f"{request.script_root}/"
    return wanted if _LOCAL_PATH.fullmatch(wanted) and wanted.startswith(home) else home


def _sign_in_page() -> str:
    page = _page_in_view()
    return url_for("sign_in.login", next=None if page == f"{request.script_root}/" else page)


def _ask_to_sign_in(error: HTTPException) -> ResponseReturnValue:
    if not is_htmx():
        return redirect(_sign_in_page())
    return "", 401, {"HX-Redirect": _sign_in_page()}


def _expired(error: CSRFError) -> ResponseReturnValue:
    """The page is from an earlier session. forms.js brings what was typed back to it."""
    is_signed_in = current_user.is_authenticated
    if is_htmx() and is_signed_in:
        flash(_("That page had expired, so nothing was changed. Try again."), "warning")
        return "", 400, {"HX-Refresh": "true"}
    if is_htmx():
        return "", 400, {"HX-Redirect": _sign_in_page()}
    if request.endpoint == "sign_in.logout" and not is_signed_in:
        return redirect(url_for("sign_in.login"), 303)
    back = (_("Open the page again"), _page_in_view())
    return failure(400, _("This page has expired"), _("Nothing was changed."), ways_on=[back])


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
    return failure(503, _("The console is not available"), message, ways_on=[_try_again()])


def _misconfigured(error: ConfigError) -> Response:
    logger.error("%s", error)
    advice, ways_on = _("An administrator has to correct that file."), [_try_again()]
    if current_user.is_authenticated and current_user.caller.manages_console:
        path = console().home.config_file
        advice = _("Correct %(path)s on the server, then try again. No restart is needed.", path=path)
        ways_on.append((_("Open Health"), url_for("health.show")))
    return failure(503, _("config.toml has a mistake"), str(error), advice=advice, ways_on=ways_on)


def _try_again() -> tuple[str, str]:
    return _("Try again"), _page_in_view()
