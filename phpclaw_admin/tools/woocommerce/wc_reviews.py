"""Product reviews and their ratings."""

from collections import Counter
from collections.abc import Mapping, Sequence
from decimal import ROUND_HALF_UP, Decimal
from functools import partial
from typing import Any

import sqlalchemy as sa

from phpclaw_admin.sites.wordpress_tables import commentmeta, comments, posts
from phpclaw_admin.tools import results as types
from phpclaw_admin.tools.base import Example, ToolContext
from phpclaw_admin.tools.listing import PAGING, Column, Filter, Query, Row, status_param
from phpclaw_admin.tools.params import Arguments, Integer
from phpclaw_admin.tools.public_only import require_unpublished, sees_unpublished, warn_public_only
from phpclaw_admin.tools.results import N_, JsonObject, Result, ToolError, breakdown
from phpclaw_admin.tools.tabletool import TableTool, count_by, directed
from phpclaw_admin.tools.woocommerce.base import ShopTool
from phpclaw_admin.tools.woocommerce.order_store import Condition, Expression
from phpclaw_admin.tools.woocommerce.translations import in_every_language
from phpclaw_admin.tools.wordpress.stored import meta_value
from phpclaw_admin.tools.wordpress.text import plain_text

review = comments.c

_STORED_STATUS = {"approved": "1", "pending": "0", "spam": "spam", "trash": "trash"}
_SHOWN_STATUS = {stored: shown for shown, stored in _STORED_STATUS.items()}
_STATUS = status_param("status", ("all", *_STORED_STATUS), approve="approved", hold="pending")
_SAMPLE_SIZE = 50
_PRODUCT = sa.select(posts.c.post_title).where(review.comment_post_ID == posts.c.ID).scalar_subquery()
_meta = partial(meta_value, commentmeta, review.comment_ID)
_preview = partial(plain_text, max_chars=150)


def _rating() -> Expression:
    return sa.cast(sa.func.coalesce(sa.func.nullif(_meta("rating"), ""), _meta("_wc_rating"), 0), sa.Integer)


def _has_status(status: str, context: ToolContext) -> Condition:
    if _STATUS.among(status, ()) not in ("all", "approved"):
        require_unpublished(context, f"{status} reviews")
    return review.comment_approved.in_(("0", "1") if status == "all" else (_STORED_STATUS[status],))


def _of_product(product_id: int, context: ToolContext) -> Condition:
    """A variation's reviews are its product's, and a product's are those in every language."""
    is_variation = (posts.c["ID"] == product_id) & (posts.c.post_type == "product_variation")
    parent = context.db.scalar(sa.select(posts.c.post_parent).where(is_variation))
    return review.comment_post_ID.in_(in_every_language(context.db, parent or product_id))


def _stars(name: str) -> Integer:
    return Integer(name, minimum=1, maximum=5, error="INVALID_RATING")


class WcReviews(ShopTool, TableTool):
    name = "wc_reviews"
    description = "List or count product reviews with their star ratings, newest first."
    rows_key = "reviews"
    title = N_("Reviews")
    names = "id"
    columns = (
        Column("id", review.comment_ID, type=types.ID, default=True),
        Column("product_id", review.comment_post_ID, type=types.ID, default=True),
        Column(
            "product_name", _PRODUCT, lambda name: name or "", type=types.TEXT(N_("Product")), default=True
        ),
        Column("author", review.comment_author, type=types.NAME, default=True, untrusted=True),
        Column("rating", _rating(), int, type=types.QUANTITY, default=True),
        Column("status", review.comment_approved, _SHOWN_STATUS.get, type=types.STATE, default=True),
        Column("date", review.comment_date, type=types.DATE, default=True),
        Column("preview", review.comment_content, _preview, type=types.TEXT, default=True, untrusted=True),
        Column(
            "verified", (_meta("verified") == "1") | (_meta("_wc_verified") == "1"), bool, type=types.FLAG
        ),
        Column("author_email", review.comment_author_email, type=types.EMAIL, sensitive=True, untrusted=True),
        Column("author_ip", review.comment_author_IP, type=types.IP, sensitive=True, untrusted=True),
    )
    fields = {
        "total_reviews": types.COUNT(N_("Reviews")),
        "overall_average_rating": types.QUANTITY(N_("Average rating")),
        "average_rating": types.QUANTITY(N_("Average of the newest"), minor=True),
        "rated_sample": types.COUNT(N_("Newest rated"), minor=True),
        "by_status": breakdown(),
        "by_rating": breakdown(types.TEXT),
    }
    filters = (
        Filter(_STATUS, _has_status),
        Filter(Integer("product_id", minimum=1), _of_product, exact=True),
        Filter(_stars("min_rating"), lambda stars, context: _rating() >= stars),
        Filter(_stars("max_rating"), lambda stars, context: _rating().between(1, stars)),
    )
    aggregate_ignores = PAGING
    examples = (
        Example("what are customers saying about our products?"),
        Example("show our worst reviews", {"max_rating": 2}),
        Example("what is our average rating?", {"aggregate": True}),
    )
    keywords = (
        "review", "rating", "stars", "feedback", "customers saying", "customers think", "complaint",
        "unhappy", "testimonial", "opinion", "satisfaction",
    )  # fmt: skip
    definitions = (
        "All means approved and pending. average_rating covers the newest 50; overall_average_rating, all.",
    )
    admin_link = "comment.php?action=editcomment&c={id}"
    schema_facts = {"statuses": ["all", *_STORED_STATUS]}

    def source(self, arguments: Arguments, context: ToolContext) -> sa.Select[Any]:
        rows = sa.select(review.comment_ID).where(review.comment_type == "review")
        if sees_unpublished(context):
            return rows
        public = sa.select(posts.c.ID).where(posts.c.post_status == "publish", posts.c.post_password == "")
        return rows.where(review.comment_approved == "1", review.comment_post_ID.in_(public))

    def ordering(self, arguments: Arguments, context: ToolContext) -> Sequence[Expression]:
        return directed("DESC", review.comment_date_gmt, review.comment_ID)

    def page_meta(self, query: Query, rows: Sequence[Row], context: ToolContext) -> JsonObject:
        return {"status_filter": query.arguments["status"], "comment_type": "review"}

    def read(self, arguments: Arguments, context: ToolContext) -> Result:
        if (arguments["min_rating"] or 1) > (arguments["max_rating"] or 5):
            raise ToolError("INVALID_RATING", "min_rating must not be above max_rating.")
        return super().read(arguments, context)

    def aggregate(self, arguments: Arguments, context: ToolContext) -> Result:
        matching = self.matching(arguments, context, without=["status"])
        found = count_by(matching, review.comment_approved, context)
        by_status = {shown: found.get(stored, 0) for shown, stored in _STORED_STATUS.items()}
        live = matching.where(_has_status("all", context))
        newest = live.add_columns(_rating().label("stars")).order_by(*self.ordering(arguments, context))
        sample = Counter(
            row["stars"] for row in context.db.rows(newest.limit(_SAMPLE_SIZE)) if row["stars"] > 0
        )
        by_stars = {stars: count for stars, count in count_by(live, _rating(), context).items() if stars > 0}
        data = {
            "total_reviews": by_status["approved"] + by_status["pending"],
            "by_status": by_status,
            "average_rating": _average(sample),
            "rated_sample": sample.total(),
            "overall_average_rating": _average(by_stars),
            "by_rating": {str(stars): by_stars.get(stars, 0) for stars in range(1, 6)},
        }
        return warn_public_only(Result(data, {"comment_type": "review"}), context)


def _average(by_stars: Mapping[int, int]) -> float:
    total = Decimal(sum(stars * count for stars, count in by_stars.items()))
    return float((total / max(sum(by_stars.values()), 1)).quantize(Decimal("0.01"), ROUND_HALF_UP))
