"""Loading a site or a conversation is the permission check: what is not yours raises."""

import re

from phpclaw_admin.caller import CONSOLE, EVERY, MANAGE_ALL_CONVERSATIONS, USE_CHAT, Caller
from phpclaw_admin.errors import RefusedError
from phpclaw_admin.store.conversations import find_conversation
from phpclaw_admin.store.leases import close_if_abandoned
from phpclaw_admin.store.models import Conversation, SiteRecord
from phpclaw_admin.store.sites import find_site, list_sites

_CONVERSATION_ID = re.compile(r"[0-9A-Z]{26}")


def require_chat(caller: Caller) -> None:
    if not caller.can(USE_CHAT):
        raise RefusedError("forbidden", "Your role does not allow chat or tools.")


def granted_sites(caller: Caller) -> list[SiteRecord]:
    return [record for record in list_sites() if caller.may_use_site(record.name)]


def open_site(caller: Caller, name: str | None) -> SiteRecord:
    """With no name: the caller's only site, or else the default one."""
    if not (name := (name or "").strip().lower()):
        return _default_site(caller)
    # Checked first, so that the answer does not tell whether such a site exists.
    if not caller.may_use_site(name):
        raise RefusedError("forbidden", "You have no access to that site.")
    if record := find_site(name):
        return record
    raise RefusedError("not_found", f"There is no site {name[:60]!r}. {_choices(granted_sites(caller))}")


def open_sites(caller: Caller, name: str | None) -> tuple[str, list[SiteRecord]]:
    """The name as it is stored, and the sites that it stands for. It may be `*`."""
    if (name or "").strip() != EVERY:
        record = open_site(caller, name)
        return record.name, [record]
    if records := granted_sites(caller):
        return EVERY, records
    raise RefusedError("not_configured", _choices(records))


def _default_site(caller: Caller) -> SiteRecord:
    records = granted_sites(caller)
    if not records:
        raise RefusedError("not_configured" if EVERY in caller.sites else "forbidden", _choices(records))
    if default := next((record for record in records if record.is_default or len(records) == 1), None):
        return default
    raise RefusedError("site_required", f"Name a site, or set a default. {_choices(records)}")


def _choices(records: list[SiteRecord]) -> str:
    if not records:
        return "You have no site yet. An administrator adds one on the Sites page, or with: phpclaw site add"
    return f"Your sites are: {', '.join(record.name for record in records)}."


def open_conversation(caller: Caller, conversation_id: str) -> Conversation:
    """To read, rename, stop or delete."""
    require_chat(caller)
    wanted = conversation_id.strip().upper()
    found = find_conversation(caller, wanted) if _CONVERSATION_ID.fullmatch(wanted) else None
    if found is None:
        raise RefusedError("not_found", "There is no such conversation.")
    conversation, is_visible = found
    if not is_visible:
        raise RefusedError("forbidden", "That conversation is not yours.")
    close_if_abandoned(conversation)
    return conversation


def may_continue(caller: Caller, conversation: Conversation) -> bool:
    """Writing in another user's conversation would show its owner what only the writer's role may see."""
    is_consoles = conversation.owner == CONSOLE.id and not caller.site_data_only
    return conversation.owner == caller.id or (is_consoles and caller.can(MANAGE_ALL_CONVERSATIONS))


def open_to_continue(caller: Caller, conversation_id: str) -> Conversation:
    conversation = open_conversation(caller, conversation_id)
    if not may_continue(caller, conversation):
        raise RefusedError("forbidden", "Only its owner can continue that conversation.")
    return conversation
