"""Cut a reply into sentences and table cells, each with its figures and what stands around it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from phpclaw_admin.agent.proof.mentions import Lexicon, Mention
from phpclaw_admin.agent.proof.numbers import Number, currencies_named, find_figures, prose_of
from phpclaw_admin.agent.proof.words import TOKEN, language_of

_SENTENCE_END = re.compile(
    r"(?<!\bNr)(?<!\bNo)(?<!\bno)(?<!\bvs)(?<!\bRs)(?<!\bca)(?<!\bU\.S)(?<!pprox)(?<!\b\d)"
    r"(?<!\b\d\d(?=\. [A-ZÄ][a-zä]+ \d{4}))"
    r"[.!?][*\"”)]*\s+(?=[^a-z\d\s])|(?<=\d)[.!?]\s+(?=[A-Z])|[。！？]"
)
_ITEM = re.compile(r"\s*(?:[-*+•]|\d+[.)])\s")
_CELL = re.compile(r"(?:\\\||[^|])+|(?<=\|)(?=\|)")
_RULE = re.compile(r"[\s|:-]+")
_ID_MARK = re.compile(
    r"(?:#|\b(?:ids?|nr|no|n[°º]|(?:order|post|article|product|review) number)\b[.:]?\s?)\**$", re.IGNORECASE
)
_ID_HEADER = re.compile(r"\bid\b|#|\bno\b|^\W*(?:order|post|article|product|review)\W*$", re.IGNORECASE)
_LISTING = re.compile(r"\**(?:\s?\([^()]*\))?(?:,|,?\s(?:and|or|und|et|y|&))\s\**")
_HAVE_IDS = ("order", "post", "product", "review", "comment", "user", "customer", "coupon", "page")


@dataclass
class Sentence:
    """Or a table's cell."""

    #: The whole reply.
    text: str
    start: int
    end: int
    language: str
    mentions: list[Mention]
    figures: list[Number] = field(default_factory=list)
    #: Numbers that name a row, as in "order 722".
    ids: list[Number] = field(default_factory=list)
    #: A cell's column heading, and the words in its row.
    labels: list[Mention] = field(default_factory=list)
    #: The line that opens its list or table.
    intro: list[Mention] = field(default_factory=list)
    #: The sentence and the heading before it.
    earlier: list[Mention] = field(default_factory=list)
    #: Sentences with the same `line` are in one paragraph or row, and with the same `column` in one list.
    line: int = 0
    column: tuple[int, int] | None = None

    @property
    def words(self) -> str:
        return self.text[self.start : self.end]


def read_sentences(reply: str, question: str, lexicon: Lexicon) -> list[Sentence]:
    """A reply that is too terse to tell is taken to be in the language of the question."""
    return list(_Reader(reply, question, lexicon).sentences())


class _Reader:
    def __init__(self, reply: str, question: str, lexicon: Lexicon) -> None:
        self._text, self._lexicon = prose_of(reply), lexicon
        self._numbers = list(find_figures(reply))
        languages = (language_of(TOKEN.findall(text)) for text in (self._text, question))
        self._language = next((each for each in languages if each is not None), "en")

    def sentences(self) -> Iterator[Sentence]:
        intro: list[Mention] = []
        heading: list[Mention] = []
        previous: list[Mention] = []
        header: list[Sentence] = []
        block = 0
        for line in re.finditer(r"[^\n]*\S[^\n]*", self._text):
            if line[0].count("|") > 1:
                if _RULE.fullmatch(line[0]):
                    continue
                cells = self._row(line, header)
                for place, cell in enumerate(cells):
                    earlier = [*heading, *(header[0].mentions if header else ())]
                    yield replace(
                        cell, intro=intro, earlier=earlier, line=line.start(), column=(block, place)
                    )
                header = header or cells
                continue
            is_item, header = bool(_ITEM.match(line[0])), []
            ends = [match.end() for match in _SENTENCE_END.finditer(self._text, line.start() + 4, line.end())]
            for start, end in zip([line.start(), *ends], [*ends, line.end()], strict=True):
                sentence = replace(self._read(start, end), earlier=[*heading, *previous], line=line.start())
                yield replace(sentence, intro=intro, column=(block, 0)) if is_item else sentence
                previous = sentence.mentions
            if not is_item:
                is_heading = bool(re.fullmatch(r"#+ .*|\*\*[^*]+\*\*:?\s*", line[0]))
                heading = previous if is_heading else heading
                intro = previous if is_heading or line[0].rstrip("* \r").endswith(":") else []
                block += 1

    def _row(self, line: re.Match[str], header: list[Sentence]) -> list[Sentence]:
        cells = []
        for place, cell in enumerate(_CELL.finditer(line[0].rstrip())):
            above = header[place] if place < len(header) else None
            title = self._text[above.start : above.end] if above else ""
            span = line.start() + cell.start(), line.start() + cell.end()
            read = self._read(*span, self._language, holds_ids=bool(_ID_HEADER.search(title)))
            stars = cell[0].strip()
            if (
                above
                and not place
                and stars.isdecimal()
                and any(m.says("thing", "rating") for m in above.mentions)
            ):
                read = replace(
                    read, figures=[], mentions=[Mention("state", *span, frozenset({f"stars_{stars}"}))]
                )
            symbols = [
                Mention("currency", 0, 0, currencies_named(symbol)) for symbol in re.findall("[$€£¥₹]", title)
            ]
            cells.append(replace(read, labels=[*(above.mentions if above else ()), *symbols]))
        words = [each for cell in cells if not cell.figures for each in cell.mentions]
        return [replace(cell, labels=[*cell.labels, *words]) for cell in cells]

    def _read(
        self, start: int, end: int, language: str | None = None, *, holds_ids: bool = False
    ) -> Sentence:
        text = self._text
        mentions = self._lexicon.mentions(text, start, end, language or self._language)
        if language is None:
            names = [each for each in mentions if each.kind in ("row", "site") and not each.is_weak]
            words = (token for token in TOKEN.finditer(text, start, end))
            language = language_of(
                [w[0] for w in words if not any(n.start <= w.start() < n.end for n in names)]
            )
            # An English sentence with rare words is likelier than a lone one in a language without a table.
            language = (
                self._language if language is None or (not language and self._language == "en") else language
            )
            if language != self._language:
                mentions = self._lexicon.mentions(text, start, end, language)
        sentence = Sentence(text, start, end, language, mentions)
        ratings = []
        for number in (each for each in self._numbers if start <= each.start < end):
            over = [each for each in mentions if each.start < number.end and number.start < each.end]
            over = [each for each in over if not each.is_weak]
            if not over and self._is_id(number, sentence, holds_ids=holds_ids):
                sentence.ids.append(number)
                mentions.append(Mention("row", number.start, number.end, frozenset({f"#{number.value}"})))
            elif not over or number.kind:
                sentence.figures.append(number)
            elif over[0].kind == "state" and re.fullmatch(r"\d stars?", text[over[0].start : over[0].end]):
                ratings.append((number, over[0]))
        if len(ratings) == 1 and not sentence.figures and not holds_ids and text[start:end].count(" ") > 3:
            # With nothing else to count, "2 stars" is itself the figure.
            number, stars = ratings[0]
            sentence.figures.append(number)
            mentions[mentions.index(stars)] = Mention(
                "thing", number.end + 1, stars.end, frozenset({"rating"})
            )
        for number in sentence.figures:
            # In "more than 20" nothing has gone up, and nothing is compared.
            mentions[:] = [each for each in mentions if not number.hedged_from <= each.start < number.start]
        mentions.sort(key=lambda each: each.start)
        return sentence

    def _is_id(self, number: Number, sentence: Sentence, *, holds_ids: bool) -> bool:
        text = self._text
        if number.kind or not text[number.start : number.end].isdecimal():
            return False
        if _ID_MARK.search(text, max(number.start - 12, sentence.start), number.start):
            return True
        is_known = f"#{number.value}" in self._lexicon.ids
        if any(each.kind == "thing" and 0 <= each.start - number.end <= 1 for each in sentence.mentions):
            return False
        for each in sentence.mentions:
            if each.says("thing", *_HAVE_IDS) and text[each.end : number.start] in (" ", " **"):
                word = text[each.start : each.end].lower()
                return not word.endswith(("ed", "s", "en")) or (is_known and not word.endswith("ed"))
        follows_id = sentence.ids and _LISTING.fullmatch(text, sentence.ids[-1].end, number.start)
        return is_known and bool(holds_ids or follows_id)
