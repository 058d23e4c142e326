"""The words that people read for tools, labels and states, in their own language."""

import re

from babel import Locale
from flask_babel import get_locale, gettext
from flask_babel import lazy_gettext as _

from phpclaw_admin.core.builtins import tool_named
from phpclaw_admin.core.console import console
from phpclaw_admin.tools.base import Tool
from phpclaw_admin.tools.results import N_

#: Common labels that are made from their keys, listed so that translators find them.
DEFAULT_LABELS = (
    N_("Active"), N_("Amount"), N_("Author"), N_("By rating"), N_("By role"), N_("By status"), N_("By type"),
    N_("By stock status"), N_("Change"), N_("Check"), N_("Content"), N_("Count"), N_("Coupons"),
    N_("Created"), N_("Currency"), N_("Customer ID"), N_("Date"), N_("Email"), N_("Enabled"), N_("Excerpt"),
    N_("Gross sales"), N_("Hits"), N_("ID"), N_("Items sold"), N_("Low stock"), N_("Modified"), N_("Name"),
    N_("Next run"), N_("Price"), N_("Rating"), N_("Reason"), N_("Refunds"), N_("Role"), N_("Schedule"),
    N_("Shipping"), N_("Site"), N_("Size"), N_("SKU"), N_("Slug"), N_("State"), N_("Status"), N_("Summary"),
    N_("Taxes"), N_("Title"), N_("Total"), N_("Total sales"), N_("Type"), N_("Update available"),
    N_("Username"), N_("Value"), N_("Version"),
)  # fmt: skip

_STATES = {
    "success": {
        "ok": _("OK"), "publish": _("Published"), "published": _("Published"), "approved": _("Approved"),
        "completed": _("Completed"), "instock": _("In stock"), "live": _("Live"), "saved": _("Saved"),
    },
    "warning": {
        "warning": _("Warning"), "pending": _("Pending"), "on-hold": _("On hold"),
        "onbackorder": _("On backorder"), "expired": _("Expired"), "altered": _("Saved differently"),
    },
    "error": {
        "problem": _("Problem"), "failed": _("Failed"), "spam": _("Spam"), "outofstock": _("Out of stock"),
    },
    "neutral": {
        "processing": _("Processing"), "cancelled": _("Cancelled"), "refunded": _("Refunded"),
        "draft": _("Draft"), "future": _("Scheduled"), "scheduled": _("Scheduled"), "private": _("Private"),
        "trash": _("Trash"), "trashed": _("Trash"), "archived": _("Archived"), "unknown": _("Unknown"),
        "unpublished": _("Unpublished"), "restricted": _("Restricted"), "checkout-draft": _("Checkout draft"),
        "skipped": _("Left alone"),
    },
}  # fmt: skip
_CODES = {
    "lowstock": _("Low stock"), "hold": _("Pending"), "approve": _("Approved"), "post_tag": _("Tag"),
    "product_cat": _("Product category"), "twicedaily": _("Twice a day"), "excl": _("Without tax"),
    "incl": _("With tax"), "core.login.admin": _("Sign in to the administrator"),
}  # fmt: skip
_ARGUMENTS = {"orderby": N_("Sorted by"), "order_by": N_("Sorted by"), "group_by": N_("Grouped by")}
_CAPITALS = re.compile(r"\b(?:id|ip|url|php|sku|gmt|utc|sql|http)\b", re.IGNORECASE)


def locale() -> Locale:
    return get_locale() or Locale("en")


def find_tool(name: str) -> Tool | None:
    return tool_named(name) or next((tool for tool in console().registry.tools if tool.name == name), None)


def title_of(name: str) -> str:
    tool = find_tool(name)
    return label_of(name, tool.title if tool else "")


def label_of(key: str, declared: str = "") -> str:
    return str(gettext(declared or _ARGUMENTS.get(key) or _from_key(key))) if key or declared else ""


def state_of(value: str) -> tuple[str, str | None]:
    """A state's name and tone. One that is not known has no tone."""
    known = ((str(names[value]), tone) for tone, names in _STATES.items() if value in names)
    other = _CODES.get(value) or (label_of(value) if re.fullmatch("[a-z_]+", value) else value)
    return next(known, (str(other), None))


def _from_key(key: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", key).strip()
    return _CAPITALS.sub(lambda match: match[0].upper(), words.capitalize()) or key
