"""One call to the model: within the budget, streamed, and made again if the conversation is too long."""

import json
from collections.abc import Generator, Iterator
from dataclasses import asdict, dataclass, replace

from phpclaw_admin.agent.compaction import compact, shrink_results
from phpclaw_admin.agent.events import Event, TextChunk
from phpclaw_admin.agent.messages import tokens_in
from phpclaw_admin.agent.stand_ins import Restorer
from phpclaw_admin.agent.state import Run
from phpclaw_admin.net.cancellation import Cancellation
from phpclaw_admin.providers.types import Provider, ProviderError, ProviderNotice, Reply, Request
from phpclaw_admin.tools.results import to_json

_ANSWER_NOW = "No more tool calls are possible. Answer from what you have, and say what is missing."


class BudgetError(Exception):
    """The next call would take the run past its token budget."""


@dataclass
class Asker:
    run: Run
    provider: Provider
    cancellation: Cancellation
    #: 0 for none.
    token_budget: int

    def ask(self) -> Generator[Event, None, Reply]:
        run = self.run
        while True:
            yield from self._check_budget()
            try:
                return (yield from self._stream(self._request()))
            except ProviderError as error:
                if error.kind != "cancelled":
                    yield run.model_event("provider.error", error=str(error), iteration=run.totals.iterations)
                if error.kind != "context_overflow" or run.reply.strip():
                    raise
                compacted = yield from compact(run, self.provider, self.cancellation, keep_tokens=0)
                if not (compacted or shrink_results(run)):
                    raise

    def _check_budget(self) -> Iterator[Event]:
        spent = self.run.totals.usage.total
        if self.token_budget and spent + tokens_in(self.run.transcript.shown) > self.token_budget:
            yield self.run.event("budget.exceeded", tokens_spent=spent, budget=self.token_budget)
            raise BudgetError("Token budget reached for this run.")

    def _request(self) -> Request:
        run = self.run
        *earlier, last = run.transcript.shown
        if run.words_only and last.role == "tool":
            # Some providers refuse a user message after a result, so the note goes inside the result.
            last = replace(last, content=to_json(json.loads(last.content) | {"note": _ANSWER_NOW}))
        return Request(run.system, [*earlier, last], run.tools, not run.words_only, self.cancellation)

    def _stream(self, request: Request) -> Generator[Event, None, Reply]:
        run = self.run
        yield run.model_event(
            "provider.request", history_len=len(request.messages), tool_count=len(run.tools)
        )
        restorer = Restorer(run.transcript.stand_ins)
        try:
            reply = yield from self._receive(request, restorer)
        except ProviderError:
            yield from self._say(restorer.finish())
            raise
        yield from self._say(restorer.finish())
        run.count(reply)
        if not run.reply:
            yield from self._say(restorer.feed(reply.message.content) + restorer.finish())
        usage = asdict(reply.usage)
        yield run.model_event(
            "provider.response", type="tool_use" if reply.message.tool_calls else "text", **usage
        )
        if reply.usage.cache_read_tokens:
            yield run.model_event("provider.cache_hit", **usage)
        return reply

    def _receive(self, request: Request, restorer: Restorer) -> Generator[Event, None, Reply]:
        run, reply = self.run, None
        for item in self.provider.stream(request):
            if isinstance(item, ProviderNotice):
                yield run.model_event(item.event, **{"iteration": run.totals.iterations} | item.context)
            elif isinstance(item, Reply):
                reply = item
            elif self.cancellation.cancelled:
                raise ProviderError("cancelled", "The run was stopped.")
            else:
                yield from self._say(restorer.feed(item.text))
        if reply is None:
            raise ProviderError("unavailable", "The provider's reply ended early. Ask again.")
        return reply

    def _say(self, text: str) -> Iterator[Event]:
        if text:
            self.run.reply += text
            yield TextChunk(text)
