"""Ask a person before a call changes anything."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from enum import Enum

from phpclaw_admin.tools.base import Proposal
from phpclaw_admin.tools.results import JsonObject


@dataclass(frozen=True)
class ApprovalRequest:
    tool: str
    arguments: JsonObject
    proposal: Proposal

    @property
    def fingerprint(self) -> str:
        """Differs if the call, or what it would now do, differs."""
        return hashlib.sha256(json.dumps(asdict(self), sort_keys=True).encode()).hexdigest()


class Decision(Enum):
    APPROVE = "approve"
    DENY = "deny"
    #: The operator allows changes with nobody asked. The call runs, but does not count as approved.
    WAIVE = "waive"
    #: Somebody will be asked: pause the run.
    LATER = "later"


Approver = Callable[[ApprovalRequest], Decision]


def nobody_to_ask(request: ApprovalRequest) -> Decision:
    return Decision.DENY


class ApprovalPendingError(Exception):
    def __init__(self, request: ApprovalRequest) -> None:
        super().__init__(f"{request.tool} awaits approval")
        self.request = request
