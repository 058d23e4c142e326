"""Uploading a dump, for a new site or in place of a site's snapshot. static/js/upload.js drives the page."""

import re
import time
from dataclasses import replace

from flask import Blueprint, abort, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from phpclaw_admin.errors import InvalidError
from phpclaw_admin.operations import sites, uploads
from phpclaw_admin.sites.discovery import SiteRequest
from phpclaw_admin.sites.errors import SiteError
from phpclaw_admin.store.models import SiteRecord
from phpclaw_admin.store.sites import find_site, spec_of
from phpclaw_admin.web.access import manages_console
from phpclaw_admin.web.site_form import in_form_terms

blueprint = Blueprint("uploads", __name__, url_prefix="/sites/upload")

_RAW = "application/octet-stream"


@blueprint.url_value_preprocessor
def _allow_a_large_body(endpoint: str | None, values: object) -> None:
    """The CSRF check opens the body before any view does. It reads none of this type."""
    if endpoint == "uploads.receive" and request.mimetype == _RAW:
        request.max_content_length = uploads.MAX_BYTES


@blueprint.get("")
@manages_console
def show() -> str:
    site = _snapshot_named(name := _name())
    earlier = sites.request_of(name) if site else SiteRequest(name)
    return render_template("sites/upload.html", site=site, earlier=earlier, max_gb=uploads.MAX_GB)


@blueprint.post("/check")
@manages_console
def check() -> ResponseReturnValue:
    """A browser does not hear a refusal while it is still sending, so it asks first."""
    uploads.check(_upload(_number("size") or 0))
    return {}


@blueprint.post("/file")
@manages_console
def receive() -> ResponseReturnValue:
    if request.mimetype != _RAW:
        abort(400)
    uploads.receive(_upload(request.content_length or 0), request.stream)
    return {}, 202


@blueprint.get("/status")
@manages_console
def status() -> ResponseReturnValue:
    found, site = uploads.status_of(_name()), find_site(_name())
    if found is None or (found.stage == "done" and site is None):
        return {"stage": None}
    unchanged = _("The earlier snapshot is still in use.") if site else _("No site was added.")
    texts = {
        "receiving": _("Uploading %(file)s", file=found.file),
        "importing": _("Importing %(file)s. You can leave this page.", file=found.file),
        "done": _("%(file)s is imported.", file=found.file),
        "failed": f"{in_form_terms(found.error)} {unchanged}",
        "interrupted": f"{_('The upload of %(file)s was interrupted.', file=found.file)} {unchanged}",
    }
    return {
        "stage": found.stage,
        "text": texts[found.stage],
        "percent": found.percent,
        "field": found.part,
        "url": site and url_for("sites.show", site_id=site.id),
    }


@blueprint.errorhandler(InvalidError)
@blueprint.errorhandler(SiteError)
def _refused(error: InvalidError | SiteError) -> ResponseReturnValue:
    field = error.field if isinstance(error, InvalidError) else error.part
    return {"stage": "failed", "text": in_form_terms(error), "field": field}, 422


def _upload(size: int) -> uploads.Upload:
    name, site_id, changed_at = _name(), _number("site_id"), _number("changed_at")
    site = _snapshot_named(name)
    if site_id and not (site and site.id == site_id):
        raise InvalidError(_("This site has been removed, or is no snapshot any more."))
    wanted = replace(
        sites.request_of(name) if site_id else SiteRequest(name),
        dump=re.sub(r"[^\w .,()+@-]", "_", request.args.get("file", ""))[-100:] or "dump",
        prefix=request.args.get("prefix", "").strip(),
        blog_id=_number("blog_id"),
        encoding=request.args.get("encoding", "").strip(),
    )
    return uploads.Upload(wanted, size, bool(site_id), changed_at and min(changed_at, int(time.time())))


def _name() -> str:
    return request.args.get("name", "").strip().lower()[:100]


def _snapshot_named(name: str) -> SiteRecord | None:
    site = find_site(name)
    return site if site and spec_of(site).dump else None


def _number(field: str) -> int | None:
    text = request.args.get(field, "").strip()
    if text and not re.fullmatch(r"[0-9]{1,15}", text):
        raise InvalidError(_("%(text)s is not a number.", text=text[:20]), field)
    return int(text) if text else None
