"""Run a saved report: the client report of its sites, and then its pins."""

import re
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import partial

from flask_babel import force_locale

from phpclaw_admin.caller import EVERY, Caller
from phpclaw_admin.calls.scope import Door, Scope, open_scope
from phpclaw_admin.reports.all_sites import on_one_line, with_site
from phpclaw_admin.reports.card import Card
from phpclaw_admin.reports.digest import Digest, app_with_words, build_digest, on_each_site
from phpclaw_admin.reports.digest_letterhead import read_letterhead
from phpclaw_admin.reports.digest_sections import LISTED_ROWS, Columns, Period, Section, layout_of, spelled
from phpclaw_admin.reports.layout import Block, Remark
from phpclaw_admin.reports.tables import Row, Table
from phpclaw_admin.reports.words import find_tool
from phpclaw_admin.sites.errors import SiteError, SiteUnavailableError
from phpclaw_admin.store.report_models import SavedReport
from phpclaw_admin.tools.all_sites import combine
from phpclaw_admin.tools.base import Window
from phpclaw_admin.tools.params import Arguments
from phpclaw_admin.tools.results import JsonObject, Outcome, ToolError
from phpclaw_admin.tools.toolbox import MAX_RESULT_BYTES, Toolbox
from phpclaw_admin.watch.pin_periods import KeptPeriod
from phpclaw_admin.watch.pins import Question

#: For each site. A mail has to carry them.
MOST_CSV_ROWS = 5000
_MOST_COLUMNS_DRAWN = 62
#: The cause may name a database server, which is no business of a client's.
_SILENT = Outcome(
    ToolError(SiteUnavailableError.code, "The site did not answer, so this is unknown.").envelope()
)


@dataclass(frozen=True)
class _Answer:
    outcome: Outcome
    arguments: JsonObject
    #: All the rows of its list, if the answer has only some.
    rows: list[Row] | None = None


def run_report(
    report: SavedReport, caller: Caller, door: Door, day: date | None = None, moment: datetime | None = None
) -> Digest:
    """As on `day`, which is by default each site's today. `caller` is from `access_of`."""
    questions, kind, name = [Question.of(pin) for pin in report.pins], report.kind, report.name
    scope = open_scope(caller, door, EVERY)
    if kind == "pins":
        digest = Digest(kind, letterhead=read_letterhead())
    else:
        digest = build_digest(scope, kind, Period.before_day(kind, day).last if day else None)
    silent = {site.name for site in digest.sites if site.period is None}
    asked = replace(scope, sites=[site for site in scope.sites if site.spec.name not in silent])
    ends = {site.name: site.period.last for site in digest.sites if site.period}
    answers = on_each_site(asked, partial(_answers, questions, day, moment, ends)) if questions else {}
    sections = []
    app_with_words()
    with force_locale("en"):
        for place, question in enumerate(questions):
            sites = [site.spec.name for site in scope.sites if question.site_id in (None, site.id)]
            none = _Answer(_SILENT, question.arguments)
            own = {site: (answers.get(site) or {}).get(place, none) for site in sites}
            if question.site_id is None:
                own = {site: its for site, its in own.items() if its.outcome.error_code != "UNKNOWN_TOOL"}
            if own:
                sections.append(_section(question, own, is_named=len(scope.sites) > 1))
    return replace(digest, name=name, pinned=sections, day=day or digest.day)


def _answers(
    questions: list[Question], day: date | None, moment: datetime | None, ends: dict[str, date], scope: Scope
) -> dict[int, _Answer]:
    """One site's, by the pin's place. A site that falls silent is not asked the rest."""
    found = {}
    for place, question in enumerate(questions):
        if question.site_id not in (None, scope.sites[0].id):
            continue
        # November's report is sent in December, and its "this month" must still be November.
        its_day = ends.get(scope.site, day) if question.period.is_running else day
        try:
            toolbox, arguments = question.prepared(scope, its_day, moment)
        except SiteError:
            break
        outcome = toolbox.run(question.tool, arguments)
        if outcome.error_code == SiteUnavailableError.code:
            break
        found[place] = _Answer(outcome, arguments, _all_rows(toolbox, question.tool, arguments, outcome))
    return found


def _all_rows(toolbox: Toolbox, name: str, arguments: JsonObject, outcome: Outcome) -> list[Row] | None:
    tool = find_tool(name)
    if not (tool and outcome.success and tool.is_pageable(Arguments(tool.params, arguments))):
        return None
    layout = layout_of(outcome)
    if tool.rows_key not in layout.tables():
        return None
    field = layout.source_of(tool.rows_key).field
    if not field.more and (field.total or 0) <= len(layout.data[tool.rows_key]):
        return None
    pages = list(toolbox.pages(name, arguments, Window(limit=MOST_CSV_ROWS)))
    is_whole = all(page.success for page in pages)
    return [row for page in pages for row in layout_of(page).rows(tool.rows_key)] if is_whole else None


def _section(question: Question, answers: dict[str, _Answer], *, is_named: bool) -> Section:
    """`is_named` says which site a lone answer is from."""
    outcomes = {site: own.outcome for site, own in answers.items()}
    site, first = next(iter(answers.items()))
    outcome = combine(outcomes, [], MAX_RESULT_BYTES) if len(answers) > 1 else first.outcome
    card = Card("", question.tool, first.arguments, outcome, has_charts=False)
    is_dated = question.period != KeptPeriod() or any(shape.period for shape in card.shapes.values())
    as_on = "" if is_dated or card.ran_at is None else f"As read on {spelled(card.ran_at)}"
    subtitle = " · ".join(filter(None, (site * (is_named and len(answers) == 1), card.subtitle, as_on)))
    section = Section(question.title, subtitle, failed=not all(each.success for each in outcomes.values()))
    if all(each.error_code == "FORBIDDEN" for each in outcomes.values()):
        return replace(
            section, notes=["This is left out: the report's owner may not read it."], is_withheld=True
        )
    section.notes = [card.error] if card.error else card.notes
    if question.period.fixed or question.period.has_other_dates:
        section.notes.append("This has fixed dates, which do not move with the report.")
    name = "-".join(re.findall(r"[a-z0-9]+", question.title.lower()))[:40].strip("-") or question.tool
    for block in card.blocks:
        section.blocks += _shown(block)
        if isinstance(block, Table) and block.rows:
            key = f"{name}-{len(section.files) + 1}" if section.files else name
            section.files[key] = _in_full(block, answers) if block.is_live else block
    if figures := _as_rows(card.blocks, answers):
        section.files[f"{name}-figures"] = figures
    if not section.blocks and not card.error:
        section.blocks.append(Remark("Nothing matched."))
    return section


def _shown(block: Block) -> list[Block | Columns]:
    if not isinstance(block, Table) or not block.rows:
        return [block]
    field, measure = block.rows[0].source.field, block.rows[0].source.field.measure
    block = replace(block, title="") if field.totals else block
    is_series = len(field.by) == 1 and field.part(field.by[0]).type == "date" and not block.is_sample
    if not is_series:
        return [replace(block, page_rows=max(LISTED_ROWS, block.page_rows))]
    days = [str(row.values.get(field.by[0])) for row in block.rows]
    is_drawn = (
        measure and days == sorted(set(days)) and len(days) <= _MOST_COLUMNS_DRAWN and not block.is_partial
    )
    is_one_scale = len({row.currency_in(measure) for row in block.rows}) == 1
    drawn = (
        Columns.of(block.rows[0].source.label(measure), block.rows, measure)
        if is_drawn and is_one_scale
        else []
    )
    return [*drawn, replace(block, page_rows=31)]


def _in_full(table: Table, answers: dict[str, _Answer]) -> Table:
    if not any(own.rows for own in answers.values()):
        return table
    rows = []
    for site, own in answers.items():
        if own.outcome.success and (its := own.rows or layout_of(own.outcome).rows(table.key)):
            rows += with_site(site, its[0].source, its)[1] if len(answers) > 1 else its
    more = any(own.rows and own.rows[-1].source.field.more for own in answers.values())
    failures = [note for note in table.site_notes if note.alarm]
    return replace(table, rows=rows, offset=0, more=more, site_notes=failures)


def _as_rows(blocks: list[Block], answers: dict[str, _Answer]) -> Table | None:
    """The figures that a lone site's card shows as tiles, unless they only sum up its list."""
    has_list = any(isinstance(block, Table) and block.is_live for block in blocks)
    if len(answers) > 1 or has_list or not any(block.kind == "tiles" for block in blocks):
        return None
    [(site, own)] = answers.items()
    row = on_one_line(layout_of(own.outcome))
    return Table("", with_site(site, row.source, [row])[1])
