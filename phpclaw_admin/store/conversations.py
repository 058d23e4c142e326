"""Conversations and their messages. Every query here is limited to what the caller may see."""

from collections.abc import Collection, Sequence
from itertools import chain
from typing import Any

from sqlalchemy import ColumnElement, Select, and_, delete, exists, false, or_, select, true

from phpclaw_admin.caller import EVERY, MANAGE_ALL_CONVERSATIONS, USE_CHAT, Caller
from phpclaw_admin.errors import InvalidError
from phpclaw_admin.store.database import changed_rows, db
from phpclaw_admin.store.forgetting import forget_arguments
from phpclaw_admin.store.models import Conversation, ConversationSite, StoredMessage
from phpclaw_admin.store.search import conversations_matching, index_again

TITLE_LENGTH = 60


def title_from(message: str) -> str:
    return message if len(message) <= TITLE_LENGTH else f"{message[:TITLE_LENGTH]}…"


def visible_to(caller: Caller, *, everyones: bool = True) -> ColumnElement[bool]:
    if not caller.can(USE_CHAT):
        return false()
    sees_all = everyones and caller.can(MANAGE_ALL_CONVERSATIONS)
    # A site's own administrator manages that site's users, not the console's.
    peers = Conversation.owner.startswith(f"{caller.id.rpartition(':')[0]}:")
    owned = (peers if caller.site_data_only else true()) if sees_all else Conversation.owner == caller.id
    if EVERY in caller.sites:
        return owned
    drew_on_another_site = exists().where(
        ConversationSite.conversation_id == Conversation.id, ConversationSite.site.not_in(caller.sites)
    )
    across_own_sites = and_(Conversation.site == EVERY, ~drew_on_another_site)
    return and_(owned, or_(Conversation.site.in_(caller.sites), across_own_sites))


def list_conversations(
    caller: Caller,
    *,
    everyones: bool = False,
    site: str | None = None,
    search: str = "",
    limit: int = 50,
    offset: int = 0,
) -> list[Conversation]:
    """Most recently used first. `search` looks in titles, questions and replies."""
    found = select(Conversation).where(visible_to(caller, everyones=everyones))
    if site:
        found = found.where(Conversation.site == site)
    if search.strip():
        found = found.where(conversations_matching(search))
    order = Conversation.updated_at.desc(), Conversation.id.desc()
    newest = found.order_by(*order)
    if everyones and not site and EVERY not in caller.sites:
        ids = _newest_ids(newest, caller, limit + offset)[offset:]
        return list(db.session.scalars(select(Conversation).where(Conversation.id.in_(ids)).order_by(*order)))
    return list(db.session.scalars(newest.limit(limit).offset(offset)))


def _newest_ids(newest: Select[Any], caller: Caller, count: int) -> list[str]:
    """An index orders each site's conversations. Asked for several sites, a database would sort them all."""
    keys = newest.with_only_columns(Conversation.updated_at, Conversation.id).limit(count)
    by_site = [
        db.session.execute(keys.where(Conversation.site == site)).all() for site in (*caller.sites, EVERY)
    ]
    return [row.id for row in sorted(chain(*by_site), reverse=True)[:count]]


def find_conversation(caller: Caller, conversation_id: str) -> tuple[Conversation, bool] | None:
    """The conversation as it now stands, and whether the caller may see it."""
    found = select(Conversation, visible_to(caller).label("visible")).where(
        Conversation.id == conversation_id
    )
    row = db.session.execute(found.execution_options(populate_existing=True)).first()
    return None if row is None else (row[0], bool(row[1]))


def messages_of(conversation: Conversation, after: int = 0) -> Sequence[StoredMessage]:
    later = (StoredMessage.conversation_id == conversation.id, StoredMessage.id > after)
    return db.session.scalars(select(StoredMessage).where(*later).order_by(StoredMessage.id)).all()


def latest_messages(conversation: Conversation, limit: int, before: int | None = None) -> list[StoredMessage]:
    """Oldest first."""
    found = select(StoredMessage).where(StoredMessage.conversation_id == conversation.id)
    if before is not None:
        found = found.where(StoredMessage.id < before)
    return list(db.session.scalars(found.order_by(StoredMessage.id.desc()).limit(limit)))[::-1]


def remove_messages(conversation_id: str, ids: Collection[int]) -> None:
    """The caller holds the conversation's lease, and commits."""
    changed_rows(delete(StoredMessage).where(StoredMessage.id.in_(ids)))
    index_again(db.session.connection(), conversation_id)


def rename_conversation(conversation: Conversation, title: str) -> None:
    title = " ".join(title.split())
    if not 1 <= len(title) <= 255:
        raise InvalidError("A title needs 1 to 255 characters.", "title")
    conversation.title = title
    db.session.commit()


def delete_conversation(conversation: Conversation) -> None:
    db.session.execute(delete(Conversation).where(Conversation.id == conversation.id))
    forget_arguments([conversation.id])
    db.session.commit()
