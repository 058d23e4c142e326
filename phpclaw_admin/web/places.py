"""The part of a site's page that lists what is closed, and hides or opens places."""

import re
from math import ceil

from flask import Blueprint, render_template, request
from flask_babel import gettext as _

from phpclaw_admin.errors import InvalidError
from phpclaw_admin.operations import places
from phpclaw_admin.sites.errors import SiteError
from phpclaw_admin.sites.survey import Action
from phpclaw_admin.store.models import SiteRecord
from phpclaw_admin.store.sites import spec_of
from phpclaw_admin.web.access import manages_console
from phpclaw_admin.web.forms import load
from phpclaw_admin.web.site_form import in_form_terms

blueprint = Blueprint("places", __name__, url_prefix="/<int:site_id>/places")

PAGE_SIZE = 20


@blueprint.get("")
@manages_console
def show(site_id: int) -> str:
    return _section(load(SiteRecord, site_id))


@blueprint.post("/<any(hide, open, public):action>")
@manages_console
def add(site_id: int, action: Action) -> str:
    """`names` is typed text; each `entry` is one that the page offered."""
    site, form = load(SiteRecord, site_id), request.form
    try:
        places.add_rules(site, action, form.getlist("entry") or re.split(r"[\s,;]+", form.get("names", "")))
    except (InvalidError, SiteError) as error:
        return _section(site, error=in_form_terms(error))
    return _section(site, message=_("Saved."))


@blueprint.post("/<any(hide, open, public):action>/remove")
@manages_console
def remove(site_id: int, action: Action) -> str:
    site = load(SiteRecord, site_id)
    try:
        places.remove_rules(site, request.form.getlist("entry"), [action])
    except InvalidError as error:
        return _section(site, error=str(error))
    return _section(site, message=_("The rule is removed."))


def _section(site: SiteRecord, message: str = "", error: str = "") -> str:
    search, spec = request.args.get("search", "")[:100], spec_of(site)
    rules, closed, post_types, failure = places.rules_of(site), [], {}, ""
    try:
        with places.surveying(site) as survey:
            rules = places.rules_of(site, survey)
            post_types = survey.post_types()
            closed = [match for match in places.closed_places(survey, search) if match.kind != "post type"]
    except SiteError as cause:
        failure = in_form_terms(cause)
    pages = max(1, ceil(len(closed) / PAGE_SIZE))
    page = min(max(request.args.get("page", 1, type=int), 1), pages)
    return render_template(
        "sites/places.html",
        site=site,
        spec=spec,
        rules=rules,
        post_types={name: count for name, count in post_types.items() if name not in spec.public_types},
        closed=closed[(page - 1) * PAGE_SIZE : page * PAGE_SIZE],
        total=len(closed),
        search=search,
        page=page,
        pages=pages,
        failure=failure,
        message=message,
        error=error,
    )
