"""The OpenAPI description. It is the same for everyone, and so says nothing of any site."""

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from phpclaw_admin import __version__
from phpclaw_admin.api import models
from phpclaw_admin.api.incoming import CSRF_HEADER
from phpclaw_admin.tools.results import JsonObject

TEXT: JsonObject = {"type": "string"}
OBJECT: JsonObject = {"type": "object"}
SITE = TEXT | {"description": models.SITE}
_MEANINGS = {
    400: "The body or a parameter is not valid, or no site was named and there is no default.",
    401: "The credential is missing, wrong or revoked.",
    403: "The caller's role does not allow it, or the site or conversation is not theirs.",
    404: "There is no such site, conversation or tool.",
    409: "The conversation's previous reply is still being written.",
    413: "The body is over 1 MiB.",
    422: "A guard blocked the message, the token budget was reached, or the tool refused its arguments.",
    429: "A rate limit was reached, or there were too many failed credentials.",
    500: "The provider, the site or the console failed.",
    503: "No provider is set up, or the site or the console's storage is not available.",
}
_READING = (400, 401, 403, 404, 429, 500, 503)
_STREAM = "text/event-stream"
_SECURITY = {
    "token": {"type": "http", "scheme": "bearer", "description": "A console token, or a Joomla API token."},
    "basic": {
        "type": "http",
        "scheme": "basic",
        "description": "A console user and their token, or a WordPress user and an application password.",
    },
    "joomla": {"type": "apiKey", "in": "header", "name": "X-Joomla-Token"},
    "session": {
        "type": "apiKey",
        "in": "cookie",
        "name": "phpclaw_session",
        "description": f"POST and DELETE also need the {CSRF_HEADER} header.",
    },
}


def describe(prefix: str) -> JsonObject:
    """`prefix` is the path under which the console is served."""
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "phpClaw Admin",
            "version": __version__,
            "description": "Ask WordPress, WooCommerce and Joomla sites, or run a tool with no model.",
        },
        "servers": [{"url": prefix or "/"}],
        "security": [{name: []} for name in _SECURITY],
        "paths": _chat_paths() | _tool_paths() | _conversation_paths(),
        "components": {"schemas": _schemas(), "securitySchemes": _SECURITY},
    }


def ref(name: str) -> JsonObject:
    return {"$ref": f"#/components/schemas/{name}"}


def _schemas() -> JsonObject:
    own = (each for each in vars(models).values() if isinstance(each, type) and BaseModel in each.__mro__[1:])
    _, found = models_json_schema([(each, "validation") for each in own], ref_template=ref("{model}")["$ref"])
    return dict(found["$defs"], Event=_events("Reply"), PhpClawEvent=_events("PhpClawReply"))


def _events(reply: str) -> JsonObject:
    def record(**fields: JsonObject) -> JsonObject:
        return OBJECT | {"required": list(fields), "properties": fields}

    data_by_name = {
        "tool_before": record(tool_name=TEXT, tool_input=OBJECT),
        "tool_after": ref("ToolCall"),
        "chunk": record(text=TEXT | {"minLength": 1}),
        "done": {"allOf": [ref(reply), record(title=TEXT, is_new={"type": "boolean"})]},
        "error": record(message=TEXT),
    }
    as_json = TEXT | {"contentMediaType": "application/json"}
    events = [
        record(event={"const": name}, data=as_json | {"contentSchema": data})
        for name, data in data_by_name.items()
    ]
    return {"description": "One Server-Sent Event. `done` or `error` ends the stream.", "oneOf": events}


def _chat_paths() -> JsonObject:
    wordpress, joomla = _json(ref("Error")), _json(ref("JoomlaError"))
    our_events, events = ({_STREAM: {"schema": ref(name)}} for name in ("Event", "PhpClawEvent"))
    routes = {
        "/api/v1/chat": ("chat", _json(ref("Reply")), wordpress),
        "/api/v1/chat/stream": ("chat_stream", our_events, wordpress | our_events),
        "/wp-json/phpclaw/send": ("wordpress_send", _json(ref("WordPressReply")), wordpress),
        "/wp-json/phpclaw/chat/stream": ("wordpress_stream", events, wordpress | events),
        "/api/index.php/v1/phpclaw/chat": ("joomla_chat", _json(ref("JoomlaReply")), joomla),
        "/api/index.php/v1/phpclaw/chat/stream": ("joomla_stream", events, joomla | events),
    }
    paths = {}
    for path, (name, reply, error) in routes.items():
        is_ours, streams = path.startswith("/api/v1"), _STREAM in reply
        question = {"schema": ref("Question" if is_ours else "PhpClawQuestion")}
        operation = {
            "operationId": name,
            "summary": "Ask a question" + (", and stream the reply" if streams else ""),
            "requestBody": {
                "required": True,
                "content": {"application/json": question, "application/x-www-form-urlencoded": question},
            },
            "responses": _responses("The reply.", reply, error, tuple(_MEANINGS)),
        }
        as_in_phpclaw = {"description": "As in phpClaw, for the default site. Under /s/NAME/, for that site."}
        paths[path] = {"post": operation if is_ours else operation | as_in_phpclaw}
    return paths


def _tool_paths() -> JsonObject:
    either = _json({"anyOf": [ref("Envelope"), ref("Error")]})
    run = {
        "operationId": "run_tool",
        "summary": "Run one tool, with no model",
        "description": "A tool's own refusal is an Envelope too. An Error means that no tool was reached.",
        "parameters": [_in_path("name", TEXT | {"examples": ["site_health"]}), _in_query("site", SITE)],
        "requestBody": {
            "description": "The tool's arguments.",
            "content": _json(OBJECT | {"examples": [{}]}),
        },
        "responses": _responses("The result.", _json(ref("Envelope")), either, (*_READING, 413, 422)),
    }
    itself: JsonObject = _reading("openapi", "This description", OBJECT) | {"security": [], "parameters": []}
    return {
        "/api/v1/sites": {"get": _reading("list_sites", "The caller's sites", ref("Sites"))},
        "/api/v1/tools": {"get": _reading("list_tools", "The tools that the caller may run", ref("Tools"))},
        "/api/v1/tools/{name}": {"post": run},
        "/api/v1/openapi.json": {"get": itself},
    }


def _conversation_paths() -> JsonObject:
    listing = _reading(
        "list_conversations",
        "The caller's conversations, most recently used first",
        ref("Conversations"),
        *(_in_query(*field) for field in models.ConversationQuery.model_json_schema()["properties"].items()),
    )
    its_id = _in_path("id", TEXT | {"pattern": models.CONVERSATION_ID})
    read = _reading("get_conversation", "A conversation with its messages", ref("Conversation"), its_id)
    refusals = {status: response for status, response in read["responses"].items() if status != "200"}
    delete = read | {
        "operationId": "delete_conversation",
        "summary": "Delete a conversation",
        "responses": {"204": {"description": "It is deleted."}, **refusals},
    }
    return {
        "/api/v1/conversations": {"get": listing},
        "/api/v1/conversations/{id}": {"get": read, "delete": delete},
    }


def _reading(name: str, summary: str, schema: JsonObject, *parameters: JsonObject) -> JsonObject:
    return {
        "operationId": name,
        "summary": summary,
        "parameters": [*parameters, _in_query("site", SITE)],
        "responses": _responses(f"{summary}.", _json(schema), _json(ref("Error")), _READING),
    }


def _responses(meaning: str, success: JsonObject, error: JsonObject, statuses: tuple[int, ...]) -> JsonObject:
    failures = {
        str(status): {"description": _MEANINGS[status], "content": error} for status in sorted(statuses)
    }
    return {"200": {"description": meaning, "content": success}, **failures}


def _json(schema: JsonObject) -> JsonObject:
    return {"application/json": {"schema": schema}}


def _in_query(name: str, schema: JsonObject) -> JsonObject:
    return {"name": name, "in": "query", "schema": schema}


def _in_path(name: str, schema: JsonObject) -> JsonObject:
    return {"name": name, "in": "path", "required": True, "schema": schema}
