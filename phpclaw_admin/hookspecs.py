"""The six extension hooks. Each returns what it adds; docs/extending.md describes the types."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import pluggy

if TYPE_CHECKING:
    from phpclaw_admin.agent.stand_ins import StandIns
    from phpclaw_admin.caller import Caller
    from phpclaw_admin.core.config import Config
    from phpclaw_admin.providers.types import SharedState
    from phpclaw_admin.settings.in_force import Settings

PROJECT = "phpclaw_admin"

hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


class RunContext(NamedTuple):
    """For a hook that takes `run`: it is asked at each turn or lone call, and not only once."""

    caller: "Caller"
    settings: "Settings"
    config: "Config"
    state: "SharedState"
    stores_messages: bool
    #: Gives what hides people's details from a third party, or None if that is switched off.
    stand_ins: "Callable[[], StandIns | None]"


@hookspec
def phpclaw_extra_tools() -> Iterable[Any] | None:
    """Return `Tool` instances."""


@hookspec
def phpclaw_extra_guards(run: RunContext) -> Iterable[Any] | None:
    """Return `Guard` instances."""


@hookspec
def phpclaw_extra_hooks(run: RunContext) -> Iterable[Any] | None:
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
