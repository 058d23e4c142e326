"""Finds conversations by the words of their titles, without reading every title."""

import re
from collections.abc import Mapping
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    and_,
    delete,
    event,
    func,
    insert,
    inspect,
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


def titles_matching(search: str) -> ColumnElement[bool]:
    """Titles that hold every term, in any letter case. A term must begin where a word does."""
    terms = search.split()[:_MOST_TERMS]
    holds_all = and_(true(), *(Conversation.title.icontains(term, autoescape=True) for term in terms))
    words = _words(" ".join(terms))[:_MOST_TERMS]
    counts = {word: _count(_starting_with(word).limit(_COMMON)) for word in words}
    rarest = min(counts, key=counts.__getitem__, default=None)
    if rarest is None or counts[rarest] == _COMMON:
        return holds_all
    return and_(Conversation.id.in_(_starting_with(rarest)), holds_all)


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


def _words(text: str) -> list[str]:
    return list(dict.fromkeys(word[:_WORD_LENGTH] for word in re.findall(_WORD, text.lower())))


def _starting_with(word: str) -> Select[Any]:
    just_after = word[:-1] + chr(ord(word[-1]) + 1)
    return select(TitleWord.conversation_id).where(TitleWord.word >= word, TitleWord.word < just_after)


def _count(rows: Select[Any]) -> int:
    return db.session.scalar(select(func.count()).select_from(rows.subquery())) or 0
