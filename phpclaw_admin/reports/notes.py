"""A result's warnings, which are written for a model, as a person should read them."""

from collections import defaultdict
from collections.abc import Collection

from flask_babel import gettext
from flask_babel import lazy_gettext as _

from phpclaw_admin.reports.words import label_of
from phpclaw_admin.tools.results import JsonObject

#: These only steer a model, or are shown in another way.
_SILENT = ("UNTRUSTED_CONTENT", "IGNORED_ARGUMENT", "SENSITIVE_DATA", "VALUE_SCRUBBING_IS_PARTIAL")
_PLAIN = {
    "MIXED_CURRENCIES": _("These orders are in more than one currency. Read each currency's own figures."),
    "OUTPUT_TRUNCATED": _("This is only part of the result: the whole was too large."),
    "RESULT_TRUNCATED": _("This is only part of the result: the whole was too large."),
    "ROW_LIMIT_REACHED": _("The query has more rows than are shown here."),
    "PUBLIC_ONLY": _("Your role sees only public content, so nothing else is counted."),
}
#: A table that can be read again says how many rows it has, and gives the rest.
ABOUT_ROWS = ("OUTPUT_TRUNCATED", "RESULT_TRUNCATED", "ROW_LIMIT_REACHED")


def notes_of(envelope: JsonObject, without: Collection[str] = ()) -> list[str]:
    if envelope["meta"].get("mode") != "all_sites":
        return _own_notes(envelope, without)
    sites_by_note = defaultdict(list)
    for site, own in envelope["data"]["sites"].items():
        for note in _own_notes(own, without):
            sites_by_note[note].append(site)
    return _own_notes(envelope, without) + [
        f"{', '.join(sites)}: {note}" for note, sites in sites_by_note.items()
    ]


def holds_personal_data(envelope: JsonObject) -> bool:
    is_many = envelope["meta"].get("mode") == "all_sites"
    envelopes = envelope["data"]["sites"].values() if is_many else [envelope]
    return any(warning["code"] == "SENSITIVE_DATA" for own in envelopes for warning in own["warnings"])


def _own_notes(envelope: JsonObject, without: Collection[str]) -> list[str]:
    told = (warning for warning in envelope["warnings"] if warning["code"] not in (*_SILENT, *without))
    return list(dict.fromkeys(_plain(warning, envelope["meta"]) for warning in told))


def _plain(warning: JsonObject, meta: JsonObject) -> str:
    said = warning["message"].replace(" Say so.", "")
    match warning["code"]:
        case "SNAPSHOT" if (
            said == f"This is a snapshot taken on {meta.get('snapshot_date')}, not the live site."
        ):
            text = gettext("From a snapshot taken on %(day)s, not the live site.", day=meta["snapshot_date"])
        case "COLUMNS_WITHHELD" if "withheld_columns" in meta:
            fields = ", ".join(map(label_of, meta["withheld_columns"]))
            text = gettext("Hidden from your role: %(fields)s.", fields=fields)
        case "SITES_FAILED" if "failed_sites" in meta:
            sites = ", ".join(meta["failed_sites"])
            text = gettext("No answer from %(sites)s. Their figures are unknown, not zero.", sites=sites)
        case "SITES_SKIPPED" if "skipped_sites" in meta:
            sites = ", ".join(meta["skipped_sites"])
            text = gettext(
                "Left out, as this does not apply or is not allowed there: %(sites)s.", sites=sites
            )
        case "MIXED_CURRENCIES" if meta.get("currency") == "mixed":
            text = gettext(
                "Analytics adds several currencies here without converting them, so the headline amounts "
                "are no real sums of money. Read each currency's own figures."
            )
        case code:
            text = _PLAIN.get(code, said)
    return str(text)
