"""The custom fields of articles."""

from collections.abc import Sequence

from sqlalchemy import select

from phpclaw_admin.sites.joomla_access import guest_levels
from phpclaw_admin.sites.joomla_tables import field_values, fields
from phpclaw_admin.sites.secrets import WITHHELD
from phpclaw_admin.sites.secrets.places import Places
from phpclaw_admin.sites.secrets.values import shown_value
from phpclaw_admin.tools.base import ToolContext
from phpclaw_admin.tools.envelope import JsonObject
from phpclaw_admin.tools.listing import Row
from phpclaw_admin.tools.public_only import sees_unpublished

_LONGEST_VALUE = 300


def load_fields(articles: Sequence[Row], context: ToolContext) -> list[JsonObject]:
    """Each article's stored values by field name. Several, as from checkboxes, are joined with commas."""
    found: dict[str, dict[str, list[str]]] = {str(article["id"]): {} for article in articles}
    stored = select(field_values.c.item_id, fields.c.name, field_values.c.value).where(
        field_values.c.field_id == fields.c.id,
        field_values.c.item_id.in_(list(found)),
        fields.c.context == "com_content.article",
        fields.c.state == 1,
    )
    if not sees_unpublished(context):
        stored = stored.where(fields.c.access.in_(guest_levels(context.db)))
    for row in context.db.rows(stored.order_by(fields.c.id, field_values.c.value)):
        found[row["item_id"]].setdefault(row["name"], []).append(row["value"] or "")
    return [{name: _shown(name, values, context) for name, values in own.items()} for own in found.values()]


def _shown(name: str, values: list[str], context: ToolContext) -> str:
    place = Places(context.site.spec).key(name, "fields_values", "value")
    text = ", ".join(shown_value(place, value) for value in values)
    if WITHHELD in text:
        context.db.masked.add(f"field {name}")
    return text[:_LONGEST_VALUE]
