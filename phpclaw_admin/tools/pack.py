"""A package's tools, each imported when first used, so that running one does not load them all."""

from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import overload

from phpclaw_admin.tools.base import Tool


class ToolPack(Sequence[Tool]):
    def __init__(self, package: str, **places: str) -> None:
        """Each keyword is a tool's name, and its value `module.Class` within the package."""
        self._package = package
        self._places = places
        self._loaded: dict[str, Tool] = {}
        self.names = tuple(places)

    def named(self, name: str) -> Tool:
        if name not in self._loaded:
            module, _, class_name = self._places[name].rpartition(".")
            tool_class = getattr(import_module(f"{self._package}.{module}"), class_name)
            self._loaded.setdefault(name, tool_class())
        return self._loaded[name]

    def __iter__(self) -> Iterator[Tool]:
        return map(self.named, self.names)

    def __len__(self) -> int:
        return len(self.names)

    @overload
    def __getitem__(self, index: int) -> Tool: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Tool]: ...
    def __getitem__(self, index: int | slice) -> Tool | Sequence[Tool]:
        if isinstance(index, slice):
            return [self.named(name) for name in self.names[index]]
        return self.named(self.names[index])
