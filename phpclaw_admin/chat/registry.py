"""Everything that the six hooks supply. A broken extension is named and skipped."""

import logging
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, partial
from importlib.metadata import entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import pluggy

from phpclaw_admin import hookspecs
from phpclaw_admin.chat import builtins
from phpclaw_admin.chat.config import Config
from phpclaw_admin.chat.configured import Configured
from phpclaw_admin.providers.types import ProviderDefinition
from phpclaw_admin.tools.base import Tool

if TYPE_CHECKING:
    from phpclaw_admin.agent.guards import Guard
    from phpclaw_admin.agent.lifecycle import Listener
    from phpclaw_admin.agent.skills import Skill

logger = logging.getLogger(__name__)

T = TypeVar("T")
_BUILT_IN, _CONFIGURED = "built-in", "config.toml"
_KINDS = ("tools", "guards", "listeners", "skills", "memory_drivers", "providers")


class Registry:
    """Each kind is loaded on first use. Of two parts with one name the first stays: built-ins lead."""

    def __init__(self, config: Config, folder: Path) -> None:
        self._problems: list[str] = []
        self._plugins = pluggy.PluginManager(hookspecs.PROJECT)
        self._plugins.add_hookspecs(hookspecs)
        self._plugins.register(builtins, _BUILT_IN)
        self._plugins.register(Configured(config, folder, partial(self._report, _CONFIGURED)), _CONFIGURED)
        for point in sorted(entry_points(group=hookspecs.PROJECT), key=lambda point: point.name):
            try:
                self._plugins.register(point.load(), point.name)
            except (Exception, SystemExit) as error:
                self._plugins.set_blocked(point.name)
                self._report(point.name, f"it failed to load and was skipped: {_describe(error)}")

    @property
    def extensions(self) -> list[str]:
        loaded = (name for name, plugin in self._plugins.list_name_plugin() if plugin)
        return [name for name in loaded if name not in (_BUILT_IN, _CONFIGURED)]

    @property
    def problems(self) -> list[str]:
        """A line for each extension or part that was skipped."""
        for kind in _KINDS:
            getattr(self, kind)
        return list(self._problems)

    @cached_property
    def tools(self) -> list[Tool]:
        return list(self._by_name("tools", Tool, lambda tool: tool.name).values())

    @cached_property
    def guards(self) -> "list[Guard]":
        from phpclaw_admin.agent.guards import Guard

        return list(self._by_name("guards", Guard, lambda guard: guard.name).values())

    @cached_property
    def listeners(self) -> "list[Listener]":
        from phpclaw_admin.agent.lifecycle import Listener

        supplied = self._supplied("hooks", lambda parts: [_checked(part, Listener) for part in parts])
        return [listener for _, listeners in supplied for listener in listeners]

    @cached_property
    def skills(self) -> "list[Skill]":
        from phpclaw_admin.agent.skills import Skill

        return list(self._by_name("skills", Skill, lambda skill: skill.name).values())

    @cached_property
    def memory_drivers(self) -> Mapping[str, Callable[[], Any]]:
        return self._merged("memory_drivers", _factories)

    @cached_property
    def providers(self) -> Mapping[str, ProviderDefinition]:
        return self._by_name("providers", ProviderDefinition, lambda provider: provider.slug)

    def _by_name(self, kind: str, expected: Any, name_of: Callable[[Any], str]) -> dict[str, Any]:
        return self._merged(kind, lambda parts: {name_of(_checked(part, expected)): part for part in parts})

    def _merged(self, kind: str, read: Callable[[Any], dict[str, T]]) -> dict[str, T]:
        merged: dict[str, T] = {}
        for extension, parts in self._supplied(kind, read):
            for name in parts.keys() & merged.keys():
                self._report(extension, f"the name {name} is taken, so that one of its {kind} was skipped")
            merged |= {name: part for name, part in parts.items() if name not in merged}
        return merged

    def _supplied(self, kind: str, read: Callable[[Any], T]) -> Iterator[tuple[str, T]]:
        """Calls each extension by itself, since pluggy would stop at the first that raises."""
        hook = getattr(self._plugins.hook, f"phpclaw_extra_{kind}")
        for supplier in sorted(hook.get_hookimpls(), key=lambda each: each.plugin_name != _BUILT_IN):
            try:
                yield supplier.plugin_name, read(supplier.function() or ())
            except (Exception, SystemExit) as error:
                if supplier.plugin_name == _BUILT_IN:
                    raise
                self._report(supplier.plugin_name, f"{hook.name} failed and was skipped: {_describe(error)}")

    def _report(self, extension: str, problem: str) -> None:
        self._problems.append(f"Extension {extension}: {problem}")
        logger.warning("%s", self._problems[-1])


def _checked(part: Any, expected: type) -> Any:
    if not isinstance(part, expected):
        raise TypeError(f"expected a {expected.__name__} instance, got {type(part).__name__}")
    return part


def _factories(supplied: Any) -> dict[str, Callable[[], Any]]:
    factories = dict(supplied)
    if not all(map(callable, factories.values())):
        raise TypeError("expected a mapping of names to factories")
    return factories


def _describe(error: BaseException) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())[:300]
