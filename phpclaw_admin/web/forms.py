"""What the pages' forms have in common."""

from typing import TypeVar

from flask import abort, flash, redirect, request
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from phpclaw_admin.errors import InvalidError
from phpclaw_admin.store.database import Model, db
from phpclaw_admin.web.errors import is_htmx

#: Messages by the name of the field at fault; "" is the form as a whole.
Errors = dict[str, str]
M = TypeVar("M", bound=Model)


def load(model: type[M], key: int) -> M:
    # A number too large for the column would be an error in the database, not just a miss.
    return (db.session.get(model, key) if key < 2**31 else None) or abort(404)


def errors_of(error: InvalidError) -> Errors:
    return {error.field: str(error)}


def done(message: str, url: str) -> ResponseReturnValue:
    flash(message, "success")
    return ("", {"HX-Redirect": url}) if is_htmx() else redirect(url, 303)


def new_password() -> str:
    password = request.form.get("password", "")
    if password != request.form.get("password_again", ""):
        raise InvalidError(_("The two passwords differ."), "password_again")
    return password
