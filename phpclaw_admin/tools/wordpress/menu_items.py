"""The items of classic menus and of block menus, in one shape."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import select

from phpclaw_admin.sites.phpvalues import php_array
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.secrets.places import Places
from phpclaw_admin.sites.secrets.rows import shown_post_text
from phpclaw_admin.sites.wordpress_tables import postmeta, posts, term_relationships, term_taxonomy, terms
from phpclaw_admin.tools.listing import Row
from phpclaw_admin.tools.wordpress.permalinks import archive_link, post_links, term_links
from phpclaw_admin.tools.wordpress.stored import as_int, load_meta
from phpclaw_admin.tools.wordpress.text import plain_text

_META = ("type", "object", "object_id", "menu_item_parent", "url", "classes", "target")
_ITEM_POSTS = (
    select(*posts.c["ID", "post_title", "post_content"], term_taxonomy.c.term_id)
    .join_from(posts, term_relationships, term_relationships.c.object_id == posts.c.ID)
    .join(term_taxonomy, term_taxonomy.c.term_taxonomy_id == term_relationships.c.term_taxonomy_id)
    .where(posts.c.post_type == "nav_menu_item", posts.c.post_status == "publish")
    .order_by(posts.c.menu_order, posts.c.ID)
)
# The editor escapes < and > inside a block's JSON, so neither can occur before the comment ends.
_BLOCK = re.compile(r"<!--\s+(?P<closes>/)?wp:(?P<name>[a-z][\w/-]*+)\s++(?P<rest>[^<>]*?)(?P<void>/)?-->")
_BLOCK_TITLES = {"home-link": "Home", "page-list": "(all published pages)", "loginout": "Log in or out"}
_LINK_BLOCKS = ("navigation-link", "navigation-submenu", *_BLOCK_TITLES)


@dataclass
class MenuItem:
    id: int
    parent: int
    title: str
    url: str
    #: post_type, taxonomy, post_type_archive or custom.
    type: str
    object: str
    object_id: int
    classes: str
    target: str
    description: str


def classic_items(db: SiteReader, menu_ids: Sequence[int]) -> dict[int, list[MenuItem]]:
    """By menu, in order. An item's title and address may still need `fill_from_targets`."""
    rows = db.rows(_ITEM_POSTS.where(term_taxonomy.c.term_id.in_(menu_ids))) if menu_ids else ()
    meta = load_meta(db, postmeta, (row["ID"] for row in rows), [f"_menu_item_{key}" for key in _META])
    items: dict[int, list[MenuItem]] = {menu_id: [] for menu_id in menu_ids}
    for row in rows:
        facts = {key: meta[row["ID"]].get(f"_menu_item_{key}", "") for key in _META}
        items[row["term_id"]].append(_classic_item(row, facts, db.encoding))
    return items


def fill_from_targets(db: SiteReader, items: Sequence[MenuItem]) -> None:
    """A classic item stores no address for a post or term, and no title unless it differs."""
    post_ids, term_ids = target_ids(items, "post_type"), target_ids(items, "taxonomy")
    links = {"post_type": post_links(db, post_ids), "taxonomy": term_links(db, term_ids)}
    post_titles = db.rows(select(*posts.c["ID", "post_type", "post_title"]).where(posts.c.ID.in_(post_ids)))
    term_names = db.rows(select(*terms.c["term_id", "name"]).where(terms.c.term_id.in_(term_ids)))
    places = Places(db.spec)
    titles = {
        "post_type": {
            row["ID"]: shown_post_text(places, row["post_type"], row["post_title"], is_title=True)
            for row in post_titles
        },
        "taxonomy": {row["term_id"]: row["name"] for row in term_names},
    }
    for item in items:
        if item.type in links:
            item.url = links[item.type].get(item.object_id, "")
            item.title = item.title or titles[item.type].get(item.object_id, "")
        elif item.type == "post_type_archive":
            item.url = archive_link(db, item.object)
            # The real label is in the site's PHP. By convention it is the type's plural.
            item.title = item.title or f"{item.object.removesuffix('s').replace('_', ' ').capitalize()}s"


def target_ids(items: Sequence[MenuItem], item_type: str) -> list[int]:
    return [item.object_id for item in items if item.type == item_type]


def block_items(markup: str, home: str) -> list[MenuItem]:
    """Blocks have no ids of their own, so the links are numbered from 1."""
    items: list[MenuItem] = []
    open_parents = [0]
    for block in _BLOCK.finditer(markup):
        if block["closes"]:
            open_parents = open_parents[:-1] or [0]
            continue
        parent = open_parents[-1]
        if (name := block["name"].removeprefix("core/")) in _LINK_BLOCKS:
            items.append(_block_item(len(items) + 1, parent, name, _attributes(block), home))
            parent = len(items)
        if not block["void"]:
            open_parents.append(parent)
    return items


def menus_shown_by(markup: str) -> Iterator[int]:
    """The ids of the block menus in a template."""
    for block in _BLOCK.finditer(markup):
        if block["name"] == "navigation" and not block["closes"]:
            yield as_int(_attributes(block).get("ref"))


def _classic_item(row: Row, facts: dict[str, str], encoding: str) -> MenuItem:
    return MenuItem(
        id=row["ID"],
        parent=as_int(facts["menu_item_parent"]),
        title=row["post_title"],
        url=facts["url"],
        type=facts["type"],
        object=facts["object"],
        object_id=as_int(facts["object_id"]),
        classes=" ".join(str(name) for name in php_array(facts["classes"], encoding).values() if name),
        target=facts["target"],
        description=plain_text(row["post_content"], 300),
    )


def _block_item(number: int, parent: int, name: str, attributes: dict[str, Any], home: str) -> MenuItem:
    def text(key: str, default: str = "") -> str:
        return str(attributes.get(key) or default)

    # Links from before WordPress 5.8 say "page" or "post" and have no kind.
    kind = text("kind", "post-type" if text("type") in ("page", "post") else "custom")
    return MenuItem(
        id=number,
        parent=parent,
        title=plain_text(text("label", _BLOCK_TITLES.get(name, ""))),
        url=f"{home}/" if name == "home-link" else text("url"),
        type=kind.replace("-", "_"),
        object=text("type", "custom"),
        object_id=as_int(attributes.get("id")),
        classes=text("className"),
        target="_blank" if attributes.get("opensInNewTab") else "",
        description=plain_text(text("description"), 300),
    )


def _attributes(block: re.Match[str]) -> dict[str, Any]:
    try:
        attributes = json.loads(block["rest"])
    except (ValueError, RecursionError):
        return {}
    return attributes if isinstance(attributes, dict) else {}
