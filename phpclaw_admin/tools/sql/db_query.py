"""db_query: one read-only SELECT on a WordPress site."""

from typing import TYPE_CHECKING

from phpclaw_admin.tools.base import Example
from phpclaw_admin.tools.params import Integer, Text
from phpclaw_admin.tools.results import JsonObject, Result
from phpclaw_admin.tools.sql.base import DEFAULT_LIMIT, KEYWORDS, SCHEMA, TABLE, BindingsParam, SqlTool

if TYPE_CHECKING:
    from phpclaw_admin.sites.sqlguard.guard import Answer


class DbQuery(SqlTool):
    name = "db_query"
    description = (
        "Run one read-only SQL SELECT on the WordPress database, when no other tool answers the question. "
        "Send schema=true first for the tables, columns and dialect. Credentials are hidden."
    )
    kind = "wordpress"
    params = (
        Text("sql", "One SELECT. {prefix} stands for the table prefix.", max_length=1_000_000),
        BindingsParam("bindings", "Values for %s, %d and %f in sql.", named=False),
        Integer(
            "limit",
            "Most rows, if sql has no LIMIT.",
            default=DEFAULT_LIMIT,
            minimum=1,
            maximum=1000,
            error="INVALID_LIMIT",
        ),
        SCHEMA,
        TABLE,
    )
    examples = (
        Example("What tables can you read?", {"schema": True}),
        Example(
            "Which custom fields are used most?",
            {
                "sql": "SELECT meta_key, COUNT(*) AS uses FROM {prefix}postmeta "
                "GROUP BY meta_key ORDER BY uses DESC, meta_key LIMIT 20"
            },
        ),
    )
    keywords = (*KEYWORDS, "custom field", "meta key", "postmeta", "revisions", "orphaned", "duplicate")
    no_bindings = ()
    main_tables = (
        *("posts", "postmeta", "users", "wc_orders", "wc_order_stats", "comments", "terms", "term_taxonomy"),
        *("term_relationships", "usermeta", "wc_order_product_lookup", "woocommerce_order_items"),
        *("woocommerce_order_itemmeta", "wc_order_addresses", "wc_customer_lookup", "wc_orders_meta"),
    )
    hints = (
        "posts also holds pages, revisions, attachments and products: filter by post_type and post_status.",
        "Columns ending in _gmt are UTC; other dates are in the site's time zone.",
        "For sales figures use wc_report, which follows the shop's own rules.",
    )

    def report(self, answer: "Answer", rows: list[JsonObject], result: Result) -> None:
        truncated = result.meta["count"] < len(rows)
        result.meta |= {"total": len(rows), "truncated": truncated, "limit_applied": answer.limit}
