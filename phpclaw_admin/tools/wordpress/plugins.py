"""wp_plugins: what is installed, active and out of date."""

from phpclaw_admin.tools import listing
from phpclaw_admin.tools.base import Example, ToolContext
from phpclaw_admin.tools.listing import PAGING, Column, Filter, ListTool, Page, Query, page_of, search_param
from phpclaw_admin.tools.params import Arguments, Flag
from phpclaw_admin.tools.results import COUNT, FLAG, LINK, N_, TEXT, JsonObject, Result
from phpclaw_admin.tools.wordpress.inventory import Inventory, Plugin, plugin_inventory
from phpclaw_admin.tools.wordpress.stored import active_plugins

_STATUSES = {"all": (True, False, None), "active": (True,), "inactive": (False,)}
_STATUS = listing.status_param("status", _STATUSES)


def _matching(inventory: Inventory, arguments: Arguments) -> list[Plugin]:
    search, status = (arguments["search"] or "").casefold(), _STATUS.among(arguments["status"], ())
    return [
        plugin
        for plugin in inventory.plugins
        if plugin.active in _STATUSES[status]
        and (search in plugin.name.casefold() or search.replace(" ", "-") in plugin.slug.casefold())
        and (plugin.update_available or not arguments["updates_only"])
    ]


def _blind_spots(inventory: Inventory, arguments: Arguments, about_updates: bool) -> list[JsonObject]:
    warnings = []
    if inventory.unseen:
        message = (
            f"The files of {len(inventory.unseen)} plugins could not be read. "
            "Their names come from their slugs and their versions from the last update check; "
            "an empty value is unknown. Inactive plugins may be missing."
        )
        warnings.append({"code": "FILES_UNAVAILABLE", "message": message})
    if inventory.unseen and arguments["search"]:
        slugs = ", ".join(plugin.slug for plugin in inventory.plugins if plugin.file in inventory.unseen)
        message = f"Without their files, these plugins can be searched only by slug, not by name: {slugs}."
        warnings.append({"code": "NAMES_UNKNOWN", "message": message})
    if inventory.update_gap and (about_updates or inventory.unseen):
        message = (
            f"The database has no recent update check ({inventory.update_gap}), so pending updates are "
            "unknown, and so is any version that no file gave."
        )
        warnings.append({"code": "UPDATES_UNKNOWN", "message": message})
    return warnings


class WpPlugins(ListTool):
    name = "wp_plugins"
    title = N_("Plugins")
    description = "List or count installed WordPress plugins, with versions and pending updates."
    kind = "wordpress"
    groups = ("admin",)
    keywords = (
        *("plugin", "plug-in", "add-on", "addon", "extension", "installed", "active", "inactive"),
        *("activated", "deactivated", "update", "upgrade", "outdated", "out of date", "version"),
    )
    examples = (
        Example("What plugins are installed?"),
        Example(
            "Which plugins need updating?",
            {"updates_only": True, "columns": ["name", "version", "update_available", "active"]},
        ),
        Example("How many plugins are active?", {"aggregate": True}),
    )
    definitions = (
        "Updates are those that WordPress found at its last check. Must-use plugins are left out.",
    )
    admin_link = "plugins.php?s={name}"
    schema_facts = {"statuses": list(_STATUSES)}
    rows_key = "plugins"
    default_limit = 50
    maximum_limit = 200
    aggregate_ignores = PAGING
    names = "name"
    fields = dict.fromkeys(("total", "active", "inactive", "update_available"), COUNT)
    columns = (
        Column("name", type=TEXT, default=True, untrusted=True),
        Column("version", type=TEXT, default=True),
        Column("active", type=FLAG, default=True),
        Column("author", type=TEXT, default=True, untrusted=True),
        Column("slug", type=TEXT),
        Column("description", type=TEXT, untrusted=True),
        Column("url", type=LINK(N_("Address"))),
        Column("update_available"),
        Column("network_active", type=FLAG),
        Column("file", type=TEXT),
    )
    filters = (
        Filter(_STATUS),
        Filter(search_param("Part of a name.")),
        Filter(Flag("updates_only", "Only those with an update pending.", default=False)),
    )

    def fetch(self, query: Query, context: ToolContext) -> Page:
        inventory, arguments = plugin_inventory(context), query.arguments
        page = page_of([vars(plugin) for plugin in _matching(inventory, arguments)], query)
        page.warnings += _blind_spots(
            inventory, arguments, arguments["updates_only"] or query.wants("update_available")
        )
        return page

    def aggregate(self, arguments: Arguments, context: ToolContext) -> Result:
        inventory = plugin_inventory(context)
        plugins = _matching(inventory, arguments)
        active = sum(bool(plugin.active) for plugin in plugins)
        outdated = sum(bool(plugin.update_available) for plugin in plugins)
        is_known = active_plugins(context) is not None
        data = {
            "total": len(plugins),
            "active": active if is_known else None,
            "inactive": len(plugins) - active if is_known else None,
            "update_available": None if inventory.update_gap else outdated,
        }
        return Result(data, warnings=_blind_spots(inventory, arguments, about_updates=True))
