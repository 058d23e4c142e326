"""Ask a person before a call changes anything."""

import hashlib
import json
from collections.abc import Callable, Collection
from dataclasses import asdict, dataclass, field
from enum import Enum

from phpclaw_admin.tools.base import Proposal
from phpclaw_admin.tools.results import JsonObject


@dataclass(frozen=True)
class ApprovalRequest:
    tool: str
    arguments: JsonObject
    proposal: Proposal
    #: It was approved before, but what it would do has changed since. What was unticked then stays so.
    is_repeat: bool = False
    unticked: list[str] = field(default_factory=list)

    @property
    def keys(self) -> list[str]:
        return [item["key"] for item in self.proposal.items]

    @property
    def fingerprint(self) -> str:
        """Differs if the call, or what it would now do, differs."""
        shown = [self.tool, self.arguments, asdict(self.proposal)]
        return hashlib.sha256(json.dumps(shown, sort_keys=True).encode()).hexdigest()


class Decision(Enum):
    APPROVE = "approve"
    DENY = "deny"
    #: The operator allows changes with nobody asked. The call runs, but does not count as approved.
    WAIVE = "waive"
    #: Somebody will be asked: pause the run.
    LATER = "later"


@dataclass(frozen=True)
class AllBut:
    """A yes to a proposal's items, less those with these keys."""

    unticked: frozenset[str]


Answer = Decision | AllBut
Approver = Callable[[ApprovalRequest], Answer]


def yes_to(offered: Collection[str], ticked: Collection[str]) -> Answer:
    """Both are keys of a proposal's items. A yes with none of them ticked is a no."""
    if not (unticked := set(offered).difference(ticked)):
        return Decision.APPROVE
    return Decision.DENY if unticked == set(offered) else AllBut(frozenset(unticked))


def nobody_to_ask(request: ApprovalRequest) -> Decision:
    return Decision.DENY


class ApprovalPendingError(Exception):
    def __init__(self, request: ApprovalRequest) -> None:
        super().__init__(f"{request.tool} awaits approval")
        self.request = request
