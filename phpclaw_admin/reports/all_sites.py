"""Every site's answer as one table with a site column. A site that failed is marked, and is never zero."""

from collections.abc import Iterator

from flask_babel import gettext

from phpclaw_admin.reports.blocks import Block, Remark
from phpclaw_admin.reports.cells import Source
from phpclaw_admin.reports.layout import is_records, repeated_keys
from phpclaw_admin.reports.sales import GROUP_DETAILS, HEADLINE, SUPPORTING
from phpclaw_admin.reports.tables import Row, Table
from phpclaw_admin.sites.errors import SiteUnavailableError
from phpclaw_admin.tools.results import JsonObject, Outcome


def lay_out_sites(tool: str, outcome: Outcome) -> Iterator[Block]:
    links = {evidence.site: evidence.admin_link for evidence in outcome.evidence}
    rows: list[Row] = []
    for site, envelope in outcome.envelope["data"]["sites"].items():
        rows += _rows_of(site, envelope, Source(tool, envelope["meta"], links.get(site)))
    if not rows:
        yield Remark(gettext("This applies to none of your sites."))
        return
    hidden = repeated_keys([row.values for row in rows if not row.note], Source(tool))
    if any("group_by" in row.source.meta for row in rows) and tool == "wc_report":
        hidden += GROUP_DETAILS
    yield Table("", rows, hidden=hidden, page_rows=25)


def _rows_of(site: str, envelope: JsonObject, source: Source) -> Iterator[Row]:
    if not envelope["success"]:
        error = envelope["error"]
        alarm = gettext("Unreachable") if error["code"] == SiteUnavailableError.code else gettext("No answer")
        yield Row({"site": site}, source, error["message"], alarm)
        return
    records = _records_of(envelope["data"], source)
    for record in records:
        # A result may have a `site` of its own, which must not pass for the console's.
        own = {"site_2" if key == "site" else key: value for key, value in record.items()}
        yield Row({"site": site, **own}, source)
    total = source.meta.get("total")
    if not records:
        yield Row({"site": site}, source, gettext("Nothing matched."))
    elif isinstance(total, int) and total > len(records) and not source.is_verbatim:
        more = gettext("%(number)s more on this site are not listed.", number=total - len(records))
        yield Row({"site": site}, source, more)


def _records_of(data: JsonObject, source: Source) -> list[JsonObject]:
    if source.tool == "wc_report" and "totals" in data:
        return _sales(data, source)
    key, first = next(iter(data.items()), ("", []))
    if isinstance(first, list) and (len(data) == 1 or source.meta.get("mode") == "query"):
        return list(first) if is_records(first) else [{key: item} for item in first]
    return list(data["tables"]) if is_records(data.get("tables")) else [_flattened(data)]


def _sales(data: JsonObject, source: Source) -> list[JsonObject]:
    currency = {"currency": source.meta["currency"]}
    if "groups" in data:
        return [currency | group for group in data["groups"]]
    if data.get("by_currency"):
        return [
            {key: own[key] for key in (*HEADLINE, *SUPPORTING, "currency")} for own in data["by_currency"]
        ]
    record = {"net_revenue": data["totals"]["net_revenue"]}
    if comparison := data.get("comparison"):
        record["previous"] = comparison["totals"]["net_revenue"]
        record["change_percent"] = comparison["change_percent"]["net_revenue"]
    if bridge := data.get("reconciliation"):
        record |= {key: bridge[key] for key in ("from_orders", "differences")}
    return [record | {key: data["totals"][key] for key in (*HEADLINE, *SUPPORTING)} | currency]


def _flattened(data: JsonObject) -> JsonObject:
    """Counts and totals on one line, with those in `stats` brought up a level."""
    rest = dict(data)
    return (rest.pop("stats") if isinstance(rest.get("stats"), dict) else {}) | rest
