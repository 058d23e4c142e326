"""Which post types and taxonomies a site has.

WordPress registers them in PHP, which we never run. Their one trace in the database is the saved rewrite
rules, which give each its base in addresses. Private ones have rules too, so none is public for having one.
"""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.secrets.places import Places
from phpclaw_admin.tools.wordpress.stored import option

_RULE = re.compile(r's:\d+:"([^"]{1,300})";s:\d+:"index\.php\?([^"]{1,200})";')
_SLUG = r"(?P<base>[^()?$]*/)\((?P<slug>\[\^/\]\+|\.\+\?)\)"
_NAME = r"([\w-]+)"
_POST_RULE = re.compile(
    _SLUG + r"\(\?:/\(\[0-9\]\+\)\)\?/\?\$ "
    rf"(?:post_type={_NAME}&(?:page)?name|{_NAME})=\$matches\[1\]&page=\$matches\[2\]"
)
_TERM_RULE = re.compile(_SLUG + rf"/\?\$ (?:taxonomy={_NAME}&term|{_NAME})=\$matches\[1\]")
_ARCHIVE_RULE = re.compile(rf"([^()?$]+)/\?\$ post_type={_NAME}")
_CORE_QUERY_VARS = {"name", "pagename", "attachment", "category_name", "tag", "s", "author_name"}

#: The bookkeeping of WordPress and common plugins: some of it is personal, and none is for visitors.
_INTERNAL_TYPE = re.compile(
    r"revision|nav_menu_item|custom_css|customize_changeset|oembed_cache|user_request|product_variation"
    r"|scheduled-action|feedback|nf_sub|(?:wp_|shop_|acf-|flamingo_|wpcf7_|wpforms|elementor_).*"
)
_INTERNAL_TAXONOMY = re.compile(
    r"nav_menu|link_category|product_type|(?:pos_)?product_visibility|action-group|(?:wp_|flamingo_).*"
    r"|(?:term_)?language|(?:post|term)_translations|translation_priority"
)


@dataclass(frozen=True)
class Route:
    #: Ends in a slash.
    base: str
    hierarchical: bool


@dataclass(frozen=True)
class Routes:
    post_types: dict[str, Route] = field(default_factory=dict)
    taxonomies: dict[str, Route] = field(default_factory=dict)
    archives: dict[str, str] = field(default_factory=dict)


def routes(db: SiteReader) -> Routes:
    """Empty with plain permalinks, and until WordPress next saves its rules."""
    return _read_rules(option(db, "rewrite_rules"))


def public_post_types(db: SiteReader) -> list[str]:
    """The CMS's own, and those that an administrator has marked. A variation is part of its product."""
    absent = ("product_variation", *(() if "woocommerce" in db.profile.features else ("product",)))
    return [name for name in Places(db.spec).public_types if name not in absent]


def public_taxonomies(db: SiteReader) -> list[str]:
    """The CMS's own. Brands and attributes are listed if they have pages."""
    shop = []
    if "woocommerce" in db.profile.features:
        routed = (name for name in routes(db).taxonomies if name == "product_brand" or name.startswith("pa_"))
        shop = ["product_cat", "product_tag", *routed]
    return ["category", "post_tag", "post_format", *shop]


def is_internal_type(name: str) -> bool:
    return _INTERNAL_TYPE.fullmatch(name) is not None


def is_internal_taxonomy(name: str) -> bool:
    return _INTERNAL_TAXONOMY.fullmatch(name) is not None


@lru_cache(maxsize=64)
def _read_rules(serialized: str) -> Routes:
    found = Routes()
    for pattern, query in _RULE.findall(serialized):
        rule = f"{pattern} {query}"
        for shape, by_name in ((_POST_RULE, found.post_types), (_TERM_RULE, found.taxonomies)):
            match = shape.fullmatch(rule)
            if match and (name := match[3] or match[4]) not in _CORE_QUERY_VARS:
                by_name.setdefault(name, Route(match["base"], hierarchical=match["slug"] == ".+?"))
        if archive := _ARCHIVE_RULE.fullmatch(rule):
            found.archives[archive[2]] = archive[1]
    return found
