"""Who is asking, and what their role allows."""

from collections.abc import Callable
from dataclasses import dataclass, field

USE_CHAT = "phpclaw_use_chat"
USE_ADMIN_CHAT = "phpclaw_use_admin_chat"
MANAGE_ALL_CONVERSATIONS = "phpclaw_manage_all_conversations"
READ_UNPUBLISHED = "phpclaw_read_unpublished"
READ_PERSONAL_DATA = "phpclaw_read_personal_data"
APPROVE_CHANGES = "phpclaw_approve_changes"

CAPABILITIES = (
    USE_CHAT,
    USE_ADMIN_CHAT,
    MANAGE_ALL_CONVERSATIONS,
    READ_UNPUBLISHED,
    READ_PERSONAL_DATA,
    APPROVE_CHANGES,
)
TOOL_GROUPS = ("content", "nav", "shop", "admin", "system", "builder", "edit")
#: In a role's groups or a user's sites: every one, including those added later.
EVERY = "*"


@dataclass(frozen=True)
class Caller:
    #: The owner of what this caller makes: `console`, `user:ID` or `site:SITE_ID:USER_ID`.
    id: str
    name: str
    capabilities: frozenset[str]
    tool_groups: frozenset[str]
    sites: frozenset[str]
    #: A site's own user may read that site, but never reach this machine's files, shell or network.
    site_data_only: bool = False
    #: Checks the credential that they came with again: who it stands for now, or None if it was withdrawn.
    recheck: Callable[[], "Caller | None"] | None = field(default=None, compare=False, repr=False)

    def can(self, capability: str) -> bool:
        return capability in self.capabilities

    def may_use_site(self, name: str) -> bool:
        return EVERY in self.sites or name in self.sites

    @property
    def manages_console(self) -> bool:
        return self.can(USE_ADMIN_CHAT) and EVERY in self.sites


CONSOLE = Caller("console", "console", frozenset(CAPABILITIES), frozenset({EVERY}), frozenset({EVERY}))
