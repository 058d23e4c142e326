"""The JSON Schemas of what the API takes and gives."""

from phpclaw_admin.agent.guards import MAX_MESSAGE_CHARACTERS
from phpclaw_admin.tools.results import JsonObject


def ref(name: str) -> JsonObject:
    return {"$ref": f"#/components/schemas/{name}"}


def typed(kind: str | list[str], description: str = "", **rules: object) -> JsonObject:
    return {"type": kind, **({"description": description} if description else {}), **rules}


def list_of(items: JsonObject, description: str = "") -> JsonObject:
    return typed("array", description, items=items)


def record(optional: JsonObject | None = None, /, **required: JsonObject) -> JsonObject:
    return typed("object", required=list(required), properties=required | (optional or {}))


TEXT, COUNT, FLAG, OBJECT = typed("string"), typed("integer", minimum=0), typed("boolean"), typed("object")
MOMENT = typed("string", format="date-time")
SITE = typed("string", "A site's name, or `*` for all of yours. Left out, it is the default site.")
_UNVERIFIED = list_of(TEXT, "Amounts and counts in the text that no tool result of the conversation holds.")
_NOTE = record(code=TEXT, message=TEXT)
_MESSAGE = typed(
    "string", minLength=1, maxLength=MAX_MESSAGE_CHARACTERS, examples=["What have we published this week?"]
)
_CONTINUES = typed(["string", "null"], "The conversation to continue: 26 capital letters and digits.")
_REPLY = {
    "text": TEXT,
    "provider": TEXT,
    "model": TEXT,
    "tokens": COUNT | {"description": "Input and output, for the whole run."},
    "iterations": COUNT,
    "conversation_id": TEXT,
}
_CONVERSATION = {
    "id": TEXT,
    "title": TEXT,
    "site": TEXT,
    "owner": TEXT,
    "created_at": MOMENT,
    "updated_at": MOMENT,
}

_CALLS = {"tool_calls": list_of(ref("ToolCall"))}
_PROOF = {"unverified_figures": _UNVERIFIED, "notices": list_of(_NOTE)}


def _events(**own_fields: JsonObject) -> JsonObject:
    data_by_name = {
        "tool_before": record(tool_name=TEXT, tool_input=OBJECT),
        "tool_after": ref("ToolCall"),
        "chunk": record(text=typed("string", minLength=1)),
        "done": record(**_REPLY, **_CALLS, **own_fields, title=TEXT, is_new=FLAG),
        "error": record(message=TEXT),
    }
    events = [
        record(
            event={"const": name},
            data=typed("string", contentMediaType="application/json", contentSchema=data),
        )
        for name, data in data_by_name.items()
    ]
    return {"description": "One Server-Sent Event. `done` or `error` ends the stream.", "oneOf": events}


SCHEMAS = {
    "Event": _events(**_PROOF),
    "PhpClawEvent": _events(),
    "Question": record(
        {"conversation_id": _CONTINUES, "site": SITE | {"type": ["string", "null"]}}, message=_MESSAGE
    ),
    "PhpClawQuestion": record({"conversation_id": _CONTINUES}, message=_MESSAGE),
    "ToolCall": record(
        tool_name=TEXT, tool_input=OBJECT, tool_result=typed("string", "An Envelope, as JSON.")
    ),
    "Reply": record(**_REPLY, **_CALLS, **_PROOF),
    "WordPressReply": record(**_REPLY),
    "JoomlaReply": record(success={"const": True}, data=record(**_REPLY, **_CALLS)),
    "Envelope": record(
        {"error": _NOTE},
        success=FLAG,
        data=typed(["object", "null"], "For `*`, its `sites` maps each site's name to that site's Envelope."),
        meta=OBJECT,
        warnings=list_of(_NOTE),
    ),
    "Sites": record(
        sites=list_of(record(name=TEXT, kind={"enum": ["wordpress", "joomla"]}, title=TEXT, default=FLAG))
    ),
    "Tools": record(tools=list_of(record(name=TEXT, description=TEXT, parameters=OBJECT, read_only=FLAG))),
    "Conversations": record(conversations=list_of(record(**_CONVERSATION)), has_more=FLAG),
    "Message": record(
        {"tool_name": TEXT, "tool_input": OBJECT, "unverified_figures": _UNVERIFIED, "stopped": FLAG},
        role={"enum": ["user", "assistant", "tool", "error"]},
        content=TEXT,
        created_at=MOMENT,
    ),
    "Conversation": record(**_CONVERSATION, messages=list_of(ref("Message"))),
    "Error": record(code=TEXT, message=TEXT, data=record({"params": {}, "details": OBJECT}, status=COUNT)),
    "JoomlaError": record(success={"const": False}, data=record(message=TEXT)),
}
