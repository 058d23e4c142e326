"""The forms that a value of an unknown place may have, if it is to be read.

Masks hand these patterns to the database, for short text only. They are plain POSIX and hardly backtrack.
"""

import re

from phpclaw_admin.sites.secrets.names import looks_secret

#: No longer text is a label, and no pattern is tried on it.
LONGEST_LABEL = 120

_ALNUM = "[A-Za-z0-9]"
_MIX = "([A-Za-z][0-9]|[0-9][A-Za-z])"
_CLOCK = "[0-9]{1,2}:[0-9]{2}(:[0-9]{2}([.][0-9]{1,6})?)?"

#: Numbers, amounts, dates, colours, versions and time zones, whatever `NO_LABEL` makes of them.
PLAIN_VALUE = (
    "^([-+$]?[0-9]{1,13}([.,][0-9]{1,20})?%?"
    f"|[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}([T ]{_CLOCK}(Z|[-+][0-9:]{{2,5}})?)?"
    "|#[0-9A-Fa-f]{3,8}|v?[0-9]+([.][0-9]+){1,3}(-?(alpha|beta|rc|RC|dev)[.0-9]*)?)$"
)
#: Any of these shows that a short text is more than words, an address or a small list of them.
NO_LABEL = "|".join(
    (
        # Code, markup and more than one line.
        "[\t\n\r<>=`|~^*]|\\\\|[$][A-Za-z_{]|[)];|[A-Za-z_][(]['\"]",
        # Signs inside a word, as in a password, a login or a URL's query.
        '[!?#$%&+][A-Za-z]|[A-Za-z0-9][!?#$%&+]+[0-9]|^[^ ]*[!?#$%&]("|$)|@[^.]*$|:[^ "]*@',
        r"[A-Za-z0-9][A-Za-z]:[^/]|^[^{]*[;}]|[A-Za-z0-9]([{}]|\[|\])[A-Za-z0-9]",
        # An address that is itself the permission to use it.
        "//[^ ]*hook[^ ]*/.",
        # Letters and digits run together, in one word of six or in several groups.
        *(f"{_ALNUM}{{{before}}}{_MIX}{_ALNUM}{{{4 - before}}}" for before in (1, 2, 3)),
        f"{_MIX}{_ALNUM}{{4}}|{_ALNUM}{{4}}{_MIX}|{_MIX}{_ALNUM}*[-_.]{_ALNUM}*{_MIX}",
        # Runs that no language has.
        "[A-Za-z]{17}|[A-Z]{11}|[0-9]{11}|[bcdfgjklmnpqrstvwxz]{6}|[BCDFGJKLMNPQRSTVWXZ]{6}",
        "[a-z][A-Z][a-z]?[A-Z]|[A-Z]{2}[a-z]{1,2}[A-Z]|[a-z][A-Z]{2,}[a-z]|([A-Z][a-z]+){4}",
        # Groups, as in a licence key, a card number, a passphrase or an app password.
        "([A-Z0-9]{4,}-){2}[A-Z0-9]{4}|([0-9]{4}[ -]){3}|^([a-z]{4}[ -]){3}[a-z]{4}$",
    )
)
#: A title is freer than a label, so only this is held against it: a long key, or one in groups.
KEY_IN_TITLE = (
    f"{_MIX}{_ALNUM}{{12}}|{_ALNUM}{{12}}{_MIX}|{_MIX}{_ALNUM}*-{_ALNUM}*{_MIX}"
    "|([A-Z0-9]{4,}-){2}[A-Z0-9]{4}"
)
#: A text with one of these has names and values in it, so its words are held to the rule for names.
HAS_PAIRS = "[\"']| is | ist | est | es "
#: Text of an unknown post type that holds one of these is code, settings or a log, and not prose.
CODE_MARKS = (
    *("<?", "<script", "=>", "$_", "$this", "');", '");', "();", "';\n", '";\n', "';\r", '";\r', '";s:'),
    *(" = '", ' = "', "define(", "function(", "function (", "] =", "-----begin"),
)
#: The same for how it opens: JSON, a serialized value or a log's date.
CODE_OPENINGS = ("{", "[{", '["', "[1", "[2", "[0", "[3", "a:", "o:", "$")

_PLAIN_VALUE, _NO_LABEL, _HAS_PAIRS = map(re.compile, (PLAIN_VALUE, NO_LABEL, HAS_PAIRS))


def is_harmless(text: str) -> bool:
    """Whether it is a number, a date, a flag, a few words, or an address without credentials."""
    if len(text) > LONGEST_LABEL:
        return False
    if _PLAIN_VALUE.search(text):
        return True
    return not (_NO_LABEL.search(text) or (_HAS_PAIRS.search(text) and looks_secret(text)))


def is_prose(text: str) -> bool:
    """Whether the text of a post may be read though its type is unknown. A lone word must be harmless."""
    lower = text.lower()
    if lower.startswith(CODE_OPENINGS) or any(mark in lower for mark in CODE_MARKS):
        return False
    return " " in text or is_harmless(text)
