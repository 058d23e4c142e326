"""The names that people read for tools, fields and states. One that is not listed is made from its key."""

import re

from flask_babel import lazy_gettext as _

_TOOLS = {
    "code_search": _("Code search"), "db_query": _("Database query"), "file_edit": _("File edit"),
    "file_read": _("File"), "file_write": _("File write"), "http_request": _("Web request"),
    "joomla_articles": _("Articles"), "joomla_categories": _("Categories"),
    "joomla_database_query": _("Database query"), "joomla_extensions": _("Extensions"),
    "joomla_users": _("Users"), "joomla_zip_extension": _("Extension package"), "load_skill": _("Skill"),
    "project_info": _("Site files"), "read_log": _("Error log"), "shell_exec": _("Command"),
    "site_health": _("Site health"), "wc_categories": _("Product categories"), "wc_coupons": _("Coupons"),
    "wc_get_customer": _("Customers"), "wc_get_orders": _("Orders"), "wc_get_products": _("Products"),
    "wc_report": _("Sales"), "wc_reviews": _("Reviews"), "wc_shipping": _("Shipping zones"),
    "wc_stock": _("Stock"), "wc_tax": _("Tax rates"), "wp_comments": _("Comments"),
    "wp_cron": _("Scheduled tasks"), "wp_media": _("Media"), "wp_menus": _("Menus"),
    "wp_option": _("Site options"), "wp_plugins": _("Plugins"), "wp_query": _("Posts and pages"),
    "wp_taxonomy": _("Categories and tags"), "wp_users": _("Users"), "wp_zip_plugin": _("Plugin package"),
    "zip_package": _("ZIP package"),
}  # fmt: skip

_FIELDS = {
    "action_scheduler": _("Action Scheduler"), "active": _("Active"), "amount": _("Amount"),
    "author": _("Author"), "avg_order_value": _("Average order"), "block": _("Blocked"),
    "by_mime_type": _("By file type"), "by_rating": _("By rating"), "by_role": _("By role"),
    "by_status": _("By status"), "by_stock_status": _("By stock status"), "by_type": _("By type"),
    "catid": _("Category ID"), "change": _("Change"), "change_percent": _("Change (%)"),
    "check": _("Check"),
    "comment_count": _("Comments"), "content": _("Content"), "count": _("Count"), "coupons": _("Coupons"),
    "created": _("Created"), "currency": _("Currency"), "customer_id": _("Customer ID"), "date": _("Date"),
    "date_created": _("Created"), "date_paid": _("Paid"), "display_name": _("Name"), "email": _("Email"),
    "enabled": _("Enabled"), "excerpt": _("Excerpt"), "expiry_date": _("Expires"),
    "gross_sales": _("Gross sales"), "group_by": _("Grouped by"),
    "has_mfa": _("Multi-factor sign-in"), "hits": _("Hits"), "id": _("ID"),
    "introtext": _("Intro text"), "is_overdue": _("Overdue"), "items_sold": _("Items sold"),
    "live": _("Visible to guests"), "publish_up": _("Published from"), "publish_down": _("Published until"),
    "label": _("Name"), "lastvisitDate": _("Last visit"), "low_stock": _("Low stock"),
    "mime_type": _("File type"), "modified": _("Modified"), "name": _("Name"), "net_revenue": _("Net sales"),
    "next_run": _("Next run"), "num_items_sold": _("Items sold"), "option_name": _("Option"),
    "order_count": _("Orders"), "order_ids": _("Order IDs"),
    "order_by": _("Sorted by"), "orderby": _("Sorted by"), "orders_count": _("Orders"),
    "post_count": _("Posts"), "post_title": _("Post"), "previous": _("Before"), "price": _("Price"),
    "product_count": _("Products"), "product_name": _("Product"), "quantity_sold": _("Items sold"),
    "rating": _("Rating"), "reason": _("Reason"), "refunds": _("Refunds"), "registerDate": _("Registered"),
    "role": _("Role"), "schedule": _("Schedule"), "share_percent": _("Share"), "shipping": _("Shipping"),
    "site": _("Site"), "size_bytes": _("Size"), "sku": _("SKU"), "slug": _("Slug"), "state": _("State"),
    "status": _("Status"), "stderr": _("Errors"), "stdout": _("Output"), "stock_qty": _("In stock"),
    "stock_status": _("Stock"), "summary": _("Summary"), "taxes": _("Taxes"), "title": _("Title"),
    "total": _("Total"), "total_sales": _("Total sales"), "total_spend": _("Spent"),
    "total_spent": _("Spent"), "type": _("Type"), "update_available": _("Update available"),
    "url": _("Address"), "usage_count": _("Times used"), "user_login": _("Username"),
    "user_registered": _("Registered"), "username": _("Username"), "value": _("Value"),
    "value_size": _("Size"), "version": _("Version"),
}  # fmt: skip

_STATES = {
    "success": {
        "ok": _("OK"), "publish": _("Published"), "published": _("Published"), "approved": _("Approved"),
        "completed": _("Completed"), "instock": _("In stock"), "live": _("Live"),
    },
    "warning": {
        "warning": _("Warning"), "pending": _("Pending"), "on-hold": _("On hold"),
        "onbackorder": _("On backorder"), "expired": _("Expired"),
    },
    "error": {
        "problem": _("Problem"), "failed": _("Failed"), "spam": _("Spam"), "outofstock": _("Out of stock"),
    },
    "neutral": {
        "processing": _("Processing"), "cancelled": _("Cancelled"), "refunded": _("Refunded"),
        "draft": _("Draft"), "future": _("Scheduled"), "scheduled": _("Scheduled"), "private": _("Private"),
        "trash": _("Trash"), "trashed": _("Trash"), "archived": _("Archived"), "unknown": _("Unknown"),
        "unpublished": _("Unpublished"), "restricted": _("Restricted"), "checkout-draft": _("Checkout draft"),
    },
}  # fmt: skip
#: Their values are a program's words.
CODED_KEYS = (
    "status", "stock_status", "visibility", "check", "reason", "discount_type", "post_status", "post_type",
    "type", "schedule", "backorders", "taxonomy", "kind", "role", "display_in_shop",
)  # fmt: skip
_CODES = {
    "lowstock": _("Low stock"), "hold": _("Pending"), "approve": _("Approved"), "post_tag": _("Tag"),
    "product_cat": _("Product category"), "twicedaily": _("Twice a day"), "excl": _("Without tax"),
    "incl": _("With tax"), "core.login.admin": _("Sign in to the administrator"),
}  # fmt: skip
_CAPITALS = re.compile(r"\b(?:id|ip|url|php|sku|gmt|utc|sql|http)\b", re.IGNORECASE)


def title_of(tool: str) -> str:
    return str(_TOOLS.get(tool) or _from_key(tool))


def label_of(key: str) -> str:
    return str(_FIELDS.get(key) or _from_key(key))


def state_of(value: str) -> tuple[str, str | None]:
    """A state's name and tone. One that is not known has no tone."""
    known = ((str(names[value]), tone) for tone, names in _STATES.items() if value in names)
    other = _CODES.get(value) or (_from_key(value) if re.fullmatch("[a-z_]+", value) else value)
    return next(known, (str(other), None))


def _from_key(key: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", re.sub(r"(?<=size)_bytes$", "", key)).strip()
    return _CAPITALS.sub(lambda match: match[0].upper(), words.capitalize()) or key
