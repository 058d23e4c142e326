"""Usage, the audit log and the search, on each kind of store."""

import json
import random
from collections import Counter
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest
from sqlalchemy import select, update

from phpclaw_admin.caller import CONSOLE
from phpclaw_admin.errors import InvalidError
from phpclaw_admin.providers.types import Charge
from phpclaw_admin.providers.types import Usage as Tokens
from phpclaw_admin.store.analytics import active_owners, models_used, tool_usage, total_usage, usage_by
from phpclaw_admin.store.audit import AuditFilter, audit_page
from phpclaw_admin.store.columns import utc_now
from phpclaw_admin.store.conversations import delete_conversation, list_conversations, rename_conversation
from phpclaw_admin.store.database import db
from phpclaw_admin.store.models import AuditRecord, ConversationSite, SearchWord
from phpclaw_admin.store.prices import Price, read_prices, save_price
from phpclaw_admin.store.retention import prune
from phpclaw_admin.store.sites import delete_site
from phpclaw_admin.store.usage import add_charges, add_tool_call, add_usage
from phpclaw_admin.store.usage_scope import UsageScope
from phpclaw_admin.store.users import caller_for
from phpclaw_admin.tools.results import AuditEntry
from tests.support.stores import add_conversation, add_site, add_user, count

DAY = date(2026, 3, 10)
EVER = (date.min, date.max)


@pytest.fixture
def people(open_store):
    add_site("shop"), add_site("blog")
    made = {
        "root": add_user("root", "administrator", ["*"]),
        "shop-admin": add_user("shop-admin", "administrator", ["shop"]),
        "editor": add_user("editor", "editor", ["shop", "blog"]),
        "blogger": add_user("blogger", "editor", ["blog"]),
    }
    return {name: caller_for(user) for name, user in made.items()}


def call(
    caller, site, tool="wp_query", *, door="web", status="ok", conversation=None, all_sites=False, **arguments
):
    entry = AuditEntry(site, tool, arguments, datetime.now(UTC), 10, status)
    add_tool_call(caller, door, entry, conversation, keep_arguments=True, all_sites=all_sites)


def test_every_breakdown_equals_the_sum_of_what_the_caller_may_see(people):
    pick, turns = random.Random(5), []
    for _ in range(60):
        name = pick.choice(list(people))
        site = pick.choice([site for site in ("shop", "blog") if people[name].may_use_site(site)] + ["*"])
        turn = {"owner": people[name].id, "site": site, "model": pick.choice("ab")}
        turn |= {"day": DAY + timedelta(pick.randrange(5)), "tokens": pick.randrange(1, 999)}
        add_usage(people[name], site, "p", turn["model"], turn["day"], input_tokens=turn["tokens"])
        turns.append(turn)
    own = {name: caller.id for name, caller in people.items()}
    seen_by = {
        "root": lambda turn: True,
        "shop-admin": lambda turn: turn["site"] == "shop" or turn["owner"] == own["shop-admin"],
        "editor": lambda turn: turn["owner"] == own["editor"],
    }
    days = (DAY + timedelta(1), DAY + timedelta(3))
    for name, is_seen in seen_by.items():
        for site in ("", "shop", "blog", "*"):
            for dimension in ("day", "owner", "site", "model"):
                expected = Counter()
                for turn in filter(is_seen, turns):
                    if days[0] <= turn["day"] <= days[1] and site in ("", turn["site"]):
                        expected[turn[dimension]] += turn["tokens"]
                found = usage_by(dimension, UsageScope(people[name], site=site), days, {})
                assert {key: usage.tokens for key, usage in found.items()} == expected, (
                    name,
                    site,
                    dimension,
                )


def test_a_filter_never_widens_the_scope(people):
    root, editor = people["root"], people["editor"]
    for site in ("blog", "*"):
        add_usage(root, site, "p", "m", messages=1)
        call(root, site)
    add_usage(people["blogger"], "blog", "p", "m", messages=1)
    add_usage(editor, "shop", "p", "m", messages=1)
    without_the_shop = replace(editor, sites=frozenset({"blog"}))
    for scope in (
        UsageScope(without_the_shop),
        UsageScope(without_the_shop, owner=root.id),
        UsageScope(people["shop-admin"], owner=root.id),
        UsageScope(people["shop-admin"], site="blog"),
        UsageScope(people["shop-admin"], site="*"),
        UsageScope(replace(root, capabilities=frozenset())),
    ):
        assert total_usage(scope, EVER, {}).messages == 0
        assert not tool_usage(scope, EVER)
        assert not audit_page(scope, AuditFilter()).lines
    assert list(active_owners(people["shop-admin"]).values()) == ["editor"]
    assert list(active_owners(root).values()) == ["blogger", "editor", "root"]


def test_a_later_site_of_the_same_name_inherits_no_usage(open_store):
    site = add_site("shop")
    add_usage(CONSOLE, "shop", "p", "m", messages=2)
    delete_site(site)
    assert total_usage(UsageScope(CONSOLE), EVER, {}).messages == 2
    assert total_usage(UsageScope(replace(CONSOLE, sites=frozenset({"shop"}))), EVER, {}).messages == 0


def test_cost_is_exact_and_an_unpriced_model_is_never_free(open_store):
    save_price("big", "3", "15", "0.30")
    save_price("plain", "0.1", "0.2")
    save_price("local", "0", "0")
    for model in ("big", "plain", "local", "new"):
        add_usage(
            CONSOLE, "shop", "p", model, input_tokens=1_000_001, cache_read_tokens=400_000, output_tokens=7
        )
    by_model = usage_by("model", UsageScope(CONSOLE), EVER, read_prices())
    # 600,001 × 3 + 400,000 × 0.30 + 7 × 15, and 1,000,001 × 0.1 + 7 × 0.2, over a million.
    costs = {"big": Decimal("1.920108"), "plain": Decimal("0.1000015"), "local": 0, "new": None}
    assert {model: usage.cost for model, usage in by_model.items()} == costs
    total = total_usage(UsageScope(CONSOLE), EVER, read_prices())
    assert (total.cost, total.unpriced_tokens) == (Decimal("2.0201095"), 1_000_008)
    assert sorted(models_used()) == sorted(costs)


def test_cache_writes_have_their_own_price_and_each_model_its_own_tokens(open_store):
    save_price("big", "3", "15", "0.30", "3.75")
    save_price("plain", "3", "15")
    used = Tokens(1_000_000, 1000, cache_read_tokens=500_000, cache_write_tokens=400_000)
    add_charges(CONSOLE, "shop", [Charge("p", "big", used), Charge("q", "plain", used)])
    by_model = usage_by("model", UsageScope(CONSOLE), EVER, read_prices())
    # 0.1 × 3 + 0.5 × 0.30 + 0.4 × 3.75 + 0.001 × 15, and 1 × 3 + 0.001 × 15.
    costs = {"big": Decimal("1.965"), "plain": Decimal("3.015")}
    assert {model: usage.cost for model, usage in by_model.items()} == costs


def test_calls_asked_of_all_sites_are_found_and_counted_once(people):
    editor = people["editor"]
    for site in ("shop", "blog"):
        call(editor, site, all_sites=True)
    call(editor, "shop")
    for caller in (people["root"], editor):
        for site, calls in {"": 3, "*": 2, "shop": 2}.items():
            scope = UsageScope(caller, site=site)
            assert [usage.calls for usage in tool_usage(scope, EVER)] == [calls]
            assert len(audit_page(scope, AuditFilter()).lines) == calls
    assert not tool_usage(UsageScope(people["blogger"], site="*"), EVER)
    assert not audit_page(UsageScope(people["blogger"], site="*"), AuditFilter()).lines


def test_a_deleted_conversations_calls_keep_no_personal_value(open_store):
    deleted, expired, kept = (add_conversation(number, CONSOLE.id, "shop") for number in range(3))
    arguments = {"search": "ada", "phone": 5550100, "names": ["Ada"], "Ada Byron": 1, "orderby": "total"}
    arguments |= {"customer_id": 7, "aggregate": True, "after": "2026-03-01"}
    for conversation in (deleted, expired, kept):
        call(CONSOLE, "shop", conversation=conversation.id, **arguments)
    call(CONSOLE, "shop", conversation=deleted.id, sql="SELECT 'Ada' " * 300)
    expired.updated_at, kept.updated_at = datetime(2020, 1, 1), utc_now()
    delete_conversation(deleted)
    prune(30)
    call(CONSOLE, "shop", conversation=deleted.id, **arguments)  # It was still running.
    left = (
        '{"search": "[removed]", "phone": "[removed]", "names": "[removed]", "orderby": "total", '
        '"customer_id": 7, "aggregate": true, "after": "2026-03-01"}'
    )
    stored = db.session.scalars(select(AuditRecord.arguments).order_by(AuditRecord.id)).all()
    assert stored == [left, left, json.dumps(arguments), "[removed]", left]


def test_prices_are_read_as_people_type_them(core):
    for typed in ("2.5", " $2.50 ", "2,5", "USD 2.50", "2,50 $", "02.500"):
        save_price(" m ", typed, "0,075")
        assert read_prices() == {"m": Price(Decimal("2.5"), Decimal("0.075"))}
    refused = {"1,250": "1.250 or 1250", "-1": "number", "NaN": "number", "1e3": "number", "€2": "dollars"}
    for typed, cause in (refused | {"": "both", ".": "number", "9" * 5000: "number"}).items():
        with pytest.raises(InvalidError, match=cause) as refusal:
            save_price("m", typed, "1")
        assert refusal.value.field == "input"
    assert read_prices()["m"].input == Decimal("2.5")
    save_price("m", "", " ", "")
    assert read_prices() == {}


def test_audit_pages_miss_and_repeat_nothing_while_the_log_grows(open_store):
    for number in range(101):
        call(CONSOLE, "shop", n=number)
    seen, before = [], None
    for size in (50, 50, 1):
        page = audit_page(UsageScope(CONSOLE), AuditFilter(), before)
        assert len(page.lines) == size
        seen += [line.record.arguments for line in page.lines]
        before = page.older
        call(CONSOLE, "shop", n="later")
    assert before is None
    assert seen == [f'{{"n": {number}}}' for number in reversed(range(101))]


def test_audit_filters(open_store):
    calls = (
        ("a", "web", "ok"),
        ("b", "api", "FORBIDDEN"),
        ("c", "api", "SITE_UNAVAILABLE"),
        ("d", "mcp", "ok"),
    )
    times = ("03-09 23:59:59", "03-10 00:00:00", "03-10 23:59:59.5", "03-11 00:00:00")
    for (tool, door, status), time in zip(calls, times, strict=True):
        call(CONSOLE, "shop", tool, door=door, status=status)
        at = datetime.fromisoformat(f"2026-{time}")
        db.session.execute(update(AuditRecord).where(AuditRecord.tool == tool).values(at=at))

    def found(**wanted):
        return "".join(
            line.record.tool for line in audit_page(UsageScope(CONSOLE), AuditFilter(**wanted)).lines
        )

    assert (found(tool="b"), found(door="api"), found(door="api", tool="a")) == ("b", "cb", "")
    assert [found(outcome=outcome) for outcome in ("ok", "failed", "refused")] == ["da", "cb", "b"]
    assert (found(first_day=DAY), found(last_day=DAY), found(first_day=DAY, last_day=DAY)) == (
        "dcb",
        "cba",
        "cb",
    )
    assert found(first_day=date(2027, 1, 1)) == found(last_day=date(2025, 1, 1)) == ""


def test_arguments_that_may_quote_another_site_are_withheld(people):
    root = people["root"]
    across, local, gone = (add_conversation(n, root.id, site) for n, site in enumerate(("*", "shop", "*")))
    db.session.add_all(ConversationSite(conversation_id=across.id, site=site) for site in ("shop", "blog"))
    for conversation in (across.id, local.id, gone.id, None):
        call(root, "shop", conversation=conversation)
    delete_conversation(gone)

    def shown(name):
        lines = audit_page(UsageScope(people[name]), AuditFilter()).lines
        return [(line.is_withheld, line.can_open) for line in reversed(lines)]

    assert shown("shop-admin") == [(True, False), (False, True), (True, False), (False, False)]
    assert shown("root") == [(False, True), (False, True), (False, False), (False, False)]


@pytest.mark.parametrize("common", [1, 1000], ids=["by reading", "by the index"])
def test_search_finds_the_start_of_any_word(open_store, monkeypatch, common):
    monkeypatch.setattr("phpclaw_admin.store.search._COMMON", common)
    titles = (
        "Sales at l'École, 100% off",
        "先月の売上を見せて",
        "wp_options of Internationalisationally",
        "ZZ sales",
    )
    chats = [add_conversation(number, rows=(), title=title) for number, title in enumerate(titles)]

    def found(search):
        return sorted(titles.index(chat.title) for chat in list_conversations(CONSOLE, search=search))

    expected = {
        "SALE": [0, 3],
        "école sales": [0],
        "100%": [0],
        "%": [0],
        "売上": [1],
        "options": [2],
        "zz": [3],
    }
    expected |= {
        "internationalisationally": [2],
        "internationalisationalism": [],
        "sales 売上": [],
        "zebra": [],
    }
    assert {search: found(search) for search in expected} == expected
    rename_conversation(chats[0], "Refunds")
    assert [chat.id for chat in list_conversations(CONSOLE, search="refund")] == [chats[0].id]
    assert found("école") == []
    for chat in chats:
        delete_conversation(chat)
    assert count(SearchWord) == 0


def test_pages_of_several_sites_conversations_come_newest_first(people):
    caller = replace(people["root"], sites=frozenset({"shop", "blog"}))
    places = random.Random(3).choices(("shop", "blog", "*", "other"), k=30)
    for number, site in enumerate(places):
        add_conversation(number, site=site, rows=(), updated_at=datetime(2026, 1, 1 + number // 2))
    expected = [f"Chat {number}" for number in range(30) if places[number] != "other"][::-1]
    pages = (list_conversations(caller, everyones=True, limit=4, offset=start) for start in range(0, 32, 4))
    assert [chat.title for page in pages for chat in page] == expected
