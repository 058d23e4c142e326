"""Everything that the six hooks supply. A broken extension is named and skipped."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cached_property, partial
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import pluggy

from phpclaw_admin import cloud, hookspecs
from phpclaw_admin.caller import TOOL_GROUPS
from phpclaw_admin.core import builtins, validation
from phpclaw_admin.core.config import Config
from phpclaw_admin.core.configured import RATE_LIMIT_GUARD, Configured
from phpclaw_admin.errors import refuse_unknown
from phpclaw_admin.providers.types import ProviderDefinition
from phpclaw_admin.tools.base import Tool

if TYPE_CHECKING:
    from phpclaw_admin.agent.guards import Guard
    from phpclaw_admin.agent.lifecycle import Listener
    from phpclaw_admin.agent.skills import Skill

logger = logging.getLogger(__name__)

T = TypeVar("T")
_BUILT_IN, _CONFIGURED, _CLOUD = _BUNDLED = "built-in", "config.toml", "phpClaw Cloud"
_KINDS = ("tools", "guards", "listeners", "skills", "memory_drivers", "providers")


class Registry:
    """Each kind is loaded on first use. Of two parts with one name the first stays: built-ins lead."""

    def __init__(self, config: Config, folder: Path) -> None:
        self._problems: list[str] = []
        self._plugins = pluggy.PluginManager(hookspecs.PROJECT)
        self._plugins.add_hookspecs(hookspecs)
        self._plugins.register(builtins, _BUILT_IN)
        self._plugins.register(Configured(config, folder, partial(self._report, _CONFIGURED)), _CONFIGURED)
        self._plugins.register(cloud, _CLOUD)
        for point in sorted(entry_points(group=hookspecs.PROJECT), key=lambda point: point.name):
            self._load(point)

    @property
    def extensions(self) -> list[str]:
        return [name for name, _ in self._plugins.list_name_plugin() if name not in _BUNDLED]

    @property
    def problems(self) -> list[str]:
        """A line for each extension or part that was skipped."""
        for kind in _KINDS:
            getattr(self, kind)
        return list(self._problems)

    @cached_property
    def tools(self) -> list[Tool]:
        return list(self._merged("tools", validation.tools, reserved=["load_skill", "load_tool"]).values())

    @cached_property
    def guards(self) -> "list[Guard]":
        return list(self._merged("guards", validation.guards, reserved=[RATE_LIMIT_GUARD]).values())

    @cached_property
    def listeners(self) -> "list[Listener]":
        return [listener for _, listener in self._supplied("hooks", validation.listeners)]

    def guards_for(self, run: hookspecs.RunContext) -> "list[Guard]":
        return [*self.guards, *(guard for _, (_, guard) in self._supplied("guards", validation.guards, run))]

    def listeners_for(self, run: hookspecs.RunContext) -> "list[Listener]":
        return [*self.listeners, *(each for _, each in self._supplied("hooks", validation.listeners, run))]

    @cached_property
    def skills(self) -> "list[Skill]":
        return list(self._merged("skills", validation.skills).values())

    @cached_property
    def memory_drivers(self) -> Mapping[str, Callable[[], Any]]:
        return self._merged("memory_drivers", validation.memory_drivers)

    @cached_property
    def providers(self) -> Mapping[str, ProviderDefinition]:
        return self._merged("providers", validation.providers)

    def tool_names(self, *, groups: bool) -> set[str]:
        """What may stand in a list of tools; with `groups`, also each `group:NAME`."""
        known = {*TOOL_GROUPS, *(group for tool in self.tools for group in tool.groups)}
        return _names((tool.name for tool in self.tools), known if groups else ())

    def check_tool_names(self, names: Collection[str], where: str, *, groups: bool = True) -> None:
        """Raises `InvalidError`. Tools are loaded only for a name that is not built in, as that is slow."""
        if names and not _names(builtins.tool_names(), TOOL_GROUPS if groups else ()).issuperset(names):
            refuse_unknown(names, self.tool_names(groups=groups), where)

    def _load(self, point: EntryPoint) -> None:
        if self._plugins.has_plugin(point.name):
            self._report(point.name, f"another extension has that name, so {point.value} was skipped")
            return
        try:
            self._plugins.register(point.load(), point.name)
            self._plugins.check_pending()
        except (Exception, SystemExit) as error:
            self._plugins.unregister(name=point.name)
            self._report(point.name, f"it failed to load and was skipped: {_describe(error)}")

    def _merged(
        self, kind: str, read: Callable[[Any], Iterable[tuple[str, T]]], reserved: Collection[str] = ()
    ) -> dict[str, T]:
        merged: dict[str, T] = {}
        for extension, (name, part) in self._supplied(kind, read):
            if name in merged or name in reserved:
                self._report(extension, f"the name {name} is taken, so that one of its {kind} was skipped")
            else:
                merged[name] = part
        return merged

    def _supplied(
        self, kind: str, read: Callable[[Any], Iterable[T]], *run: hookspecs.RunContext
    ) -> Iterator[tuple[str, T]]:
        """Calls each extension by itself, since pluggy would stop at the first that raises."""
        hook = getattr(self._plugins.hook, f"phpclaw_extra_{kind}")
        for supplier in sorted(hook.get_hookimpls(), key=lambda each: each.plugin_name != _BUILT_IN):
            if len(supplier.argnames) != len(run):
                continue
            try:
                returned = supplier.function(*run)
                supplied = [] if returned is None else list(read(returned))
            except (Exception, SystemExit) as error:
                if supplier.plugin_name == _BUILT_IN:
                    raise
                self._report(supplier.plugin_name, f"{hook.name} failed and was skipped: {_describe(error)}")
            else:
                yield from ((supplier.plugin_name, part) for part in supplied)

    def _report(self, extension: str, problem: str) -> None:
        if (line := f"Extension {extension}: {problem}") not in self._problems:
            self._problems.append(line)
            logger.warning("%s", line)


def _names(tools: Iterable[str], groups: Iterable[str]) -> set[str]:
    return {"load_skill", *tools, *(f"group:{group}" for group in groups)}


def _describe(error: BaseException) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())[:300]
