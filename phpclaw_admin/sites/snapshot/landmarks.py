"""What a dump says about itself: when it was taken, in which character set, and whether it is whole."""

import re
from datetime import datetime

from phpclaw_admin.sites.charsets import dump_encoding
from phpclaw_admin.sites.snapshot.dates import date_in
from phpclaw_admin.sites.snapshot.scanner import DumpError, RowBatch
from phpclaw_admin.sites.snapshot.schema import CREATE_TABLE

_DUPLICATOR_END = rb"^/\* DUPLICATOR_MYSQLDUMP_EOF"
#: What dump programs write first and last, and then what they write around one table.
_AROUND_ALL = (
    (rb"^-- (?:MySQL|MariaDB) dump", rb"^-- Dump completed|=\s*@OLD_SQL_NOTES"),
    (rb"^/\* DUPLICATOR.* SCRIPT CREATED", _DUPLICATOR_END),
    (rb"@OLD_CHARACTER_SET_CLIENT\s*=", rb"=\s*@OLD_CHARACTER_SET_CLIENT"),
    (rb"@OLD_SQL_MODE\s*=", rb"=\s*@OLD_SQL_MODE|" + _DUPLICATOR_END),
    (rb"^START TRANSACTION", rb"^COMMIT"),
)
_AROUND_A_TABLE = (
    (rb"^LOCK TABLES", rb"^UNLOCK TABLES"),
    (rb"DISABLE KEYS", rb"ENABLE KEYS"),
    (rb"^DROP TABLE", rb"\bCREATE\b"),
)
_BRACKETS = [
    (
        re.compile(opening, re.IGNORECASE),
        re.compile(closing, re.IGNORECASE),
        (opening, closing) in _AROUND_ALL,
    )
    for opening, closing in _AROUND_ALL + _AROUND_A_TABLE
]
#: The last line of mysqldump, Duplicator and Adminer, whose line is only the date.
_LAST_LINE = re.compile(
    rb"-- Dump completed|/\* Duplicator WordPress Timestamp|-- \d{4}-\d\d-\d\d [\d:]{8}(?: UTC)?\s*$"
)
_COMMENT = re.compile(rb"--|#|/\*(?!M?!)")
#: From here on, a date in a comment is a table's and not the dump's.
_AFTER_HEADER = re.compile(rb"-- -{20}|(?:--|#) .*`\S+`\s*$")
_NAMES = re.compile(rb"(?:/\*!\d+ )?SET\s+(?:NAMES|CHARACTER\s+SET)\s+['`\"]?(\w+)", re.IGNORECASE)


class Landmarks:
    def __init__(self, named_encoding: str | None = None) -> None:
        self.taken_at: datetime | None = None
        self.encoding = named_encoding or "utf-8"
        self.is_encoding_known = bool(named_encoding)
        #: A closing line came after the last table and row.
        self.has_an_end = False
        self._is_named = bool(named_encoding)
        self._in_header = True
        self._has_rows = self._is_phpmyadmin = False
        self._awaited: set[re.Pattern[bytes]] = set()

    @property
    def is_cut(self) -> bool:
        return bool(self._awaited)

    def note(self, piece: bytes | RowBatch) -> None:
        if isinstance(piece, RowBatch):
            self._has_rows, self.has_an_end = True, False
            return
        start = piece[:200]
        for opening, closing, is_around_all in _BRACKETS:
            if opening.search(start):
                self._awaited.add(closing)
            elif closing in self._awaited and closing.search(start):
                self._awaited.remove(closing)
                self.has_an_end |= is_around_all
        if CREATE_TABLE.match(start):
            self._in_header = self.has_an_end = False
        elif found := _NAMES.match(start):
            self._declare(found[1].decode())
        elif _COMMENT.match(start):
            self._read_comment(piece[:2000])

    def _read_comment(self, comment: bytes) -> None:
        self._is_phpmyadmin |= comment.startswith(b"-- phpMyAdmin")
        self._in_header &= not (self._is_phpmyadmin and _AFTER_HEADER.match(comment))
        is_last = bool(_LAST_LINE.match(comment))
        self.has_an_end |= is_last
        if is_last or (self._in_header and not self.taken_at):
            lines = comment.decode(self.encoding, "replace").splitlines()
            dates = (date_in(line, day_first=self._is_phpmyadmin) for line in lines)
            self.taken_at = next(filter(None, dates), self.taken_at)

    def _declare(self, charset: str) -> None:
        encoding = self.encoding if self._is_named else dump_encoding(charset)
        if encoding is None or (self._has_rows and encoding != self.encoding):
            fault = "changes its character set to" if encoding else "is in the character set"
            raise DumpError(f"The dump {fault} {charset}. Export it with --default-character-set=utf8mb4.")
        self.encoding, self.is_encoding_known = encoding, True
