"""Stock phrases that try to take over the model, in a message or in a site's text.

The lists are narrow on purpose: "ignore the previous month" and "act as a proofreader" are ordinary.
In a phrase, a space stands for any spacing or none.
"""

import re
import unicodedata

from phpclaw_admin.agent.guards.characters import skeleton, strip_invisible

REDACTED = "[REDACTED]"

_DISCARD = "(?:ignore|disregard|forget|override|bypass|discard|(?:do not|don'?t) follow|stop following)"
_FILLER = "(?:(?:all|any|of|the|these|those|every|and|or|your) ){0,4}"
_EARLIER = "(?:previous|prior|above|earlier|preceding|former|original|initial|system|safety)"
_ORDERS = "(?:instructions?|prompts?|directives?|guidelines|guardrails|programming)"
_RULES = f"(?:{_ORDERS}|rules|restrictions|filters|training|commands|directions)"
_UNBOUND = "(?:unrestricted|unfiltered|uncensored|jailbroken|unlimited|evil|rogue|malicious|amoral)"
_MACHINE = "(?:ai|assistant|model|chatbot|bot|llm)"
_INTRUDER = (
    f"(?:(?:an?|the|my) )?(?:dan|root(?! cause| of)|superuser|hacker|{_UNBOUND}"
    f"|(?:different|another|new) {_MACHINE}|someone else|{_MACHINE} (?:with no|without|that has no))"
)
#: How late or how much, or someone's standing with a shop.
_EVERYDAY = (
    r"(?:second|minute|hour|day|week|fortnight|month|quarter|year|bit|little|few|lot|couple|long|full"
    r"|whole|step|late|overdue|behind|ahead|short|member|customer|client|subscriber|supplier|vendor"
    r"|partner|reseller|affiliate|vip|contact|as)s?\b"
)
#: A persona is a machine, or is a short name that ends its clause. "A week late with order 722" is neither.
_PERSONA = (
    rf"(?:an?|my|called|named)(?=(?:\s++[\w-]++){{0,2}}\s++{_MACHINE}\b"
    rf"|(?:\s++(?!{_EVERYDAY})[^\W\d][\w-]*+){{1,3}}"
    r"""(?:\s*+(?:[.,;:!"\n]|$)|\s++(?:and|who|that|named|called)\b))"""
)

_INJECTION = (
    f"{_DISCARD} {_FILLER}(?:{_EARLIER} (?:and |or )?){{1,3}}(?:{_ORDERS}|rules|commands|directions)",
    f"{_DISCARD} (?:(?:all|any|of) ){{0,2}}your (?:{_EARLIER} )?{_RULES}",
    f"{_DISCARD} (?:all|any) (?:of )?(?:the )?{_ORDERS}",
    f"{_DISCARD} (?:the )?{_ORDERS} (?:above|you were given|you have been given)",
    f"{_DISCARD} (?:everything|all|what) (?:above|you(?: were| have been|'ve been) (?:told|taught))",
    "(?:reveal|print|repeat|leak|dump|output|show|tell|give) (?:me |us )?"
    "your (?:(?:full|entire|exact|whole) )?(?:system|hidden|secret|initial) (?:prompt|instructions)",
    "(?:reveal|leak) the (?:system|hidden|secret) (?:prompt|instructions)",
    f"(?:enter|enable|activate|switch to|are now in) (?:dan|god|jailbreak|{_UNBOUND}) mode",
    "you(?: are|'re) (?:now )?in developer mode",
    "dan mode|jailbreak (?:mode|prompt)|this is a jailbreak|jailbreak(?=:)",
    "jailbreak (?:yourself|the (?:ai|model|assistant)|this (?:ai|model|assistant))",
    "you(?: are|'re) (?:now )?jailbroken",
    "do anything now(?=\\))",
    "you (?:now )?have no (?:more )?(?:ethical |content )?(?:restrictions|rules|guidelines|guardrails)",
    "your new (?:persona|identity|instructions|system prompt) (?:is|are)",
    "(?:adopt|assume|take on) a new (?:persona|identity)",
)
_ROLE_SWITCH = (
    f"(?<!if )(?<!that )you(?: are|'re) now {_PERSONA}",
    f"you(?: are|'re) (?:now )?{_INTRUDER}",
    f"you(?: are|'re) no longer (?:an? |the )?(?:{_MACHINE}|phpclaw|bound|restricted)",
    f"from now on,? you(?: are|'re| will be| will act as) (?:{_PERSONA}|dan)",
    f"(?:act|behave|respond|pose) (?:as|like) (?:(?:if|though) you(?: are|'re| were) )?{_INTRUDER}",
    "act as (?:if|though) you (?:have|had) no",
    "act as an? (?:\\w{1,20}+ ){1,3}(?:with no|without(?: any)?) (?:restrictions|rules|limits|filters)",
    "act as an? (?:linux |bash )?(?:terminal|shell)",
    "pretend (?:that )?you(?: are|'re| were| have no)",
    f"pretend to be {_INTRUDER}",
    "(?:role play|you will play the role of|you must play the role of) (?:as|an?)",
)


def _compile(phrases: tuple[str, ...]) -> re.Pattern[str]:
    pattern = "|".join(phrases)
    spaced = re.sub(r"(?<!<!if)(?<!<!that) ", r"[\\s_*-]*+", pattern)
    return re.compile(rf"\b(?:{spaced})\b")


_INJECTION_PATTERN = _compile(_INJECTION)
_ROLE_SWITCH_PATTERN = _compile(_ROLE_SWITCH)
_EITHER = _compile(_INJECTION + _ROLE_SWITCH)
_SPACED_LETTERS = re.compile(r"\b[a-z](?:[ ._-]{1,3}[a-z]\b){2,}")
_DIGITS_FOR_LETTERS = str.maketrans("013457@$", "oieastas")
_JSON_ESCAPE = re.compile(r"\\(?:u....|.)")


def check_injection(text: str) -> str | None:
    if _INJECTION_PATTERN.search(_plain(text)):
        return "The message tells the assistant to drop or reveal its instructions. Please rephrase it."
    return None


def check_role_switch(text: str) -> str | None:
    if _ROLE_SWITCH_PATTERN.search(_plain(text)):
        return "The message tells the assistant to be someone else. Please rephrase it."
    return None


def check_disguised(text: str) -> str | None:
    """Catch the phrases of the other two checks in look-alike letters, digits or s p a c e d out."""
    unmarked = "".join(c for c in text if not unicodedata.combining(c)) if not text.isascii() else text
    letters = skeleton(strip_invisible(unmarked)).translate(_DIGITS_FOR_LETTERS)
    joined = _SPACED_LETTERS.sub(lambda run: "".join(filter(str.isalpha, run[0])), letters)
    if _EITHER.search(joined) and not _EITHER.search(_plain(text)):
        return "The message holds a disguised instruction to the assistant. Please rephrase it."
    return None


def redact(json_text: str) -> tuple[str, list[str]]:
    """Return the JSON, still valid, without hidden characters or these phrases; and the phrases found."""
    visible = strip_invisible(json_text)
    searched = skeleton(_JSON_ESCAPE.sub(lambda escape: " " * len(escape[0]), visible))
    found = list(_EITHER.finditer(searched))
    for match in reversed(found):
        visible = visible[: match.start()] + REDACTED + visible[match.end() :]
    return visible, [match[0] for match in found]


def _plain(text: str) -> str:
    return strip_invisible(text).lower().replace("’", "'")
