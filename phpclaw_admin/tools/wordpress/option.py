"""wp_option: a site's settings, without the credentials kept among them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import ColumnElement, LargeBinary, cast, func, select

from phpclaw_admin.sites.expressions import contains
from phpclaw_admin.sites.phpvalues import DamagedValueError, TooLargeError, is_serialized, maybe_unserialize
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.secrets import WITHHELD
from phpclaw_admin.sites.secrets.places import Place, Places
from phpclaw_admin.sites.secrets.rows import shown_option
from phpclaw_admin.sites.secrets.text import cut_tokens
from phpclaw_admin.sites.wordpress_tables import options
from phpclaw_admin.tools import listing
from phpclaw_admin.tools import results as t
from phpclaw_admin.tools.base import Example, ToolContext, Window
from phpclaw_admin.tools.listing import PAGE_ROWS, Row, offset_meta
from phpclaw_admin.tools.params import Arguments, Flag, TextList
from phpclaw_admin.tools.results import N_, JsonObject, Result, Shape, ToolError, to_json
from phpclaw_admin.tools.sitetool import AGGREGATE, SCHEMA, SiteTool, warn_ignored
from phpclaw_admin.tools.sorting import in_order
from phpclaw_admin.tools.wordpress.stored import json_safe

_BLOCKED_NAMES = ["phpclaw_settings", "mailserver_pass"]
_BLOCKED_PARTS = [
    *("password", "passwd", "secret", "auth_key", "auth_salt", "nonce_key", "nonce_salt", "logged_in_key"),
    *("logged_in_salt", "api_key", "private_key", "token", "credential"),
]
_BLOCKED = {"blocked_exact": _BLOCKED_NAMES, "blocked_substrings": _BLOCKED_PARTS}
_MAX_VALUE_BYTES = 500
_PHP_TYPES = {"a": "array", "b": "boolean", "i": "integer", "d": "double", "N": "NULL", "s": "string"}
#: "yes" until WordPress 6.6, which added the other three.
_IS_AUTOLOADED = options.c.autoload.in_(("yes", "on", "auto-on", "auto"))
_NAME, _VALUE = options.c.option_name, options.c.option_value
_OPTIONS = t.table(
    {
        "option_name": t.TEXT(N_("Option")),
        "value": t.TEXT,
        "value_size": t.BYTES(N_("Size")),
        "damaged": t.FLAG(good="down"),
        "too_large": t.FLAG(good="down"),
    }
    | dict.fromkeys(("found", "autoload"), t.FLAG),
    by="option_name",
)


@dataclass(frozen=True)
class OptionSizes:
    count: int
    size_bytes: int


def autoloaded_sizes(db: SiteReader) -> OptionSizes:
    """Of the options that WordPress loads on every request."""
    return _sizes(db, _IS_AUTOLOADED)


def largest_autoloaded(db: SiteReader, count: int) -> list[JsonObject]:
    size = _size(db).label("value_size")
    rows = db.rows(select(_NAME, size).where(_IS_AUTOLOADED).order_by(size.desc(), _NAME).limit(count))
    shown = (row for row in rows if not _is_blocked(row["option_name"], Places(db.spec)))
    return [{**row, "option_name": _shown_name(row["option_name"], db)} for row in shown]


class WpOption(SiteTool):
    name = "wp_option"
    title = N_("Site options")
    description = (
        "Read WordPress settings (options) by name, or search their names. "
        "Common ones: blogname, blogdescription, home, admin_email, timezone_string, stylesheet (the theme)."
    )
    kind = "wordpress"
    groups = ("admin",)
    keywords = (
        *("option", "setting", "configured", "configuration", "site called", "site name", "site title"),
        *("tagline", "site address", "url", "admin email", "time zone", "timezone", "theme", "language"),
        *("permalink structure", "front page", "homepage", "autoload", "transient", "search engines"),
    )
    examples = (
        Example("What is this site called?", {"option_name": ["blogname", "blogdescription", "home"]}),
        Example("Which theme is active?", {"option_name": ["stylesheet", "template"]}),
        Example("How big are the autoloaded options?", {"aggregate": True, "autoload_only": True}),
    )
    params = (
        TextList("option_name", "Exact names.", max_items=50, max_length=191),
        listing.search_param("Part of a name."),
        Flag("include_values", "With search.", default=False),
        Flag("autoload_only", default=False),
        *listing.offset_params(50, 200),
        AGGREGATE,
        SCHEMA,
    )
    schema_facts = {
        "modes": ["schema", "aggregate", "lookup", "query"],
        "filters": ["option_name", "search", "autoload_only"],
        "pagination": {"type": "offset"},
        "limits": {"default_limit": 50, "maximum_limit": 200, "maximum_value_bytes": _MAX_VALUE_BYTES},
        **_BLOCKED,
    }
    rows_key = "options"
    fields = {
        **dict.fromkeys(("total_count", "autoloaded_count"), t.COUNT),
        "total_size_bytes": t.BYTES(N_("Total size")),
        "autoloaded_size_bytes": t.BYTES(N_("Autoloaded size")),
        "largest_autoloaded": _OPTIONS(measure="value_size"),
    }

    def shape_of(self, result: Result) -> Shape:
        listed = _OPTIONS(total=result.meta.get("total"), offset=result.meta.get("offset", 0))
        return replace(super().shape_of(result), fields={"options": listed, **self.fields})

    def is_pageable(self, arguments: Arguments) -> bool:
        return bool(arguments["search"]) and not (arguments["aggregate"] or arguments["schema"])

    def pages(self, arguments: Arguments, context: ToolContext, window: Window) -> Iterator[Result]:
        def part(offset: int) -> Result:
            arguments.update(limit=PAGE_ROWS, offset=offset)
            return self.run(arguments, context)

        first = part(0)
        parts = [first, *map(part, range(PAGE_ROWS, first.meta["total"], PAGE_ROWS))]
        found = [row for each in parts for row in each.data["options"]]
        rows = list(in_order(found, lambda row: row.get(window.sort), window.descending))
        end = min(window.offset + window.limit, len(rows))
        for at in range(window.offset, max(end, window.offset + 1), PAGE_ROWS):
            page = rows[at : min(at + PAGE_ROWS, end)]
            meta = {
                "total": len(rows),
                "count": len(page),
                **offset_meta(PAGE_ROWS, at, len(page), len(rows)),
            }
            yield Result({"options": page}, first.meta | meta, list(first.warnings))

    def read(self, arguments: Arguments, context: ToolContext) -> Result:
        if arguments["aggregate"]:
            return _aggregate(arguments, context.db)
        if arguments["option_name"] and arguments["search"]:
            raise ToolError("CONFLICTING_MODES", "Send option_name or search, not both.")
        if arguments["option_name"]:
            result = _look_up(arguments["option_name"], context)
        elif arguments["search"]:
            result = _search(arguments, context)
        else:
            raise ToolError("INVALID_ARGUMENT", "Send option_name, such as blogname, or search.")
        result.warn(
            "VALUE_SCRUBBING_IS_PARTIAL", "Of plugins' options only numbers, flags and short words show."
        )
        if damaged := [row["option_name"] for row in result.data["options"] if row.get("damaged")]:
            result.warn("DAMAGED_VALUE", f"Damaged serialized text, withheld: {', '.join(damaged)}.")
        if large := [row["option_name"] for row in result.data["options"] if row.get("too_large")]:
            result.warn("VALUE_TOO_LARGE", f"Too large to read, so withheld: {', '.join(large)}.")
        return result


def _look_up(names: Sequence[str], context: ToolContext) -> Result:
    if blocked := [name for name in names if _is_blocked(name, Places(context.site.spec))]:
        raise ToolError(
            "BLOCKED_OPTION", f"{', '.join(blocked)} is never returned. Leave it out.", **_BLOCKED
        )
    # The database also matches look-alike letters, so only rows of the very name asked for are used.
    found = context.db.rows(select(_NAME, _VALUE).where(_NAME.in_(names)))
    stored = {row["option_name"].lower(): row for row in found}
    rows = [
        {"option_name": name, **(_shown(row, context) if row else {"value": ""}), "found": row is not None}
        for name, row in ((name, stored.get(name.lower())) for name in names)
    ]
    return Result({"options": rows}, {"mode": "lookup", "count": len(rows), "requested": len(names)})


def _search(arguments: Arguments, context: ToolContext) -> Result:
    db, limit, offset = context.db, arguments["limit"], arguments["offset"]
    names = _names_holding(arguments["search"], db, autoloaded=arguments["autoload_only"])
    page = names[offset : offset + limit]
    value = _VALUE if arguments["include_values"] else func.substr(_VALUE, 1, 40).label("option_value")
    facts = select(_NAME, value, _size(db).label("value_size"), _IS_AUTOLOADED.label("is_autoloaded"))
    places = Places(db.spec)
    blocked = [name for name in page if _is_blocked(name, places)]
    rows = [
        {
            "option_name": _shown_name(row["option_name"], db),
            "value_type": _php_type(row["option_value"]),
            "value_size": row["value_size"],
            "autoload": bool(row["is_autoloaded"]),
            **(_shown(row, context) if arguments["include_values"] else {}),
        }
        for row in db.rows(facts.where(_NAME.in_(page)).order_by(_NAME))
        if row["option_name"] not in blocked
    ]
    meta = {
        "mode": "query",
        "total": len(names),
        "count": len(rows),
        **offset_meta(limit, offset, len(page), len(names)),
    }
    result = Result({"options": rows}, meta | {"autoload_filter": arguments["autoload_only"]})
    if blocked:
        db.masked.update(f"option {cut_tokens(name)}" for name in blocked)
        result.warn("BLOCKED_OPTION", f"{len(blocked)} of the matches hold credentials and were left out.")
    return result


def _names_holding(text: str, db: SiteReader, *, autoloaded: bool) -> list[str]:
    """A match inside a token is no match, or a search could spell the token out."""
    matching = select(_NAME).where(contains(_NAME, text), *([_IS_AUTOLOADED] if autoloaded else []))
    names = (row["option_name"] for row in db.rows(matching.order_by(_NAME)))
    return [name for name in names if (shown := cut_tokens(name)) == name or text.lower() in shown.lower()]


def _shown_name(name: str, db: SiteReader) -> str:
    """Plugins keep sign-in links and sessions in transients that are named after their token."""
    if (shown := cut_tokens(name)) != name:
        db.masked.add("options' names")
    return shown


def _aggregate(arguments: Arguments, db: SiteReader) -> Result:
    autoloaded = autoloaded_sizes(db)
    counted = autoloaded if arguments["autoload_only"] else _sizes(db)
    data = {
        "total_count": counted.count,
        "autoloaded_count": autoloaded.count,
        "total_size_bytes": counted.size_bytes,
        "autoloaded_size_bytes": autoloaded.size_bytes,
        "largest_autoloaded": largest_autoloaded(db, 5),
    }
    result = Result(data, {"mode": "aggregate", "autoload_filter": arguments["autoload_only"]})
    warn_ignored(result, arguments, ("option_name", "search", "limit", "offset"))
    return result


def _sizes(db: SiteReader, *conditions: ColumnElement[bool]) -> OptionSizes:
    [row] = db.rows(select(func.count().label("found"), func.sum(_size(db)).label("size")).where(*conditions))
    return OptionSizes(row["found"], int(row["size"] or 0))


def _size(db: SiteReader) -> ColumnElement[int]:
    # SQLite measures text in characters.
    return func.length(cast(_VALUE, LargeBinary) if db.dialect == "sqlite" else _VALUE)


def _is_blocked(name: str, places: Places) -> bool:
    if places.option(name) is Place.CONTENT:
        return False
    return name.lower() in _BLOCKED_NAMES or any(part in name.lower() for part in _BLOCKED_PARTS)


def _php_type(stored: str) -> str:
    return _PHP_TYPES.get(stored.lstrip()[0], "object") if is_serialized(stored) else "string"


def _shown(row: Row, context: ToolContext) -> JsonObject:
    shown = _whole_value(row, context)
    if WITHHELD in (text := shown["value"]):
        context.db.masked.add(f"option {cut_tokens(row['option_name'])}")
    # Cut last, or half a secret would no longer be recognised.
    if len(text.encode()) > _MAX_VALUE_BYTES:
        text = text.encode()[:_MAX_VALUE_BYTES].decode(errors="ignore") + "...[truncated]"
    return shown | {"value": text}


def _whole_value(row: Row, context: ToolContext) -> JsonObject:
    name, encoding, places = row["option_name"], context.db.encoding, Places(context.site.spec)
    if places.option(name) is Place.SECRET:
        return {"value": WITHHELD}
    try:
        decoded = maybe_unserialize(row["option_value"], encoding)
    except TooLargeError:
        return {"value": WITHHELD, "too_large": True}
    except DamagedValueError:
        return {"value": WITHHELD, "damaged": True}
    return {"value": context.site.scrub(_as_text(shown_option(places, name, decoded, encoding)))}


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else to_json(json_safe(value))
