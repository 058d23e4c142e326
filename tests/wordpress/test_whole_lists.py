"""A list gives all its rows in any order, and totals over all of them."""

from decimal import Decimal

import pytest
from sqlalchemy import select

from phpclaw_admin import extend
from phpclaw_admin.caller import CONSOLE
from phpclaw_admin.sites.site import Site
from phpclaw_admin.tools import joomla, listing, tabletool, wordpress
from phpclaw_admin.tools.base import ToolContext, Window
from phpclaw_admin.tools.params import Arguments
from phpclaw_admin.tools.results import ToolError
from phpclaw_admin.tools.sorting import rank
from tests.support.sites import NOW, toolbox_on
from tests.support.wordpress_calls import PUBLIC_ONLY, ask, rows
from tests.wordpress.test_stale_and_missing import run_sql

GIFTS = extend.site_table("gifts", "id amount currency")
#: Every seventh is in yen, and every hundredth has no amount.
STORED = [
    (n, None if n % 100 == 0 else Decimal(n * 37 % 1009) / 10, "EUR" if n % 7 else "JPY")
    for n in range(1, 1201)
]


class Gifts(extend.TableTool):
    name = rows_key = "gifts"
    columns = (
        extend.Column("id", GIFTS.c.id, default=True),
        extend.Column("amount", GIFTS.c.amount, type=extend.MONEY, total=True, default=True),
        extend.Column("currency", GIFTS.c.currency, type=extend.CURRENCY, default=True),
    )
    filters = (extend.equal_filter(extend.Text("currency"), GIFTS.c.currency),)

    def source(self, arguments, context):
        return select(GIFTS.c.id)


def whole(site, tool, arguments, caller=CONSOLE, **window):
    with Site(site.spec).reader(masked=True) as db:
        context = ToolContext(caller, Site(site.spec), db, None, NOW, {})
        pages = list(tool.pages(Arguments(tool.params, arguments), context, Window(**window)))
    assert len({page.meta["total"] for page in pages}) == 1
    return [row for page in pages for row in page.data[tool.rows_key]]


@pytest.fixture
def gifts(blank):
    with blank.writing():
        pass
    values = ", ".join(
        f"({n}, {'NULL' if amount is None else amount}, '{code}')" for n, amount, code in STORED
    )
    run_sql(
        blank,
        "CREATE TABLE wp_gifts (id INT, amount DECIMAL(9, 2), currency TEXT)",
        f"INSERT INTO wp_gifts VALUES {values}",
    )
    return blank


@pytest.mark.parametrize("by_hand", [0, 2000])
def test_amounts_sort_within_their_currency_over_every_row(gifts, by_hand, monkeypatch):
    monkeypatch.setattr(tabletool, "_MOST_ROWS_SORTED_BY_HAND", by_hand)
    filled = sorted((row for row in STORED if row[1] is not None), key=lambda row: (row[2], -row[1]))
    found = [
        row["id"] for row in whole(gifts, Gifts(), {"limit": 3, "offset": 9}, sort="amount", descending=True)
    ]
    assert found[: len(filled)] == [row[0] for row in filled]
    assert sorted(found[len(filled) :]) == list(range(100, 1201, 100))
    part = whole(gifts, Gifts(), {}, sort="amount", descending=True, offset=495, limit=510)
    assert [row["id"] for row in part] == found[495:1005]
    assert whole(gifts, Gifts(), {}, offset=5000) == []


def test_totals_cover_every_matching_row_and_never_mix_currencies(gifts, monkeypatch):
    def call(**arguments):
        return toolbox_on(gifts.spec, [Gifts()]).run("gifts", arguments)

    sums = {code: sum(row[1] or 0 for row in STORED if row[2] == code) for code in ("EUR", "JPY")}
    found = call(limit=2).envelope["data"]["totals_by_currency"]
    assert {row["currency"]: Decimal(row["amount"]) for row in found} == sums
    assert Decimal(call(currency="JPY").envelope["data"]["totals"]["amount"]) == sums["JPY"]
    monkeypatch.setattr(listing, "MOST_ROWS_TOTALLED", 1000)
    assert list(call().envelope["data"]) == ["gifts"]
    assert "not added up" in call().evidence[0].definitions[0]


def test_a_built_in_list_totals_more_than_its_page(blog):
    for tool, name, size in (
        ("wp_query", "comment_count", "posts_per_page"),
        ("wp_users", "post_count", "limit"),
    ):
        total = sum(row[name] for row in rows(blog, tool, columns=[name]))
        assert ask(blog, tool, columns=[name], **{size: 2})["data"]["totals"] == {name: total} != {name: 0}


def check_every_column(site, tool, arguments):
    unsorted = whole(site, tool, arguments)
    assert len(unsorted) > 1
    for name in unsorted[0]:
        found = whole(site, tool, arguments, sort=name, descending=True)
        assert sorted(map(str, found)) == sorted(map(str, unsorted)), name
        ranks = [rank(row[name]) for row in found if row[name] not in (None, "", [])]
        assert ranks == sorted(ranks, reverse=True), name


@pytest.mark.parametrize("name", [name for name in wordpress.TOOLS.names if name != "read_log"])
def test_every_wordpress_list_sorts_by_every_column(blog, name):
    own = {"wp_option": {"search": "_"}, "wp_menus": {"menu": str(rows(blog, "wp_menus")[0]["id"])}}
    check_every_column(blog, wordpress.TOOLS.named(name), own.get(name, {"columns": ["*"]}))


@pytest.mark.parametrize("tool", joomla.TOOLS, ids=lambda tool: tool.name)
def test_every_joomla_list_sorts_by_every_column(shared_site, tool, monkeypatch):
    site, every = shared_site("made-joomla-pgsql"), {"columns": ["*"]}
    check_every_column(site, tool, every)
    monkeypatch.setattr(tabletool, "_MOST_ROWS_SORTED_BY_HAND", 0)
    unsorted = whole(site, tool, every)
    for name in unsorted[0]:
        assert len(whole(site, tool, every, sort=name)) == len(unsorted)


def test_the_whole_list_keeps_to_the_role(blog):
    posts = whole(blog, wordpress.TOOLS.named("wp_query"), {"post_status": "any"}, PUBLIC_ONLY, sort="title")
    assert {row["status"] for row in posts} == {"publish"}
    with pytest.raises(ToolError, match="user_email"):
        whole(blog, wordpress.TOOLS.named("wp_users"), {"columns": ["*"]}, PUBLIC_ONLY, sort="user_email")
