import pytest

from phpclaw_admin.providers import probe
from phpclaw_admin.providers.outcomes import Watched
from phpclaw_admin.providers.types import ProviderError
from tests.support.model_server import DOOR, HANG, Call, Error, door_code
from tests.support.provider_calls import MemoryState, provider


@pytest.fixture
def model(model_server):
    return Watched(provider("custom", model_server.url), MemoryState(), "key")


def test_it_is_a_streamed_turn_with_a_call_and_its_result(model_server, model):
    model_server.script(DOOR, door_code)
    answer = probe.check_connection(model)
    first, second = model_server.requests
    assert (first["stream"], second["stream"], first["tools"]) == (True, True, second["tools"])
    assert [message["role"] for message in second["messages"]] == ["system", "user", "assistant", "tool"]
    assert (answer, model.last_call().error) == (door_code(second), None)


@pytest.mark.parametrize(
    ("script", "step", "cause"),
    [
        ([Error(401)], "1 of 3, the first reply", "rejected the API key"),
        ([Error(503)], "1 of 3, the first reply", "HTTP 503"),
        ([" "], "1 of 3, the first reply", "empty reply"),
        (["OK"], "2 of 3, the tool call", "without calling the tool"),
        ([Call(DOOR.name, '{"door":')], "2 of 3, the tool call", "malformed"),
        ([Call("open_door")], "2 of 3, the tool call", "malformed"),
        ([DOOR, Error(400, "Missing signature")], "3 of 3, the answer", "Missing signature"),
        ([DOOR, "The code is 123."], "3 of 3, the answer", "did not repeat"),
        ([DOOR, HANG], "3 of 3, the answer", "no answer within"),
    ],
)
def test_it_names_the_step_that_failed(model_server, model, monkeypatch, script, step, cause):
    if HANG in script:
        monkeypatch.setattr(probe, "DEADLINE_SECONDS", 2)
    model_server.script(*script)
    with pytest.raises(ProviderError, match=f"^Step {step}.*{cause}") as raised:
        probe.check_connection(model)
    assert (model.last_call().error, len(model_server.requests)) == (str(raised.value), len(script))
