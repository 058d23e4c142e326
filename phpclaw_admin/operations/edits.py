"""Granting edits for a site, and looking back at them: the list, an undo, and a check of what is unknown.

Failures are `InvalidError`, `RefusedError` or `SiteError`, each with one line to show.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC

from phpclaw_admin.caller import Caller
from phpclaw_admin.calls.scope import Door, open_scope
from phpclaw_admin.core.builtins import tool_named
from phpclaw_admin.errors import InvalidError, RefusedError
from phpclaw_admin.sites.api import client_for
from phpclaw_admin.sites.api.wordpress import WordPressApi
from phpclaw_admin.sites.connector.pairing import parse_address
from phpclaw_admin.sites.errors import SiteError
from phpclaw_admin.sites.spec import SiteSpec
from phpclaw_admin.store import edits as stored
from phpclaw_admin.store.database import db
from phpclaw_admin.store.models import SiteEdit
from phpclaw_admin.store.sites import changing_site, get_site, spec_of, write_spec
from phpclaw_admin.tools.approval import Approver
from phpclaw_admin.tools.edits.afterwards import Check, Recorded, Undo
from phpclaw_admin.tools.edits.base import EditTool
from phpclaw_admin.tools.edits.showing import rows_of
from phpclaw_admin.tools.policy import may_edit
from phpclaw_admin.tools.results import Outcome

_LONGEST_SECRET = 500


def grant_edits(name: str, address: str, user: str, secret: str, *, is_exposed: bool = False) -> SiteSpec:
    """Nothing is saved unless the credential works, and the address and the database are one site.

    A secret that `is_exposed` came in an address, which logs keep, and is exchanged for a new one.
    """
    spec, user, secret = _addressed(name, address), user.strip(), "".join(secret.split())
    if spec.kind == "wordpress" and not (user and user.isprintable() and ":" not in user):
        raise InvalidError("Give the name of the WordPress user whose application password this is.", "user")
    if not (0 < len(secret) <= _LONGEST_SECRET and secret.isascii() and secret.isprintable()):
        what = "an application password" if spec.kind == "wordpress" else "an API token"
        raise InvalidError(
            f"Give {what}, which is made in the profile of one of the site's users.", "password"
        )
    spec = replace(spec, api_user=user, api_secret=secret)
    if is_exposed:
        spec = replace(spec, api_secret=WordPressApi(spec).exchange_password())
    try:
        spec = replace(spec, api_user=client_for(spec).verify())
    except SiteError:
        if is_exposed:
            WordPressApi(spec).revoke_password()
        raise
    _save(name, spec.api_url, spec.api_user, spec.api_secret)
    return spec


def withdraw_edits(name: str) -> None:
    _save(name, "", "", "")


def authorization_page(name: str, address: str) -> tuple[str, str]:
    """The address as it is saved, and WordPress's screen for making an application password there."""
    spec = _addressed(name, address)
    if spec.kind != "wordpress":
        raise InvalidError("Joomla has no such screen. Give an API token.")
    return spec.api_url, WordPressApi(spec).authorization_page()


def _addressed(name: str, typed: str) -> SiteSpec:
    spec = spec_of(get_site(name))
    db.session.commit()  # Frees the store's connection before the site is asked.
    if spec.snapshot_at:
        raise InvalidError(f"{spec.name} is a snapshot. Only a live site can be edited.")
    try:
        address, login = parse_address(typed)
    except SiteError:
        message = "Give the https:// address of the site's home page. Plain HTTP is only for this machine."
        raise InvalidError(message, "url") from None
    if login:
        raise InvalidError("Give the address without a user name and password in it.", "url")
    return replace(spec, api_url=address, api_user="", api_secret="")


def _save(name: str, address: str, user: str, secret: str) -> None:
    with changing_site(record := get_site(name)) as current:
        write_spec(record, replace(current, api_url=address, api_user=user, api_secret=secret))


@dataclass(frozen=True)
class Line:
    """One item of an edit, with each field's label and its text before and after."""

    recorded: Recorded
    rows: list[list[str]]
    can_undo: bool


@dataclass(frozen=True)
class Edit:
    """All that one card approved."""

    #: The first of its records, for who made it, when and how.
    record: SiteEdit
    lines: list[Line]

    @property
    def can_undo(self) -> bool:
        return any(line.can_undo for line in self.lines)

    @property
    def is_in_doubt(self) -> bool:
        return any(line.recorded.attempt.state == "unknown" for line in self.lines)

    @property
    def is_undo(self) -> bool:
        return self.lines[0].recorded.attempt.change.undoes is not None


def edits_with_ids(caller: Caller, edit_ids: Sequence[str]) -> dict[str, Edit]:
    """In this order. Those that the caller may not see are left out."""
    records = stored.records_of(edit_ids) if edit_ids and may_edit(caller) else []
    undone, found = stored.undo_states(records), dict[str, Edit]()
    for record in (each for each in records if caller.may_use_site(each.site)):
        attempt = stored.attempt_of(record)
        recorded = Recorded(record.id, record.at.replace(tzinfo=UTC), attempt, undone.get(record.id))
        kind, change = _maker(record).kind_named(record.kind), attempt.change
        rows = rows_of(kind, change.before, attempt.saved or change.after)
        line = Line(recorded, rows, recorded.is_in_force and kind.reversal(change) is not None)
        found.setdefault(record.edit_id, Edit(record, [])).lines.append(line)
    return {edit_id: found[edit_id] for edit_id in edit_ids if edit_id in found}


def find_edit(caller: Caller, edit_id: str) -> Edit:
    edit_id = edit_id.strip().upper()
    if edit_id.isalnum() and (found := edits_with_ids(caller, [edit_id])):
        return found[edit_id]
    raise RefusedError("not_found", "There is no such edit, or it is not open to you.")


def undo_edit(
    caller: Caller, door: Door, edit_id: str, approver: Approver, *, recorded: bool = True
) -> Outcome:
    """It is previewed and approved as any edit is. A look that only previews need not be `recorded`."""
    edit = find_edit(caller, edit_id)
    tool = Undo(_maker(edit.record), [line.recorded for line in reversed(edit.lines)])
    arguments = {"undo": edit.record.edit_id}
    toolbox = open_scope(caller, door, edit.record.site).toolbox(tools=[tool], recorded=recorded)
    return toolbox.run(tool.name, arguments, approver)


def check_edit(caller: Caller, door: Door, edit_id: str) -> Outcome:
    edit = find_edit(caller, edit_id)
    tool = Check(_maker(edit.record), [line.recorded for line in edit.lines])
    arguments = {"edit": edit.record.edit_id}
    return open_scope(caller, door, edit.record.site).toolbox(tools=[tool]).run(tool.name, arguments)


def _maker(record: SiteEdit) -> EditTool:
    tool = tool_named(record.tool)
    assert isinstance(tool, EditTool)
    return tool
