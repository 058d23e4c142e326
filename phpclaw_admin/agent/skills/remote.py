"""Fetch skills from the addresses in the settings."""

import hashlib
import json
import logging
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass

from phpclaw_admin.agent.skills.formats import SkillError, parse_remote
from phpclaw_admin.agent.skills.skill import Skill
from phpclaw_admin.net.errors import NetError
from phpclaw_admin.providers.types import SharedState

logger = logging.getLogger(__name__)

DEADLINE_SECONDS = 8
MAX_BYTES = 512 * 1024
CACHE_SECONDS = 24 * 60 * 60
FAILURE_CACHE_SECONDS = 5 * 60
_PARALLEL_FETCHES = 8


@dataclass(frozen=True)
class RemoteStatus:
    url: str
    skills: tuple[Skill, ...] = ()
    #: Why nothing loaded.
    error: str | None = None


def load_remote(urls: Iterable[str], state: SharedState) -> tuple[list[Skill], list[RemoteStatus]]:
    """Every skill that loaded, and how each address fared. One that fails is logged and skipped."""
    known = {url: _cached(url, state) for url in urls}
    if missing := [url for url, status in known.items() if status is None]:
        # Only the fetching is threaded: `state` may be tied to the calling thread.
        with ThreadPoolExecutor(_PARALLEL_FETCHES) as pool:
            for status in pool.map(_fetch, missing):
                lifetime = FAILURE_CACHE_SECONDS if status.error else CACHE_SECONDS
                state.set(_key(status.url), json.dumps(asdict(status)), lifetime)
                known[status.url] = status
    statuses = list(filter(None, known.values()))
    return [skill for status in statuses for skill in status.skills], statuses


def _cached(url: str, state: SharedState) -> RemoteStatus | None:
    if (text := state.get(_key(url))) is None:
        return None
    stored = json.loads(text)
    skills = tuple(Skill(**skill | {"tags": tuple(skill["tags"])}) for skill in stored["skills"])
    return RemoteStatus(url, skills, stored["error"])


def _fetch(url: str) -> RemoteStatus:
    try:
        return RemoteStatus(url, tuple(parse_remote(_download(url), url)))
    except (NetError, SkillError) as error:
        logger.warning("A remote skill was skipped: %s", error)
        return RemoteStatus(url, error=str(error))


def _download(url: str) -> str:
    from phpclaw_admin.net.client import fetch  # Slow to import, and most commands never fetch.

    if not url.lower().startswith("https://"):
        raise SkillError("The address must start with https://.")
    reply = fetch("GET", url, deadline=DEADLINE_SECONDS, max_bytes=MAX_BYTES, public_only=True)
    if reply.status != 200:
        hint = " Redirects are not followed: use the final address." if 300 <= reply.status < 400 else ""
        raise SkillError(f"The server answered {reply.status}.{hint}")
    return reply.body.decode(errors="replace")


def _key(url: str) -> str:
    return f"skill:{hashlib.sha256(url.encode()).hexdigest()}"
