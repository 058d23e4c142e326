"""The same answers from all three databases."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date, timedelta
from threading import Barrier

import pytest
from sqlalchemy import select

from phpclaw_admin.caller import CONSOLE
from phpclaw_admin.errors import InvalidError
from phpclaw_admin.settings.in_force import settings_for
from phpclaw_admin.store import leases, models, retention, roles, sites, tokens, users
from phpclaw_admin.store.columns import utc_now
from phpclaw_admin.store.conversations import delete_conversation, list_conversations, messages_of
from phpclaw_admin.store.database import db
from phpclaw_admin.store.usage import add_usage
from tests.support.stores import (
    API_KEY,
    CHAT_ID,
    MOMENT,
    add_conversation,
    add_site,
    add_user,
    assert_filled,
    assert_ids_go_on,
    count,
    fill,
)


def together(cast, *jobs):
    """Each job's result or `InvalidError`, from threads that start at one moment."""
    start = Barrier(len(jobs))

    def run(job):
        with cast.app.app_context():
            start.wait()
            try:
                result = job()
            except InvalidError as error:
                return error
            db.session.commit()
            return result

    with ThreadPoolExecutor(len(jobs)) as pool:
        return list(pool.map(run, jobs))


def titles(caller=CONSOLE, **filters):
    return [chat.title for chat in list_conversations(caller, **filters)]


def test_everything_reads_back_and_no_secret_is_in_the_clear(open_store):
    fill()
    token = tokens.issue_token(users.get_user("ada"))
    db.session.expunge_all()
    assert_filled()
    assert_ids_go_on()
    stored = str([db.session.execute(select(table)).all() for table in db.metadata.sorted_tables])
    assert "Pigeon Post" in stored
    secrets = (API_KEY, "a-cloud-key", "shop-Pa55word", "password of", "write a file", token)
    assert [secret for secret in secrets if secret in stored] == []


def test_awkward_text_is_stored(open_store):
    long = "🎥" * 100_000
    chat = add_conversation(1, rows=[("user", long, None), ("user", "a\0b\ud83d", None)], title="é" * 300)
    db.session.expire_all()
    assert [row.content for row in messages_of(chat)] == [long, "a\ufffdb\ufffd"]
    assert chat.title == "é" * 255


def test_accounts_and_tokens(open_store):
    zoe = add_user("Zoë")
    assert add_user("zoe").id != zoe.id
    assert users.find_user(" ZOE\u0308 ") is zoe
    assert users.find_user("zo\0") is sites.find_site("a\0") is None
    with pytest.raises(InvalidError, match="already a user"):
        add_user("ZOË")
    with pytest.raises(InvalidError, match="still has users"):
        roles.delete_role(roles.get_role(" Editor"))
    assert users.sign_in("zoë", "password of Zoë") is zoe
    assert users.sign_in("zoë", "Password of Zoë") is None
    token = tokens.issue_token(zoe)
    assert tokens.user_with_token(token) is zoe
    assert tokens.user_with_token(token.swapcase()) is None
    users.set_disabled(zoe, True)
    assert tokens.user_with_token(token) is users.sign_in("zoë", "password of Zoë") is None


def test_two_administrators_cannot_disable_each_other_at_once(open_store):
    for name in ("ada", "bo"):
        add_user(name, "administrator")
    jobs = [lambda name=name: users.set_disabled(users.get_user(name), True) for name in ("ada", "bo")]
    assert sum(isinstance(result, InvalidError) for result in together(open_store, *jobs)) == 1
    assert roles.has_administrator()


def test_conversations_are_listed_by_owner_site_and_words(open_store):
    add_site("shop")
    editor = users.caller_for(add_user("ed", granted=["shop"]))
    add_conversation(3, editor.id, title="École: 100% done")
    add_conversation(2, editor.id, rows=(), title="Ecole 1000", updated_at=MOMENT + timedelta(microseconds=1))
    add_conversation(1, editor.id, "blog", title="On a site that was taken away")
    add_conversation(4, "user:99", title="Someone else's")
    assert titles(editor, everyones=True) == ["Ecole 1000", "École: 100% done"]
    assert titles(editor, search="ÉCOLE") == titles(editor, search="100%") == ["École: 100% done"]
    assert titles() == titles(replace(editor, capabilities=frozenset())) == []
    assert titles(everyones=True, site="blog") == ["On a site that was taken away"]
    delete_conversation(list_conversations(editor)[0])
    assert (count(models.Conversation), count(models.StoredMessage)) == (3, 9)


def test_a_later_site_of_the_same_name_inherits_nothing(open_store):
    fill()
    sites.delete_site(sites.get_site("shop"))
    add_site("shop")
    db.session.expire_all()
    zoe = users.get_user("zoë")
    assert users.caller_for(zoe).sites == set()
    users.set_access(zoe, "auditor", ["shop"])
    assert titles(users.caller_for(zoe)) == []
    assert settings_for("shop")["cloud_key"] == ""
    assert count(models.ImportedItem) == 0
    assert db.session.get(models.Conversation, CHAT_ID).site == "shop (removed 1)"


def test_of_racing_writers_one_takes_the_lease_and_all_are_counted(open_store):
    add_conversation(1)
    claims = together(open_store, *(lambda turn=turn: leases.claim(CHAT_ID, turn) for turn in "abcdef"))
    assert claims.count(True) == 1
    day = date(2026, 1, 2)
    together(open_store, *[lambda: add_usage(CONSOLE, "shop", "p", "m", day, turns=1)] * 6)
    assert db.session.get(models.UsageDay, (day, "console", "shop", "p", "m")).turns == 6


def test_retention_deletes_what_is_old_or_expired_and_nothing_else(open_store, monkeypatch):
    monkeypatch.setattr(retention, "_BATCH", 2)
    fill()
    now = utc_now()
    add_conversation(3, updated_at=now - timedelta(days=30, minutes=1))
    add_conversation(4, title="Begun long ago, used lately", updated_at=now - timedelta(days=29, hours=23))
    db.session.scalar(select(models.Approval)).expires_at = now - timedelta(seconds=1)
    for name, seconds in (("expired", -1), ("live", 600)):
        db.session.add(models.SharedValue(digest=name, expires_at=time.time() + seconds))
        db.session.add(
            models.MemoryEntry(namespace="n", name=name, value=1, expires_at=time.time() + seconds)
        )
    db.session.commit()

    assert retention.prune(0) == 0
    left = [
        count(model)
        for model in (models.Conversation, models.Approval, models.SharedValue, models.MemoryEntry)
    ]
    assert left == [4, 0, 1, 2]

    assert retention.prune(30) == 3
    assert titles(everyones=True) == ["Begun long ago, used lately"]
    assert (count(models.StoredMessage), count(models.AuditRecord), count(models.ConversationSite)) == (
        3,
        1,
        0,
    )
    db.session.scalar(select(models.AuditRecord)).at = now - timedelta(days=31)
    assert (retention.prune(30), count(models.AuditRecord)) == (0, 0)
    assert count(models.UsageDay) > 0
