"""An alert or a report runs with its owner's access as it is then."""

from phpclaw_admin.caller import USE_CHAT, Caller
from phpclaw_admin.store.database import db
from phpclaw_admin.store.models import User
from phpclaw_admin.store.users import caller_for


def caller_of(user_id: int) -> Caller | None:
    """None if the user is gone or disabled, or their role no longer allows tools."""
    db.session.flush()
    db.session.expire_all()
    user = db.session.get(User, user_id)
    return caller if user and (caller := caller_for(user)).can(USE_CHAT) else None


def user_id_of(caller: Caller) -> int | None:
    """None for the console itself, and for a site's own user."""
    kind, _, number = caller.id.partition(":")
    return int(number) if kind == "user" else None
