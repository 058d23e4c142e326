"""The About page."""

import platform

from flask import Blueprint, render_template

from phpclaw_admin import __version__
from phpclaw_admin.core.console import console
from phpclaw_admin.operations.upgrade import UpdateError, check_for_update
from phpclaw_admin.store.database import db
from phpclaw_admin.web.access import current_caller, manages_console, needs_chat

blueprint = Blueprint("about", __name__, url_prefix="/about")


@blueprint.get("")
@needs_chat
def show() -> str:
    return render_template(
        "insight/about.html",
        version=__version__,
        python=platform.python_version(),
        console=console(),
        is_manager=current_caller().manages_console,
    )


@blueprint.get("/update")
@manages_console
def update() -> str:
    db.session.commit()  # Frees the store's connection while the server takes its time.
    try:
        return render_template("insight/update.html", update=check_for_update(console().config.update_server))
    except UpdateError as error:
        return render_template("insight/update.html", error=error)
