"""Read a PHP error log from its end, a block at a time, so that its size does not matter."""

import os
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from io import BytesIO
from pathlib import Path
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from phpclaw_admin.sites.site import Site
from phpclaw_admin.tools.base import ToolContext
from phpclaw_admin.tools.wordpress.loglines import shown_line

BLOCK_BYTES = 256 * 1024
SCAN_SECONDS = 30.0
#: Nothing this far into a line is shown, but it is scrubbed first in case a secret straddles the cut.
_SCRUBBED_CHARS = 16_000
_STAMP = re.compile(r"\[((\d\d)-(\w{3})-(\d{4}) (\d\d:\d\d:\d\d)(?: ([\w/+-]{1,40}))?)\]")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


@dataclass
class LogReader:
    #: The file, or as much of its end as a connector sent.
    source: Path | bytes
    size: int
    #: Set when a scan ran out of time, or of what was sent, before it reached the start of the file.
    gave_up: bool = False

    def blocks(self, seconds: float = SCAN_SECONDS) -> Iterator[str]:
        """Runs of whole lines, the newest run first. A line longer than a block keeps only its start."""
        deadline = time.monotonic() + seconds
        is_cut = isinstance(self.source, bytes) and len(self.source) < self.size
        with BytesIO(self.source) if isinstance(self.source, bytes) else self.source.open("rb") as file:
            position, cut_line = file.seek(0, os.SEEK_END), b""
            while position:
                if time.monotonic() > deadline:
                    self.gave_up = True
                    return
                size = min(BLOCK_BYTES, position)
                position = file.seek(position - size)
                block = file.read(size) + cut_line[:BLOCK_BYTES]
                if position or is_cut:
                    cut_line, _, block = block.partition(b"\n")
                yield block.decode("utf-8-sig", "replace")
        self.gave_up = is_cut


def open_log(context: ToolContext) -> LogReader | None:
    if context.db.connector:
        sent = context.db.connector.log()
        return LogReader(sent.tail, sent.size) if sent else None
    path = context.site.debug_log
    try:
        return (
            LogReader(path, path.stat().st_size)
            if path and path.is_file() and os.access(path, os.R_OK)
            else None
        )
    except OSError:
        return None


def lines_in(block: str) -> list[str]:
    return list(filter(str.strip, block.replace("\r\n", "\n").removesuffix("\r").split("\n")))


def scrubbed(line: str, site: Site) -> str:
    return site.scrub(shown_line(line[:_SCRUBBED_CHARS]))


def stamp_of(line: str) -> str | None:
    """As PHP wrote it: `21-Dec-2026 12:00:00 UTC`."""
    stamp = _STAMP.match(line)
    return stamp[1] if stamp else None


def moment_of(line: str) -> datetime | None:
    stamp = _STAMP.match(line)
    if stamp is None:
        return None
    _, day, month, year, clock, zone = stamp.groups()
    try:
        moment = datetime.fromisoformat(f"{year}-{_MONTHS.index(month) + 1:02}-{day} {clock}")
        return moment.replace(tzinfo=ZoneInfo(zone) if zone else UTC)
    except (ValueError, OSError, ZoneInfoNotFoundError):
        return None
