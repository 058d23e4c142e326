"""Roles: named sets of capabilities and tool groups."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from sqlalchemy import delete, select, update

from phpclaw_admin.caller import CAPABILITIES, EVERY, TOOL_GROUPS, USE_ADMIN_CHAT
from phpclaw_admin.errors import InvalidError
from phpclaw_admin.store.database import db
from phpclaw_admin.store.models import Role, User

_NAME = re.compile(r"[a-z0-9][a-z0-9 _-]{0,39}")


def list_roles() -> list[Role]:
    return list(db.session.scalars(select(Role).order_by(Role.id)))


def get_role(name: str) -> Role:
    roles = {role.name: role for role in list_roles()}
    try:
        return roles[name.strip().lower()]
    except KeyError:
        raise InvalidError(f"There is no role {name!r}. Use one of: {', '.join(roles)}.", "role") from None


def save_role(
    role: Role | None,
    name: str,
    capabilities: Collection[str],
    tool_groups: Collection[str],
    known_groups: Collection[str] = TOOL_GROUPS,
    needs_second_factor: bool | None = None,
) -> Role:
    """Change a role, or with None create one. `known_groups` may include those of extensions."""
    name = name.strip().lower()
    if not _NAME.fullmatch(name):
        raise InvalidError("A role's name is 1 to 40 letters, digits, spaces, dashes or underscores.", "name")
    if unknown := set(capabilities).difference(CAPABILITIES):
        raise InvalidError(f"There is no capability {min(unknown)[:60]!r}.", "capabilities")
    if unknown := set(tool_groups) - {EVERY, *known_groups}:
        message = f"There is no tool group {min(unknown)[:60]!r}. Use any of: {', '.join(known_groups)}."
        raise InvalidError(message, "tool_groups")
    role = role or Role()
    with keeping_an_administrator():
        if any(other.name == name and other is not role for other in list_roles()):
            raise InvalidError(f"There is already a role {name}.", "name")
        role.name, role.capabilities, role.tool_groups = name, sorted(capabilities), sorted(tool_groups)
        if needs_second_factor is not None:
            role.needs_second_factor = needs_second_factor
        db.session.add(role)
    return role


def require_second_factor_of_all() -> None:
    db.session.execute(update(Role).values(needs_second_factor=True))
    db.session.commit()


def delete_role(role: Role) -> None:
    with keeping_an_administrator():
        if db.session.scalar(select(User.id).where(User.role_id == role.id).limit(1)):
            raise InvalidError(f"The role {role.name} still has users. Give them another role first.")
        db.session.execute(delete(Role).where(Role.id == role.id))


def has_administrator() -> bool:
    """Whether anyone can sign in and manage the console."""
    held = select(Role.capabilities).join(User).where(User.all_sites, ~User.disabled)
    return any(USE_ADMIN_CHAT in capabilities for capabilities in db.session.scalars(held))


@contextmanager
def keeping_an_administrator() -> Iterator[None]:
    """Commit the block's changes, unless they would leave nobody to manage the console."""
    # Locks the roles, so that two administrators cannot remove each other at the same moment.
    db.session.connection().execute(update(Role).values(name=Role.name))
    try:
        had_one = has_administrator()
        yield
        if had_one and not has_administrator():
            raise InvalidError("That would remove the last administrator. Make another one first.")
    except BaseException:
        db.session.rollback()
        raise
    db.session.commit()
