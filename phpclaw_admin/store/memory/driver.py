"""What a memory driver must do."""

from typing import Any, Protocol


class MemoryDriver(Protocol):
    """Keeps JSON values by namespace and key, for any thread or worker.

    A namespace has up to 200 of `A-Z a-z 0-9 _ - . :` and already names the user and the site. A key
    has up to 255 printable characters. A value is never None.
    """

    def get(self, namespace: str, key: str) -> Any:
        """None if absent or expired."""

    def set(self, namespace: str, key: str, value: Any, ttl: int | None) -> None:
        """`ttl` is in seconds. Without one, the value is kept for as long as the driver keeps any."""

    def forget(self, namespace: str, key: str) -> None: ...

    def all(self, namespace: str) -> dict[str, Any]:
        """Every value that has not expired, by key."""

    def flush(self, namespace: str) -> None: ...
