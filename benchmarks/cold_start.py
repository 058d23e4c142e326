"""One tool call from a cold start, beside importing Flask-SQLAlchemy and nothing else.

The site is the demo's blog, in SQLite.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import date
from pathlib import Path

from benchmarks.harness import Row
from phpclaw_admin.demo.sites import build_blog

FLASK = [str(Path(sys.executable).with_name("flask")), "phpclaw"]
OURS = [*FLASK, "tool", "wp_option", '{"option_name": "blogname"}']
BESIDE = [sys.executable, "-c", "import flask_sqlalchemy"]


def run(quick: bool) -> list[Row]:
    """Medians of alternating runs, after one of each has written its bytecode."""
    with tempfile.TemporaryDirectory() as folder:
        env = {name: value for name, value in os.environ.items() if not name.startswith("PHPCLAW_")}
        env |= {"PHPCLAW_HOME": f"{folder}/home", "PYTHONDONTWRITEBYTECODE": ""}

        def timed(command: list[str]) -> float:
            started = time.perf_counter()
            subprocess.run(command, env=env, cwd=folder, check=True, capture_output=True)
            return (time.perf_counter() - started) * 1000

        site = Path(folder, "site")
        site.mkdir()
        build_blog(site, date.today())
        timed([*FLASK, "site", "add", "blog", str(site)])
        ours, beside = zip(
            *[(timed(OURS), timed(BESIDE)) for _ in range(6 if quick else 32)][1:], strict=True
        )
    return [
        ("flask phpclaw tool wp_option, cold", statistics.median(ours), statistics.median(beside), "≤ 1.5×")
    ]
