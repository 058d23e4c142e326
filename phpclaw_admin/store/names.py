"""A misspelt name in a deny list would leave its tool open, so every such list is checked."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches

from phpclaw_admin.store.errors import InvalidError

_MOST_NAMED = 5


def refuse_unknown(names: Iterable[str], known: Collection[str], where: str, field: str = "") -> None:
    """Raises `InvalidError` with the nearest known names. `where` is the list as its user knows it."""
    if unknown := [name[:80] for name in names if name not in known]:
        faults = (f"{name!r} (nearest: {', '.join(_nearest(name, known))})" for name in unknown[:_MOST_NAMED])
        raise InvalidError(f"{where} names what does not exist: {'; '.join(faults)}.", field)


def _nearest(name: str, known: Collection[str]) -> list[str]:
    return get_close_matches(name, known) or get_close_matches(name, known, cutoff=0)
