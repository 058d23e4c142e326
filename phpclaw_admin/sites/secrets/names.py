"""The names that are not harmless: of columns, meta keys, options, settings and URL parameters.

Masks hand these patterns to the database, so they are plain POSIX, which MySQL 5.7 reads too.
"""

import re
from functools import lru_cache

_START, _END = "(^|[^a-z])", "([^a-z]|$)"
_GATEWAYS = "stripe|ppcp|paypal|square|braintree|authorize_net"
_BEFORE_A_HARMLESS_KEY = (
    "meta|option|setting|config|profile|field|cache|sort|group|item|primary|foreign|language|title"
    "|description|action|public|publishable|hot|mon|don|tur|hoc|joc|whis"
)
_IN_OTHER_LANGUAGES = (
    "kennwort|geheim|schl(ue|u|ü)ssel|zugang|wachtwoord|sleutel|mot_?de_?passe|contrase|segred|segret|senha"
    "|chiave|clave|chave|has(l|ł)o|klucz|heslo|jelsz|salasana|l(o|ö)senord|adgangskode|sifre|şifre|parola"
    "|sandi|mat_?khau|mima|пароль|ключ|密码|密钥|パスワード"
)

#: A name in lower case means a credential if it matches a pattern, and not the exception beside it.
SECRET_NAMES: tuple[tuple[str, str | None], ...] = (
    (
        "pass(w|phrase|code|hash)|pwd|credential|bearer|nonce|authorization|downloadable_files"
        "|(api|auth|access|private|secure|licen[cs]e|logged_in)[_-]?key"
        "|(backup|recovery|auth|access|purchase|activation|verification|reset|security|sort)[_-]?code"
        f"|(account|card|routing)[_-]?number|session[_-]?(id|value|data)|{_IN_OTHER_LANGUAGES}"
        f"|{_START}(t?otp|otep|jwt|hmac|dsn|dlid|iban|cvv|cvc|sk|pw|psw|psk|pin|mdp|cle|auth){_END}"
        f"|{_START}licen[cs]e([^a-z_-]|$)",
        None,
    ),
    ("secret", "secretar"),
    ("token", "token(_id$|i[sz])"),
    (f"(pass|salts?){_END}", f"{_START}((by|com|sur|tres)pass|basalt){_END}"),
    (f"[a-z0-9_.-]keys?{_END}", f"{_START}({_BEFORE_A_HARMLESS_KEY})_?keys?$"),
    (f"(^|[^a-z0-9])_(wc_)?({_GATEWAYS})_", "_(fee|net|currency)$"),
)

_RULES = [(re.compile(pattern), unless and re.compile(unless)) for pattern, unless in SECRET_NAMES]
_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|\s+")


@lru_cache(maxsize=4096)
def looks_secret(name: str) -> bool:
    """True for `user_pass`, `smtpPass` and `API key`; false for `post_author`, `bypass` and `meta_key`."""
    return any(
        pattern.search(spelling) and not (unless and unless.search(spelling))
        for spelling in {name.lower(), _WORD_BREAK.sub("_", name).lower()}
        for pattern, unless in _RULES
    )
