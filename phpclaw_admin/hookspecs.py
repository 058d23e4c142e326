"""The six extension hooks. Each returns what it adds; docs/extending.md describes the types."""

from collections.abc import Iterable, Mapping
from typing import Any

import pluggy

PROJECT = "phpclaw_admin"

hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


@hookspec
def phpclaw_extra_tools() -> Iterable[Any] | None:
    """Return `Tool` instances."""


@hookspec
def phpclaw_extra_guards() -> Iterable[Any] | None:
    """Return `Guard` instances."""


@hookspec
def phpclaw_extra_hooks() -> Iterable[Any] | None:
    """Return lifecycle `Listener` instances."""


@hookspec
def phpclaw_extra_skills() -> Iterable[Any] | None:
    """Return `Skill` instances."""


@hookspec
def phpclaw_extra_memory_drivers() -> Mapping[str, Any] | None:
    """Return a mapping of driver name to a factory that makes a `MemoryDriver`."""


@hookspec
def phpclaw_extra_providers() -> Iterable[Any] | None:
    """Return `ProviderDefinition` instances."""
