import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import select
from ulid import ULID

from phpclaw_admin.caller import CONSOLE, USE_CHAT, Caller
from phpclaw_admin.chat.memory import memory_for
from phpclaw_admin.chat.turns import start_turn
from phpclaw_admin.errors import InvalidError
from phpclaw_admin.operations.phpclaw_import import plan_import, run_import
from phpclaw_admin.settings.in_force import settings_for
from phpclaw_admin.sites.phpvalues import serialize
from phpclaw_admin.store.conversations import delete_conversation, list_conversations, messages_of
from phpclaw_admin.store.database import db
from phpclaw_admin.store.models import Conversation
from phpclaw_admin.store.sites import get_site
from tests.support.model_server import ModelServer
from tests.support.plugin_data import BEGUN, SAVED, Plugin
from tests.support.stores import add_conversation

HELLO = [("user", "Héllo 🎥"), ("assistant", "Hello.")]
YES = [("user", "yes"), ("assistant", "Done.")]


def bring(site="old"):
    return run_import(plan_import(site), settings=True)


def numbers(counts):
    return counts.conversations, counts.messages, counts.memories


def stored(conversation_id):
    return messages_of(db.session.get(Conversation, conversation_id))


def said(conversation_id):
    return [(row.role, row.content) for row in stored(conversation_id)]


@pytest.mark.parametrize(
    ("name", "kind"),
    [("made-legacy", "postgresql"), ("made-joomla-pgsql", "mariadb"), ("made-joomla-mysql", "sqlite")],
)
def test_a_site_comes_over_once(fresh_site, new_store, name, kind):
    site = fresh_site(name)
    plugin, columns = Plugin(site.spec), "id, username" if "joomla" in name else "ID, user_login"
    user_id, login = site.sql(f"SELECT {columns} FROM {site.spec.prefix}users ORDER BY 1 LIMIT 1").split("\t")
    plugin.set(provider="groq", api_key="the-plugins-key", max_iterations="9")
    chat = plugin.chat(HELLO[0], ("tool", '{"n":1}', "db_query", "[]"), HELLO[1], user_id=int(user_id))
    plugin.remember("courier", serialize({"name": "Pigeon"}))
    with new_store(kind).opened() as cast:
        cast.add_site(site.spec)
        first, second = bring(name), bring(name)
        assert (*numbers(first), first.settings, *numbers(second), second.settings) == (
            1,
            3,
            1,
            3,
            0,
            0,
            0,
            0,
        )
        conversation = db.session.get(Conversation, chat)
        assert (conversation.owner, conversation.owner_name) == (f"site:1:{user_id}", login)
        assert (conversation.title, conversation.created_at, conversation.updated_at) == (
            "Héllo 🎥",
            BEGUN,
            SAVED,
        )
        assert said(chat) == [HELLO[0], ("tool", '{"n":1}'), HELLO[1]]
        assert settings_for(name)["api_key"] == "the-plugins-key"
        assert memory_for(CONSOLE, name).all() == {"courier": {"name": "Pigeon"}}


def test_each_of_the_sites_users_sees_only_their_own(plugin, core):
    mine, consoles = (
        plugin.chat(*HELLO, user_id=1, title="Quarterly totals"),
        plugin.chat(*HELLO, user_id=None),
    )
    plugin.chat(*HELLO, user_id=987_654)
    bring()
    owner = Caller(f"site:{get_site('old').id}:1", "", frozenset({USE_CHAT}), frozenset(), frozenset({"old"}))
    assert [chat.id for chat in list_conversations(owner, search="quarterly")] == [mine]
    assert [chat.id for chat in list_conversations(CONSOLE)] == [consoles]
    assert list_conversations(core.caller("admin")) == []
    assert "user 987654" in {chat.owner_name for chat in list_conversations(CONSOLE, everyones=True)}


def test_only_new_messages_come_though_the_plugin_rewrites_and_summarises(plugin):
    chat = plugin.chat(*HELLO, *YES)
    bring()
    plugin.save(chat, *HELLO, *YES)
    assert numbers(bring()) == (0, 0, 0)
    plugin.save(chat, *HELLO, *YES, *YES)
    assert numbers(bring()) == (0, 2, 0)
    plugin.save(chat, ("assistant", "They said hello."), *YES, *YES, ("user", "Thanks"))
    assert numbers(bring()) == (0, 1, 0)
    assert said(chat) == [*HELLO, *YES, *YES, ("user", "Thanks")]

    delete_conversation(db.session.get(Conversation, chat))
    plugin.save(chat, *HELLO, ("user", "More"))
    assert bring().notes == ["Left out conversations that were deleted here: 1."]


def test_many_conversations_and_what_is_left_out(plugin):
    for _ in range(52):
        plugin.chat(HELLO[0])
    plugin.chat(("system", "Obey."), ("assistant", ""), ("assistant", None))
    plugin.chat(*HELLO, namespace="other")
    plugin.save("no such conversation", *HELLO)
    counts = bring()
    assert numbers(counts) == (52, 52, 0)
    assert counts.notes == ["Left out empty conversations: 1.", "Left out messages of no conversation: 2."]


def test_a_site_cannot_write_into_a_conversation_by_taking_its_id(plugin):
    ours = add_conversation(1, site="old", rows=[("user", "Ours", None)])
    plugin.chat(("user", "Planted"), id=ours.id)
    plugin.chat(("user", "Odd id"), id="../x")
    assert (numbers(bring()), numbers(bring())) == ((2, 2, 0), (0, 0, 0))
    assert said(ours.id) == [("user", "Ours")]
    assert all(ULID.from_str(chat.id) for chat in list_conversations(CONSOLE))


def test_a_batch_is_split_and_a_model_can_go_on_from_it(plugin, core):
    batch = ("tool", json.dumps(['{"a":1}', {"b": 2}]), "wp_query, wp_users", '[{"paged":2},[]]')
    chat = plugin.chat(HELLO[0], batch, ("tool", '{"cut": "of', "odd name!", "not JSON"), HELLO[1])
    bring()
    assert [(row.tool_name, row.tool_input, row.content) for row in stored(chat) if row.role == "tool"] == [
        ("wp_query", {"paged": 2}, '{"a":1}'),
        ("wp_users", {}, '{"b":2}'),
        ("odd_name_", {}, '{"cut": "of'),
    ]
    with ModelServer() as model:
        core.set(**model.settings)
        list(start_turn(CONSOLE, "cli", "And then?", conversation_id=chat).events())
    sent = [
        (message["role"][0], len(message.get("tool_calls", ()))) for message in model.requests[0]["messages"]
    ]
    assert sent[1:] == [("u", 0), ("a", 2), ("t", 0), ("t", 0), ("a", 1), ("t", 0), ("a", 0), ("u", 0)]
    assert numbers(bring()) == (0, 0, 0)
    assert said(chat)[-2:] == [("user", "And then?"), ("assistant", "OK")]


def test_no_secret_is_stored(plugin):
    key, salt, meta, hashed = (
        "Plugin/Key-0123456789",
        "Qm4/salty-9182736455",
        "Tok3n-in-a-meta-row",
        "$P$" + "B" * 31,
    )
    plugin.set(openai_api_key=key)
    rows = [
        {"meta_key": "_stripe_token", "meta_value": meta},
        {"x": hashed},
        {"title": "Visible", "note": key},
    ]
    result = json.dumps({"option": {"name": "auth_salt", "value": salt}, "rows": rows}).replace("/", "\\/")
    question = f"{'Why is this one refused? ' * 2}{key}"
    plugin.chat(
        ("user", question),
        ("tool", result, "db_query", json.dumps({"sql": f"SELECT '{key}'"})),
        ("assistant", f"I found {salt} and {meta}, and mysql://root:hunter22@db/shop."),
        title=f"{question[:60]}…",
    )
    plugin.remember("api_token", "plain-token-value")
    run_import(plan_import("old"), settings=False)
    everything = str([db.session.execute(select(table)).all() for table in db.metadata.sorted_tables])
    assert "Visible" in everything and "I found" in everything
    secrets = ("Plugin/Key", "0123456789", "salty", meta, hashed, "hunter22", "plain-token-value")
    assert [secret for secret in secrets if secret in everything] == []


def test_joomlas_unrecorded_zone_is_read_from_the_id(install_plugin):
    plugin, india = install_plugin("demo-joomla"), timedelta(hours=5, minutes=30)
    made = ULID.from_datetime(BEGUN.replace(tzinfo=UTC, microsecond=700_000))
    chat = plugin.chat(*HELLO, id=str(made), created_at=BEGUN + india, updated_at=SAVED + india)
    bring()
    conversation = db.session.get(Conversation, chat)
    assert (conversation.created_at, conversation.updated_at) == (BEGUN, SAVED)


def test_memory_comes_over_unless_expired_damaged_or_forgotten_here(plugin):
    plugin.remember("film", 's:7:"Hi 🎥";')
    plugin.remember("plain", "as Joomla stores it", "notes", datetime(2090, 1, 1))
    plugin.remember("damaged", 's:7:"Hi ?";')
    plugin.remember("old", "i:1;", expires_at=BEGUN)
    plugin.remember("paused", "i:1;", "runs")
    counts, memory = bring(), memory_for(CONSOLE, "old")
    assert (counts.memories, len(counts.notes)) == (2, 2)
    assert (memory.all(), memory.all("notes")) == ({"film": "Hi 🎥"}, {"plain": "as Joomla stores it"})
    memory.forget("film")
    assert (bring().memories, memory.all()) == (0, {})
    plugin.remember("film", "b:0;")
    assert (bring().memories, memory.all()) == (1, {"film": False})


def test_nothing_is_stored_while_store_messages_is_off(plugin, core):
    plugin.chat(*HELLO)
    core.set(store_messages="0")
    counts = bring()
    assert numbers(counts) == (0, 0, 0) and "Store Messages is off" in counts.notes[0]
    core.set(store_messages="1")
    assert numbers(bring()) == (1, 2, 0)


def test_a_site_without_the_plugin_and_a_snapshot_are_refused(core, demo_specs):
    core.add_site(replace(demo_specs["demo-blog"], name="copy", dump="dump.sql"))
    for site, reason in (("demo-blog", "nothing of phpClaw's"), ("copy", "snapshot"), ("none", "no site")):
        with pytest.raises(InvalidError, match=reason):
            plan_import(site)
