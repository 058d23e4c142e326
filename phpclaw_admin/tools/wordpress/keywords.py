"""WordPress's keyword search: every word must occur, "a phrase" stays whole, and -word excludes."""

import re
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, and_, not_, or_, true

from phpclaw_admin.sites.expressions import contains

_TOKEN = re.compile(r'".*?(?:"|$)|[^\t ",+]+')
_STOP_WORDS = re.compile(
    "[a-z-]|about|an|are|as|at|be|by|com|for|from|how|in|is|it|of|on|or|that|the|this|to|was|what|when|where"
    "|who|will|with|www",
    re.IGNORECASE | re.ASCII,
)
_MOST_TERMS = 9


def search_terms(search: str) -> list[str]:
    """With no telling word, or too many, the whole text is one phrase."""
    search = re.sub(r"[\r\n]+", " ", search)
    tokens = (token.strip("\"'" if token.endswith('"') else "\"' ") for token in _TOKEN.findall(search))
    words = [word for word in tokens if word and not _STOP_WORDS.fullmatch(word)]
    return words if 0 < len(words) <= _MOST_TERMS else [search]


def matches_keywords(
    search: str, columns: Sequence[ColumnElement[Any]], *, exclusions: bool = True
) -> ColumnElement[bool]:
    wanted, unwanted = _sides(search)
    return and_(
        true(),
        *(occurs_in(term, columns) for term in wanted),
        *(not_(occurs_in(term, columns)) for term in unwanted if exclusions),
    )


def holds_keywords(search: str, text: str) -> bool:
    wanted, unwanted = _sides(search.casefold())
    text = text.replace("&amp;", "&").casefold()
    return all(term in text for term in wanted) and not any(term in text for term in unwanted)


def _sides(search: str) -> tuple[list[str], list[str]]:
    terms = search_terms(search)
    excluding = [term for term in terms if term[0] == "-" and term[1:]]
    return [term for term in terms if term not in excluding], [term[1:] for term in excluding]


def occurs_in(text: str, columns: Sequence[ColumnElement[Any]]) -> ColumnElement[bool]:
    # WordPress often stores & as an entity, and our results show it decoded.
    spellings = dict.fromkeys((text, text.replace("&", "&amp;")))
    return or_(*(contains(column, spelling) for column in columns for spelling in spellings))
