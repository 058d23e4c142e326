"""The demo shop's products, reviews and coupons. Amounts are in pence."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from random import Random

from phpclaw_admin.demo import shop_schema as woo
from phpclaw_admin.demo.wordpress_schema import POSTMETA
from phpclaw_admin.demo.wordpress_writer import WordPressWriter
from phpclaw_admin.demo.words import moments, person

#: By category: each product's name, price and popularity.
_RANGE = {
    "Coffee": (
        ("Harbour House Blend", 950, 14), ("Ethiopia Guji", 1350, 8), ("Colombia Huila", 1175, 7),
        ("Night Watch Decaf", 1050, 4), ("Kenya Nyeri", 1450, 3), ("Café de Olla Spiced Roast", 1225, 2),
    ),
    "Brewing": (
        ("Ceramic Dripper", 2200, 5), ("Paper Filters", 425, 9), ("Hand Grinder", 6400, 3),
        ("Gooseneck Kettle", 5200, 2), ("Cold Brew Bottle", 2750, 2), ("Pocket Scales", 3100, 2),
    ),
    "Cups & Mugs": (("Enamel Mug", 1400, 6), ("Espresso Cup & Saucer", 1650, 2), ("Travel Tumbler", 2400, 3)),
    "Gifts": (("Tasting Box", 3200, 4), ("Canvas Apron", 2900, 1), ("Sea Salt Chocolate", 475, 5)),
    "Subscriptions": (),
}  # fmt: skip
_VARIATIONS = {
    "Harbour House Blend": (("250 g", 0), ("500 g", 750), ("1 kg", 2000)),
    "Enamel Mug": (("Navy", 0), ("Cream", 0), ("Coral", 100)),
}
_SCARCE = {
    "Kenya Nyeri": 3,
    "Hand Grinder": 2,
    "Enamel Mug - Coral": 4,
    "Cold Brew Bottle": 0,
    "Harbour House Blend - 1 kg": 0,
    "Gooseneck Kettle": -3,
}
#: By category: what the shop pays for its goods, as a percentage of their regular price.
_COST_PERCENT = {"Coffee": 42, "Brewing": 58, "Cups & Mugs": 35, "Gifts": 50}
#: Few shops have entered a cost for everything.
_COST_UNKNOWN = ("Pocket Scales", "Canvas Apron")
_REDUCED = ("Travel Tumbler", "Canvas Apron")
_REVIEWS = (
    (5, "Exactly what I hoped for, and it came the next day."),
    (5, "My third order. Nothing else comes close."),
    (5, "Bought as a present, then ordered another for myself."),
    (4, "Very good, though a little dear."),
    (4, "Happy with it. The packaging could be simpler."),
    (3, "Fine, but not as special as the description says."),
    (2, "Took nine days to arrive and the box was crushed."),
)


@dataclass(frozen=True)
class Article:
    """What an order line can hold: a simple product or a variation."""

    product_id: int
    variation_id: int
    name: str
    price: int
    popularity: float
    #: What one costs the shop, or 0 if nobody has entered that.
    cost: int = 0


@dataclass(frozen=True)
class Coupon:
    id: int
    code: str
    percent: int
    expires: datetime | None


def pounds(pence: int) -> str:
    return f"{pence / 100:.2f}"


def add_products(site: WordPressWriter, random: Random, opened: datetime, now: datetime) -> list[Article]:
    types = {name: site.add_term("product_type", name) for name in ("simple", "variable")}
    articles = []
    for category, products in _RANGE.items():
        category_id = site.add_term("product_cat", category)
        for name, price, popularity in products:
            options = _VARIATIONS.get(name, ())
            listed = opened - timedelta(hours=random.randrange(1, 500))
            terms = [category_id, types["variable" if options else "simple"]]
            product_id = site.add_post("product", name, listed, terms=terms)
            _add_reviews(site, random, product_id, moments(random, popularity // 2, now, (now - opened).days))
            stock = None if options else _SCARCE.get(name, random.randrange(20, 200))
            paid = _add_offer(site, product_id, price, stock, reduced=name in _REDUCED)
            percent = 0 if name in _COST_UNKNOWN else _COST_PERCENT[category]
            if not options:
                articles.append(Article(product_id, 0, name, paid, popularity, price * percent // 100))
            for option, extra in options:
                title = f"{name} - {option}"
                variation_id = site.add_post("product_variation", title, listed, post_parent=product_id)
                _add_offer(site, variation_id, price + extra, _SCARCE.get(title, random.randrange(20, 90)))
                share, cost = popularity / len(options), (price + extra) * percent // 100
                articles.append(Article(product_id, variation_id, title, price + extra, share, cost))
    for article in articles:
        if article.cost:
            cost_meta = {"_cogs_total_value": pounds(article.cost)}
            site.add_meta(POSTMETA, article.variation_id or article.product_id, cost_meta)
    return articles


def add_unsold_product(site: WordPressWriter, listed: datetime) -> None:
    shelf = site.add_term("product_cat", "Books")
    product_id = site.add_post("product", "Home Roaster's Logbook", listed, terms=[shelf])
    _add_offer(site, product_id, 1800, 40)
    site.add_meta(POSTMETA, product_id, {"total_sales": 0})


def add_coupons(site: WordPressWriter, opened: datetime, now: datetime) -> list[Coupon]:
    coupons = []
    for code, percent, days_left in (("welcome10", 10, None), ("opening20", 20, -500), ("friends15", 15, 90)):
        expires = now + timedelta(days=days_left) if days_left else None
        meta = {
            "discount_type": "percent",
            "coupon_amount": percent,
            "date_expires": int(expires.timestamp()) if expires else "",
        }
        coupons.append(Coupon(site.add_post("shop_coupon", code, opened, meta=meta), code, percent, expires))
    return coupons


def _add_offer(
    site: WordPressWriter, post_id: int, regular: int, stock: int | None, *, reduced: bool = False
) -> int:
    """Return the price that buyers pay. Without a stock level, the product's variations are what is sold."""
    price, sku = regular * 4 // 5 if reduced else regular, f"HB-{post_id:03}"
    status = "instock" if stock is None or stock > 0 else "onbackorder" if stock else "outofstock"
    meta = {
        "_sku": sku,
        "_price": pounds(price),
        "_regular_price": "" if stock is None else pounds(regular),
        "_sale_price": pounds(price) if reduced else "",
        "_manage_stock": "no" if stock is None else "yes",
        "_stock": "" if stock is None else stock,
        "_stock_status": status,
        "_backorders": "notify" if status == "onbackorder" else "no",
    }
    site.add_meta(POSTMETA, post_id, meta)
    site.rows.add(
        woo.PRODUCT_LOOKUP,
        product_id=post_id,
        sku=sku,
        min_price=pounds(price),
        max_price=pounds(price),
        onsale=int(reduced),
        stock_quantity=stock,
        stock_status=status,
    )
    return price


def _add_reviews(site: WordPressWriter, random: Random, product_id: int, times: list[datetime]) -> None:
    ratings = []
    for when in times:
        rating, text = random.choice(_REVIEWS)
        author, meta = person(random, product_id), {"rating": rating, "verified": 1}
        site.add_comment(
            product_id, author, text, when, meta=meta, comment_type="review", comment_approved="1"
        )
        ratings.append(rating)
    average = f"{sum(ratings) / len(ratings):.2f}" if ratings else "0"
    site.add_meta(POSTMETA, product_id, {"_wc_average_rating": average, "_wc_review_count": len(ratings)})
