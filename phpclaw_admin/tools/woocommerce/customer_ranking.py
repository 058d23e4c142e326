"""The customers who spent most, as the Analytics customers report lists them."""

from collections.abc import Sequence

from sqlalchemy import case, func, select

from phpclaw_admin.sites.wordpress_tables import users
from phpclaw_admin.tools.listing import Row
from phpclaw_admin.tools.results import JsonObject
from phpclaw_admin.tools.woocommerce.order_details import full_name, order_details
from phpclaw_admin.tools.woocommerce.sales.ledger import Ledger, StoredLedger, exact_sum
from phpclaw_admin.tools.woocommerce.sales.periods import Span
from phpclaw_admin.tools.woocommerce.shop import Shop
from phpclaw_admin.tools.woocommerce.tables import customers


def top_customers(ledger: Ledger, span: Span, count: int) -> list[JsonObject]:
    shop, entry = ledger.shop, ledger.entries(span, "date_created", "customer").c
    own_order, spend = case((entry.parent_id == 0, entry.id)), exact_sum(entry.total).label("spend")
    sums = (spend, func.count(own_order).label("orders"), func.max(own_order).label("latest"))
    is_stored = isinstance(ledger, StoredLedger)
    # Orders entered by hand may name nobody.
    known = select(entry.key, *sums).where(entry.key != (0 if is_stored else "")).group_by(entry.key)
    ranked = shop.db.rows(known.order_by(spend.desc(), entry.key).limit(count))
    people = (_stored_people if is_stored else _people_from_orders)(shop, ranked)
    return [
        people.get(row["key"], {"customer_id": 0, "name": "", "email": ""})
        | {
            "orders_count": row["orders"],
            "total_spend": shop.price(row["spend"]),
            "currency": ledger.currency,
        }
        for row in ranked
    ]


def _stored_people(shop: Shop, ranked: Sequence[Row]) -> dict[object, JsonObject]:
    wanted = select(customers).where(customers.c.customer_id.in_([row["key"] for row in ranked]))
    return {
        person["customer_id"]: {
            "customer_id": person["user_id"] or 0,
            "name": full_name(person["first_name"], person["last_name"]),
            "email": person["email"] or "",
        }
        for person in shop.db.rows(wanted)
    }


def _people_from_orders(shop: Shop, ranked: Sequence[Row]) -> dict[object, JsonObject]:
    """Each as on their latest order."""
    keys = {row["latest"]: row["key"] for row in ranked if row["latest"]}
    orders = order_details(shop, list(keys), ["customer_id", "customer_name", "billing_email"])
    accounts = {}
    if shop.version >= (10, 2):
        addresses = users.c.user_email.in_([order["billing_email"] for order in orders])
        wanted = select(users.c.ID, users.c.user_email).where(addresses, shop.is_member)
        accounts = {user["user_email"].lower(): user["ID"] for user in shop.db.rows(wanted)}
    return {
        keys[order["id"]]: {
            "customer_id": order["customer_id"] or accounts.get(order["billing_email"].lower(), 0),
            "name": order["customer_name"],
            "email": order["billing_email"],
        }
        for order in orders
    }
