"""Find the amounts and counts in a text, however they are written."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from babel.numbers import list_currencies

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
_NOT_PROSE = re.compile(r"```.*?(?:```|\Z)|https?://[^\s)|]++", re.DOTALL)
_NOT_FIGURES = (
    # Code and email addresses.
    r"`[^`\n]*+`",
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
    r"\d{1,4}\s?[年月日년월일]",
    # Versions, and places such as a line or a page.
    rf"(?<![\d.,])\b\d{{1,4}}(?:\.\d{{1,2}}){{2,}}(?![\d,]\d|\d)(?:\.\d++)*|\b{_SOFTWARE}\s?\d++(?:\.[\dx]++)++",
    r"\b(?:php|joomla!?|version|line|page|step|week|http)\s\d++(?![.,]\d)",
    # Periods.
    rf"\b(?:last|past|next|previous|prior|every|within)\s\d{{1,3}}\s{_UNIT_OF_TIME}\b",
    rf"\b\d{{1,3}}(?:\s{_UNIT_OF_TIME}\sago|-{_UNIT_OF_TIME})\b",
    # "Top 5", "out of 5" and phone numbers.
    r"\b(?:top|bottom|first|latest|newest|next)\s\d\d?\b(?![.,]\d)",
    r"(?<=\d)(?:\s?/\s?|\**\s(?:stars\s)?out\sof\s|\s(?:von|sur|sobre)\s)5\b(?![.,]?\d)",
    r"\+\d{1,3}(?:[\s-]\(?\d{2,4}\)?){3,5}",
)
_SKIPPED = re.compile("|".join(_NOT_FIGURES), re.IGNORECASE | re.MULTILINE | re.DOTALL)

_NUMBER = re.compile(
    r"(?<![a-zA-Z_\d])(?<![a-zA-Z_]-)(?<!\d[.,])(?:(?<![\w)%])(?P<sign>[-−+]|(?<![^\s(|*])–))?"
    r"(?:(?:[A-Z]{1,2}(?=\$))?[$€£¥₹](?P<inner_sign>[-−])?|(?:USD|EUR|GBP|CHF|INR|Rs\.?|R)(?=\d))?"
    r"(?P<digits>\d{1,3}(?:[ \u00a0\u202f'’]\d{3}(?!\d)){1,5}(?:[.,]\d++)?|\d++(?:[.,٫٬]\d++)*+)"
    r"(?:(?P<percent>\s?(?:%|percent(?:age points?)?\b|per cent\b|Prozent\b|pour cent\b|por ciento\b))"
    r"|(?P<unit>\s?(?:[kKMG]i?B|kb|mb|gb|thousand|million|billion|lakhs?|crores?|Mio)\b|(?:[kKmMB]|bn)\b)"
    r"|(?![a-zA-Z_](?<![x])|[xX]\w)|(?=(?:kr|zł|EUR|USD)\b))"
)
_ODDS = re.compile(r"1 in (?:every )?([2-9]|[1-9]\d\d?)(?![.,]?\d)")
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
    r"(?:\b(?:(?P<over>over|above|more than|at least|upwards of|north of|exceed\w*|topp\w+|past|über|mehr als"
    r"|plus de|más de)|(?P<under>under|below|less than|fewer than|shy of|short of|knapp)"
    r"|about|around|roughly|approx\w*\.?|nearly|almost|some|close to|near|circa|ca\.|rund|etwa|fast|environ"
    r"|près de|presque|unos|unas|casi|cerca de|alrededor del?|aproximadamente|rondan? l[oa]s)|[~≈])"
    r"[\s*]{0,3}(?:an?\s|un\s)?(?:[A-Z]{3}\s)?$",
    re.IGNORECASE,
)
_DOLLARS = "USD CAD AUD NZD SGD HKD TWD MXN ARS CLP COP BRL"
_CURRENCIES = {
    name: frozenset(codes.split())
    for names, codes in {
        "$ dollar dólar dólare": _DOLLARS,
        "us$": "USD",
        "ca$ c$": "CAD",
        "au$ a$": "AUD",
        "nz$": "NZD",
        "r$": "BRL",
        "€ euro": "EUR",
        "£ pound pfund": "GBP EGP",
        "¥ yen yuan": "JPY CNY",
        "₹ rs rupee rupien roupie rupia": "INR PKR LKR NPR",
        "franc franken": "CHF",
        "kr": "SEK NOK DKK ISK",
        "zł": "PLN",
    }.items()
    for name in names.split()
}
_NATIONS = {"us": "USD", "canadian": "CAD", "australian": "AUD"}
_CODES = frozenset(list_currencies()) - {"ALL", "TOP", "PHP", "CUP", "PEN"}
_CURRENCY_BEFORE = re.compile(r"(\b[A-Z]{3}|\bRs|(?:\b[A-Z]{1,2})?\$|[€£¥₹])\.?\s?[-−]?$")
_CURRENCY_AFTER = re.compile(r"\**\s?(?:(US|Canadian|Australian|Indian)[ -])?([$€£¥₹](?!\s?\d)|[^\W\d]+)")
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
    #: "money", "percent", "bytes", or "" for a bare number.
    kind: str = ""
    #: Those that its symbol, code or word may stand for.
    currencies: frozenset[str] = frozenset()
    #: 1 or -1, if one is written.
    sign: int = 0
    #: 1 after a word such as "over", and -1 after "under".
    bound: int = 0
    #: Where its hedge begins, as "about" does, or else `start`.
    hedged_from: int = 0

    @property
    def value(self) -> Decimal:
        return self.readings[0].value

    def fits(self, value: Decimal) -> bool:
        return any(reading.low <= abs(value) <= reading.high for reading in self.readings)


def prose_of(text: str) -> str:
    """With blocks of code and links blanked out."""
    return _NOT_PROSE.sub(lambda match: "\0" * len(match[0]), text)


def find_figures(text: str) -> Iterator[Number]:
    """The numbers that state an amount or a count: not dates, times, versions, numbering or code."""
    return find_numbers(_SKIPPED.sub(lambda match: "\0" * len(match[0]), prose_of(text)))


def find_numbers(text: str) -> Iterator[Number]:
    end = 0
    for match in _NUMBER.finditer(text):
        if len(match["digits"]) > _MAX_DIGITS or match.start() < end:
            continue
        if odds := _ODDS.match(text, match.start()):
            end, whole, half = odds.end(), Decimal(odds[1]), Decimal("0.5")
            share = Reading(100 / whole, 100 / (whole + half), 100 / (whole - half))
            yield Number(match.start(), end, (share,), "percent", hedged_from=match.start())
            continue
        hedge = _HEDGE.search(text, max(match.start() - 24, 0), match.start())
        bound = bool(hedge["over"]) - bool(hedge["under"]) if hedge else 0
        scales = _SCALES.get((match["unit"] or "").strip().lower(), (1,))
        readings = tuple(
            _reading(value, scale, bool(hedge), bound)
            for value in values_of(match["digits"])
            for scale in scales
        )
        currencies = frozenset() if match["percent"] else _currencies_at(text, match)
        kind = "percent" if match["percent"] else "bytes" if len(scales) > 1 else "money" * bool(currencies)
        sign = {None: 0, "+": 1}.get(match["sign"] or match["inner_sign"], -1)
        if readings:
            yield Number(*match.span(), readings, kind, currencies, sign, bound, (hedge or match).start())


def currencies_named(word: str) -> frozenset[str]:
    if word in _CODES:
        return frozenset({word})
    return _CURRENCIES.get(word.lower()) or _CURRENCIES.get(word.lower().removesuffix("s"), frozenset())


def _currencies_at(text: str, number: re.Match[str]) -> frozenset[str]:
    """In "$20 CAD" the code says more than the symbol."""
    digits = number.start("digits")
    before = _CURRENCY_BEFORE.search(text, max(digits - 6, 0), digits)
    named = currencies_named(before[1]) or currencies_named(before[1][-1]) if before else frozenset()
    if (after := _CURRENCY_AFTER.match(text, number.end())) and (following := currencies_named(after[2])):
        return currencies_named(_NATIONS.get((after[1] or "").lower(), "")) or following
    return named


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


def _reading(value: Decimal, scale: int, hedged: bool, bound: int) -> Reading:
    """Allow half of the last digit that counts. In "about 12,300" the zeros do not, up to a tenth of it."""
    below = above = half = Decimal(1).scaleb(int(value.as_tuple().exponent)) / 2
    if hedged:
        step = Decimal(1).scaleb(int(value.normalize().as_tuple().exponent))
        below = above = max(half, min(step / 2, value / 10))
        if bound:
            reach = max(half, min(step, value / 4))
            below, above = (Decimal(0), reach) if bound > 0 else (reach, Decimal(0))
    elif half == Decimal("0.5") and scale == 1 and value >= 100:
        # A large amount is often quoted with its cents left off, not rounded.
        above = _ALL_CENTS
    return Reading(value * scale, (value - below) * scale, (value + above) * scale)
