"""Upkeep that a running server does by itself."""

import logging

from phpclaw_admin.settings.in_force import settings_for
from phpclaw_admin.store.retention import prune

logger = logging.getLogger(__name__)


def retention_days() -> int:
    return int(settings_for()["retention_days"])


def apply_retention() -> None:
    if deleted := prune(retention_days()):
        logger.info("Old conversations were deleted", extra={"count": deleted})
