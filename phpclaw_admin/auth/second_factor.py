"""Codes from an authenticator app (RFC 6238), and the recovery codes that stand in for them."""

import re
import secrets
import time
import unicodedata
from dataclasses import dataclass

import pyotp
from flask_babel import gettext as _

from phpclaw_admin.auth.lockout import throttled
from phpclaw_admin.errors import InvalidError
from phpclaw_admin.store import second_factors as stored
from phpclaw_admin.store.models import User
from phpclaw_admin.store.vault import vault

RECOVERY_CODES = 10
#: The lockout only slows guessing, and a million codes can be tried slowly. So after this many wrong ones in
#: a row, only a recovery code is accepted.
MOST_WRONG_CODES = 30
#: 16 of these are 80 bits, which need no slow hash. No two of them look alike.
_ALPHABET, _RECOVERY_LENGTH = "0123456789abcdefghjkmnpqrstvwxyz", 16
_MISREAD = str.maketrans("oil", "011")


@dataclass(frozen=True)
class NewSecret:
    """A secret that its user is putting into their app."""

    key: str

    def address(self, user: User, host: str) -> str:
        """What the QR code holds. The host tells two consoles apart; a colon would end the issuer."""
        name = f"{user.username}@{host}".replace(":", "-")
        return pyotp.TOTP(self.key).provisioning_uri(name, issuer_name="phpClaw Admin")

    def step_of(self, typed: str) -> int:
        """Proves that the app has the secret. Raises `InvalidError`."""
        if (step := _step_of(self.key, _tidied(typed))) is None:
            message = _("That is not the code for this key. Check that your phone's clock is right.")
            raise InvalidError(message, "new_code")
        return step

    def switch_on(self, user: User, step: int) -> list[str]:
        """Ends the user's sessions, and returns their recovery codes."""
        codes = _new_codes()
        if not stored.save_second_factor(user, self.key, step, [_tidied(code) for code in codes]):
            raise InvalidError(_("Your account was changed meanwhile, so nothing was saved. Sign in again."))
        return codes


def new_key() -> str:
    return pyotp.random_base32()


def renew_recovery_codes(user: User) -> list[str]:
    codes = _new_codes()
    stored.save_recovery_codes(user, [_tidied(code) for code in codes])
    return codes


def is_recovery_code(typed: str) -> bool:
    return len(_tidied(typed)) == _RECOVERY_LENGTH


def spend_code(user: User, typed: str) -> None:
    """Accept a code from the user's app, or a recovery code, once. Raises `InvalidError`."""
    spend = stored.spend_recovery_code if is_recovery_code(typed) else _spend_app_code
    if not throttled(user.username, lambda: spend(user, _tidied(typed))):
        raise InvalidError(_("That code is wrong, or has been used. Each code works once."), "code")


def _spend_app_code(user: User, code: str) -> bool:
    if not (user.sealed_second_factor and re.fullmatch(r"[0-9]{6}", code)):
        return False
    key = vault().unseal(user.sealed_second_factor)
    if not stored.count_guess(user, MOST_WRONG_CODES):
        message = _(
            "There were too many wrong codes, so only a recovery code works now. "
            "If they were not yours, someone knows your password: change it."
        )
        raise InvalidError(message, "code")
    step = _step_of(key, code)
    return step is not None and stored.spend_step(user, step)


def _step_of(key: str, code: str) -> int | None:
    """The steps before and after this one count too, for slow fingers and a phone's clock."""
    app = pyotp.TOTP(key)
    now = app.timecode(time.time())
    steps = (now + 1, now, now - 1)
    return next((step for step in steps if secrets.compare_digest(app.generate_otp(step), code)), None)


def _tidied(typed: str) -> str:
    return re.sub(r"[^0-9a-z]", "", unicodedata.normalize("NFKC", typed[:200]).lower()).translate(_MISREAD)


def _new_codes() -> list[str]:
    return [
        "-".join("".join(secrets.choice(_ALPHABET) for _ in range(4)) for _ in range(_RECOVERY_LENGTH // 4))
        for _ in range(RECOVERY_CODES)
    ]
