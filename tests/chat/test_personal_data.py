"""No person's details reach the model or the cloud, while the reader gets the real ones."""

import json
import re
import time

import pytest
from sqlalchemy import select, update

from phpclaw_admin.agent.events import Failed, Notice, Paused, TextChunk, ToolFinished
from phpclaw_admin.auth.access import open_conversation
from phpclaw_admin.caller import CONSOLE
from phpclaw_admin.chat.approvals import ask_later, pending_approval, resume_turn
from phpclaw_admin.chat.memory import memory_for
from phpclaw_admin.chat.turns import start_turn
from phpclaw_admin.core.console import console
from phpclaw_admin.providers.types import Message
from phpclaw_admin.sites.site import Site
from phpclaw_admin.store.approvals import waiting_approval
from phpclaw_admin.store.database import db
from phpclaw_admin.store.models import AuditRecord, Conversation
from phpclaw_admin.store.sites import get_site, spec_of
from phpclaw_admin.store.vault import vault
from tests.support.model_server import CUT, Call, Error
from tests.support.turns import ask, finish, stored

STAND_IN = re.compile(r"(?:Person|Email|Phone|Address|IP|Private)_[b-z]{10}")
TOP = Call("wc_get_customer", {"top": 2})
ORDER_COLUMNS = [
    "id",
    "customer_name",
    "billing_email",
    "billing_phone",
    "customer_ip",
    "customer_note",
    "notes",
]
SQL = (
    "SELECT ID, display_name AS a, UPPER(user_email) AS b, user_login FROM {prefix}users LIMIT 40",
    "SELECT CONCAT(first_name, ' ', last_name) FROM {prefix}wc_customer_lookup "
    "UNION SELECT comment_author FROM {prefix}comments LIMIT 80",
    "WITH t(who) AS (SELECT GROUP_CONCAT(display_name) FROM {prefix}users WHERE ID < 9) SELECT * FROM t",
    "SELECT * FROM {prefix}usermeta WHERE user_id = 9",
    "SELECT meta_value FROM {prefix}usermeta WHERE user_id = 10",
)
ORDERS_SQL = {
    "shop-hpos": (
        "SELECT * FROM {prefix}wc_customer_lookup LIMIT 20",
        "SELECT * FROM {prefix}wc_order_addresses LIMIT 20",
        "SELECT * FROM {prefix}wc_orders LIMIT 10",
        "SELECT meta_key, meta_value FROM {prefix}wc_orders_meta LIMIT 40",
    ),
    "shop-legacy": (
        "SELECT meta_key k, meta_value v FROM {prefix}postmeta WHERE meta_key LIKE '%ing_%' LIMIT 100",
        "SELECT MAX(CASE WHEN meta_key = '_billing_address_1' THEN meta_value END) street, "
        "MAX(IF(meta_key = '_billing_phone', meta_value, NULL)) tel FROM {prefix}postmeta "
        "GROUP BY post_id HAVING street IS NOT NULL LIMIT 30",
    ),
}


def read(spec, sql):
    with Site(spec).reader() as site:
        return site.run_sql(sql.replace("{prefix}", spec.prefix), 1_000_000)[1]


def people_in(spec):
    """Straight from the tables, past the tools."""
    ends = ("ing_address_1", "ing_phone", "ing_email", "first_name", "last_name")
    keys = " OR ".join(f"meta_key LIKE '%{end}'" for end in ends)
    statements = (
        "SELECT CONCAT(first_name, ' ', last_name), last_name, email FROM {prefix}wc_customer_lookup",
        "SELECT display_name, user_email FROM {prefix}users WHERE ID > 1",
        "SELECT comment_author, comment_author_email FROM {prefix}comments WHERE comment_type = 'review'",
        "SELECT first_name, last_name, address_1, phone, email FROM {prefix}wc_order_addresses",
        *(f"SELECT meta_value FROM {{prefix}}{table} WHERE {keys}" for table in ("postmeta", "usermeta")),
    )
    return {cell for sql in statements for row in read(spec, sql) for cell in row if cell and cell.strip()}


def found_in(text, values):
    return {each for each in values if each in text and re.search(rf"(?<!\w){re.escape(each)}(?!\w)", text)}


def sent_to(model):
    return json.dumps(model.requests, ensure_ascii=False)


def recite(request):
    """Say each stand-in of the last result, seven characters at a time."""
    text = "Found: " + ", ".join(STAND_IN.findall(request["messages"][-1]["content"]))
    return [text[start : start + 7] for start in range(0, len(text), 7)]


def streamed(asked):
    return "".join(event.text for event in asked.events if isinstance(event, TextChunk))


def results(asked):
    return [event for event in asked.events if isinstance(event, ToolFinished)]


@pytest.fixture
def best(core, model):
    """A conversation in which the model has named the best customers, and the first of them."""
    model.script(TOP, recite)
    asked = ask("who are our best customers?", site="demo-shop")
    return asked, results(asked)[0].outcome.envelope["data"]["customers"][0]


@pytest.mark.parametrize("name", ORDERS_SQL)
def test_no_customer_of_a_real_shop_reaches_the_model_and_the_reader_has_them(core, model, shared_site, name):
    spec = shared_site(name).spec
    core.add_site(spec)
    people = people_in(spec)
    shop_tools = [
        tool for tool in console().registry.tools if tool.name.startswith("wc_") and tool.effect == "read"
    ]
    plain = [Call(tool.name, example.arguments) for tool in shop_tools for example in tool.examples]
    plain += (Call(tool.name, {"columns": ["*"]}) for tool in shop_tools if hasattr(tool, "columns"))
    plain += [Call("wc_coupons", {"columns": ["code", "used_by", "email_restrictions"]})]
    personal = [
        Call("wc_get_customer", {"top": 50}),
        Call("wc_get_orders", {"columns": ORDER_COLUMNS, "limit": 50}),
        Call("wc_reviews", {"columns": ["author", "author_email", "author_ip", "preview"]}),
        Call("wp_users", {"columns": ["*"]}),
        Call("wp_comments", {"columns": ["*"], "type": "review"}),
        *(Call("db_query", {"sql": sql}) for sql in (*SQL, *ORDERS_SQL[name])),
    ]
    for call in (*plain, *personal):
        model.script(call, recite)
        asked = ask("look", site=spec.name)
        (result,) = results(asked)
        assert result.outcome.success, result
        assert not STAND_IN.search(streamed(asked))
        if call in personal:
            assert found_in(streamed(asked), people), call
            ask("and again?", conversation_id=asked.id)

    assert len(people) > 200
    assert found_in(sent_to(model), people) == set()


def test_the_reply_the_card_and_the_store_have_the_real_values(best, model):
    asked, customer = best

    assert f"Found: {customer['name']}, {customer['email']}, " in streamed(asked)
    assert stored(asked.id)[-1].content == asked.ending.text == streamed(asked)
    assert not found_in(sent_to(model), [customer["name"], customer["email"]])
    assert db.session.scalars(select(AuditRecord.personal)).all() == [True]


def test_a_later_turn_uses_the_same_stand_ins_for_history_typing_and_memory(best, model):
    asked, customer = best
    name, email = STAND_IN.findall(model.requests[-1]["messages"][-1]["content"])[:2]
    memory_for(CONSOLE, "demo-shop").set("orders", f"{customer['name']} is our VIP")
    model.script(Call("wc_get_customer", {"email": email}), f"{name} has ordered.")

    again = ask(f"orders of {customer['name'].lower()} ({customer['email']})?", conversation_id=asked.id)

    assert (
        f"{name} is our VIP\n\norders of {name} ({email})?" in model.requests[-2]["messages"][-1]["content"]
    )
    assert results(again)[0].call.arguments == {"email": customer["email"]}
    assert results(again)[0].outcome.envelope["data"]["customers"][0]["order_count"] > 0
    assert again.ending.text == f"{customer['name']} has ordered."
    assert not found_in(sent_to(model), [customer["name"], customer["email"]])


def test_a_typed_name_becomes_the_stand_in_that_a_result_gives_it(best, model):
    model.script(TOP, "OK")

    ask(f"is {best[1]['name']} our best?", site="demo-shop")

    question, _, result = (message["content"] for message in model.requests[-1]["messages"][1:])
    assert question == f"is {STAND_IN.search(result)[0]} our best?"


def test_a_stored_summary_is_hidden_although_its_results_are_no_longer_sent(best, model):
    asked, customer = best
    summary = {"summary": f"{customer['name']} spent most.", "summary_through": stored(asked.id)[-1].id}
    db.session.execute(update(Conversation).values(summary))
    db.session.commit()
    model.script(lambda request: STAND_IN.search(json.dumps(request["messages"][1:]))[0])

    assert ask("who?", conversation_id=asked.id).ending.text == customer["name"]
    assert customer["name"] not in sent_to(model)


def test_a_summary_is_written_from_stand_ins_and_stored_with_real_values(best, model):
    asked, customer = best
    overflow = Error(400, "This model's maximum context length is 4096 tokens.")
    model.script(overflow, lambda request: STAND_IN.search(request["messages"][-1]["content"])[0], "OK")

    assert ask("go on", conversation_id=asked.id).ending.text == "OK"

    assert db.session.scalar(select(Conversation.summary)) == customer["name"]
    assert customer["name"] not in sent_to(model)


def test_all_sites_results_are_hidden(model):
    model.script(Call("wp_users", {"columns": ["display_name"]}), recite)
    specs = [spec_of(get_site(name)) for name in ("demo-blog", "demo-shop")]
    names = {name for spec in specs for (name,) in read(spec, "SELECT display_name FROM {prefix}users")}

    asked = ask("who is there?", site="*")

    assert found_in(asked.ending.text, names)
    assert not found_in(sent_to(model), names)


@pytest.mark.parametrize(
    "call",
    [
        Call("joomla_users"),
        Call("joomla_articles", {"columns": ["title", "author"]}),
        Call("joomla_articles", {"group_by": "author"}),
        Call("joomla_database_query", {"sql": "SELECT u.* FROM #__users u"}),
    ],
)
def test_joomlas_users_are_hidden(model, call):
    rows = read(spec_of(get_site("demo-joomla")), "SELECT name, email FROM {prefix}users")
    people = {cell for row in rows for cell in row}
    model.script(call, recite)

    assert found_in(ask("who?", site="demo-joomla").ending.text, people)
    assert not found_in(sent_to(model), people)


def test_a_run_that_paused_in_the_released_form_goes_on_with_stand_ins(core, model):
    core.configure(opt_in_tools=["file_write"], redact_personal_data=False)
    model.script(TOP, Call("file_write", {"path": "a.txt", "content": "x"}), "Saved.")
    asked = ask("best?", site="demo-shop", approver=ask_later)
    customer = results(asked)[0].outcome.envelope["data"]["customers"][0]
    approval = waiting_approval(asked.id)
    run = vault().unseal(approval.sealed_run)
    transcript = run["state"]["run"]["transcript"]
    transcript["hide_personal_data"] = bool(transcript.pop("stand_ins"))
    del run["state"]["run"]["totals"]["charges"]
    approval.sealed_run = vault().seal(run)
    db.session.commit()
    core.configure(opt_in_tools=["file_write"])

    assert finish(resume_turn(CONSOLE, "web", asked.id, approval.id, approved=True)).ending.text == "Saved."

    assert [customer["name"] in str(request) for request in model.requests] == [False, True, False]


def test_a_cached_reply_is_restored_too(core, model):
    core.set(response_cache="on")
    model.script(TOP, recite)

    first, second = (ask("best?", site="demo-shop").ending for _ in range(2))

    assert second.totals.cache_hits == 2
    assert second.text == first.text
    assert "@" in second.text


def test_a_paused_run_asks_about_real_values_and_goes_on_with_stand_ins(core, best, model):
    asked, customer = best
    core.configure(opt_in_tools=["file_write"])
    name = STAND_IN.search(model.requests[-1]["messages"][-1]["content"])[0]
    model.script(Call("file_write", {"path": "vip.txt", "content": name}), f"Saved {name}.")
    assert isinstance(ask("save", conversation_id=asked.id, approver=ask_later).ending, Paused)
    card = pending_approval(open_conversation(CONSOLE, asked.id))

    ending = finish(resume_turn(CONSOLE, "web", asked.id, card.id, approved=True)).ending

    assert customer["name"] in card.request.proposal.detail
    assert (core.home / "workspace" / "demo-shop" / "vip.txt").read_text() == customer["name"]
    assert ending.text == f"Saved {customer['name']}."
    assert customer["name"] not in sent_to(model)


def test_a_stream_that_breaks_inside_a_stand_in_keeps_the_text(best, model):
    asked, customer = best
    name = STAND_IN.search(model.requests[-1]["messages"][-1]["content"])[0]
    model.script([f"It is {name[:-2]}", CUT])

    assert isinstance(ask("who?", conversation_id=asked.id).ending, Failed)
    assert stored(asked.id)[-2].content == f"It is {customer['name']}"


def test_figures_are_checked_and_placed_in_the_restored_reply(best, model):
    asked, customer = best
    name = STAND_IN.search(model.requests[-1]["messages"][-1]["content"])[0]
    model.script(f"{name} spent {customer['total_spend']}, not 98,765.43.")

    ending = ask("how much?", conversation_id=asked.id).ending

    assert [ending.text[one.start : one.end] for one in ending.figures] == [
        customer["total_spend"],
        "98,765.43",
    ]
    assert ending.unverified_figures == ["98,765.43"]


def test_the_reader_is_told_of_a_made_up_stand_in(model):
    model.script("It is Person_bcdfghjkmn.")

    assert [event.code for event in ask().events if isinstance(event, Notice)] == ["unknown_stand_in"]


def test_history_that_a_bridge_client_sends_back_is_hidden(model):
    model.script(TOP, recite)
    first = finish(start_turn(CONSOLE, "bridge", "best?", site="demo-shop"))
    earlier = [Message("user", "best?"), Message("assistant", first.ending.text)]

    finish(start_turn(CONSOLE, "bridge", "thanks", site="demo-shop", earlier=earlier))

    assert model.requests[-1]["messages"][2]["content"] == "".join(recite(model.requests[1]))


def test_the_cloud_gets_stand_ins_in_events_and_scans(core, best, model, serve):
    asked, customer = best
    manifest = {"config": {"custom_events": True}, "guard_features": {"scan": {}}}
    cloud = serve(lambda exchange: exchange.reply(manifest))
    core.configure(cloud_url=cloud.origin)
    core.set(cloud_key="key")
    model.script(TOP, recite)

    ask(f"is {customer['name']} at {customer['email']} still first?", conversation_id=asked.id)

    deadline = time.monotonic() + 30
    while "conversation.end" not in (
        text := str([each.json for each in cloud.received if each.method == "POST"])
    ):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert "total_spend" in text
    assert any(each.path.endswith("/scan") for each in cloud.received)
    assert not found_in(text, [customer["name"], customer["email"]])


def test_it_can_be_switched_off(core, best, model):
    core.configure(redact_personal_data=False)

    ask("again", conversation_id=best[0].id)

    assert best[1]["email"] in json.dumps(model.requests[-1])
