"""The list of a site's edits, with undo and a check of what is unknown."""

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from phpclaw_admin.chat.approvals import answer_once, ask_later
from phpclaw_admin.operations import edits
from phpclaw_admin.store.edits import latest_edit_ids
from phpclaw_admin.store.sites import find_site, spec_of
from phpclaw_admin.tools.approval import ApprovalPendingError
from phpclaw_admin.tools.policy import may_edit
from phpclaw_admin.web.access import current_caller, requires

blueprint = Blueprint("edits", __name__, url_prefix="/edits")
# The audit log shows each edit's values to those who may see them here.
blueprint.add_app_template_global(lambda ids: edits.edits_with_ids(current_caller(), ids), "edits_with_ids")
blueprint.add_app_template_filter(lambda sentence: _(sentence), "translated")

_PAGE_SIZE = 20


@blueprint.get("/of/<name>")
@requires(may_edit)
def index(name: str) -> str:
    site = find_site(name)
    if site is None or not current_caller().may_use_site(site.name):
        abort(404)
    before = request.args.get("before", "")
    ids = latest_edit_ids(site.name, before if before.isalnum() else "", _PAGE_SIZE + 1)
    return render_template(
        "edits/index.html",
        site=site,
        spec=spec_of(site),
        edits=edits.edits_with_ids(current_caller(), ids[:_PAGE_SIZE]).values(),
        older=ids[_PAGE_SIZE - 1] if len(ids) > _PAGE_SIZE else None,
        is_first_page=not before,
    )


@blueprint.route("/<edit_id>/undo", methods=["GET", "POST"])
@requires(may_edit)
def undo(edit_id: str) -> ResponseReturnValue:
    caller, form, is_yes = current_caller(), request.form, request.method == "POST"
    site = edits.find_edit(caller, edit_id).record.site
    shown = form.get("shown", ""), form.getlist("offered"), form.getlist("item")
    approver = answer_once(*shown) if is_yes else ask_later
    try:
        outcome = edits.undo_edit(caller, "web", edit_id, approver, recorded=is_yes)
    except ApprovalPendingError as pending:
        return render_template("edits/undo.html", site=site, asked=pending.request)
    if not outcome.success:
        return render_template("edits/undo.html", site=site, refusal=outcome.envelope["error"]["message"])
    rows = outcome.envelope["data"]["items"]
    if count := sum(row["outcome"] == "saved" for row in rows):
        flash(_("Changes undone: %(count)s.", count=count), "success")
    for row in rows:
        if row["outcome"] != "saved":
            flash(f"{row['item']}: {row['note']}"[:200], "warning")
            # The list has the rest, and a cookie holds little.
            break
    return redirect(url_for(".index", name=site), 303)


@blueprint.post("/<edit_id>/check")
@requires(may_edit)
def check(edit_id: str) -> ResponseReturnValue:
    site = edits.find_edit(current_caller(), edit_id).record.site
    outcome = edits.check_edit(current_caller(), "web", edit_id)
    if not outcome.success:
        flash(outcome.envelope["error"]["message"], "error")
    elif "unknown" in outcome.envelope["data"]["states"]:
        flash(
            _("The site shows no sure sign of it. If it shows none 10 minutes after, it was not saved."),
            "warning",
        )
    else:
        flash(_("It was read back from the site."), "success")
    return redirect(url_for(".index", name=site), 303)
