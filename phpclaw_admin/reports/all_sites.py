"""Every site's answer as one table with a site column. A site that failed is marked, and is never zero."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from flask_babel import gettext

from phpclaw_admin.reports.cells import Source
from phpclaw_admin.reports.layout import Block, Layout, Remark, shown_keys
from phpclaw_admin.reports.tables import SITE, Row, Table
from phpclaw_admin.sites.errors import SiteUnavailableError
from phpclaw_admin.tools.results import CURRENCY, N_, PERCENT, TEXT, Field, JsonObject, table

_SITE_ALONE = Source(table({SITE: TEXT}))


def lay_out_sites(envelopes: JsonObject, layouts: Mapping[str, Layout]) -> Iterator[Block]:
    rows = [row for site in envelopes for row in _rows_of(site, envelopes[site], layouts.get(site))]
    yield Table("", rows, page_rows=25) if rows else Remark(gettext("This applies to none of your sites."))


def _rows_of(site: str, envelope: JsonObject, layout: Layout | None) -> Iterator[Row]:
    if layout is None:
        error = envelope["error"]
        alarm = gettext("Unreachable") if error["code"] == SiteUnavailableError.code else gettext("No answer")
        yield Row({SITE: site}, _SITE_ALONE, error["message"], alarm)
        return
    key = _answering_table(layout)
    rows = layout.rows(key, layout.data, layout.root) if key else [_on_one_line(layout)]
    source = _with_site(rows[0].source) if rows else _SITE_ALONE
    for row in rows:
        # A result may have a `site` of its own, which must not pass for the console's.
        own = {"site_2" if name == SITE else name: value for name, value in row.values.items()}
        if any(source.field.part(name).type == "money" for name in own):
            own.setdefault("currency", source.currency_of(own))
        yield Row({SITE: site, **own}, source)
    if not rows:
        yield Row({SITE: site}, source, gettext("Nothing matched."))
    elif (unlisted := (source.field.total or 0) - len(rows)) > 0:
        yield Row(
            {SITE: site}, source, gettext("%(number)s more on this site are not listed.", number=unlisted)
        )


def _with_site(source: Source) -> Source:
    fields = {"currency": CURRENCY(hidden=True), **source.field.fields, SITE: TEXT}
    return replace(source, field=source.field(fields=fields))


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


def _on_one_line(layout: Layout) -> Row:
    """The result's values with those of its groups, and the change of the first that is compared."""
    values: JsonObject = {}
    fields: dict[str, Field] = {}

    def add(record: JsonObject, field: Field, path: str) -> None:
        for key in shown_keys(record, field):
            part, compared = field.part(key), layout.compared[path + key]
            if part.type == "group" and not part.keys and not path and isinstance(record[key], dict):
                add(record[key], part, f"{key}.")
            elif not (part.type == "table" and values):
                values[key], fields[key] = record[key], part
            if "before" in compared and "previous" not in values:
                values.update(previous=compared["before"], change_percent=compared.get("percent"))
                fields.update(
                    previous=part(N_("Before")), change_percent=PERCENT(N_("Change (%)"), change_of=key)
                )

    add(layout.data, layout.root.field, "")
    return Row(values, Source(table(fields), layout.root.currency_of(layout.data)))
