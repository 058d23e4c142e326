"""Importing dumps: every form gives the same rows, no secret is kept, and a broken dump changes nothing."""

import gzip
import os
import signal
import subprocess
import sys
import zipfile
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pymysql.converters import escape_item
from sqlalchemy import make_url

from phpclaw_admin.sites.discovery import SiteRequest, discover, forget, refresh
from phpclaw_admin.sites.errors import SiteError
from phpclaw_admin.sites.expressions import as_decimal
from phpclaw_admin.sites.secrets import WITHHELD
from phpclaw_admin.sites.site import Site
from phpclaw_admin.sites.snapshot import scanner
from phpclaw_admin.sites.snapshot.values import parse_rows, value_by_value
from phpclaw_admin.sites.spec import SiteSpec
from tests.support.servers import program
from tests.support.sites import shared_data
from tests.support.tiny_sites import wordpress_sql


def sql_row(values):
    return f"({','.join(escape_item(value, 'utf8') for value in values)})"


NOTES = [
    (1, "it's \"quoted\" \\ \\n \\' 100% _", Decimal("0.10"), WITHHELD),
    (2, "line\r\nend\0\x1a\t),(3,'x');\n-- no comment /* nor this", Decimal("0.20"), None),
    (3, "ÉCLAIR 🎥 NULL", Decimal("-1234567890.12"), None),
    (4, "", None, None),
]
SITE = (
    wordpress_sql("wp_", "Dumped")
    + """CREATE TABLE wp_notes (
        id BIGINT UNSIGNED PRIMARY KEY, body VARCHAR(191) COMMENT 'a, b (c', price DECIMAL(26,8), raw BLOB,
        KEY by_body (body(20), price), FULLTEXT (body));
    CREATE VIEW wp_view AS SELECT 1;
    DELIMITER //
    CREATE TRIGGER noted AFTER DELETE ON wp_notes FOR EACH ROW BEGIN
        DO 1; INSERT INTO wp_notes VALUES (99, 'from a trigger', 0, NULL); END//
    DELIMITER ;
    """
    + f"INSERT INTO wp_notes VALUES {','.join(sql_row(note) for note in NOTES[1:])};"
    + f"INSERT INTO wp_notes VALUES (1, {escape_item(NOTES[0][1], 'utf8')}, 0.1, 0xff0027);"
)
PHPMYADMIN = f"""-- phpMyAdmin SQL Dump
-- Generation Time: Mar 05, 2026 at 02:07 PM

SET SQL_MODE = "NO_AUTO_VALUE_ON_ZERO";
START TRANSACTION;
/*!40101 SET NAMES utf8mb4 */;
{wordpress_sql("wp_", "Dumped")}
-- It's the table `wp_notes`
CREATE TABLE IF NOT EXISTS `wp_notes` (
  `id` bigint(20) UNSIGNED NOT NULL,
  `body` varchar(191) DEFAULT ';',
  `price` decimal(26,8) DEFAULT NULL
) ENGINE=InnoDB;

INSERT INTO `wp_notes` (`body`, `id`, `price`) VALUES
('it''s café', 1, '0.10000000'),
('b', 2, '0.20000000');

ALTER TABLE `wp_notes`
  ADD PRIMARY KEY (`id`),
  ADD KEY `by_body` (`body`(20),`price`);
DELETE FROM wp_notes;
ATTACH DATABASE 'made-by-the-dump.db' AS other;
COMMIT;
"""


@pytest.fixture(scope="module")
def dump_with(mariadb):
    database = mariadb.create_database()
    mariadb.sql(SITE, database)
    command = [program("mariadb-dump"), "--no-defaults", f"--socket={mariadb.socket}", "-uroot"]
    return lambda *options: subprocess.check_output([*command, *options, database])


@pytest.fixture
def imported(tmp_path):
    def run(content, progress=None, **given):
        (tmp_path / "dump").write_bytes(content)
        opening = SiteSpec("test", "wordpress", "", "", opened=("notes",))
        return discover(
            SiteRequest("test", dump=tmp_path / "dump", **given), tmp_path / "data", progress, opening
        )

    return run


def query(spec, sql):
    with Site(spec).reader() as db:
        return db.run_sql(sql, 100_000)[1]


def file_of(spec):
    return Path(make_url(spec.database_url).database)


def notes_in(spec):
    rows = query(spec, "SELECT * FROM wp_notes ORDER BY id")
    return [(id_, body, price and as_decimal(price), raw) for id_, body, price, raw in rows]


@pytest.mark.parametrize(
    "options",
    [
        "",
        "--hex-blob",
        "--skip-extended-insert --complete-insert",
        "--compact --replace",
        "--databases -Q",
        "--compatible=ansi --default-character-set=utf8mb4",
        "--compatible=ansi --default-character-set=utf8mb4 --complete-insert",
    ],
)
def test_every_form_of_dump_gives_the_rows_that_went_in(dump_with, imported, options):
    assert notes_in(imported(dump_with(*options.split()))) == NOTES


def test_an_ansi_dump_declares_no_encoding_and_says_so(dump_with, imported):
    content = dump_with("--compatible=ansi", "--default-character-set=latin1")
    with pytest.raises(SiteError, match=r"declares no encoding.*--encoding"):
        imported(content)
    assert notes_in(imported(content, encoding="latin1"))[2][1] == "ÉCLAIR ? NULL"


def zipped(content, tmp_path):
    with zipfile.ZipFile(tmp_path / "made.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("backup/Site.SQL", content)
        archive.writestr("__MACOSX/backup/._Site.SQL", b"\0")
    return (tmp_path / "made.zip").read_bytes()


def test_archives_line_ends_and_byte_order_marks_make_no_difference(dump_with, imported, tmp_path):
    plain = dump_with()
    windows = b"\xef\xbb\xbf" + plain.replace(b"\n", b"\r\n")
    for content in (gzip.compress(plain), zipped(plain, tmp_path), windows, plain.rstrip()):
        assert notes_in(imported(content)) == NOTES


@pytest.mark.parametrize("size", [1, 7, 50])
def test_where_the_pieces_of_the_file_end_makes_no_difference(dump_with, imported, monkeypatch, size):
    monkeypatch.setattr(scanner, "CHUNK_BYTES", size)
    monkeypatch.setattr("phpclaw_admin.sites.snapshot.dumpfile.CHUNK_BYTES", size)
    assert notes_in(imported(dump_with())) == NOTES


def test_phpmyadmin_with_its_late_indexes_and_nothing_executed(imported, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    reports = []
    spec = imported(PHPMYADMIN.encode(), lambda *report: reports.append(report))
    assert query(spec, "SELECT id, body FROM wp_notes ORDER BY id") == [(1, "it's café"), (2, "b")]
    assert query(spec, "SELECT SUM(price) FROM wp_notes") == [(0.3,)]
    assert query(spec, "SELECT id FROM wp_notes WHERE body = 'IT''S CAFÉ'") == [(1,)]
    indexed = "SELECT c.name FROM pragma_index_list('wp_notes') i, pragma_index_info(i.name) c ORDER BY 1"
    assert query(spec, indexed) == [("body",), ("id",), ("price",)]
    assert Site(spec).snapshot_at == datetime(2026, 3, 5, 14, 7, tzinfo=UTC)
    assert reports[-1] == (len(PHPMYADMIN.encode()),) * 2
    assert not (tmp_path / "made-by-the-dump.db").exists()


@pytest.mark.parametrize(
    ("declared", "raw", "text"),
    [
        (b"NAMES latin1", b"\xe9 \xc3\xa9", "é Ã©"),
        (b"names 'CP1251'", b"\xd0\xb8", "\u0420\u0451"),
        (b"NAMES utf8", b"\xd0\xb8", "и"),
    ],
)
def test_every_value_is_read_in_the_encoding_that_the_dump_declares(imported, declared, raw, text):
    content = PHPMYADMIN.encode().replace("it''s café".encode(), raw).replace(b"'b'", b"'%b'" % raw[-2:])
    spec = imported(content.replace(b"NAMES utf8mb4", declared))
    assert query(spec, "SELECT body FROM wp_notes ORDER BY id") == [(text,), (text.split()[-1],)]


def test_the_date_is_the_dumps_own(dump_with, imported):
    content = dump_with("--skip-dump-date").replace(
        b"Dump completed", b"Dump completed on 2025-02-03  4:05:06"
    )
    assert Site(imported(content)).snapshot_at == datetime(2025, 2, 3, 4, 5, 6, tzinfo=UTC)


def test_a_dump_cut_off_anywhere_is_refused_by_line_and_the_snapshot_stays(dump_with, imported, tmp_path):
    whole = dump_with("--hex-blob")
    spec = imported(whole)
    last_needed = whole.rindex(b"@OLD_SQL_NOTES")
    line_ends = [place + 1 for place in range(100, last_needed) if whole[place : place + 1] == b"\n"]
    for length in [*range(100, last_needed, 97), *line_ends]:
        (tmp_path / "dump").write_bytes(whole[:length])
        line = whole[:length].rstrip().count(b"\n") + 1
        with pytest.raises(SiteError, match=rf"cut off at line {line}\."):
            refresh(spec, tmp_path / "data")
    (tmp_path / "dump").write_bytes(gzip.compress(whole)[:-200])
    with pytest.raises(SiteError, match=r"cut off at line \d+"):
        refresh(spec, tmp_path / "data")
    assert notes_in(spec) == NOTES
    assert list(file_of(spec).parent.iterdir()) == [file_of(spec)]


KILLED_IMPORT = """
import os, signal, sys
from pathlib import Path
from phpclaw_admin.sites.discovery import SiteRequest, discover
from phpclaw_admin.sites.snapshot.writer import SnapshotWriter

owner, step = {"rows": (SnapshotWriter, "finish"), "copy": (os, "fsync")}[sys.argv[2]]
setattr(owner, step, lambda *_: os.kill(os.getpid(), signal.SIGKILL))
discover(SiteRequest("test", dump=Path(sys.argv[1], "dump")), Path(sys.argv[1], "data"))
"""


@pytest.mark.parametrize("after", ["rows", "copy"])
def test_a_killed_import_leaves_no_file(imported, tmp_path, after):
    spec = imported(PHPMYADMIN.encode())
    killed = subprocess.run([sys.executable, "-c", KILLED_IMPORT, tmp_path, after], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert [path for path in (tmp_path / "data").rglob("*") if path.is_file()] == [file_of(spec)]
    assert Site(spec).profile().title == "Dumped"


def test_an_import_clears_old_drafts_and_needs_no_nameless_files(imported, monkeypatch):
    first = file_of(imported(PHPMYADMIN.encode()))
    abandoned, running = first.with_name("importing-old"), first.with_name("importing.new")
    abandoned.mkdir()
    (abandoned / "test.sqlite").touch()
    os.utime(abandoned, (0, 0))
    running.touch()
    monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    spec = imported(PHPMYADMIN.encode())
    assert set(first.parent.iterdir()) == {first, running, file_of(spec)}
    assert Site(spec).profile().title == "Dumped"


def test_a_refresh_reaches_connections_that_are_already_open(imported, tmp_path):
    spec, elsewhere = imported(PHPMYADMIN.encode()), imported(PHPMYADMIN.replace("Dumped", "Newer").encode())
    assert Site(spec).profile().title == "Dumped"
    file_of(elsewhere).replace(file_of(spec))  # As another process's refresh does.
    assert Site(spec).profile().title == "Newer"
    (tmp_path / "dump").write_text(PHPMYADMIN.replace("Dumped", "Newest"), encoding="utf-8")
    assert Site(refresh(spec, tmp_path / "data")).profile().title == "Newest"
    assert file_of(spec).stat().st_mode & 0o777 == 0o600
    forget(spec)
    assert not file_of(spec).exists()
    assert (tmp_path / "dump").exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"just some words\n", "no MySQL dump"),
        (PHPMYADMIN.encode("utf-16"), "UTF-16"),
        (b"--\n-- PostgreSQL database dump\n--\n", "PostgreSQL"),
        (PHPMYADMIN.encode("cp1252"), "text that is not utf-8 in the statement at line 24"),
        (PHPMYADMIN.replace("NAMES utf8mb4", "NAMES sjis").encode(), "is in the character set sjis"),
        ((PHPMYADMIN + "SET NAMES latin1;").encode(), "changes its character set to latin1"),
        (PHPMYADMIN.replace("\n", "\r").encode(), "carriage returns alone"),
        (PHPMYADMIN.replace("post_title", "heading").encode(), "lacks its column post_title"),
        (b"JPA\x13\0\x01", "Akeeba archive"),
        (b"PK\x03\x04 broken", "cut off, damaged"),
        (PHPMYADMIN.replace("'b', 2", "LOAD_FILE('x'), 2").encode(), "not plain values, at line 25"),
        (PHPMYADMIN.replace("'b', 2", "'b'").encode(), "does not fit the table 'wp_notes'"),
        (PHPMYADMIN.replace("'b', 2", "'b', @x").encode(), "cannot be read"),
        ((PHPMYADMIN * 2).encode(), "one database at a time"),
        (PHPMYADMIN.replace("wp_postmeta", "wp_other").encode(), "lacks the table wp_postmeta"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_files_are_refused_with_the_cause(imported, content, message):
    with pytest.raises(SiteError, match=message):
        imported(content)


def test_an_endless_row_is_refused(imported, monkeypatch):
    monkeypatch.setattr(scanner, "MAX_PIECE_BYTES", 1 << 20)
    with pytest.raises(SiteError, match="too large: over 1 MB at line 25"):
        imported(PHPMYADMIN.replace("'b'", f"'{'b' * 3_000_000}'").encode())


_AWKWARD = st.text("\\'\"\0\1\n\r\x1a(),;0nuZ%_ é🎥NUL")
_CELLS = (
    st.none()
    | st.integers(-(2**63) + 1, 2**63 - 1)
    | _AWKWARD
    | st.floats(allow_nan=False, allow_infinity=False)
)


@given(st.lists(st.tuples(_CELLS, _CELLS), min_size=1, max_size=5))
def test_both_ways_of_parsing_undo_a_clients_escaping(rows):
    text = ",\n".join(sql_row(row) for row in rows).encode()
    expected = [list(row) for row in rows]
    assert parse_rows(text, "utf-8") == value_by_value(text, "utf-8") == expected


def test_neither_a_log_table_nor_text_blanked_afterwards_leaves_a_trace(imported):
    long_code = "<?php " + "login('sesame'); " * 2000
    posts = [(1, 2, "revision", "", "Old", long_code, "", ""), (2, 0, "wpcode", "", "New", "", "", "")]
    spec = imported(
        f"""{wordpress_sql("wp_", "Dumped")}
        INSERT INTO wp_posts VALUES {",".join(map(sql_row, posts))};
        CREATE TABLE wp_gateway_log (id INT, level VARCHAR(9), entry TEXT);
        INSERT INTO wp_gateway_log VALUES (1, 'error', 'Array ( [PWD] => sesame )');
        """.encode()
    )
    assert query(spec, "SELECT * FROM wp_gateway_log") == [(1, "error", WITHHELD)]
    assert b"sesame" not in file_of(spec).read_bytes()


@pytest.mark.parametrize("name", ["shop-hpos", "shop-legacy", "joomla-mysql"])
def test_no_secret_is_anywhere_in_the_file(shared_site, name):
    site = shared_site(f"{name}+snapshot")
    dump = gzip.decompress(shared_data("sites", name, "dump.sql.gz").read_bytes())
    secrets = [
        item["value"].encode()
        for item in site.truth["secrets"]
        if "private post" not in item.get("where", "")
    ]
    assert sum(secret in dump for secret in secrets) > 30
    stored = file_of(site.spec).read_bytes()
    assert [secret for secret in secrets if secret in stored] == []


@pytest.mark.parametrize("name", ["shop-hpos", "shop-legacy", "joomla-mysql"])
def test_every_table_has_as_many_rows_as_the_live_one(shared_site, name):
    live, snapshot = shared_site(name), shared_site(f"{name}+snapshot")
    tables = [
        table for table in live.sql("SHOW TABLES").split() if not table.endswith(("_session", "_user_keys"))
    ]
    counts = " UNION ALL ".join(f"SELECT COUNT(*) FROM {table}" for table in tables)
    assert [str(count) for (count,) in query(snapshot.spec, counts)] == live.sql(counts).split()
