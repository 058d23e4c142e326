"""Find what a text speaks of: measures, states, periods, and the rows and sites of the results."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from babel import Locale

from phpclaw_admin.agent.proof.facts import NOTHING, Concepts, Facts
from phpclaw_admin.agent.proof.numbers import currencies_named
from phpclaw_admin.agent.proof.periods import Period, find_periods
from phpclaw_admin.agent.proof.words import ALIASES, FILLERS, NUMERALS, TOKEN, fold, phrases_in, tokens_of

_STAR = r"(?:[1-5]|one|two|three|four|five)"
_STARS = re.compile(
    rf"(?<![\w.,])(?<!of )(?<!/)({_STAR})(?:-?\s?(?:or|and|to|[-–/])\s?({_STAR}))?[\s-]?(?:stars?\b|[★⭐])"
    r"(?:\s(?:or|and)\s(?:(less|lower|fewer|below|under)|(more|higher|above|better|up)))?",
    re.IGNORECASE,
)
_LONGEST_PHRASE = 3
_FILLERS = FILLERS | {"dem", "der", "im", "zu", "zum", "au", "le", "en", "al", "el", "del"}
#: The kinds that a word before them can set aside, negate, or make the other side of a comparison.
TIES = ("amount", "thing", "other", "state", "row", "site", "period")


@dataclass(frozen=True)
class Mention:
    #: A kind in the table of words, or "row", "site", "period", "currency", "numeral" or "unknown".
    kind: str
    start: int
    end: int
    values: Concepts = NOTHING
    period: Period | None = None
    #: It may be meant otherwise, as "teapot" may or may not be the Cast Iron Teapot.
    is_weak: bool = False
    #: "against" in "than May", "beside" in "from May", "aside" in "after refunds", "until" in "as of May".
    stance: str = ""

    def says(self, kind: str, *values: str) -> bool:
        return self.kind == kind and not self.values.isdisjoint(values)


def implied(kind: str, *values: str) -> Mention:
    """One that is not in the text."""
    return Mention(kind, 0, 0, frozenset(values))


def distinct(mentions: Iterable[Mention]) -> list[Mention]:
    return list({(each.kind, each.values, each.period): each for each in mentions}.values())


@dataclass(frozen=True)
class _Name:
    kind: str
    value: str
    words: tuple[str, ...]
    is_person: bool = False
    #: Only the whole of it counts, and only in capitals if it is a code.
    is_exact: bool = False
    is_code: bool = False


class Lexicon:
    """The names in a conversation's results."""

    def __init__(self, facts: Facts) -> None:
        self._today = facts.today
        self._index: dict[str, list[tuple[_Name, int]]] = {}
        names = {name for row in facts.tables for name in row.names}
        self.ids = {name for name in names if name.startswith("#")}
        for name in names - self.ids:
            self._add("row", name, name, is_person=name in facts.people)
        if len(sites := {fact.site for fact in facts.all} - {""}) > 1:
            for site in sites:
                self._add("site", site, site, is_exact=True)
        has_countries = any(name in Locale("en").territories for name in names)
        for language in ("en", "de", "fr", "es") if has_countries else ():
            for code, country in Locale(language).territories.items():
                if code in names or (language == "en" and code.isalpha() and code not in ("ZZ", "EU")):
                    self._add("row", code, country, is_exact=True)
        by_lower = {name.lower(): name for name in names}
        for value, aliases in ALIASES.items():
            if has_countries if value.isupper() else value in (*by_lower, "paypal"):
                for alias in aliases.split(", "):
                    self._add("row", by_lower.get(value, value), alias, is_exact=True)

    def _add(
        self, kind: str, value: str, text: str, *, is_person: bool = False, is_exact: bool = False
    ) -> None:
        is_code = len(text) <= 4 and text.isupper()
        name = _Name(kind, value, tokens_of(text), is_person, is_exact or is_code, is_code)
        for place, word in enumerate(name.words[: 1 if name.is_exact else None]):
            self._index.setdefault(word, []).append((name, place))

    def mentions(self, text: str, start: int, end: int, language: str) -> list[Mention]:
        """Those in `text[start:end]`, in order."""
        tokens = list(TOKEN.finditer(text, start, end))
        found = _firmed_by_lists(list(self._names(tokens, text, start)), text)

        def is_free(first: int, last: int) -> bool:
            return not any(first < each.end and each.start < last for each in found if not each.is_weak)

        for first, last, period in find_periods(text[start:end], language, self._today):
            if is_free(start + first, start + last):
                stance = (
                    "against"
                    if re.search(r"\w[ -](?:on|over)[ -]", text[start + first : start + last])
                    else ""
                )
                found.append(Mention("period", start + first, start + last, period=period, stance=stance))
        found += [_stars(match) for match in _STARS.finditer(text, start, end) if is_free(*match.span())]
        found += _phrases([token for token in tokens if is_free(*token.span())], text, language)
        return _with_stances(sorted(found, key=lambda each: each.start), text)

    def _names(self, tokens: list[re.Match[str]], text: str, start: int) -> Iterator[Mention]:
        words, place = [fold(token[0]) for token in tokens], 0
        while place < len(words):
            runs: dict[tuple[bool, int, bool], list[_Name]] = {}
            for name, offset in self._index.get(words[place], ()):
                pairs = zip(words[place:], name.words[offset:], strict=False)
                size = next((n for n, (said, own) in enumerate(pairs) if said != own), None)
                size = min(len(words) - place, len(name.words) - offset) if size is None else size
                is_first = not TOKEN.search(text, start, tokens[place].start())
                if rank := _rank(name, words[place : place + size], tokens[place][0], is_first=is_first):
                    runs.setdefault(rank, []).append(name)
            is_strong, size, _ = best = max(runs, default=(False, 1, False))
            span = tokens[place].start(), tokens[place + size - 1].end()
            for kind in {name.kind for name in runs.get(best, ())}:
                values = frozenset(name.value for name in runs[best] if name.kind == kind)
                yield Mention(kind, *span, values, is_weak=not is_strong)
            place += size if is_strong else 1


def _rank(name: _Name, run: list[str], written: str, *, is_first: bool) -> tuple[bool, int, bool] | None:
    """Whether these words surely mean the name, how many of them do, and whether they are all of it."""
    is_whole = len(run) == len(name.words)
    while run and not is_whole and run[-1] in FILLERS:
        run = run[:-1]
    own = [word for word in run if word.isalpha() and word not in FILLERS and (word,) not in phrases_in("en")]
    if name.is_exact:
        is_sure = is_whole and (written.isupper() or not name.is_code)
        return (True, len(run), True) if is_sure else None
    if is_whole and any(map(str.isalpha, run)):
        return bool(own) or (len(run) > 1 and written[0].isupper()), len(run), True
    if not own or run[0] in FILLERS or not run[0].isalpha() or (len(run) == 1 and len(run[0]) < 3):
        return None
    is_capital = written[0].isupper() and (name.is_person or not is_first)
    if is_capital or len(own) > 1:
        return True, len(run), False
    is_telling = len(own[0]) > 5 or {run[0], run[-1]} & {name.words[0], name.words[-1]}
    return (False, len(run), False) if is_telling else None


def _firmed_by_lists(names: list[Mention], text: str) -> list[Mention]:
    """In "Green and Black Tea" the first word is a name because the second is."""
    firm = [
        each
        for each, following in pairwise(names)
        if not following.is_weak and text[each.end : following.start] == " and "
        if (fold(text[each.start : each.end]),) not in phrases_in("en")
    ]
    return [replace(each, is_weak=False) if each in firm else each for each in names]


def _stars(match: re.Match[str]) -> Mention:
    first, last = (int(NUMERALS.get(word.lower(), word)) for word in (match[1], match[2] or match[1]))
    stars = range(1 if match[3] else min(first, last), (5 if match[4] else max(first, last)) + 1)
    return Mention("state", *match.span(), frozenset(f"stars_{count}" for count in stars))


def _phrases(tokens: list[re.Match[str]], text: str, language: str) -> Iterator[Mention]:
    phrases, words, place = phrases_in(language), tuple(fold(token[0]) for token in tokens), 0
    while place < len(words):
        size = next(
            (
                size
                for size in range(min(_LONGEST_PHRASE, len(words) - place), 1, -1)
                if words[place : place + size] in phrases
                and re.fullmatch(
                    r"[\w '’*-]{1,40}", text[tokens[place].start() : tokens[place + size - 1].end()]
                )
            ),
            1,
        )
        word, span = words[place], (tokens[place].start(), tokens[place + size - 1].end())
        meanings = phrases.get(words[place : place + size], [])
        for kind in dict(meanings):
            yield Mention(kind, *span, frozenset(concept for sort, concept in meanings if sort == kind))
        if word in NUMERALS:
            yield Mention("numeral", *span, frozenset({str(NUMERALS[word])}))
        elif currencies := currencies_named(tokens[place][0]):
            yield Mention("currency", *span, currencies)
        elif not meanings and word.isalpha() and word not in FILLERS and len(word) > 1:
            yield Mention("unknown", *span, frozenset({word}))
        place += size


def only_fillers(text: str) -> bool:
    return not re.search(r"[,;:()|\d]", text) and _FILLERS.issuperset(tokens_of(text))


def _with_stances(mentions: list[Mention], text: str) -> list[Mention]:
    result: list[Mention] = []
    for mention in mentions:
        before, values = result[-8:], mention.values
        if mention.kind == "state" and _is_negated(before, mention, text):
            values = frozenset(f"not_{each}" for each in values)
        stance = mention.stance or (_stance(before, mention, text) if mention.kind in TIES else "")
        result.append(replace(mention, values=values, stance=stance))
    return result


def _stance(before: list[Mention], mention: Mention, text: str) -> str:
    near = [
        each for each in before if each.end <= mention.start and only_fillers(text[each.end : mention.start])
    ]
    words = NOTHING.union(*(each.values for each in near if each.kind == "word"))
    if "beside" in words and mention.kind != "amount" and any(each.kind == "direction" for each in near):
        return "against"
    if stance := next((name for name in ("against", "aside", "until", "beside") if name in words), ""):
        return stance
    # In "after refunds and coupons" both are set aside.
    joints = [each.start for each in near if each.says("word", "and")]
    alike = (each for each in before if joints and each.kind == mention.kind)
    return next((each.stance for each in alike if 0 <= joints[-1] - each.end <= 2), "")


def _is_negated(before: list[Mention], state: Mention, text: str) -> bool:
    between = (text[each.end : state.start] for each in before if each.says("word", "not"))
    return any(only_fillers(re.sub(r"\b(?:yet|actually)\b", "", words)) for words in between)
