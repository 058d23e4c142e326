"""The names under which credentials are kept: columns, meta keys, options and URL parameters.

The SQL guard hands these patterns to the database, so they keep to what Python, MariaDB, MySQL and
PostgreSQL all read alike.
"""

import re
from functools import lru_cache


def _not_after(beginnings: str, word: str) -> str:
    """Placed after `word`: it must not have one of these just before it."""
    return "".join(f"(?<!{beginning}{word})" for beginning in beginnings.split())


_START, _END = "(?<![a-z])", "(?![a-z])"
_BEFORE_A_HARMLESS_KEY = """
    meta meta_ option_ setting_ config_ profile_ field_ cache_ sort_ group_ item_ primary_ foreign_
    language_ title_ description_ action_ public_ publishable_ hot mon don tur hoc joc whis
"""
_GATEWAYS = "stripe|ppcp|paypal|square|braintree|authorize_net"

#: Matches somewhere in a name that means a credential.
SECRET_NAME = "|".join(
    (
        "pass(?:word|wd|phrase|code|hash)|pwd|secret(?!ar)|token(?!_id|i[sz])|credential|bearer|nonce",
        f"pass{_not_after('by com sur tres', 'pass')}{_END}|salt{_not_after('ba', 'salt')}s?{_END}",
        "(?:api|auth|access|private|secure|licen[cs]e|logged_in)[_-]?key",
        f"key(?<=[a-z0-9_.-]key){_not_after(_BEFORE_A_HARMLESS_KEY, 'key')}s?{_END}",
        "(?:backup|recovery|auth|access|purchase|activation|verification|reset|sort)[_-]?code",
        "(?:account|card|routing)[_-]?number|session[_-]?(?:id|value|data)|authorization|downloadable_files",
        f"{_START}(?:t?otp|otep|jwt|hmac|dsn|dlid|iban|cvv|cvc|sk|pw|auth|licen[cs]e(?![_-])){_END}",
        f"(?<![a-z0-9])_(?:wc_)?(?:{_GATEWAYS})_(?!fee|net|currency)",
    )
)
#: These name harmless things as often as credentials, so only a long value under them is withheld.
VAGUE_NAME = "key|sig|signature|appid|hash"
LONG_VALUE = "[a-z0-9%+/=_.~-]{16}"

_SECRET_NAME = re.compile(SECRET_NAME)
_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|\s+")


@lru_cache(maxsize=4096)
def looks_secret(name: str) -> bool:
    """True for `user_pass`, `smtpPass` and `API key`; false for `post_author`, `bypass` and `meta_key`."""
    return any(_SECRET_NAME.search(spelling.lower()) for spelling in (name, _WORD_BREAK.sub("_", name)))
