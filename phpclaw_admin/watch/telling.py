"""After each check of a site, its alerts tell what has started and what has ended since the last."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from urllib.parse import quote

from flask import render_template
from sqlalchemy import delete, func, or_, select, update
from sqlalchemy.exc import IntegrityError
from ulid import ULID

from phpclaw_admin.caller import Caller
from phpclaw_admin.calls.scope import Scope, open_scope
from phpclaw_admin.store.columns import utc_now
from phpclaw_admin.store.database import changed_rows, db
from phpclaw_admin.store.models import SiteRecord
from phpclaw_admin.store.site_history import SiteChange
from phpclaw_admin.store.watch_models import Alert, AlertState
from phpclaw_admin.tools.health.security import RECENT
from phpclaw_admin.tools.history import Change
from phpclaw_admin.watch import outbox
from phpclaw_admin.watch.conditions import (
    FAILED_PAYMENTS,
    KINDS,
    LOW_STOCK,
    NO_ORDERS,
    PROBLEM,
    QUESTION,
    SECURITY,
    UNREACHABLE,
    Condition,
    Conditions,
    Observation,
)
from phpclaw_admin.watch.findings import Access, Reading, Report, changes_for, reading_for
from phpclaw_admin.watch.messages import Message, link_to, one_line
from phpclaw_admin.watch.owners import caller_of

#: Of one kind, in one message.
_MOST_LINES = 25
_LONGEST_LINE = 500
#: Signs that are about something new. That one has gone does not mean that it was put right.
_FADING = re.compile("security:(administrator|password|email|address|payee):")


@dataclass
class News:
    started: list[Condition] = field(default_factory=list)
    #: Security changes that raised no sign. They have no end.
    changes: list[str] = field(default_factory=list)
    ended: list[Condition] = field(default_factory=list)


def alerts_for(site_id: int) -> list[int]:
    """The ids of those that may be about the site."""
    about = or_(Alert.site_id == site_id, Alert.site_id.is_(None))
    wanted = select(Alert.id).where(about, ~Alert.paused, Alert.destination_id.is_not(None))
    return list(db.session.scalars(wanted.order_by(Alert.id)))


def told_in(state: AlertState | None, access: Access) -> dict[str, Condition]:
    """What a reader may no longer see is left out, and so never said to have ended."""
    told = {key: Condition(**each) for key, each in (state.told if state else {}).items()}
    return {key: each for key, each in told.items() if may_hear(access, each.needs)}


def may_hear(access: Access, needs: Sequence[str]) -> bool:
    return not needs or access.allows(needs[0], needs[1], needs[2:])


def tell(alert_id: int, site_id: int, now: datetime | None = None) -> None:
    """The message and what was told are saved together, so a crash neither loses nor repeats it. Commits."""
    now, this = now or utc_now(), (AlertState.alert_id == alert_id, AlertState.site_id == site_id)
    db.session.expire_all()
    alert, site = db.session.get(Alert, alert_id), db.session.get(SiteRecord, site_id)
    owner = caller_of(alert.user_id) if alert else None
    if not (alert and site and owner and owner.may_use_site(site.name) and alert.destination_id):
        changed_rows(delete(AlertState).where(*this))
        db.session.commit()
        return
    state = db.session.scalar(select(AlertState).where(*this))
    # The tools expire the session's rows, and these must stay as they are now.
    for row in filter(None, (alert, site, state)):
        db.session.refresh(row)
        db.session.expunge(row)
    if (reading := reading_for(owner, site_id)) is None:
        return
    changes, change_id = _changes(alert, owner, site_id, state)
    scope = open_scope(owner, "watch", site.name)
    access = Access(owner, scope.settings)
    told = told_in(state, access)
    news, lasting = _compare(told, _observe(alert, scope, access, reading, told, now), now)
    new_signs = [each for each in reading.findings if each.from_change and f"check:{each.key}" not in told]
    news.changes = [each.sentence for each in changes if not any(_restates(sign, each) for sign in new_signs)]
    if not scope.stores_messages:
        lasting = {
            key: replace(each, text=f"{KINDS[each.kind].label}.", ending="") for key, each in lasting.items()
        }
    values = {
        "told": {key: asdict(each) for key, each in lasting.items()},
        "change_id": change_id,
        "read_at": now,
    }
    try:
        if state is None:
            db.session.add(AlertState(alert_id=alert_id, site_id=site_id, **values))
            db.session.flush()
        else:
            unchanged = update(AlertState).where(*this, AlertState.revision == state.revision)
            if not changed_rows(unchanged.values(revision=state.revision + 1, **values)):
                news = News()
        if news != News():
            message = _message(alert.name, site.name, news, now, is_first=state is None)
            how = {"source": f"alert:{alert_id}", "once": str(ULID())}
            outbox.enqueue(message, alert.destination_id, owner=owner, site_ids=[site_id], **how)
        db.session.commit()
    except IntegrityError:
        # Another reading came first, or the alert or the site has just been removed.
        db.session.rollback()


def _observe(
    alert: Alert, scope: Scope, access: Access, reading: Reading, told: Conditions, now: datetime
) -> Observation:
    seen = Observation(settled={UNREACHABLE})
    if reading.error:
        text = f"The site could not be read. {reading.error}"
        seen.found[UNREACHABLE] = Condition(UNREACHABLE, UNREACHABLE, text, "The site answers again.")
    else:
        _observe_findings(seen, alert.kinds, reading, told)
        audible = [kind for kind in alert.kinds if may_hear(access, KINDS[kind].needs)]
        if {FAILED_PAYMENTS, NO_ORDERS, LOW_STOCK}.intersection(audible):
            from phpclaw_admin.watch.shop_conditions import observe_orders, observe_stock

            if FAILED_PAYMENTS in audible or NO_ORDERS in audible:
                observe_orders(seen, scope, told, now)
            if LOW_STOCK in audible:
                observe_stock(seen, scope)
        if QUESTION in audible and alert.question:
            from phpclaw_admin.watch.questions import Rule, observe_question

            observe_question(seen, Rule(**alert.question), scope.caller, scope.site)
    seen.found = {key: each for key, each in seen.found.items() if each.kind in alert.kinds}
    return seen


def _observe_findings(seen: Observation, kinds: Sequence[str], reading: Reading, told: Conditions) -> None:
    unknown = {each.check for each in reading.findings if each.status == "unknown"}
    seen.settled |= {f"check:{each.check}" for each in reading.findings if each.check not in unknown}
    for each in reading.findings:
        key, is_sign = f"check:{each.key}", each.check == SECURITY and SECURITY in kinds
        if each.expected_by and key in told:
            seen.endings[key] = f"Marked as expected: {each.summary}"
        elif each.status == "problem" or (is_sign and each.status == "warning"):
            seen.found[key] = Condition(
                SECURITY if is_sign else PROBLEM,
                f"check:{each.check}",
                each.summary,
                f"Undone, or now over {RECENT.days} days old: {each.summary}"
                if _FADING.match(each.key)
                else "",
                level=1 + (each.status == "problem"),
                needs=(each.tool, each.group, *each.requires),
            )


def _restates(sign: Report, change: Change) -> bool:
    """A change that has raised a sign is told as that sign, which can later be said to have ended."""
    is_raised = sign.status in ("problem", "warning")
    return is_raised and (
        change.label in sign.summary or any(change.sentence == each.detail for each in sign.items)
    )


def _compare(told: Conditions, seen: Observation, now: datetime) -> tuple[News, dict[str, Condition]]:
    """The news, and what is then so."""
    news, lasting = News(), dict(told)
    for key, found in seen.found.items():
        before = told.get(key) or replace(found, level=0, since=now.isoformat())
        if found.level > before.level:
            news.started.append(found)
        text, level = one_line(found.text, _LONGEST_LINE), max(before.level, found.level)
        lasting[key] = replace(found, text=text, level=level, since=before.since)
    for key, before in told.items():
        if key not in seen.found and before.part in seen.settled:
            del lasting[key]
            ending = seen.endings.get(key) or before.ending or f"No longer so: {before.text}"
            news.ended.append(replace(before, text=ending))
    return news, lasting


def _changes(alert: Alert, owner: Caller, site_id: int, state: AlertState | None) -> tuple[list[Change], int]:
    """The security changes to tell, and the newest change that there is."""
    after = state.change_id if state else 0
    newest = db.session.scalar(select(func.max(SiteChange.id)).where(SiteChange.site_id == site_id)) or after
    changes = changes_for(owner, site_id, after) if SECURITY in alert.kinds else []
    new = (each for each in changes if each.id <= newest and (state or each.at >= alert.created_at))
    return [each for each in new if each.is_security], newest


def _message(alert: str, site: str, news: News, now: datetime, *, is_first: bool) -> Message:
    """Its subject holds nothing that the site wrote."""
    sections: list[tuple[str, str, list[str]]] = []
    for name, kind in KINDS.items():
        if lines := [each.text for each in news.started if each.kind == name]:
            sections.append(
                ("error" if name in (UNREACHABLE, PROBLEM, SECURITY) else "warning", kind.label, lines)
            )
        if name == SECURITY and news.changes:
            sections.append(("error", "Security changes", news.changes))
    about = dict.fromkeys(label.removesuffix(" changes").lower() for _, label, _ in sections)
    ended = dict.fromkeys(KINDS[each.kind].label.lower() for each in news.ended)
    headlines = [
        f"{word}: {', '.join(kinds)}" for word, kinds in (("Alert", about), ("Ended", ended)) if kinds
    ]
    if news.ended:
        sections.append(("success", "Ended", [each.text for each in news.ended]))
    sections = [(tone, label, _some(lines)) for tone, label, lines in sections]
    lead = (
        f"What is already so on {site}, at this alert's first reading."
        if is_first
        else f"New on {site}, since the check before."
    )
    foot = f"Checked {now:%Y-%m-%d %H:%M} UTC, for the alert “{alert}”."
    parts = ("\n".join((label, *(f"- {line}" for line in lines))) for _, label, lines in sections)
    subject, link = f"[{site}] {'. '.join(headlines)}", link_to(f"/overview/{quote(site)}")
    html = render_template("alerts/mail.html", site=site, lead=lead, sections=sections, foot=foot, link=link)
    return Message(subject, "\n\n".join((lead, *parts, foot)), html, link=link)


def _some(lines: Sequence[str]) -> list[str]:
    more = [f"And {len(lines) - _MOST_LINES:,} more."] if len(lines) > _MOST_LINES else []
    return [*(one_line(line, _LONGEST_LINE) for line in lines[:_MOST_LINES]), *more]
