"""What WooCommerce does when an order's status changes: mail, stock, payment, coupons and downloads."""

from collections import defaultdict
from collections.abc import Iterator

from sqlalchemy import select

from phpclaw_admin.sites.phpvalues import php_array
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.tables import site_table
from phpclaw_admin.sites.wordpress_tables import postmeta
from phpclaw_admin.tools.cleaning import decode_entities
from phpclaw_admin.tools.edits.items import Item, Notes
from phpclaw_admin.tools.results import N_, JsonObject
from phpclaw_admin.tools.woocommerce.shop import Shop
from phpclaw_admin.tools.wordpress.text import ELLIPSIS, plain_text

CUSTOMER_IS_EMAILED = N_("The customer will be emailed.")
_SHOP_IS_EMAILED = N_("The shop will be emailed.")
MAIL_ONCE_SENT = {
    CUSTOMER_IS_EMAILED: N_("The email that the customer was sent."),
    _SHOP_IS_EMAILED: N_("The email that the shop was sent."),
}
_PAID = ("processing", "completed")
_HOLDING_STOCK = (*_PAID, "on-hold")
_UNPAID = ("pending", "failed", "cancelled")
_OPEN = ("processing", "on-hold")
#: Each email's id, with the statuses from which (None for any) and to which it is sent.
_EMAILS = {
    "customer_processing_order": ((*_UNPAID, "on-hold"), ("processing",)),
    "customer_on_hold_order": (_UNPAID, ("on-hold",)),
    "customer_completed_order": (None, ("completed",)),
    "customer_cancelled_order": (_OPEN, ("cancelled",)),
    "customer_failed_order": (None, ("failed",)),
    "new_order": (_UNPAID, _HOLDING_STOCK),
    "cancelled_order": (_OPEN, ("cancelled",)),
    "failed_order": (("pending", "on-hold"), ("failed",)),
}
_BLOCK_EMAILS = "woocommerce_feature_block_email_editor_enabled"
#: The API does not give these two.
_operations = site_table("wc_order_operational_data", "order_id order_stock_reduced new_order_email_sent")


def is_switched_on(email: str, db: SiteReader) -> bool:
    options = db.options(name := f"woocommerce_{email}_settings", _BLOCK_EMAILS)
    usual = options.get(_BLOCK_EMAILS, "no") if email == "customer_cancelled_order" else "yes"
    return bool(php_array(options.get(name, "")).get("enabled", usual) == "yes")


def can_be_emailed(order: Item) -> bool:
    return bool(order.facts["billing"]["email"])


def note_transition(notes: Notes, order: Item, new: str, db: SiteReader) -> None:
    old = order.values["status"]
    emails = {
        email
        for email, (origins, targets) in _EMAILS.items()
        if new in targets and (origins is None or old in origins) and is_switched_on(email, db)
    }
    if _is_marked(order, "new_order_email_sent", db):
        emails.discard("new_order")
    if can_be_emailed(order) and any(email.startswith("customer_") for email in emails):
        notes.lasting.append(CUSTOMER_IS_EMAILED)
    else:
        notes.effects.append(N_("WooCommerce does not email the customer."))
    if any(not email.startswith("customer_") for email in emails):
        notes.lasting.append(_SHOP_IS_EMAILED)
    products = _products(order, db)
    _note_stock(notes, order, new, products, db)
    _note_payment(notes, order, new)
    if order.facts["coupon_lines"] and (old in _UNPAID[1:]) != (new in _UNPAID[1:]):
        is_freed = new in _UNPAID[1:]
        notes.effects.append(
            N_("Its coupon's use is given back.") if is_freed else N_("Its coupon counts as used.")
        )
    if any(products[_sold(line)].get("_downloadable") == "yes" for line in order.facts["line_items"]):
        is_early = "yes" in db.options("woocommerce_downloads_grant_access_after_payment").values()
        could, can = (status in (_PAID if is_early else ("completed",)) for status in (old, new))
        if can and not could:
            notes.lasting.append(N_("The customer can download its files."))
        elif could and not can:
            notes.effects.append(N_("The customer can no longer download its files."))
    notes.lasting.append(N_("The order's notes record the change."))


def _note_stock(notes: Notes, order: Item, new: str, products: dict[int, JsonObject], db: SiteReader) -> None:
    is_taken = _is_marked(order, "order_stock_reduced", db)
    moves = new in ("cancelled", "pending") if is_taken else new in _HOLDING_STOCK
    if moves and "yes" in db.options("woocommerce_manage_stock").values():
        lines = ", ".join(_moved(order, is_taken, products))
        if lines and is_taken:
            notes.effects.append(f"Stock goes back up: {lines}.")
        elif lines:
            notes.effects.append(f"Stock goes down: {lines}.")
            if "yes" in db.options("woocommerce_notify_low_stock", "woocommerce_notify_no_stock").values():
                notes.lasting.append(N_("If that leaves stock low, the shop is told by email."))


def _moved(order: Item, is_taken: bool, products: dict[int, JsonObject]) -> Iterator[str]:
    for line in order.facts["line_items"]:
        taken = next((meta["value"] for meta in line["meta_data"] if meta["key"] == "_reduced_stock"), 0)
        owners = (_sold(line), line["product_id"]) if products[_sold(line)] else ()
        is_counted = any(products[each].get("_manage_stock") == "yes" for each in owners)
        if is_counted and is_taken == (str(taken) not in ("", "0")):
            name = decode_entities(plain_text(line["name"], 60, ELLIPSIS))
            yield f"{taken if is_taken else line['quantity']} × {name}"


def _note_payment(notes: Notes, order: Item, new: str) -> None:
    old, facts = order.values["status"], order.facts
    if new in _PAID and not facts["date_paid_gmt"]:
        if old not in _PAID:
            notes.cautions.append(N_("No payment is recorded for it."))
        # Processing dates a payment too, unless it is cash on delivery or there is nothing to ship.
        is_sure = new == "completed"
        notes.lasting.append(N_("It is dated as paid.") if is_sure else N_("It may be dated as paid."))
    if new == "completed":
        notes.lasting.append(N_("It is dated as completed."))
    if new == "cancelled" and facts["date_paid_gmt"]:
        notes.cautions.append(N_("It has been paid, and WooCommerce refunds nothing when it is cancelled."))
    if new == "pending":
        notes.effects.append(N_("It awaits payment, and WooCommerce may cancel it as unpaid."))
    is_offline = facts["payment_method"] in ("", "bacs", "cheque", "cod")
    if not is_offline and new in (*_PAID, "cancelled"):
        notes.lasting.append(N_("Its payment gateway may act on this, and capture or release the money."))


def _sold(line: JsonObject) -> int:
    return int(line["variation_id"] or line["product_id"])


def _products(order: Item, db: SiteReader) -> dict[int, JsonObject]:
    ids = {line[name] for line in order.facts["line_items"] for name in ("product_id", "variation_id")}
    wanted = postmeta.c.post_id.in_(ids), postmeta.c.meta_key.in_(("_manage_stock", "_downloadable"))
    found: dict[int, JsonObject] = defaultdict(dict)
    for row in db.rows(select(postmeta.c.post_id, postmeta.c.meta_key, postmeta.c.meta_value).where(*wanted)):
        found[row["post_id"]][row["meta_key"]] = row["meta_value"]
    return found


def _is_marked(order: Item, mark: str, db: SiteReader) -> bool:
    if Shop(db).uses_hpos:
        query = select(_operations.c[mark]).where(_operations.c.order_id == int(order.id))
    else:
        of_order = postmeta.c.post_id == int(order.id), postmeta.c.meta_key == f"_{mark}"
        query = select(postmeta.c.meta_value).where(*of_order).limit(1)
    return str(db.scalar(query)).lower() in ("1", "yes", "true")
