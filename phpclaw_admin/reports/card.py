"""A tool's result as a card.

A card carries its call and its result, signed and compressed. Whatever it asks for later sends that back,
so it works on any page and worker, and with nothing stored.
"""

import logging
import secrets
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, reduce
from typing import Any

from flask import current_app
from flask_babel import gettext, ngettext
from itsdangerous import URLSafeSerializer

from phpclaw_admin.caller import Caller
from phpclaw_admin.calls.scope import open_scope
from phpclaw_admin.reports.all_sites import lay_out_sites
from phpclaw_admin.reports.cells import Source, period_in_words, text_cell
from phpclaw_admin.reports.layout import Block, Layout, Path, Remark, Text
from phpclaw_admin.reports.notes import ABOUT_ROWS, holds_personal_data, notes_of
from phpclaw_admin.reports.tables import SITE, Row, Table
from phpclaw_admin.reports.words import find_tool, label_of, state_of, title_of
from phpclaw_admin.sites.dates import as_datetime
from phpclaw_admin.tools.call import Call
from phpclaw_admin.tools.params import Arguments, Choice
from phpclaw_admin.tools.results import Evidence, JsonObject, Outcome, Result, Shape, ToolError, as_stored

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
    #: The row of another card that opened this one.
    opened_by: str = ""
    #: A JSON pointer into `data`: the value that a figure in a reply stands for.
    cited: str = ""
    #: False leaves the charts out, and gives every table. A mail cannot show them.
    has_charts: bool = True

    @classmethod
    def unpack(cls, packed: str) -> "Card":
        """Raises `itsdangerous.BadData` for anything that `packed` did not make."""
        fields = signer("card").loads(packed)
        envelope, evidence = fields["outcome"]["envelope"], fields["outcome"]["evidence"]
        return cls(**fields | {"outcome": Outcome(envelope, [Evidence.from_json(item) for item in evidence])})

    @property
    def packed(self) -> str:
        outcome = {"envelope": self.outcome.envelope, "evidence": list(map(as_stored, self.outcome.evidence))}
        fields = {"id": self.id, "tool": self.tool, "arguments": self.arguments, "outcome": outcome}
        return signer("card").dumps(fields | {"opened_by": self.opened_by})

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
        if self.opened_by:
            return self.opened_by
        periods = set(map(_period_of, self.shapes.values())) - {""}
        sites = ngettext("%(num)d site", "%(num)d sites", len(self._envelopes)) if self.is_all_sites else ""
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
        return notes_of(self.outcome.envelope, ABOUT_ROWS if self._live_key else ())

    @property
    def holds_personal_data(self) -> bool:
        return holds_personal_data(self.outcome.envelope)

    @property
    def is_groundwork(self) -> bool:
        """A model read this to learn how to go on. It answers nothing, so it starts folded."""
        return any(shape.groundwork for shape in self.shapes.values())

    @property
    def can_be_pinned(self) -> bool:
        """It is an answer, and asking again changes nothing and reaches nothing but the site."""
        tool = find_tool(self.tool)
        return bool(tool and tool.reads_site and self.sites and self.shapes and not self.is_groundwork)

    @cached_property
    def blocks(self) -> list[Block]:
        try:
            return [
                replace(block, is_live=True)
                if isinstance(block, Table) and block.key == self._live_key
                else block
                for block in self._lay_out()
            ]
        except _ODD:
            # One odd result from an extension must not make its whole conversation unreadable.
            logger.exception("The result of %s could not be laid out", self.tool)
            return [Remark(gettext("This result can be shown only as raw JSON."))]

    @property
    def sites(self) -> list[str]:
        return list(filter(None, self._envelopes))

    @property
    def site_arguments(self) -> JsonObject:
        """The call as one site gets it."""
        return {
            key: value for key, value in self.arguments.items() if not (self.is_all_sites and key == SITE)
        }

    def meaning_of(self, pointer: str) -> str:
        """What a value is in the data, such as "Net sales, Nov 1 – 30, 2026"."""
        site, path = self._located(pointer)
        try:
            about = _meaning(self._envelopes[site]["data"], self.shapes[site], path)
        except _ODD:
            return self.title
        return ", ".join(filter(None, (*about, site * self.is_all_sites))) or self.title

    def opener(self, row: Row) -> str | None:
        """The signed call that lists what is behind a row."""
        opens = row.source.field.opens
        if (
            not opens
            or not self.sites
            or any(row.values.get(key) in (None, "") for key in opens["row"].values())
        ):
            return None
        arguments = deepcopy(dict(opens.get("arguments", {})))
        for path, key in opens["row"].items():
            *above, name = path.split(".")
            reduce(lambda holder, step: holder.setdefault(step, {}), above, arguments)[name] = row.values[key]
        site = row.values[SITE] if self.is_all_sites else self.sites[0]
        about = " · ".join(
            filter(
                None,
                (site * self.is_all_sites, row.name, period_in_words(self.shapes.get(site, Shape()).period)),
            )
        )
        return signer("opener").dumps([f"{self.id}-row", site, opens["tool"], arguments, about])

    @property
    def opens_rows(self) -> bool:
        return any(part.opens for shape in self.shapes.values() for part in shape.fields.values())

    def opens_title(self, table: Table) -> str:
        return next(
            (title_of(row.source.field.opens["tool"]) for row in table.rows if row.source.field.opens), ""
        )

    @cached_property
    def _live_key(self) -> str | None:
        """The key of the table that can be read again."""
        with suppress(ToolError, *_ODD):
            if (tool := find_tool(self.tool)) and self.sites and self.shapes:
                sent = Call(self.tool, self.site_arguments, forgiving=True).arguments_for(tool.params)
                return tool.rows_key if tool.is_pageable(Arguments(tool.params, sent)) else None
        return None

    def _located(self, pointer: str) -> tuple[str, Path]:
        path = tuple(key.replace("~1", "/").replace("~0", "~") for key in pointer.split("/")[1:])
        return ("".join(path[1:2]), path[3:]) if self.is_all_sites else (next(iter(self._envelopes)), path)

    @property
    def is_all_sites(self) -> bool:
        return bool(self.outcome.envelope["meta"].get("mode") == "all_sites")

    @property
    def _envelopes(self) -> dict[str, JsonObject]:
        if self.is_all_sites:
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
        cited_site, cited = self._located(self.cited)
        layouts = {
            site: Layout(
                envelopes[site],
                shape,
                links.get(site),
                cited if site == cited_site else (),
                has_charts=self.has_charts,
            )
            for site, shape in self.shapes.items()
        }
        if self.is_all_sites:
            yield from lay_out_sites(envelopes, layouts)
        elif layouts:
            yield from next(iter(layouts.values())).blocks()
        elif problems := self.outcome.envelope["error"].get("problems"):
            yield Text(gettext("Problems"), "\n".join(map(str, problems)))


def build_card(tool: str, arguments: JsonObject, outcome: Outcome, card_id: str | None = None) -> Card:
    return Card(card_id or f"card-{secrets.token_hex(6)}", tool, arguments, outcome)


def open_row(opener: str, caller: Caller) -> Card:
    """Raises `itsdangerous.BadData` for anything that `Card.opener` did not make, or `RefusedError`."""
    card_id, site, tool, arguments, about = signer("opener").loads(opener)
    return Card(card_id, tool, arguments, open_scope(caller, "web", site).run_tool(tool, arguments), about)


def _meaning(data: Any, shape: Shape, path: Path) -> list[str]:
    """The value's label, the rows that it is in, and its period."""
    source, label, rows, period = Source(shape.root), "", [], shape.period
    is_change = False
    for key in path:
        if isinstance(data, list) or (source.field.type == "table" and isinstance(data[key], dict)):
            data = data[int(key) if isinstance(data, list) else key]
            rows += [Row(data, source).name] if isinstance(data, dict) else []
            continue
        field, above = source.field.part(key), source.field
        of = "" if isinstance(data[key], dict) else field.before_of or field.change_of
        label = f"{label}: {text_cell(above.keys, key).text}" if above.keys else source.label(of or key)
        period, is_change = shape.compared if field.before_of else period, is_change or bool(field.change_of)
        data, source = data[key], Source(field)
    return [
        gettext("Change in %(figure)s", figure=label) if is_change else label,
        *rows,
        period_in_words(period),
    ]


def _period_of(shape: Shape) -> str:
    period = period_in_words(shape.period)
    if shape.compared:
        period = gettext(
            "%(period)s, against %(earlier)s", period=period, earlier=period_in_words(shape.compared)
        )
    return f"{period}, {label_of(shape.basis, shape.basis)}" if period and shape.basis else period


def signer(salt: str) -> URLSafeSerializer:
    keys = [*(current_app.config["SECRET_KEY_FALLBACKS"] or ()), current_app.config["SECRET_KEY"]]
    return URLSafeSerializer(keys, salt=salt)
