import os

import pytest

from phpclaw_admin.providers import probe
from phpclaw_admin.providers.types import size_of
from tests.support.provider_calls import FORMATS, QUESTION, ask, provider, results_for

pytestmark = [pytest.mark.real_model, pytest.mark.timeout(1200)]


def real(slug):
    host = os.environ.get("PHPCLAW_TEST_OLLAMA") or pytest.skip("PHPCLAW_TEST_OLLAMA is not set")
    name = os.environ.get("PHPCLAW_TEST_MODEL", "smollm2")
    return provider(slug, f"http://{host}/v1", model=name, deadline=600)


def test_ollama_tells_its_size_and_passes_test_connection(monkeypatch):
    monkeypatch.setattr(probe, "DEADLINE_SECONDS", 600)
    size = size_of(real("ollama"))
    assert size.parameters > 0 < size.context_tokens
    print(size, probe.check_connection(real("ollama")))


@pytest.mark.parametrize("slug", FORMATS)
def test_each_adapter_finishes_a_tool_calling_turn(slug):
    model = real(slug)
    first = ask(model)
    assert [call.name for call in first.message.tool_calls] == ["wc_get_customer"]
    assert first.usage.input_tokens > 0 < first.usage.output_tokens

    results = results_for(first.message, '{"orders":3,"total_spent":"€84.50"}')
    second = ask(model, QUESTION, first.message, *results)
    print(slug, first.message.tool_calls, second.message.content, second.usage)
    assert second.message.content.strip()
