"""Opening, finding, renaming, exporting and deleting conversations."""

from typing import Any

from flask import Response, abort, flash, make_response, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext

from phpclaw_admin.agent.guards import MAX_MESSAGE_CHARACTERS
from phpclaw_admin.auth.access import granted_sites, may_continue, open_conversation
from phpclaw_admin.caller import MANAGE_ALL_CONVERSATIONS
from phpclaw_admin.calls.scope import open_scope
from phpclaw_admin.chat.entries import Entry, entries_of
from phpclaw_admin.errors import RefusedError
from phpclaw_admin.sites.errors import SiteError
from phpclaw_admin.store.columns import storable
from phpclaw_admin.store.conversations import (
    delete_conversation,
    latest_messages,
    list_conversations,
    rename_conversation,
)
from phpclaw_admin.store.models import Conversation
from phpclaw_admin.web.access import current_caller, needs_chat
from phpclaw_admin.web.chat.composer import Composer, quick_answers, suggestions
from phpclaw_admin.web.chat.export import FORMATS, export_response
from phpclaw_admin.web.chat.markdown import render_markdown
from phpclaw_admin.web.chat.routing import blueprint, number_field, text_field, within_range
from phpclaw_admin.web.chat.thread import IdleConversation, Messages
from phpclaw_admin.web.errors import is_htmx

_LISTED_AT_A_TIME = 30


@blueprint.get("")
@needs_chat
def new() -> ResponseReturnValue:
    caller = current_caller()
    sites = granted_sites(caller)
    default = next((site.name for site in sorted(sites, key=lambda site: not site.is_default)), "")
    composer = Composer.of(open_scope(caller, "web", text_field("site") or default)) if sites else None
    if is_htmx() and composer:
        address = url_for(".new", site=composer.site)
        welcome = render_template("chat/site_changed.html", composer=composer, sites=sites)
        return welcome, {"HX-Replace-Url": address}
    draft = request.args.get("q", "")[:MAX_MESSAGE_CHARACTERS]
    return render_template("chat/page.html", composer=composer, sites=sites, draft=draft, **_listing())


@blueprint.get("/<conversation_id>")
@needs_chat
def show(conversation_id: str) -> str:
    caller = current_caller()
    conversation = open_conversation(caller, conversation_id)
    composer = _composer_for(conversation)
    # The state is read before the entries, so that a turn which ends meanwhile is followed or shown whole.
    is_running, text_so_far = conversation.running_turn is not None, conversation.partial_text
    messages = Messages.latest(caller, conversation)
    return render_template(
        "chat/page.html",
        conversation=conversation,
        composer=composer,
        messages=messages,
        idle=None if is_running else IdleConversation(caller, conversation, messages.last),
        draft=request.args.get("q", "")[:MAX_MESSAGE_CHARACTERS],
        text_so_far=render_markdown(text_so_far),
        **_listing(conversation.id),
    )


@blueprint.get("/conversations")
@needs_chat
def conversations() -> str:
    return render_template("chat/list_items.html", **_listing(text_field("conversation_id")))


@blueprint.get("/questions")
@needs_chat
def questions() -> str:
    """Loaded after the page, since which tools apply is known only once the site has answered."""
    scope = open_scope(current_caller(), "web", text_field("site"))
    toolbox = scope.toolbox()
    sites = [granted.site for granted in toolbox.sites]
    try:
        found, problem = quick_answers(toolbox.available(), scope.caller, sites), None
    except SiteError as error:
        found, problem = [], str(error)
    if "every" in request.args:
        return render_template("chat/quick_answers.html", questions=found, problem=problem)
    parts = {"questions": suggestions(found, scope.site), "problem": problem, "composer": Composer.of(scope)}
    return render_template("chat/suggestions.html", **parts)


@blueprint.get("/<conversation_id>/earlier")
@needs_chat
def earlier(conversation_id: str) -> str:
    conversation = open_conversation(current_caller(), conversation_id)
    messages = Messages.latest(current_caller(), conversation, number_field("before"))
    return render_template("chat/messages.html", messages=messages)


@blueprint.get("/<conversation_id>/cards/<int(signed=True):entry_id>")
@needs_chat
def card(conversation_id: str, entry_id: int) -> str:
    conversation = open_conversation(current_caller(), conversation_id)
    found = latest_messages(conversation, 1, within_range(entry_id) + 1)
    entries = [Entry.of(row) for row in found if row.id == entry_id and row.role == "tool"]
    if not entries:
        abort(404, gettext("That result is not stored."))
    messages = Messages(conversation.id, entries, may_continue(current_caller(), conversation))
    return render_template("chat/card.html", conversation=conversation, messages=messages)


@blueprint.post("/<conversation_id>/rename")
@needs_chat
def rename(conversation_id: str) -> Response:
    conversation = open_conversation(current_caller(), conversation_id)
    rename_conversation(conversation, storable(request.form.get("title", "")))
    header = render_template("chat/header.html", conversation=conversation)
    return make_response(header, {"HX-Trigger": '{"chat:changed": {"target": "body"}}'})


@blueprint.post("/<conversation_id>/delete")
@needs_chat
def delete(conversation_id: str) -> ResponseReturnValue:
    try:
        delete_conversation(open_conversation(current_caller(), conversation_id))
    except RefusedError as error:
        if error.code != "not_found":
            raise
        flash(gettext("That conversation had already been deleted."), "info")
    return redirect(url_for(".new"), 303)


@blueprint.get(f"/<conversation_id>/export.<any({', '.join(FORMATS)}):kind>")
@needs_chat
def export(conversation_id: str, kind: str) -> Response:
    conversation = open_conversation(current_caller(), conversation_id)
    return export_response(conversation, entries_of(conversation), kind)


def _composer_for(conversation: Conversation) -> Composer | None:
    """None if the reader can add nothing: it is someone else's, or its site has been removed."""
    if not may_continue(current_caller(), conversation):
        return None
    try:
        return Composer.of(open_scope(current_caller(), "web", conversation.site))
    except RefusedError:
        return None


def _listing(current_id: str = "") -> dict[str, Any]:
    caller, search, offset = current_caller(), text_field("search"), number_field("offset")
    may_see_everyone = caller.can(MANAGE_ALL_CONVERSATIONS)
    everyones = may_see_everyone and text_field("whose") == "everyone"
    found = list_conversations(
        caller, everyones=everyones, search=search, limit=_LISTED_AT_A_TIME + 1, offset=offset
    )
    listing = {
        "conversations": found[:_LISTED_AT_A_TIME],
        "next_offset": offset + _LISTED_AT_A_TIME if len(found) > _LISTED_AT_A_TIME else None,
        "current_id": current_id,
        "may_see_everyone": may_see_everyone,
        "filters": {"search": search or None, "whose": "everyone" if everyones else None},
    }
    return {"listing": listing}
