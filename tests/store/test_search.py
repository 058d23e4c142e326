import random
import sqlite3
from contextlib import closing

import pytest

from phpclaw_admin.caller import CONSOLE
from phpclaw_admin.operations.upgrade import upgrade
from phpclaw_admin.store.conversations import list_conversations, rename_conversation
from tests.store.keep_release import KEPT, KEY
from tests.store.test_kept_releases import copy_to_server
from tests.support.stores import CHAT_ID, add_conversation

WORDS = ("sales", "sale", "salt", "École", "stock", "order", "4711", "jo@example.com", "jo", "example")


def found(search):
    return {chat.id for chat in list_conversations(CONSOLE, everyones=True, search=search)}


@pytest.mark.parametrize("common", [1, 1000], ids=["common words", "rare words"])
def test_the_index_finds_what_reading_everything_would(open_store, monkeypatch, common):
    monkeypatch.setattr("phpclaw_admin.store.search._COMMON", common)
    pick, said = random.Random(7), {}
    for number in range(12):
        title, question, reply, result = (" ".join(pick.sample(WORDS, 2)) for _ in range(4))
        rows = [("user", question, None), ("tool", result, None), ("assistant", reply, None)]
        chat = add_conversation(number, rows=rows, title="stock")
        rename_conversation(chat, title)
        said[chat.id] = f" {title} {question} {reply}".lower()

    for _ in range(40):
        terms = [word.upper() for word in pick.sample(WORDS, pick.randint(1, 5))]
        expected = {key for key, text in said.items() if all(term.lower() in text for term in terms)}
        assert found(" ".join(terms)) == expected, terms


def test_what_the_first_release_stored_is_found_by_its_replies(any_store):
    with any_store.chosen() as home:
        home.create()
        home.write_keys([KEY])
        with closing(sqlite3.connect(home.store_file)) as connection:
            connection.executescript((KEPT / "0.1.0" / "store.sql").read_bytes().decode())
            connection.execute(
                "UPDATE messages SET content = 'Aardvark' WHERE role = 'assistant' AND conversation_id = ?",
                (CHAT_ID,),
            )
            connection.commit()
        if any_store.url:
            copy_to_server(home)
        upgrade(home)
    with any_store.opened():
        assert found("aardv école") == {CHAT_ID}
