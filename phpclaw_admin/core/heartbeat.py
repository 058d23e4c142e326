"""One thread that keeps this process's running turns alive in the store, and hears of stops."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from sqlalchemy import Engine
from sqlalchemy.exc import SQLAlchemyError

from phpclaw_admin.store import leases
from phpclaw_admin.store.errors import describe_failure

logger = logging.getLogger(__name__)

_BEAT_SECONDS = 0.5


class Running(Protocol):
    @property
    def text_to_keep(self) -> str: ...

    def stop(self) -> None: ...


class Heartbeat:
    """The thread lives only while turns run, so a forked worker never inherits one."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._turns: dict[str, Running] = {}
        self._lock = threading.Lock()
        self._is_beating = False

    @contextmanager
    def keeping(self, turn_id: str, turn: Running) -> Iterator[None]:
        with self._lock:
            self._turns[turn_id] = turn
            if not self._is_beating:
                threading.Thread(target=self._beat, name="heartbeat", daemon=True).start()
                self._is_beating = True
        try:
            yield
        finally:
            with self._lock:
                del self._turns[turn_id]

    def stop(self, turn_id: str) -> None:
        if turn := self._turns.get(turn_id):
            turn.stop()

    def stop_all(self) -> None:
        """Each turn ends at once, and keeps its text so far."""
        for turn_id in list(self._turns):
            self.stop(turn_id)

    def _beat(self) -> None:
        while True:
            time.sleep(_BEAT_SECONDS)
            with self._lock:
                texts = {turn_id: turn.text_to_keep for turn_id, turn in self._turns.items()}
                if not texts:
                    self._is_beating = False
                    return
            try:
                wanted = leases.renew(self._engine, texts)
            except SQLAlchemyError as error:
                logger.warning("%s", describe_failure(error))
                continue
            for turn_id in texts.keys() - wanted:
                self.stop(turn_id)
