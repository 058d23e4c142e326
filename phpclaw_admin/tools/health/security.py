"""The security check: signs of a break-in in what a site holds now, and in how it has changed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta

from phpclaw_admin.caller import READ_PERSONAL_DATA
from phpclaw_admin.plurals import counted
from phpclaw_admin.sites.dates import date_text
from phpclaw_admin.tools.base import ToolContext
from phpclaw_admin.tools.health import survey_joomla, survey_wordpress
from phpclaw_admin.tools.health.findings import Finding, Item, Sign, Status, digest
from phpclaw_admin.tools.health.markup import host_of
from phpclaw_admin.tools.health.survey import Survey, take_survey
from phpclaw_admin.tools.history import SHOP_SECTIONS, Change, Record, compare, sections_for
from phpclaw_admin.tools.joomla.updates import version_order

#: A new account, or a security change, is a sign for this long.
RECENT = timedelta(days=30)
NOT_RULED_OUT = "Files are not scanned, so a break-in is not ruled out."
#: The same unfamiliar script at the start or end of so many texts was put there by a program.
_SPREAD = 3
_MOST_CHANGES, _MOST_NAMED = 200, 12
_WORST_FIRST = ("problem", "warning", "unknown", "ok")
#: Releases before each of these had their last security fixes by that day.
_SUPPORT_ENDS = {
    "WordPress": {"4.7": date(2025, 7, 31)},
    "Joomla": {
        "4": date(2023, 8, 31), "5": date(2025, 10, 31), "6": date(2027, 10, 31), "7": date(2029, 10, 31),
    },
    "PHP": {
        "8.0": date(2022, 11, 28), "8.1": date(2023, 11, 26), "8.2": date(2025, 12, 31),
        "8.3": date(2026, 12, 31), "8.4": date(2027, 12, 31), "8.5": date(2028, 12, 31),
    },
}  # fmt: skip
#: By section and item: the newest change.
_Changes = Mapping[tuple[str, str], Change]


def survey_site(context: ToolContext) -> Survey:
    cms = survey_joomla if context.site.kind == "joomla" else survey_wordpress
    return take_survey(context, cms.PROBES, cms.SCANS)


def unrecorded_changes(survey: Survey, record: Record | None) -> list[Change]:
    """What has changed since the last reading that was stored."""
    now = survey.context.now.replace(tzinfo=None)
    return compare(record.state, survey.state, record.read_at, now)[0] if record else []


def check(context: ToolContext, survey: Survey | None = None, *, heeds_expected: bool = True) -> Finding:
    survey, history = survey or survey_site(context), context.history
    record = history.record() if history else None
    changes = _recent_changes(survey, record)
    found = [
        *_of_settings(survey, changes),
        *_of_administrators(survey, changes),
        *_of_scripts(survey, changes),
        *_of_passwords(survey, changes),
        *_of_other_changes(survey, changes),
        *_of_versions(survey),
    ]
    found += list(_to_confirm(survey, found))
    expected = record.expected if record and heeds_expected else ()
    signs = [
        replace(sign, status="ok") if sign.stored_key in expected else sign
        for sign in found
        if not sign.requires or context.caller.can(sign.requires)
    ]
    signs.sort(key=lambda sign: _WORST_FIRST.index(sign.status))
    return _summed_up(signs, survey.gaps)


def not_read(gaps: Sequence[str]) -> str:
    return f"The security check could not read: {', '.join(dict.fromkeys(gaps))}."


def _summed_up(signs: Sequence[Sign], gaps: Sequence[str]) -> Finding:
    live = [sign for sign in signs if sign.status != "ok"]
    unread = not_read(gaps) if gaps else ""
    if not live:
        others = " other than those marked as expected" if signs else ""
        sentences = [f"No sign of a break-in was found in the database{others}.", unread, NOT_RULED_OUT]
        return Finding("unknown" if gaps else "ok", " ".join(filter(None, sentences)), 0, signs=signs)
    more = f"And {counted(len(live) - _MOST_NAMED, 'more sign')}." if live[_MOST_NAMED:] else ""
    sentences = [*(sign.summary for sign in live[:_MOST_NAMED]), more, unread]
    return Finding(live[0].status, " ".join(filter(None, sentences)), len(live), signs=signs)


def _recent_changes(survey: Survey, record: Record | None) -> _Changes:
    """The security changes whose outcome still stands."""
    context = survey.context
    if not (context.history and record):
        return {}
    now, sections = context.now.replace(tzinfo=None), sections_for(context.caller)
    stored = context.history.changes(sections, now - RECENT, now + RECENT, _MOST_CHANGES, only_security=True)[
        0
    ]
    fresh = [one for one in unrecorded_changes(survey, record) if one.is_security and one.section in sections]
    newest: dict[tuple[str, str], Change] = {}
    for change in (*reversed(stored), *fresh):
        key = change.section, change.item
        if (earlier := newest.pop(key, None)) and change.section == "users" and change.action == "changed":
            newest[key] = earlier
        elif not (earlier and earlier.old_value and earlier.old_value == change.new_value):
            newest[key] = change
    return dict(sorted(newest.items()))


def _noticed(change: Change) -> Item:
    return Item("First seen", "Not so at the check before", str(date_text(change.at)))


def _is_recent(when: str, context: ToolContext) -> bool:
    return not context.site.is_undated and when >= str(date_text(context.as_of - RECENT))


def _of_settings(survey: Survey, changes: _Changes) -> Iterator[Sign]:
    causes = {
        "registration": ("users_can_register", "default_role"),
        "search_engines": ("blog_public", "robots"),
    }
    for sign in survey.signs:
        names = causes.get(sign.key.partition(":")[0], ())
        told = [changes["settings", name] for name in names if ("settings", name) in changes]
        items = [Item("Changed", change.sentence, str(date_text(change.at))) for change in told]
        yield replace(sign, items=[*sign.items, *items], from_change=bool(told))


def _of_administrators(survey: Survey, changes: _Changes) -> Iterator[Sign]:
    for key, (item, past, is_forged) in survey.administrators.items():
        change, also = changes.get(("users", key)), f" The account {past}." if past else ""
        status: Status = "problem" if is_forged else "warning"
        if change and change.action == "promoted":
            status, summary = (
                "problem",
                f"The existing account {item.name} was promoted to administrator.{also}",
            )
        elif (change and change.action == "added") or _is_recent(item.when, survey.context):
            summary = f"{item.name} is a new administrator.{also}"
        elif past:
            summary = f"The administrator {item.name} may have been promoted: the account {past}."
        else:
            continue
        items = [item, *([_noticed(change)] if change else [])]
        yield Sign(f"administrator:{key}", status, summary, items, bool(change))


def _to_confirm(survey: Survey, found: Sequence[Sign]) -> Iterator[Sign]:
    """A promotion from before the history began may leave no trace, so a problem casts doubt on them all."""
    named = {sign.key for sign in found}
    later = sorted(survey.administrators, key=int)[1:]
    others = [key for key in later if f"administrator:{key}" not in named]
    if others and any(sign.status == "problem" for sign in found):
        items = [survey.administrators[key].item for key in others]
        summary = f"Role changes are not dated, so confirm {counted(len(items), 'more administrator')}."
        yield Sign(f"administrator:{' '.join(others)}:all", "warning", summary, items)


def _of_scripts(survey: Survey, changes: _Changes) -> Iterator[Sign]:
    """Scripts that call no host are many and alike, so each kind of them makes one sign."""
    groups: dict[str, list[str]] = {}
    for key, places in survey.traces.items():
        groups.setdefault(key if places[0][0].host else places[0][0].kind, []).append(key)
    for name, keys in groups.items():
        places = [place for key in keys for place in survey.traces[key]]
        told = [changes["scripts", key] for key in keys if ("scripts", key) in changes]
        trace, items = places[0][0], list(dict.fromkeys(item for _, item in places))
        is_spread = any(sum(one.at_edge for one, _ in survey.traces[key]) >= _SPREAD for key in keys)
        is_planted = any(change.action == "planted" for change in told)
        is_grave = trace.is_hostile or is_spread or is_planted
        summary = f"{trace.label} {'appeared' if told else 'is'} in {_places_in_words(items)}"
        summary += ", with no edit on record." if is_planted else "."
        key = name if trace.host else f"{name}:{digest(' '.join(sorted(keys)))}"
        yield Sign(key, "problem" if is_grave else "warning", summary, items, bool(told))


def _places_in_words(items: Sequence[Item]) -> str:
    kinds = [item.detail.partition(" ")[0] for item in items]
    nouns = [
        kind if kind in ("page", "product", "article", "module", "widget", "option") else "post"
        for kind in kinds
    ]
    return " and ".join(counted(nouns.count(noun), noun) for noun in dict.fromkeys(nouns))


def _of_passwords(survey: Survey, changes: _Changes) -> Iterator[Sign]:
    for key, entry in survey.state["passwords"].entries.items() if "passwords" in survey.state else ():
        change, owner = changes.get(("passwords", key)), survey.administrators.get(key.partition(":")[0])
        if change or _is_recent(entry.when, survey.context):
            link, when = owner.item.link if owner else "", entry.when or str(date_text(change and change.at))
            item = Item(entry.label, f"New {entry.value}", when, link, is_account=True)
            yield Sign(
                f"password:{key}", "warning", f"{entry.label} has a new {entry.value}.", [item], bool(change)
            )


def _of_other_changes(survey: Survey, changes: _Changes) -> Iterator[Sign]:
    for (section, name), change in changes.items():
        key, when = f"{name}:{digest(change.new_value)}", str(date_text(change.at))
        if section == "emails":
            items = [
                Item(change.label, "Changed", when, is_account=name != "site"),
                Item("Before", change.old_value, requires=READ_PERSONAL_DATA),
                Item("Now", change.new_value, requires=READ_PERSONAL_DATA),
            ]
            yield Sign(f"email:{key}", "warning", replace(change, action="withheld").sentence, items, True)
        elif section == "settings" and name in ("home", "siteurl", "live_site"):
            old, new = (host_of(url).removeprefix("www.") for url in (change.old_value, change.new_value))
            items = [Item("Before", change.old_value), Item("Now", change.new_value, when)]
            yield Sign(
                f"address:{key}", "problem" if old and old != new else "warning", change.sentence, items, True
            )
        elif section in SHOP_SECTIONS:
            yield Sign(f"payee:{name}:{change.since}", "warning", change.sentence, [_noticed(change)], True)


def _of_versions(survey: Survey) -> Iterator[Sign]:
    today = survey.context.now.date()
    for name, version, *_ in survey.state["versions"].entries.values() if "versions" in survey.state else ():
        ends = _SUPPORT_ENDS[name].items() if version else ()
        ended = next(
            (day for first, day in ends if version_order(str(version))[0] < version_order(first)[0]), None
        )
        if ended and ended < today:
            item = Item(f"{name} {version}", f"Security fixes ended by {ended:%B %Y}")
            yield Sign(
                f"unsupported:{name}:{ended}",
                "warning",
                f"{name} {version} no longer gets security fixes.",
                [item],
            )
