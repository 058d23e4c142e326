"""The regular check of each site: read it, store what was found, and let its alerts tell."""

import time
from collections.abc import Mapping
from datetime import datetime

from sqlalchemy import func, select

from phpclaw_admin.settings.in_force import Settings, settings_for
from phpclaw_admin.settings.saved import read_site_layers
from phpclaw_admin.store.database import db
from phpclaw_admin.store.models import SiteRecord
from phpclaw_admin.store.site_history import SiteReading, find_reading
from phpclaw_admin.store.watch_models import Job
from phpclaw_admin.watch.findings import Reading
from phpclaw_admin.watch.jobs import JobKind
from phpclaw_admin.watch.readings import read_site
from phpclaw_admin.watch.telling import alerts_for, tell
from phpclaw_admin.watch.timing import Every, Timing

_SECOND_LOOK_SECONDS = 2.0


def watched_sites() -> dict[int, Settings]:
    """By id."""
    shared, layers = settings_for(), read_site_layers()
    sites = db.session.execute(select(SiteRecord.id, SiteRecord.name)).all()
    settings = {number: shared.with_layer(layers.get(name, {})) for number, name in sites}
    return {number: each for number, each in settings.items() if each["watch"]}


def check_site(site_id: int) -> Reading | None:
    """Call it in an app context. None if the site has been removed."""
    alerts = alerts_for(site_id) if site_id in watched_sites() else []
    was_failing = bool((row := find_reading(site_id)) and row.error)
    reading = read_site(site_id)
    if alerts and reading and reading.error and not was_failing:
        # One lost connection is not worth waking anyone for.
        time.sleep(_SECOND_LOOK_SECONDS)
        reading = read_site(site_id)
    failures = []
    for alert_id in alerts:
        try:
            tell(alert_id, site_id)
        except Exception as error:
            db.session.rollback()
            failures.append(error)
    db.session.commit()
    if failures:
        raise failures[0]
    return reading


def are_stalled(watched: Mapping[int, Settings]) -> bool:
    """Whether no check has run for twice as long as it should, as when nothing runs the jobs."""
    last = db.session.scalar(select(func.max(Job.ran_at)).where(Job.kind == JOB.name)) or 0
    return any(time.time() - last > 2 * 60 * max(each["watch_minutes"], 60) for each in watched.values())


def sites_not_answering(since: datetime) -> list[tuple[str, str]]:
    """Each one's name and error, of the sites that were checked since then."""
    failed = (
        select(SiteRecord.name, SiteReading.error).join(SiteReading).where(SiteReading.error.is_not(None))
    )
    rows = db.session.execute(failed.where(SiteReading.checked_at >= since).order_by(SiteRecord.name))
    return [(name, str(error)) for name, error in rows]


def _plans() -> dict[str, Timing]:
    return {
        str(number): Every(each["watch_minutes"] * 60, number) for number, each in watched_sites().items()
    }


JOB = JobKind("check", _plans, lambda key, due: check_site(int(key)), at_once=3, runs_early=True)
