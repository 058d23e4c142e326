"""Joomla's access control: who is in a group, who may do an action, and what a guest may view."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Select, and_, or_, select

from phpclaw_admin.sites.joomla_tables import (
    assets,
    extensions,
    groups,
    json_list,
    json_object,
    memberships,
    users,
    view_levels,
)
from phpclaw_admin.sites.reader import SiteReader

_Row = Mapping[str, Any]

ROOT_ASSET = "root.1"
_PUBLIC_LEVEL = 1
_PUBLIC_GROUP, _INSTALLED_GUEST_GROUP = 1, 9
_ancestors = groups.alias("ancestors")
_WITHIN_ANCESTOR = groups.c.lft.between(_ancestors.c.lft, _ancestors.c.rgt)


def members_within(group_ids: Collection[int]) -> Select[Any]:
    """The ids of the users in these groups or in any group below them."""
    return select(memberships.c.user_id).where(
        memberships.c.group_id == groups.c.id, _WITHIN_ANCESTOR, _ancestors.c.id.in_(group_ids)
    )


def is_super_user(db: SiteReader) -> ColumnElement[bool]:
    return _rules_allow(db, "core.admin", ROOT_ASSET)


def may(db: SiteReader, action: str, asset: str = ROOT_ASSET) -> ColumnElement[bool]:
    """A condition on `users`. Like Joomla's own check, it takes no notice of an account being blocked."""
    return or_(is_super_user(db), _rules_allow(db, action, asset))


def guest_levels(db: SiteReader) -> list[int]:
    """The access levels of a visitor who is not logged in."""
    settings = db.scalar(
        select(extensions.c.params).where(
            extensions.c.type == "component", extensions.c.element == "com_users"
        )
    )
    # A snapshot keeps no extension's settings, so there the installer's choice is the best guess.
    fallback = _PUBLIC_GROUP if db.spec.snapshot_at is None else _INSTALLED_GUEST_GROUP
    guest_group = _whole_number(json_object(settings).get("guest_usergroup")) or fallback
    lineage = select(_ancestors.c.id).where(groups.c.id == guest_group, _WITHIN_ANCESTOR)
    held = {row["id"] for row in db.rows(lineage)}
    return [level["id"] for level in _levels_of(held, _all_levels(db))] or [_PUBLIC_LEVEL]


def user_levels(db: SiteReader, user_ids: Sequence[int]) -> list[list[str]]:
    """The titles of each user's access levels, through their groups and those above."""
    held: dict[int, set[int]] = {user_id: set() for user_id in user_ids}
    lineage = select(memberships.c.user_id, _ancestors.c.id).where(
        memberships.c.user_id.in_(user_ids), memberships.c.group_id == groups.c.id, _WITHIN_ANCESTOR
    )
    for row in db.rows(lineage):
        held[row["user_id"]].add(row["id"])
    levels = _all_levels(db)
    return [[level["title"] for level in _levels_of(held[user_id], levels)] for user_id in user_ids]


def _all_levels(db: SiteReader) -> Sequence[_Row]:
    return db.rows(select(view_levels).order_by(view_levels.c.id))


def _levels_of(group_ids: set[int], levels: Sequence[_Row]) -> list[_Row]:
    return [
        level
        for level in levels
        if level["id"] == _PUBLIC_LEVEL or group_ids & set(map(_whole_number, json_list(level["rules"])))
    ]


def _rules_allow(db: SiteReader, action: str, asset: str) -> ColumnElement[bool]:
    """Rules are inherited from the root down, and one denial on the way beats every grant."""
    target = assets.alias("target")
    # An item without an asset of its own follows its component.
    names = (asset, asset.partition(".")[0], ROOT_ASSET)
    path = select(assets.c.rules).where(
        target.c.name.in_(names), target.c.lft.between(assets.c.lft, assets.c.rgt)
    )
    verdicts: dict[bool, set[int]] = {True: set(), False: set()}
    for row in db.rows(path):
        rule = json_object(row["rules"]).get(action)
        for group, verdict in rule.items() if isinstance(rule, dict) else ():
            verdicts[bool(_whole_number(verdict))].add(_whole_number(group))
    return and_(
        users.c.id.in_(members_within(verdicts[True])), users.c.id.not_in(members_within(verdicts[False]))
    )


def _whole_number(value: object) -> int:
    """Joomla's JSON has numbers both bare and in quotes. Anything else is 0."""
    text = str(int(value) if isinstance(value, bool) else value)
    return int(text) if text.isdecimal() and len(text) < 10 else 0
