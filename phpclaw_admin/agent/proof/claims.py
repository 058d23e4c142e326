"""What a sentence says of each of its figures.

A sentence is cut into one stretch for each figure. What its own clause leaves unsaid, a figure takes from the
rest of its stretch, then from the stretches before it, then from the line that opens its list.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise

from phpclaw_admin.agent.proof.facts import NOTHING, Concepts
from phpclaw_admin.agent.proof.mentions import TIES, Mention, implied, only_fillers
from phpclaw_admin.agent.proof.numbers import Number
from phpclaw_admin.agent.proof.sentences import Sentence
from phpclaw_admin.agent.proof.words import BROAD, OTHERS, TALLIES, tokens_of

#: How far from a figure the words that tie it were found.
CLAUSE, STRETCH, FURTHER = range(3)
_BEFORE_A_UNIT = frozenset(tokens_of("of your our the those these all its new total a s last de des del von"))
#: Before a figure these do not make it a change, as in "lost $20 to refunds".
_WEAK_DIRECTIONS = re.compile(r"lost|loss|cut|extra|additional|more|less|plus|lead\w*|better|worse", re.I)
_PARTITIVE = re.compile(r"\**\s(?:\w+\s)?(?:out\s)?of\s(?:(?:the|your|all|its|those|these)\s)*\**")
_POSSESSIVE = re.compile(r"(?:['’]s)?[\s(:*]*(?:\w+ of )?")
_ARTICLE = re.compile(r"[\s*]*(?:(?:the|its|all|just|only|an?)\s)*[\s*]*")
_NEXT_IN_LIST = re.compile(r"[\s*#\"“]*(?:and |or )?(?:the )?[#\"“]?")
_MARK = re.compile(r"\([^()]*\)|[,;(—]|(?<= )[-–](?= )")


@dataclass(frozen=True)
class Tie:
    mentions: tuple[Mention, ...] = ()
    reach: int = FURTHER

    @property
    def values(self) -> Concepts:
        """A broad word gives way to an exact one."""
        values = values_of(self.mentions)
        return values - BROAD or values


@dataclass(frozen=True)
class Claim:
    number: Number
    sentence: Sentence
    #: Its stretch, with a cell's labels.
    own: tuple[Mention, ...]
    ties: Mapping[str, Tie] = field(default_factory=dict)
    #: What it counts, as in "23 orders", or what it is a share of.
    unit: Concepts = NOTHING
    #: What the results may not measure at all, such as profit.
    others: Concepts = NOTHING
    currencies: Concepts = NOTHING
    cues: Concepts = NOTHING
    #: Every concept and name in and near the sentence. They bear a figure out, and never count against it.
    hints: Concepts = NOTHING
    #: The word just before it, such as "from", "to" or "of".
    lead: Concepts = NOTHING
    #: It is what another figure is compared with, as in "down from 28".
    is_baseline: bool = False
    direction: int = 0
    is_change: bool = False
    #: Its clause has words that are not in the table, so it may say more than was understood.
    is_vague: bool = False

    def tie(self, kind: str) -> Tie:
        return self.ties.get(kind, Tie())

    def is_before(self, word: str) -> bool:
        return self.sentence.text.startswith(f" {word} ", self.number.end)

    def about(self, kind: str, *mentions: Mention) -> "Claim":
        """The same claim, of another row, state, period or measure."""
        ties = {**self.ties, kind: Tie(tuple(replace(each, stance="") for each in mentions), CLAUSE)}
        return replace(self, ties=ties, unit=NOTHING if kind in ("thing", "amount") else self.unit)


def values_of(mentions: Iterable[Mention], *kinds: str) -> Concepts:
    return NOTHING.union(*(each.values for each in mentions if not kinds or each.kind in kinds))


def claims_in(sentence: Sentence) -> Iterator[Claim]:
    figures = sentence.figures
    cuts = [sentence.start, *(_cut(sentence, *pair) for pair in pairwise(figures)), sentence.end]
    stretches = [[each for each in sentence.mentions if a <= each.start < b] for a, b in pairwise(cuts)]
    breaks = [at for at, mark in _breaks(sentence, sentence.start, sentence.end) if mark in (",", ";", "but")]
    unit = NOTHING
    for place, number in enumerate(figures):
        first = max((at for at in breaks if at < number.start), default=sentence.start)
        last = min((at for at in breaks if at >= number.end), default=sentence.end)
        if figures[place + 1 :] and _PARTITIVE.fullmatch(sentence.text, number.end, figures[place + 1].start):
            _share_predicate(sentence, stretches, place, last)
        clause = [each for each in stretches[place] if first <= each.start < last]
        claim = _claim(number, sentence, clause, stretches, place, unit)
        unit = claim.unit - TALLIES or claim.unit or unit
        yield _in_turn(claim, place) if "in_turn" in values_of(sentence.mentions, "cue") else claim


def _share_predicate(sentence: Sentence, stretches: list[list[Mention]], place: int, end: int) -> None:
    """In "9 of the 397 orders are on hold", what follows the noun is said of the 9."""
    whole = sentence.figures[place + 1]
    nouns = (
        each.end
        for each in stretches[place + 1]
        if each.kind in ("thing", "amount") and each.start > whole.start
    )
    start = next((at for at in nouns if at - whole.end < 28), whole.end)
    following = next((each.start for each in sentence.figures[place + 2 :] if each.kind != "percent"), end)
    later = [
        each for stretch in stretches[place + 1 :] for each in stretch if each.start < min(end, following)
    ]
    stretches[place] += [each for each in later if each.start >= start or each.kind in ("thing", "cue")]
    stretches[place + 1] = [
        replace(each, is_weak=True)
        if start <= each.start < end and each.kind in ("state", "row", "period")
        else each
        for each in stretches[place + 1]
    ]


def _claim(
    number: Number,
    sentence: Sentence,
    clause: list[Mention],
    stretches: list[list[Mention]],
    place: int,
    unit_before: Concepts,
) -> Claim:
    text, stretch = sentence.text, stretches[place]
    near, own = [*clause, *sentence.labels], [*stretch, *sentence.labels]
    before = [each for each in stretch if each.end <= number.start]
    earlier = [(FURTHER, each) for each in (*reversed(stretches[:place]), sentence.intro)]
    scopes = [(CLAUSE, near), (STRETCH, before), (STRETCH, stretch), *earlier]
    lead = values_of(
        (each for each in before if _ARTICLE.fullmatch(text, each.end, number.hedged_from)), "word"
    )
    is_vague = any(each.kind == "unknown" for each in near)

    def tie(kinds: tuple[str, ...], among: list[tuple[int, list[Mention]]]) -> Tie:
        for reach, scope in among:
            if found := tuple(each for each in scope if each.kind in kinds and _binds(each, number, text)):
                return Tie(found, reach)
        return Tie()

    ties = {kind: tie((kind,), scopes) for kind in ("row", "site", "period")}
    ties["state"] = tie(("state",), [(STRETCH, own), *earlier])
    kinds = ("amount", "other") if number.kind == "money" else ("amount", "thing", "other")
    measures = tie(kinds, [*scopes, *((FURTHER, each) for each in stretches[place + 1 :])])
    if measures.reach == FURTHER and (
        is_vague or (number.kind == "money" and "rest" in values_of(own, "cue"))
    ):
        measures = Tie()
    elif measures.reach == FURTHER and not number.kind and unit_before:
        measures = Tie((implied("thing", *unit_before),))
    elif measures.reach == FURTHER and not number.kind and place and sentence.figures[place - 1].currencies:
        # A count is not of the measure of the amount before it.
        is_whole = number.value == number.value.to_integral() and number.value < 1000
        measures = Tie() if is_whole else measures
    for kind in ("amount", "thing"):
        ties[kind] = Tie(tuple(each for each in measures.mentions if each.kind == kind), measures.reach)

    is_moving = bool(values_of(sentence.mentions, "direction")) or bool(
        re.match(r"[^,;]{0,24}(?:\bto\b|→)", text[number.end :][:30])
    )
    is_baseline = (
        "against" in lead or ("from" in lead and is_moving) or text.endswith("(was ", 0, number.start)
    )
    if is_baseline and all(each.start < number.start for each in ties["period"].mentions):
        # In "November fell from $20" the figure is not November's.
        ties["period"] = replace(ties["period"], reach=FURTHER)
    unit = _unit(number, sentence, stretch)
    others = values_of(measures.mentions, "other")
    if unit or (not number.kind and (ties["thing"].mentions or ties["state"].mentions)):
        others = unit & OTHERS
    elif number.kind == "money" and sentence.language == "en" and not ties["amount"].values - BROAD:
        # As in "$20 in subscriptions".
        plurals = (each for each in near if each.kind == "unknown" and text[each.end - 1] == "s")
        others |= values_of(each for each in plurals if text[number.end : each.start] == " in ") - {"payment"}
    direction, is_change = _direction(number, sentence, [near, stretch, *reversed(stretches[:place])])
    around = [*sentence.mentions, *sentence.labels, *sentence.intro, *sentence.earlier]
    return Claim(
        number,
        sentence,
        tuple(own),
        ties,
        unit=unit,
        others=others,
        currencies=number.currencies or values_of(sentence.labels, "currency"),
        cues=values_of(own, "cue") | ({"change"} if "by" in lead else NOTHING),
        hints=values_of(around, *TIES, "unknown"),
        lead=lead,
        is_baseline=is_baseline,
        direction=direction,
        is_change=(is_change and not lead & {"to", "from"}) or "change" in values_of(sentence.labels, "cue"),
        is_vague=is_vague or sentence.language != "en",
    )


def _binds(mention: Mention, number: Number, text: str) -> bool:
    if mention.stance == "against":
        # In "against October's $20" the figure is October's.
        return mention.end <= number.start and bool(_POSSESSIVE.fullmatch(text, mention.end, number.start))
    is_idle = mention.kind == "thing" and mention.values <= {"site", "time"}
    return not (mention.is_weak or is_idle or mention.stance in ("aside", "until"))


def _unit(number: Number, sentence: Sentence, stretch: list[Mention]) -> Concepts:
    """The noun that follows a bare number, or the "of" after a percentage. An unknown plural is one too."""
    text, is_share = sentence.text, _is_share(number, sentence.text)
    unit, position = NOTHING, number.end
    if not number.kind and (partitive := _PARTITIVE.match(text, position)):
        position = next((each.end for each in sentence.figures if each.start == partitive.end()), position)
    for each in stretch if is_share or not number.kind else ():
        if each.end < position or each.start < number.end or (each.kind == "row" and each.is_weak):
            continue
        between, word = text[position : each.start], text[each.start : each.end].lower()
        is_next = each.start >= position
        is_apart = re.search(r"[^\w\s*'’-]|\d", between) or not _BEFORE_A_UNIT.issuperset(tokens_of(between))
        # A noun goes on only into a compound, as "product reviews" does.
        is_over = (
            unit and is_next and (between.strip() or text[position - 1] == "s" or not word.endswith("s"))
        )
        if is_apart or is_over or (is_next and each.kind == "word" and "of" not in each.values):
            break
        if each.kind in ("thing", "other") or (each.kind == "amount" and is_share):
            unit = (each.values if is_next else unit | each.values) - (
                {"time", "site"} if is_share else NOTHING
            )
        elif word == "sales" and not unit:
            unit = frozenset({"order", "sold"})
        elif each.kind == "unknown" and word.endswith("s") and not is_share and sentence.language == "en":
            return unit or each.values
        position = max(position, each.end)
    if unit & {"unit", "product"}:
        tallies = values_of(stretch, "thing") & TALLIES or values_of(sentence.mentions, "thing") & TALLIES
        return unit - {"unit"} | tallies if tallies else unit
    return unit


def _is_share(number: Number, text: str) -> bool:
    return number.kind == "percent" and bool(re.match(r"\**\s(?:of|des?|del?|der)\s", text[number.end :][:8]))


def _direction(number: Number, sentence: Sentence, scopes: list[list[Mention]]) -> tuple[int, bool]:
    """Which way it is said to have gone, and whether the figure is surely the size of that change."""
    text = sentence.text
    if number.sign:
        return number.sign, number.sign > 0 or number.kind == "percent"
    for reach, scope in enumerate(scopes):
        if not (said := [each for each in scope if each.kind == "direction"]):
            continue
        word = min(said, key=lambda each: max(each.start - number.end, number.start - each.end))
        if word.end <= number.start:
            gap = text[word.end : number.hedged_from]
            is_adjacent = re.fullmatch(r"[\s*]*(?:of\s)?[\s*]*", gap)
            is_weak = _WEAK_DIRECTIONS.fullmatch(text, word.start, word.end)
            is_size = bool(re.search(r"\b(?:by|um)[\s*]*$", gap) or (is_adjacent and not is_weak))
        else:
            is_compared = any(each.stance == "against" or each.says("word", "against") for each in scope)
            is_size = is_compared and only_fillers(text[number.end : word.start].replace("*", ""))
        is_size = (is_size or number.kind == "percent") and not _is_share(number, text) and reach == CLAUSE
        way = 1 if word.values & {"up", "better"} else -1
        is_reversed = word.values & {"better", "worse"} and "refund" in values_of([*scope, *sentence.labels])
        return -way if is_reversed else way, is_size
    return 0, False


def _in_turn(claim: Claim, place: int) -> Claim:
    """With "respectively", the second figure goes with the second name."""
    for kind in TIES:
        named = [each for each in claim.sentence.mentions if each.kind == kind and not each.is_weak]
        if len(named) == len(claim.sentence.figures):
            return replace(claim, ties=claim.about(kind, named[place]).ties)
    return claim


def _breaks(sentence: Sentence, start: int, end: int) -> Iterator[tuple[int, str]]:
    """Marks and words that part clauses, but not those within a name, a number or a list of like things."""
    spans = [(each.start, each.end) for each in sentence.mentions]
    spans += [(each.start, each.end) for each in sentence.figures]
    marks = [
        (match.start(), match.end(), match[0][0])
        for match in _MARK.finditer(sentence.text, start, end)
        if not match[0].endswith(")") and not any(a <= match.start() < b for a, b in spans)
    ]
    marks += [
        (each.start, each.end, "and" if "and" in each.values else "but")
        for each in sentence.mentions
        if start <= each.start < end and each.says("word", "and", "but")
    ]
    for first, last, mark in sorted(marks):
        left = {each.kind for each in sentence.mentions if 0 <= first - each.end <= 3}
        right = {
            each.kind
            for each in sentence.mentions
            if each.start >= last and _NEXT_IN_LIST.fullmatch(sentence.text, last, each.start)
        }
        yield first, "list" if mark in (",", "and") and left & right & {*TIES} else mark


def _cut(sentence: Sentence, left: Number, right: Number) -> int:
    """Where the words about one figure end and those about the next begin."""
    breaks = list(_breaks(sentence, left.end, right.start))
    between = [each for each in sentence.mentions if left.end <= each.start < right.start]
    leads = [each.start for each in between if each.says("word", "against", "from", "to", "of", "beside")]
    if leads[1:] and sentence.text[leads[-1] : right.hedged_from].strip(" *") == "of":
        # In "1 out of a limit of 3" the limit is the 3's.
        leads.pop()
    colon = sentence.text.find(":", left.end, right.start)
    nouns = [each.end for each in between[:2] if each.kind in ("thing", "state") and not left.kind]
    nouns += [
        each.end
        for each in between[:2]
        if each.kind == "amount" and sentence.text[left.end : each.start] in (" in ", " of ")
    ]
    choices = [at for at, mark in breaks if mark != "list"] or [at for at, _ in breaks]
    return (choices or [colon] * (colon >= 0) or leads[-1:] or nouns[-1:] or [left.end])[0]
