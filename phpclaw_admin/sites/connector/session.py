"""One reader's dealings with a connector. Round trips are the cost, so statements travel together.

Two things fill a batch. A tool names independent reads with `prefetch`. And a call's first request brings
along the quick statements that the same tool needed last time, such as its options. Either way they run now:
no row is kept from one call for the next.
"""

import threading
import time
from base64 import b64encode
from collections import OrderedDict
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

from sqlalchemy import Connection

from phpclaw_admin.sites.connector import dbapi, link, obstacles
from phpclaw_admin.sites.connector.pairing import pairing_of
from phpclaw_admin.sites.connector.replies import Facts, Inventory, Log, Reply, StatementResult
from phpclaw_admin.sites.errors import QueryError, SiteError
from phpclaw_admin.sites.spec import SiteSpec

#: How long a post type still counts as public after the site has stopped saying so.
PUBLIC_TYPES_SECONDS = 60.0
#: The most of the database's time that a wrong guess at the next statements may waste.
GUESS_SECONDS = 0.25
_MAX_BATCH = 40
_MAX_HABITS = 2000
_MAX_GUESS_BYTES = 50_000

#: A call's arguments, and the seconds that each of its statements took.
_Call = tuple[str, dict[bytes, float]]
#: The last calls of each tool on each site.
_habits: OrderedDict[tuple[str, str], list[_Call]] = OrderedDict()
_public_types: dict[str, tuple[float, tuple[str, ...]]] = {}
_lock = threading.Lock()


class _NotYetError(Exception):
    """Stops a rehearsal at the first statement that has not been fetched."""


class ConnectorSession:
    def __init__(self, spec: SiteSpec) -> None:
        pairing = pairing_of(spec)
        assert pairing
        self._spec, self._pairing = spec, pairing
        self._habit: tuple[str, str] | None = None
        self._arguments = ""
        self._guesses: list[bytes] = []
        self._fetched: dict[bytes, StatementResult] = {}
        self._used: dict[bytes, float] = {}
        #: During a rehearsal, the statements that it has stopped at.
        self._awaited: list[bytes] | None = None
        self._facts: Facts | None = None
        self._inventory: Inventory | None = None
        self._was_asked_for_inventory = False

    def expect(self, tool: str, arguments: str) -> None:
        self._habit, self._arguments = (self._pairing.key, tool), arguments
        self._guesses = self._guess()

    @property
    def facts(self) -> Facts:
        return self._facts or self._ask().facts

    @property
    def inventory(self) -> Inventory | None:
        """None if the site does not load whole, as when a plugin is broken. Its database still answers."""
        if not self._was_asked_for_inventory:
            self._was_asked_for_inventory = True
            with suppress(SiteError):
                self._inventory = self._ask(inventory=True).inventory
            types = tuple(self._inventory.public_types) if self._inventory else ()
            _public_types[self._pairing.key] = time.monotonic() + PUBLIC_TYPES_SECONDS, types
        return self._inventory

    def log(self) -> Log | None:
        return self._ask(log=True).log

    def connect(self, seconds: float, max_rows: int | None = None) -> Connection:
        """With `max_rows` it is for free SQL, which travels alone and is never sent again."""
        run = self._run if max_rows is None else partial(self._run_alone, seconds, max_rows)
        return dbapi.connect(self._spec, run)

    def prefetch(self, reads: Iterable[Callable[[], object]]) -> None:
        """Rehearse each read up to its next statement, fetch those together, and repeat to the end."""
        if self._awaited is not None:
            # Within a rehearsal, the outer one does the fetching.
            if self._rehearse(reads):
                raise _NotYetError
            return
        while True:
            awaited: list[bytes] = []
            self._awaited = awaited
            try:
                reads = self._rehearse(reads)
            finally:
                self._awaited = None
            if not reads:
                return
            self._ask(awaited)

    def finish(self) -> None:
        """Forget the rows, and remember which statements the call needed."""
        if self._habit and self._used:
            with _lock:
                others = [call for call in _habits.pop(self._habit, []) if call[0] != self._arguments]
                _habits[self._habit] = [*others[-3:], (self._arguments, self._used)]
                if len(_habits) > _MAX_HABITS:
                    _habits.popitem(last=False)
        self._fetched, self._used = {}, {}

    def _rehearse(self, reads: Iterable[Callable[[], object]]) -> list[Callable[[], object]]:
        """Return those that are not done."""
        unfinished = []
        for read in reads:
            try:
                read()
            except _NotYetError:
                unfinished.append(read)
            except QueryError:
                continue  # It comes again when the read is made in earnest.
        return unfinished

    def _run(self, sql: bytes) -> StatementResult:
        if sql not in self._fetched:
            if self._awaited is not None:
                self._awaited.append(sql)
                raise _NotYetError
            self._ask([sql])
        result = self._fetched[sql]
        if result.error is None:
            self._used[sql] = result.seconds
        return result

    def _run_alone(self, seconds: float, max_rows: int, sql: bytes) -> StatementResult:
        return self._send([{"sql": b64encode(sql).decode(), "rows": max_rows}], seconds).results[0]

    def _ask(self, needed: Iterable[bytes] = (), **wanted: bool) -> Reply:
        # What is needed goes first, for the connector stops at a statement that fails.
        batch = list(dict.fromkeys([*needed, *self._guesses]))[:_MAX_BATCH]
        self._guesses = []
        reply = self._send(
            [{"sql": b64encode(sql).decode()} for sql in batch], self._spec.time_limit, **wanted
        )
        for place, (sql, result) in enumerate(zip(batch, reply.results, strict=False)):
            # The limit on size is for a whole reply, so a later statement may yet fit in one of its own.
            if not (place and result.error and result.error[1] == "size"):
                self._fetched[sql] = result
        return reply

    def _send(self, statements: list[dict[str, object]], seconds: float, **wanted: bool) -> Reply:
        request = {"statements": statements, "charset": self._spec.charset, **wanted}
        reply = link.ask(self._pairing, request, seconds if statements else 0.0)
        if statements and not reply.results:
            raise obstacles.garbled()
        self._facts = reply.facts
        return reply

    def _guess(self) -> list[bytes]:
        """The statements of an earlier call with these arguments, or else those that the last two shared."""
        with _lock:
            calls = _habits.get(self._habit, []) if self._habit else []
        like = [call for call in calls if call[0] == self._arguments] or calls[-2:]
        if not like:
            return []
        first, last = like[0][1], like[-1][1]
        guesses, seconds, size = [], 0.0, 0
        for sql in sorted(filter(first.__contains__, last), key=last.__getitem__):
            seconds, size = seconds + last[sql], size + len(sql)
            if seconds <= GUESS_SECONDS and size <= _MAX_GUESS_BYTES:
                guesses.append(sql)
        return guesses


def public_post_types(spec: SiteSpec) -> tuple[str, ...]:
    """Those that the site's PHP registers as public. None is while the site cannot say."""
    if _public_types.get(spec.connector_key, (0.0, ()))[0] <= time.monotonic():
        _ = ConnectorSession(spec).inventory
    return _public_types[spec.connector_key][1]
