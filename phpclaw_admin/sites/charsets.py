"""The character sets of sites from before UTF-8 was the default."""

import codecs
import re

#: MySQL's single-byte character sets, and Python's name for each.
SINGLE_BYTE = {
    "cp1250": "cp1250",
    "cp1251": "cp1251",
    "cp1256": "cp1256",
    "cp1257": "cp1257",
    "greek": "iso8859-7",
    "hebrew": "iso8859-8",
    "koi8r": "koi8-r",
    "koi8u": "koi8-u",
    "latin1": "cp1252",
    "latin2": "iso8859-2",
    "latin5": "iso8859-9",
    "latin7": "iso8859-13",
    "tis620": "tis-620",
}
_MULTI_BYTE = {
    "big5": "big5",
    "cp932": "cp932",
    "euckr": "euc_kr",
    "gb2312": "gb2312",
    "gbk": "gbk",
    "sjis": "shift_jis",
    "ujis": "euc_jp",
}
#: The rest of MySQL's names. The server converts from these, as it does from the multi-byte ones.
_CONVERTED = """
    armscii8 ascii binary cp850 cp852 cp866 dec8 eucjpms gb18030 geostd8 hp8 keybcs2 macce macroman swe7
""".split()  # noqa: SIM905
UTF8 = ("utf8mb4", "utf8mb3", "utf8")
NAMES = (*UTF8, *SINGLE_BYTE, *_MULTI_BYTE, *_CONVERTED)
#: In these no character contains the byte of a quote or a backslash, which would undo SQL's escaping.
_SAFE_IN_SQL = re.compile(r"utf-8|iso8859-\d+|cp125\d|cp874|koi8-[ru]|tis-620|euc_kr|gb2312")


def connection_settings(named: str, stored: str, blog_charset: str) -> tuple[str, str]:
    """The character set to connect with, and the encoding of the site's own bytes.

    `named` is DB_CHARSET, if known; `stored` is that of the tables.
    """
    encoding = _codec(blog_charset)
    # Pages in an old encoding can only come through a connection in an old one.
    charset = named or (stored if encoding != "utf-8" else "utf8mb4")
    if charset in SINGLE_BYTE:
        return charset, encoding if _SAFE_IN_SQL.fullmatch(encoding) else SINGLE_BYTE[charset]
    # From a multi-byte character set the server converts faithfully, but lengths count the old bytes.
    return "utf8mb4", _MULTI_BYTE.get(charset, "utf-8")


def dump_encoding(charset: str) -> str | None:
    """Python's name for a character set. None if SQL that is written in it cannot be read as bytes."""
    name = charset.strip().lower()
    encoding = "utf-8" if name in (*UTF8, "binary") else _codec((SINGLE_BYTE | _MULTI_BYTE).get(name, name))
    return encoding if _SAFE_IN_SQL.fullmatch(encoding) else None


def _codec(blog_charset: str) -> str:
    """Python's name for the encoding in which browsers read the site, or "" if it has none."""
    try:
        name = codecs.lookup(blog_charset.strip() or "utf-8").name
    except (LookupError, ValueError):
        return ""
    return "cp1252" if name in ("iso8859-1", "ascii") else name
