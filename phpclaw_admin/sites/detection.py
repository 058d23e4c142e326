"""Tell from a database's table names which site in it is meant."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from phpclaw_admin.sites.catalog import installations
from phpclaw_admin.sites.errors import SiteError, SiteUnavailableError
from phpclaw_admin.sites.spec import Kind

CMS_NAMES: dict[Kind, str] = {"wordpress": "WordPress", "joomla": "Joomla"}
#: A prefix is written into SQL, and whoever owns the site chooses it.
_PREFIX = re.compile(r"[\w$-]{0,60}", re.ASCII)
_BLOG_PREFIX = re.compile(r"(.*?)(\d+)_")


@dataclass(frozen=True)
class Installation:
    kind: Kind
    prefix: str
    blog_id: int | None


def detect(
    tables: Collection[str], kind: Kind | None, prefix: str | None, blog_id: int | None
) -> Installation:
    """Fill in what was not given, and check what was."""
    found = [pair for pair in installations(tables) if _PREFIX.fullmatch(pair[1])]
    if prefix is not None and (blog := _as_blog(prefix, tables)):
        prefix, blog_id = blog[0], blog_id or blog[1]
    sites = [(its_kind, its_prefix) for its_kind, its_prefix in found if not _as_blog(its_prefix, tables)]
    of_kind = [site for site in sites if kind in (None, site[0])]
    fitting = [site for site in of_kind if prefix in (None, site[1])]
    # A server that keeps table names in lower case accepts a prefix in any case.
    fitting = fitting or [site for site in of_kind if (prefix or "").lower() == site[1]]
    if len(fitting) > 1:
        raise SiteError(
            f"The database holds several sites: {_listed(fitting)}. Choose one with --prefix.", "prefix"
        )
    if not fitting:
        cms = CMS_NAMES[kind] if kind else "WordPress or Joomla"
        under = "" if prefix is None else f" with the prefix {prefix[:60]!r}"
        others = f" It holds {_listed(sites)}." if sites else ""
        raise SiteUnavailableError(
            f"The database has no {cms} tables{under}.{others}", "prefix" if sites else "database"
        )
    kind, prefix = fitting[0]
    return Installation(kind, prefix, _checked_blog(prefix, blog_id, tables))


def _is_network(prefix: str, tables: Collection[str]) -> bool:
    return f"{prefix}blogs" in tables and f"{prefix}sitemeta" in tables


def _as_blog(prefix: str, tables: Collection[str]) -> tuple[str, int] | None:
    """The network's prefix and the blog's number, for a prefix such as wp_2_."""
    found = _BLOG_PREFIX.fullmatch(prefix[:60])
    is_blog = found and _is_network(found[1], tables) and f"{prefix}users" not in tables
    return (found[1], int(found[2])) if found and is_blog else None


def _checked_blog(prefix: str, blog_id: int | None, tables: Collection[str]) -> int | None:
    if not _is_network(prefix, tables):
        if blog_id not in (None, 1):
            raise SiteError(f"There is no blog {blog_id}: this site is not a WordPress network.", "blog_id")
        return None
    blogs = filter(None, (_as_blog(other, tables) for _, other in installations(tables)))
    numbers = sorted({1, *(number for base, number in blogs if base == prefix)})
    if blog_id is not None and blog_id not in numbers:
        listed = ", ".join(map(str, numbers[:30])) + (", …" if numbers[30:] else "")
        raise SiteError(f"The network has no blog {blog_id}. Its blogs are {listed}.", "blog_id")
    return blog_id or 1


def _listed(sites: list[tuple[Kind, str]]) -> str:
    return ", ".join(f"{prefix!r} ({CMS_NAMES[kind]})" for kind, prefix in sites[:30])
