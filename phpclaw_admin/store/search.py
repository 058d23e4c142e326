"""Finds conversations by the words of their titles, questions and replies, without reading them all."""

import re
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import aliased

from phpclaw_admin.store.database import db, upsert
from phpclaw_admin.store.models import Conversation, SearchWord, StoredMessage

#: Results are left out: every list of orders would match "total", and they can be very long.
SEARCHED_ROLES = ("user", "assistant")

#: Thai, Lao, Burmese, Khmer, kana and Han have no spaces, so each of their characters counts as a word.
_UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+"
_WORD_LENGTH = 20
_MOST_TERMS = 10
#: A word in more conversations than this is found sooner by looking at the newest ones.
_COMMON = 1000
_SAMPLE = 300


def conversations_matching(search: str) -> sa.ColumnElement[bool]:
    """Those that hold every term, in any letter case. A term must begin where a word does."""
    terms = search.split()[:_MOST_TERMS]
    words = words_of(" ".join(terms))[:_MOST_TERMS]
    if not words:
        # No index helps with bare signs, and reading every message would take too long.
        return sa.and_(sa.true(), *(Conversation.title.icontains(term, autoescape=True) for term in terms))
    as_typed = sa.and_(sa.true(), *(_says(term) for term in terms if term.lower() not in words))
    holds_all = sa.and_(_has_words(Conversation.id, words), as_typed)
    counts = {word: _count(_starting_with(word).limit(_COMMON)) for word in words}
    rarest = min(counts, key=counts.__getitem__)
    if counts[rarest] < _COMMON:
        return sa.and_(Conversation.id.in_(_starting_with(rarest)), holds_all)
    if len(words) < 2 or _often_meet_lately(words):
        return holds_all
    # Asked for an order, SQLite merges the lists, which takes half the time of indexing one of them.
    with_every_word = sa.intersect(*map(_starting_with, words)).order_by("conversation_id")
    return sa.and_(Conversation.id.in_(with_every_word), as_typed)


def words_of(text: str) -> list[str]:
    return list(dict.fromkeys(word[:_WORD_LENGTH] for word in re.findall(_WORD, text.lower())))


def index_text(connection: sa.Connection, conversation_id: str, text: str) -> None:
    """For rows that are inserted directly. Those saved through the session are indexed by themselves."""
    rows: Any = [{"word": word, "conversation_id": conversation_id} for word in words_of(text)]
    if rows:
        upsert(connection, SearchWord, rows, replace=("word",))


def index_again(connection: sa.Connection, conversation_id: str) -> None:
    """After text was changed or removed."""
    title = connection.scalars(sa.select(Conversation.title).where(Conversation.id == conversation_id)).all()
    said = (StoredMessage.conversation_id == conversation_id, StoredMessage.role.in_(SEARCHED_ROLES))
    texts = connection.scalars(sa.select(StoredMessage.content).where(*said)).all()
    connection.execute(sa.delete(SearchWord).where(SearchWord.conversation_id == conversation_id))
    index_text(connection, conversation_id, " ".join([*title, *texts]))


@sa.event.listens_for(Conversation, "after_insert")
@sa.event.listens_for(Conversation, "after_update")
def _follow_title(mapper: Any, connection: sa.Connection, conversation: Conversation) -> None:
    if sa.inspect(conversation).attrs.title.history.has_changes():
        index_again(connection, conversation.id)


@sa.event.listens_for(StoredMessage, "after_insert")
def _follow_message(mapper: Any, connection: sa.Connection, message: StoredMessage) -> None:
    if message.role in SEARCHED_ROLES:
        index_text(connection, message.conversation_id, message.content)


def _says(term: str) -> sa.ColumnElement[bool]:
    """For a term that is more than one indexed word, such as an email address."""
    in_a_message = sa.exists().where(
        StoredMessage.conversation_id == Conversation.id,
        StoredMessage.role.in_(SEARCHED_ROLES),
        StoredMessage.content.icontains(term, autoescape=True),
    )
    return sa.or_(Conversation.title.icontains(term, autoescape=True), in_a_message)


def _has_words(conversation_id: sa.SQLColumnExpression[str], words: list[str]) -> sa.ColumnElement[bool]:
    own = aliased(SearchWord)
    return sa.and_(
        *(
            sa.exists().where(own.conversation_id == conversation_id, _starts(own.word, word))
            for word in words
        )
    )


def _often_meet_lately(words: list[str]) -> bool:
    """Common words may seldom meet, and then every conversation would be tried before a page was full."""
    newest = sa.select(Conversation.id).order_by(Conversation.updated_at.desc()).limit(_SAMPLE).subquery()
    return _count(sa.select(newest).where(_has_words(newest.c.id, words))) >= _SAMPLE // 100


def _starts(column: sa.SQLColumnExpression[str], word: str) -> sa.ColumnElement[bool]:
    return sa.and_(column >= word, column < word[:-1] + chr(ord(word[-1]) + 1))


def _starting_with(word: str) -> sa.Select[Any]:
    return sa.select(SearchWord.conversation_id).where(_starts(SearchWord.word, word))


def _count(rows: sa.Select[Any]) -> int:
    return db.session.scalar(sa.select(sa.func.count()).select_from(rows.subquery())) or 0
