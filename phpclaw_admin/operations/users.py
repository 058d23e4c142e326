"""Removing a user, which reaches beyond the store."""

from dataclasses import replace

from phpclaw_admin.caller import EVERY
from phpclaw_admin.chat.memory import memory_for
from phpclaw_admin.store.models import User
from phpclaw_admin.store.sites import list_sites
from phpclaw_admin.store.users import caller_for, delete_user


def remove_user(user: User) -> None:
    """Delete the account, and then its memory on every site, granted now or not."""
    former = replace(caller_for(user), sites=frozenset({EVERY}))
    memories = [memory_for(former, site.name) for site in list_sites()]
    delete_user(user)
    for memory in memories:
        memory.flush()
