"""The list tool in docs/extending.md, from its one file to a card, CSV and MCP."""

import csv
import io
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from phpclaw_admin import extend
from phpclaw_admin.caller import CONSOLE
from phpclaw_admin.sites.site import Site
from phpclaw_admin.tools.policy import GrantedSite
from tests.extending.test_sample_extension import blocks
from tests.support.chat_page import having_class, parse, post_turn, rows_of, text_of
from tests.support.sessions import visitor

CARDS = [
    (1001, "Ada Quill", "1234.50", "EUR", "2026-03-09 12:00:00"),
    (1002, "=Bo Reed", "3000", "JPY", "2026-04-01 12:00:00"),
]


@pytest.fixture
def cast_home(install_module, cast_home):
    install_module("giftcards", *blocks("py"))
    return cast_home


@pytest.fixture
def shop(cast, demo_specs, tmp_path):
    spec = demo_specs["demo-shop"]
    copy = shutil.copy(spec.database_url.removeprefix("sqlite:///"), tmp_path / "shop.sqlite")
    with closing(sqlite3.connect(copy)) as db, db:
        db.execute(f"CREATE TABLE {spec.prefix}gift_cards (id, holder, balance, currency, issued_gmt)")
        db.executemany(f"INSERT INTO {spec.prefix}gift_cards VALUES (?, ?, ?, ?, ?)", CARDS)
        zone = "option_value = 'Asia/Tokyo' WHERE option_name = 'timezone_string'"
        db.execute(f"UPDATE {spec.prefix}options SET {zone}")
    cast.add_site(replace(spec, name="cards", database_url=f"sqlite:///{copy}"))
    return cast


def test_it_gets_a_titled_card_with_right_formats_and_csv(shop):
    admin = visitor(shop.app, "admin")
    address, _ = post_turn(admin, "/chat/quick/gift_cards/0", site="cards")
    (card,) = having_class(parse(admin.get(address).text), "result")
    assert text_of(card).startswith("Gift cards")
    assert rows_of(card)[:3] == [
        ["ID", "Holder", "Left to spend", "Issued"],
        ["1002", "=Bo Reed", "¥3,000", "Apr 1, 2026, 21:00"],
        ["1001", "Ada Quill", "€1,234.50", "Mar 9, 2026, 21:00"],
    ]
    assert rows_of(card)[3:] == [["Currency", "Left to spend"], ["EUR", "€1,234.50"], ["JPY", "¥3,000"]]
    packed = next(field.get("value") for field in card.iter("input") if field.get("name") == "result")
    download = next(
        each for button in card.iter("button") if "/csv" in (each := button.get("formaction", ""))
    )
    sheet = admin.post(download, data={"result": packed}).data.decode("utf-8-sig")
    assert list(csv.reader(io.StringIO(sheet)))[1:] == [
        ["1002", "'=Bo Reed", "3000", "JPY", "2026-04-01 21:00:00"],
        ["1001", "Ada Quill", "1234.50", "EUR", "2026-03-09 21:00:00"],
    ]


def test_it_filters_and_sorts_over_mcp(shop, mcp_as):
    client = mcp_as("admin", "cards")
    assert client.tools()["gift_cards"].annotations.read_only_hint
    found = client.call("gift_cards", date_before="2026-03-31", columns=["balance"])
    assert found["data"]["cards"] == [{"balance": "1234.50"}]
    assert [row["id"] for row in client.call("gift_cards", orderby="id", order="ASC")["data"]["cards"]] == [
        1001,
        1002,
    ]


def tool(*bases, **attributes):
    return type("Mine", bases or (extend.Tool,), {"name": "mine", "run": print, **attributes})()


@pytest.mark.parametrize(
    ("stated", "expected"),
    [
        ({}, ("workspace", "read", False, False)),
        ({"reads_site": True}, ("site", "read", True, False)),
        ({"target": "site"}, ("site", "read", True, False)),
        ({"changes": True}, ("workspace", "change", False, True)),
        ({"target": "site", "effect": "change"}, ("site", "change", False, True)),
        ({"reads_site": True, "changes": True}, ("site", "change", True, True)),
    ],
)
def test_either_pair_of_declarations_gives_the_other(stated, expected):
    for made in (tool(**stated), tool(type(tool(**stated)))):
        assert (made.target, made.effect, made.reads_site, made.changes) == expected


def test_a_tool_is_refused_where_a_part_that_it_needs_is_lacking(demo_specs):
    blog = demo_specs["demo-blog"]
    no_files, no_database = (
        GrantedSite(Site(replace(blog, **part))) for part in ({"path": None}, {"database_url": ""})
    )
    assert no_files.refusal(tool(needs=("db",)), CONSOLE) is None
    assert no_database.refusal(tool(needs=("files",)), CONSOLE) is None
    assert "needs the site's files" in no_files.refusal(tool(needs=("files",)), CONSOLE)
    assert "needs the site's database" in no_database.refusal(tool(needs=("db",)), CONSOLE)
