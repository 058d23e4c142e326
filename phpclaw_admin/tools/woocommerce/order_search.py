"""Find orders as a shopkeeper names them: by the number on the invoice, or by who placed them."""

from sqlalchemy import and_, func, select

from phpclaw_admin.caller import READ_PERSONAL_DATA
from phpclaw_admin.sites.expressions import contains
from phpclaw_admin.sites.wordpress_tables import posts, users
from phpclaw_admin.tools.base import ToolContext
from phpclaw_admin.tools.params import Arguments
from phpclaw_admin.tools.probes import has_any
from phpclaw_admin.tools.results import Result, ToolError
from phpclaw_admin.tools.woocommerce.base import equals_any_case
from phpclaw_admin.tools.woocommerce.order_store import NUMBER_KEYS, REFUND, Condition
from phpclaw_admin.tools.woocommerce.shop import Shop

_MOST_WORDS = 6
_MOST_SHARING_A_NUMBER = 50
_MOST_METHODS = 50
_LONGEST_ID = 18


def has_own_numbers(shop: Shop) -> bool:
    return has_any(
        shop.db, "order numbers", shop.orders().meta_owners(NUMBER_KEYS, lambda value: value != "")
    )


def found_by(search: str, context: ToolContext) -> Condition:
    """The order with just that number; else those whose number or customer holds the text."""
    shop, number = Shop(context.db), _as_number(search)
    orders = shop.orders()
    if number and (exact := _numbered(shop, number) or _with_id(shop, number)):
        return orders.id.in_(exact)
    in_number = orders.id.in_(orders.meta_owners(NUMBER_KEYS, lambda value: contains(value, number)))
    if context.caller.can(READ_PERSONAL_DATA):
        return (in_number | placed_under(shop, search)) if number else placed_under(shop, search)
    if not number:
        raise ToolError("FORBIDDEN", "Your role may search only by order number.")
    return in_number


def placed_under(shop: Shop, search: str) -> Condition:
    """Every word is in the order's names, company or email address."""
    return and_(*map(shop.orders().mentions, search_words(search)))


def search_words(search: str) -> list[str]:
    words = search.replace(",", " ").split() or [search]
    if len(words) > _MOST_WORDS:
        raise ToolError("INVALID_SEARCH", f"search must be at most {_MOST_WORDS} words, such as a surname.")
    return words


def warn_if_ambiguous(result: Result, shop: Shop, asked: str, *, found: bool) -> None:
    """Once a plugin numbers the orders, the same digits may be one order's number and another's id."""
    number = _as_number(asked)
    numbered = _numbered(shop, number) if number else []
    if len(numbered) > 1:
        result.warn("AMBIGUOUS_ORDER", f"{len(numbered)} orders have the number {number}. Tell them by date.")
    elif numbered and str(numbered[0]) != number and (_with_id(shop, number) or not found):
        result.warn(
            "AMBIGUOUS_ORDER",
            f"The shop's order #{number} is the one with id {numbered[0]}, not id {number}. "
            "search goes by the number that customers see, and order_id by the id.",
        )


def explain_no_orders(result: Result, arguments: Arguments, shop: Shop) -> None:
    """An empty list reads as "there are none", so name a filter that could have matched nothing."""
    db, orders, refund = shop.db, shop.orders(), shop.orders("refunds")
    if (method := arguments["payment_method"]) and not db.rows(
        orders.select(orders.id).where(paid_with(method, shop)).limit(1)
    ):
        used = orders.select(orders["payment_method"].label("code")).distinct().limit(_MOST_METHODS)
        known = sorted(filter(None, (row["code"] for row in db.rows(used))))
        raise ToolError(
            "UNKNOWN_PAYMENT_METHOD", "No order was ever paid that way.", valid_payment_methods=known
        )
    notes = []
    if (order_id := arguments["order_id"]) and (
        parent := db.scalar(refund.select(refund.parent_id, type=REFUND).where(refund.id == order_id))
    ):
        notes.append(f"{order_id} is a refund, of the order with id {parent}.")
    if (user_id := arguments["customer_id"]) and not db.scalar(
        select(users.c.ID).where(users.c["ID"] == user_id, shop.is_member)
    ):
        notes.append(f"No account has the id {user_id}. Find a customer with search.")
    is_product = posts.c.post_type.in_(("product", "product_variation"))
    if (product_id := arguments["product_id"]) and not db.scalar(
        select(posts.c.ID).where(posts.c["ID"] == product_id, is_product)
    ):
        notes.append(f"No product has the id {product_id}. Find it with wc_get_products.")
    if (email := arguments["customer_email"]) and not db.rows(
        orders.select(orders.id).where(shop.billed_to(email)).limit(1)
    ):
        notes.append("No order has just that email address. search takes a name or part of an address.")
    for note in notes:
        result.warn("NO_SUCH_VALUE", note)


def paid_with(method: str, shop: Shop) -> Condition:
    orders = shop.orders()
    by_id = orders.having("payment_method", lambda value: equals_any_case(value, method, shop.db))
    return by_id | orders.having("payment_method_title", lambda title: contains(title, method))


def _as_number(search: str) -> str:
    """Empty for text that no order's number could be."""
    number = search.removeprefix("#").strip()
    return number if "@" not in number and any(map(str.isdigit, number)) else ""


def _numbered(shop: Shop, number: str) -> list[int]:
    if not has_own_numbers(shop):
        return []
    orders = shop.orders()
    owners = orders.meta_owners(NUMBER_KEYS, lambda value: equals_any_case(value, number, shop.db))
    # As a table of its own it is read once, not for each order.
    holding = select(owners.distinct().subquery("numbered"))
    wanted = orders.select(orders.id.label("id")).where(orders.id.in_(holding))
    return [row["id"] for row in shop.db.rows(wanted.limit(_MOST_SHARING_A_NUMBER))]


def _with_id(shop: Shop, number: str) -> list[int]:
    if not (number.isascii() and number.isdigit() and len(number) <= _LONGEST_ID):
        return []
    orders = shop.orders()
    return (
        [int(number)] if shop.db.scalar(orders.select(func.count()).where(orders.id == int(number))) else []
    )
