"""Messages wait here until they are delivered, and their outcome stays.

Each destination's messages are one job, so one worker at a time sends them, and a dead server holds up no
other. A message is marked as sent just after its server has taken it: a crash in between sends it again.
"""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from sqlalchemy import ColumnElement, delete, func, select, update
from sqlalchemy.orm import defer
from ulid import ULID

from phpclaw_admin.caller import CONSOLE, EVERY, Caller
from phpclaw_admin.store.columns import utc_now
from phpclaw_admin.store.database import changed_rows, db
from phpclaw_admin.store.errors import StoreError
from phpclaw_admin.store.models import SiteRecord
from phpclaw_admin.store.vault import vault
from phpclaw_admin.store.watch_models import Delivery, Destination
from phpclaw_admin.watch.jobs import JobKind, may_go_on, retry_delay
from phpclaw_admin.watch.messages import Message
from phpclaw_admin.watch.owners import caller_of, user_id_of
from phpclaw_admin.watch.timing import Timing

if TYPE_CHECKING:
    from phpclaw_admin.watch.sending import Attempt

#: A message is given up when it is this old and has had this many tries.
PATIENCE, FEWEST_TRIES = timedelta(days=1), 5
_PENDING = Delivery.status == "pending"


def enqueue(
    message: Message,
    destination_id: int,
    *,
    owner: Caller,
    site_ids: Collection[int],
    source: str,
    once: str,
) -> Delivery | None:
    """The caller commits. None if the destination is gone, or has had a message for this `once`."""
    row = _row(message, destination_id, owner, site_ids, source, once)
    if row is None or db.session.scalar(select(Delivery.id).where(Delivery.once == row["once"])):
        return None
    sealed = vault().seal({"message": message.tidied().to_json(), "reached": []})
    row |= {"sealed_message": sealed, "next_try_at": utc_now()}
    # Of two workers that get here at once the second fails, and on its next try finds the row.
    db.session.add(delivery := Delivery(**row))
    db.session.flush()
    return delivery


def send_now(
    message: Message, destination_id: int, *, owner: Caller, site_ids: Collection[int], source: str
) -> Delivery:
    """One try, with no retry, for a test. Commits."""
    from phpclaw_admin.watch.sending import send

    if (row := _row(message, destination_id, owner, site_ids, source, str(ULID()))) is None:
        return Delivery(status="cancelled", detail="Its destination was removed.", destination_name="")
    url = vault().unseal(db.session.get_one(Destination, destination_id).sealed_url)
    db.session.commit()
    failure = send(url, message.tidied(), row["once"]).failure
    delivery = Delivery(**row | _ended("failed" if failure else "sent", failure), attempts=1)
    db.session.add(delivery)
    db.session.commit()
    return delivery


def _row(
    message: Message, destination_id: int, owner: Caller, site_ids: Collection[int], source: str, once: str
) -> dict[str, Any] | None:
    if (name := db.session.scalar(select(Destination.name).where(Destination.id == destination_id))) is None:
        return None
    rights = {"capabilities": sorted(owner.capabilities), "tool_groups": sorted(owner.tool_groups)}
    return {
        "source": source,
        "once": hashlib.sha256(f"{destination_id} {once}".encode()).hexdigest(),
        "destination_id": destination_id,
        "destination_name": name,
        "user_id": user_id_of(owner),
        "access": {"sites": sorted(set(site_ids)), **rights},
        "subject": message.tidied().subject,
    }


def history(source: str, limit: int = 20) -> list[Delivery]:
    """The newest first."""
    return _newest(Delivery.source == source, limit)


def sent_to(destination_id: int, limit: int = 20) -> list[Delivery]:
    return _newest(Delivery.destination_id == destination_id, limit)


def _newest(which: ColumnElement[bool], limit: int | None = None) -> list[Delivery]:
    rows = select(Delivery).options(defer(Delivery.sealed_message)).where(which)
    return list(db.session.scalars(rows.order_by(Delivery.id.desc()).limit(limit)))


def latest(sources: Collection[str]) -> dict[str, Delivery]:
    newest = select(func.max(Delivery.id)).where(Delivery.source.in_(sources)).group_by(Delivery.source)
    return {each.source: each for each in _newest(Delivery.id.in_(db.session.scalars(newest).all()))}


def outcomes_since(moment: datetime) -> tuple[int, list[Delivery]]:
    """How many messages have been sent, and those that are still waiting or have been given up."""
    found = _newest(_PENDING | (Delivery.finished_at >= moment))
    troubled = [each for each in found if each.status in ("pending", "failed")]
    return sum(each.status == "sent" for each in found), troubled


def cancel_pending(reason: str, **which: object) -> None:
    """`which` is a `source` or a `destination_id`. The caller commits."""
    changed_rows(update(Delivery).where(_PENDING).filter_by(**which).values(_ended("cancelled", reason)))


def prune_deliveries(cutoff: datetime) -> None:
    changed_rows(delete(Delivery).where(Delivery.created_at < cutoff, ~_PENDING))
    db.session.commit()


def hurry() -> None:
    """Make every waiting message due."""
    changed_rows(update(Delivery).where(_PENDING).values(next_try_at=utc_now()))
    db.session.commit()


@dataclass(frozen=True)
class _AtOnce:
    def first(self, now: datetime) -> datetime:
        return now

    def after(self, moment: datetime) -> datetime:
        return moment + timedelta(seconds=1)


def _plans() -> dict[str, Timing]:
    due = select(Delivery.destination_id).where(_PENDING, Delivery.next_try_at <= utc_now()).distinct()
    return {str(number or 0): _AtOnce() for number in db.session.scalars(due)}


def _deliver_all(key: str, due: datetime) -> None:
    waiting = select(Delivery.id, Delivery.source, Delivery.next_try_at)
    waiting = waiting.where(_PENDING, Delivery.destination_id == (int(key) or None)).order_by(Delivery.id)
    #: Each source's messages arrive in order, so that an end never comes before its start.
    held_up: dict[str, datetime] = {}
    dead: Attempt | None = None
    for number, source, next_try_at in db.session.execute(waiting).all():
        if source in held_up:
            _record(number, {"next_try_at": held_up[source]})
        elif next_try_at and next_try_at > utc_now():
            held_up[source] = next_try_at
        else:
            db.session.commit()
            if not may_go_on():
                return
            attempt, retry_at = _deliver(number, dead)
            dead = attempt if attempt and attempt.found_nobody_there else dead
            if retry_at:
                held_up[source] = retry_at


def _deliver(number: int, dead: "Attempt | None") -> "tuple[Attempt | None, datetime | None]":
    """Returns the try, and the time of the next. A server just found `dead` is not waited for again."""
    from phpclaw_admin.watch.sending import Attempt, send

    delivery = db.session.get(Delivery, number, populate_existing=True)
    if delivery is None or delivery.sealed_message is None:
        return None, None
    destination = db.session.get(Destination, delivery.destination_id or 0, populate_existing=True)
    if destination is None or not _is_still_allowed(delivery):
        reason = "Its owner's access has ended." if destination else "Its destination was removed."
        _record(number, _ended("cancelled", reason))
        return None, None
    attempts, age = delivery.attempts + 1, utc_now() - delivery.created_at
    occasion = hashlib.sha256(f"{delivery.once} {delivery.created_at}".encode()).hexdigest()
    try:
        url, kept = vault().unseal(destination.sealed_url), vault().unseal(delivery.sealed_message)
    except StoreError as error:
        _record(number, {"detail": str(error)})
        raise
    db.session.commit()
    if dead:
        attempt = Attempt(kept["reached"], dead.failure)
    else:
        attempt = send(url, Message.from_json(kept["message"]), occasion, kept["reached"])
    if not attempt.failure:
        outcome = _ended("sent", "")
    elif age > PATIENCE and attempts >= FEWEST_TRIES:
        outcome = _ended("failed", attempt.failure)
    else:
        outcome = {
            "detail": attempt.failure,
            "next_try_at": utc_now() + timedelta(seconds=retry_delay(attempts)),
            "sealed_message": vault().seal(kept | {"reached": attempt.reached}),
        }
    _record(number, outcome | {"attempts": attempts})
    return attempt, outcome["next_try_at"]


def _is_still_allowed(delivery: Delivery) -> bool:
    """Whether its owner could still read all that they could when it was made."""
    had = delivery.access
    if (owner := caller_of(delivery.user_id) if delivery.user_id else CONSOLE) is None:
        return False
    sites = db.session.scalars(select(SiteRecord.name).where(SiteRecord.id.in_(had["sites"]))).all()
    return (
        len(sites) == len(had["sites"])
        and all(map(owner.may_use_site, sites))
        and owner.capabilities.issuperset(had["capabilities"])
        and (EVERY in owner.tool_groups or owner.tool_groups.issuperset(had["tool_groups"]))
    )


def _ended(status: str, detail: str) -> dict[str, Any]:
    gone = {"sealed_message": None, "next_try_at": None}
    return {"status": status, "detail": detail, "finished_at": utc_now()} | gone


def _record(number: int, values: dict[str, Any]) -> None:
    """What was cancelled meanwhile stays so, unless it has in fact gone out."""
    which = [] if values.get("status") == "sent" else [_PENDING]
    changed_rows(update(Delivery).where(Delivery.id == number, *which).values(values))
    db.session.commit()


JOB = JobKind("delivery", _plans, _deliver_all, at_once=3, runs_early=True)
