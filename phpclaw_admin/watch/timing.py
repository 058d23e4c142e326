"""When a job is due. Moments here carry their time zone."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Protocol
from zoneinfo import ZoneInfo, available_timezones

from phpclaw_admin.errors import InvalidError

_GOLDEN_RATIO = 0.618033988749895


class Timing(Protocol):
    """Its `repr` tells it from every other."""

    def first(self, now: datetime) -> datetime: ...

    def after(self, moment: datetime) -> datetime: ...


@dataclass(frozen=True)
class Every:
    """At once, and then at a fixed place in each interval."""

    seconds: int
    #: Jobs that are numbered in sequence lie evenly over the interval, however many there are.
    number: int = 0

    def first(self, now: datetime) -> datetime:
        return now

    def after(self, moment: datetime) -> datetime:
        offset = round(self.number * _GOLDEN_RATIO % 1 * self.seconds)
        intervals = (moment.timestamp() - offset) // self.seconds + 1
        return datetime.fromtimestamp(intervals * self.seconds + offset, UTC)


@dataclass(frozen=True)
class Cron:
    """By a zone's clocks. A time that they skip falls due as they jump, and one that they repeat, once."""

    expression: str
    zone: str
    #: Naive UTC. Nothing before it is owed.
    since: datetime | None = None

    @classmethod
    def checked(cls, expression: str, zone: str) -> "Cron":
        from cronsim import CronSimError

        zones = {name.lower(): name for name in available_timezones()}
        if (known := zones.get("_".join(zone.lower().split()))) is None:
            raise InvalidError(f"There is no time zone {zone[:60]!r}. Use one such as Europe/Berlin.", "zone")
        cron = cls(" ".join(expression.split()), known)
        try:
            if len(expression.split()) != 5:
                raise CronSimError("It needs five fields")
            cron.after(datetime.now(UTC))
        except (CronSimError, StopIteration) as error:
            cause = str(error) or "It never falls due"
            raise InvalidError(f"The schedule {expression[:60]!r} is wrong. {cause}.", "cron") from None
        return cron

    def first(self, now: datetime) -> datetime:
        return self.after(self.since.replace(tzinfo=UTC) if self.since else now)

    def after(self, moment: datetime) -> datetime:
        from cronsim import CronSim

        times = (
            each.astimezone(UTC) for each in CronSim(self.expression, moment.astimezone(ZoneInfo(self.zone)))
        )
        # In the second pass of a repeated hour, cronsim still offers the times of the first.
        return next(each for each in times if each > moment)
