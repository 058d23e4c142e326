"""Test Connection."""

from phpclaw_admin.providers.outcomes import EMPTY_REPLY, Watched
from phpclaw_admin.providers.types import Message, Provider, ProviderError, Reply, Request
from phpclaw_admin.tools.fanout import fan_out

DEADLINE_SECONDS = 15.0
_PROMPT = "Reply with the one word OK."


def check_connection(provider: Provider) -> str:
    """Send one short prompt and return the model's answer, or raise `ProviderError`.

    Pass the provider itself, not its chain: a retry, a cached reply or a fallback would hide the fault.
    """
    request = Request(system="", messages=[Message("user", _PROMPT)])

    def ask() -> str | ProviderError:
        try:
            replies = [item for item in provider.stream(request) if isinstance(item, Reply)]
        except ProviderError as error:
            return error
        answer = "".join(reply.message.content for reply in replies).strip()
        return answer or ProviderError("unavailable", EMPTY_REPLY)

    # On a thread, as an extension's provider need not heed the cancellation.
    outcome = fan_out({"test": ask}, DEADLINE_SECONDS)["test"]
    request.cancellation.cancel()
    if isinstance(outcome, str):
        return outcome
    error = outcome or ProviderError("unavailable", f"No answer within {DEADLINE_SECONDS:g} seconds.")
    if isinstance(provider, Watched):
        provider.remember(str(error))
    raise error
