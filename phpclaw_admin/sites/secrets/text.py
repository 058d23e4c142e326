"""Credentials that can be told by their form, wherever in a text they stand.

This runs on every string that leaves a tool, source code included. So each pattern opens with a fixed
text and is bounded or cannot backtrack, which keeps the work linear.
"""

import re
from collections.abc import Sequence

from phpclaw_admin.sites.secrets.names import looks_secret

WITHHELD = "***withheld***"

_WORD = "[A-Za-z0-9_-]"
#: The opening of a credential.
_SECRET_FORMAT = "|".join(
    (
        r"[$]wp[$]2[aby][$]|[$]2[abxy][$][0-9]{2}[$][./A-Za-z0-9]{22}|[$][PH][$][./A-Za-z0-9]{31}",
        f"[$]generic[$]{_WORD}{{20}}|[$]argon2(?:id|i|d)[$]v=",
        "wc_order_(?=[a-z0-9]{0,12}[A-Z0-9])[A-Za-z0-9]{13}(?![A-Za-z0-9_])|c[ks]_[0-9a-f]{40}",
        f"[sr]k_(?:live|test)_{_WORD}{{10}}|whsec_{_WORD}{{10}}|_secret_[A-Za-z0-9]{{24}}",
        f"sk-(?<![A-Za-z0-9]sk-)(?:ant-|proj-|or-|[A-Za-z0-9]{{20}}){_WORD}{{12}}",
        f"SG[.]{_WORD}{{20}}|AKIA[A-Z0-9]{{16}}|AIza{_WORD}{{35}}|xox[abprs]-[0-9]{_WORD}{{10}}",
        f"gh[opsu]_[A-Za-z0-9]{{36}}|github_pat_{_WORD}{{22}}|glpat-{_WORD}{{20}}|xkeysib-{_WORD}{{20}}",
        f"eyJ{_WORD}{{10,200}}[.]eyJ|Bearer (?=[A-Za-z._-]{{0,40}}[0-9])[A-Za-z0-9._~+/-]{{20}}",
    )
)
_WEBHOOK_ADDRESS = (
    r"hooks[.](?:slack|zapier)[.]com|discord(?:app)?[.]com\\?/api\\?/webhooks|webhook[.]office[.]com"
    r"|api[.]telegram[.]org|hook[.][a-z0-9]{2,4}[.]make[.]com|maker[.]ifttt[.]com"
)
#: A password may hold a bare @, so this reaches to the last one before the host.
_LOGIN = r"""[^\s/:@"'<>]{0,128}:[^\s/"'<>]{1,200}@"""

_FORMAT = re.compile(f"(?:{_SECRET_FORMAT})(?:[$=,./+]*{_WORD})*+[.=/]*+")
_WEBHOOK = re.compile(rf"""({_WEBHOOK_ADDRESS})\\?/[^\s"'<>]{{8,}}""")
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,9}-----"
    r"(?:[\w\s+/=\\:,]|-(?!-)){40,}+(?:-----END[A-Z ]+-----)?"
)
_URL_LOGIN = re.compile(rf"(:\\?/\\?/)(?![$%{{]){_LOGIN}")
# A value that opens with $, { or %s is a placeholder in source code.
_URL_PARAMETER = re.compile(r"""([?&](?:amp;|#0?38;)?([\w.\[\]-]{1,60})=)(?![${]|%[sd]\b)([^\s&?#"'<>\\]+)""")
#: These name harmless things as often as credentials, so only a long value under them is withheld.
_VAGUE_PAIR = re.compile("(?:key|sig|signature|appid|hash)=[a-z0-9%+/=_.~-]{16}", re.IGNORECASE)
_LONG_WORD = re.compile(
    r"(?<![\w+=-])[A-Za-z0-9_+=-]{16,}+(?![.](?:jpe?g|png|gif|webp|avif|svg|pdf|php|js|css)\b)"
)
#: Letters and digits that change places more often than in any name, or the groups of a licence key.
_RANDOM = re.compile(r"(?:[A-Za-z][0-9]+[A-Za-z].{0,12}?){2}|(?:[a-z][A-Z].{0,2}?){4}|(?:[A-Z0-9]{4,8}-){3}")
#: A whole word of letters, digits and signs, as people make up a password.
_PASSWORD = re.compile(
    r"""(?<![^\s>"'(])(?=\S{0,63}[0-9])(?=\S{0,63}[A-Za-z])(?=[\w+~-]{0,63}[!#$&*?@^]\w)(?!\w*&#)"""
    r"""[A-Za-z0-9!#$&*?@^_+~-]{8,64}+(?=[.,;)"']?(?:[\s<]|$))"""
)
#: A shorter configured secret, such as the password `root`, would blank out ordinary words.
_SHORTEST_KNOWN = 6


def scrub_text(text: str, known: Sequence[str] = ()) -> str:
    """Withhold the `known` secrets, password hashes, keys of well-known forms and logins in URLs."""
    for secret in known:
        if len(secret) >= _SHORTEST_KNOWN:
            text = text.replace(secret, WITHHELD)
    if "PRIVATE KEY" in text:
        text = _PRIVATE_KEY.sub(WITHHELD, text)
    if "/" in text:
        text = _WEBHOOK.sub(rf"\1/{WITHHELD}", _URL_LOGIN.sub(rf"\1{WITHHELD}@", text))
    if "=" in text:
        text = _URL_PARAMETER.sub(_scrub_parameter, text)
    return _FORMAT.sub(WITHHELD, text)


def cut_tokens(text: str) -> str:
    """Also withhold whatever is shaped like a token, for text that is not known to be content."""
    text = _PASSWORD.sub(WITHHELD, text)
    return _LONG_WORD.sub(lambda word: WITHHELD if _RANDOM.search(word[0][:200]) else word[0], text)


def is_secret_pair(name: str, value: str) -> bool:
    return looks_secret(name) or _VAGUE_PAIR.match(f"{name}={value[:16]}") is not None


def _scrub_parameter(parameter: re.Match[str]) -> str:
    opening, name, value = parameter.groups()
    return opening + WITHHELD if is_secret_pair(name, value) else parameter[0]
