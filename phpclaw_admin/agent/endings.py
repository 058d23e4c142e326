"""However a run's steps end, close its stream with exactly one `Ending`."""

import logging
import time
from collections.abc import Generator, Iterator
from dataclasses import replace

from phpclaw_admin.agent.events import Ending, Event, Failed, FailureCode, Finished
from phpclaw_admin.agent.model_call import BudgetError
from phpclaw_admin.agent.proof import check_figures
from phpclaw_admin.agent.state import Run
from phpclaw_admin.providers.types import ProviderError
from phpclaw_admin.sites.errors import SiteError

logger = logging.getLogger(__name__)

Steps = Generator[Event, None, Ending]


def run_to_end(run: Run, steps: Steps) -> Iterator[Event]:
    started = time.perf_counter()
    try:
        ending = yield from steps
    except Exception as error:
        ending = _ending_for(error, run)
        if isinstance(ending, Failed):
            details = {"message": run.text, "error": ending.message, "class": type(error).__name__}
            yield run.event("agent.error", **details)
    if isinstance(ending, Finished | Failed):
        text = ending.text if isinstance(ending, Finished) else run.reply
        ending = replace(ending, figures=check_figures(text, run.conversation))
    yield from _closing_events(run, ending, round((time.perf_counter() - started) * 1000))
    yield ending


def _ending_for(error: Exception, run: Run) -> Ending:
    code: FailureCode
    match error:
        case ProviderError(kind="cancelled"):
            return Finished(run.reply, run.totals, stopped=True)
        case ProviderError(kind="not_configured" | "rate_limited" as kind):
            code = kind
        case ProviderError():
            code = "provider"
        case BudgetError():
            code = "budget_exceeded"
        case SiteError():
            code = "site_unavailable"
        case _:
            logger.error("The run failed", exc_info=error, extra={"run_id": run.run_id})
            return Failed("error", "Something went wrong; the server's log has details.", run.totals, error)
    return Failed(code, str(error), run.totals)


def _closing_events(run: Run, ending: Ending, duration_ms: int) -> Iterator[Event]:
    if isinstance(ending, Failed) and ending.code != "guard":
        yield run.model_event("stream.abort", error=ending.message)
    if not isinstance(ending, Finished):
        return
    if ending.stopped:
        yield run.event("run.cancelled", reason="stopped")
    totals = run.totals
    yield run.model_event("stream.end", message=run.text, duration_ms=duration_ms, chars=len(ending.text))
    yield run.model_event(
        "agent.after",
        message=run.text,
        text=ending.text,
        iterations=totals.iterations,
        duration_ms=duration_ms,
        tools_called=list(totals.tools_called),
        cache_read_tokens=totals.usage.cache_read_tokens,
        cache_write_tokens=totals.usage.cache_write_tokens,
    )
