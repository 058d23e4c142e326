"""Finds conversations by the words of their titles, questions and replies, without reading them all."""

import re
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    SQLColumnExpression,
    and_,
    delete,
    event,
    exists,
    func,
    inspect,
    intersect,
    or_,
    select,
    true,
)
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


def conversations_matching(search: str) -> ColumnElement[bool]:
    """Those that hold every term, in any letter case. A term must begin where a word does."""
    terms = search.split()[:_MOST_TERMS]
    words = words_of(" ".join(terms))[:_MOST_TERMS]
    if not words:
        # No index helps with bare signs, and reading every message would take too long.
        return and_(true(), *(Conversation.title.icontains(term, autoescape=True) for term in terms))
    as_typed = and_(true(), *(_says(term) for term in terms if term.lower() not in words))
    holds_all = and_(_has_words(Conversation.id, words), as_typed)
    counts = {word: _count(_starting_with(word).limit(_COMMON)) for word in words}
    rarest = min(counts, key=counts.__getitem__)
    if counts[rarest] < _COMMON:
        return and_(Conversation.id.in_(_starting_with(rarest)), holds_all)
    if len(words) < 2 or _often_meet_lately(words):
        return holds_all
    # Asked for an order, SQLite merges the lists, which takes half the time of indexing one of them.
    with_every_word = intersect(*map(_starting_with, words)).order_by("conversation_id")
    return and_(Conversation.id.in_(with_every_word), as_typed)


def words_of(text: str) -> list[str]:
    return list(dict.fromkeys(word[:_WORD_LENGTH] for word in re.findall(_WORD, text.lower())))


def index_text(connection: Connection, conversation_id: str, text: str) -> None:
    """For rows that are inserted directly. Those saved through the session are indexed by themselves."""
    rows: Any = [{"word": word, "conversation_id": conversation_id} for word in words_of(text)]
    if rows:
        upsert(connection, SearchWord, rows, replace=("word",))


def index_again(connection: Connection, conversation_id: str) -> None:
    """After text was changed or removed."""
    title = connection.scalars(select(Conversation.title).where(Conversation.id == conversation_id)).all()
    said = (StoredMessage.conversation_id == conversation_id, StoredMessage.role.in_(SEARCHED_ROLES))
    texts = connection.scalars(select(StoredMessage.content).where(*said)).all()
    connection.execute(delete(SearchWord).where(SearchWord.conversation_id == conversation_id))
    index_text(connection, conversation_id, " ".join([*title, *texts]))


@event.listens_for(Conversation, "after_insert")
@event.listens_for(Conversation, "after_update")
def _follow_title(mapper: Any, connection: Connection, conversation: Conversation) -> None:
    if inspect(conversation).attrs.title.history.has_changes():
        index_again(connection, conversation.id)


@event.listens_for(StoredMessage, "after_insert")
def _follow_message(mapper: Any, connection: Connection, message: StoredMessage) -> None:
    if message.role in SEARCHED_ROLES:
        index_text(connection, message.conversation_id, message.content)


def _says(term: str) -> ColumnElement[bool]:
    """For a term that is more than one indexed word, such as an email address."""
    in_a_message = exists().where(
        StoredMessage.conversation_id == Conversation.id,
        StoredMessage.role.in_(SEARCHED_ROLES),
        StoredMessage.content.icontains(term, autoescape=True),
    )
    return or_(Conversation.title.icontains(term, autoescape=True), in_a_message)


def _has_words(conversation_id: SQLColumnExpression[str], words: list[str]) -> ColumnElement[bool]:
    own = aliased(SearchWord)
    return and_(
        *(exists().where(own.conversation_id == conversation_id, _starts(own.word, word)) for word in words)
    )


def _often_meet_lately(words: list[str]) -> bool:
    """Common words may seldom meet, and then every conversation would be tried before a page was full."""
    newest = select(Conversation.id).order_by(Conversation.updated_at.desc()).limit(_SAMPLE).subquery()
    return _count(select(newest).where(_has_words(newest.c.id, words))) >= _SAMPLE // 100


def _starts(column: SQLColumnExpression[str], word: str) -> ColumnElement[bool]:
    return and_(column >= word, column < word[:-1] + chr(ord(word[-1]) + 1))


def _starting_with(word: str) -> Select[Any]:
    return select(SearchWord.conversation_id).where(_starts(SearchWord.word, word))


def _count(rows: Select[Any]) -> int:
    return db.session.scalar(select(func.count()).select_from(rows.subquery())) or 0
