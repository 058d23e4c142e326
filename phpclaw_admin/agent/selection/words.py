"""Reduce a text to the terms by which it is compared with a tool."""

import re
from functools import lru_cache
from itertools import pairwise

_WORD = re.compile(r"[^\W_]{2,30}")
_STOP_WORDS = frozenset(
    _WORD.findall(
        """about all also am an and any anything are as at be been being but by can could did didn do does
        doesn doing don each for from get give got had has hasn have haven how if in into is isn it its just
        know let like list ll look many me much my need no not now of on one or our ours please re right see
        should show so some tell than that the their them then there these they this those to us ve want was
        we were what whats when where which will with would you your wp wc site website"""
    )
)


def terms_in(text: str) -> list[str]:
    """The stem of each word that means something, then each pair of neighbouring stems."""
    stems = [stem(word) for word in _WORD.findall(text.lower()) if word not in _STOP_WORDS]
    return stems + [f"{first} {second}" for first, second in pairwise(stems)]


@lru_cache(maxsize=8192)
def stem(word: str) -> str:
    import snowballstemmer  # It loads every language, which a command that asks no model should not pay for.

    # A stemmer holds its word while it works, so threads cannot share one.
    return str(snowballstemmer.stemmer("english").stemWord(word))
