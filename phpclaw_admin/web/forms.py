"""What the pages' forms have in common."""

from flask import request
from flask_babel import gettext as _

from phpclaw_admin.store.errors import InvalidError

#: Messages by the name of the field at fault; "" is the form as a whole.
Errors = dict[str, str]


def errors_of(error: InvalidError) -> Errors:
    return {error.field: str(error)}


def new_password() -> str:
    password = request.form.get("password", "")
    if password != request.form.get("password_again", ""):
        raise InvalidError(_("The two passwords differ."), "password_again")
    return password
