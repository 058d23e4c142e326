"""Which of a database's tables are one site's. A database may hold several sites."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from phpclaw_admin.sites.config.reading import config_of
from phpclaw_admin.sites.spec import Kind, SiteSpec

#: Tables that, under one prefix, mark an installation or one blog of a network.
SIGNATURES: dict[Kind, tuple[str, ...]] = {
    "wordpress": ("options", "posts"),
    "joomla": ("extensions", "content"),
}
#: Every blog of a network uses these.
SHARED_TABLES = ("users", "usermeta")
_USER_CONSTANTS = {"users": "CUSTOM_USER_TABLE", "usermeta": "CUSTOM_USER_META_TABLE"}
#: It is written into SQL, and whoever owns the site chooses it.
_TABLE_NAME = re.compile(r"[A-Za-z_][\w$]{0,63}", re.ASCII)
#: These describe all of a network's blogs, so no one blog may see them.
_NETWORK_TABLES = ("blog_versions", "blogmeta", "blogs", "registration_log", "signups", "site", "sitemeta")
_OF_ANOTHER_BLOG = re.compile(r"\d+_")
#: Whatever else a column is, such as an array or a type of an extension's own, it may hold text.
_NO_TEXT = re.compile(
    r"(?:tiny|small|medium|big)?(?:int|serial)(?:eger|\d)?\b(?!\[)|decimal|numeric|float|double|real|bool"
    r"|bit\b|date|time|year|enum"
)


@dataclass(frozen=True)
class ColumnInfo:
    name: str
    type: str

    @property
    def is_text(self) -> bool:
        return _NO_TEXT.match(self.type.lower()) is None


@dataclass(frozen=True)
class TableInfo:
    name: str
    unprefixed: str
    columns: tuple[ColumnInfo, ...]
    row_estimate: int | None
    engine: str | None
    #: It also holds the rows of a network's other blogs.
    shared: bool = False


def installations(table_names: Collection[str]) -> list[tuple[Kind, str]]:
    """The CMS and prefix of each installation, and of each blog of a network."""
    return sorted(
        (kind, name.removesuffix(first))
        for kind, (first, second) in SIGNATURES.items()
        for name in table_names
        if name.endswith(first) and name.removesuffix(first) + second in table_names
    )


def moved_user_tables(spec: SiteSpec) -> dict[str, str]:
    """The real names of `users` and `usermeta`, where wp-config.php gives them others."""
    config = config_of(spec) if spec.kind == "wordpress" else None
    named = {short: config.text(constant) for short, constant in _USER_CONSTANTS.items() if config}
    named |= dict(zip(_USER_CONSTANTS, spec.user_tables, strict=False))
    plain = {short: name for short, name in named.items() if _TABLE_NAME.fullmatch(name)}
    return {short: name for short, name in plain.items() if name != spec.prefix + short}


def own_tables(spec: SiteSpec, table_names: Collection[str]) -> dict[str, str]:
    """The site's tables: each real name, and that name without its prefix."""
    prefix = spec.blog_prefix
    longer = tuple(other for _, other in installations(table_names) if len(other) > len(prefix))
    own = {
        name: name.removeprefix(prefix)
        for name in sorted(table_names)
        if name.startswith(prefix) and not name.startswith(longer)
    }
    if spec.blog_id is not None:
        shared = {spec.prefix + name: name for name in SHARED_TABLES if spec.prefix + name in table_names}
        own = shared | {
            name: short
            for name, short in own.items()
            if not (short in _NETWORK_TABLES or _OF_ANOTHER_BLOG.match(short))
        }
    # The tables that these replace are no longer the site's.
    moved = moved_user_tables(spec)
    kept = {name: short for name, short in own.items() if short not in moved}
    return kept | {name: short for short, name in moved.items() if name in table_names}
