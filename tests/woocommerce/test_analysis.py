"""wc_analyze against SQL written for the purpose, and the rules that hold for every question."""

import json
import sqlite3
from contextlib import closing
from datetime import date

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from phpclaw_admin.caller import READ_UNPUBLISHED
from phpclaw_admin.demo.shop import add_shop
from phpclaw_admin.tools.base import Window
from phpclaw_admin.tools.params import json_schema
from phpclaw_admin.tools.sorting import rank
from phpclaw_admin.tools.woocommerce import TOOLS
from phpclaw_admin.tools.woocommerce.sales.dimensions import DIMENSIONS
from phpclaw_admin.tools.woocommerce.sales.figures import OFFERED, TEN
from phpclaw_admin.tools.woocommerce.wc_analyze import WcAnalyze
from tests.support.shops import ask, cents, envelope, every_row, report, warning_codes, write_shop
from tests.support.sites import NOW, caller_with, toolbox_on

YEAR = {"date_from": "2026-01-01", "date_to": "2026-12-21"}
COUNTED = "s.status IN ('wc-completed', 'wc-processing', 'wc-on-hold', 'wc-refunded')"


def analyze(shop, **arguments):
    return ask(shop, "wc_analyze", **arguments)


def refusal(shop, **arguments):
    return envelope(shop, "wc_analyze", **arguments)["error"]


@pytest.fixture(scope="module")
def shops(request, tmp_path_factory):
    """The same 300 orders in every way of keeping them."""
    made = {}

    def shop(variant):
        server, store, ledger = variant.split()
        if variant not in made:
            if server == "sqlite":
                url = f"sqlite:///{tmp_path_factory.mktemp('shop')}/shop.db"
            else:
                database = request.getfixturevalue("site_server")
                url = database.url(database.create_database())
            kind = {"orders": 300, "hpos": store == "hpos", "analytics": ledger == "stored"}
            made[variant] = write_shop(
                url, lambda site: add_shop(site, NOW.date(), **kind), "America/New_York"
            )
        return made[variant]

    return shop


@pytest.fixture(scope="module", params=["sqlite", "site_server"])
def database(request):
    return request.param


@pytest.fixture(scope="module", params=["hpos stored", "hpos rebuilt", "posts stored", "posts rebuilt"])
def shop(request, shops, database):
    return shops(f"{database} {request.param}")


@pytest.fixture(scope="module")
def plain(shops):
    return shops("sqlite hpos stored")


@pytest.fixture(scope="module")
def sql(plain):
    with closing(sqlite3.connect(plain.database_url.removeprefix("sqlite:///"))) as connection:
        yield lambda statement: connection.execute(statement).fetchall()


def meta(key):
    return f"""(SELECT meta_value FROM wp_wc_orders_meta WHERE order_id = o.id
        AND meta_key = '_wc_order_attribution_{key}')"""


def billing(value):
    return f"(SELECT {value} FROM wp_wc_order_addresses WHERE order_id = o.id AND address_type = 'billing')"


SHIPPED = """SELECT order_item_name FROM wp_woocommerce_order_items
    WHERE order_id = o.id AND order_item_type = 'shipping'"""
WEEKDAY = " ".join(
    f"WHEN '{number}' THEN '{name}day'"
    for number, name in enumerate(["Sun", "Mon", "Tues", "Wednes", "Thurs", "Fri", "Satur"])
)
#: Each dimension of whole orders, by the column that names it.
OF_ORDERS = {
    "day": "date(s.date_paid)",
    "week": "max(date(s.date_paid, '-6 days', 'weekday 1'), '2026-01-01')",
    "month": "strftime('%Y-%m', s.date_paid)",
    "quarter": "strftime('%Y-Q', s.date_paid) || ((strftime('%m', s.date_paid) + 2) / 3)",
    "year": "strftime('%Y', s.date_paid)",
    "weekday": f"CASE strftime('%w', s.date_paid) {WEEKDAY} END",
    "hour": "strftime('%H', s.date_paid) + 0",
    "coupon": """(SELECT post_title FROM wp_wc_order_coupon_lookup JOIN wp_posts ON ID = coupon_id
        WHERE order_id = o.id)""",
    "customer": "o.billing_email",
    "customer_type": "CASE s.returning_customer WHEN 0 THEN 'new' WHEN 1 THEN 'returning' END",
    "country": billing("country"),
    "state": billing("coalesce(nullif(state, ''), '(none)')"),
    "payment_method": "o.payment_method",
    "shipping_method": f"coalesce(({SHIPPED}), '(none)')",
    "status": "substr(o.status, 4)",
    "source": f"coalesce({meta('source_type')}, 'unknown')",
    "device": f"coalesce({meta('device_type')}, 'unknown')",
    **{name: f"coalesce({meta(name)}, '(none)')" for name in ("utm_source", "utm_medium", "utm_campaign")},
}
ORDERS = "wp_wc_order_stats s JOIN wp_wc_orders o ON o.id = iif(s.parent_id, s.parent_id, s.order_id)"
IN_YEAR = f"{COUNTED} AND s.date_paid >= '2026-01-01'"
LINES = f"""{ORDERS} JOIN wp_wc_order_product_lookup l ON l.order_id = s.order_id
    LEFT JOIN wp_woocommerce_order_itemmeta c ON c.order_item_id = l.order_item_id
    AND c.meta_key = '_cogs_value'"""


def exactly(rows):
    return {
        key: [None if value is None else cents(value) for value in values]
        for key, *values in rows
        if key is not None
    }


def found(answer, column, measures):
    rows = [[row[column], *(row[name] for name in measures)] for row in answer["data"]["rows"]]
    return exactly(row for row in rows if any(row[1:]))


def test_orders_by_each_dimension_equal_sql(shop, sql):
    measures = ["net_revenue", "total_sales", "orders_count", "customers", "new_customers", "coupons"]
    for name, key in OF_ORDERS.items():
        expected = sql(f"""SELECT {key}, round(sum(net_total), 6), round(sum(total_sales), 6),
            sum(parent_id = 0),
            count(DISTINCT iif(parent_id, NULL, s.customer_id)), total(returning_customer = 0),
            round(total((SELECT discount_amount FROM wp_wc_order_coupon_lookup
            WHERE order_id = s.order_id)), 6)
            FROM {ORDERS} WHERE {IN_YEAR} GROUP BY 1""")
        answer = analyze(shop, by=[name], measures=measures, limit=1000, **YEAR)
        column = "email" if name == "customer" else name
        assert answer["meta"]["total"] == answer["meta"]["count"], name
        assert found(answer, column, measures) == exactly(row for row in expected if any(row[1:])), name


@pytest.mark.parametrize("basis", ["paid", "placed", "completed"])
def test_products_and_their_costs_equal_sql(shop, sql, basis):
    measures = [
        "net_revenue",
        "num_items_sold",
        "items_refunded",
        "orders_count",
        "gross_sales",
        "cost",
        "profit",
    ]
    dated = f"{COUNTED} AND s.date_{basis.replace('placed', 'created')} >= '2026-01-01'"
    for name, key in (("product", "product_id"), ("variation", "nullif(variation_id, 0)")):
        expected = sql(f"""SELECT {key}, round(sum(product_net_revenue), 6), sum(product_qty),
            -total(min(product_qty, 0)), count(DISTINCT iif(parent_id, NULL, o.id)),
            round(total(iif(parent_id, 0, product_net_revenue + coupon_amount)), 6),
            round(sum(c.meta_value), 6), round(sum(product_net_revenue - c.meta_value), 6)
            FROM {LINES} WHERE {dated} GROUP BY 1""")
        answer = analyze(shop, by=[name], measures=measures, date_basis=basis, limit=1000, **YEAR)
        assert found(answer, f"{name}_id", measures) == exactly(expected), name


def test_rates_and_averages_equal_sql(shop, sql):
    ((refund_rate, days),) = (
        sql(f"""SELECT -100 * total(iif(parent_id, net_total, 0)) / total(iif(parent_id, 0, net_total)),
        avg(iif(parent_id, NULL, julianday(date_completed) - julianday(date_created))) FROM {ORDERS}
        WHERE {IN_YEAR}""")
    )
    ((margin, coverage),) = sql(f"""SELECT 100 * sum(product_net_revenue - c.meta_value) /
            sum(iif(c.meta_value IS NULL, 0, product_net_revenue)),
        100 * sum(iif(c.meta_value IS NULL, 0, product_net_revenue)) / sum(product_net_revenue)
        FROM {LINES} WHERE {IN_YEAR}""")
    answer = analyze(shop, measures=["refund_rate", "days_to_complete", "margin"], **YEAR)
    assert list(answer["data"]["totals"].values()) == [
        round(value, 1) for value in (refund_rate, days, margin, coverage)
    ]
    assert coverage < 100
    assert "COSTS_INCOMPLETE" in warning_codes(answer)


def test_tax_rates_and_companions_equal_sql(shop, sql):
    taxes = sql(f"""SELECT tax_rate_id, round(sum(total_tax), 6), sum(parent_id = 0) FROM {ORDERS}
        JOIN wp_wc_order_tax_lookup t ON t.order_id = s.order_id WHERE {IN_YEAR} GROUP BY 1""")
    assert found(analyze(shop, by=["tax_rate"], **YEAR), "tax_rate_id", ["taxes", "orders_count"]) == exactly(
        taxes
    )
    ((best, name),) = (
        sql("""SELECT ID, post_title FROM wp_wc_order_product_lookup JOIN wp_posts ON ID = product_id
        GROUP BY 1 ORDER BY count(*) DESC LIMIT 1""")
    )
    others = sql(f"""SELECT product_id, count(DISTINCT iif(parent_id, NULL, o.id)), sum(product_qty)
        FROM {LINES}
        WHERE {IN_YEAR} AND product_id <> {best}
        AND o.id IN (SELECT order_id FROM wp_wc_order_product_lookup WHERE product_id = {best}) GROUP BY 1""")
    answer = analyze(shop, by=["product"], where={"bought_with": name.upper()}, **YEAR)
    assert found(answer, "product_id", ["orders_count", "num_items_sold"]) == exactly(
        row for row in others if any(row[1:])
    )


def orders_behind(shop, answer, row):
    """As a card opens them."""
    result = toolbox_on(shop, TOOLS).run("wc_analyze", answer)
    opens = result.evidence[0].shape.fields["rows"].opens
    arguments = json.loads(json.dumps(opens["arguments"]))
    for path, column in opens["row"].items():
        arguments["where"][path.removeprefix("where.")] = row[column]
    return arguments


@pytest.mark.parametrize("variant", ["site_server hpos stored", "sqlite hpos rebuilt"])
def test_a_row_is_the_total_of_its_own_filter(shops, variant):
    shop = shops(variant)
    for name in DIMENSIONS:
        question = {"by": [name], "order_by": "orders_count", "limit": 2, **YEAR}
        answer = analyze(shop, **question)
        for row in answer["data"]["rows"]:
            totals = analyze(shop, measures=answer["meta"]["measures"], **orders_behind(shop, question, row))[
                "data"
            ]["totals"]
            assert totals.items() <= row.items(), name


def test_a_row_opens_the_orders_that_it_counts(shop, sql):
    question = {"by": ["product", "source"], "where": {"country": "United Kingdom"}, "limit": 1, **YEAR}
    (row,) = analyze(shop, **question)["data"]["rows"]
    expected = sql(f"""SELECT DISTINCT o.id FROM {LINES} WHERE {IN_YEAR} AND product_id = {row["product_id"]}
        AND {OF_ORDERS["source"]} = '{row["source"]}' AND {OF_ORDERS["country"]} = 'GB' ORDER BY 1""")
    listed = every_row(shop, "wc_get_orders", **orders_behind(shop, question, row))
    assert sorted((order["id"],) for order in listed) == expected


FILTERS = {
    "country": ["GB", "DE"],
    "payment_method": "stripe",
    "source": ["utm", "unknown"],
    "weekday": ["Monday", "Sunday"],
    "status": "completed",
    "customer_type": "returning",
    "tax_rate": 1,
}
days = st.dates(date(2025, 6, 1), date(2026, 12, 21))


@settings(max_examples=25)
@given(
    st.lists(st.sampled_from(list(OFFERED)), min_size=1, max_size=4, unique=True),
    st.lists(st.sampled_from(list(DIMENSIONS)), min_size=1, max_size=2, unique=True),
    st.sets(st.sampled_from([*FILTERS, "product", "category", "coupon", "bought_with"]), max_size=2),
    st.tuples(days, days),
    st.sampled_from([None, "previous_period", "previous_year"]),
    st.sampled_from([(0, 3), (2, 4), (0, 1000)]),
)
def test_rows_and_remainder_add_up_to_the_totals(shop, sql, measures, by, filters, dates, compare, page):
    product = sql("SELECT product_id FROM wp_wc_order_product_lookup LIMIT 1")[0][0]
    values = FILTERS | {
        "product": product,
        "bought_with": product,
        "coupon": sql("SELECT post_title FROM wp_posts WHERE post_type = 'shop_coupon'")[0][0],
        "category": sql("SELECT term_id FROM wp_term_taxonomy WHERE taxonomy = 'product_cat'")[0][0],
    }
    grains = {DIMENSIONS[name].grain for name in (*by, *filters) if name in DIMENSIONS}
    measures = [name for name in measures if grains - {"orders"} <= {*OFFERED[name].grains}] or [
        "orders_count"
    ]
    period = {"date_from": str(dates[0]), "date_to": str(dates[1]), "compare": compare}
    question = {"measures": measures, "where": {name: values[name] for name in filters}, **period}
    answer = envelope(shop, "wc_analyze", by=by, offset=page[0], limit=page[1], **question)
    assume(answer["success"] or answer["error"]["code"] != "INVALID_COMBINATION")
    assert answer["success"], answer["error"]
    data, unequal = answer["data"], answer["meta"].get("not_additive", {})
    parts = [*data["rows"], *data.get("remainder", [])]
    for name in {*measures} - unequal.keys():
        assert sum(cents(part[name] or 0) for part in parts) == cents(data["totals"][name] or 0), name
    if compare and measures[0] in TEN and measures[0] not in unequal:
        assert sum(cents(part["change"]) for part in parts) == cents(
            data["comparison"]["change"][measures[0]]
        )
    # The generated shop has no fees and no fractions of a cent, so nothing may hide behind those names.
    vague = [
        part
        for part in data.get("remainder", [])
        if part["label"].startswith(("Rounding", "On no", "Under no"))
    ]
    assert not [
        part for part in vague if part.get("net_revenue") or part.get("taxes") or part["label"] == "Rounding"
    ]
    assert data["totals"] == analyze(shop, **question)["data"]["totals"]
    if not filters:
        totals = report(shop, *dates)["data"]["totals"]
        assert all(data["totals"][name] == totals[name] for name in measures if name in TEN)


@pytest.mark.parametrize(
    "order_by", [None, "change asc", "change_percent", "previous", "avg_order_value asc"]
)
def test_customers_are_paged_in_order_by_the_server(shop, order_by):
    question = {
        "by": ["customer"],
        "period": "this_quarter",
        "compare": "previous_period",
        "order_by": order_by,
    }
    whole = analyze(shop, limit=1000, **question)
    rows, column = whole["data"]["rows"], (order_by or "change").split()[0]
    values = [row[column] if order_by else abs(row[column]) for row in rows if row[column] is not None]
    assert values == sorted(values, reverse=not (order_by or "").endswith("asc"))
    page = analyze(shop, limit=5, offset=3, **question)
    assert (page["data"]["rows"], page["meta"]["total"], page["meta"]["next_offset"]) == (
        rows[3:8],
        len(rows),
        8,
    )


def test_a_series_has_no_gaps_and_is_compared_day_with_day(plain, sql):
    data = analyze(
        plain, by=["day"], period="last_month", compare="previous_period", measures=["total_sales"]
    )["data"]
    october = dict(
        sql(f"""SELECT strftime('%d', date_paid) + 0, round(sum(total_sales), 2) FROM wp_wc_order_stats s
        WHERE {COUNTED} AND date_paid LIKE '2026-10%' GROUP BY 1""")
    )
    assert [(row["day"], row["previous"]) for row in data["rows"]] == [
        (f"2026-11-{day:02}", october.get(day, 0)) for day in range(1, 31)
    ]
    assert [part["previous"] for part in data.get("remainder", [])] == [
        october[day] for day in october if day == 31
    ]


@pytest.mark.parametrize(
    ("where", "first", "last"),
    [
        ({"month": "November 2026"}, "2026-11-01", "2026-11-30"),
        ({"quarter": "q1 2026"}, "2026-01-01", "2026-03-31"),
        ({"year": 2025, "month": ["2025-03", "2025-04"]}, "2025-03-01", "2025-04-30"),
        ('{"week": "2026-12-02"}', "2026-11-30", "2026-12-06"),
    ],
)
def test_a_filter_on_dates_gives_the_period(plain, where, first, last):
    answer = analyze(plain, where=where, measures=list(TEN))
    assert answer["data"]["totals"] == report(plain, first, last)["data"]["totals"]
    assert (answer["meta"]["date_from"], answer["meta"]["date_to"]) == (first, last)


@pytest.mark.parametrize(
    ("arguments", "code", "hint"),
    [
        ({"by": "product", "measures": "shipping"}, "INVALID_COMBINATION", "bought_with"),
        ({"by": "tax_rate", "measures": "net_revenue"}, "INVALID_COMBINATION", "taxes"),
        ({"by": "tax_rate,category"}, "INVALID_COMBINATION", "bought_with"),
        ({"by": "customer_type", "measures": "refunds"}, "INVALID_COMBINATION", "by customer"),
        ({"by": "day,week,month"}, "INVALID_ARGUMENT", "at most 2"),
        ({"measures": ["joy"]}, "INVALID_ARGUMENT", "net_revenue"),
        ({"order_by": "change"}, "INVALID_ORDERBY", "net_revenue"),
        ({"where": {"colour": "red"}}, "INVALID_FILTER", "bought_with"),
        ({"where": {"product": []}}, "INVALID_FILTER", "ids or names"),
        ({"where": {"product": {"id": 1}}}, "INVALID_FILTER", "text"),
        ({"where": {"month": "2026-13"}}, "INVALID_FILTER", "2026-11"),
        ({"where": {"month": "2026-03"}, "period": "last_month"}, "INVALID_FILTER", "outside"),
        ({"where": {"status": "cancelled"}}, "INVALID_FILTER", "wc_get_orders"),
        ({"where": {"status": "shipped"}}, "UNKNOWN_NAME", "completed"),
        ({"where": {"payment_method": "strip"}}, "UNKNOWN_NAME", "stripe"),
        ({"where": {"product": 987654}}, "UNKNOWN_NAME", "987654"),
        ({"where": {"product": "%"}}, "UNKNOWN_NAME", "'%'"),
        ({"where": {"country": "IN"}}, "UNKNOWN_NAME", "GB"),
        ({"where": {"customer": "nobody@example.com"}}, "UNKNOWN_NAME", "No customer"),
        ({"where": {"currency": "SEK"}}, "UNKNOWN_NAME", "GBP"),
    ],
)
def test_a_question_without_meaning_says_what_would_work(plain, arguments, code, hint):
    error = refusal(plain, **arguments)
    assert error["code"] == code
    assert hint in json.dumps(error)


def test_a_customer_is_found_by_id_email_or_name(shop, sql):
    ((user, email, name, orders),) = (
        sql(f"""SELECT user_id, email, first_name || ' ' || last_name, sum(parent_id = 0)
        FROM wp_wc_order_stats s JOIN wp_wc_customer_lookup USING (customer_id) WHERE {IN_YEAR}
        AND customer_id = 1""")
    )
    for who in (user, email.upper(), name.lower()):
        assert analyze(shop, where={"customer": who}, **YEAR)["data"]["totals"]["orders_count"] == orders


@pytest.mark.parametrize(
    "arguments",
    [
        {"by": "customer"},
        {"by": "state"},
        {"where": {"customer": 1}},
        {"where": {"country": "GB"}},
        {"measures": "cost"},
    ],
)
def test_people_and_costs_need_the_capability(plain, arguments):
    caller = caller_with("phpclaw_use_chat", READ_UNPUBLISHED)
    assert envelope(plain, "wc_analyze", caller, **arguments)["error"]["code"] == "FORBIDDEN"


def test_the_schema_is_short():
    """At three characters a token, which is fewer than any tokenizer gives for this text."""
    tool = WcAnalyze()
    schema = {
        "name": tool.name,
        "description": tool.description,
        "parameters": json_schema(tool.params, advertised_only=True),
    }
    assert len(json.dumps(schema, separators=(",", ":"))) < 3 * 700


@pytest.mark.parametrize(
    ("tool", "arguments", "column"),
    [
        ("wc_analyze", {"by": "product"}, "orders_count"),
        ("wc_analyze", {"by": "variation"}, "variation"),
        ("wc_analyze", {"by": "customer"}, "share_percent"),
        ("wc_report", {"group_by": "product"}, "items_sold"),
    ],
)
def test_a_card_sorts_every_row_and_not_only_those_of_the_call(plain, monkeypatch, tool, arguments, column):
    monkeypatch.setattr("phpclaw_admin.tools.woocommerce.sales.analysis._CUSTOMERS_AT_ONCE", 20)
    key, toolbox = "groups" if tool == "wc_report" else "rows", toolbox_on(plain, TOOLS)
    everything = ask(plain, tool, limit=500, **arguments, **YEAR)["data"][key]
    pages = toolbox.pages(
        tool, {"limit": 2, **arguments, **YEAR}, Window(sort=column, descending=False, offset=1)
    )
    values = [row[column] for page in pages for row in page.envelope["data"][key]]
    assert len(values) > 2
    assert values == sorted((row[column] for row in everything), key=rank)[1:]
