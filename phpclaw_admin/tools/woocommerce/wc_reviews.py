"""Product reviews and their ratings."""

from collections import Counter
from collections.abc import Mapping, Sequence
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

import sqlalchemy as sa

from phpclaw_admin.sites.dates import date_text
from phpclaw_admin.sites.wordpress_tables import commentmeta, comments, posts
from phpclaw_admin.tools.base import Example, ToolContext
from phpclaw_admin.tools.listing import PAGING, Filter, Query, Row
from phpclaw_admin.tools.params import Arguments, Choice, Integer
from phpclaw_admin.tools.public_only import require_unpublished, sees_unpublished, warn_public_only
from phpclaw_admin.tools.results import JsonObject, Result
from phpclaw_admin.tools.tabletool import count_by, directed
from phpclaw_admin.tools.woocommerce.base import ShopList, columns
from phpclaw_admin.tools.woocommerce.order_store import Condition, Expression
from phpclaw_admin.tools.wordpress.stored import as_int, load_meta, meta_value
from phpclaw_admin.tools.wordpress.text import plain_text

review = comments.c

_STORED_STATUS = {"approved": "1", "pending": "0", "spam": "spam", "trash": "trash"}
_SHOWN_STATUS = {stored: shown for shown, stored in _STORED_STATUS.items()}
_SAMPLE_SIZE = 50


def _rating() -> Expression:
    own, imported = (meta_value(commentmeta, review.comment_ID, key) for key in ("rating", "_wc_rating"))
    return sa.cast(sa.func.coalesce(sa.func.nullif(own, ""), imported, 0), sa.Integer)


def _has_status(status: str, context: ToolContext) -> Condition:
    if status not in ("all", "approved"):
        require_unpublished(context, f"{status} reviews")
    return review.comment_approved.in_(("0", "1") if status == "all" else (_STORED_STATUS[status],))


def _stars(name: str) -> Integer:
    return Integer(name, minimum=1, maximum=5, error="INVALID_RATING")


class WcReviews(ShopList):
    name = "wc_reviews"
    description = "List or count product reviews with their star ratings, newest first."
    rows_key = "reviews"
    columns = (
        *columns("id product_id product_name", default=True),
        *columns("author", default=True, untrusted=True),
        *columns("rating status date", default=True),
        *columns("preview", default=True, untrusted=True),
        *columns("verified"),
        *columns("author_email author_ip", sensitive=True, untrusted=True),
    )
    filters = (
        Filter(
            Choice(
                "status",
                values=("all", *_STORED_STATUS),
                default="all",
                error="INVALID_STATUS",
                error_key="valid_statuses",
                aliases={"approve": "approved", "hold": "pending"},
            ),
            _has_status,
        ),
        Filter(Integer("product_id", minimum=1), lambda product, context: review.comment_post_ID == product),
        Filter(_stars("min_rating"), lambda stars, context: _rating() >= stars),
        Filter(_stars("max_rating"), lambda stars, context: _rating().between(1, stars)),
    )
    star_includes_sensitive = False
    aggregate_ignores = PAGING
    personal = {"reviews.author": "name", "reviews.author_email": "email", "reviews.author_ip": "ip"}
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
    schema_facts = {
        "wordpress_capability": "phpclaw_use_chat",
        "phpclaw_capability": "woocommerce.reviews.read",
        "statuses": ["all", *_STORED_STATUS],
    }

    def source(self, arguments: Arguments, context: ToolContext) -> sa.Select[Any]:
        rows = sa.select(review.comment_ID).where(review.comment_type == "review")
        if sees_unpublished(context):
            return rows
        public = sa.select(posts.c.ID).where(posts.c.post_status == "publish", posts.c.post_password == "")
        return rows.where(review.comment_approved == "1", review.comment_post_ID.in_(public))

    def ordering(self, arguments: Arguments, context: ToolContext) -> Sequence[Expression]:
        return directed("DESC", review.comment_date_gmt, review.comment_ID)

    def details(self, rows: Sequence[Row], query: Query, context: ToolContext) -> Sequence[Row]:
        ids = [row["comment_ID"] for row in rows]
        wanted = sa.select(comments, posts.c.post_title).outerjoin(
            posts, review.comment_post_ID == posts.c.ID
        )
        found = {row["comment_ID"]: row for row in context.db.rows(wanted.where(review.comment_ID.in_(ids)))}
        meta = load_meta(context.db, commentmeta, ids, ("rating", "_wc_rating", "verified", "_wc_verified"))
        return [_review(found[review_id], meta[review_id]) for review_id in ids]

    def page_meta(self, query: Query, rows: Sequence[Row], context: ToolContext) -> JsonObject:
        return {"status_filter": query.arguments["status"], "comment_type": "review"}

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


def _review(row: Row, meta: Mapping[str, str]) -> JsonObject:
    return {
        "id": row["comment_ID"],
        "product_id": row["comment_post_ID"],
        "product_name": row["post_title"] or "",
        "author": row["comment_author"],
        "rating": as_int(meta.get("rating") or meta.get("_wc_rating")),
        "status": _SHOWN_STATUS[row["comment_approved"]],
        "date": date_text(row["comment_date"]),
        "preview": plain_text(row["comment_content"], 150),
        "verified": "1" in (meta.get("verified"), meta.get("_wc_verified")),
        "author_email": row["comment_author_email"],
        "author_ip": row["comment_author_IP"],
    }


def _average(by_stars: Mapping[int, int]) -> float:
    total = Decimal(sum(stars * count for stars, count in by_stars.items()))
    return float((total / max(sum(by_stars.values()), 1)).quantize(Decimal("0.01"), ROUND_HALF_UP))
