"""Find the amounts and counts in a text, however they are written."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

_MONTH = (
    r"(?:jan(?:uary|uar|vier)?|feb(?:ruary|ruar)?|mar(?:ch|s|zo)?|apr(?:il)?|ma[yi]o?|jun[ei]?o?|jul[yi]?o?"
    r"|aug(?:ust)?|sep(?:t|tember)?|o[ck]t(?:ober)?|nov(?:ember)?|de[cz](?:ember)?|märz|février|avril|juin"
    r"|juillet|août|septembre|octobre|novembre|décembre|enero|febrero|abril|agosto|septiembre|octubre"
    r"|noviembre|diciembre)\b\.?"
)
_DAY = r"(?:3[01]|[12]\d|0?[1-9])(?:st|nd|rd|th)?"
_DAYS = rf"{_DAY}(?:\s?(?:[-–]|to|and)\s?{_DAY})?"
_YEAR = r"(?:19|20)\d\d"
_WHOLE = r"(?![.,]?\d|\w|\s?%)"
_SOFTWARE = r"(?:v|version|wordpress|woocommerce|joomla!?|php|mysql|mariadb|postgresql|wp|http|tls)"
_UNIT_OF_TIME = r"(?:second|minute|hour|day|week|month|quarter|year)s?"
_NOT_FIGURES = (
    # Code, links and email addresses.
    r"```.*?(?:```|\Z)",
    r"`[^`\n]*+`",
    r"https?://[^\s)|]++",
    r"(?<![\w.+-])[\w.+-]{1,64}+@[\w.-]++",
    # The numbering of a list, a table or a ranking.
    r"^[ \t>#*]{0,9}\d{1,3}[.)](?=[\s*])",
    r"^\|\s?\d\d?\.?\s?\||#\d\b(?![.,]\d)",
    # Dates and times.
    r"(?<![\d.,])\d{4}[-/]\d\d?(?:[-/]\d\d?(?:T[\d:.+Z-]++)?)?(?![\d.,]\d|\d)",
    r"(?<![\d.,])\d\d?([-/.])\d\d?\1(?:\d{4}|\d\d)(?![.,]?\d)",
    r"\b\d\d?:\d\d(?::\d\d)?|\b\d\d?(?:\.\d\d)?\s?[ap]\.?m\b|\b(?:utc|gmt)\s?[-+−]\d\d?(?::\d\d)?",
    rf"(?<![\d.,])\b{_DAYS}\.?\s(?:of\s|de\s)?{_MONTH}(?:,?\s(?:de\s)?{_YEAR}{_WHOLE})?",
    rf"\b{_MONTH}\s(?:{_YEAR}|{_DAYS}(?:,?\s{_YEAR})?){_WHOLE}",
    rf"\b(?:in|since|for|during|until|year|[qh][1-4]|early|late|vs\.?|than)\s{_YEAR}{_WHOLE}",
    rf"(?<![\d.,/])(?:0\d/\d\d|\d\d/0\d|\d\d?/{_YEAR})(?![\d/])",
    # Versions, and places such as a line or a page.
    rf"(?<![\d.,])\b\d{{1,4}}(?:\.\d{{1,2}}){{2,}}(?![\d,]\d|\d)(?:\.\d++)*|\b{_SOFTWARE}\s?\d++(?:\.[\dx]++)++",
    r"\b(?:php|joomla!?|version|line|page|step|week|http)\s\d++(?![.,]\d)",
    # Periods, and kinds such as 5-star.
    rf"\b(?:last|past|next|previous|prior|every|within)\s\d{{1,3}}\s{_UNIT_OF_TIME}\b",
    rf"\b\d{{1,3}}(?:\s{_UNIT_OF_TIME}\sago|-{_UNIT_OF_TIME}|[\s-]stars?)\b",
    # "Top 5", "out of 5" and phone numbers.
    r"\b(?:top|first|latest|newest|next)\s\d\d?\b(?![.,]\d)",
    r"(?<=\d)(?:\s?/\s?|\sout\sof\s)5\b(?![.,]?\d)",
    r"\+\d{1,3}(?:[\s-]\(?\d{2,4}\)?){3,5}",
)
_SKIPPED = re.compile("|".join(_NOT_FIGURES), re.IGNORECASE | re.MULTILINE | re.DOTALL)

_NUMBER = re.compile(
    r"(?<![a-zA-Z_\d])(?<![a-zA-Z_]-)(?<!\d[.,])(?:(?<![\w)%])(?P<minus>[-−]))?"
    r"(?:[$€£¥₹]|(?:USD|EUR|GBP|CHF|Rs\.?|R)(?=\d))?"
    r"(?P<digits>\d{1,3}(?:[ \u00a0\u202f'’]\d{3}(?!\d)){1,5}(?:[.,]\d++)?|\d++(?:[.,٫٬]\d++)*+)"
    r"(?:(?P<percent>\s?(?:%|percent\b|per cent\b))"
    r"|(?P<unit>\s?(?:[kKMG]i?B|kb|mb|gb|thousand|million|billion|lakhs?|crores?|Mio)\b|(?:[kKmMB]|bn)\b)"
    r"|(?![a-zA-Z_](?<![x])|[xX]\w)|(?=(?:kr|zł|EUR|USD)\b))"
)
_SCALES = {
    **dict.fromkeys(("k", "thousand"), (10**3,)),
    **dict.fromkeys(("m", "million", "mio"), (10**6,)),
    **dict.fromkeys(("b", "bn", "billion"), (10**9,)),
    **dict.fromkeys(("lakh", "lakhs"), (10**5,)),
    **dict.fromkeys(("crore", "crores"), (10**7,)),
    # A size may be quoted as the tool gave it, or worked out from bytes.
    **dict.fromkeys(("kb", "kib"), (1, 2**10, 10**3)),
    **dict.fromkeys(("mb", "mib"), (1, 2**20, 10**6)),
    **dict.fromkeys(("gb", "gib"), (1, 2**30, 10**9)),
}
_HEDGE = re.compile(
    r"(?:\b(?:about|around|roughly|approx\w*\.?|nearly|almost|over|under|some|than|close to|circa|rund|etwa"
    r"|environ)|[~≈])[\s*]{0,3}(?:[A-Z]{3}\s)?$",
    re.IGNORECASE,
)
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:([.,])\d{2,3}(?:\1\d{2,3})*)?(?<=\d{3})")
_SPACING = str.maketrans("٫٬", ".,", " \u00a0\u202f'’")
_MAX_DIGITS = 24
_ALL_CENTS = Decimal("0.99")


@dataclass(frozen=True)
class Reading:
    """One thing a written number may mean: `value`, and the range that would be written so."""

    value: Decimal
    low: Decimal
    high: Decimal


@dataclass(frozen=True)
class Number:
    start: int
    end: int
    readings: tuple[Reading, ...]
    is_percentage: bool


def find_figures(text: str) -> Iterator[Number]:
    """The numbers that state an amount or a count: not dates, times, versions, numbering or code."""
    return find_numbers(_SKIPPED.sub(lambda match: "\0" * len(match[0]), text))


def find_numbers(text: str) -> Iterator[Number]:
    for match in _NUMBER.finditer(text):
        if len(match["digits"]) > _MAX_DIGITS:
            continue
        hedged = bool(_HEDGE.search(text, max(match.start() - 24, 0), match.start()))
        scales = _SCALES.get((match["unit"] or "").strip().lower(), (1,))
        readings = tuple(
            _reading(value, scale, hedged) for value in values_of(match["digits"]) for scale in scales
        )
        if readings:
            yield Number(match.start(), match.end(), readings, bool(match["percent"]))


def values_of(digits: str) -> list[Decimal]:
    """1,234 and 1.234 can each be read in two ways; 1.234,56 in one; 1.2.3 in none."""
    digits = digits.translate(_SPACING)
    if digits.isdecimal():
        return [Decimal(digits)]
    point = max(digits.rfind("."), digits.rfind(","))
    whole, fraction = digits[:point], digits[point + 1 :]
    values = []
    if _GROUPED.fullmatch(digits):
        values.append(Decimal(re.sub("[.,]", "", digits)))
    if digits[point] not in whole and (whole.isdecimal() or _GROUPED.fullmatch(whole)):
        values.append(Decimal(f"{re.sub('[.,]', '', whole)}.{fraction}"))
    return values


def _reading(value: Decimal, scale: int, hedged: bool) -> Reading:
    """Allow half of the last digit that counts. In "about 12,300" the zeros do not."""
    half = Decimal(1).scaleb(int((value.normalize() if hedged else value).as_tuple().exponent)) / 2
    # A large amount is often quoted with its cents left off, not rounded.
    above = _ALL_CENTS if half == Decimal("0.5") and scale == 1 and value >= 100 else half
    return Reading(value * scale, (value - half) * scale, (value + above) * scale)
