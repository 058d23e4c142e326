"""Where messages go. An address is a secret: once saved, only its service and its name are ever shown."""

from sqlalchemy import delete, select
from sqlalchemy.exc import IntegrityError

from phpclaw_admin.caller import Caller
from phpclaw_admin.errors import InvalidError, RefusedError
from phpclaw_admin.store.database import changed_rows, db
from phpclaw_admin.store.vault import vault
from phpclaw_admin.store.watch_models import Destination
from phpclaw_admin.watch.outbox import cancel_pending
from phpclaw_admin.watch.owners import user_id_of


def usable_by(caller: Caller) -> list[Destination]:
    """One client must not learn of another's destination, nor send to it."""
    every = select(Destination).order_by(Destination.name)
    if caller.manages_console:
        return list(db.session.scalars(every))
    return list(db.session.scalars(every.where(Destination.user_id == (user_id_of(caller) or 0))))


def open_destination(caller: Caller, destination_id: int) -> Destination:
    if found := next((each for each in usable_by(caller) if each.id == destination_id), None):
        return found
    raise RefusedError("not_found", "There is no such destination.")


def find_destination(name: str) -> Destination | None:
    wanted = " ".join(name.split()).casefold()
    return next(
        (each for each in db.session.scalars(select(Destination)) if each.name.casefold() == wanted), None
    )


def checked_name(name: str, longest: int) -> str:
    name = " ".join(name.split())
    if not 0 < len(name) <= longest or not name.isprintable():
        raise InvalidError(f"A name is one line of 1 to {longest} characters.", "name")
    if "://" in name:
        raise InvalidError("A name is shown to others, so it cannot be an address.", "name")
    return name


def add_destination(name: str, url: str, user_id: int | None = None) -> Destination:
    """`user_id` is who may choose it, besides those who manage the console."""
    return save_destination(Destination(), name, url, user_id)


def save_destination(destination: Destination, name: str, url: str, user_id: int | None) -> Destination:
    """With no `url`, one that exists keeps its address."""
    from phpclaw_admin.watch.services import open_address

    name, url = checked_name(name, 80), url.strip()
    taken = InvalidError(f"There is already a destination {name}.", "name")
    if find_destination(name) not in (None, destination):
        raise taken
    if url or destination.id is None:
        destination.service, destination.sealed_url = open_address(url)[0], vault().seal(url)
    destination.name, destination.user_id = name, user_id
    db.session.add(destination)
    try:
        db.session.commit()
    except IntegrityError:
        db.session.rollback()
        raise taken from None
    return destination


def destination_for(url: str, name: str, user_id: int | None) -> Destination:
    """The user's destination with this address; or else a new one, with `name` or one like it."""
    for each in db.session.scalars(select(Destination).where(Destination.user_id == user_id)):
        if vault().unseal(each.sealed_url) == url.strip():
            return each
    names = (f"{name} {number}" if number > 1 else name for number in range(1, 10_000))
    return add_destination(next(each for each in names if not find_destination(each)), url, user_id)


def remove_destination(destination: Destination) -> None:
    cancel_pending("Its destination was removed.", destination_id=destination.id)
    changed_rows(delete(Destination).where(Destination.id == destination.id))
    db.session.commit()
