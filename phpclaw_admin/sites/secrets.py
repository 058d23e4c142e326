"""What counts as a secret, and how it is kept out of a value."""

from collections.abc import Sequence

WITHHELD = "***withheld***"


def scrub_text(text: str, known: Sequence[str] = ()) -> str:
    for secret in known:
        text = text.replace(secret, WITHHELD)
    return text
