"""What a card asks for once it is on a page. It sends its own result with each request."""

from flask import Blueprint, Response, abort, render_template, request, send_file
from flask_babel import gettext
from itsdangerous import BadData

from phpclaw_admin.calls.scope import downloads_of
from phpclaw_admin.reports.card import Card
from phpclaw_admin.reports.spreadsheet import csv_response
from phpclaw_admin.reports.tables import Table
from phpclaw_admin.tools.results import indented_json
from phpclaw_admin.tools.workspace.downloads import find_download
from phpclaw_admin.web.access import current_caller, needs_chat

blueprint = Blueprint("cards", __name__, url_prefix="/cards")
_MAX_REQUEST_BYTES = 8 * 1024 * 1024


@blueprint.url_value_preprocessor
def _allow_large_results(endpoint: str | None, values: object) -> None:
    # This is the one hook that runs before the CSRF check reads the form.
    request.max_content_length = request.max_form_memory_size = _MAX_REQUEST_BYTES


@blueprint.post("/table")
@needs_chat
def table() -> str:
    card = _posted_card()
    place, arranged = _table_of(card)
    return render_template("cards/table_part.html", card=card, place=place, table=arranged)


@blueprint.post("/csv")
@needs_chat
def csv() -> Response:
    card = _posted_card()
    sites = [evidence.site for evidence in card.outcome.evidence]
    name = "-".join([*(sites if len(sites) == 1 else ["all-sites"]), card.tool])
    return csv_response(f"{name}.csv", *_table_of(card)[1].for_spreadsheet())


@blueprint.post("/json")
@needs_chat
def raw_json() -> str:
    return render_template("cards/raw_json.html", text=indented_json(_posted_card().outcome.envelope))


@blueprint.post("/workings")
@needs_chat
def workings() -> str:
    card = _posted_card()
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


def _posted_card() -> Card:
    try:
        return Card.unpack(request.form.get("result", ""))
    except BadData:
        abort(400, gettext("This card is out of date. Reload the page."))


def _table_of(card: Card) -> tuple[int, Table]:
    place = request.args.get("table", 0, int)
    block = dict(enumerate(card.blocks)).get(place)
    if not isinstance(block, Table):
        abort(404)
    sort, descending = request.args.get("sort", type=int), request.args.get("order") == "descending"
    return place, block.arranged(sort, descending, request.args.get("page", 1, int))
