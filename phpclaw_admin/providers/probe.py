"""Test Connection."""

from phpclaw_admin.providers.types import Message, Provider, Reply, Request

_PROMPT = "Reply with the one word OK."


def check_connection(provider: Provider) -> str:
    """Send one short prompt and return the model's answer, or raise `ProviderError`.

    Pass the provider itself, not its chain: a retry, a cached reply or a fallback would hide the fault.
    """
    items = provider.stream(Request(system="", messages=[Message("user", _PROMPT)]))
    return "".join(item.message.content for item in items if isinstance(item, Reply)).strip()
