"""Make one approved change once: read again, record, write, and read back what the site really saved."""

from dataclasses import replace

from phpclaw_admin.sites.api.client import NoAnswerError
from phpclaw_admin.sites.errors import SiteError
from phpclaw_admin.tools.base import ToolContext
from phpclaw_admin.tools.edits.items import Change, ItemKind
from phpclaw_admin.tools.edits.journal import Attempt
from phpclaw_admin.tools.results import ToolError


def write_once(
    kind: ItemKind, change: Change, edit_id: str, tool: str, context: ToolContext
) -> tuple[Attempt, SiteError | None]:
    """Return what became of it, and the request's error. If this raises, nothing was sent or recorded."""
    assert context.approved and context.journal
    item = kind.read(change.id, context) if change.id else None
    if change.id and (item is None or kind.version(item, change.after) != change.version):
        raise ToolError("CHANGED", "It changed after the preview. Ask again to see it as it is now.")
    known = [] if item else sorted(kind.lookalikes(change.after, context))
    kept = replace(change, notes=replace(change.notes, about=""))
    untouched = kind.untouched(item, change.after) if item else {}
    attempt, failure = Attempt(kept, item_id=change.id, lookalikes=known, untouched=untouched), None
    # The site's database must not wait while its PHP works.
    context.db.close()
    number = context.journal.begin(edit_id, tool, attempt)
    if number is None:
        raise ToolError("CHANGED", "It has already been undone.")
    try:
        if item:
            kind.write(item, change.after, context)
        else:
            attempt = replace(attempt, item_id=kind.create(change.after, context))
    except SiteError as error:
        failure = error
    except (LookupError, TypeError):
        failure = NoAnswerError("The site's answer made no sense.")
    is_over = not isinstance(failure, NoAnswerError)
    attempt = replace(attempt, message=str(failure or ""))
    try:
        attempt = read_back(kind, attempt, context, is_over=is_over)
    except (LookupError, TypeError):
        attempt = replace(attempt, message="The site's answer made no sense, so it could not be read back.")
    except (SiteError, ToolError) as error:
        if failure and is_over and _was_turned_away(failure):
            attempt = replace(attempt, state="failed")
        else:
            attempt = replace(attempt, message=f"{attempt.message or error} It could not be read back.")
        failure = failure or (error if isinstance(error, SiteError) else None)
    context.journal.finish(number, attempt)
    return attempt, failure


def read_back(kind: ItemKind, attempt: Attempt, context: ToolContext, *, is_over: bool) -> Attempt:
    """Judge a write by what the site has now. Unless it `is_over`, no sign of it is no proof of failure."""
    change, item_id = attempt.change, attempt.item_id
    if not item_id:
        new = set(kind.lookalikes(change.after, context)).difference(attempt.lookalikes)
        if len(new) > 1:
            return replace(attempt, message="Several new items look like this one.")
        item_id = new.pop() if new else ""
    item = kind.read(item_id, context) if item_id else None
    if item_id and item is None:
        return replace(attempt, message="The site no longer has this item.")
    saved = {name: item.values.get(name) for name in change.after} if item else {}
    if item is None or saved == change.before:
        unchanged = attempt.message or "The site accepted the request, but changed nothing."
        return replace(attempt, state="failed" if is_over else "unknown", message=unchanged)
    is_exact = all(kind.agrees(name, change.after[name], value) for name, value in saved.items())
    if change.id and not (is_exact or is_over):
        return attempt
    version = kind.version(item, change.after)
    done = replace(attempt, item_id=item_id, saved=saved, version=version)
    now = kind.untouched(item, change.after)
    if also := [name for name, digest in attempt.untouched.items() if now[name] != digest]:
        return replace(done, state="altered", message=f"The site also changed its {' and '.join(also)}.")
    return replace(done, state="saved" if is_exact else "altered")


def _was_turned_away(error: SiteError) -> bool:
    return error.code in ("CREDENTIAL_REFUSED", "SITE_UNAVAILABLE")
