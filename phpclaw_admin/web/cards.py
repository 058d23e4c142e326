"""What a card asks for once it is on a page. It sends its own result with each request."""

from dataclasses import replace

from flask import Blueprint, Response, abort, render_template, request, send_file
from flask_babel import gettext
from itsdangerous import BadData

from phpclaw_admin.calls.scope import downloads_of
from phpclaw_admin.reports.card import Card, open_row
from phpclaw_admin.reports.live import read_again
from phpclaw_admin.reports.spreadsheet import csv_response
from phpclaw_admin.reports.tables import Table
from phpclaw_admin.tools.base import MAX_TABLE_ROWS, Window
from phpclaw_admin.tools.results import ToolError, indented_json
from phpclaw_admin.tools.workspace.downloads import find_download
from phpclaw_admin.web.access import current_caller, needs_chat

blueprint = Blueprint("cards", __name__, url_prefix="/cards")
_MAX_REQUEST_BYTES = 8 * 1024 * 1024


@blueprint.url_value_preprocessor
def allow_large_results(endpoint: str | None, values: object) -> None:
    # This is the one hook that runs before the CSRF check reads the form.
    request.max_content_length = request.max_form_memory_size = _MAX_REQUEST_BYTES


@blueprint.post("/table")
@needs_chat
def table() -> str:
    card = posted_card()
    shown, window = _table_of(card)
    if shown.is_live and "record" not in request.args:
        try:
            fresh, _, rows = read_again(card, shown, current_caller(), window)
            shown = replace(fresh, rows=list(rows))
        except ToolError as error:
            why = gettext("This could not be read again, so these are the rows on record. %(why)s", why=error)
            shown = replace(shown, is_live=False, notes=[why])
    if not shown.is_fresh:
        shown = shown.arranged(window.sort, window.descending, window.offset)
    return render_template("cards/table_part.html", card=card, table=shown)


@blueprint.post("/csv")
@needs_chat
def csv() -> Response:
    card = posted_card()
    shown, window = _table_of(card)
    name = "-".join([*(["all-sites"] if card.is_all_sites else card.sites), card.tool])
    if not shown.is_live:
        shown = shown.arranged(window.sort, window.descending, 0)
        return csv_response(name, shown, shown.keys, shown.rows)
    try:
        found = read_again(card, shown, current_caller(), replace(window, offset=0, limit=MAX_TABLE_ROWS))
    except ToolError as error:
        why = gettext("No file was made, as the rows could not all be read. %(why)s", why=error)
        abort(403 if error.code == "FORBIDDEN" else 502, why)
    return csv_response(name, *found)


@blueprint.post("/cell")
@needs_chat
def cell() -> str:
    """The card as it is on record, open at the value that a figure stands for."""
    card = replace(posted_card(), cited=request.args.get("cell", ""))
    return render_template("cards/whole_card.html", card=card, is_owner="own" in request.form)


@blueprint.post("/row")
@needs_chat
def row() -> str:
    try:
        card = open_row(request.form.get("opener", ""), current_caller())
    except BadData:
        abort(400, gettext("This card is out of date. Reload the page."))
    return render_template("cards/whole_card.html", card=card, is_owner=True, is_new=True)


@blueprint.post("/json")
@needs_chat
def raw_json() -> str:
    return render_template("cards/raw_json.html", text=indented_json(posted_card().outcome.envelope))


@blueprint.post("/workings")
@needs_chat
def workings() -> str:
    card = posted_card()
    evidence = card.outcome.evidence
    definitions = list({text: None for item in evidence for text in item.definitions})
    call = f"{card.tool} {indented_json(card.arguments)}"
    return render_template("cards/workings.html", card=card, call=call, definitions=definitions)


@blueprint.get("/downloads/<token>/<name>")
@needs_chat
def download(token: str, name: str) -> Response:
    """Only the caller's own folder is looked in, which is what keeps a file to its owner."""
    file = find_download(downloads_of(current_caller()), f"{token}/{name}")
    if file is None:
        abort(404, gettext("This download has expired, or is someone else's. Ask for it again."))
    return send_file(file, "application/octet-stream", as_attachment=True)


def posted_card() -> Card:
    try:
        return Card.unpack(request.form.get("result", ""))
    except BadData:
        abort(400, gettext("This card is out of date. Reload the page."))


def _table_of(card: Card) -> tuple[Table, Window]:
    place = request.args.get("table", "")
    block = next((block for block in card.blocks if isinstance(block, Table) and block.key == place), None)
    if block is None:
        abort(404)
    sort, descending = request.args.get("sort"), request.args.get("order") == "descending"
    offset = min(max(request.args.get("offset", 0, int), 0), MAX_TABLE_ROWS)
    window = Window(sort=sort or None, descending=descending, offset=offset, limit=block.page_rows)
    return replace(block, is_live=block.is_live and "offline" not in request.args), window
