"""Session cookies, and the CSRF tokens that go with them."""

import hmac
import secrets
import time
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

from flask import Flask, request, session
from flask.sessions import SecureCookieSessionInterface
from flask_login import LoginManager, current_user, login_user, logout_user
from flask_wtf import CSRFProtect

from phpclaw_admin.caller import Caller
from phpclaw_admin.store.database import db, side_engine
from phpclaw_admin.store.models import User
from phpclaw_admin.store.shared import StoreState
from phpclaw_admin.store.users import caller_for
from phpclaw_admin.store.vault import vault

LIFETIME = timedelta(days=14)
#: From the password to the code. It allows for installing an authenticator app.
SECOND_STEP = timedelta(minutes=15)


@dataclass
class SignedIn:
    """What Flask-Login's `current_user` is."""

    record: User
    #: The user's id and session stamp, the time of signing in, and a part that names this session alone.
    ticket: str

    is_authenticated = is_active = True
    is_anonymous = False

    def get_id(self) -> str:
        return self.ticket

    @cached_property
    def caller(self) -> Caller:
        return caller_for(self.record)


class _Cookies(SecureCookieSessionInterface):
    def get_cookie_secure(self, app: Flask) -> bool:
        return request.is_secure

    def get_cookie_path(self, app: Flask) -> str:
        return request.script_root or "/"


def init_app(app: Flask) -> None:
    with app.app_context():
        app.secret_key = vault().session_key()
    app.session_interface = _Cookies()
    app.config.update(
        SESSION_COOKIE_NAME="phpclaw_session",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_REFRESH_EACH_REQUEST=False,
        PERMANENT_SESSION_LIFETIME=LIFETIME,
        # A token lasts as long as its session, so that a page left open overnight still works.
        WTF_CSRF_TIME_LIMIT=None,
        # Comparing Referer with Host fails behind a proxy that rewrites Host. The token is the check.
        WTF_CSRF_SSL_STRICT=False,
    )
    CSRFProtect(app)
    # The context processor would read the store for every template, error pages included.
    manager = LoginManager(app, add_context_processor=False)
    manager.session_protection = None
    manager.user_loader(_resume)


def start_session(user: User) -> None:
    session.clear()
    session.permanent = True
    login_user(SignedIn(user, _new_ticket(user)))


def await_second_factor(user: User) -> None:
    """Flask-Login is told nothing, so to every other route this is still a stranger."""
    session.clear()
    session["password_of"] = _new_ticket(user)


def half_signed_in() -> User | None:
    """Who has given their password, and owes a second factor."""
    ticket = session.get("password_of")
    user = _holder_of(ticket, SECOND_STEP) if ticket else None
    return user if user and (user.has_second_factor or user.lacks_second_factor) else None


def end_session() -> None:
    """Recorded in the store, so that a copy of the cookie stops working too."""
    if current_user.is_authenticated:
        StoreState(side_engine()).set(f"ended:{current_user.ticket}", "1", int(LIFETIME.total_seconds()))
    logout_user()
    session.clear()


def _new_ticket(user: User) -> str:
    return f"{user.id}:{user.session_stamp}:{int(time.time())}:{secrets.token_hex(8)}"


def _resume(ticket: str) -> SignedIn | None:
    """Switching a second factor on changes the stamp, so no session that a password alone began is left."""
    user = None if StoreState(side_engine()).get(f"ended:{ticket}") else _holder_of(ticket, LIFETIME)
    return SignedIn(user, ticket) if user and not user.lacks_second_factor else None


def _holder_of(ticket: str, lifetime: timedelta) -> User | None:
    user_id, stamp, started, _ = ticket.split(":")
    if time.time() - int(started) > lifetime.total_seconds():
        return None
    user = db.session.get(User, int(user_id))
    if user is None or user.disabled or not hmac.compare_digest(user.session_stamp, stamp):
        return None
    return user
