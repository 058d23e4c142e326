"""Cut a dump into statements, and each INSERT into batches of rows, holding little of it at a time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from phpclaw_admin.sites.errors import SiteError

CHUNK_BYTES = 512 * 1024
#: The longest row, or statement other than an INSERT.
MAX_PIECE_BYTES = 32 * 1024 * 1024

STRING = rb"""'[^'\\]*+(?:\\.[^'\\]*+)*+'|"[^"\\]*+(?:\\.[^"\\]*+)*+\""""
#: A dump made with --compatible=ansi has its names in double quotes.
NAME = rb"""(?:`[^`]+`|"[^"]+"|[\w$]+)"""
TABLE_NAME = rb"(?:%b\.)?(%b)" % (NAME, NAME)

_ROW = rb"""\s*+\([^'"()]*+(?:(?:%b)[^'"()]*+)*+\)\s*+""" % STRING
_ROWS = re.compile(rb"(?:%b,)*+(?:%b;)?" % (_ROW, _ROW), re.DOTALL)
_BLOCK_COMMENT = rb"/\*[^*]*+(?:\*(?!/)[^*]*+)*+\*/"
_LINE_COMMENT = rb"(?:--(?=\s)|\#)[^\n]*+\n"
_STATEMENT = rb"""(?:[^;'"`/\#-]++|%b|`[^`]*+`|%b|%b|/(?!\*)|-(?!-\s))*+;""" % (
    STRING,
    _BLOCK_COMMENT,
    _LINE_COMMENT,
)
_REST_OF_STATEMENT = re.compile(_STATEMENT, re.DOTALL)
_NEXT = re.compile(
    rb"""\s*+(?:
        (?P<insert>(?:INSERT|REPLACE)(?:\s+(?:IGNORE|DELAYED|LOW_PRIORITY))*\s+INTO\s*%b\s*
                   (?:\((?P<columns>(?:`[^`]*+`|[^)`])*+)\)\s*)?VALUES?(?=[\s(]))
      | (?P<routines>DELIMITER[ ](?!;\s).*?\nDELIMITER[ ];[^\n]*\n)
      | (?P<other>%b|%b|(?!DELIMITER[ ]|--\s|\#|/\*)%b)
    )"""
    % (TABLE_NAME, _LINE_COMMENT, _BLOCK_COMMENT, _STATEMENT),
    re.DOTALL | re.IGNORECASE | re.VERBOSE,
)


class DumpError(SiteError):
    pass


class EndsEarlyError(DumpError):
    """The archive around the dump is incomplete."""


@dataclass(frozen=True)
class RowBatch:
    table: str
    #: None when the rows have all the table's columns, in order.
    columns: tuple[str, ...] | None
    #: `(1,'a'),(2,'b')`
    rows: bytes


def unquoted(name: bytes) -> str:
    return name.strip().strip(b'`"').decode(errors="replace")


class Scanner:
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._buffer = b""
        self._start = self._position = 0
        self._lines_dropped = 0
        self._ended = self._ended_early = False

    @property
    def line(self) -> int:
        """Where the latest piece begins."""
        piece = self._buffer[self._start : self._position]
        return self._line_at(self._position - len(piece.lstrip()))

    def cut_off(self) -> DumpError:
        last_line = self._line_at(len(self._buffer.rstrip()))
        return DumpError(f"The dump is cut off at line {last_line}. Export or copy it again.")

    def __iter__(self) -> Iterator[bytes | RowBatch]:
        """Batches of rows, and the text of every comment and other statement."""
        while True:
            if found := _NEXT.match(self._buffer, self._position):
                self._start, self._position = found.span()
                if found["insert"]:
                    columns = found["columns"] and tuple(map(unquoted, found["columns"].split(b",")))
                    yield from self._batches(unquoted(found[2]), columns or None)
                elif found["other"]:
                    yield found["other"]
            elif not self._read_more():
                break
        if self._ended_early or self._buffer[self._position :].strip():
            raise self.cut_off()

    def _batches(self, table: str, columns: tuple[str, ...] | None) -> Iterator[RowBatch]:
        while True:
            found = _ROWS.match(self._buffer, self._position)
            if found and (rows := found[0]):
                self._start, self._position = found.span()
                yield RowBatch(table, columns, rows[:-1])
                if rows.endswith(b";"):
                    return
            elif _REST_OF_STATEMENT.match(self._buffer, self._position):
                line = self._line_at(self._position + 1)
                raise DumpError(
                    f"The dump has a row that is damaged, or is not plain values, at line {line}."
                )
            elif not self._read_more():
                raise self.cut_off()

    def _read_more(self) -> bool:
        if self._ended:
            return False
        rest = self._buffer[self._position :]
        if len(rest) > MAX_PIECE_BYTES:
            line = self._line_at(self._position + 1)
            raise DumpError(
                f"The dump has a row or statement that is too large: "
                f"over {MAX_PIECE_BYTES >> 20} MB at line {line}."
            )
        # Doubling keeps the work on one long row linear.
        wanted = min(max(CHUNK_BYTES, len(rest)), MAX_PIECE_BYTES // 4)
        fresh = self._read(wanted)
        # One byte stays, so that a cut-off dump's last line can still be told.
        dropped = len(self._buffer[: self._position].rstrip()[:-1])
        self._lines_dropped += self._buffer.count(b"\n", 0, dropped)
        self._buffer = self._buffer[dropped:] + fresh
        self._start = self._position = self._position - dropped
        return True

    def _read(self, wanted: int) -> bytes:
        fresh = bytearray()
        try:
            while len(fresh) < wanted:
                fresh += next(self._chunks)
        except (StopIteration, EndsEarlyError) as end:
            self._ended, self._ended_early = True, isinstance(end, EndsEarlyError)
            fresh += b"\n"  # The last line may be a comment with no line end.
        return bytes(fresh)

    def _line_at(self, position: int) -> int:
        return self._lines_dropped + self._buffer.count(b"\n", 0, position) + 1
