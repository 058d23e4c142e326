"""wp_menus: classic menus and block menus, and the items of one."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from urllib.parse import unquote

from sqlalchemy import or_, select

from phpclaw_admin.sites.phpvalues import php_array
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.wordpress_tables import posts, term_taxonomy, terms
from phpclaw_admin.tools import sitetool
from phpclaw_admin.tools.base import Example, ToolContext
from phpclaw_admin.tools.cleaning import decode_entities
from phpclaw_admin.tools.listing import Column, Filter, ListTool, Page, Query, offset_meta, page_of
from phpclaw_admin.tools.params import Arguments, Integer, Text
from phpclaw_admin.tools.public_only import sees_unpublished
from phpclaw_admin.tools.results import COUNT, ID, LINK, N_, STATE, TEXT, JsonObject, Result, Shape, table
from phpclaw_admin.tools.wordpress import menu_items
from phpclaw_admin.tools.wordpress.menu_items import MenuItem
from phpclaw_admin.tools.wordpress.permalinks import TERMS
from phpclaw_admin.tools.wordpress.registry import public_post_types
from phpclaw_admin.tools.wordpress.stored import as_int, option, option_array
from phpclaw_admin.tools.wordpress.trees import ancestors

_MENU_FIELDS = ["id", "name", "slug", "item_count", "assigned_to", "kind"]
_CLASSIC_MENUS = (
    select(*terms.c["term_id", "name", "slug"])
    .select_from(TERMS)
    .where(term_taxonomy.c.taxonomy == "nav_menu")
    .order_by(terms.c.name, terms.c.term_id)
)
_BLOCK_MENUS_AND_TEMPLATES = (
    select(*posts.c["ID", "post_type", "post_title", "post_name", "post_content"])
    .where(
        posts.c.post_type.in_(("wp_navigation", "wp_template", "wp_template_part")),
        posts.c.post_status == "publish",
        or_(posts.c.post_type == "wp_navigation", posts.c.post_content.like("%wp:navigation %")),
    )
    .order_by(posts.c.post_title, posts.c.ID)
)


@dataclass
class _Menu:
    id: int
    name: str
    slug: str
    kind: str
    locations: list[str]
    items: list[MenuItem] = field(default_factory=list)

    def is_called(self, wanted: str) -> bool:
        names = (str(self.id), self.slug, unquote(self.slug), decode_entities(self.name))
        return decode_entities(wanted).casefold() in (name.casefold() for name in names)

    def summary(self) -> JsonObject:
        assigned_to = self.locations or ["(not assigned)"]
        values = (self.id, self.name, self.slug, len(self.items), assigned_to, self.kind)
        return dict(zip(_MENU_FIELDS, values, strict=True))


def _theme_locations(db: SiteReader) -> dict[str, int]:
    theme = option_array(db, f"theme_mods_{option(db, 'stylesheet')}")
    return {str(slug): as_int(menu) for slug, menu in php_array(theme.get("nav_menu_locations")).items()}


def _menus(context: ToolContext, wanted: str | None = None) -> list[_Menu]:
    """Every menu, or the first that goes by `wanted`, with the items that this caller may see."""
    db = context.db
    locations = _theme_locations(db)
    menus = [
        _Menu(
            row["term_id"],
            row["name"],
            row["slug"],
            "classic",
            [s for s, m in locations.items() if m == row["term_id"]],
        )
        for row in db.rows(_CLASSIC_MENUS)
    ]
    menus += _block_menus(db)
    if wanted is not None:
        named = [menu for menu in menus if menu.is_called(wanted)]
        menus = (named or [menu for menu in menus if wanted.lower() in menu.locations])[:1]
    classic = menu_items.classic_items(db, [menu.id for menu in menus if menu.kind == "classic"])
    for menu in menus:
        if menu.kind == "classic":
            menu.items = classic[menu.id]
    _drop_unreachable(menus, context)
    return menus


def _block_menus(db: SiteReader) -> list[_Menu]:
    rows = db.rows(_BLOCK_MENUS_AND_TEMPLATES)
    shown = {row["post_name"]: set(menu_items.menus_shown_by(row["post_content"])) for row in rows}
    return [
        _Menu(
            row["ID"],
            row["post_title"],
            row["post_name"],
            "block",
            [template for template, menu_ids in shown.items() if row["ID"] in menu_ids],
            menu_items.block_items(row["post_content"], db.profile.url),
        )
        for row in rows
        if row["post_type"] == "wp_navigation"
    ]


def _drop_unreachable(menus: Sequence[_Menu], context: ToolContext) -> None:
    """WordPress hides a link to a deleted or trashed post. A role may hide unpublished ones as well."""
    status = posts.c.post_status
    is_public = (status == "publish") & posts.c.post_type.in_(public_post_types(context.db))
    is_visible = status != "trash" if sees_unpublished(context) else is_public
    ids = menu_items.target_ids([item for menu in menus for item in menu.items], "post_type")
    visible = {
        row["ID"] for row in context.db.rows(select(posts.c.ID).where(posts.c.ID.in_(ids), is_visible))
    }
    for menu in menus:
        menu.items = [
            item
            for item in menu.items
            if item.type != "post_type" or item.object_id in visible or not item.object_id
        ]


class WpMenus(ListTool):
    name = "wp_menus"
    title = N_("Menus")
    description = "List the site's navigation menus, classic and block, or the items of one menu."
    kind = "wordpress"
    groups = ("nav",)
    keywords = (
        "menu",
        "navigation",
        "nav",
        "navbar",
        "header links",
        "footer",
        "submenu",
        "dropdown",
        "menu item",
    )
    examples = (
        Example("What navigation menus does this site have?"),
        Example("How many items does each menu have?", {"aggregate": True}),
    )
    definitions = (
        "Links to deleted or trashed posts are left out, as visitors do not see them.",
        "Locations go by their slugs. A block menu's are the saved templates that show it.",
    )
    schema_facts = {"menu_fields": _MENU_FIELDS}
    rows_key = "items"
    always = "id"
    default_limit = 50
    maximum_limit = 200
    aggregate_ignores = ("parent", "depth")
    names = "title"
    columns = (
        Column("id", type=ID, default=True),
        Column("title", type=TEXT, default=True, untrusted=True),
        Column("url", type=LINK(N_("Address")), default=True),
        Column("type", type=STATE, default=True),
        Column("menu_order", default=True),
        Column("parent", type=ID, default=True),
        Column("object"),
        Column("object_id", type=ID),
        Column("menu_name", type=TEXT, untrusted=True),
        Column("depth"),
        Column("classes", untrusted=True),
        Column("target"),
        Column("description", type=TEXT, untrusted=True),
    )
    filters = (
        Filter(Text("menu", "A name, slug or id, to list that menu's items.")),
        Filter(Integer("parent", "An item's id.", minimum=0, advertised=False)),
        Filter(Integer("depth", "0 for top level.", minimum=0)),
    )

    def shape_of(self, result: Result) -> Shape:
        shape, is_counted = super().shape_of(result), result.meta.get("mode") == "aggregate"
        types = {"id": ID, "item_count": COUNT, "kind": STATE}
        menus = table(
            types, by="menu_name" if is_counted else "name", total=result.meta.get("total"), each=TEXT
        )
        return replace(shape, fields={"menus": menus}) if "menus" in result.data else shape

    def is_pageable(self, arguments: Arguments) -> bool:
        return bool(arguments["menu"]) and super().is_pageable(arguments)

    def read(self, arguments: Arguments, context: ToolContext) -> Result:
        if arguments["menu"] or arguments["aggregate"]:
            return super().read(arguments, context)
        self.columns_for(arguments, context)
        limit, offset = self.window(arguments)
        menus = _menus(context)
        rows = [menu.summary() for menu in menus[offset : offset + limit]]
        meta = {"mode": "query", "total": len(menus), "count": len(rows), "columns_returned": _MENU_FIELDS}
        meta |= offset_meta(limit, offset, len(rows), len(menus))
        meta["locations"] = list(_theme_locations(context.db))
        result = Result({"menus": rows}, meta, definitions=list(self.definitions))
        sitetool.warn_ignored(result, arguments, ("parent", "depth", "columns"), "without menu")
        return result

    def fetch(self, query: Query, context: ToolContext) -> Page:
        arguments = query.arguments
        rows = [row for menu in _menus(context, arguments["menu"]) for row in _item_rows(menu, context.db)]
        matching = [
            row for row in rows if all(arguments[key] in (None, row[key]) for key in ("parent", "depth"))
        ]
        page = page_of(matching, query)
        page.meta["menu"] = arguments["menu"]
        if not rows:
            message = "No menu with items goes by that name. Leave out menu to list the menus."
            page.warnings.append({"code": "MENU_NOT_FOUND", "message": message})
        return page

    def aggregate(self, arguments: Arguments, context: ToolContext) -> Result:
        menus = _menus(context, arguments["menu"])
        counts = [{"menu_name": menu.name, "item_count": len(menu.items)} for menu in menus]
        totals = {"total_menus": len(menus), "total_items": sum(len(menu.items) for menu in menus)}
        return Result({"menus": counts}, totals)


def _item_rows(menu: _Menu, db: SiteReader) -> list[JsonObject]:
    if menu.kind == "classic":
        menu_items.fill_from_targets(db, menu.items)
    parent_of = {item.id: item.parent for item in menu.items}
    return [
        vars(item)
        | {"menu_order": order, "menu_name": menu.name, "depth": len(ancestors(item.id, parent_of))}
        for order, item in enumerate(menu.items, 1)
    ]
