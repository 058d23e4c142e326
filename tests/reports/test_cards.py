import csv
import io
import re
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest
from flask import get_template_attribute
from hypothesis import given
from hypothesis import strategies as st

from phpclaw_admin.chat.entries import Entry
from phpclaw_admin.core.console import console
from phpclaw_admin.reports.card import Card, build_card
from phpclaw_admin.reports.spreadsheet import write_csv
from phpclaw_admin.tools.results import (
    BYTES,
    COUNT,
    CURRENCY,
    DATE,
    HTML,
    ID,
    LINK,
    MONEY,
    PERCENT,
    QUANTITY,
    STATE,
    TEXT,
    Evidence,
    Outcome,
    Result,
    Shape,
    ToolError,
    breakdown,
    group,
    table,
)
from tests.store.keep_release import KEPT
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
fields = st.recursive(
    st.sampled_from(
        [MONEY, CURRENCY, COUNT, BYTES, DATE, LINK, STATE, HTML, breakdown(), PERCENT(change_of="id")]
    ),
    lambda inner: (
        st.builds(group, st.dictionaries(KEYS, inner))
        | st.builds(table, st.dictionaries(KEYS, inner), by=KEYS, measure=KEYS)
    ),
    max_leaves=8,
)


def drawn(tool, outcome, arguments=None):
    return parse(
        get_template_attribute("cards/card.html", "result_card")(build_card(tool, arguments or {}, outcome))
    )


def outcome_of(data, admin_link=None, fields=None, **meta):
    shape = Shape("", fields or {}, currency=meta.get("currency", ""))
    evidence = Evidence("blog", "2026-12-21T12:00:00+00:00", admin_link=admin_link, shape=shape)
    return Outcome(Result(data, {"mode": "query", **meta}).envelope(), [evidence])


def without_shapes(outcome):
    return replace(outcome, evidence=[replace(item, shape=None) for item in outcome.evidence])


def to_csv(header, rows):
    write_csv(output := io.StringIO(), [header, *rows])
    return output.getvalue()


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
            if not tool.sql_argument:
                # As the first release stored it.
                (old,) = having_class(drawn(tool.name, without_shapes(outcome), arguments), "result-body")
                assert text_of(old) == text_of(body), (tool.name, arguments)


def test_a_sales_card_shows_woocommerces_own_figures(shared_site):
    shop = shared_site("shop-hpos+snapshot")
    now, before = (shop.truth["analytics_revenue_by_month"][month] for month in ("2026-11", "2026-10"))
    page = drawn("wc_report", run(shop.spec, "wc_report", period="last_month", compare="previous_period"))
    change = round(100 * (now["net_revenue"] / before["net_revenue"] - 1), 1)
    was = f"{change:+g}% was ${before['net_revenue']:,.2f}"
    assert tiles_of(page)["Net sales"] == [f"${now['net_revenue']:,.2f}", was]
    assert tiles_of(page)["Orders"][0] == str(now["orders_count"])
    assert re.search("snapshot .*, not the live site", text_of(page))
    assert "Say so" not in text_of(page)


@pytest.mark.parametrize("grouping", ["day", "week", "month", "product", "category", "coupon", "country"])
def test_a_breakdown_has_a_chart_and_a_table(shared_site, grouping):
    spec = shared_site("made-hpos+snapshot").spec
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
    types = (ID, STATE, MONEY, CURRENCY, COUNT, DATE, DATE, TEXT, BYTES, MONEY)
    fields = {"orders": table(dict(zip(row, types, strict=True)))}
    assert rows_of(drawn("acme_orders", outcome_of({"orders": [row]}, fields=fields)))[1] == [
        *("12345", "On hold", "€1,234.50", "EUR", "12,345", "—", "Mar 9, 2026, 14:05", "0044123", "2.5 kB"),
        "€0.125",
    ]


@pytest.mark.parametrize(
    "key", ["previous", "total", "low_stock_amount", "price", "size_bytes", "tax_percent"]
)
def test_a_keys_name_decides_nothing(key):
    def shown(**fields):
        return list(tiles_of(drawn("wc_x", outcome_of({key: 1800}, fields=fields, currency="GBP"))).values())

    assert shown() == [["1800"]]
    assert shown(**{key: QUANTITY}) == [["1,800"]]
    assert shown(**{key: MONEY}) == [["£1,800.00"]]


def test_a_tile_shows_its_earlier_value_and_whether_the_change_is_welcome():
    fields = {"returns": MONEY("Sent back", good="down"), "was": MONEY(before_of="returns")}
    fields["by"] = PERCENT(change_of="returns")
    page = drawn("acme", outcome_of({"returns": 15, "was": 10, "by": 50}, fields=fields, currency="EUR"))
    assert tiles_of(page) == {"Sent back": ["€15.00", "+50% was €10.00"]}
    assert "error" in having_class(page, "badge")[0].get("class")


def test_a_low_stock_amount_is_not_money(demo_specs):
    page = drawn("wc_stock", run(demo_specs["demo-shop"], "wc_stock", columns=["id", "low_stock_amount"]))
    assert all(re.fullmatch("[0-9]+|—", row[-1]) for row in rows_of(page)[1:])


def test_sql_results_are_typed_by_their_values_and_shown_as_given(demo_specs):
    def card(sql):
        return drawn("db_query", run(demo_specs["demo-blog"], "db_query", sql=sql))

    page = card("SELECT 'publish' AS status, 12345.6 AS total, '2026' AS price")
    assert rows_of(page) == [["status", "total", "price"], ["publish", "12345.6", "2026"]]
    assert [text_of(cell) for cell in having_class(page, "number")] == ["total", "12345.6"]
    assert not having_class(card("SELECT post_name, ID FROM {prefix}posts ORDER BY ID DESC LIMIT 4"), "chart")
    ranked = card("SELECT post_type, COUNT(*) AS id FROM {prefix}posts GROUP BY post_type ORDER BY 2 DESC")
    assert having_class(ranked, "chart")


def test_an_extensions_series_becomes_a_chart():
    rows = [{"day": f"2026-03-0{day}", "entries": day * 10} for day in (3, 1, 2)]
    fields = {"days": table({"day": DATE, "entries": COUNT}, by="day", measure="entries")}
    page = drawn("acme_forms", outcome_of({"days": rows}, fields=fields))
    assert [text_of(tip) for tip in page.iter("title")] == [f"Mar {day} Entries: {day}0" for day in (1, 2, 3)]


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


@given(st.dictionaries(KEYS, json_values), st.dictionaries(KEYS, fields))
def test_any_result_has_a_card_in_which_text_stays_text(data, declared):
    page = drawn("acme", outcome_of(data, fields=declared))
    assert ONLY_RAW not in text_of(page)
    assert not [element for element in page.iter() if element.tag in ("img", "b", "a")]


def test_the_kept_stores_results_still_have_cards():
    with closing(sqlite3.connect(":memory:")) as store:
        store.executescript((KEPT / "0.1.0" / "store.sql").read_bytes().decode())
        stored = store.execute("SELECT content, tool_name FROM messages WHERE role = 'tool'").fetchall()
    assert stored
    for content, tool in stored:
        page = drawn(tool, Entry(1, "tool", content, None).outcome)
        assert (text_of(next(page.iter("h2"))), tiles_of(page)) == ("Sales", {"Total": ["12.5"]})


def test_a_card_survives_its_trip_through_the_page():
    declared = {"rows": table({"a": MONEY("A", percent_if=("z", "p"))}, by="z", total=2, each=TEXT)}
    card = build_card("acme", {"limit": 1}, outcome_of({"rows": [{"z": "é🎥", "a": 1.5}]}, fields=declared))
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


def test_sorting_goes_by_size_and_leaves_empty_values_last():
    rows = [
        {"price": price, "version": version}
        for price, version in (("9.50", "1.10.0"), (None, "1.9.0"), ("10", None))
    ]
    (shown,) = build_card("acme", {}, outcome_of({"rows": rows})).blocks
    assert [row.values["price"] for row in shown.arranged("price", True, 0).rows] == ["10", "9.50", None]
    assert [row.values["version"] for row in shown.arranged("version", False, 0).rows] == [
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
    outcome = outcome_of({"articles": [{"introtext": "<p>One</p><p>two <em>3</em></p><a hr"}]})
    page = drawn("joomla_articles", without_shapes(outcome))
    assert rows_of(page)[1] == ["One two 3"]
