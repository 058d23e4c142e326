"""Turn the ids and names in `where` into a ledger's keys. One that is unknown or ambiguous is an error."""

import html
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from babel import Locale
from sqlalchemy import String, Subquery, and_, false, func, literal, or_, select, true

from phpclaw_admin.sites.expressions import contains
from phpclaw_admin.sites.wordpress_tables import posts
from phpclaw_admin.tools.results import ToolError
from phpclaw_admin.tools.woocommerce.base import equals_any_case
from phpclaw_admin.tools.woocommerce.order_store import Condition, shown_status, stored_status
from phpclaw_admin.tools.woocommerce.sales import breakdown
from phpclaw_admin.tools.woocommerce.sales.calendar import TIMES, Calendar
from phpclaw_admin.tools.woocommerce.sales.dimensions import DIMENSIONS, Facts
from phpclaw_admin.tools.woocommerce.sales.ledger import FACTS, Ledger, StoredLedger
from phpclaw_admin.tools.woocommerce.tables import coupon_uses, order_item_meta, order_items, product_lookup
from phpclaw_admin.tools.woocommerce.translations import in_every_language, originals

_MOST_CANDIDATES = 20
_MOST_SEARCHED = 500
_ID = re.compile(r"(?:\(Deleted\) )?#?(-?[0-9]{1,18})")
_ORDER = re.compile(r"(?:customer of )?order #?([0-9]{1,18})", re.IGNORECASE)


class Match(NamedTuple):
    key: Any
    #: What finds it again, and only it.
    value: int | str
    name: str
    #: What else it may be called.
    also: Sequence[str] = ()


def time_key(calendar: Calendar, unit: str, text: str) -> int:
    try:
        return calendar.parse(unit, text)
    except ValueError:
        raise ToolError(
            "INVALID_FILTER", f"where.{unit} must be like {TIMES[unit]}; {text!r} is not."
        ) from None


class Finder:
    def __init__(self, ledger: Ledger, calendar: Calendar, *, public_only: bool) -> None:
        self.ledger, self.shop, self.db = ledger, ledger.shop, ledger.shop.db
        self.calendar, self.public_only = calendar, public_only

    def find(self, name: str, sent: int | str) -> list[Match]:
        """Every key that the one thing so named is stored under."""
        text = str(sent)
        if name in TIMES:
            return [Match(time_key(self.calendar, name, text), sent, text)]
        if name == "coupon":
            return self._coupons(text)
        if name in ("product", "bought_with", "variation"):
            return self._products(name, text)
        if name in ("category", "tax_rate"):
            return [self._labelled(name, text)]
        if name == "customer_type":
            return [
                _pick(
                    name, text, [Match(key, kind, kind) for key, kind in enumerate(breakdown.CUSTOMER_TYPES)]
                )
            ]
        if name == "status":
            return self._status(text)
        return self._customer(text) if name == "customer" else [self._stored_text(name, text)]

    def _products(self, name: str, text: str) -> list[Match]:
        try:
            match = self._product(name, text)
        except ToolError as error:
            if name == "product" and error.code == "UNKNOWN_NAME" and (deleted := self._deleted(text)):
                return deleted
            raise
        return [match._replace(key=key) for key in in_every_language(self.db, match.key)]

    def _deleted(self, text: str) -> list[Match]:
        """By the name on its order lines. That name is a key too, for the lines that have lost their id."""
        text = text.removesuffix("(Deleted)").strip()
        if not (words := _words(text)):
            return []
        named = (contains(order_items.c.order_item_name, word) for word in words)
        sold = breakdown.sold_lines().where(*named).distinct().subquery("sold").c
        gone = select(*sold).where(sold.product_id.not_in(select(posts.c.ID)))
        keys: dict[str, set[int | str]] = defaultdict(set)
        for line in self.db.rows(gone.limit(_MOST_SEARCHED)):
            if {*words} <= {*_words(name := breakdown.product_name(line))}:
                keys[f"{name} (Deleted)"] |= {line["product_id"] or line["name"], line["name"]}
        if not keys:
            return []
        match = _pick("product", f"{text} (Deleted)", [Match(name, name, name) for name in keys], partly=True)
        return [match._replace(key=key) for key in keys[match.name]]

    def _product(self, name: str, text: str) -> Match:
        kind, post = "variation" if name == "variation" else "product", posts.c
        rows = breakdown.catalogue().where(
            post.post_type == ("product" if kind == "product" else "product_variation")
        )
        rows = rows.where(post.post_status != "auto-draft")
        if (number := _id_in(text)) is not None:
            for found in self.db.rows(rows.where(post["ID"] == number)):
                is_named = found["is_public"] or not self.public_only
                return Match(number, number, breakdown.title_of(found) if is_named else "(Unpublished)")
            if (number or kind == "product") and (not number or self._was_sold(f"_{kind}_id", number)):
                return Match(number, number, f"(Deleted) #{number}")
        sku = select(product_lookup.c.sku).where(product_lookup.c.product_id == post.ID).scalar_subquery()
        rows = rows.add_columns(sku.label("sku")).order_by(func.length(post.post_title), post.ID)
        if self.public_only:
            rows = rows.where(rows.selected_columns.is_public.element)

        def matching(condition: Condition) -> list[Match]:
            found = self.db.rows(rows.where(condition).limit(_MOST_SEARCHED))
            ids = originals(self.db, [row["ID"] for row in found])
            return [
                Match(ids[row["ID"]], ids[row["ID"]], breakdown.title_of(row), [row["sku"] or ""])
                for row in found
            ]

        def has(word: str) -> Condition:
            in_title = contains(post.post_title, word)
            return in_title | contains(post.post_excerpt, word) if kind == "variation" else in_title

        words = _words(text)
        likely = matching(and_(true(), *map(has, words)) | equals_any_case(sku, text, self.db))
        return _pick(
            name, text, likely or matching(or_(false(), *(has(word[:3]) for word in words))), partly=True
        )

    def _labelled(self, name: str, text: str) -> Match:
        labels = (breakdown.category_names if name == "category" else breakdown.rate_labels)(self.shop)
        ids = originals(self.db, labels, "term") if name == "category" else {key: key for key in labels}
        known, number = {key: Match(ids[key], ids[key], label) for key, label in labels.items()}, _id_in(text)
        if number is not None and (
            number in labels or (name == "tax_rate" and self._was_sold("rate_id", number))
        ):
            return known.get(number, Match(number, number, f"(Deleted) #{number}"))
        return _pick(name, text, list(known.values()), partly=True)

    def _coupons(self, text: str) -> list[Match]:
        post, is_stored = posts.c, isinstance(self.ledger, StoredLedger)
        coupons = select(post.ID, post.post_title).where(post.post_type == "shop_coupon")
        found = self.db.rows(coupons.where(equals_any_case(post.post_title, text, self.db)))
        if not found and (number := _id_in(text)) is not None:
            found = self.db.rows(coupons.where(post["ID"] == number))
            used = select(coupon_uses.c.coupon_id).where(coupon_uses.c.coupon_id == number)
            if not found and is_stored and self.db.rows(used.limit(1)):
                return [Match(number, f"(Deleted) #{number}", f"(Deleted) #{number}")]
        if found:
            codes = {
                row["ID"] if is_stored else row["post_title"].lower(): row["post_title"] for row in found
            }
            return [Match(key, code, code) for key, code in codes.items()]
        item = order_items.c
        used = select(item.order_id).where(item.order_item_type == "coupon")
        if not is_stored and self.db.rows(
            used.where(equals_any_case(item.order_item_name, text, self.db)).limit(1)
        ):
            return [Match(text.lower(), text, text)]
        near = self.db.rows(
            coupons.order_by(contains(post.post_title, text[:3]).desc()).limit(_MOST_SEARCHED)
        )
        raise _refusal("coupon", text, [Match(0, row["post_title"], row["post_title"]) for row in near])

    def _status(self, text: str) -> list[Match]:
        known = [Match(stored_status(status), status, status) for status in self.shop.statuses()]
        status = _pick("status", shown_status(text.lower()), known)
        if status.name in self.shop.excluded_statuses:
            message = f"Sales figures leave out {status.name} orders. wc_get_orders lists and counts them."
            raise ToolError("INVALID_FILTER", message)
        # A plugin may store its status without the prefix.
        return [status, status._replace(key=status.name)]

    def _customer(self, text: str) -> list[Match]:
        """The candidates hold no personal detail, for an error is not given stand-ins."""
        shop, order = self.shop, self.shop.orders()
        ids = order.select(order.id)
        if by_order := _ORDER.fullmatch(text):
            theirs = self.ledger.customers_of([int(by_order[1])])
        elif (number := _id_in(text)) is not None:
            theirs = self.ledger.customers_of(ids.where(shop.placed_by(number)) if number else [])
        elif "@" in text:
            theirs = self.ledger.customers_of(ids.where(shop.billed_to(text)))
        else:
            name = (
                func.coalesce(order["first_name"], "", type_=String)
                .concat(" ")
                .concat(func.coalesce(order["last_name"], ""))
            )
            padded = literal(" ").concat(name).concat(" ")
            theirs = self.ledger.customers_of(
                ids.where(*(contains(padded, f" {word} ") for word in text.split()))
            )
        found = [
            row
            for row in self.db.rows(theirs.limit(_MOST_CANDIDATES))
            if row["customer"] != self.ledger.nobody
        ]
        matches = [
            Match(row["customer"], ref := breakdown.customer_ref(row["order_id"]), ref) for row in found
        ]
        # Analytics keeps two customers for a guest who later registers. An address means both.
        if len(matches) == 1 or ("@" in text and 0 < len(matches) < _MOST_CANDIDATES):
            return matches
        advice = "Send a WordPress user id, an email address, or 'customer of order N'."
        message = (
            f"{'Several customers match' if matches else 'No customer matches'} where.customer. {advice}"
        )
        code = "AMBIGUOUS_NAME" if matches else "UNKNOWN_NAME"
        raise ToolError(code, message, candidates=[match.value for match in matches])

    def _stored_text(self, name: str, text: str) -> Match:
        """Known if any order has it, in this period or not."""
        if text.casefold() == (empty := DIMENSIONS[name].empty):
            return Match(empty, empty, empty)
        order, facts = self.shop.orders("any"), Facts(self.ledger, self.calendar)
        key = facts.key(name)

        def every_order(names: object) -> Subquery:
            return order.select(order.id.label("id"), literal(0).label("parent_id")).subquery(FACTS)

        values = facts.select(every_order, key.label("value"))
        # Most values are found among the newest orders at once.
        if exact := self.db.scalar(values.where(key == text).order_by(facts["id"].desc()).limit(1)):
            return Match(exact, exact, exact)
        if name == "payment_method":
            titles = order.select(order[name].label("value"), order["payment_method_title"].label("title"))
            values = titles.where(order[name] != "")
        also: dict[str, list[str]] = {}
        for row in self.db.rows(values.distinct().limit(_MOST_SEARCHED)):
            country = Locale("en").territories.get(row["value"], "") if name == "country" else ""
            state = row["value"].partition("-")[2] if name == "state" else ""
            direct = "Direct" if (name, row["value"]) == ("source", "typein") else ""
            also.setdefault(row["value"], []).append(row.get("title") or country or state or direct)
        return _pick(name, text, [Match(value, value, value, names) for value, names in also.items()])

    def _was_sold(self, meta_key: str, number: int) -> bool:
        meta = order_item_meta.c
        lines = select(meta.order_item_id).where(meta.meta_key == meta_key, meta.meta_value == str(number))
        return bool(self.db.rows(lines.limit(1)))


def _id_in(text: str) -> int | None:
    return int(found[1]) if (found := _ID.fullmatch(text)) else None


def _words(text: str) -> list[str]:
    """So that case, punctuation, entities and order do not matter."""
    return sorted(re.findall(r"[^\W_]+", html.unescape(text).lower()))


def _pick(name: str, text: str, known: Sequence[Match], *, partly: bool = False) -> Match:
    """The one that is so called; or with `partly`, the only one whose name has all these words."""
    words = _words(text)
    found = [match for match in known if html.unescape(match.name).lower() == html.unescape(text).lower()]
    if words:
        found = found or [match for match in known if words in map(_words, (match.name, *match.also))]
        found = found or [match for match in known if partly and {*words} <= {*_words(match.name)}]
    if len({match.key for match in found}) == 1:
        return found[0]
    raise _refusal(name, text, found or known, is_ambiguous=bool(found))


def _refusal(name: str, text: str, known: Iterable[Match], *, is_ambiguous: bool = False) -> ToolError:
    nearest = sorted(
        known, key=lambda match: -SequenceMatcher(None, text.lower(), match.name.lower()).ratio()
    )
    candidates = [
        match.name if match.value == match.name else {"id": match.value, "name": match.name}
        for match in nearest[:_MOST_CANDIDATES]
    ]
    if is_ambiguous:
        message = f"where.{name}: {text!r} could be any of the candidates. Send one's id, or a list of them."
        return ToolError("AMBIGUOUS_NAME", message, candidates=candidates)
    message = (
        f"where.{name}: the shop has no {text!r}. Send one of the candidates, or group by it to see all."
    )
    return ToolError("UNKNOWN_NAME", message, candidates=candidates)
