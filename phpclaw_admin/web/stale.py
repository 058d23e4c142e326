"""A form that was opened before someone else's change must not undo that change."""

import json
from collections.abc import Collection, Mapping

from flask import abort, request
from flask_babel import gettext as _

from phpclaw_admin.web.forms import Errors

#: A form's values by field: text, or a sorted list for a group of checkboxes.
Values = Mapping[str, str | list[str]]


class StaleFormError(Exception):
    """`merged` is what is saved now, with the user's own changes on top, for them to look over."""

    def __init__(self, merged: Values, errors: Errors) -> None:
        super().__init__(errors[""])
        self.merged, self.errors = merged, errors


def typed_values(saved: Values) -> Values:
    """What the request holds for the fields of `saved`."""
    form = request.form
    return {
        name: sorted(set(form.getlist(name))) if isinstance(value, list) else form.get(name, "").strip()
        for name, value in saved.items()
    }


def refuse_if_stale(saved: Values) -> None:
    """The form's `seen` field holds the values that it opened with."""
    seen, typed = _seen(saved), typed_values(saved)
    if saved in (seen, typed):
        return
    merged = dict(saved)
    errors = {
        "": _(
            "Nothing was saved, because this was changed elsewhere after you opened the page. "
            "The form now shows that change together with yours. Check it, then save again."
        )
    }
    for name, theirs in saved.items():
        before, mine = seen[name], typed[name]
        if isinstance(theirs, list):
            merged[name] = _with_my_changes(theirs, before, mine)
        elif mine != before:
            merged[name] = mine
            if theirs not in (before, mine):
                errors[name] = _("Meanwhile this was changed to “%(value)s”.", value=theirs)
    raise StaleFormError(merged, errors)


def _with_my_changes(theirs: Collection[str], before: Collection[str], mine: Collection[str]) -> list[str]:
    removed, added = set(before) - set(mine), set(mine) - set(before)
    return sorted(set(theirs) - removed | added)


def _seen(saved: Values) -> Values:
    try:
        seen = json.loads(request.form.get("seen") or json.dumps(saved))
        return {
            name: sorted(map(str, seen[name])) if isinstance(value, list) else str(seen[name])
            for name, value in saved.items()
        }
    except (ValueError, TypeError, KeyError):
        abort(400)
