"""Show a person every character that they are asked to approve."""

import re

_UNUSUAL = re.compile(r"[^\t\n -~]")
# Fillers and selectors that Unicode counts as printable, though they draw nothing.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)


def is_invisible(character: str) -> bool:
    return not character.isprintable() or _BLANK.match(character) is not None


def reveal(text: str) -> str:
    """Spell out invisible characters, as in ⟦U+202E⟧. Different texts stay different."""
    return _UNUSUAL.sub(_spell, text)


def _spell(match: re.Match[str]) -> str:
    character = match[0]
    return f"⟦U+{ord(character):04X}⟧" if character == "⟦" or is_invisible(character) else character
