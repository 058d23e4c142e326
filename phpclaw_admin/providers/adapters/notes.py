"""What an adapter has learned about one model on one server. All workers share it."""

import hashlib
import json
import logging
from typing import Any

from phpclaw_admin.providers.types import SharedState

logger = logging.getLogger(__name__)


class Notes:
    """A note that is lost costs one more request, so a store that is down fails no call."""

    def __init__(self, state: SharedState | None, subject: str) -> None:
        self._state = state
        # An address may hold a key in its query.
        self._prefix = f"learned:{hashlib.sha256(subject.encode()).hexdigest()}:"
        self._read: dict[str, Any] = {}

    def get(self, name: str) -> Any:
        if name not in self._read:
            try:
                self._read[name] = json.loads(
                    (self._state and self._state.get(self._prefix + name)) or "null"
                )
            except Exception as failure:
                logger.warning("A note about the provider was not read: %s", type(failure).__name__)
        return self._read.get(name)

    def set(self, name: str, value: Any, seconds: int) -> None:
        self._read[name] = value
        try:
            if self._state:
                self._state.set(self._prefix + name, json.dumps(value), seconds)
        except Exception as failure:
            logger.warning("A note about the provider was not saved: %s", type(failure).__name__)
