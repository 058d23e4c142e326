"""The cache and the rate limit, on each store and on Redis."""

import json
import os
import subprocess
import sys
from uuid import uuid4

import pytest

from phpclaw_admin.core.console import console
from phpclaw_admin.store.errors import StoreError
from phpclaw_admin.store.redis_state import RedisState
from tests.support.servers import Redis, wait_until
from tests.support.stores import KINDS

RESERVE_WHEN_TOLD = """
import json, time
from concurrent.futures import ThreadPoolExecutor
from phpclaw_admin.core.console import create_core_app
state = create_core_app().extensions["phpclaw"].state
print(flush=True)
key, began = input(), time.time()
with ThreadPoolExecutor(4) as pool:
    waits = list(pool.map(lambda _: state.reserve(key, 12, 0), range(10)))
print(json.dumps([waits.count(0), began, time.time()]))
"""


@pytest.fixture(params=[*KINDS, "redis"])
def state(request, new_store, monkeypatch):
    if request.param == "redis":
        monkeypatch.setenv("PHPCLAW_REDIS_URL", request.getfixturevalue("redis_server").url())
    store = new_store(request.param.replace("redis", "sqlite"))
    monkeypatch.setenv("PHPCLAW_HOME", str(store.home.path))
    with store.opened():
        yield console().state


def test_two_processes_share_one_rate_limit(state):
    """Each asks for 10 of the 12, so limits of their own would grant 20."""
    command, pipes = (
        [sys.executable, "-c", RESERVE_WHEN_TOLD],
        dict.fromkeys(("stdin", "stdout"), subprocess.PIPE),
    )
    workers = [subprocess.Popen(command, env=os.environ, bufsize=0, **pipes) for _ in range(2)]
    key = f"{uuid4()}\n".encode()
    for worker in workers:
        worker.stdout.readline()
    for worker in workers:
        worker.stdin.write(key)
    granted, began, ended = zip(*(json.loads(worker.communicate()[0]) for worker in workers), strict=True)
    refilled = (max(ended) - min(began)) // 5
    assert 12 <= sum(granted) <= 12 + refilled


def test_values_expire_and_a_spent_bucket_says_how_long_to_wait(state):
    key = str(uuid4())
    state.set(key, "first", 600)
    state.set(key, "🎥" * 30_000, 600)
    state.set(f"{key} brief", "soon gone", 1)
    assert (state.get(key), state.get(key.upper())) == ("🎥" * 30_000, None)

    assert state.reserve(key, 1, 0) == 0
    assert state.reserve(key, 1, 10) is None
    # The refusal took no token, so the next is at most a minute away, and the one after it two.
    assert 30 < state.reserve(key, 1, 60) <= 60
    assert 90 < state.reserve(key, 1, 120) <= 120
    assert state.reserve(f"{key} another", 1, 0) == 0
    wait_until(lambda: state.get(f"{key} brief") is None, "the value to expire")


def test_redis_going_away_is_a_clear_error_and_it_may_come_back():
    with Redis() as server:
        state = RedisState(server.url())
        state.set("key", "value", 60)
        server.stop()
        with pytest.raises(StoreError, match="Redis is not available"):
            state.get("key")
        server.start()
        assert state.reserve("key", 5, 0) == 0
