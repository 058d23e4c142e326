"""What the benchmarks share: the shape of a result, and how it is printed."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

#: The work, our figure, the figure beside it, and the target.
Row = tuple[str, float, float, str]


def report(rows: list[Row]) -> None:
    """As rows of the table in docs/performance.md."""
    for work, ours, beside, target in rows:
        print(f"| {work} | {ours:,.1f} | {beside:,.1f} | {ours / beside:.2f}× | {target} |", flush=True)


@contextmanager
def scripted_model(*options: str) -> Iterator[str]:
    """The base URL of a scripted model server in a process of its own."""
    command = [sys.executable, "-m", "tests.support.model_server", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield server.stdout.readline().strip()
        finally:
            server.kill()
