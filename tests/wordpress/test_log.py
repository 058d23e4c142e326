import os
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phpclaw_admin.tools.wordpress import logfile
from tests.support.wordpress_calls import ask, refusal, rows, warnings_of

LOG = "wp-content/debug.log"
LINES = [
    "[19-Dec-2026 10:00:00 UTC] PHP Notice:  Café is unset",
    "[20-Dec-2026 10:00:00 UTC] PHP Fatal error:  Uncaught Error after a warning",
    "#0 {main}",
    "[21-Dec-2026 09:00:00 UTC] PHP Parse error:  syntax error",
    "[21-Dec-2026 10:00:00 UTC] PHP Warning:  CAFÉ is deprecated",
]


@pytest.fixture
def site(on_disk):
    with on_disk.writing():
        return on_disk


@pytest.mark.parametrize("content", ["\n".join(LINES), "\ufeff" + "\r\n\r\n".join(LINES) + "\r\n"])
def test_the_last_matching_lines_come_oldest_first(site, content):
    site.write_file(LOG, content)
    assert rows(site, "read_log") == LINES
    assert rows(site, "read_log", lines=2) == LINES[-2:]
    assert rows(site, "read_log", search="café") == [LINES[0], LINES[4]]
    assert rows(site, "read_log", search="café", level="Warning") == [LINES[4]]


def test_each_line_counts_once_under_its_gravest_level(site):
    size = site.write_file(LOG, "\n".join(LINES)).stat().st_size
    assert ask(site, "read_log", aggregate=True)["data"] == {
        "total_lines": 5,
        "fatal_count": 1,
        "error_count": 1,
        "warning_count": 1,
        "notice_count": 1,
        "deprecated_count": 0,
        "parse_count": 0,
        "last_error": LINES[3],
        "last_error_timestamp": "21-Dec-2026 09:00:00 UTC",
        "size_bytes": size,
        "size_human": f"{size} B",
    }


def test_lines_past_the_byte_limit_are_dropped_whole(site):
    lines = [f"PHP Notice: {number}{' word' * 197}" for number in range(10)]
    site.write_file(LOG, "\n".join(lines))
    envelope = ask(site, "read_log")
    assert envelope["data"]["lines"] == lines[:8]
    assert (envelope["meta"]["matched"], envelope["meta"]["truncated"]) == (10, True)
    assert "OUTPUT_TRUNCATED" in warnings_of(envelope)


def test_a_secret_is_neither_shown_nor_matched(site):
    site.write_file(LOG, "PHP Warning: login failed, password=opensesame for mysql://u:letmein@db/x\n")
    [line] = rows(site, "read_log")
    assert "opensesame" not in line
    assert "letmein" not in line
    assert rows(site, "read_log", search="password=o") == []


def test_a_huge_log_is_read_in_constant_memory(site):
    with site.write_file(LOG, "first\n").open("r+b") as log:
        log.seek(2 * 1024**3)
        log.write(b"\n" + "\n".join(LINES).encode())
    tracemalloc.start()
    try:
        assert rows(site, "read_log", lines=5) == LINES
        assert tracemalloc.get_traced_memory()[1] < 20 * 1024**2
    finally:
        tracemalloc.stop()


@given(st.lists(st.text("aé🍵", min_size=1, max_size=4), max_size=30), st.integers(16, 64))
def test_no_line_is_lost_or_split_between_blocks(tmp_path_factory, lines, block_bytes):
    path = tmp_path_factory.getbasetemp() / "blocks.log"
    path.write_bytes("\n".join(lines).encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(logfile, "BLOCK_BYTES", block_bytes)
        blocks = list(logfile.LogReader(path, path.stat().st_size).blocks())
    assert [line for block in reversed(blocks) for line in logfile.lines_in(block)] == lines


def test_a_missing_log_is_an_error_except_in_schema_mode(site):
    assert refusal(site, "read_log")["code"] == "LOG_UNAVAILABLE"
    assert ask(site, "read_log", schema=True)["data"]["exists"] is False


def test_the_log_is_read_where_the_site_names_it_but_never_outside_its_folder(site, tmp_path):
    (tmp_path / "outside.log").write_text("outside")
    (site.folder / "link.log").symlink_to(tmp_path / "outside.log")
    os.mkfifo(site.folder / "pipe.log")
    site.write_file("logs/php.log", LINES[0])

    def name_the_log(path):
        site.write_file("wp-config.php", f"<?php define('DB_NAME', 'wp'); define('WP_DEBUG_LOG', '{path}');")

    name_the_log(site.folder / "logs/php.log")
    assert rows(site, "read_log") == LINES[:1]
    for path in (tmp_path / "outside.log", "../outside.log", "link.log", "pipe.log", "wp-config.php"):
        name_the_log(path)
        assert refusal(site, "read_log")["code"] == "LOG_UNAVAILABLE"
