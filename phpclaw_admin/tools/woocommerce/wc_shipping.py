"""Shipping zones, the places they cover and their methods."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import select

from phpclaw_admin.sites.phpvalues import php_array
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.secrets import WITHHELD
from phpclaw_admin.sites.secrets.values import reduce_value
from phpclaw_admin.tools import results as types
from phpclaw_admin.tools.base import Example, ToolContext
from phpclaw_admin.tools.listing import Row
from phpclaw_admin.tools.params import Arguments, Flag, Integer
from phpclaw_admin.tools.results import N_, JsonObject, Result, group, table
from phpclaw_admin.tools.sitetool import SCHEMA
from phpclaw_admin.tools.woocommerce.base import ShopTool
from phpclaw_admin.tools.woocommerce.shop import Shop
from phpclaw_admin.tools.woocommerce.tables import zone_locations, zone_methods, zones

#: The settings that may be shown, with WooCommerce's defaults. Carriers' methods keep credentials in theirs.
_SAFE_SETTINGS = {
    "flat_rate": {"title": "Flat rate", "tax_status": "taxable", "cost": "0"},
    "free_shipping": {"title": "Free shipping", "requires": "", "min_amount": "0", "ignore_discounts": "no"},
    "local_pickup": {"title": "Local pickup", "tax_status": "taxable", "cost": ""},
}
_FALLBACK_ZONE = {"zone_id": 0, "zone_name": "Locations not covered by your other zones"}
_MOST_LOCATIONS = 200
_PLACES = table({"type": types.STATE, "code": types.TEXT}, by="code")
_COSTS = group({"cost": types.MONEY, "min_amount": types.MONEY(N_("Minimum order"))}, each=types.TEXT)
_METHODS = table(
    {"instance_id": types.ID, "enabled": types.FLAG, "settings": _COSTS}, by="title", each=types.TEXT
)


class WcShipping(ShopTool):
    name = "wc_shipping"
    description = "List shipping zones with their places and methods, and on request their costs."
    title = N_("Shipping zones")
    fields = {
        "zones": table(
            {"id": types.ID, "name": types.TEXT, "locations": _PLACES, "methods": _METHODS}, by="name"
        )
    }
    params = (
        Integer("zone_id", minimum=0),
        Flag("include_settings", "Add costs and free-shipping minimums.", default=False),
        SCHEMA,
    )
    examples = (
        Example("what shipping zones do we have?"),
        Example("what do we charge for delivery?", {"include_settings": True}),
    )
    keywords = (
        "shipping", "delivery", "deliver to", "ship to", "postage", "zone", "flat rate", "free shipping",
        "local pickup", "collection", "courier", "carrier", "abroad",
    )  # fmt: skip
    schema_facts = {
        "filters": ["zone_id"],
        "allowlisted_method_types": list(_SAFE_SETTINGS),
        "limits": {"maximum_locations_per_zone": _MOST_LOCATIONS},
    }

    def read(self, arguments: Arguments, context: ToolContext) -> Result:
        db, with_settings = context.db, arguments["include_settings"]
        every = [_FALLBACK_ZONE, *db.rows(select(zones).order_by(zones.c.zone_id))]
        chosen = {
            zone["zone_id"]: zone for zone in every if arguments["zone_id"] in (None, 0, zone["zone_id"])
        }
        method, place = zone_methods.c, zone_locations.c
        methods = db.rows(
            select(zone_methods)
            .where(method.zone_id.in_(list(chosen)))
            .order_by(method.method_order, method.instance_id)
        )
        places = db.rows(
            select(zone_locations).where(place.zone_id.in_(list(chosen))).order_by(place.location_id)
        )
        settings = _settings(db, methods)
        rows = {
            key: {"id": key, "name": zone["zone_name"], "locations": [], "methods": []}
            for key, zone in chosen.items()
        }
        for row in places:
            if len(locations := rows[row["zone_id"]]["locations"]) < _MOST_LOCATIONS:
                locations.append({"type": row["location_type"], "code": row["location_code"]})
        for row, own in zip(methods, settings, strict=True):
            rows[row["zone_id"]]["methods"].append(_method(row, own, with_settings))
        omitted = (
            sorted({row["method_id"] for row in methods} - _SAFE_SETTINGS.keys()) if with_settings else []
        )
        meta = {
            "mode": "query",
            "count": len(rows),
            "total": len(rows),
            "currency": Shop(db).currency,
            "settings_included": with_settings,
            "allowlisted_method_types": list(_SAFE_SETTINGS),
            "unclassified_methods": omitted,
        }
        result = Result(
            {"zones": list(rows.values())},
            meta,
            definitions=["Zone 0 serves every address that no other zone covers."],
            admin_link="admin.php?page=wc-settings&tab=shipping&zone_id={id}",
        )
        db.masked.update(
            f"the settings of {row['method_id']}"
            for zone in rows.values()
            for row in zone["methods"]
            if row["method_id"] in omitted or WITHHELD in row["title"]
        )
        if not rows:
            result.warn("NO_SUCH_VALUE", "No zone has that id. Leave zone_id out to see them all.")
        if omitted:
            result.warn("SETTINGS_OMITTED", f"The settings of {', '.join(omitted)} may hold credentials.")
        if len(places) > sum(len(zone["locations"]) for zone in rows.values()):
            result.warn("RESULT_TRUNCATED", f"A zone lists only its first {_MOST_LOCATIONS} locations.")
        return result


def _settings(db: SiteReader, methods: Sequence[Row]) -> list[Mapping[Any, Any]]:
    names = [f"woocommerce_{method['method_id']}_{method['instance_id']}_settings" for method in methods]
    stored = db.options(*names)
    return [php_array(stored.get(name), db.encoding) for name in names]


def _method(row: Row, stored: Mapping[Any, Any], with_settings: bool) -> JsonObject:
    kind = row["method_id"]
    settings = {
        name: str(value) if isinstance(value := stored.get(name), str | int | float) else default
        for name, default in _SAFE_SETTINGS.get(kind, {"title": kind}).items()
    }
    method = {
        "method_id": kind,
        "instance_id": row["instance_id"],
        "title": settings["title"] if kind in _SAFE_SETTINGS else reduce_value(settings["title"]),
        "enabled": bool(row["is_enabled"]),
    }
    return method | ({"settings": settings} if with_settings and kind in _SAFE_SETTINGS else {})
