"""Order tools by how likely a message is to need them."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache

from phpclaw_admin.agent.selection.vocabulary import subjects_by_shape, subjects_by_term
from phpclaw_admin.agent.selection.words import terms_in
from phpclaw_admin.agent.sizes import estimate_tokens
from phpclaw_admin.providers.types import Message, ToolSpec
from phpclaw_admin.tools.base import Tool, summary_of
from phpclaw_admin.tools.params import json_schema
from phpclaw_admin.tools.results import to_json

_NAME_WEIGHT = 6.0
_KEYWORD_WEIGHT = 4.0
_PHRASE_WORD_WEIGHT = 2.0
_PROSE_WEIGHT = 1.0


@dataclass(frozen=True)
class Listing:
    spec: ToolSpec
    tokens: int
    #: How strongly each term points to the tool.
    weights: dict[str, float]
    edits_site: bool


@dataclass(frozen=True)
class _Identity:
    """A cache key for any tool, even one that cannot be hashed."""

    tool: Tool

    def __hash__(self) -> int:
        return id(self.tool)


def listing_of(tool: Tool, brief: bool) -> Listing:
    return _listing(_Identity(tool), brief)


@lru_cache(maxsize=512)
def _listing(identity: _Identity, brief: bool) -> Listing:
    tool = identity.tool
    description = summary_of(tool) if brief else tool.description
    spec = ToolSpec(tool.name, description, json_schema(tool.params, advertised_only=True))
    return Listing(spec, estimate_tokens(to_json(vars(spec))), _weights(tool), tool.edits_site)


def _weights(tool: Tool) -> dict[str, float]:
    weights: dict[str, float] = {}

    def raise_to(weight: float, terms: list[str]) -> None:
        weights.update({term: max(weight, weights.get(term, 0)) for term in terms})

    for prose in (tool.description, *(example.prompt for example in tool.examples)):
        raise_to(_PROSE_WEIGHT, terms_in(prose))
    for keyword in tool.keywords:
        terms = terms_in(keyword)
        raise_to(_PHRASE_WORD_WEIGHT, terms)
        raise_to(_KEYWORD_WEIGHT, [term for term in terms if " " in term] or terms)
    raise_to(_NAME_WEIGHT, terms_in(tool.name.replace("_", " ")))
    return weights


#: They answer most questions between them, so they settle ties and serve a message that matches nothing.
_MOST_USEFUL = (
    *("db_query", "joomla_database_query", "wc_report", "wp_query", "joomla_articles", "wc_get_orders"),
    *("site_health", "wc_get_products", "wp_users", "joomla_users", "wp_plugins", "joomla_extensions"),
    *("wp_option", "wp_comments"),
)
_USEFULNESS = {name: len(_MOST_USEFUL) - place for place, name in enumerate(_MOST_USEFUL)}
_SUBJECT_WEIGHT = 0.7
_EARLIER_MESSAGE_WEIGHT = 0.3
#: A tool with less than this share of the best score is no match.
_WEAKEST_MATCH = 0.2
#: About what one keyword scores. Below it, matches are chance words and must leave room for the usual tools.
_CONVINCING = 6.0
_KEPT_TOOLS = 2
_RECENT_MESSAGES = 16
_READ_CHARACTERS = 1000
_MAX_RESPELLED = 6
#: How a request to read begins. "Can you cancel it?" is not one.
_ASKS = re.compile(
    r"\W*(wh(at|ich|o|en|ere|y)|how|is|are|was|were|do|does|did|has|have|any\w*|show|list"
    r"|can(?! (you|we|i)\b))\b",
    re.IGNORECASE,
)
_EDIT_WEIGHT_IN_A_QUESTION = 0.15


def rank(listings: Sequence[Listing], text: str, history: Sequence[Message]) -> tuple[list[Listing], int]:
    """Every listing, likeliest first; and how many of the first have something to do with the message."""
    recent = history[-_RECENT_MESSAGES:]
    scores = _scores(listings, _query(listings, text))
    earlier = next((message.content for message in reversed(recent) if message.role == "user"), "")
    for name, score in _scores(listings, _query(listings, earlier)).items():
        scores[name] += score * _EARLIER_MESSAGE_WEIGHT
    # An edit tool shares its nouns with the tool that reads them, and must not take its place.
    if all(map(_ASKS.match, re.split(r"(?<=[.?!;])\s+", text[-_READ_CHARACTERS:].strip()))):
        for listing in listings:
            scores[listing.spec.name] *= _EDIT_WEIGHT_IN_A_QUESTION if listing.edits_site else 1
    by_score = sorted(scores, key=lambda name: (-scores[name], -_USEFULNESS.get(name, 0), name))
    best = scores[by_score[0]]
    matches = [name for name in by_score if scores[name] > best * _WEAKEST_MATCH]
    if best < _CONVINCING:
        del matches[2:]
    lowered = text.lower()
    named = [name for name in by_score if name in lowered]
    called = (call.name for message in reversed(recent) for call in message.tool_calls)
    kept = [name for name in dict.fromkeys(called) if name in scores][:_KEPT_TOOLS]
    likely = dict.fromkeys([*named, *matches[:1], *kept[:1], *matches[:2], *kept, *matches])
    rest = [name for name in (*_MOST_USEFUL[:2], *by_score) if name in scores]
    by_name = {listing.spec.name: listing for listing in listings}
    ranked = [by_name[name] for name in dict.fromkeys([*likely, *rest])]
    return ranked, len(likely) if best >= _CONVINCING else len(ranked)


def _query(listings: Sequence[Listing], text: str) -> dict[str, float]:
    """A long message is read at its start and its end, where the question is."""
    if len(text) > 2 * _READ_CHARACTERS:
        text = f"{text[:_READ_CHARACTERS]} {text[-_READ_CHARACTERS:]}"
    subjects = subjects_by_term()
    terms = terms_in(text)
    if not any(
        term in subjects or any(listing.weights.get(term, 0) > 1 for listing in listings) for term in terms
    ):
        terms += _respelled(listings, terms)
    implied = [subject for term in terms for subject in subjects.get(term, ())] + subjects_by_shape(text)
    return dict.fromkeys(implied, _SUBJECT_WEIGHT) | dict.fromkeys(terms, 1.0)


def _respelled(listings: Sequence[Listing], terms: list[str]) -> list[str]:
    """The known words that these may be slips for. It is slow, so it is a last resort."""
    words = [term for term in terms if len(term) > 3 and " " not in term][:_MAX_RESPELLED]
    known = {term for listing in listings if words for term, weight in listing.weights.items() if weight > 1}
    return [
        match
        for word in words
        for match in get_close_matches(word, [term for term in known if term[0] == word[0]], 1, 0.8)
    ]


def _scores(listings: Sequence[Listing], query: dict[str, float]) -> dict[str, float]:
    """A term counts for less the more tools share it."""
    scores = {listing.spec.name: 0.0 for listing in listings}
    for term, emphasis in query.items():
        weights = [
            (listing.spec.name, listing.weights[term]) for listing in listings if term in listing.weights
        ]
        if weights:
            sharers = sum(weight for _, weight in weights) / max(weight for _, weight in weights)
            rarity = math.log(1 + len(listings) / sharers)
            for name, weight in weights:
                scores[name] += emphasis * weight * rarity
    return scores
