"""The addresses of posts and terms, as WordPress builds them, for a page of rows in a few queries."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sqlalchemy import Select, select
from sqlalchemy.util import memoized_property

from phpclaw_admin.sites.dates import as_datetime
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.wordpress_tables import posts, term_relationships, term_taxonomy, terms, users
from phpclaw_admin.tools.listing import Row
from phpclaw_admin.tools.wordpress.registry import Route, routes
from phpclaw_admin.tools.wordpress.stored import as_int, option, option_array
from phpclaw_admin.tools.wordpress.trees import ancestors

#: What `links_of` needs of each row.
LINK_COLUMNS = tuple(
    posts.c[name]
    for name in ("ID", "post_type", "post_status", "post_name", "post_date", "post_parent", "post_author")
)
TERMS = terms.join(term_taxonomy, terms.c.term_id == term_taxonomy.c.term_id)

_TERM_NODES = select(
    terms.c.term_id, terms.c.slug, term_taxonomy.c.parent, term_taxonomy.c.taxonomy
).select_from(TERMS)
_TAG = re.compile(r"%([a-z_]+)%")
_DATE_TAGS = {"year": "%Y", "monthnum": "%m", "day": "%d", "hour": "%H", "minute": "%M", "second": "%S"}
_FLAT_TYPES = ("post", "product", "attachment")
_SHOP_BASES = {
    "product_cat": ("category_base", "product-category"),
    "product_tag": ("tag_base", "product-tag"),
}


def post_links(db: SiteReader, ids: Iterable[int]) -> dict[int, str]:
    """By id, for the posts that exist."""
    rows = db.rows(select(*LINK_COLUMNS).where(posts.c.ID.in_(list(ids))))
    return dict(zip((row["ID"] for row in rows), links_of(db, rows), strict=True))


def links_of(db: SiteReader, rows: Sequence[Row]) -> list[str]:
    links = _PostLinks(db, rows)
    return [links.link(row) for row in rows]


def term_links(db: SiteReader, ids: Iterable[int]) -> dict[int, str]:
    """By id, for the terms that exist."""
    site = _Addresses(db)
    rows = db.rows(_TERM_NODES.where(terms.c.term_id.in_(list(ids))))
    paths = _term_paths(db, rows)
    return {row["term_id"]: site.term_link(row, paths[row["term_id"]]) for row in rows}


def archive_link(db: SiteReader, post_type: str) -> str:
    path = routes(db).archives.get(post_type)
    return _Addresses(db).pretty(path) if path else _Addresses(db).plain(f"post_type={post_type}")


class _Addresses:
    """The site's permalink settings."""

    def __init__(self, db: SiteReader) -> None:
        self.db = db
        self.structure = option(db, "permalink_structure")
        self.front = self.structure.partition("%")[0]
        self.root = "index.php/" if self.structure.lstrip("/").startswith("index.php") else ""

    def plain(self, query: str) -> str:
        return f"{self.db.profile.url}/?{query}"

    def pretty(self, path: str) -> str:
        return f"{self.db.profile.url}/{path.strip('/')}{'/' if self.structure.endswith('/') else ''}"

    def shop_base(self, setting: str, default: str) -> str:
        base = option_array(self.db, "woocommerce_permalinks").get(setting) or default
        return f"{self.root}{str(base).strip('/')}/"

    def term_link(self, term: Row, path: str) -> str:
        taxonomy, slug = term["taxonomy"], term["slug"]
        if self.structure and (route := self._term_route(taxonomy)):
            return self.pretty(route.base + (path if route.hierarchical else slug))
        if taxonomy == "category":
            return self.plain(f"cat={term['term_id']}")
        if self.structure or taxonomy.startswith("pa_"):
            return self.plain(f"taxonomy={taxonomy}&term={slug}")
        return self.plain(f"{'tag' if taxonomy == 'post_tag' else taxonomy}={slug}")

    def _term_route(self, taxonomy: str) -> Route | None:
        if taxonomy in _SHOP_BASES:
            return Route(self.shop_base(*_SHOP_BASES[taxonomy]), taxonomy == "product_cat")
        if taxonomy not in ("category", "post_tag"):
            return routes(self.db).taxonomies.get(taxonomy)
        word = taxonomy.removeprefix("post_")
        chosen = option(self.db, f"{word}_base").removeprefix("/index.php/").strip("/")
        # A base of the owner's choosing loses the structure's prefix, unless that holds index.php.
        front = "" if chosen and not self.root else self.front
        return Route(f"{front}{chosen or word}/", taxonomy == "category")


class _PostLinks(_Addresses):
    """Each kind of fact is loaded for all the rows together, and only if some link needs it.

    Python 3.11's `cached_property` has one lock for all instances, so a slow site would stall the rest.
    """

    def __init__(self, db: SiteReader, rows: Sequence[Row]) -> None:
        super().__init__(db)
        self.rows = rows

    def link(self, row: Row) -> str:
        post_type, post_id = row["post_type"], row["ID"]
        if post_type == "attachment":
            return self._attachment_link(row)
        if post_type == "page" and self._front_page == post_id:
            return f"{self.db.profile.url}/"
        is_live = row["post_status"] in ("publish", "private")
        if is_live and self.structure and (path := self._path(row)):
            return self.pretty(path)
        if post_type in ("post", "page"):
            return self.plain(f"p={post_id}" if post_type == "post" else f"page_id={post_id}")
        if is_live and not self.structure:
            return self.plain(
                f"{post_type}={self._lineage[post_id] if row['post_parent'] else row['post_name']}"
            )
        return self.plain(f"post_type={post_type}&p={post_id}")

    def _path(self, row: Row) -> str | None:
        match row["post_type"]:
            case "post":
                return self._fill(self.structure, row)
            case "page":
                return self.root + self._lineage[row["ID"]]
            case "product":
                return self._fill(self._product_base + "%postname%", row)
        route = routes(self.db).post_types.get(row["post_type"])
        if route is None:
            return None
        return route.base + str(self._lineage[row["ID"]] if route.hierarchical else row["post_name"])

    def _fill(self, structure: str, row: Row) -> str:
        return _TAG.sub(lambda tag: self._tag_value(tag[1], row) or tag[0], structure)

    def _tag_value(self, tag: str, row: Row) -> str | None:
        if tag in _DATE_TAGS:
            moment = as_datetime(row["post_date"])
            return moment.strftime(_DATE_TAGS[tag]) if moment else None
        if tag in ("category", "product_cat") and row["post_type"] == "product":
            return self._product_categories.get(row["ID"], "uncategorized")
        if tag == "category":
            return self._categories.get(row["ID"])
        if tag == "author":
            return self._author_slugs.get(row["post_author"])
        return {"postname": row["post_name"], "pagename": row["post_name"], "post_id": str(row["ID"])}.get(
            tag
        )

    def _attachment_link(self, row: Row) -> str:
        name = row["post_name"]
        if self.structure and not row["post_parent"]:
            return self.pretty(name)
        parent = self._attachment_parents.get(row["post_parent"], "?")
        if "?" in parent:
            return self.plain(f"attachment_id={row['ID']}")
        marker = "attachment/" if name.isdigit() or "%category%" in self.structure else ""
        return self.pretty(f"{parent.removeprefix(self.db.profile.url).rstrip('/')}/{marker}{name}")

    @memoized_property
    def _attachment_parents(self) -> dict[int, str]:
        ids = [row["post_parent"] for row in self.rows if row["post_type"] == "attachment"]
        found = select(*LINK_COLUMNS).where(posts.c.ID.in_(ids), posts.c.post_type != "attachment")
        parents = _PostLinks(self.db, self.db.rows(found))
        # The front page's attachments sit under its own slug, not under the home address.
        parents._front_page = 0
        return {row["ID"]: parents.link(row) for row in parents.rows}

    @memoized_property
    def _front_page(self) -> int:
        return as_int(option(self.db, "page_on_front")) if option(self.db, "show_on_front") == "page" else 0

    @memoized_property
    def _product_base(self) -> str:
        return self.shop_base("product_base", "product")

    @memoized_property
    def _lineage(self) -> dict[int, str]:
        """Each row's slug after those of its ancestors."""
        children = posts.alias("child")
        types = list({row["post_type"] for row in self.rows}.difference(_FLAT_TYPES))
        parent_ids = select(children.c.post_parent).where(
            children.c.post_type.in_(types), children.c.post_parent > 0
        )
        parents = select(posts.c.ID, posts.c.post_name, posts.c.post_parent).where(posts.c.ID.in_(parent_ids))
        nodes = [*self.db.rows(parents), *self.rows]
        return _paths({row["ID"]: (row["post_name"], row["post_parent"]) for row in nodes})

    @memoized_property
    def _author_slugs(self) -> dict[int, str]:
        ids = list({row["post_author"] for row in self.rows})
        found = self.db.rows(select(users.c.ID, users.c.user_nicename).where(users.c.ID.in_(ids)))
        return {row["ID"]: row["user_nicename"] for row in found}

    @memoized_property
    def _categories(self) -> dict[int, str]:
        """WordPress takes the category with the lowest id, or else the default one."""
        default_id = as_int(option(self.db, "default_category"))
        default = self.db.scalar(select(terms.c.slug).where(terms.c.term_id == default_id))
        own = self._first_term_paths(self._assigned("category").order_by(terms.c.term_id))
        return {row["ID"]: own.get(row["ID"], default) for row in self.rows}

    @memoized_property
    def _product_categories(self) -> dict[int, str]:
        """WooCommerce prefers a sub-category."""
        order = (term_taxonomy.c.parent.desc(), terms.c.term_id)
        return self._first_term_paths(self._assigned("product_cat").order_by(*order))

    def _assigned(self, taxonomy: str) -> Select[Any]:
        link = term_relationships.c
        return (
            _TERM_NODES.join(term_relationships, link.term_taxonomy_id == term_taxonomy.c.term_taxonomy_id)
            .add_columns(link.object_id)
            .where(term_taxonomy.c.taxonomy == taxonomy, link.object_id.in_([row["ID"] for row in self.rows]))
        )

    def _first_term_paths(self, assigned: Select[Any]) -> dict[int, str]:
        rows = self.db.rows(assigned)
        paths = _term_paths(self.db, rows)
        return {row["object_id"]: paths[row["term_id"]] for row in reversed(rows)}


def _term_paths(db: SiteReader, rows: Sequence[Row]) -> dict[int, str]:
    children = term_taxonomy.alias("child")
    taxonomies = list({row["taxonomy"] for row in rows})
    parent_ids = select(children.c.parent).where(children.c.taxonomy.in_(taxonomies), children.c.parent > 0)
    nodes = [*db.rows(_TERM_NODES.where(terms.c.term_id.in_(parent_ids))), *rows]
    return _paths({row["term_id"]: (row["slug"], row["parent"]) for row in nodes})


def _paths(slugs_and_parents: Mapping[int, tuple[str, int]]) -> dict[int, str]:
    parent_of = {node: parent for node, (_, parent) in slugs_and_parents.items()}
    lines = {node: [*reversed(ancestors(node, parent_of)), node] for node in parent_of}
    return {
        node: "/".join(filter(None, (slugs_and_parents[step][0] for step in line)))
        for node, line in lines.items()
    }
