"""Dates as the drivers hand them over: objects, text, or MySQL's zero date."""

from datetime import UTC, datetime, tzinfo


def as_datetime(value: object) -> datetime | None:
    """A naive datetime, or None for NULL, a zero date or anything else that is no date."""
    if isinstance(value, datetime):
        return value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
    try:
        return as_datetime(datetime.fromisoformat(str(value)))
    except ValueError:
        return None


def date_text(value: object) -> str | None:
    """`YYYY-MM-DD HH:MM:SS`: the form in results, and the one every dialect can compare."""
    moment = as_datetime(value)
    return moment.isoformat(" ", "seconds") if moment else None


def utc_to_local(value: object, zone: tzinfo) -> datetime | None:
    moment = as_datetime(value)
    return moment.replace(tzinfo=UTC).astimezone(zone).replace(tzinfo=None) if moment else None


def local_to_utc(moment: datetime, zone: tzinfo) -> datetime:
    return moment.replace(tzinfo=zone).astimezone(UTC).replace(tzinfo=None)
