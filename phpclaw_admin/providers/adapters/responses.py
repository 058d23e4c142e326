"""OpenAI's Responses format. Its newer models refuse tools on Chat Completions."""

from phpclaw_admin.providers.adapters.base import EventStreamAdapter, Json, checked
from phpclaw_admin.providers.adapters.draft import FILTERED, MODEL_FAILED, Draft, ReportedError, count
from phpclaw_admin.providers.adapters.replay import ReplayRules, arguments_text, tidy, with_calls
from phpclaw_admin.providers.types import Message, Request, Usage

_MODELS_THAT_DO_NOT_REASON = ("gpt-3", "gpt-4", "ft:gpt-3", "ft:gpt-4")


class Responses(EventStreamAdapter):
    chat_path = "/responses"
    default_output_tokens = 8192

    def encode(self, request: Request) -> Json:
        history = tidy(request.messages, ReplayRules())
        body: Json = {
            "model": self.model,
            "input": [item for message in history for item in self._items(message)],
            "max_output_tokens": self.output_tokens,
            "stream": True,
            # By default OpenAI would keep the site's data for 30 days or more.
            "store": False,
        }
        if request.system:
            body["instructions"] = request.system
        if not self.model.startswith(_MODELS_THAT_DO_NOT_REASON):
            body["include"] = ["reasoning.encrypted_content"]
        if request.tools:
            body["tools"] = [{"type": "function", "strict": False, **vars(tool)} for tool in request.tools]
            if not request.allow_tool_calls:
                body["tool_choice"] = "none"
        return body

    def _items(self, message: Message) -> list[Json]:
        if message.role == "tool":
            return [
                {"type": "function_call_output", "call_id": message.tool_call_id, "output": message.content}
            ]
        calls = [
            {
                "type": "function_call",
                "call_id": call.id,
                "name": call.name,
                "arguments": arguments_text(call),
            }
            for call in message.tool_calls
        ]
        received = self.replay_of(message)
        # With nothing stored, a reasoning item can go back only if it carries its own content.
        if received and all(
            item.get("encrypted_content") for item in received if item["type"] == "reasoning"
        ):
            return with_calls(received, calls, "function_call")
        text = [{"role": message.role, "content": message.content}] if message.content.strip() else []
        return [*text, *calls]

    def read_whole(self, body: Json, draft: Draft) -> None:
        self._read_ending(body, body["output"], draft)

    def read_event(self, event: Json, draft: Draft) -> None:
        match event.get("type"):
            case "response.output_text.delta" | "response.refusal.delta":
                draft.add_text(event["delta"])
            case "response.output_item.done":
                _read_item(event["item"], draft)
            case "response.completed" | "response.incomplete" as ending:
                response = {"status": ending.removeprefix("response."), **event["response"]}
                self._read_ending(response, [] if draft.replay else response.get("output") or [], draft)
            case "response.failed":
                checked(event["response"])
                raise ReportedError(MODEL_FAILED)

    def _read_ending(self, response: Json, unread_items: list[Json], draft: Draft) -> None:
        for item in unread_items:
            _read_item(item, draft)
        if not draft.text:
            for item in draft.replay:
                for part in item["content"] if item["type"] == "message" else ():
                    draft.add_text(part.get("text") or part.get("refusal"))
        usage = response.get("usage") or {}
        details = usage.get("input_tokens_details")
        draft.usage = Usage(
            count(usage, "input_tokens"),
            count(usage, "output_tokens"),
            count(details, "cached_tokens"),
            count(details, "cache_write_tokens"),
        )
        if (response.get("incomplete_details") or {}).get("reason") == "content_filter":
            draft.declined = FILTERED
        else:
            draft.truncated = response.get("status") == "incomplete"
        draft.ended = True


def _read_item(item: Json, draft: Draft) -> None:
    if item["type"] == "function_call":
        draft.add_call(item.get("call_id"), item.get("name"), item.get("arguments"))
    draft.replay.append(item)
