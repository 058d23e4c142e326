"""Customers as their own page in WooCommerce shows them: an account, or a guest's email address."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import and_, case, func, or_, select

from phpclaw_admin.sites.expressions import as_decimal, contains
from phpclaw_admin.sites.wordpress_tables import usermeta, users
from phpclaw_admin.tools.listing import Row
from phpclaw_admin.tools.results import JsonObject, ToolError
from phpclaw_admin.tools.woocommerce.base import any_case, equals_any_case
from phpclaw_admin.tools.woocommerce.order_details import order_details, site_date
from phpclaw_admin.tools.woocommerce.order_search import placed_under, search_words
from phpclaw_admin.tools.woocommerce.order_store import DISCARDED, Condition
from phpclaw_admin.tools.woocommerce.shop import Shop
from phpclaw_admin.tools.wordpress.roles import is_member

MOST_FOUND = 1000
_NAME_KEYS = ("first_name", "last_name", "billing_first_name", "billing_last_name", "billing_company")


def one_customer(shop: Shop, user_id: int | None, email: str | None) -> JsonObject:
    db = shop.db
    is_them = equals_any_case(users.c.user_email, email, db) if email else users.c["ID"] == user_id
    account = db.scalar(select(users.c.ID).where(is_them, shop.is_member).order_by(users.c.ID).limit(1))
    if account:
        row = {"customer_id": account, **_record(shop, _orders_of(shop, shop.placed_by(account)))}
        if email:
            as_guest = _orders_of(shop, shop.billed_to(email) & (shop.orders().customer_id == 0))
            guest = _record(shop, as_guest, row["currency"])
            row |= {"guest_order_count": guest["order_count"], "guest_total_spent": guest["total_spent"]}
            if "spent_by_currency" in guest:
                row["guest_spent_by_currency"] = guest["spent_by_currency"]
        return row
    if found := _orders_of(shop, shop.billed_to(email)) if email else []:
        return {"customer_id": 0, **_record(shop, found)}
    message = f"No customer has that {'email' if email else 'id'}. search takes a name or part of an address."
    raise ToolError("CUSTOMER_NOT_FOUND", message)


def customers_named(shop: Shop, search: str) -> list[JsonObject]:
    """Each with all their orders, not only those under that name. Whoever has most orders is first."""
    order, accounts = shop.orders(), _accounts_named(shop, search)
    who = (order.customer_id.label("account"), order["billing_email"].label("email"))
    named = order.select(*who).where(placed_under(shop, search), order.status.not_in(DISCARDED)).distinct()
    billed = shop.db.rows(named.limit(MOST_FOUND + 1))
    if max(len(billed), len(accounts)) > MOST_FOUND:
        raise ToolError("TOO_MANY_MATCHES", f"Over {MOST_FOUND:,} customers match. Send more of the name.")
    ids = sorted({row["account"] for row in billed if row["account"]} | {row["ID"] for row in accounts})
    emails = [row["email"] for row in billed if row["email"] and not row["account"]]
    theirs = order.having("customer_id", lambda value: value.in_(ids if shop.uses_hpos else map(str, ids)))
    guests = order.having("billing_email", lambda value: any_case(value, shop.db).in_(emails))
    by_customer = defaultdict(list)
    for row in _orders_of(shop, theirs | (guests & (order.customer_id == 0))):
        by_customer[row["account"] or row["email"].lower()].append(row)
    latest = {key: max(row["latest_id"] for row in rows) for key, rows in by_customer.items()}
    details = {
        row["id"]: row for row in order_details(shop, [*latest.values()], ["customer_name", "billing_email"])
    }
    people = {
        key: {"name": details[order_id]["customer_name"], "email": details[order_id]["billing_email"]}
        for key, order_id in latest.items()
    }
    for account in accounts:
        if account["is_customer"]:
            people.setdefault(
                account["ID"], {"name": account["display_name"], "email": account["user_email"]}
            )
    found = [
        {"customer_id": key if isinstance(key, int) else 0, **person, **_record(shop, by_customer[key])}
        for key, person in people.items()
    ]
    return sorted(found, key=lambda row: (-row["order_count"], row["email"], row["customer_id"]))


def _accounts_named(shop: Shop, search: str) -> Sequence[Row]:
    user, meta = users.c, usermeta.c
    names = select(meta.user_id).where(meta.meta_key.in_(_NAME_KEYS))
    words = (
        or_(
            contains(user.display_name, word),
            contains(user.user_email, word),
            user.ID.in_(names.where(contains(meta.meta_value, word))),
        )
        for word in search_words(search)
    )
    # Staff who never ordered are not customers, and not every role may list the site's users.
    is_customer = case((is_member(shop.db, "customer"), 1), else_=0).label("is_customer")
    wanted = select(user.ID, user.display_name, user.user_email, is_customer)
    return shop.db.rows(wanted.where(and_(*words), shop.is_member).limit(MOST_FOUND + 1))


def _orders_of(shop: Shop, theirs: Condition) -> Sequence[Row]:
    """Summed for each account, email address and currency."""
    order = shop.orders()
    each = order.select(
        order.id.label("id"),
        order.customer_id.label("account"),
        func.coalesce(order["billing_email"], "").label("email"),
        shop.currency_of(order).label("code"),
        case((shop.is_paid(order), order.amount("total"))).label("paid"),
        order["date_created"].label("placed"),
    )
    row = each.where(theirs, order.status.not_in(DISCARDED)).subquery("theirs").c
    sums = (func.count().label("orders"), func.sum(row.paid).label("spent"))
    latest = (func.max(row.placed).label("latest"), func.max(row.id).label("latest_id"))
    keys = (row.account, row.email, row.code)
    return shop.db.rows(select(*keys, *sums, *latest).group_by(*keys))


def _record(shop: Shop, found: Sequence[Row], currency: str | None = None) -> JsonObject:
    spent = {
        code: shop.price(sum(as_decimal(row["spent"]) for row in found if row["code"] == code), code)
        for code in sorted({row["code"] for row in found})
    }
    currency = currency or (shop.currency if shop.currency in spent or not spent else min(spent))
    record = {
        "order_count": sum(row["orders"] for row in found),
        "total_spent": spent.get(currency, shop.price(0, currency)),
        "currency": currency,
        "last_order_date": max((site_date(shop, row["latest"]) for row in found), default=""),
    }
    return record | ({"spent_by_currency": spent} if spent.keys() - {currency} else {})
