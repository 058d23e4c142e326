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
#: In these no character contains the byte of a quote or a backslash, which would undo SQL's escaping.
_SAFE_IN_SQL = re.compile(r"utf-8|iso8859-\d+|cp125\d|cp874|koi8-[ru]|tis-620|euc_kr|gb2312")


def site_encoding(charset: str, blog_charset: str) -> str:
    """How to read what a single-byte connection delivers: as WordPress tells browsers to."""
    try:
        name = codecs.lookup(blog_charset.strip() or "utf-8").name
    except (LookupError, ValueError):
        return SINGLE_BYTE[charset]
    if name in ("iso8859-1", "ascii"):
        return "cp1252"
    return name if _SAFE_IN_SQL.fullmatch(name) else SINGLE_BYTE[charset]
