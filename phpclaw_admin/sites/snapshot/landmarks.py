"""What a dump says about itself: when it was taken, in which character set, and whether it is whole."""

import re
from contextlib import suppress
from datetime import UTC, datetime

from phpclaw_admin.sites.charsets import dump_encoding
from phpclaw_admin.sites.snapshot.scanner import DumpError, RowBatch

#: What dump programs write before the data, and what they write after it.
_BRACKETS = [
    (re.compile(opening), re.compile(closing))
    for opening, closing in (
        (rb"^-- (?:MySQL|MariaDB) dump", rb"^-- Dump completed|=\s*@OLD_SQL_NOTES"),
        (rb"@OLD_CHARACTER_SET_CLIENT\s*=", rb"=\s*@OLD_CHARACTER_SET_CLIENT"),
        (rb"@OLD_SQL_MODE\s*=", rb"=\s*@OLD_SQL_MODE"),
        (rb"^START TRANSACTION", rb"^COMMIT"),
        (rb"^LOCK TABLES", rb"^UNLOCK TABLES"),
        (rb"DISABLE KEYS", rb"ENABLE KEYS"),
    )
]
_DATED = re.compile(rb"-- (?:Dump completed on|Generation Time:) (.+)")
_DATE_FORMS = ("%Y-%m-%d %H:%M:%S", "%b %d, %Y at %I:%M %p", "%b %d, %Y at %H:%M")
_NAMES = re.compile(rb"(?:/\*!\d+ )?SET\s+NAMES\s+['`\"]?(\w+)", re.IGNORECASE)


class Landmarks:
    def __init__(self) -> None:
        #: A dump does not say in which time zone; UTC is assumed.
        self.taken_at: datetime | None = None
        self.encoding = "utf-8"
        self._has_rows = False
        self._awaited: set[re.Pattern[bytes]] = set()

    @property
    def is_whole(self) -> bool:
        return not self._awaited

    def note(self, piece: bytes | RowBatch) -> None:
        if isinstance(piece, RowBatch):
            self._has_rows = True
            return
        start = piece[:200]
        for opening, closing in _BRACKETS:
            if opening.search(start):
                self._awaited.add(closing)
            elif closing.search(start):
                self._awaited.discard(closing)
        if found := _NAMES.match(start):
            self._declare(found[1].decode())
        if found := _DATED.match(start):
            for form in _DATE_FORMS:
                with suppress(ValueError):
                    self.taken_at = datetime.strptime(found[1].decode().strip(), form).replace(tzinfo=UTC)

    def _declare(self, charset: str) -> None:
        encoding = dump_encoding(charset)
        if encoding is None or (self._has_rows and encoding != self.encoding):
            fault = "changes its character set to" if encoding else "is in the character set"
            raise DumpError(f"The dump {fault} {charset}. Export it with --default-character-set=utf8mb4.")
        self.encoding = encoding
