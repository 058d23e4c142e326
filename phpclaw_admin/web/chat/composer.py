"""What can be asked, and of which site."""

from collections.abc import Sequence
from dataclasses import dataclass

from phpclaw_admin.caller import EVERY, Caller
from phpclaw_admin.calls.scope import Scope
from phpclaw_admin.reports.words import title_of
from phpclaw_admin.settings.endpoints import provider_problem
from phpclaw_admin.sites.site import Site
from phpclaw_admin.tools.base import Tool, runnable_examples
from phpclaw_admin.tools.results import JsonObject

_SUGGESTIONS = 6
#: Tools and their examples that make good first questions, best first. Other tools fill any places left.
_OPENERS = (
    ("wc_report", 0), ("wc_report", 2), ("wc_get_orders", 0), ("wc_stock", 0), ("wc_get_customer", 1),
    ("site_health", 0), ("wp_query", 0), ("wp_comments", 0), ("wp_plugins", 1), ("wp_users", 0),
    ("joomla_articles", 0), ("joomla_articles", 2), ("joomla_extensions", 1), ("joomla_users", 0),
)  # fmt: skip
_OPENERS_FOR_ALL_SITES = (("site_health", 1), ("site_health", 0), ("wc_report", 1), ("wp_plugins", 1))


@dataclass(frozen=True)
class Composer:
    #: A site's name, or `*`.
    site: str
    stores_messages: bool
    #: Why no model can be asked, if none can.
    provider_problem: str | None

    @classmethod
    def of(cls, scope: Scope) -> "Composer":
        return cls(scope.site, scope.stores_messages, provider_problem(scope.settings))


@dataclass(frozen=True)
class Question:
    tool: str
    example: int
    prompt: str
    arguments: JsonObject

    @property
    def topic(self) -> str:
        return title_of(self.tool)


def quick_answers(tools: Sequence[Tool], caller: Caller, sites: Sequence[Site] = ()) -> list[Question]:
    return [
        Question(tool.name, place, example.prompt[:1].upper() + example.prompt[1:], example.arguments)
        for tool in tools
        for place, example in runnable_examples(tool, caller, sites).items()
    ]


def suggestions(questions: Sequence[Question], site: str) -> list[Question]:
    by_key = {(question.tool, question.example): question for question in questions}
    firsts = (key for key in by_key if key[1] == 0)
    ranked = dict.fromkeys((*(_OPENERS_FOR_ALL_SITES if site == EVERY else ()), *_OPENERS, *firsts))
    return [by_key[key] for key in ranked if key in by_key][:_SUGGESTIONS]
