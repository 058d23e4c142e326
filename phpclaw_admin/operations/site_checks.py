"""Check sites now because someone asked, without keeping their request waiting."""

import logging
import threading
from collections.abc import Iterable

from flask import current_app
from flask.ctx import AppContext

from phpclaw_admin.store.site_history import claim_check, release_check
from phpclaw_admin.watch.checks import check_site

logger = logging.getLogger(__name__)

#: If the worker is killed, its sites count as being checked for this long.
_CLAIM_SECONDS = 180
#: Fewer than the store's pool has connections, so that pages are still served.
_AT_ONCE = threading.BoundedSemaphore(8)


def start_checks(site_ids: Iterable[int]) -> None:
    """A site that is being checked already is left to that check."""
    for site_id in [site_id for site_id in site_ids if claim_check(site_id, _CLAIM_SECONDS)]:
        work = (current_app.app_context(), site_id)
        threading.Thread(target=_check, args=work, name=f"check-{site_id}", daemon=True).start()


def _check(context: AppContext, site_id: int) -> None:
    with _AT_ONCE, context:
        try:
            check_site(site_id)
        except Exception:
            logger.exception("The check of a site failed", extra={"site_id": site_id})
        finally:
            release_check(site_id)
