"""A query's groups in one currency, beside those of an earlier period, and what each group is called."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from sqlalchemy import Select, select

from phpclaw_admin.sites.expressions import as_decimal
from phpclaw_admin.sites.wordpress_tables import posts, term_taxonomy, terms
from phpclaw_admin.tools.listing import Row
from phpclaw_admin.tools.results import JsonObject
from phpclaw_admin.tools.woocommerce.order_details import order_details
from phpclaw_admin.tools.woocommerce.order_store import item_number, shown_status
from phpclaw_admin.tools.woocommerce.sales.calendar import SERIES, TIMES
from phpclaw_admin.tools.woocommerce.sales.dimensions import NONE
from phpclaw_admin.tools.woocommerce.sales.figures import Figures, Sums, add_up, figures
from phpclaw_admin.tools.woocommerce.sales.query import Key, Side, has_several_lost, sums_by, total_sums
from phpclaw_admin.tools.woocommerce.shop import Shop
from phpclaw_admin.tools.woocommerce.tables import order_items, tax_rates

CUSTOMER_TYPES = ("new", "returning")


class Breakdown:
    """Side 0 is the period that was asked for, and side 1 the earlier one, if there is one."""

    def __init__(self, sides: Sequence[Side], customers: Sequence[Any] | None = None) -> None:
        """With `customers`, only their groups are read."""
        self.sides = sides
        self.ledger, self.query = sides[0]
        self.calendar = self.query.calendar(self.ledger)
        self._is_whole = customers is None
        self._spellings: dict[tuple[int, str], str] = {}
        only = {} if customers is None else {"customer": customers}
        reads = [partial(sums_by, ledger, replace(own, where={**own.where, **only})) for ledger, own in sides]
        self.ledger.shop.db.prefetch(*reads)
        self.groups = [self._respelled(read()) for read in reads]
        earlier = sides[-1][1].calendar(self.ledger)
        series = [(place, unit) for place, unit in enumerate(self.query.by) if unit in SERIES]
        self._likes = {place: {earlier.key_of(unit, day) for day in earlier.days()} for place, unit in series}

    def keys(self) -> list[Key]:
        """Of the groups that either period has, in their natural order. Time alone has no gaps."""
        found = {key for groups in self.groups for key in groups if key and None not in key}
        if len(self.query.by) == 1 and self.query.by[0] in TIMES:
            found |= {(key,) for key in self._every(self.query.by[0])}
        return sorted(
            found, key=lambda key: [part.casefold() if isinstance(part, str) else part for part in key]
        )

    def rests(self) -> dict[str, list[Key]]:
        """The groups that have no value for a dimension, by the first that they lack."""
        found: dict[str, list[Key]] = defaultdict(list)
        for key in {key: None for groups in self.groups for key in groups if None in key}:
            found[self.query.by[key.index(None)]].append(key)
        return found

    def has_like(self, key: Key) -> bool:
        """False for the 31st, set against a month of 30 days."""
        return all(key[place] in likes for place, likes in self._likes.items())

    def sums(self, keys: Iterable[Key], side: int = 0) -> Sums:
        return add_up(self.groups[side].get(key, {}) for key in keys)

    def figures(self, keys: Iterable[Key], side: int = 0) -> Figures:
        return figures(self.sides[side][0], self.query.measures, self.sums(keys, side))

    def total_sums(self, side: int = 0) -> Sums:
        return total_sums(*self.sides[side], self.groups[side] if self._is_whole else None)

    def spelled(self, key: Key) -> Key:
        """MySQL takes Google and google for one value, and may answer with either."""
        return tuple(
            self._spellings.setdefault((place, part.casefold()), part) if isinstance(part, str) else part
            for place, part in enumerate(key)
        )

    def names(self, keys: Collection[Key], *, public_only: bool) -> dict[Key, JsonObject]:
        """The columns that name each group."""
        named: dict[Key, JsonObject] = {key: {} for key in keys}
        for place, dimension in enumerate(self.query.by if keys else ()):
            parts: dict[Any, list[Sums]] = defaultdict(list)
            for key in keys:
                parts[key[place]] += [groups.get(key, {}) for groups in self.groups]
            samples = {value: add_up(sums) for value, sums in parts.items()}
            columns = self._columns(dimension, samples, public_only)
            for key in keys:
                named[key] |= columns[key[place]]
        return named

    def _columns(self, name: str, samples: Mapping[Any, Sums], public_only: bool) -> Mapping[Any, JsonObject]:
        shop = self.ledger.shop
        if name in ("product", "variation"):
            products = _products(shop, name, samples, public_only)
            if 0 in products and any(has_several_lost(*side) for side in self.sides):
                products[0][name] = "Several products (Deleted)"
            return products
        if name == "customer":
            return _customers(shop, samples)
        if name == "state":
            return {code: _state(code) for code in samples}
        if name in ("category", "tax_rate"):
            labels = (category_names if name == "category" else rate_labels)(shop)
            return {key: {name: labels.get(key, f"(Deleted) #{key}"), f"{name}_id": key} for key in samples}
        if name == "coupon":
            wanted = posts.c.ID.in_([key for key in samples if isinstance(key, int)])
            codes = {
                post["ID"]: post["post_title"]
                for post in shop.db.rows(select(*posts.c["ID", "post_title"]).where(wanted))
            }
            return {
                key: {name: key if isinstance(key, str) else codes.get(key, f"(Deleted) #{key}")}
                for key in samples
            }
        return {key: {name: self._label(name, key)} for key in samples}

    def _label(self, name: str, key: Any) -> Any:
        if name in TIMES:
            return self.calendar.label(name, key)
        if name == "customer_type":
            return CUSTOMER_TYPES[key]
        return shown_status(key) if name == "status" else key

    def _respelled(self, groups: Mapping[Key, Sums]) -> dict[Key, Sums]:
        parts: dict[Key, list[Sums]] = defaultdict(list)
        for key, sums in groups.items():
            parts[self.spelled(key)].append(sums)
        return {key: add_up(sums) for key, sums in parts.items()}

    def _every(self, unit: str) -> Iterable[int]:
        calendar, where = self.calendar, self.query.where
        if unit == "hour":
            return where.get(unit, range(24))
        limits = where.keys() & TIMES.keys() - {"hour"}
        days = (
            day
            for day in calendar.days()
            if all(calendar.key_of(each, day) in where[each] for each in limits)
        )
        return (calendar.key_of(unit, day) for day in days)


def category_names(shop: Shop) -> dict[int, str]:
    kinds = term_taxonomy.c
    ids = select(kinds.term_id).where(kinds.taxonomy == "product_cat")
    found = shop.db.rows(select(terms.c.term_id, terms.c.name).where(terms.c.term_id.in_(ids)))
    return {0: NONE} | {term["term_id"]: term["name"] for term in found}


def rate_labels(shop: Shop) -> dict[int, str]:
    """Several rates often share a name: VAT 20% (GB)."""
    labels = {}
    for rate in shop.db.rows(select(tax_rates)):
        place = "-".join(filter(None, (rate["tax_rate_country"], rate["tax_rate_state"])))
        name, share = rate["tax_rate_name"] or "Tax", f"{as_decimal(rate['tax_rate']).normalize():f}%"
        labels[rate["tax_rate_id"]] = f"{name if share in name else f'{name} {share}'} ({place or '*'})"
    return labels


def catalogue() -> Select[Any]:
    """Products and variations. A variation stays published while its product is a draft."""
    post, parent = posts.c, posts.alias("parent").c
    parent_status = select(parent.post_status).where(post.post_parent == parent.ID).scalar_subquery()
    is_public = (post.post_status == "publish") & (
        (post.post_type == "product") | (parent_status == "publish")
    )
    return select(
        *post["ID", "post_title", "post_excerpt", "post_parent", "post_type"], is_public.label("is_public")
    )


def title_of(post: Row) -> str:
    """WooCommerce leaves a variation's attributes out of its title when they are many."""
    is_bare = post["post_type"] == "product_variation" and " - " not in post["post_title"]
    return " - ".join(filter(None, (post["post_title"], post["post_excerpt"] if is_bare else "")))


def sold_lines() -> Select[Any, Any, bool]:
    """Each order line's name, product_id and is_variation."""
    product, variation = (item_number(order_items, key) for key in ("_product_id", "_variation_id"))
    name = order_items.c.order_item_name.label("name")
    lines = select(name, product.label("product_id"), (variation != 0).label("is_variation"))
    return lines.where(order_items.c.order_item_type == "line_item")


def product_name(line: Row) -> str:
    """A variation's line has its attributes after the product's name."""
    return str(line["name"].rsplit(" - ", 1)[0] if line["is_variation"] else line["name"])


def _products(shop: Shop, kind: str, samples: Mapping[int, Sums], public_only: bool) -> dict[int, JsonObject]:
    """Each with its current name or, once deleted, the name on its latest order line."""
    named = {
        post["ID"]: (
            title_of(post) if post["is_public"] or not public_only else "(Unpublished)",
            post["post_parent"],
        )
        for post in shop.db.rows(catalogue().where(posts.c.ID.in_(samples)))
    }
    if deleted := {int(sums["last_item"]): key for key, sums in samples.items() if key not in named}:
        item_id = order_items.c.order_item_id
        for line in shop.db.rows(sold_lines().add_columns(item_id).where(item_id.in_(deleted))):
            name = product_name(line) if kind == "product" else line["name"]
            named[deleted[line["order_item_id"]]] = (f"{name} (Deleted)", line["product_id"])
    columns = {}
    for key in samples:
        name, parent = named.get(key, ("(Deleted)", 0))
        columns[key] = {kind: name, "product_id": parent} | {f"{kind}_id": key}
    return columns


def customer_ref(order_id: object) -> str:
    """Names a customer, guest or not, without a personal detail."""
    return f"customer of order {order_id}"


def _customers(shop: Shop, samples: Mapping[Any, Sums]) -> dict[Any, JsonObject]:
    """Each as on their latest order of the period."""
    latest = {key: int(sums["last_order"]) for key, sums in samples.items()}
    found = order_details(
        shop, list(latest.values()), ["id", "customer_id", "customer_name", "billing_email"]
    )
    orders = {order["id"]: order for order in found}
    return {
        key: {
            "customer": orders.get(order_id, {}).get("customer_name", ""),
            "email": orders.get(order_id, {}).get("billing_email", ""),
            "customer_id": orders.get(order_id, {}).get("customer_id", 0),
            "customer_ref": customer_ref(order_id),
        }
        for key, order_id in latest.items()
    }


def _state(code: str) -> JsonObject:
    """A state's code means nothing without its country: WA is in the US and in Australia."""
    country, _, state = code.partition("-") if code != NONE else ("", "", code)
    return {"state": state, "state_code": code} | ({"country": country} if country else {})
