"""Characters that hide text, or make it look like other text."""

import re
import unicodedata
from functools import lru_cache

_SEPARATORS = r"\u180e\u200b-\u200d\u2060-\u2064\ufeff"
_BIDI = r"\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069"
_TAGS = r"\U000e0000-\U000e007f"
_FILLERS = r"\u00ad\u034f\u115f\u1160\u3164\uffa0"

#: Persian words and emoji need their joiners, so one is left alone after a letter that is not Latin.
_INVISIBLE = re.compile(
    rf"[{_SEPARATORS}{_BIDI}{_TAGS}{_FILLERS}](?<![^\x00-\u058f\u2000-\u206f][\u200c\u200d])"
)
_ALL_INVISIBLE = re.compile(rf"[\s{_SEPARATORS}{_BIDI}{_TAGS}{_FILLERS}]+")
_SPLIT_WORD = re.compile(rf"[A-Za-z][{_SEPARATORS}]++[A-Za-z]")
_TAG = re.compile(f"[{_TAGS}]")
_REGIONAL_FLAG = re.compile(rf"\U0001f3f4[{_TAGS}]{{3,7}}\U000e007f")
_RIGHT_TO_LEFT_LETTER = re.compile(r"[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_REVERSAL = re.compile(r"[\u202b\u2067]")
_OVERRIDE = re.compile(r"\u202e|\u202d(?![-+()\d\s\u2011]{1,30}\u202c)")

_LOOK_ALIKES = dict(
    zip(
        "авекмнорстухіјѕԁԛԝһӏɡɩıαβεζηικμνορτυχγɑօսոᴀʙᴄᴅᴇɢʜɪᴊᴋʟᴍɴᴏᴘʀꜱᴛᴜᴠᴡʏ’‘",
        "abekmhopctyxijsdqwhlgiiabeznikmvoptuxyaounabcdeghijklmnoprstuvwy''",
        strict=True,
    )
) | {"Ν": "n", "Η": "h", "Υ": "y"}


def check_hidden(text: str) -> str | None:
    """Direction marks come with right-to-left writing and copied phone numbers, so those pass."""
    if text.isascii():
        return None
    if _OVERRIDE.search(text) or (_REVERSAL.search(text) and not _RIGHT_TO_LEFT_LETTER.search(text)):
        return "The message has control characters that reverse its text. Type it again as plain text."
    if (
        _ALL_INVISIBLE.fullmatch(text)
        or _SPLIT_WORD.search(text)
        or _TAG.search(_REGIONAL_FLAG.sub("", text))
    ):
        return "The message has hidden characters. Type it again as plain text."
    return None


def strip_invisible(text: str) -> str:
    return text if text.isascii() else _INVISIBLE.sub("", text)


def skeleton(text: str) -> str:
    """Lower-case Latin letters for whatever looks like them. Every position stays where it was."""
    if text.isascii():
        return text.lower()
    return text.translate({ord(character): _plain(character) for character in set(text)})


@lru_cache(maxsize=4096)
def _plain(character: str) -> str:
    base = unicodedata.normalize("NFKD", character)[0]
    lower = base.lower()[0]
    return _LOOK_ALIKES.get(base) or _LOOK_ALIKES.get(lower, lower)
