"""Sorting, paging and CSV cover every matching row, or say that they do not."""

import csv
import io
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect
from sqlalchemy import make_url

from phpclaw_admin.calls.scope import open_scope
from phpclaw_admin.reports.card import Card, build_card
from phpclaw_admin.sites.errors import SiteUnavailableError
from phpclaw_admin.tools.results import Evidence, Outcome, Result
from phpclaw_admin.tools.sorting import in_order
from phpclaw_admin.tools.sql import base as sql
from phpclaw_admin.web import cards
from tests.support.browser import PHONE, assert_accessible, assert_fits_a_phone
from tests.support.chat_page import ask, having_class, parse, rows_of, text_of
from tests.support.model_server import Call
from tests.support.sessions import visitor
from tests.support.shops import order_of, shop_with

AMOUNTS = [(number * 37) % 101 + 1 for number in range(63)]


class Shown:
    """A card that the administrator's call made, as `viewer` goes on to use it."""

    def __init__(self, cast, site, tool, viewer="admin", **arguments):
        with cast.app.test_request_context():
            outcome = open_scope(cast.caller("admin"), "web", site).run_tool(tool, arguments)
            assert outcome.success, outcome.envelope
            self.envelope, self.packed = outcome.envelope, build_card(tool, arguments, outcome).packed
        self.client = visitor(cast.app, viewer)
        self.key = "orders" if tool == "wc_get_orders" else "rows"

    def post(self, part, **query):
        query = {"table": self.key, **query}
        return self.client.post(f"/cards/{part}", query_string=query, data={"result": self.packed})

    def page(self, **query):
        return parse(self.post("table", **query).text)

    def column(self, label, **query):
        head, *rows = rows_of(self.page(**query))
        return [row[head.index(label)] for row in rows if len(row) == len(head)]

    def saved(self, **query):
        with self.post("csv", **query) as response:
            assert response.status_code == 200
            name = response.headers["Content-Disposition"].partition("filename=")[2]
            return name, list(csv.reader(io.StringIO(response.data.decode("utf-8-sig"), newline="")))


def status_of(page):
    return text_of(having_class(page, "result-paging")[0].find("span"))


@pytest.fixture
def add_shop(cast, tmp_path):
    def add(name, amounts, currency="GBP"):
        file = tmp_path / f"{name}.db"
        spec = shop_with(f"sqlite:///{file}", list(map(order_of, amounts)), hpos=True, analytics=False)
        with closing(sqlite3.connect(file)) as shop, shop:
            shop.execute("UPDATE wp_wc_orders SET currency = ?", [currency])
        cast.add_site(replace(spec, name=name))
        return file

    return add


def test_sorting_and_paging_reach_rows_that_the_model_never_saw(cast, add_shop):
    add_shop("shop", AMOUNTS)
    card = Shown(cast, "shop", "wc_get_orders", limit=5)
    pages = [card.column("Total", sort="total", order="descending", offset=at) for at in range(0, 70, 10)]
    assert [text for page in pages for text in page] == [f"£{amount}.00" for amount in sorted(AMOUNTS)[::-1]]
    assert status_of(card.page(offset=60)) == "Rows 61–63 of 63 · read again just now"
    assert status_of(card.page(record=1)) == "Rows 1–5 of 63"
    name, (head, *rows) = card.saved(sort="total")
    assert name == "shop-wc_get_orders.csv"
    assert [Decimal(row[head.index("total")]) for row in rows] == sorted(AMOUNTS)


def test_the_viewers_access_now_decides(cast):
    assert Shown(cast, "demo-shop", "wc_get_orders", "editor").post("csv").status_code == 403
    card = Shown(cast, "demo-shop", "wc_get_orders", "manager", limit=2)
    assert len(card.column("ID")) == 10
    cast.set("demo-shop", tool_deny="wc_get_orders")
    page = card.page(sort="total")
    assert len(rows_of(page)) == 1 + 2
    assert "could not be read again" in text_of(page)
    assert "Partial: only 2 are on record" in status_of(page)
    assert not [heading for heading in page.iter("th") if heading.find("button") is not None]
    assert card.post("csv").status_code == 403


def test_a_card_that_cannot_be_run_again_says_that_it_is_partial(cast):
    card = Shown(cast, "demo-shop", "wc_get_orders")
    result = Result({"orders": [{"n": 1}, {"n": 3}]}, {"mode": "query", "total": 40})
    with cast.app.test_request_context():
        outcome = Outcome(result.envelope(), [Evidence("demo-shop", "2026-12-21T12:00:00+00:00")])
        card.packed = Card("card-1", "removed_tool", {}, outcome).packed
    assert card.column("N", sort="n", order="descending") == ["1", "3"]
    assert status_of(card.page()) == "Rows 1–2 of 40 · Partial: only 2 are on record"
    name, rows = card.saved()
    assert (name, rows[-1]) == (
        "demo-shop-removed_tool-partial.csv",
        ["Partial: this file has 2 of 40 rows."],
    )


def test_sql_rows_past_the_size_limit_can_be_had(cast):
    rows = " UNION ALL ".join(f"SELECT '{n}.5' AS price, '{'x ' * 70}' AS filler" for n in range(50, 145))
    card = Shown(cast, "demo-blog", "db_query", sql=rows)
    assert card.envelope["meta"]["count"] < 95
    assert card.envelope["meta"]["has_more"]
    assert status_of(card.page(record=1)) == "Rows 1–10 of 95"
    assert card.column("price", sort="price", order="descending")[:2] == ["144.5", "143.5"]
    assert [row[0] for row in card.saved()[1][1:]] == [f"{n}.5" for n in range(50, 145)]


@pytest.mark.parametrize("name", ["made-hpos", "made-joomla-pgsql"])
def test_sql_keeps_its_own_limit_and_its_masks(cast, shared_site, name):
    site = shared_site(name)
    cast.add_site(site.spec)
    tool, table, key = (
        ("db_query", "{prefix}users", "ID") if "hpos" in name else ("joomla_database_query", "#__users", "id")
    )
    text = f"SELECT a.{key}, b.{key}, a.* FROM {table} a CROSS JOIN {table} b ORDER BY 1, 2 LIMIT 3"
    _, (head, *rows) = Shown(cast, site.spec.name, tool, sql=text).saved(sort=f"{key}_2", order="descending")
    assert head[:2] == [key, f"{key}_2"]
    assert len(rows) == 3
    assert [int(row[1]) for row in rows] == sorted((int(row[1]) for row in rows), reverse=True)
    assert not [cell for row in rows for cell in row if cell.startswith("$")]


def test_a_file_past_the_limit_says_so_and_such_rows_are_not_sorted(cast, monkeypatch):
    for module in (cards, sql):
        monkeypatch.setattr(module, "MAX_TABLE_ROWS", 20)
    monkeypatch.setattr(sql, "_ROWS_COUNTED", 20)
    card = Shown(cast, "demo-shop", "db_query", sql="SELECT id FROM {prefix}wc_orders", limit=5)
    name, rows = card.saved()
    assert (name, len(rows)) == ("demo-shop-db_query-partial.csv", 1 + 20 + 1)
    assert rows[-1] == ["Partial: this file has 20 rows, and there are more."]
    assert "Over 20 rows cannot be sorted" in text_of(card.page(sort="id"))


def test_a_site_that_fails_midway_gives_no_file(cast, monkeypatch):
    pages = sql.SqlTool.pages

    def breaking(*arguments):
        yield next(pages(*arguments))
        raise SiteUnavailableError("The connection was lost.")

    monkeypatch.setattr(sql.SqlTool, "pages", breaking)
    response = Shown(cast, "demo-shop", "db_query", sql="SELECT id FROM {prefix}wc_orders").post("csv")
    assert (response.status_code, response.mimetype) == (502, "text/html")
    assert "No file was made" in response.text


def test_all_sites_sort_each_currency_by_itself_and_name_what_is_missing(cast, add_shop, demo_specs):
    cast.set("demo-shop", tool_deny="wc_get_orders")
    add_shop("a", [5, 900, 20])
    add_shop("b", [100, 7], "EUR")
    add_shop("c", [30, 1])
    gone = add_shop("d", [2])
    card = Shown(cast, "*", "wc_get_orders", limit=1)
    with cast.app.test_request_context():
        assert "demo-blog, demo-joomla, demo-shop" in " ".join(Card.unpack(card.packed).notes)
    shutil.copy(Path(make_url(demo_specs["demo-joomla"].database_url).database), gone)
    expected = ["€100.00", "€7.00", "£900.00", "£30.00", "£20.00", "£5.00", "£1.00"]
    assert card.column("Total", sort="total", order="descending") == expected
    assert card.column("Total", sort="total", order="descending", offset=5) == expected[5:]
    assert card.column("Site", sort="site", order="descending") == list("ccbbaaa")
    page = card.page(sort="total")
    assert rows_of(page)[1][0] == "d"
    assert "each currency is sorted by itself" in status_of(page)
    name, (head, failed, *rows) = card.saved()
    assert (name, failed[0], len(rows)) == ("all-sites-wc_get_orders-partial.csv", "d", 7)
    assert {row[head.index("currency")] for row in rows} == {"EUR", "GBP"}


@given(st.lists(st.none() | st.decimals(-999, 999, places=2)), st.booleans())
def test_amounts_sort_by_size_with_empty_ones_last(amounts, descending):
    texts = [None if amount is None else str(amount) for amount in amounts]
    found = [text and Decimal(text) for text in in_order(texts, lambda text: text, descending)]
    filled = sorted((amount for amount in amounts if amount is not None), reverse=descending)
    assert found == filled + [None] * amounts.count(None)


def test_in_chromium_the_largest_of_all_orders_comes_first(cast, model_server, page_as, shared_site):
    cast.add_site(shared_site("shop-hpos").spec)
    cast.set(**model_server.settings)
    model_server.script(Call("wc_get_orders", {"limit": 50}))
    page = page_as("admin", viewport=PHONE)
    page.goto("/chat?site=shop-hpos")
    ask(page, "List all orders")
    page.get_by_role("button", name="Total", exact=True).click()
    expect(page.locator(".result tbody tr").first).to_contain_text("$306.49")
    expect(page.locator(".result tbody td").first).to_have_text("193")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        assert len(list(csv.DictReader(file))) == 397
    page.get_by_role("button", name="As answered").click()
    expect(page.locator(".result [role=status]")).to_have_text("Rows 1–10 of 397")
    assert_fits_a_phone(page)
    assert_accessible(page)


def test_a_row_opens_its_orders_once(cast, model_server, page_as):
    cast.set(**model_server.settings)
    asked = {"measures": ["orders_count"], "by": ["product"], "period": "all_time", "limit": 3}
    model_server.script(Call("wc_analyze", asked))
    page = page_as("manager")
    page.goto("/chat")
    ask(page, "Orders by product")
    rows, opened = (
        page.locator("#thread .result-table").first.locator("tbody tr"),
        page.locator(".result-opened"),
    )
    page.get_by_role("button", name="Next page").click()
    expect(rows).to_have_count(10)
    for row in (rows.nth(0), rows.nth(0), rows.nth(9)):
        name, orders = (text.strip() for text in row.locator("td").all_text_contents()[:2])
        row.get_by_role("button").click()
        expect(opened.locator(".result-header")).to_contain_text(name)
        expect(opened.locator("[role=status]")).to_contain_text(f"of {orders}")
    expect(opened.locator(".result")).to_be_focused()
