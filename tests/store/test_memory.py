import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from phpclaw_admin.caller import CONSOLE
from phpclaw_admin.chat.memory import memory_for
from phpclaw_admin.chat.turns import start_turn
from phpclaw_admin.errors import ConsoleError, InvalidError
from phpclaw_admin.store.memory import DRIVERS
from phpclaw_admin.store.sites import delete_site, get_site
from tests.support.model_server import ModelServer
from tests.support.servers import wait_until
from tests.support.stores import add_site


@pytest.fixture(
    params=["database sqlite", "database postgresql", "database mariadb", "file sqlite", "redis sqlite"]
)
def driver_name(request, new_store, monkeypatch):
    name, kind = request.param.split()
    if name == "redis":
        monkeypatch.setenv("PHPCLAW_REDIS_URL", request.getfixturevalue("redis_server").url())
    with new_store(kind).opened() as cast:
        cast.configure(memory_driver=name)
        add_site("shop")
        yield name


@pytest.fixture
def events():
    return []


@pytest.fixture
def memory(core, events):
    return memory_for(CONSOLE, "demo-blog", lambda *event: events.append(event))


def test_each_driver_keeps_values_apart_until_they_expire(driver_name):
    memory = memory_for(CONSOLE, "shop")
    values = {"key": "a\0🎥", "Key": 0, "key ": False, "../é": {"list": [1.5, None]}, "k" * 255: ""}
    memory.set("brief", "gone soon", ttl=1)
    memory.set("key", "replaced", ttl=1)
    for key, value in values.items():
        memory.set(key, value)
    memory.set("key", "elsewhere", "N" * 100)
    wait_until(lambda: not memory.has("brief"), "the entry to expire")
    assert memory.all() == values
    assert all(memory.has(key) for key in values)
    memory.forget("Key")
    assert (memory.get("Key"), memory.get("key")) == (None, "a\0🎥")
    memory.flush()
    assert (memory.all(), memory.all("N" * 100)) == ({}, {"key": "elsewhere"})

    with ThreadPoolExecutor(6) as pool:
        driver = DRIVERS[driver_name]()
        list(pool.map(lambda number: driver.set("race", str(number), number, None), range(18)))
    assert sorted(driver.all("race").values()) == list(range(18))

    delete_site(get_site("shop"))
    add_site("shop")
    assert memory_for(CONSOLE, "shop").all("N" * 100) == {}


def test_the_cache_driver_forgets_after_a_day(core, monkeypatch):
    core.configure(memory_driver="cache")
    memory, now = memory_for(CONSOLE, "demo-blog"), time.time()
    memory.set("note", "kept")
    for hours, expected in ((23, "kept"), (25, None)):
        monkeypatch.setattr(time, "time", lambda hours=hours: now + hours * 3600)
        assert memory.get("note") == expected


def test_memory_belongs_to_one_user_on_one_site(core):
    editor = core.caller("editor")
    memory_for(editor, "demo-blog").set("note", "mine")
    assert memory_for(editor, "Demo-Blog ").get("note") == "mine"
    assert (
        memory_for(editor, "demo-joomla").all() == memory_for(core.caller("admin"), "demo-blog").all() == {}
    )
    with pytest.raises(InvalidError):
        memory_for(editor, "demo-shop")


def test_nothing_is_written_while_store_messages_is_off(core, memory, events):
    core.set("demo-blog", store_messages="0")
    memory.set("note", "private")
    assert (memory.all(), events) == ({}, [])


def test_events_name_keys_but_never_values(memory, events):
    memory.set("courier", "pigeon", ttl=60)
    memory.get("courier")
    memory.search("pigeons", limit=2)
    memory.recall("Which courier?")
    memory.forget("courier")
    memory.has("courier")
    place = {"key": "courier", "namespace": "default", "driver": "database"}
    assert events == [
        ("memory.write", place | {"ttl": 60}),
        ("memory.read", place | {"hit": True}),
        ("memory.search", {"namespace": "default", "mode": "keyword", "limit": 2, "hit_count": 1}),
        ("memory.recalled", {"keys": ["courier"], "namespace": "default", "injected_count": 1, "bytes": 13}),
        ("memory.forget", place),
        ("memory.read", place | {"hit": False}),
    ]


def test_recall_takes_the_three_notes_that_share_most_words(memory):
    notes = {
        "a": "refund",
        "b": "refund policy",
        "c": "refund",
        "d": "Refunds policy for boots",
        "e": "it is the",
    }
    for key, note in notes.items():
        memory.set(key, note)
    memory.set("f", "refund policy boots", "other")
    assert [key for key, _ in memory.recall("What is the refund policy on BOOTS?")] == ["d", "b", "a"]
    assert memory.recall("Is it the one?") == []


def test_recall_stops_at_4096_bytes_on_a_whole_character(memory):
    memory.set("a", "boots " + "é" * 5000)
    memory.set("b", "boots")
    assert memory.recall("boots") == [("a", "boots " + "é" * 2044)]


def test_a_turn_gives_the_model_only_the_askers_notes(core):
    memory_for(core.caller("editor"), "demo-blog").set("courier", "We ship by Pigeon Post")
    with ModelServer() as model:
        core.set(**model.settings)
        for name in ("editor", "admin"):
            list(start_turn(core.caller(name), "api", "Which courier is ours?", site="demo-blog").events())
    assert ["Pigeon Post" in str(request) for request in model.requests] == [True, False]


@pytest.mark.parametrize(
    "bad",
    [
        *({"namespace": name} for name in ("", "a..b", "a/b", "n" * 101, "a\n")),
        *({"key": key} for key in ("", "k" * 256, "a\0")),
        {"value": "x" * 65_536},
        {"ttl": 0},
    ],
)
def test_what_is_past_a_limit_is_refused(memory, bad):
    with pytest.raises(InvalidError):
        memory.set(**{"key": "key", "value": "value"} | bad)
    assert memory.all() == {}


@pytest.mark.parametrize(("name", "advice"), [("redis", "PHPCLAW_REDIS_URL"), ("paper", "database, file")])
def test_a_driver_that_cannot_be_used_says_why(core, name, advice):
    core.configure(memory_driver=name)
    with pytest.raises(ConsoleError, match=advice):
        memory_for(CONSOLE, "demo-blog")
