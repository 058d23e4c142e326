"""Each user's authenticator secret and recovery codes. One statement spends a code, so it counts once."""

import secrets
from collections.abc import Collection

from sqlalchemy import delete, func, select, update

from phpclaw_admin.store.database import changed_rows, db
from phpclaw_admin.store.models import RecoveryCode, User
from phpclaw_admin.store.tokens import digest_of
from phpclaw_admin.store.vault import vault


def save_second_factor(user: User, secret: str, step: int, recovery_codes: Collection[str]) -> bool:
    """Also ends the user's sessions. False if they had been ended meanwhile, and then nothing is saved."""
    as_read = update(User).where(User.id == user.id, User.session_stamp == user.session_stamp)
    new = {"sealed_second_factor": vault().seal(secret), "last_code_step": step, "wrong_codes": 0}
    if not changed_rows(as_read.values(session_stamp=secrets.token_hex(16), **new)):
        db.session.rollback()
        return False
    db.session.refresh(user)
    save_recovery_codes(user, recovery_codes)
    return True


def remove_second_factor(user: User) -> None:
    """Also ends the user's sessions."""
    user.sealed_second_factor, user.session_stamp = None, secrets.token_hex(16)
    db.session.flush()
    save_recovery_codes(user, ())


def save_recovery_codes(user: User, codes: Collection[str]) -> None:
    db.session.execute(delete(RecoveryCode).where(RecoveryCode.user_id == user.id))
    db.session.add_all(RecoveryCode(user_id=user.id, digest=digest_of(code)) for code in codes)
    db.session.commit()


def recovery_codes_left(user: User) -> int:
    return db.session.scalar(select(func.count()).where(RecoveryCode.user_id == user.id)) or 0


def count_guess(user: User, most: int) -> bool:
    """Counted as wrong before it is checked, so that guesses sent together cannot pass `most`."""
    allowed = update(User).where(User.id == user.id, User.wrong_codes < most)
    is_counted = changed_rows(allowed.values(wrong_codes=User.wrong_codes + 1))
    db.session.commit()
    return bool(is_counted)


def spend_step(user: User, step: int) -> bool:
    """False if the code of that time step, or of a later one, has been used."""
    unused = update(User).where(User.id == user.id, User.last_code_step < step)
    is_spent = changed_rows(unused.values(last_code_step=step, wrong_codes=0))
    db.session.commit()
    return bool(is_spent)


def spend_recovery_code(user: User, code: str) -> bool:
    theirs = (RecoveryCode.user_id == user.id, RecoveryCode.digest == digest_of(code))
    if is_spent := changed_rows(delete(RecoveryCode).where(*theirs)):
        changed_rows(update(User).where(User.id == user.id).values(wrong_codes=0))
    db.session.commit()
    return bool(is_spent)
