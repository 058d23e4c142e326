"""Who may open a page. A stranger is sent to sign in; a user without the right gets 403."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from flask import abort
from flask_login import current_user

from phpclaw_admin.caller import USE_ADMIN_CHAT, USE_CHAT, Caller
from phpclaw_admin.store.models import User

P = ParamSpec("P")
R = TypeVar("R")
Rule = Callable[[Caller], bool]


def current_caller() -> Caller:
    caller: Caller = current_user.caller
    return caller


def current_account() -> User:
    user: User = current_user.record
    return user


def anyone(caller: Caller) -> bool:
    return True


def may_chat(caller: Caller) -> bool:
    return caller.can(USE_CHAT)


def may_configure(caller: Caller) -> bool:
    """Without all sites, that means the overrides of one's own sites."""
    return caller.can(USE_ADMIN_CHAT) and bool(caller.sites)


def is_manager(caller: Caller) -> bool:
    return caller.manages_console


def requires(rule: Rule) -> Callable[[Callable[P, R]], Callable[P, R]]:
    def decorate(view: Callable[P, R]) -> Callable[P, R]:
        @wraps(view)
        def guarded(*args: P.args, **kwargs: P.kwargs) -> R:
            if not current_user.is_authenticated:
                abort(401)
            if not rule(current_caller()):
                abort(403)
            return view(*args, **kwargs)

        return guarded

    return decorate


signed_in = requires(anyone)
needs_chat = requires(may_chat)
manages_console = requires(is_manager)
