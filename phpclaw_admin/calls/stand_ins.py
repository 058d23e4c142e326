"""The stand-ins that a turn or an MCP call starts with, and those kept for a client's own history."""

from contextlib import suppress

from filelock import FileLock
from sqlalchemy import select

from phpclaw_admin.agent.messages import envelope_of
from phpclaw_admin.agent.stand_ins import StandIns
from phpclaw_admin.caller import Caller
from phpclaw_admin.core.console import console
from phpclaw_admin.providers.types import Message
from phpclaw_admin.store.database import db
from phpclaw_admin.store.errors import StoreError
from phpclaw_admin.store.models import Conversation, StoredMessage
from phpclaw_admin.store.vault import vault

#: These clients keep the history themselves, so only we can tell a stand-in or a name in it.
DOORS_WITH_OWN_HISTORY = ("mcp", "bridge")
_MOST_KEPT = 5000
_KEPT_SECONDS, _KEPT_SECONDS_IF_NOTHING_IS_STORED = 30 * 86_400, 3600


def stand_ins_for(caller: Caller, door: str) -> StandIns | None:
    """None if config.toml lets a model see personal data."""
    if not console().config.redact_personal_data:
        return None
    stand_ins = StandIns(vault().stand_in_key(), console().registry.tools)
    if door in DOORS_WITH_OWN_HISTORY:
        stand_ins.recall(_kept(caller))
    return stand_ins


def learn_summarised(stand_ins: StandIns, conversation_id: str) -> None:
    """A summary names people from results that the history no longer holds."""
    summarised = select(StoredMessage.tool_name, StoredMessage.tool_input, StoredMessage.content).where(
        Conversation.id == conversation_id,
        StoredMessage.conversation_id == Conversation.id,
        StoredMessage.id <= Conversation.summary_through,
        StoredMessage.role == "tool",
    )
    for tool, arguments, content in db.session.execute(summarised):
        stand_ins.learn(tool or "", arguments or {}, envelope_of(Message("tool", content)))


def keep_stand_ins(caller: Caller, stand_ins: StandIns | None, stores_messages: bool) -> None:
    if not (stand_ins and stand_ins.met):
        return
    seconds = _KEPT_SECONDS if stores_messages else _KEPT_SECONDS_IF_NOTHING_IS_STORED
    # A client makes calls side by side, and each adds its own.
    with FileLock(console().home.path / "stand-ins.lock", mode=0o600):
        older = [item for item in _kept(caller).items() if item[0] not in stand_ins.met]
        latest = [*older, *((each, stand_ins.known[each]) for each in stand_ins.met)][-_MOST_KEPT:]
        console().state.set(_key(caller), vault().seal(dict(latest)), seconds)
    stand_ins.met.clear()


def _kept(caller: Caller) -> dict[str, str]:
    # They may have been sealed with a key that has since been replaced.
    with suppress(StoreError):
        if sealed := console().state.get(_key(caller)):
            return dict(vault().unseal(sealed))
    return {}


def _key(caller: Caller) -> str:
    return f"stand-ins:{caller.id}"
