"""Invent the demo shop's orders, oldest first. Amounts are in pence, so every sum is exact."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import accumulate
from random import Random

from phpclaw_admin.demo.shop_catalog import Article, Coupon
from phpclaw_admin.demo.words import Person, person

VAT_PERCENT = {"GB": 20, "IE": 23, "DE": 19}
FREE_DELIVERY_FROM = 5000
HOME_DELIVERY, OVERSEAS_DELIVERY = 395, 950
PAYMENT_METHODS = {"stripe": "Card", "paypal": "PayPal", "bacs": "Bank transfer", "cod": "Cash on delivery"}

_TOWNS = (
    *(("GB", town) for town in ("Bristol", "Leeds", "Glasgow", "Cardiff", "London", "London", "Norwich")),
    ("IE", "Cork"),
    ("DE", "Köln"),
    ("US", "Portland"),
)
_STATES = {"Cork": "CO", "Köln": "DE-NW", "Portland": "OR"}
_POSTCODES = {
    "Bristol": "BS1 0ZZ", "Leeds": "LS1 0ZZ", "Glasgow": "G1 0ZZ", "Cardiff": "CF10 0ZZ", "London": "N1 0ZZ",
    "Norwich": "NR1 0ZZ", "Cork": "T12 0000", "Köln": "50667", "Portland": "97201",
}  # fmt: skip
_ORIGIN_KEYS = ("source_type", "utm_source", "utm_medium", "utm_campaign")
#: How buyers arrive, each as often as it is listed. Nothing is known of one who refuses cookies.
_ORIGINS = (
    *[("organic", "google", "organic")] * 6,
    *[("typein", "(direct)")] * 5,
    *[("utm", "newsletter", "email", "monthly-roast")] * 3,
    *[("utm", "instagram", "social", "brew-at-home")] * 2,
    ("utm", "google", "cpc", "coffee-gifts"),
    ("referral", "coffee-notes.example.org", "referral"),
    *[()] * 2,
)
_DEVICES = ("Mobile",) * 6 + ("Desktop",) * 3 + ("Tablet",)
_SEASONS = (0.8, 0.85, 0.95, 0.95, 0.9, 0.75, 0.7, 0.75, 1.0, 1.15, 1.6, 1.8)
_WEEKDAYS = (1.15, 1.05, 1.0, 1.0, 0.95, 0.8, 1.05)
_METHODS = ("stripe",) * 13 + ("paypal",) * 5 + ("bacs", "cod")
_LOST = ("cancelled", "failed", "cancelled", "pending")


@dataclass(frozen=True)
class Customer:
    #: From 1.
    number: int
    who: Person
    country: str
    city: str

    @property
    def address(self) -> dict[str, str]:
        """By the names of WooCommerce's fields."""
        return {
            "first_name": self.who.first_name,
            "last_name": self.who.last_name,
            "address_1": f"{self.number % 180 + 1} Example Street",
            "city": self.city,
            "state": _STATES.get(self.city, ""),
            "postcode": _POSTCODES[self.city],
            "country": self.country,
        }


@dataclass(frozen=True)
class Line:
    article: Article
    quantity: int
    #: After the coupon.
    net: int
    tax: int


@dataclass
class Order:
    """A refund is an order too, with negative amounts."""

    customer: Customer
    created: datetime
    lines: list[Line]
    shipping: int = 0
    shipping_tax: int = 0
    coupon: Coupon | None = None
    method: str = ""
    status: str = "completed"
    paid: datetime | None = None
    completed: datetime | None = None
    refund: "Order | None" = None
    #: How the buyer came to the shop, by the names of WooCommerce's order attribution.
    origin: Mapping[str, str] = field(default_factory=dict)
    net: int = field(init=False)
    cart_tax: int = field(init=False)
    total: int = field(init=False)

    def __post_init__(self) -> None:
        self.net = sum(line.net for line in self.lines)
        self.cart_tax = sum(line.tax for line in self.lines)
        self.total = self.net + self.cart_tax + self.shipping + self.shipping_tax

    @property
    def tax_rate_id(self) -> int:
        """0 for an order without tax."""
        is_taxed = self.customer.country in VAT_PERCENT and bool(self.cart_tax or self.shipping_tax)
        return list(VAT_PERCENT).index(self.customer.country) + 1 if is_taxed else 0

    @property
    def cost(self) -> int:
        return sum(line.article.cost * line.quantity for line in self.lines)

    @property
    def discount(self) -> int:
        return sum(line.article.price * line.quantity for line in self.lines) - self.net if self.coupon else 0


@lru_cache(maxsize=4096)
def customer(number: int) -> Customer:
    """Made from the number alone, so that a shop of any size needs no list of them."""
    random = Random(number)
    return Customer(number, person(random, number), *random.choice(_TOWNS))


class OrderBook:
    def __init__(
        self,
        random: Random,
        articles: Sequence[Article],
        coupons: Sequence[Coupon],
        customers: int,
        now: datetime,
    ) -> None:
        self.random = random
        self.articles = articles
        self.coupons = coupons
        self.customers = customers
        self.now = now
        self._popularity = list(accumulate(article.popularity for article in articles))
        # Its own sequence, so that a change to the origins moves none of the shop's figures.
        self._visits = Random(customers)

    def orders(self, count: int, opened: datetime) -> Iterator[Order]:
        """Trade grows by the day, and peaks before Christmas."""
        days = [opened + timedelta(days=number) for number in range((self.now - opened).days)]
        demand = list(
            accumulate(
                _SEASONS[day.month - 1]
                * _WEEKDAYS[day.weekday()]
                * (1 + age / 1000)
                * self.random.uniform(0.5, 1.5)
                for age, day in enumerate(days)
            )
        )
        made = 0
        for day, so_far in zip(days, demand, strict=True):
            due = round(count * so_far / demand[-1])
            for second in sorted(self.random.randrange(86_400) for _ in range(due - made)):
                yield self._order(day + timedelta(seconds=second))
            made = due

    def _order(self, created: datetime) -> Order:
        random = self.random
        # Squaring makes a few customers regulars.
        buyer = customer(1 + int(self.customers * random.random() ** 2))
        coupon = random.choice(self.coupons) if random.random() < 0.2 else None
        if coupon and coupon.expires and coupon.expires < created:
            coupon = None
        vat, lines = VAT_PERCENT.get(buyer.country, 0), []
        basket = random.choices(self.articles, cum_weights=self._popularity, k=random.choice((1, 1, 2, 2, 3)))
        for article in dict.fromkeys(basket):
            quantity = random.choice((1, 1, 1, 2, 3))
            net = _share(article.price * quantity, 100 - (coupon.percent if coupon else 0))
            lines.append(Line(article, quantity, net, _share(net, vat)))
        shipping = OVERSEAS_DELIVERY
        if buyer.country == "GB":
            shipping = 0 if sum(line.net for line in lines) >= FREE_DELIVERY_FROM else HOME_DELIVERY
        order = Order(buyer, created, lines, shipping, _share(shipping, vat), coupon, random.choice(_METHODS))
        if origin := dict(zip(_ORIGIN_KEYS, self._visits.choice(_ORIGINS), strict=False)):
            order.origin = origin | {"device_type": self._visits.choice(_DEVICES)}
        self._advance(order)
        return order

    def _advance(self, order: Order) -> None:
        """Take the order as far as it would have come by now."""
        luck = self.random.random()
        if luck < 0.08:
            order.status = self.random.choice(_LOST)
            return
        paid = order.created + (timedelta(days=2) if order.method == "bacs" else timedelta(seconds=45))
        completed = paid + timedelta(hours=self.random.randrange(20, 90))
        if order.method == "cod":
            paid = completed
        order.paid = paid if paid < self.now else None
        if completed >= self.now:
            order.status = "on-hold" if order.method == "bacs" and not order.paid else "processing"
            return
        order.completed = completed
        returned = completed + timedelta(days=self.random.randrange(2, 20))
        if luck > 0.95 and returned < self.now:
            is_full = luck > 0.98
            lines = [Line(line.article, -line.quantity, -line.net, -line.tax) for line in order.lines]
            delivery = (-order.shipping, -order.shipping_tax) if is_full else (0, 0)
            order.refund = Order(order.customer, returned, lines if is_full else lines[:1], *delivery)
            if order.refund.total == -order.total:
                order.status = "refunded"


def _share(pence: int, percent: int) -> int:
    return (pence * percent + 50) // 100
