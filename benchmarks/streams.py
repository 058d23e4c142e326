"""200 slow streams at once against `phpclaw serve` with its defaults, beside one stream.

Each turn calls a tool, then gets its reply in 40 pieces, a quarter of a second apart. The server, the model
and the clients all share this machine's cores. Memory is read from /proc, so this needs Linux.
"""

import json
import re
import threading
import time
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from datetime import date
from itertools import cycle
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

import requests

from benchmarks.harness import Row, scripted_model
from phpclaw_admin.core.console import create_core_app
from phpclaw_admin.demo.sites import build_demo_sites
from phpclaw_admin.store.users import create_user
from tests.support.clients import ApiClient, signed_in
from tests.support.console import PASSWORD, Cast
from tests.support.processes import ServerProcess, Terminal

STREAMS, PIECES, PAUSE = 200, 40, 0.25
PAGES = ("/", "/chat", "/analytics", "/settings")
MEMORY_LIMIT_MB = 300


def run(quick: bool) -> list[Row]:
    count = 20 if quick else STREAMS
    script = ("--tool", "wp_comments", "--pieces", str(PIECES), "--pause", str(PAUSE))
    with TemporaryDirectory() as folder, scripted_model(*script) as model_url:
        home = Path(folder, "home")
        token = prepare(home, model_url)
        with Terminal(home).serve() as server, ProcessPoolExecutor(1) as clients:
            api, browser = ApiClient(server.url, token), signed_in(server.url, "admin", PASSWORD)
            clients.submit(stream_at_once, api, 8).result()
            browse(browser, server, clients.submit(time.sleep, 2))
            alone = clients.submit(stream_at_once, api, 1)
            idle, _ = browse(browser, server, alone)
            together = clients.submit(stream_at_once, api, count)
            busy, peak_mb = browse(browser, server, together)
            stored = sum(
                api.said_in(found)[-1] == ("assistant", "word " * PIECES) for found, _ in together.result()
            )
    times = [seconds for _, seconds in together.result()]
    ((_, one),) = alone.result()
    return [
        (f"{count} slow streams: replies stored whole", stored, count, "1×"),
        (f"{count} slow streams: the median one (s)", median(times), one, "≤ 1.5×"),
        (f"{count} slow streams: the slowest one (s)", max(times), one, "≤ 1.5×"),
        (f"{count} slow streams: pages' 95th percentile (ms)", p95(busy), p95(idle), "≤ 3×"),
        (f"{count} slow streams: the server's peak memory (MB)", peak_mb, MEMORY_LIMIT_MB, "≤ 1×"),
    ]


def prepare(home: Path, model_url: str) -> str:
    cast = Cast(create_core_app({"PHPCLAW_HOME": home}))
    cast.add_site(build_demo_sites(home.with_name("sites"), date.today())[0])
    cast.set(provider="custom", base_url=model_url, model="m")
    with cast.app.app_context():
        create_user("admin", PASSWORD, "administrator", ["*"])
    token = cast.token("admin")
    cast.close()
    return token


def stream_at_once(api: ApiClient, count: int) -> list[tuple[str, float]]:
    """Each stream's conversation id and seconds."""
    start = threading.Barrier(count)

    def stream(number: int) -> tuple[str, float]:
        start.wait()
        started = time.perf_counter()
        *_, (name, done) = api.stream(f"show me the latest comments, take {number}")
        assert name == "done", json.dumps(done)
        return done["conversation_id"], time.perf_counter() - started

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(stream, range(count)))


def browse(browser: requests.Session, server: ServerProcess, load: Future) -> tuple[list[float], float]:
    """Open pages for as long as the load lasts. Return their times, and the server's peak memory."""
    times, peak_mb, pages = [], 0.0, cycle(PAGES)
    while not load.done():
        started = time.perf_counter()
        browser.get(server.url + next(pages)).raise_for_status()
        times.append((time.perf_counter() - started) * 1000)
        if len(times) % 10 == 0:
            peak_mb = max(peak_mb, sum(map(proportional_mb, [server.pid, *server.workers()])))
        time.sleep(0.05)
    return times, peak_mb


def proportional_mb(pid: int) -> float:
    """PSS, which counts a page that forked workers share once in all."""
    return int(re.findall(r"^Pss:\s+(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.M)[0]) / 1024


def p95(times: list[float]) -> float:
    return quantiles(times, n=20)[-1]
