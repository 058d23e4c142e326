"""Deleting what has grown too old."""

import logging
from datetime import timedelta

from phpclaw_admin.settings.in_force import settings_for
from phpclaw_admin.store.columns import utc_now
from phpclaw_admin.store.retention import prune
from phpclaw_admin.store.site_history import prune_history
from phpclaw_admin.watch.jobs import chore
from phpclaw_admin.watch.outbox import prune_deliveries

logger = logging.getLogger(__name__)


def retention_days() -> int:
    return int(settings_for()["retention_days"])


def prune_watching() -> None:
    cutoff = utc_now() - timedelta(days=settings_for()["history_days"])
    prune_history(cutoff)
    prune_deliveries(cutoff)


def apply_retention() -> None:
    prune_watching()
    if deleted := prune(retention_days()):
        logger.info("Old conversations were deleted", extra={"count": deleted})


JOB = chore("upkeep", apply_retention)
