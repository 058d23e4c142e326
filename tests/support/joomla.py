"""Asking a Joomla site."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from phpclaw_admin.tools.joomla import TOOLS

ARTICLES, CATEGORIES, EXTENSIONS, USERS = TOOLS


def data(site, tool, **arguments):
    envelope = site.call(tool, arguments)
    assert envelope["success"], envelope["error"]
    return envelope["data"]


def all_rows(site, tool, limit=100, **arguments):
    rows, offset = [], 0
    while offset is not None:
        envelope = site.call(tool, {**arguments, "limit": limit, "offset": offset})
        assert envelope["success"], envelope["error"]
        rows += envelope["data"][tool.rows_key]
        offset = envelope["meta"]["next_offset"]
    return rows


def ids(site, tool, **arguments):
    return sorted(row[tool.always] for row in all_rows(site, tool, columns=[tool.always], **arguments))


def local(site, stored):
    """A UTC date of truth.json on the site's own clock."""
    zone = ZoneInfo(site.truth["site"]["timezone"])
    return (
        stored and f"{datetime.fromisoformat(stored).replace(tzinfo=UTC).astimezone(zone):%Y-%m-%d %H:%M:%S}"
    )


def pick(row, names):
    return {name: row[name] for name in names.split()}


def warning_codes(envelope):
    return [warning["code"] for warning in envelope["warnings"]]
