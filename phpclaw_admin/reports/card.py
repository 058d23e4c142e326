"""A tool's result as a card.

A card carries its own result, signed and compressed. Sorting, paging, CSV and the raw JSON send that back, so
they work on any page and worker, and with nothing stored.
"""

import logging
import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from flask import current_app
from flask_babel import gettext, ngettext
from itsdangerous import URLSafeSerializer

from phpclaw_admin.reports.all_sites import lay_out_sites
from phpclaw_admin.reports.blocks import Block, Download, Facts, Remark, Text
from phpclaw_admin.reports.cells import Cell, Source
from phpclaw_admin.reports.layout import lay_out
from phpclaw_admin.reports.notes import holds_personal_data, notes_of
from phpclaw_admin.reports.sales import lay_out_sales, period_of
from phpclaw_admin.reports.words import CODED_KEYS, label_of, state_of, title_of
from phpclaw_admin.sites.dates import as_datetime
from phpclaw_admin.tools.results import Evidence, JsonObject, Outcome, as_stored

logger = logging.getLogger(__name__)

_NOT_FILTERS = (
    "aggregate", "schema", "columns", "limit", "lines", "sql", "order", "order_dir", "posts_per_page",
    "include_settings", "include_values", "with_article_count", "with_post_count",
)  # fmt: skip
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

    @property
    def title(self) -> str:
        return title_of(self.tool)

    @property
    def subtitle(self) -> str:
        meta = self._meta
        if meta.get("mode") == "all_sites":
            periods = {period_of(own["meta"]) for own in self.outcome.envelope["data"]["sites"].values()} - {
                ""
            }
            sites = ngettext("%(num)d site", "%(num)d sites", meta["count"])
            return " · ".join(
                [sites, *periods] if len(periods) == 1 else filter(None, [sites, self._filters])
            )
        comparison = (self.outcome.envelope["data"] or {}).get("comparison")
        if isinstance(comparison, dict) and (earlier := period_of(comparison)):
            return str(gettext("%(period)s, against %(earlier)s", period=period_of(meta), earlier=earlier))
        return period_of(meta) or self._filters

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
        is_schema = self._meta.get("mode") == "schema" and "tables" not in self.outcome.envelope["data"]
        return self.outcome.success and (is_schema or self.tool == "load_skill")

    @cached_property
    def blocks(self) -> list[Block]:
        try:
            return list(self._lay_out())
        except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError):
            # One odd result from an extension must not make its whole conversation unreadable.
            logger.exception("The result of %s could not be laid out", self.tool)
            return [Remark(gettext("This result can be shown only as raw JSON."))]

    @property
    def _filters(self) -> str:
        """What narrowed a list or a count, since its title alone would suggest everything."""
        if self._meta.get("mode") not in ("query", "aggregate", "all_sites"):
            return ""
        named = (
            _filter_in_words(key, value)[:_LONGEST_FILTER]
            for key, value in self.arguments.items()
            if key not in _NOT_FILTERS and isinstance(value, str | int | float) and value != ""
        )
        return " · ".join(named)

    @property
    def _meta(self) -> JsonObject:
        return dict(self.outcome.envelope["meta"])

    def _lay_out(self) -> Iterator[Block]:
        envelope, mode = self.outcome.envelope, self._meta.get("mode")
        source = Source(self.tool, self._meta, next((e.admin_link for e in self.outcome.evidence), None))
        data = dict(envelope["data"] or {})
        if not self.outcome.success:
            if problems := envelope["error"].get("problems"):
                yield Text(gettext("Problems"), "\n".join(map(str, problems)))
        elif mode == "all_sites":
            yield from lay_out_sites(self.tool, self.outcome)
        elif self.tool == "wc_report" and mode == "report":
            yield from lay_out_sales(data, source)
        elif mode == "schema" and "tables" in data:
            yield from lay_out({"tables": data["tables"]}, source)
        elif self.tool in ("file_write", "file_edit"):
            verb = gettext("Created") if data.get("created") else gettext("Changed")
            yield Facts("", [(verb, Cell(f"{data['path']} ({source.cell('bytes_written', data).text})"))])
        elif isinstance(package := data.get("package"), dict) and "download" in package:
            files = ngettext("%(num)d file", "%(num)d files", package["files"])
            yield Download(package["download"], f"{files} · {source.cell('size_bytes', package).text}")
        else:
            download = data.pop("download", None) if self.tool == "shell_exec" else None
            yield from lay_out(data, source)
            if download:
                yield Download(download, gettext("The whole output"))


def build_card(tool: str, arguments: JsonObject, outcome: Outcome, card_id: str | None = None) -> Card:
    return Card(card_id or f"card-{secrets.token_hex(6)}", tool, arguments, outcome)


def _filter_in_words(key: str, value: str | float) -> str:
    if isinstance(value, bool):
        return label_of(key) if value else f"{label_of(key)}: {gettext('No')}"
    if key in ("orderby", "order_by", "group_by"):
        return f"{label_of(key)}: {label_of(str(value))}"
    word = state_of(str(value))[0] if key in (*CODED_KEYS, "filter", "level", "can") else value
    return str(word) if key == "filter" else f"{label_of(key)}: {word}"


def _serializer() -> URLSafeSerializer:
    keys = [*(current_app.config["SECRET_KEY_FALLBACKS"] or ()), current_app.config["SECRET_KEY"]]
    return URLSafeSerializer(keys, salt="card")
