"""What the error codes of MariaDB and MySQL mean. Above 3000 the two give some numbers other meanings."""

import re

from pymysql.constants import ER

from phpclaw_admin.sites.drivers.base import Fault, Limit

_CODES: dict[Fault | Limit, tuple[int, ...]] = {
    Fault.TIMEOUT: (1969, 3024),
    Fault.LOCKED: (ER.LOCK_WAIT_TIMEOUT,),
    Fault.DENIED: (ER.TABLEACCESS_DENIED_ERROR, ER.COLUMNACCESS_DENIED_ERROR),
    Fault.NO_TABLE: (ER.NO_SUCH_TABLE,),
    Limit.MEMORY: (5, ER.OUTOFMEMORY, ER.OUT_OF_SORTMEMORY, ER.OUT_OF_RESOURCES, 4081, 4082),
    Limit.SPACE: (3, ER.CANT_CREATE_FILE, ER.DISK_FULL, ER.ERROR_ON_WRITE, ER.RECORD_FILE_FULL),
    Limit.SIZE: (
        ER.TOO_BIG_ROWSIZE,
        ER.NET_PACKET_TOO_LARGE,
        ER.TOO_LONG_STRING,
        ER.CUT_VALUE_GROUP_CONCAT,
        ER.WARN_ALLOWED_PACKET_OVERFLOWED,
    ),
    Limit.REGEX: (3684, 3698, 3699, 3700),
    Limit.JOIN: (ER.TOO_BIG_SELECT, ER.TOO_MANY_TABLES, ER.TOO_MANY_FIELDS),
    Limit.DEPTH: (ER.STACK_OVERRUN, ER.STACK_OVERRUN_NEED_MORE, 1473, 1931, 3157, 3636),
    Limit.USE: (ER.CON_COUNT_ERROR, ER.TOO_MANY_USER_CONNECTIONS, ER.USER_LIMIT_REACHED),
}
#: These codes also stand for other things, so their words decide.
_WORDS: tuple[tuple[int, str, Fault | Limit], ...] = (
    (ER.FILSORT_ABORT, "time", Fault.TIMEOUT),
    (ER.GET_ERRNO, "error 28|space", Limit.SPACE),
    (ER.REGEXP_ERROR, "limit|memory|stack|too large", Limit.REGEX),
    (ER.PARSE_ERROR, "^.{0,10}memory exhausted", Limit.DEPTH),
    (ER.OPTION_PREVENTS_STATEMENT, "mem-used", Limit.MEMORY),
)
#: The classes of SQLSTATE for a statement's syntax, names, types and values.
_MISTAKEN_STATES = ("0A", "21", "22", "23", "42")
#: Mistakes for which the servers give only the general SQLSTATE.
_MISTAKEN_WORDS = re.compile(
    r"\b(?:argument|collation|common table expression|expression #|fulltext|group function|incorrect|json"
    r"|recursive|regular expression|window)|cannot convert|illegal|unknown (?:or|char|table|locale)"
    r"|invalid \w+ character|conversion from",
    re.IGNORECASE,
)
#: A damaged table is "incorrect" too.
_DAMAGE = (126, ER.NOT_FORM_FILE, ER.NOT_KEYFILE)


def fault(code: int, message: str, state: str) -> Fault | Limit:
    """Only what is known to be a mistake is blamed on the statement's author."""
    for found, codes in _CODES.items():
        if code in codes:
            return found
    for shared_code, words, found in _WORDS:
        if code == shared_code and re.search(words, message):
            return found
    is_mistake = state.startswith(_MISTAKEN_STATES) or _MISTAKEN_WORDS.search(message)
    return Fault.MALFORMED if is_mistake and code not in _DAMAGE else Fault.OTHER
