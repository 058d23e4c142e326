"""Installing a site's connector: the ZIP, and a page that notices when it answers."""

from io import BytesIO

from flask import Blueprint, abort, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from phpclaw_admin.errors import InvalidError
from phpclaw_admin.operations import connectors
from phpclaw_admin.sites.connector.obstacles import NOT_INSTALLED
from phpclaw_admin.sites.connector.package import build_zip, zip_name
from phpclaw_admin.sites.errors import SiteError
from phpclaw_admin.store.pairings import Pending, delete_pending
from phpclaw_admin.store.sites import find_site, get_site, name_taken
from phpclaw_admin.web.access import manages_console
from phpclaw_admin.web.errors import is_htmx
from phpclaw_admin.web.forms import done
from phpclaw_admin.web.site_form import basic_auth_from, cms_from, in_form_terms

blueprint = Blueprint("connectors", __name__, url_prefix="/connectors/<name>")

#: Until the connector is there, each look loads the site's home page. So a forgotten tab stops looking.
MAX_LOOKS = 150


def begin(name: str | None) -> ResponseReturnValue:
    """From the site form, for the site of this name or a new one."""
    form = request.form
    if name is None:
        name = form.get("name", "").strip().lower() or None
        if name and find_site(name):
            raise name_taken(name)
    pending = connectors.prepare(
        name, form.get("url", ""), cms_from(form), basic_auth_from(form), site_logins="site_logins" in form
    )
    page = url_for("sites.connectors.show", name=pending.name)
    return ("", {"HX-Redirect": page}) if is_htmx() else redirect(page, 303)


@blueprint.get("")
@manages_console
def show(name: str) -> str:
    return render_template("sites/connector.html", pending=_load(name), site=find_site(name))


@blueprint.get("/zip")
@manages_console
def download(name: str) -> ResponseReturnValue:
    pending = _load(name)
    packed = BytesIO(build_zip(pending.name, pending.pairing))
    return send_file(packed, "application/zip", as_attachment=True, download_name=zip_name(pending.name))


@blueprint.post("/look")
@manages_console
def look(name: str) -> ResponseReturnValue:
    pending, is_new = _load(name), find_site(name) is None
    try:
        if basic_auth := basic_auth_from(request.form):
            pending = connectors.prepare(name, pending.pairing.address, pending.pairing.kind, basic_auth)
        connectors.connect(pending)
    except (InvalidError, SiteError) as error:
        part = error.part if isinstance(error, SiteError) else error.field
        looks = request.args.get("looks", 0, int) + 1
        return render_template(
            "sites/connector_status.html",
            name=pending.name,
            obstacle=in_form_terms(error),
            is_awaited=part == NOT_INSTALLED,
            needs_login=part.startswith("basic_"),
            # To knock again and again at a firewall could get this address banned.
            looks=looks if part in (NOT_INSTALLED, "maintenance") and looks < MAX_LOOKS else None,
        )
    added = _("The connector answers, and the site is added. Grant it to users on the Users page.")
    page = url_for("sites.show", site_id=get_site(name).id)
    return done(added if is_new else _("The connector answers, and the connection is saved."), page)


@blueprint.post("/cancel")
@manages_console
def cancel(name: str) -> ResponseReturnValue:
    delete_pending(_load(name).name)
    return done(_("The console no longer waits for that connector."), url_for("sites.index"))


def _load(name: str) -> Pending:
    return connectors.find_connector(name) or abort(404)
