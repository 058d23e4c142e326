"""Share out the few connections that one process may have to a database server, and give idle ones back.

A slot is the right to one connection, from before it is opened until after it is closed. Two routes, such as
a socket and a port, may lead to one server, and only the server can say so. So a new route gets one slot
until its server has named itself, and every known server keeps room for such a visit.
"""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Protocol

from phpclaw_admin.sites.errors import SiteUnavailableError
from phpclaw_admin.sites.patience import PATIENCE, Patience

#: The sites' visitors need the server's connections more than we do.
MAX_CONNECTIONS = 8
IDLE_SECONDS = 30.0
#: The last slots go only to sites that have none, so that one which hangs cannot take them all.
KEPT_FOR_OTHERS = 3
#: How long to queue behind the site's own slow statements, and how long in all.
WAIT_SECONDS, LONGEST_WAIT_SECONDS = 15.0, 60.0
SLOW_SECONDS = 2.0
_MAX_NEW_ROUTES = 3
_TICK_SECONDS = 0.2


class Closable(Protocol):
    def close(self) -> None: ...


@dataclass(eq=False)
class Slot:
    route: Hashable
    site: Hashable
    #: Only this pool can use the connection.
    owner: object
    connection: Closable | None = None
    is_busy: bool = True
    since: float = field(default_factory=time.monotonic)


@dataclass(eq=False)
class _Request:
    wanted: Slot
    answered: threading.Event = field(default_factory=threading.Event)
    granted: Slot | None = None
    #: Another pool's idle connection, to be closed to make room.
    displaced: Closable | None = None
    failure: SiteUnavailableError | None = None


class Slots:
    def __init__(self) -> None:
        # Reentrant, as the garbage collector may give a slot back at any moment.
        self._lock = threading.RLock()
        self._slots: list[Slot] = []
        self._queue: list[_Request] = []
        self._servers: dict[Hashable, Hashable] = {}
        self._is_sweeping = False

    def take(self, route: Hashable, site: Hashable, owner: object) -> Slot:
        """Wait for a slot. It has one of the owner's idle connections, or none."""
        request = _Request(Slot(route, site, owner))
        with self._lock:
            self._queue.append(request)
            self._serve()
        try:
            self._wait(request)
        except BaseException:
            with self._lock:
                self._queue = [other for other in self._queue if other is not request]
            if request.granted:
                self.discard(request.granted)
            raise
        finally:
            if request.displaced:
                request.displaced.close()
        assert request.granted
        return request.granted

    def give_back(self, slot: Slot) -> None:
        with self._lock:
            # Routes that proved to be one may have too many between them.
            if len(self._by_server()[self._server(slot)]) < MAX_CONNECTIONS:
                slot.is_busy, slot.since = False, time.monotonic()
                self._serve()
                if not self._is_sweeping:
                    threading.Thread(target=self._sweep, name="idle-connections", daemon=True).start()
                    self._is_sweeping = True
                return
        self.discard(slot)

    def discard(self, slot: Slot) -> None:
        """Close a busy slot's connection, and free the slot."""
        try:
            if slot.connection:
                slot.connection.close()
        finally:
            with self._lock:
                self._slots = [other for other in self._slots if other is not slot]
                self._serve()
                # A route that nobody uses may lead elsewhere next time.
                used = self._by_server()
                self._servers = {route: name for route, name in self._servers.items() if name in used}

    def close_idle(self, chosen: Callable[[Slot], bool]) -> None:
        with self._lock:
            closing = [slot for slot in self._slots if not slot.is_busy and chosen(slot)]
            for slot in closing:
                slot.is_busy = True
        for slot in closing:
            self.discard(slot)

    def knows(self, route: Hashable) -> bool:
        return route in self._servers

    def learn(self, route: Hashable, server: Hashable) -> None:
        with self._lock:
            self._servers[route] = server
            self._serve()

    def turn_away(self, route: Hashable, failure: SiteUnavailableError) -> None:
        """Spare those who queue for a dead route from each finding that out in turn."""
        with self._lock:
            for request in [request for request in self._queue if request.wanted.route == route]:
                self._queue.remove(request)
                request.failure = SiteUnavailableError(str(failure), failure.part)
                request.answered.set()

    def _wait(self, request: _Request) -> None:
        patience = PATIENCE.get(None) or Patience()
        started = last = time.monotonic()
        own_fault = 0.0
        while not request.answered.is_set():
            if patience.is_over or own_fault > WAIT_SECONDS or last - started > LONGEST_WAIT_SECONDS:
                raise SiteUnavailableError("The site's database is too busy. Try again shortly.")
            is_excused = not self._is_slow(request.wanted)
            # In advance, lest the deadline pass in the middle of this wait.
            patience.excused += is_excused * _TICK_SECONDS
            request.answered.wait(_TICK_SECONDS)
            waited = time.monotonic() - last
            last += waited
            if is_excused:
                patience.excused += waited - _TICK_SECONDS
            else:
                own_fault += waited
        if request.failure:
            raise request.failure

    def _is_slow(self, wanted: Slot) -> bool:
        long_ago = time.monotonic() - SLOW_SECONDS
        return any(
            slot.site == wanted.site and slot.is_busy and slot.since < long_ago for slot in self._slots
        )

    def _server(self, slot: Slot) -> Hashable:
        return self._servers.get(slot.route, slot.route)

    def _by_server(self) -> dict[Hashable, list[Slot]]:
        found: dict[Hashable, list[Slot]] = defaultdict(list)
        for slot in self._slots:
            found[self._server(slot)].append(slot)
        return found

    def _serve(self) -> None:
        """Answer, oldest first, every request that can be answered."""
        if not self._queue:
            return
        servers = self._by_server()
        new_routes = sum(not self.knows(slot.route) for slot in self._slots)
        room = MAX_CONNECTIONS - min(max(new_routes, 1), _MAX_NEW_ROUTES)
        for request in list(self._queue):
            wanted = request.wanted
            limit = room if self.knows(wanted.route) else 1
            if request in self._queue and self._grant(request, servers[self._server(wanted)], limit):
                self._queue.remove(request)
                request.answered.set()

    def _grant(self, request: _Request, slots: list[Slot], limit: int) -> bool:
        wanted, busy = request.wanted, [slot for slot in slots if slot.is_busy]
        if len(busy) >= limit - KEPT_FOR_OTHERS * any(slot.site == wanted.site for slot in busy):
            return False
        idle = sorted((slot for slot in slots if not slot.is_busy), key=lambda slot: slot.since)
        if own := [slot for slot in idle if slot.owner is wanted.owner]:
            slot = own[-1]
        elif len(slots) >= limit:
            slot = idle[0]
            request.displaced, slot.connection = slot.connection, None
            slot.route, slot.site, slot.owner = wanted.route, wanted.site, wanted.owner
        else:
            slot = wanted
            slots.append(slot)
            self._slots.append(slot)
        slot.is_busy, slot.since, request.granted = True, time.monotonic(), slot
        return True

    def _sweep(self) -> None:
        while True:
            time.sleep(_TICK_SECONDS)
            self.close_idle(lambda slot: time.monotonic() - slot.since > IDLE_SECONDS - _TICK_SECONDS)
            with self._lock:
                if not self._slots:
                    self._is_sweeping = False
                    return
