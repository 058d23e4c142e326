"""Site time in SQL. Orders keep UTC, and few database servers have time zone tables loaded."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any

from sqlalchemy import ColumnElement, case, literal
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from phpclaw_admin.sites.dates import date_text

_DAY = 86_400


class _Shifted(FunctionElement[Any]):
    """A moment plus a number of seconds."""

    inherit_cache = True


@compiles(_Shifted)
def _add_seconds(element: _Shifted, compiler: SQLCompiler, **options: Any) -> str:
    moment, seconds = (compiler.process(clause, **options) for clause in element.clauses)
    if compiler.dialect.name == "sqlite":
        return f"DATETIME({moment}, ({seconds}) || ' seconds')"
    return f"(CAST({moment} AS DATETIME) + INTERVAL ({seconds}) SECOND)"


class _Seconds(FunctionElement[Any]):
    inherit_cache = True


@compiles(_Seconds)
def _count_seconds(element: _Seconds, compiler: SQLCompiler, **options: Any) -> str:
    moment = compiler.process(element.clauses, **options)
    return f"STRFTIME('%s', {moment})" if compiler.dialect.name == "sqlite" else f"TO_SECONDS({moment})"


class _DayNumber(FunctionElement[Any]):
    inherit_cache = True


@compiles(_DayNumber)
def _count_days(element: _DayNumber, compiler: SQLCompiler, **options: Any) -> str:
    moment = compiler.process(element.clauses, **options)
    if compiler.dialect.name == "sqlite":
        return f"CAST(JULIANDAY({moment}) - 1721424.5 AS INTEGER)"
    return f"(TO_DAYS({moment}) - 365)"


def day_number(moment: ColumnElement[Any]) -> ColumnElement[Any]:
    """As `date.toordinal` counts."""
    return _DayNumber(moment)


def days_later(moment: ColumnElement[Any], days: int) -> ColumnElement[Any]:
    return _Shifted(moment, literal(days * _DAY))


def seconds_between(start: ColumnElement[Any], end: ColumnElement[Any]) -> ColumnElement[Any]:
    return _Seconds(end) - _Seconds(start)


def from_unix_time(seconds: ColumnElement[Any]) -> ColumnElement[Any]:
    """In UTC, whatever zone the connection has."""
    return _Shifted(literal("1970-01-01 00:00:00"), seconds)


def unix_time(utc: datetime) -> int:
    return int(utc.replace(tzinfo=UTC).timestamp())


def local_time(utc: ColumnElement[Any], zone: tzinfo, start: datetime, end: datetime) -> ColumnElement[Any]:
    """The site's clock, for a moment known to lie between the UTC times `start` and `end`."""
    earlier = [
        (utc < date_text(datetime.fromtimestamp(change, UTC)), _offset(zone, change - 1))
        for change in _clock_changes(zone, unix_time(start), unix_time(end))
    ]
    last = _offset(zone, unix_time(end))
    return _Shifted(utc, case(*earlier, else_=last) if earlier else literal(last))


def _clock_changes(zone: tzinfo, start: int, end: int) -> Iterator[int]:
    for day in range(start, end, _DAY):
        before, after = day, min(day + _DAY, end)
        if _offset(zone, before) == _offset(zone, after):
            continue
        while after - before > 1:
            middle = (before + after) // 2
            before, after = (
                (middle, after) if _offset(zone, middle) == _offset(zone, day) else (before, middle)
            )
        yield after


def _offset(zone: tzinfo, timestamp: int) -> int:
    return int((datetime.fromtimestamp(timestamp, zone).utcoffset() or timedelta()).total_seconds())
