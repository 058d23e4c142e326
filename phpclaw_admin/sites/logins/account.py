"""A site's own user, once their credential has been accepted."""

from collections.abc import Set
from dataclasses import dataclass


@dataclass(frozen=True)
class SiteAccount:
    id: int
    name: str
    #: WordPress's capabilities, or those Joomla actions that the console asks about.
    permissions: Set[str]
    #: A network's super admin, or a Joomla Super User.
    unrestricted: bool = False

    def may(self, permission: str) -> bool:
        return self.unrestricted or permission in self.permissions
