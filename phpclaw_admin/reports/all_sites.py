"""Every site's answer as one table with a site column. A site that failed is marked, and is never zero."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from flask_babel import gettext

from phpclaw_admin.reports.cells import Source
from phpclaw_admin.reports.layout import Block, Layout, Path, Remark, shown_keys
from phpclaw_admin.reports.tables import SITE, Row, SiteNote, Table
from phpclaw_admin.sites.errors import SiteUnavailableError
from phpclaw_admin.tools.results import CURRENCY, N_, PERCENT, TEXT, Field, JsonObject, table

#: A result may have a `site` of its own, which must not pass for the console's.
OWN_SITE = "site_2"


def lay_out_sites(envelopes: JsonObject, layouts: Mapping[str, Layout]) -> Iterator[Block]:
    notes = [failure_note(site, own["error"]) for site, own in envelopes.items() if site not in layouts]
    rows: list[Row] = []
    keys, total, more = set(), 0, False
    for site, layout in layouts.items():
        keys.add(key := _answering_table(layout))
        own = layout.rows(key) if key else [on_one_line(layout)]
        source, own = with_site(site, layout.source_of(key) if key else own[0].source, own)
        rows += own
        total += max(source.field.total or 0, len(own))
        more |= source.field.more
        if (unlisted := (source.field.total or 0) - len(own)) > 0:
            notes.append(
                SiteNote(site, gettext("%(number)s more on this site are not listed.", number=unlisted))
            )
        elif source.field.more:
            notes.append(SiteNote(site, gettext("More on this site are not listed.")))
        elif not own:
            notes.append(SiteNote(site, gettext("Nothing matched.")))
    shared = (keys.pop() or "") if len(keys) == 1 else ""
    whole = Table(
        "", rows, shared, None if more else total, more, page_rows=25, site_notes=notes, is_sample=True
    )
    yield whole.at_cited() if envelopes else Remark(gettext("This applies to none of your sites."))


def failure_note(site: str, error: JsonObject) -> SiteNote:
    alarm = gettext("Unreachable") if error["code"] == SiteUnavailableError.code else gettext("No answer")
    return SiteNote(site, error["message"], alarm)


def with_site(site: str, source: Source, rows: list[Row]) -> tuple[Source, list[Row]]:
    """Each row names its site and, for the CSV, the currency of its amounts."""
    fields = {"currency": CURRENCY(hidden=True), **source.field.fields, SITE: TEXT}
    source, named = replace(source, field=source.field(fields=fields)), []
    for row in rows:
        own = {OWN_SITE if name == SITE else name: value for name, value in row.values.items()}
        if any(source.field.part(name).type == "money" for name in own):
            own.setdefault("currency", source.currency_of(own))
        named.append(Row({SITE: site, **own}, source, row.cited))
    return source, named


def _answering_table(layout: Layout) -> str | None:
    """A breakdown of the totals, else a row for each currency, else what the card opens with."""
    root, tables = layout.root.field, layout.tables()
    parts = {key: root.part(key) for key in tables if layout.data[key]}
    candidates = (
        *(key for key, part in parts.items() if part.totals and not _is_by_currency(part)),
        *(key for key, part in parts.items() if _is_by_currency(part)),
        *(key for key in shown_keys(layout.data, root)[:1] if key in tables),
    )
    return next(iter(candidates), None)


def _is_by_currency(field: Field) -> bool:
    return [field.part(key).type for key in field.by] == ["currency"]


def on_one_line(layout: Layout) -> Row:
    """The result's values with those of its groups, and the change of the first that is compared."""
    values: JsonObject = {}
    fields: dict[str, Field] = {}

    def add(record: JsonObject, field: Field, path: Path) -> None:
        for key in shown_keys(record, field):
            part, compared = field.part(key), layout.compared[*path, key]
            if part.type == "group" and not part.keys and not path and isinstance(record[key], dict):
                add(record[key], part, (key,))
            elif not (part.type == "table" and values):
                values[key], fields[key] = record[key], part
            if "before" in compared and "previous" not in values:
                values.update(previous=compared["before"], change_percent=compared.get("percent"))
                fields.update(
                    previous=part(N_("Before")), change_percent=PERCENT(N_("Change (%)"), change_of=key)
                )

    add(layout.data, layout.root.field, ())
    cited = next((key for key in layout.cited if key in values), None)
    return Row(values, Source(table(fields), layout.root.currency_of(layout.data)), cited)
