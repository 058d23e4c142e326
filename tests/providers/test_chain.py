import threading

import pytest

from phpclaw_admin.net.cancellation import Cancellation
from phpclaw_admin.providers.chain import build_chain
from phpclaw_admin.providers.types import Message, ProviderNotice, Usage
from tests.support.model_server import CUT, HANG, Call, Error, ModelServer
from tests.support.provider_calls import MemoryState, ask, failure, provider, request


class Unhurried(Cancellation):
    """Notes each pause without taking it."""

    def __init__(self):
        super().__init__()
        self.pauses = []

    def sleep(self, seconds):
        self.pauses.append(seconds)


@pytest.fixture
def clock():
    return Unhurried()


@pytest.fixture
def state():
    return MemoryState()


@pytest.fixture
def chain(model_server, state):
    def build(server=model_server, model="main", deadline=20, **options):
        defaults = {"fallback": None, "rate_limit_rpm": 0, "cache_ttl": None, "cache_scope": "shop/manager"}
        primary = provider("custom", server.url, model=model, deadline=deadline)
        return build_chain(primary, state=state, rate_limit_key="shop", **defaults | options)

    return build


@pytest.fixture
def spare_server():
    with ModelServer("from the fallback") as server:
        yield server


@pytest.fixture
def spare(spare_server):
    return provider("groq", spare_server.url, model="spare")


def notices(items):
    return [(item.event, item.context) for item in items if isinstance(item, ProviderNotice)]


@pytest.mark.parametrize("fault", [Error(429), Error(500), Error(529), [Call("t", "{"), CUT], CUT])
def test_a_passing_fault_is_retried_with_growing_pauses(model_server, chain, clock, fault):
    model_server.script(fault, fault, "fine")
    items = list(chain().stream(request(cancellation=clock)))
    assert items[-1].message == Message("assistant", "fine")
    assert [(event, context["attempt"], set(context)) for event, context in notices(items)] == [
        ("provider.retry", attempt, {"provider", "model", "attempt", "error"}) for attempt in (1, 2)
    ]
    assert 0 < clock.pauses[0] < clock.pauses[1] <= 1


def test_retrying_gives_up_after_three_calls(model_server, chain, clock):
    model_server.default = Error(503)
    assert failure(chain(), cancellation=clock).status == 503
    assert len(model_server.requests) == 3


@pytest.mark.parametrize("fault", [Error(400), Error(401), ["shown", CUT], ["shown", Error(500)]])
def test_a_refusal_or_shown_text_is_neither_retried_nor_passed_on(
    model_server, chain, spare_server, spare, fault
):
    model_server.script(fault)
    failure(chain(fallback=spare))
    assert (len(model_server.requests), spare_server.requests) == (1, [])


def test_the_wait_asked_for_is_taken_unless_it_is_long(model_server, chain, clock):
    model_server.script(*(Error(429, headers={"Retry-After": seconds}) for seconds in (7, 3600)))
    assert str(failure(chain(), cancellation=clock)).endswith("Try again in 3600 seconds.")
    assert clock.pauses == [7]


def test_a_wait_can_be_cancelled(model_server, chain):
    model_server.script(Error(429, headers={"Retry-After": 25}))
    cancellation = Cancellation()
    threading.Timer(0.2, cancellation.cancel).start()
    assert failure(chain(), cancellation=cancellation).kind == "cancelled"
    assert len(model_server.requests) <= 1


@pytest.mark.parametrize(
    ("fault", "status"), [(Error(429), 429), (Error(500), 500), (CUT, None), (HANG, None)]
)
def test_the_fallback_answers(model_server, chain, spare, fault, status):
    model_server.script(fault)
    items = list(chain(fallback=spare, deadline=0.5 if fault is HANG else 20).stream(request()))
    assert notices(items) == [("provider.fallback", {"from": "custom", "to": "groq", "status": status})]
    assert (items[-1].provider, items[-1].model) == ("groq", "spare")


def test_when_both_fail_both_are_named(model_server, chain, spare_server, spare, clock):
    model_server.default, spare_server.default = Error(500), Error(401)
    message = str(failure(chain(fallback=spare), cancellation=clock))
    assert "The custom provider is unavailable" in message
    assert "The fallback failed too: Groq rejected the API key" in message


def test_the_rate_limit_waits_then_refuses_at_once(model_server, chain, state, clock):
    state.waits = [12.5, None]
    limited = chain(rate_limit_rpm=6)
    ask(limited, cancellation=clock)
    error = failure(limited, cancellation=clock)
    assert (error.kind, error.status, clock.pauses) == ("rate_limited", 429, [12.5])
    assert (state.reservations, len(model_server.requests)) == ([("shop", 6, 30)] * 2, 1)


def test_nothing_is_cached_or_reserved_by_default(chain, state):
    ask(chain())
    assert (state.values, state.reservations) == ({}, [])


def test_a_cached_reply_costs_no_call_token_or_rate(model_server, chain, state):
    model_server.script(["Looking.", Call("t", {"a": 1}, extra_content={"k": "v"})])
    first = ask(chain(cache_ttl=60, rate_limit_rpm=6))
    *items, second = chain(cache_ttl=60, rate_limit_rpm=6).stream(request())
    assert (second.message, second.usage, second.cached, first.cached) == (
        first.message,
        Usage(),
        True,
        False,
    )
    [(event, context)] = notices(items)
    assert (event, list(state.values)) == ("provider.response_cached", [f"phpclaw_{context['key_hash']}"])
    assert (len(model_server.requests), len(state.reservations)) == (1, 1)


def test_a_cached_reply_never_crosses_a_scope_model_server_or_request(chain, spare_server, spare):
    ask(chain(cache_ttl=60))
    chains = [
        {"cache_scope": "shop/editor"},
        {"model": "other"},
        {"server": spare_server},
        {"fallback": spare},
    ]
    assert not any(ask(chain(cache_ttl=60, **other)).cached for other in chains)
    requests = [{"system": "Other."}, {"tools": []}, {"allow_tool_calls": False}]
    assert not any(ask(chain(cache_ttl=60), **other).cached for other in requests)
    assert not ask(chain(cache_ttl=60), Message("user", "something else")).cached
    assert ask(chain(cache_ttl=60)).cached


@pytest.mark.parametrize("slip", [" ", Call("t", "{")])
def test_a_slip_is_not_cached(model_server, chain, state, slip):
    model_server.script(slip)
    ask(chain(cache_ttl=60))
    assert state.values == {}


def test_an_unreadable_cache_entry_is_a_miss(chain, state):
    ask(chain(cache_ttl=60))
    state.values = dict.fromkeys(state.values, '{"old": "shape"}')
    assert not ask(chain(cache_ttl=60)).cached
