"""Finds conversations by the words of their titles, without reading every title."""

import re
from collections.abc import Mapping
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    SQLColumnExpression,
    and_,
    delete,
    event,
    func,
    insert,
    inspect,
    intersect,
    select,
    true,
)

from phpclaw_admin.store.database import db
from phpclaw_admin.store.models import Conversation, TitleWord

#: Thai, Lao, Burmese, Khmer, kana and Han have no spaces, so each of their characters counts as a word.
_UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+"
_WORD_LENGTH = 20
_MOST_TERMS = 10
#: A word in more titles than this is found sooner by reading the newest titles.
_COMMON = 1000
_SAMPLE = 300


def titles_matching(search: str) -> ColumnElement[bool]:
    """Titles that hold every term, in any letter case. A term must begin where a word does."""
    terms = search.split()[:_MOST_TERMS]
    holds_all = _holds_all(Conversation.title, terms)
    words = _words(" ".join(terms))[:_MOST_TERMS]
    counts = {word: _count(_starting_with(word).limit(_COMMON)) for word in words}
    rarest = min(counts, key=counts.__getitem__, default=None)
    if rarest is not None and counts[rarest] < _COMMON:
        return and_(Conversation.id.in_(_starting_with(rarest)), holds_all)
    if len(words) < 2 or _is_often_true_lately(terms):
        return holds_all
    # Asked for an order, SQLite merges the lists, which takes half the time of indexing one of them.
    with_every_word = intersect(*map(_starting_with, words)).order_by("conversation_id")
    return and_(Conversation.id.in_(with_every_word), holds_all)


def index_titles(connection: Connection, titles: Mapping[str, str]) -> None:
    """Index new conversations, by id. Those saved through the session are indexed by themselves."""
    rows = [{"word": word, "conversation_id": key} for key, title in titles.items() for word in _words(title)]
    if rows:
        connection.execute(insert(TitleWord), rows)


@event.listens_for(Conversation, "after_insert")
@event.listens_for(Conversation, "after_update")
def _follow_title(mapper: Any, connection: Connection, conversation: Conversation) -> None:
    if inspect(conversation).attrs.title.history.has_changes():
        connection.execute(delete(TitleWord).where(TitleWord.conversation_id == conversation.id))
        index_titles(connection, {conversation.id: conversation.title})


def _holds_all(title: SQLColumnExpression[str], terms: list[str]) -> ColumnElement[bool]:
    return and_(true(), *(title.icontains(term, autoescape=True) for term in terms))


def _is_often_true_lately(terms: list[str]) -> bool:
    """Common words may seldom meet, and then every title would be read before a page was full."""
    newest = select(Conversation.title).order_by(Conversation.updated_at.desc()).limit(_SAMPLE).subquery()
    return _count(select(newest).where(_holds_all(newest.c.title, terms))) >= _SAMPLE // 100


def _words(text: str) -> list[str]:
    return list(dict.fromkeys(word[:_WORD_LENGTH] for word in re.findall(_WORD, text.lower())))


def _starting_with(word: str) -> Select[Any]:
    just_after = word[:-1] + chr(ord(word[-1]) + 1)
    return select(TitleWord.conversation_id).where(TitleWord.word >= word, TitleWord.word < just_after)


def _count(rows: Select[Any]) -> int:
    return db.session.scalar(select(func.count()).select_from(rows.subquery())) or 0
