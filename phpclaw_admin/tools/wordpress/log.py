"""read_log: the end of WordPress's debug log."""

from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, islice

from phpclaw_admin.caller import READ_PERSONAL_DATA, READ_UNPUBLISHED
from phpclaw_admin.sites.secrets import WITHHELD
from phpclaw_admin.sites.site import Site
from phpclaw_admin.tools import results as t
from phpclaw_admin.tools.base import Example, ToolContext
from phpclaw_admin.tools.listing import search_param
from phpclaw_admin.tools.params import Arguments, Choice, Integer
from phpclaw_admin.tools.results import N_, JsonObject, Result, ToolError, to_json
from phpclaw_admin.tools.sitetool import AGGREGATE, SCHEMA, SiteTool, warn_ignored, warn_untrusted
from phpclaw_admin.tools.wordpress.logfile import LogReader, lines_in, open_log, scrubbed, stamp_of
from phpclaw_admin.tools.wordpress.text import ELLIPSIS, human_size

_LEVELS = ["error", "warning", "fatal", "notice", "deprecated", "parse"]
#: A line counts under the first of these that it holds.
_COUNTING_ORDER = ("fatal", "error", "warning", "deprecated", "parse", "notice")
_MAX_BYTES = 8192
_MAX_LINE_BYTES = 8000


def _newest_matches(log: LogReader, words: list[str], site: Site) -> Iterator[str]:
    def holds_all(text: str) -> bool:
        lowered = text.lower()
        return all(word in lowered for word in words)

    for block in filter(holds_all, log.blocks()):
        for line in filter(holds_all, reversed(lines_in(block))):
            # A match inside a secret is no match, or a search could spell the secret out.
            if holds_all(shown := scrubbed(line, site)):
                yield _shortened(shown)


def _shortened(line: str) -> str:
    encoded = line.encode()
    return (
        line
        if len(encoded) <= _MAX_LINE_BYTES
        else encoded[:_MAX_LINE_BYTES].decode(errors="ignore") + ELLIPSIS
    )


def _tail(log: LogReader, arguments: Arguments, site: Site) -> Result:
    filters = {"level": arguments["level"], "search": arguments["search"]}
    words = [word.lower() for word in filters.values() if word]
    matches = list(islice(_newest_matches(log, words, site), arguments["lines"]))[::-1]
    sizes = accumulate(len(line.encode()) + 1 for line in matches)
    lines = [line for line, size in zip(matches, sizes, strict=True) if size <= _MAX_BYTES]
    truncated = len(lines) < len(matches)
    meta = {
        "mode": "query",
        "count": len(lines),
        "matched": len(matches),
        "requested_lines": arguments["lines"],
    }
    result = Result({"lines": lines}, meta | {"truncated": truncated, "filters": filters})
    if truncated:
        lost = len(matches) - len(lines)
        result.warn(
            "OUTPUT_TRUNCATED", f"The newest {lost} lines did not fit. To see them, send lines={lost}."
        )
    # Visitors can put words in a log, through an address or a form.
    warn_untrusted(result, ["lines"] if lines else [])
    return result


def _summary(log: LogReader, site: Site) -> Result:
    counts: Counter[str] = Counter()
    total, last_error = 0, None
    for block in log.blocks():
        lowered = block.lower()
        uncounted = lines_in(lowered)
        total += len(uncounted)
        for level in (level for level in _COUNTING_ORDER if level in lowered):
            others = [line for line in uncounted if level not in line]
            counts[level] += len(uncounted) - len(others)
            uncounted = others
        if last_error is None and counts["fatal"] + counts["error"]:
            last_error = next(filter(_is_error, reversed(lines_in(block))))
    data = {
        "total_lines": total,
        **{f"{level}_count": counts[level] for level in _LEVELS},
        "last_error": last_error and _shortened(scrubbed(last_error, site)),
        "last_error_timestamp": last_error and stamp_of(last_error),
    }
    return Result(data | _size_facts(log.size), {"mode": "aggregate"})


def _is_error(line: str) -> bool:
    return "fatal" in line.lower() or "error" in line.lower()


def _size_facts(size: int) -> JsonObject:
    return {"size_bytes": size, "size_human": human_size(size)}


class ReadLog(SiteTool):
    name = "read_log"
    title = N_("Error log")
    description = "Read or search the newest lines of the WordPress debug log of PHP errors."
    kind = "wordpress"
    requires = (READ_UNPUBLISHED, READ_PERSONAL_DATA)
    keywords = (
        *("log", "error log", "debug", "error", "fatal", "warning", "notice", "deprecated", "exception"),
        *("crash", "broken", "white screen", "critical error", "500", "stack trace", "php"),
    )
    examples = (
        Example("What is in the error log right now?", {"lines": 20}, needs_folder=True),
        Example("Have there been any fatal errors?", {"level": "fatal", "lines": 10}, needs_folder=True),
        Example("How many errors and warnings are in the log?", {"aggregate": True}, needs_folder=True),
    )
    params = (
        Integer("lines", default=50, minimum=1, maximum=200, error="INVALID_LINES"),
        search_param("Text that a line must hold."),
        Choice("level", values=_LEVELS, error="INVALID_LEVEL", error_key="valid_levels"),
        AGGREGATE,
        SCHEMA,
    )
    schema_facts = {
        "levels": _LEVELS,
        "filters": ["search", "level"],
        "limits": {"default_lines": 50, "maximum_lines": 200, "maximum_output_bytes": _MAX_BYTES},
    }
    fields = {
        **dict.fromkeys(("total_lines", *(f"{level}_count" for level in _LEVELS)), t.COUNT),
        "size_bytes": t.BYTES(N_("Size")),
        **dict.fromkeys(("lines", "last_error"), t.LISTING),
        **dict.fromkeys(("size_human", "last_error_timestamp"), t.HIDDEN),
    }

    def describe(self, arguments: Arguments, context: ToolContext) -> JsonObject:
        path, readable = context.site.debug_log, open_log(context)
        return super().describe(arguments, context) | {
            "path": path and str(path),
            "exists": bool(readable or (path and path.exists())),
            "readable": readable is not None,
            **_size_facts(readable.size if readable else 0),
        }

    def read(self, arguments: Arguments, context: ToolContext) -> Result:
        site = context.site
        log = open_log(context)
        if log is None:
            raise ToolError("LOG_UNAVAILABLE", _why_unavailable(site))
        try:
            result = _summary(log, site) if arguments["aggregate"] else _tail(log, arguments, site)
        except OSError as error:
            raise ToolError(
                "LOG_UNAVAILABLE", f"The debug log could not be read: {error.strerror}."
            ) from error
        if arguments["aggregate"]:
            warn_ignored(result, arguments, ("lines", "search", "level"))
        is_searched = arguments["search"] and not arguments["aggregate"]
        if is_searched or WITHHELD in to_json(result.data):
            result.warn(
                "HIDDEN_DATA",
                "In the debug log, arguments, quoted text and dumped values are withheld and not searched.",
            )
        if log.gave_up:
            result.warn("SCAN_TRUNCATED", "The log is long, so only its newer part was read.")
        return result


def _why_unavailable(site: Site) -> str:
    if site.folder is None and not site.spec.connector_url:
        return "The log is a file, and this site was added without its folder."
    if site.folder and site.debug_log is None:
        return "The site's log is not a log file inside the site's folder, so it is not read."
    return (
        "The debug log is missing or unreadable. WordPress writes it when WP_DEBUG and WP_DEBUG_LOG are on."
    )
