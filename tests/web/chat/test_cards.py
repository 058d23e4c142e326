import csv
import io
import re

import pytest
from flask import get_template_attribute
from hypothesis import given
from hypothesis import strategies as st

from phpclaw_admin.core.console import console
from phpclaw_admin.reports.card import Card, build_card
from phpclaw_admin.reports.spreadsheet import to_csv
from phpclaw_admin.tools.results import Evidence, Outcome, Result, ToolError
from tests.support.chat_page import MARKUP, having_class, parse, rows_of, text_of
from tests.support.sites import toolbox_on

pytestmark = pytest.mark.usefixtures("drawing")

ONLY_RAW = "only as raw JSON"
KEYS = st.sampled_from(["id", "url", "label", "total", "currency", "by_x", "size_bytes", MARKUP])
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
    | st.sampled_from([MARKUP, "", "2026-03", "2026-13-45", "12.50", "javascript:alert(1)", "EUR"]),
    lambda inner: st.lists(inner, max_size=4)
    | st.dictionaries(KEYS, inner),
)  # fmt: skip


def drawn(tool, outcome, arguments=None):
    return parse(
        get_template_attribute("cards/card.html", "result_card")(build_card(tool, arguments or {}, outcome))
    )


def outcome_of(data, admin_link=None, **meta):
    evidence = Evidence("blog", "2026-12-21T12:00:00+00:00", admin_link=admin_link)
    return Outcome(Result(data, {"mode": "query", **meta}).envelope(), [evidence])


def tiles_of(page):
    tiles = (tile for figures in having_class(page, "figures") for tile in figures.findall("div"))
    return {text_of(tile.find("dt")): [text_of(value) for value in tile.findall("dd")] for tile in tiles}


def run(spec, tool, **arguments):
    return toolbox_on(spec, console().registry.tools).run(tool, arguments)


@pytest.mark.parametrize("site", ["demo-blog", "demo-shop", "demo-joomla"])
def test_every_example_and_mode_of_every_tool_has_a_card(demo_specs, site):
    toolbox = toolbox_on(demo_specs[site], console().registry.tools)
    # A packager's example names a folder that a conversation would have written first.
    for tool in (tool for tool in toolbox.available() if "zip" not in tool.name):
        modes = [{param.name: True} for param in tool.params if param.name in ("aggregate", "schema")]
        for arguments in (*(example.arguments for example in tool.examples), *modes):
            outcome = toolbox.run(tool.name, arguments)
            (body,) = having_class(drawn(tool.name, outcome, arguments), "result-body")
            assert outcome.success, (tool.name, arguments)
            assert text_of(body), (tool.name, arguments)
            assert ONLY_RAW not in text_of(body), (tool.name, arguments)


def test_a_sales_card_shows_woocommerces_own_figures(shared_site):
    shop = shared_site("shop-hpos+snapshot")
    now, before = (shop.truth["analytics_revenue_by_month"][month] for month in ("2026-11", "2026-10"))
    page = drawn("wc_report", run(shop.spec, "wc_report", period="last_month", compare="previous_period"))
    change = round(100 * (now["net_revenue"] / before["net_revenue"] - 1), 1)
    was = f"{change:+g}% was ${before['net_revenue']:,.2f}"
    assert tiles_of(page)["Net sales"] == [f"${now['net_revenue']:,.2f}", was]
    assert tiles_of(page)["Orders"][0] == str(now["orders_count"])
    assert "From a snapshot taken on" in text_of(page)
    assert "Say so" not in text_of(page)


@pytest.mark.parametrize("grouping", ["day", "week", "month", "product", "category", "coupon", "country"])
def test_a_breakdown_has_a_chart_and_a_table(shared_site, grouping):
    spec = shared_site("shop-hpos+snapshot").spec
    page = drawn(
        "wc_report", run(spec, "wc_report", period="this_year", group_by=grouping, compare="previous_year")
    )
    assert len(having_class(page, "chart")) == 1
    assert rows_of(page)[0][0] == grouping.capitalize()


def test_values_read_as_what_they_are():
    row = {
        "id": 12345,
        "status": "on-hold",
        "total": "1234.50",
        "currency": "EUR",
        "hits": 12345,
        "paid": None,
    }
    row |= {"date": "2026-03-09 14:05:00", "phone": "0044123", "size_bytes": 2500, "price": 0.125}
    assert rows_of(drawn("acme_orders", outcome_of({"orders": [row]})))[1] == [
        *("12345", "On hold", "€1,234.50", "EUR", "12,345", "—", "Mar 9, 2026, 14:05", "0044123", "2.5 kB"),
        "€0.125",
    ]


def test_a_count_named_total_is_not_money():
    assert tiles_of(drawn("wc_x", outcome_of({"total": 1800}, currency="USD"))) == {"Total": ["1,800"]}


def test_sql_results_are_shown_as_the_database_gave_them():
    rows = [{"status": "publish", "total": "12345.60"}]
    assert rows_of(drawn("db_query", outcome_of({"rows": rows}, dialect="mysql", currency="USD"))) == [
        ["status", "total"],
        ["publish", "12345.60"],
    ]


def test_an_extensions_series_becomes_a_chart():
    rows = [{"day": f"2026-03-0{day}", "entries": day * 10} for day in (3, 1, 2)]
    tips = [text_of(tip) for tip in drawn("acme_forms", outcome_of({"days": rows})).iter("title")]
    assert tips == ["Mar 1 Entries: 10", "Mar 2 Entries: 20", "Mar 3 Entries: 30"]


@pytest.mark.parametrize(
    ("link", "expected"),
    [
        ("https://a.test/wp-admin/plugins.php?s={name}", ["https://a.test/wp-admin/plugins.php?s=A%26b%20c"]),
        ("javascript:alert(1)//{name}", []),
        ("https://a.test/post.php?post={id}", []),
    ],
)
def test_rows_link_into_the_sites_admin(link, expected):
    page = drawn("wp_plugins", outcome_of({"plugins": [{"name": "A&b c"}]}, link))
    assert [anchor.get("href") for anchor in page.iter("a")] == expected


@given(st.dictionaries(st.sampled_from(["rows", "by_x", "comparison", "content", MARKUP]), json_values))
def test_any_result_has_a_card_in_which_text_stays_text(data):
    page = drawn("acme", outcome_of(data))
    assert ONLY_RAW not in text_of(page)
    assert not [element for element in page.iter() if element.tag in ("img", "b", "a")]


def test_a_card_survives_its_trip_through_the_page():
    card = build_card("acme", {"limit": 1}, outcome_of({"rows": [{"z": "é🎥", "a": 1.5}]}))
    assert Card.unpack(card.packed) == card


def test_all_sites_are_one_table_in_which_a_failure_stays_first():
    sites = {
        "a": outcome_of({"plugins": [{"name": "Zed", "site": "b"}]}, total=3).envelope,
        "b": outcome_of({"plugins": []}).envelope,
        "c": ToolError("SITE_UNAVAILABLE", "No answer within 10 seconds.").envelope(),
    }
    outcome = outcome_of({"sites": sites}, mode="all_sites", count=3, failed_sites=["c"])
    assert rows_of(drawn("wp_plugins", outcome)) == [
        ["Site", "Name", "Site 2"],
        ["c", "Unreachable No answer within 10 seconds."],
        ["a", "Zed", "b"],
        ["a", "2 more on this site are not listed."],
        ["b", "Nothing matched."],
    ]
    (table,) = build_card("wp_plugins", {}, outcome).blocks
    assert table.arranged(1, True, 1).for_spreadsheet()[1][0] == [
        "c",
        None,
        None,
        "Unreachable No answer within 10 seconds.",
    ]


def test_sorting_goes_by_size_and_leaves_empty_values_last():
    rows = [
        {"price": price, "version": version}
        for price, version in (("9.50", "1.10.0"), (None, "1.9.0"), ("10", None))
    ]
    (table,) = build_card("acme", {}, outcome_of({"rows": rows})).blocks
    assert [row.values["price"] for row in table.arranged(0, True, 1).in_order()] == ["10", "9.50", None]
    assert [row.values["version"] for row in table.arranged(1, False, 1).in_order()] == [
        "1.9.0",
        "1.10.0",
        None,
    ]


@pytest.mark.parametrize(
    "text", ["=1+1", "+44 20", "+4420", "-2+3", "@SUM(A1)", "\t=1", " =1", "\r=1", "＝1"]
)
def test_a_cell_that_could_be_a_formula_stays_text(text):
    assert list(csv.reader(io.StringIO(to_csv([text], [[text]]), newline=""))) == [[f"'{text}"], [f"'{text}"]]


def test_numbers_stay_numbers_in_a_spreadsheet():
    row = [-5, "-12.50", 0.5, "007", None, True, "a;=1", ["x"]]
    assert to_csv([], [row]).splitlines()[1] == '-5,-12.50,0.5,"007","","true","a;=1","[""x""]"'


@pytest.mark.parametrize("site", ["demo-blog", "demo-shop", "demo-joomla"])
def test_no_example_shows_a_programs_words(demo_specs, site):
    toolbox = toolbox_on(demo_specs[site], console().registry.tools)
    for tool in (
        tool for tool in toolbox.available() if "zip" not in tool.name and "sql" not in str(tool.params)
    ):
        for example in tool.examples:
            shown = text_of(drawn(tool.name, toolbox.run(tool.name, example.arguments), example.arguments))
            inner = r"lowstock|outofstock|twicedaily|: (?:False|True|None)|\bnull\b|</?p>|: comment_count"
            assert not re.search(inner, shown), (example.prompt, shown)


def test_an_articles_html_is_shown_as_its_text():
    page = drawn(
        "joomla_articles", outcome_of({"articles": [{"introtext": "<p>One</p><p>two <em>3</em></p><a hr"}]})
    )
    assert rows_of(page)[1] == ["One two 3"]
