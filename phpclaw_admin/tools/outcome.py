"""What a finished call leaves behind."""

from dataclasses import dataclass, field
from datetime import datetime

from phpclaw_admin.tools.envelope import JsonObject


@dataclass(frozen=True)
class Evidence:
    """How one site's answer came about. It is for the card, and is never sent to a model."""

    site: str
    #: ISO 8601, in UTC.
    ran_at: str
    queries: list[str] = field(default_factory=list)
    definitions: list[str] = field(default_factory=list)
    #: A row's absolute address in the site's own admin, with `{column}` placeholders.
    admin_link: str | None = None


@dataclass(frozen=True)
class Outcome:
    envelope: JsonObject
    evidence: list[Evidence] = field(default_factory=list)

    @property
    def success(self) -> bool:
        return bool(self.envelope["success"])

    @property
    def error_code(self) -> str | None:
        return None if self.success else str(self.envelope["error"]["code"])


@dataclass(frozen=True)
class AuditEntry:
    site: str
    tool: str
    arguments: JsonObject
    started_at: datetime
    duration_ms: int
    #: "ok", or the error's code.
    status: str
    #: The call returned personal data.
    personal: bool = False
