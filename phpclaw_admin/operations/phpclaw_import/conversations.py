"""The plugin's conversations, each under the site's own user."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from ulid import ULID

from phpclaw_admin.caller import CONSOLE, Caller
from phpclaw_admin.operations.phpclaw_import import messages, plugin
from phpclaw_admin.operations.phpclaw_import.plugin import ImportCounts, Row, Scrubber
from phpclaw_admin.sites.dates import as_datetime
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.site import Site
from phpclaw_admin.store.columns import utc_now
from phpclaw_admin.store.conversations import title_from
from phpclaw_admin.store.database import db
from phpclaw_admin.store.models import Conversation, ImportedItem, StoredMessage
from phpclaw_admin.store.usage import add_usage

_ULID = re.compile("0[0-9A-HJKMNP-TV-Z]{25}")
_QUARTER_HOUR = timedelta(minutes=15)


@dataclass(frozen=True)
class ConversationImport:
    site: Site
    site_id: int
    known_secrets: Sequence[str]
    counts: ImportCounts

    def run(self, source: SiteReader) -> None:
        """Each is committed with the record that it has come, so a run that is cut short can be repeated."""
        for page in plugin.pages(source, plugin.CONVERSATIONS):
            chats = [row for row in page if row["namespace"] == "conversations"]
            rows = plugin.messages_by_conversation(source, [row["id"] for row in chats])
            names = plugin.usernames(source, {_user_id(row) for row in chats})
            for chat in chats:
                self._bring(chat, rows[chat["id"]], self._owner(_user_id(chat), names))
                db.session.commit()
        self.counts.left_out["messages of no conversation"] += plugin.count_orphans(source)

    def _owner(self, user_id: int, names: dict[int, str]) -> Caller:
        if not user_id:
            return CONSOLE
        return replace(
            CONSOLE, id=f"site:{self.site_id}:{user_id}", name=names.get(user_id, f"user {user_id}")
        )

    def _bring(self, chat: Row, all_rows: list[Row], owner: Caller) -> None:
        rows = list(filter(messages.is_usable, all_rows))
        key, now = messages.digest("conversation", chat["id"]), list(map(messages.fingerprint, rows))
        item = db.session.get(ImportedItem, (self.site_id, key))
        start = messages.first_new(item.seen, now) if item else 0
        if start == len(rows):
            self.counts.left_out["empty conversations"] += not rows
            return
        # The older rows are read too, for the secrets that the newer ones may repeat.
        scrubber = Scrubber(self.site, self.known_secrets)
        parts = [messages.converted(row, scrubber) for row in rows]
        if item is None:
            conversation = self._create(chat, _title(chat, parts[0][0], scrubber), owner)
            item = ImportedItem(site_id=self.site_id, digest=key, conversation_id=conversation.id)
        elif found := db.session.get(Conversation, item.conversation_id):
            conversation = found
        else:
            self.counts.left_out["conversations that were deleted here"] += 1
            return
        if conversation.running_turn:
            self.counts.left_out["conversations that are being answered (import again)"] += 1
            return
        item.seen = now
        db.session.add(item)
        self._append(conversation, [each for part in parts[start:] for each in part], chat, owner)

    def _create(self, chat: Row, title: str, owner: Caller) -> Conversation:
        """It keeps its id, which clients may hold, unless a copy of the site has brought that already."""
        keeps_id = _ULID.fullmatch(str(chat["id"])) and not db.session.get(Conversation, chat["id"])
        began = self._moment(chat, "created_at")
        conversation = Conversation(
            id=chat["id"] if keeps_id else str(ULID()),
            owner=owner.id,
            owner_name=owner.name,
            site=self.site.name,
            title=title,
            created_at=began,
            updated_at=began,
        )
        db.session.add(conversation)
        db.session.flush()
        add_usage(owner, self.site.name, "imported", "", began.date(), conversations=1)
        self.counts.conversations += 1
        return conversation

    def _append(self, conversation: Conversation, new: list[StoredMessage], chat: Row, owner: Caller) -> None:
        saved = self._moment(chat, "updated_at")
        for message in new:
            message.conversation_id, message.created_at = conversation.id, saved
        db.session.add_all(new)
        conversation.updated_at = max(conversation.updated_at, saved)
        # A turn locks its conversation before the totals, and so must this.
        db.session.flush()
        spoken = sum(message.role != "tool" for message in new)
        add_usage(owner, self.site.name, "imported", "", saved.date(), messages=spoken)
        self.counts.messages += len(new)

    def _moment(self, chat: Row, column: str) -> datetime:
        stated = as_datetime(chat[column]) or as_datetime(chat["created_at"])
        if stated is None or not 1970 < stated.year < 9000:
            return utc_now()
        return min(stated - (_zone_offset(chat) if self.site.kind == "joomla" else timedelta()), utc_now())


def _user_id(chat: Row) -> int:
    text = str(chat["user_id"])
    return int(text) if re.fullmatch("[0-9]{1,18}", text) else 0


def _title(chat: Row, first: StoredMessage, scrubber: Scrubber) -> str:
    """A title that was cut short may end in half a secret, so it is made again."""
    title = str(chat["title"] or "").strip()
    if first.role == "user" and (not title or title.endswith("…")):
        return title_from(first.content)
    return str(scrubber.value(title))


def _zone_offset(chat: Row) -> timedelta:
    """Joomla's times are in a zone that it does not record. But an id holds the UTC time of its making."""
    stated = as_datetime(chat["created_at"])
    if stated is None or not _ULID.fullmatch(str(chat["id"])):
        return timedelta()
    gap = stated - datetime.fromtimestamp(ULID.from_str(chat["id"]).timestamp, UTC).replace(tzinfo=None)
    return round(gap / _QUARTER_HOUR) * _QUARTER_HOUR if abs(gap) < timedelta(hours=15) else timedelta()
