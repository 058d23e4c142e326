"""Making, changing and removing alerts."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import delete, select
from sqlalchemy.exc import IntegrityError

from phpclaw_admin.caller import USE_CHAT, Caller
from phpclaw_admin.errors import InvalidError, RefusedError
from phpclaw_admin.settings.in_force import settings_for
from phpclaw_admin.store.database import changed_rows, db
from phpclaw_admin.store.models import SiteRecord, User
from phpclaw_admin.store.sites import list_sites
from phpclaw_admin.store.users import caller_for
from phpclaw_admin.store.watch_models import Alert, AlertState, Delivery
from phpclaw_admin.watch import jobs, outbox
from phpclaw_admin.watch.conditions import KINDS, QUESTION
from phpclaw_admin.watch.destinations import checked_name
from phpclaw_admin.watch.findings import Access
from phpclaw_admin.watch.messages import Message, link_to
from phpclaw_admin.watch.owners import caller_of, user_id_of
from phpclaw_admin.watch.telling import may_hear

MOST_ALERTS = 500


def source_of(alert: Alert) -> str:
    return f"alert:{alert.id}"


def alerts_of(caller: Caller) -> list[Alert]:
    """Those who manage the console have everyone's."""
    every = select(Alert).order_by(Alert.name, Alert.id)
    return list(
        db.session.scalars(every if caller.manages_console else every.filter_by(user_id=user_id_of(caller)))
    )


def open_alert(caller: Caller, alert_id: int) -> Alert:
    if found := next((alert for alert in alerts_of(caller) if alert.id == alert_id), None):
        return found
    raise RefusedError("not_found", "There is no such alert.")


def check_alert(alert: Alert, name: str, owner: User, site: SiteRecord | None, kinds: Collection[str]) -> str:
    """Returns the name as it will be stored. With no `site` it is about each of the owner's."""
    name, caller = checked_name(name, 60), caller_for(owner)
    others = [
        each for each in db.session.scalars(select(Alert).filter_by(user_id=owner.id)) if each is not alert
    ]
    if any(each.name.casefold() == name.casefold() for each in others):
        raise InvalidError(f"{owner.username} already has an alert {name}.", "name")
    if len(others) >= MOST_ALERTS:
        raise InvalidError(f"A user can have {MOST_ALERTS} alerts at most.", "name")
    if not caller.can(USE_CHAT):
        why = "is disabled" if owner.disabled else "has a role that does not allow chat or tools"
        raise InvalidError(f"{owner.username} {why}, and so cannot own an alert.", "owner")
    if site and not caller.may_use_site(site.name):
        raise InvalidError(f"{owner.username} has no access to the site {site.name}.", "site")
    if not kinds or not set(kinds) <= KINDS.keys():
        raise InvalidError("Choose at least one thing to be told of.", "kinds")
    return name


def save_alert(
    alert: Alert,
    name: str,
    owner: User,
    site: SiteRecord | None,
    kinds: Collection[str],
    destination_id: int,
    question: dict[str, Any] | None = None,
) -> Alert:
    """Any change but of its name starts it afresh, with a summary."""
    alert.name = check_alert(alert, name, owner, site, kinds)
    values = {
        "user_id": owner.id,
        "site_id": site and site.id,
        "destination_id": destination_id,
        "kinds": [kind for kind in KINDS if kind in kinds],
        "question": question if QUESTION in kinds else None,
    }
    is_changed = any(getattr(alert, key) != value for key, value in values.items())
    try:
        for key, value in values.items():
            setattr(alert, key, value)
        db.session.add(alert)
        db.session.flush()
        if is_changed:
            _start_afresh(alert, "Its alert was changed.")
        db.session.commit()
    except IntegrityError:
        db.session.rollback()
        raise InvalidError(
            "Nothing was saved: that name was just taken, or a choice was just removed."
        ) from None
    return alert


def set_paused(alert: Alert, paused: bool) -> None:
    if alert.paused != paused:
        alert.paused = paused
        _start_afresh(alert, "Its alert was paused.")
    db.session.commit()


def remove_alert(alert: Alert) -> None:
    changed_rows(delete(Delivery).where(Delivery.source == source_of(alert)))
    changed_rows(delete(Alert).where(Alert.id == alert.id))
    db.session.commit()


def _start_afresh(alert: Alert, reason: str) -> None:
    outbox.cancel_pending(reason, source=source_of(alert))
    changed_rows(delete(AlertState).where(AlertState.alert_id == alert.id))
    if not alert.paused:
        jobs.make_due("check", [str(site.id) for site in sites_of(alert)])


def sites_of(alert: Alert) -> list[SiteRecord]:
    """Those that it is about, as far as its owner has them now."""
    owner = caller_for(db.session.get_one(User, alert.user_id))
    about = [db.session.get_one(SiteRecord, alert.site_id)] if alert.site_id else list_sites()
    return [site for site in about if owner.can(USE_CHAT) and owner.may_use_site(site.name)]


def standing_of(alert: Alert, watched: Collection[int]) -> str:
    """`on`, or why it tells nothing: `paused`, `no destination`, `no access` or `site not watched`."""
    if alert.paused:
        return "paused"
    if alert.destination_id is None:
        return "no destination"
    if not (sites := sites_of(alert)):
        return "no access"
    return "on" if any(site.id in watched for site in sites) else "site not watched"


def unheard_kinds(alert: Alert) -> list[str]:
    """Those of which its owner's role, or a deny list, keeps some or all from it."""
    owner, sites = caller_for(db.session.get_one(User, alert.user_id)), sites_of(alert)
    access = Access(owner, settings_for(sites[0].name) if len(sites) == 1 else settings_for())
    return [kind for kind in alert.kinds if sites and not may_hear(access, KINDS[kind].needs)]


def send_test(alert: Alert) -> Delivery:
    if alert.destination_id is None:
        raise InvalidError("This alert has no destination.")
    if (owner := caller_of(alert.user_id)) is None or not (sites := sites_of(alert)):
        raise InvalidError("This alert sends nothing, because its owner's access has ended.")
    about = sites[0].name if alert.site_id else f"each site of {owner.name}"
    kinds = ", ".join(KINDS[kind].label.lower() for kind in alert.kinds)
    text = f"This is a test of the alert “{alert.name}”, which watches {about} for: {kinds}."
    message = Message(f"Test of the alert {alert.name}", text, link=link_to(f"/alerts/{alert.id}"))
    return outbox.send_now(message, alert.destination_id, owner=owner, site_ids=[], source=source_of(alert))
