import os

import pytest

from tests.support.provider_calls import FORMATS, QUESTION, ask, provider, results_for

pytestmark = [pytest.mark.real_model, pytest.mark.timeout(1200)]


@pytest.mark.parametrize("slug", FORMATS)
def test_each_adapter_finishes_a_tool_calling_turn(slug):
    host = os.environ.get("PHPCLAW_TEST_OLLAMA") or pytest.skip("PHPCLAW_TEST_OLLAMA is not set")
    name = os.environ.get("PHPCLAW_TEST_MODEL", "smollm2")
    model = provider(slug, f"http://{host}/v1", model=name, deadline=600)

    first = ask(model)
    assert [call.name for call in first.message.tool_calls] == ["wc_get_customer"]
    assert first.usage.input_tokens > 0 < first.usage.output_tokens

    results = results_for(first.message, '{"orders":3,"total_spent":"€84.50"}')
    second = ask(model, QUESTION, first.message, *results)
    print(slug, first.message.tool_calls, second.message.content, second.usage)
    assert second.message.content.strip()
