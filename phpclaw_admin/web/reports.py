"""Reading a report, and the letterhead that all of them have."""

from collections.abc import Callable
from dataclasses import replace
from datetime import date, timedelta
from functools import partial
from io import BytesIO

from flask import Blueprint, Response, abort, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from phpclaw_admin.auth.access import granted_sites
from phpclaw_admin.calls.scope import open_scope
from phpclaw_admin.errors import InvalidError
from phpclaw_admin.reports import digest_letterhead as letterheads
from phpclaw_admin.reports.digest import Digest, build_digest
from phpclaw_admin.reports.digest_formats import as_sheet, csv_files
from phpclaw_admin.reports.digest_sections import Period
from phpclaw_admin.store.users import list_users
from phpclaw_admin.watch import outbox
from phpclaw_admin.watch.report_runs import run_report
from phpclaw_admin.watch.reports import LONGEST_NAME, access_of, open_report, source_of, visible_reports
from phpclaw_admin.watch.schedules import next_time
from phpclaw_admin.web.access import current_caller, manages_console, needs_chat
from phpclaw_admin.web.forms import Errors, done, errors_of

blueprint = Blueprint("reports", __name__, url_prefix="/reports")
_FIRST_DAY = date(1902, 1, 1)


@blueprint.url_value_preprocessor
def _allow_a_logo(endpoint: str | None, values: object) -> None:
    # This is the one hook that runs before the CSRF check reads the form.
    if endpoint == "reports.letterhead":
        request.max_content_length = 2 * letterheads.LARGEST_LOGO_BYTES


@blueprint.get("")
@needs_chat
def index() -> str:
    caller = current_caller()
    reports = visible_reports(caller)
    deliveries = outbox.latest([source_of(report) for report in reports])
    return render_template(
        "reports/index.html",
        reports=reports,
        sites=granted_sites(caller),
        owners={user.id: user.username for user in list_users()} if caller.manages_console else {},
        deliveries={report.id: deliveries.get(source_of(report)) for report in reports},
        next_time=next_time,
    )


@blueprint.get("/ready/<site>/<kind>")
@needs_chat
def ready(site: str, kind: str) -> ResponseReturnValue:
    """A site's client report, with nothing saved."""
    day, scope = _day(), open_scope(current_caller(), "web", site)
    if kind not in ("weekly", "monthly"):
        abort(404)
    digest = build_digest(scope, kind, Period.before_day(kind, day).last if day else None)
    here = partial(url_for, ".ready", site=site, kind=kind)
    return _shown(digest, here, save_url=url_for("report_settings.create", sites=scope.site, kind=kind))


@blueprint.get("/<int:report_id>")
@needs_chat
def show(report_id: int) -> ResponseReturnValue:
    viewer = current_caller()
    report = open_report(viewer, report_id)
    # Each call then keeps to what both may read, and the audit log names the viewer.
    caller = replace(access_of(report), id=viewer.id, name=viewer.name, recheck=viewer.recheck)
    digest = run_report(report, caller, "web", _day())
    return _shown(digest, partial(url_for, ".show", report_id=report_id), report=report)


@blueprint.route("/letterhead", methods=["GET", "POST"])
@manages_console
def letterhead() -> ResponseReturnValue:
    saved, errors = letterheads.read_letterhead(), Errors()
    name = " ".join(request.form.get("name", saved.name).split())
    if request.method == "POST":
        try:
            if len(name) > LONGEST_NAME:
                raise InvalidError(_("A name may have %(num)d characters at most.", num=LONGEST_NAME), "name")
            upload, logo = request.files.get("logo"), b"" if request.form.get("no_logo") else saved.logo
            logo = letterheads.redrawn(upload.read()) if upload else logo
            letterheads.save_letterhead(letterheads.Letterhead(name, logo))
            return done(_("The letterhead is saved."), url_for(".letterhead"))
        except InvalidError as error:
            errors = errors_of(error)
    return render_template("reports/letterhead.html", saved=saved, name=name, errors=errors)


@blueprint.get("/logo.png")
@needs_chat
def logo() -> Response:
    return Response(letterheads.read_letterhead().logo or abort(404), mimetype="image/png")


def _day() -> date | None:
    """The report is shown as it would have run on that day."""
    if "day" not in request.args:
        return None
    day = request.args.get("day", type=date.fromisoformat)
    if day is None or not _FIRST_DAY <= day <= date.today() + timedelta(days=1):
        abort(400, _("Give a day that has come, such as 2026-03-01."))
    return day


def _shown(digest: Digest, here: Callable[..., str], **more: object) -> ResponseReturnValue:
    files, day = csv_files(digest), request.args.get("day")
    if name := request.args.get("file"):
        content = files.get(name) or abort(404, _("The report no longer has that file. Open it again."))
        return send_file(BytesIO(content), "text/csv", True, name)
    earlier = later = None
    if period := digest.period:
        following = Period.holding(digest.kind, period.last + timedelta(days=7)).last + timedelta(days=1)
        earlier, later = here(day=period.first), here(day=following) if following <= date.today() else None
    return render_template(
        "reports/show.html",
        digest=digest,
        sheet=as_sheet(digest, url_for(".logo")),
        files={name: here(day=day, file=name) for name in files},
        earlier=earlier,
        later=later,
        **more,
    )
