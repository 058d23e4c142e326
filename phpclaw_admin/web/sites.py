"""Managing sites."""

from collections.abc import Mapping

from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from phpclaw_admin.errors import InvalidError
from phpclaw_admin.operations import sites
from phpclaw_admin.sites.detection import CMS_NAMES
from phpclaw_admin.sites.errors import SiteError
from phpclaw_admin.sites.urls import describe_database
from phpclaw_admin.store.models import SiteRecord
from phpclaw_admin.store.pairings import list_pending
from phpclaw_admin.store.sites import get_site, list_sites, set_default_site, spec_of
from phpclaw_admin.web import connectors, edit_grants, places
from phpclaw_admin.web.access import manages_console
from phpclaw_admin.web.forms import Errors, done, errors_of, load
from phpclaw_admin.web.site_form import field_at_fault, fields_of, in_form_terms, request_from
from phpclaw_admin.web.stale import StaleFormError, Values, refuse_if_stale

blueprint = Blueprint("sites", __name__, url_prefix="/sites")
blueprint.register_blueprint(places.blueprint)
blueprint.register_blueprint(connectors.blueprint)
blueprint.register_blueprint(edit_grants.blueprint)


@blueprint.get("")
@manages_console
def index() -> str:
    listed = [(site, spec_of(site)) for site in list_sites()]
    return render_template(
        "sites/index.html",
        sites=listed,
        awaited=list_pending(),
        cms_names=CMS_NAMES,
        describe=describe_database,
    )


@blueprint.route("/new", methods=["GET", "POST"])
@manages_console
def create() -> ResponseReturnValue:
    if request.method != "POST":
        return _form(None, {"source": "address"}, {})
    name = request.form.get("name", "")
    try:
        if request.form.get("source") == "address":
            return connectors.begin(None)
        sites.add_site(request_from(request.form, name))
    except (InvalidError, SiteError) as error:
        return _form(None, request.form, _errors(error))
    return done(_("The site is added. Grant it to users on the Users page."), _page_of(get_site(name)))


@blueprint.get("/<int:site_id>")
@manages_console
def show(site_id: int) -> str:
    site = load(SiteRecord, site_id)
    return render_template("sites/show.html", site=site, spec=spec_of(site))


@blueprint.route("/<int:site_id>/edit", methods=["GET", "POST"])
@manages_console
def edit(site_id: int) -> ResponseReturnValue:
    site = load(SiteRecord, site_id)
    saved = fields_of(sites.request_of(site.name))
    if request.method != "POST":
        return _form(site, saved, {}, saved)
    try:
        refuse_if_stale(saved)
        if request.form.get("source") == "address":
            return connectors.begin(site.name)
        sites.edit_site(request_from(request.form, site.name))
    except StaleFormError as stale:
        return _form(site, stale.merged, stale.errors, saved)
    except (InvalidError, SiteError) as error:
        return _form(site, request.form, _errors(error), saved)
    return done(_("The connection is saved."), _page_of(site))


@blueprint.post("/<int:site_id>/check")
@manages_console
def check(site_id: int) -> str:
    site = load(SiteRecord, site_id)
    try:
        return render_template("sites/report.html", report=sites.check_site(site.name), spec=spec_of(site))
    except SiteError as error:
        return render_template("sites/report.html", error=in_form_terms(error))


@blueprint.post("/<int:site_id>/refresh")
@manages_console
def refresh(site_id: int) -> ResponseReturnValue:
    site = load(SiteRecord, site_id)
    try:
        sites.refresh_site(site.name)
    except (InvalidError, SiteError) as error:
        return render_template("sites/report.html", error=in_form_terms(error))
    return done(_("The site is refreshed."), _page_of(site))


@blueprint.post("/<int:site_id>/default")
@manages_console
def make_default(site_id: int) -> ResponseReturnValue:
    site = load(SiteRecord, site_id)
    set_default_site(site)
    return done(_("%(name)s is now the default site.", name=site.name), _page_of(site))


@blueprint.post("/<int:site_id>/remove")
@manages_console
def remove(site_id: int) -> ResponseReturnValue:
    name = load(SiteRecord, site_id).name
    sites.remove_site(name)
    return done(_("%(name)s is removed. The site itself was not touched.", name=name), url_for(".index"))


def _page_of(site: SiteRecord) -> str:
    return url_for(".show", site_id=site.id)


def _errors(error: InvalidError | SiteError) -> Errors:
    if isinstance(error, InvalidError):
        return errors_of(error)
    return {field_at_fault(error, request.form): in_form_terms(error)}


def _form(
    site: SiteRecord | None, values: Mapping[str, object], errors: Errors, saved: Values | None = None
) -> str:
    return render_template("sites/form.html", site=site, values=values, errors=errors, saved=saved)
