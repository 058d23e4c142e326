"""Rules that all the shop tools keep."""

import json

import pytest

from phpclaw_admin.caller import USE_CHAT
from phpclaw_admin.tools.listing import ListTool
from phpclaw_admin.tools.woocommerce import TOOLS
from tests.support.shops import ask, envelope, every_row, generated_shop, report, warning_codes
from tests.support.sites import caller_with, toolbox_on

LISTS = [tool for tool in TOOLS if isinstance(tool, ListTool)]
CLERK = caller_with(USE_CHAT, groups=["shop"])
each_list = pytest.mark.parametrize("tool", LISTS, ids=lambda tool: tool.name)


def all_columns(tool):
    return [column.name for column in tool.columns]


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    """The same trade in SQLite, stored in each of the four ways."""
    folder = tmp_path_factory.mktemp("shops")
    return [
        generated_shop(
            f"sqlite:///{folder}/{hpos}-{analytics}.db", orders=400, hpos=hpos, analytics=analytics
        )
        for hpos in (True, False)
        for analytics in (True, False)
    ]


@pytest.mark.parametrize("tool", TOOLS, ids=lambda tool: tool.name)
def test_examples_and_schema_run(generated, tool):
    for example in tool.examples:
        assert ask(generated[0], tool.name, **example.arguments)["data"]
    schema = ask(generated[0], tool.name, schema=True)["data"]
    assert schema["phpclaw_capability"].startswith("woocommerce.")
    assert ("wordpress_capability" if tool.name == "wc_reviews" else "woocommerce_capability") in schema


@pytest.mark.parametrize("grouping", ["week", "product", "category", "coupon", "payment_method", "country"])
def test_every_way_of_storing_gives_the_same_report(generated, grouping):
    first, *others = (
        report(shop, "2024-11-01", group_by=grouping, reconcile=grouping == "week")["data"]
        for shop in generated
    )
    assert first["totals"]["refunds"] > 0
    assert others == [first] * 3


def test_a_server_and_sqlite_agree(generated, site_server):
    shop = generated_shop(site_server.url(site_server.create_database()), orders=400, analytics=False)
    for tool in TOOLS:
        for example in tool.examples:
            answers = (ask(site, tool.name, **example.arguments)["data"] for site in (shop, generated[1]))
            assert next(answers) == next(answers), example.prompt


@each_list
def test_paging_visits_each_row_once(made_shop, tool):
    limit = 47 if tool.name == "wc_get_orders" else 4
    ids = [row["id"] for row in every_row(made_shop, tool.name, limit=limit)]
    assert len(ids) == len(set(ids)) == ask(made_shop, tool.name)["meta"]["total"]


@each_list
def test_queries_do_not_grow_with_the_page(made_shop, tool):
    def queries(limit):
        outcome = toolbox_on(made_shop.spec, TOOLS).run(
            tool.name, {"limit": limit, "columns": all_columns(tool)}
        )
        return len(outcome.evidence[0].queries)

    assert queries(50) <= queries(2)


def test_no_column_holds_a_secret(any_shop):
    text = json.dumps([every_row(any_shop, tool.name, columns=all_columns(tool)) for tool in LISTS])
    assert [secret["where"] for secret in any_shop.truth["secrets"] if secret["value"] in text] == []


def test_notes_lose_credentials_and_the_transaction_id(fresh_site):
    shop = fresh_site("shop-hpos")
    shop.sql(
        "UPDATE wp_wc_orders SET transaction_id = 'TX-4411-9920' WHERE id = 728;"
        "UPDATE wp_comments SET comment_content = "
        "'Paid (TX-4411-9920) ?key=wc_order_a1B2c3D4e5F6g token=hunter2hunter2' "
        "WHERE comment_post_ID = 728"
    )
    text = ask(shop, "wc_get_orders", order_id=728, columns=["notes"])["data"]["orders"][0]["notes"][0][
        "text"
    ]
    assert text.startswith("Paid (")
    assert not any(secret in text for secret in ("4411", "a1B2c3", "hunter2"))


@each_list
def test_sensitive_columns_need_the_capability(made_shop, tool):
    answer = ask(made_shop, tool.name, CLERK, columns=all_columns(tool))
    assert list(answer["data"][tool.rows_key][0]) == [
        column.name for column in tool.columns if not column.sensitive
    ]


def test_personal_data_cannot_be_searched_or_ranked_into_view(made_shop):
    email = made_shop.made.rows("wc_customer_lookup")[0]["email"]
    assert envelope(made_shop, "wc_get_orders", CLERK, customer_email=email)["error"]["code"] == "FORBIDDEN"
    assert envelope(made_shop, "wc_get_customer", CLERK, email=email)["error"]["code"] == "FORBIDDEN"
    assert envelope(made_shop, "wc_report", CLERK, group_by="country")["error"]["code"] == "FORBIDDEN"
    ranking = ask(made_shop, "wc_get_customer", CLERK, top=3)
    assert {"name", "email"}.isdisjoint(ranking["data"]["customers"][0])
    assert "COLUMNS_WITHHELD" in warning_codes(ranking)


def test_unpublished_content_needs_the_capability(fresh_site):
    shop = fresh_site("shop-hpos")
    shop.sql("UPDATE wp_posts SET post_status = 'private' WHERE ID IN (39, 48, 67)")
    assert {39, 70} < {row["id"] for row in every_row(shop, "wc_stock", filter="lowstock")}
    assert {row["id"] for row in every_row(shop, "wc_stock", caller=CLERK, filter="lowstock")} == {42, 44}
    reviews = every_row(shop, "wc_reviews", caller=CLERK)
    assert {row["status"] for row in reviews} == {"approved"}
    assert 48 not in {row["product_id"] for row in reviews}
    assert "Logo T-Shirt" not in json.dumps(report(shop, caller=CLERK, group_by="product"))


def test_a_role_without_the_shop_group_is_refused(generated):
    editor = caller_with(USE_CHAT, groups=["content", "nav"])
    assert {envelope(generated[0], tool.name, editor)["error"]["code"] for tool in TOOLS} == {"FORBIDDEN"}


@pytest.mark.parametrize(
    ("tool", "arguments", "code", "key"),
    [
        ("wc_get_orders", {"status": "lost"}, "INVALID_STATUS", "valid_statuses"),
        ("wc_get_orders", {"columns": ["_Stripe_Intent_Secret"]}, "BLOCKED_COLUMN", "blocked_prefixes"),
        ("wc_get_orders", {"orderby": "luck"}, "INVALID_ORDERBY", "sortable_fields"),
        ("wc_get_products", {"order": "up"}, "INVALID_ORDER", "sort_directions"),
        ("wc_get_products", {"stock_status": "some"}, "INVALID_STOCK_STATUS", "valid_stock_statuses"),
        ("wc_get_products", {"category": "boats"}, "UNKNOWN_CATEGORY", "valid_categories"),
        ("wc_stock", {"filter": "some"}, "INVALID_FILTER", "valid_filters"),
        ("wc_coupons", {"columns": ["license_key"]}, "BLOCKED_COLUMN", "blocked_columns"),
        ("wc_reviews", {"min_rating": 6}, "INVALID_RATING", "message"),
        ("wc_tax", {"country": "Britain"}, "INVALID_COUNTRY", "message"),
        ("wc_tax", {"tax_class": "luxury"}, "UNKNOWN_TAX_CLASS", "valid_tax_classes"),
    ],
)
def test_errors_say_what_is_valid(generated, tool, arguments, code, key):
    error = envelope(generated[0], tool, **arguments)["error"]
    assert (error["code"], key in error) == (code, True)


def test_a_public_role_is_told_why_it_sees_no_pending_reviews(generated):
    public = caller_with(USE_CHAT)
    assert envelope(generated[0], "wc_reviews", public, status="pending")["error"]["code"] == "FORBIDDEN"
    assert ask(generated[0], "wc_reviews", public, aggregate=True)["warnings"][0]["code"] == "PUBLIC_ONLY"
