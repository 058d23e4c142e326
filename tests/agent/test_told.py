"""The model is told what the reader is told, however little room there is."""

import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phpclaw_admin.agent.events import ToolFinished
from phpclaw_admin.agent.stand_ins import StandIns
from phpclaw_admin.agent.view import present, with_definitions
from phpclaw_admin.tools import results as r
from phpclaw_admin.tools.all_sites import combine
from phpclaw_admin.tools.results import Evidence, Outcome, Result, Shape, ToolError, json_size
from phpclaw_admin.tools.shortening import fit
from tests.support.model_server import Call
from tests.support.scripted_agent import Events, ScriptedProvider, agent_for, call
from tests.support.site_tools import SITE_TOOLS, toolbox_over
from tests.support.turns import ask

TODAY = date.today()
COLUMNS = {"day": r.DATE, "net": r.MONEY, "tax": r.MONEY(minor=True), "unit": r.CURRENCY}
SERIES = Shape("Sales", {"days": r.table(COLUMNS, by="day", measure="net")})

words = st.builds(
    lambda word, times: word * times, st.sampled_from(["é", "ab ", '"', "猫"]), st.integers(0, 900)
)
cells = st.none() | st.integers() | words
rows = st.builds(
    lambda row, times: [row] * times, st.dictionaries(st.sampled_from("abcd"), cells), st.integers(0, 60)
)
wide = st.integers(0, 300).map(lambda count: {f"key {n}": n for n in range(count)})
parts = st.recursive(
    cells | rows | wide, lambda inner: st.dictionaries(st.sampled_from("xyz"), inner), max_leaves=3
)
notes = st.lists(st.tuples(st.sampled_from(["BEHIND", "MIXED", "SNAPSHOT"]), words), max_size=4)


@st.composite
def outcomes(draw, site="shop"):
    if draw(st.integers(0, 4)) == 0:
        return Outcome(ToolError("SITE_UNAVAILABLE", draw(words), tried=draw(rows)).envelope())
    result = Result(draw(st.dictionaries(st.sampled_from(["orders", "totals", "text"]), parts)))
    for code, message in draw(notes):
        result.warn(code, message)
    return Outcome(result.envelope(), [Evidence(site, "", definitions=draw(st.lists(words, max_size=3)))])


def view(outcome, budget, **options):
    envelope = with_definitions(outcome.envelope, outcome.evidence)
    return json.loads(present("tool", envelope, budget, outcome.evidence, **options).content)


def codes(envelope):
    return [warning["code"] for warning in envelope["warnings"]]


@given(outcomes(), st.integers(0, 20_000), st.booleans())
def test_shortening_keeps_every_warning_and_definition_and_says_what_went(outcome, budget, tables):
    whole, shown = view(outcome, 10**9, tables=tables), view(outcome, budget, tables=tables)

    assert shown["warnings"][: len(whole["warnings"])] == outcome.envelope["warnings"]
    assert set(shown.get("definitions", ())) == {each for one in outcome.evidence for each in one.definitions}
    assert shown.get("error", {}).get("message") == whole.get("error", {}).get("message")
    said = " ".join(each["message"] for each in shown["warnings"][len(whole["warnings"]) :])
    assert bool(said) is (shown != whole)
    for key, value in (whole["data"] or {}).items():
        if key not in shown["data"]:
            assert key in said
        elif shown["data"][key] != value:
            assert "keeps only" in said or "…[cut]" in said
    is_bare = not shown["data"] and not shown.get("error", {}).get("tried")
    assert is_bare or json_size(shown) <= max(budget, json_size(whole | {"data": None}) + budget // 2)


@given(outcomes(), st.integers(0, 20_000))
def test_the_limit_for_people_and_programs_keeps_every_warning_too(outcome, budget):
    had, fitted = outcome.envelope["warnings"], fit(outcome.envelope, budget)

    assert fitted["warnings"][: len(had)] == had
    is_refused = fitted.get("error", {}).get("code") == "OUTPUT_TOO_LARGE"
    assert is_refused or json_size(fitted) <= budget
    assert is_refused or fitted == outcome.envelope or codes(fitted)[-1] == "OUTPUT_TRUNCATED"


@given(st.data(), st.integers(1, 5), st.integers(0, 30_000))
def test_among_sites_each_warning_and_failure_arrives_with_its_site(data, count, budget):
    sites = {name: data.draw(outcomes(name)) for name in (f"site-{n}" for n in range(count))}
    outcome = combine(sites, ["blog"], 10**9)
    shown = view(outcome, budget)

    assert all(each in shown["warnings"] for each in outcome.envelope["warnings"])
    for name, one in sites.items():
        failures = [] if one.success else [one.envelope["error"]]
        if "CONDENSED" in codes(shown):
            told = [
                each
                for each in shown["warnings"]
                if each.get("sites") == "all" or name in each.get("sites", ())
            ]
        else:
            own = shown["data"]["sites"][name]
            told = [*own["warnings"], *filter(None, [own.get("error")])]
        pairs = {(each["code"], each["message"]) for each in told}
        assert all(
            (each["code"], each["message"]) in pairs for each in [*failures, *one.envelope["warnings"]]
        )
        for definition in (each for evidence in one.evidence for each in evidence.definitions):
            assert any(each.endswith(definition) for each in shown["definitions"])
    if shown != view(outcome, 10**9):
        assert "CONDENSED" in codes(shown) or "OUTPUT_TRUNCATED" in json.dumps(shown)


@given(st.lists(st.integers(-(10**6), 10**8), min_size=2, max_size=400), st.integers(0, 6000), st.booleans())
def test_a_cut_series_keeps_its_total_highest_and_lowest_in_each_currency(cents, budget, twice):
    days = [
        {"day": str(TODAY + timedelta(n)), "net": each / 100, "tax": 1.5, "unit": ("EUR", "USD")[n % 2]}
        for n, each in enumerate(cents)
    ]
    envelope = Result({"days": days}).envelope()
    envelope = fit(envelope, 2000, SERIES) if twice else envelope
    shown = view(Outcome(envelope, [Evidence("shop", "", shape=SERIES)]), budget, tables=False)

    if len(shown["data"].get("days", ())) == len(days):
        assert [(day["day"], day["net"]) for day in shown["data"]["days"]] == [
            (d["day"], d["net"]) for d in days
        ]
        return
    for whole, own in zip(shown["meta"]["whole_series"]["days"], (cents[::2], cents[1::2]), strict=True):
        figures = whole["total"], whole["highest"]["net"], whole["lowest"]["net"]
        assert figures == (sum(own) / 100, max(own) / 100, min(own) / 100)


def asked(specs, tool, arguments, **fields):
    """What the reader and the model get."""
    provider = ScriptedProvider(call(tool, **arguments), "ok")
    events = Events(
        agent_for(provider, toolbox_over(specs, all_sites=len(specs) > 1), **fields).run([], "hm")
    )
    return events.of(ToolFinished)[0].outcome, json.loads(provider.requests[1].messages[-1].content)


def rows_of(table):
    return [dict(zip(table["columns"], row, strict=True)) for row in table["rows"]]


def last_days(count):
    return {"date_from": str(TODAY - timedelta(count - 1)), "date_to": str(TODAY)}


@pytest.fixture
def changed_shop(demo_specs, tmp_path):
    def change(*statements):
        spec = demo_specs["demo-shop"]
        copy = shutil.copy(spec.database_url.removeprefix("sqlite:///"), tmp_path / "changed.db")
        with closing(sqlite3.connect(copy)) as site:
            site.executescript(";".join(statements))
        return replace(
            spec, name="changed", path=None, follows_config=False, database_url=f"sqlite:///{copy}"
        )

    return change


@pytest.mark.parametrize(
    ("arguments", "count"),
    [
        (last_days(90) | {"group_by": "day"}, 90),
        (last_days(92) | {"group_by": "day", "compare": "previous_year"}, 92),
        (last_days(365) | {"group_by": "week", "compare": "previous_period"}, 53),
        (last_days(200) | {"group_by": "day"}, 200),
    ],
)
def test_a_quarter_by_day_and_a_year_by_week_arrive_whole(changed_shop, arguments, count):
    large = changed_shop(
        "UPDATE wp_wc_order_stats SET net_total = net_total * 1013, total_sales = total_sales * 1013"
    )
    outcome, shown = asked([large], "wc_report", arguments)

    figures = [
        (row["label"], row["net_revenue"], row.get("previous")) for row in rows_of(shown["data"]["groups"])
    ]
    groups = outcome.envelope["data"]["groups"]
    assert figures == [(row["label"], row["net_revenue"], row.get("previous")) for row in groups]
    assert len(figures) == count
    assert shown["definitions"] == outcome.evidence[0].definitions != []


@pytest.mark.parametrize(
    ("shops", "more"), [(12, {}), (12, {"group_by": "day"}), (40, {"compare": "previous_year"})]
)
def test_a_shop_whose_analytics_is_behind_brings_its_warning_to_its_row(
    demo_specs, changed_shop, shops, more
):
    behind = changed_shop("DELETE FROM wp_wc_order_stats WHERE order_id % 3 = 0")
    others = [replace(demo_specs["demo-shop"], name=f"shop-{n}") for n in range(shops - 1)]
    outcome, shown = asked([*others, behind], "wc_report", last_days(60) | more)

    data, own = shown["data"], outcome.envelope["data"]["sites"]["changed"]
    table = {name: dict(zip(data["columns"], row, strict=True)) for name, row in data["sites"].items()}
    assert [name for name, row in table.items() if "ANALYTICS_BEHIND" in row["warnings"]] == ["changed"]
    assert table["changed"]["totals.net_revenue"] == own["data"]["totals"]["net_revenue"]
    assert all(each | {"sites": ["changed"]} in shown["warnings"] for each in own["warnings"])
    assert json_size(shown) <= 10_000
    if "group_by" in more:
        assert table["changed"]["groups#total"] == own["data"]["totals"]["net_revenue"]


@pytest.mark.parametrize("shops", [1, 12])
def test_stand_ins_cover_the_tables(demo_specs, shops):
    specs = [replace(demo_specs["demo-shop"], name=f"shop-{n}") for n in range(shops)]
    arguments = {"columns": ["id", "customer_name", "billing_email"], "limit": 30}
    outcome, shown = asked(specs, "wc_get_orders", arguments, stand_ins=StandIns(b"key", SITE_TOOLS))

    real = outcome.envelope if shops == 1 else outcome.envelope["data"]["sites"]["shop-0"]
    sent = json.dumps(shown, ensure_ascii=False)
    details = {row[key] for row in real["data"]["orders"] for key in ("customer_name", "billing_email")}
    assert ("Person_" in sent, [each for each in details if each and each in sent]) == (True, [])


@pytest.mark.parametrize(("name", "table"), [("made-hpos", "wp_wc_orders"), ("made-legacy", "shop7_posts")])
def test_sqls_schema_says_where_orders_live_and_which_count(shared_site, name, table):
    _, shown = asked([shared_site(f"{name}+snapshot").spec], "db_query", {"schema": True})

    assert any(f"keeps its orders in {table}" in each for each in shown["definitions"])
    counted = set(shown["data"]["orders"]["counted_statuses"])
    assert {"wc-completed", "wc-processing", "wc-on-hold", "wc-refunded"} <= counted
    assert counted.isdisjoint({"wc-pending", "wc-failed", "wc-cancelled"})


@pytest.mark.parametrize(
    ("name", "sql", "code"),
    [
        ("made-legacy", "SELECT SUM(net_total) FROM {prefix}wc_order_stats", "ANALYTICS_UNAVAILABLE"),
        ("made-legacy", "SELECT COUNT(*) FROM {prefix}wc_order_product_lookup l", "ANALYTICS_UNAVAILABLE"),
        (
            "made-hpos",
            "SELECT COUNT(*) FROM {prefix}posts WHERE post_type = 'shop_order'",
            "NOT_THE_LIVE_ORDERS",
        ),
        ("made-hpos", "SELECT SUM(net_total) FROM {prefix}wc_order_stats", None),
        ("made-legacy", "SELECT COUNT(*) FROM {prefix}posts WHERE post_type = 'shop_order'", None),
    ],
)
def test_sql_on_tables_that_do_not_hold_the_sales_warns(shared_site, name, sql, code):
    _, shown = asked([shared_site(f"{name}+snapshot").spec], "db_query", {"sql": sql})

    assert set(codes(shown)) - {"SNAPSHOT", "HIDDEN_DATA"} == ({code} if code else set())


def test_a_later_turn_is_told_the_definitions_too(core, model_server):
    core.set(**model_server.settings)
    model_server.script(Call("wc_report"), "Fine.", "Yes.")
    ask("and net?", conversation_id=ask("sales?", site="demo-shop").id)

    first, later = (
        json.loads(next(each["content"] for each in request["messages"] if each["role"] == "tool"))
        for request in model_server.requests[1:]
    )
    assert first["definitions"] == later["definitions"] != []
