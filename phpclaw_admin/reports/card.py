"""A tool's result as a card.

A card carries its own result, signed and compressed. Sorting, paging, CSV and the raw JSON send that back, so
they work on any page and worker, and with nothing stored.
"""

import logging
import secrets
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from flask import current_app
from flask_babel import gettext, ngettext
from itsdangerous import URLSafeSerializer

from phpclaw_admin.reports.all_sites import lay_out_sites
from phpclaw_admin.reports.cells import period_in_words
from phpclaw_admin.reports.layout import Block, Layout, Remark, Text
from phpclaw_admin.reports.notes import holds_personal_data, notes_of
from phpclaw_admin.reports.words import find_tool, label_of, state_of, title_of
from phpclaw_admin.sites.dates import as_datetime
from phpclaw_admin.tools.params import Choice
from phpclaw_admin.tools.results import Evidence, JsonObject, Outcome, Result, Shape, as_stored

logger = logging.getLogger(__name__)

#: What an extension's odd result, or its faulty declaration, may raise.
_ODD = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)
#: The arguments that list tools share. They narrow nothing.
_NOT_FILTERS = ("aggregate", "schema", "limit", "order", "order_dir")
_LONGEST_FILTER = 60


@dataclass(frozen=True)
class Card:
    #: The element's id in the page.
    id: str
    tool: str
    arguments: JsonObject
    outcome: Outcome

    @classmethod
    def unpack(cls, packed: str) -> "Card":
        """Raises `itsdangerous.BadData` for anything that `packed` did not make."""
        fields = _serializer().loads(packed)
        envelope, evidence = fields["outcome"]["envelope"], fields["outcome"]["evidence"]
        return cls(**fields | {"outcome": Outcome(envelope, [Evidence.from_json(item) for item in evidence])})

    @property
    def packed(self) -> str:
        outcome = {"envelope": self.outcome.envelope, "evidence": list(map(as_stored, self.outcome.evidence))}
        fields = {"id": self.id, "tool": self.tool, "arguments": self.arguments, "outcome": outcome}
        return _serializer().dumps(fields)

    @cached_property
    def shapes(self) -> dict[str, Shape]:
        """By site. A result that was stored without its shape is read as its tool declares it today."""
        stored = {item.site: item.shape for item in self.outcome.evidence}
        answered = ((site, own) for site, own in self._envelopes.items() if own["success"])
        return {site: stored.get(site) or self._shape_today(own) for site, own in answered}

    @property
    def title(self) -> str:
        declared = next((shape.title for shape in self.shapes.values()), "")
        return label_of(self.tool, declared) if declared else title_of(self.tool)

    @property
    def subtitle(self) -> str:
        periods = set(map(_period_of, self.shapes.values())) - {""}
        sites = ngettext("%(num)d site", "%(num)d sites", len(self._envelopes)) if self._is_all_sites else ""
        return " · ".join(filter(None, (sites, *(periods if len(periods) == 1 else self._filters()))))

    @property
    def ran_at(self) -> datetime | None:
        return next((as_datetime(item.ran_at) for item in self.outcome.evidence), None)

    @property
    def error(self) -> str | None:
        return None if self.outcome.success else str(self.outcome.envelope["error"]["message"])

    @property
    def was_denied(self) -> bool:
        return self.outcome.error_code == "DENIED"

    @property
    def notes(self) -> list[str]:
        return notes_of(self.outcome.envelope)

    @property
    def holds_personal_data(self) -> bool:
        return holds_personal_data(self.outcome.envelope)

    @property
    def is_groundwork(self) -> bool:
        """A model read this to learn how to go on. It answers nothing, so it starts folded."""
        return any(shape.groundwork for shape in self.shapes.values())

    @cached_property
    def blocks(self) -> list[Block]:
        try:
            return list(self._lay_out())
        except _ODD:
            # One odd result from an extension must not make its whole conversation unreadable.
            logger.exception("The result of %s could not be laid out", self.tool)
            return [Remark(gettext("This result can be shown only as raw JSON."))]

    @property
    def _is_all_sites(self) -> bool:
        return bool(self.outcome.envelope["meta"].get("mode") == "all_sites")

    @property
    def _envelopes(self) -> dict[str, JsonObject]:
        if self._is_all_sites:
            return dict(self.outcome.envelope["data"]["sites"])
        return {next((item.site for item in self.outcome.evidence), ""): self.outcome.envelope}

    def _shape_today(self, envelope: JsonObject) -> Shape:
        with suppress(*_ODD):
            if tool := find_tool(self.tool):
                return tool.shape_of(Result(envelope["data"] or {}, envelope["meta"]))
        return Shape()

    def _filters(self) -> Iterator[str]:
        """What narrowed a list or a count, since its title alone would suggest everything."""
        tool = find_tool(self.tool)
        if not (tool and tool.reads_site and self.shapes):
            return
        choices = [param.name for param in tool.params if isinstance(param, Choice)]
        for key, value in self.arguments.items():
            if (
                key in (*_NOT_FILTERS, tool.sql_argument)
                or not isinstance(value, str | int | float)
                or value == ""
            ):
                continue
            word = state_of(str(value))[0] if key in choices else gettext("No") if value is False else value
            yield (label_of(key) if value is True else f"{label_of(key)}: {word}")[:_LONGEST_FILTER]

    def _lay_out(self) -> Iterator[Block]:
        links, envelopes = {item.site: item.admin_link for item in self.outcome.evidence}, self._envelopes
        layouts = {
            site: Layout(envelopes[site]["data"] or {}, shape, links.get(site))
            for site, shape in self.shapes.items()
        }
        if self._is_all_sites:
            yield from lay_out_sites(envelopes, layouts)
        elif layouts:
            yield from next(iter(layouts.values())).blocks()
        elif problems := self.outcome.envelope["error"].get("problems"):
            yield Text(gettext("Problems"), "\n".join(map(str, problems)))


def build_card(tool: str, arguments: JsonObject, outcome: Outcome, card_id: str | None = None) -> Card:
    return Card(card_id or f"card-{secrets.token_hex(6)}", tool, arguments, outcome)


def _period_of(shape: Shape) -> str:
    period = period_in_words(shape.period)
    if shape.compared:
        period = gettext(
            "%(period)s, against %(earlier)s", period=period, earlier=period_in_words(shape.compared)
        )
    return f"{period}, {label_of(shape.basis, shape.basis)}" if period and shape.basis else period


def _serializer() -> URLSafeSerializer:
    keys = [*(current_app.config["SECRET_KEY_FALLBACKS"] or ()), current_app.config["SECRET_KEY"]]
    return URLSafeSerializer(keys, salt="card")
