"""What the API takes and gives. The OpenAPI description is derived from these."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, NonNegativeInt, StringConstraints

from phpclaw_admin.agent.guards import MAX_MESSAGE_CHARACTERS
from phpclaw_admin.sites.spec import Kind

CONVERSATION_ID = "^[0-9A-Z]{26}$"
SITE = "A site's name, or `*` for all of yours. Left out, it is the default site."
_Word = Annotated[str, StringConstraints(strip_whitespace=True)]
_Unverified = Annotated[list[str], Field(description="Figures in the text that no tool result bears out.")]


def _message_rules(schema: dict[str, Any]) -> None:
    """The turn checks these, since each route words the refusal its own way."""
    rules = {"type": "string", "minLength": 1, "maxLength": MAX_MESSAGE_CHARACTERS}
    schema["properties"]["message"] = rules | {"examples": ["What have we published this week?"]}
    schema["required"] = ["message"]


class PhpClawQuestion(BaseModel, json_schema_extra=_message_rules):
    message: str | None = None
    conversation_id: _Word | None = Field(None, description="To continue: 26 capital letters and digits.")


class Question(PhpClawQuestion):
    site: _Word | None = Field(None, description=SITE)


class ConversationQuery(BaseModel):
    search: str = Field("", description="Words that its title, questions or replies hold.")
    everyone: bool = Field(False, description="Other users' too, if the caller manages them.")
    limit: int = Field(50, ge=1, le=200)
    offset: int = Field(0, ge=0, le=1_000_000)


class Note(BaseModel):
    code: str
    message: str


class ToolCall(BaseModel):
    tool_name: str
    tool_input: dict[str, Any]
    tool_result: str = Field(description="An Envelope, as JSON.")


class WordPressReply(BaseModel):
    text: str
    provider: str
    model: str
    tokens: NonNegativeInt = Field(description="Input and output, for the whole run.")
    iterations: NonNegativeInt
    conversation_id: str


class PhpClawReply(WordPressReply):
    tool_calls: list[ToolCall]


class Reply(PhpClawReply):
    unverified_figures: _Unverified
    notices: list[Note]


class JoomlaReply(BaseModel):
    success: Literal[True]
    data: PhpClawReply


class Envelope(BaseModel):
    success: bool
    data: dict[str, Any] | None = Field(description="For `*`, `sites` maps each site to its own Envelope.")
    meta: dict[str, Any]
    warnings: list[Note]
    error: Note | None = None


class Site(BaseModel):
    name: str
    kind: Kind
    title: str
    default: bool


class Sites(BaseModel):
    sites: list[Site]


class Tool(BaseModel):
    name: str
    description: str
    parameters: dict[str, Any]
    read_only: bool


class Tools(BaseModel):
    tools: list[Tool]


class Summary(BaseModel):
    id: str
    title: str
    site: str
    owner: str
    created_at: datetime
    updated_at: datetime


class Conversations(BaseModel):
    conversations: list[Summary]
    has_more: bool


class Message(BaseModel):
    role: str = Field(json_schema_extra={"enum": ["user", "assistant", "tool", "error"]})
    content: str
    created_at: datetime
    tool_name: str = ""
    tool_input: dict[str, Any] = {}
    unverified_figures: _Unverified = []
    stopped: bool = False


class Conversation(Summary):
    messages: list[Message]


class Error(Note):
    data: dict[str, Any] = Field(description="Its `status`; for a bad field also `params` and `details`.")


class JoomlaError(BaseModel):
    success: Literal[False]
    data: dict[Literal["message"], str]
