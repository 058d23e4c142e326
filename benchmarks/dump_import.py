"""Importing a dump as a snapshot, beside `mariadb` loading the same file.

The dump is mariadb-dump's, of a generated shop.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.harness import Row
from benchmarks.large_shop import load_shop
from tests.support.servers import MariaDB, program

#: About 1.3 GB and 12 MB of SQL.
ORDERS, QUICK_ORDERS = 850_000, 10_000
MEMORY_LIMIT_MB = 300
_ROOMY = ("--innodb-buffer-pool-size=2G", "--innodb-log-file-size=1G")
# A process of its own, so that its peak memory is the import's alone.
_IMPORT = """
import re, sys
from pathlib import Path
from phpclaw_admin.sites.discovery import SiteRequest, discover
discover(SiteRequest("large", dump=sys.argv[1]), Path(sys.argv[1]).parent)
print(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])
"""


def run(quick: bool) -> list[Row]:
    with MariaDB(*_ROOMY) as server, tempfile.TemporaryDirectory() as folder:
        login = ["--no-defaults", f"--socket={server.socket}", "-uroot"]
        dump, source = Path(folder, "shop.sql"), server.create_database()
        load_shop(server.url(source), QUICK_ORDERS if quick else ORDERS, hpos=True)
        subprocess.run([program("mariadb-dump"), *login, f"--result-file={dump}", source], check=True)
        server.sql(f"DROP DATABASE {source}")
        beside, _ = timed([program("mariadb"), *login, server.create_database()], dump)
        ours, peak_kib = timed([sys.executable, "-c", _IMPORT, str(dump)], dump)
        size = f"{dump.stat().st_size / 1e6:,.0f} MB"
    return [
        (f"Import a dump of {size} (s)", ours, beside, "≤ 2×"),
        (f"Peak memory in MB, importing {size}", int(peak_kib) / 1024, MEMORY_LIMIT_MB, "≤ 1×"),
    ]


def timed(command: list[str], dump: Path) -> tuple[float, bytes]:
    with dump.open("rb") as file:
        started = time.perf_counter()
        output = subprocess.check_output(command, stdin=file)
    return time.perf_counter() - started, output
