"""A site's roles, and who holds them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from sqlalchemy import ColumnElement, select

from phpclaw_admin.sites.expressions import contains
from phpclaw_admin.sites.phpvalues import php_array
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.wordpress_tables import usermeta, users
from phpclaw_admin.tools.wordpress.stored import load_meta, network_array, option

_STANDARD_ROLES = ("administrator", "editor", "author", "contributor", "subscriber")


@dataclass(frozen=True)
class Role:
    label: str
    manages_options: bool


def registered_roles(db: SiteReader) -> Mapping[str, Role]:
    return _read_roles(option(db, f"{db.prefix}user_roles"), db.encoding)


def capabilities_key(db: SiteReader) -> str:
    """The user meta that holds a user's roles on this blog, and makes them a member of it."""
    return f"{db.prefix}capabilities"


def roles_in(capabilities: str | None, db: SiteReader) -> list[str]:
    """The same array also holds single capabilities, and roles that have since been removed."""
    return [name for name in php_array(capabilities, db.encoding) if name in registered_roles(db)]


def is_member(db: SiteReader, role: str | None = None) -> ColumnElement[bool]:
    members = select(usermeta.c.user_id).where(usermeta.c.meta_key == capabilities_key(db))
    return users.c.ID.in_(members.where(contains(usermeta.c.meta_value, f'"{role}"')) if role else members)


def administrators_among(db: SiteReader, user_ids: Collection[int]) -> set[int]:
    """Those who have `manage_options`."""
    key = capabilities_key(db)
    held = load_meta(db, usermeta, user_ids, [key])
    found = {user_id for user_id, meta in held.items() if _manages_options(meta.get(key), db)}
    if "multisite" in db.profile.features:
        logins = [str(login) for login in network_array(db, "site_admins").values()]
        super_admins = select(users.c.ID).where(users.c.user_login.in_(logins))
        found |= {row["ID"] for row in db.rows(super_admins) if row["ID"] in user_ids}
    return found


def _manages_options(capabilities: str | None, db: SiteReader) -> bool:
    own = php_array(capabilities, db.encoding)
    by_role = any(role.manages_options for name, role in registered_roles(db).items() if name in own)
    return bool(own.get("manage_options", by_role))


@lru_cache(maxsize=64)
def _read_roles(serialized: str, encoding: str) -> Mapping[str, Role]:
    stored = php_array(serialized, encoding)
    if not stored:
        return {slug: Role(slug.capitalize(), slug == "administrator") for slug in _STANDARD_ROLES}
    return {str(slug): _role(str(slug), php_array(facts)) for slug, facts in stored.items()}


def _role(slug: str, facts: dict[Any, Any]) -> Role:
    return Role(
        str(facts.get("name", slug)), bool(php_array(facts.get("capabilities")).get("manage_options"))
    )
