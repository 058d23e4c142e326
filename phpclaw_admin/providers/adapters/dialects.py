"""Where each hosted provider departs from plain Chat Completions."""

from dataclasses import replace
from typing import Any

from phpclaw_admin.providers.adapters.base import Json
from phpclaw_admin.providers.adapters.chat import ChatCompletions
from phpclaw_admin.providers.adapters.replay import ReplayRules
from phpclaw_admin.providers.types import Message, ToolSpec


class Groq(ChatCompletions):
    history_rules = ReplayRules()
    # The cap counts toward tokens per minute, of which a free account has 8,000.
    default_output_tokens = 2048
    cap_field = "max_completion_tokens"
    # A model may call a tool that the prompt only names.
    options = {"disable_tool_validation": True}

    def encode_tool(self, tool: ToolSpec) -> Json:
        return super().encode_tool(replace(tool, parameters=_with_nulls(tool.parameters)))


class Mistral(ChatCompletions):
    history_rules = ReplayRules(id_pattern=r"[A-Za-z0-9]{9}", user_may_follow_tool=False)
    # `stream_options` is refused, and usage comes unasked.
    options = {}
    names_tool_results = True


class DeepSeek(ChatCompletions):
    history_rules = ReplayRules()
    # When it thinks, it wants the reasoning behind every earlier call, which a stored history lacks.
    options = ChatCompletions.options | {"thinking": {"type": "disabled"}}


class Gemini(ChatCompletions):
    history_rules = ReplayRules()
    default_output_tokens = 8192
    names_tool_results = True

    def encode_message(self, message: Message) -> Json:
        encoded = super().encode_message(message)
        calls = encoded.get("tool_calls", [])
        # Gemini signs only the first of parallel calls, so no signature at all means another author.
        if not any("extra_content" in call for call in calls):
            for call in calls:
                call["extra_content"] = {"google": {"thought_signature": "skip_thought_signature_validator"}}
        return encoded

    def encode_tool(self, tool: ToolSpec) -> Json:
        return super().encode_tool(replace(tool, parameters=_openapi_subset(tool.parameters)))

    def model_ids(self, listing: Json) -> list[str]:
        return [model.removeprefix("models/") for model in super().model_ids(listing)]


def _with_nulls(schema: Json) -> Json:
    """Groq holds a call to its schema, and its models write null for an option that they do not want."""
    properties = {}
    for name, each in schema.get("properties", {}).items():
        inner = _with_nulls(each) if isinstance(each, dict) else each
        properties[name] = inner if name in schema.get("required", ()) else _or_null(inner)
    return schema | {"properties": properties} if properties else schema


def _or_null(schema: Any) -> Any:
    if not isinstance(schema, dict) or schema.keys() & {"anyOf", "oneOf", "const", "$ref"}:
        return {"anyOf": [schema, {"type": "null"}]}
    widened = dict(schema)
    for key, null in (("type", "null"), ("enum", None)):
        if (allowed := schema.get(key)) is not None:
            allowed = allowed if isinstance(allowed, list) else [allowed]
            widened[key] = allowed if null in allowed else [*allowed, null]
    return widened


def _openapi_subset(schema: Any) -> Any:
    """Gemini knows no `oneOf`, `const` or list of types. The toolbox still checks the full schema."""
    if not isinstance(schema, dict):
        return schema
    subset = {key: value for key, value in schema.items() if key not in ("$schema", "additionalProperties")}
    if "const" in subset:
        subset["enum"] = [subset.pop("const")]
    if isinstance(subset.get("type"), list):
        subset["type"] = next((name for name in subset["type"] if name != "null"), "string")
    if choices := subset.pop("oneOf", None) or subset.get("anyOf"):
        subset["anyOf"] = [_openapi_subset(choice) for choice in choices]
    if "items" in subset:
        subset["items"] = _openapi_subset(subset["items"])
    if "properties" in subset:
        subset["properties"] = {name: _openapi_subset(value) for name, value in subset["properties"].items()}
    return subset
