"""What ships with the console, added through the same hooks as an extension's parts.

Each hook imports its own parts, so that a command loads only the kinds that it uses.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from phpclaw_admin.hookspecs import hookimpl
from phpclaw_admin.tools.base import Tool
from phpclaw_admin.tools.pack import ToolPack


def tool_named(name: str) -> Tool | None:
    """Loads that tool alone, which is most of what keeps the `tool` command quick to start."""
    return next((pack.named(name) for pack in _tool_packs() if name in pack.names), None)


def tool_names() -> list[str]:
    """Loads none of them."""
    return [name for pack in _tool_packs() for name in pack.names]


def _tool_packs() -> list[ToolPack]:
    from phpclaw_admin.tools import builder, edits, health, joomla, sql, woocommerce, wordpress, workspace

    packages = (wordpress, woocommerce, joomla, sql, health, edits, workspace, builder)
    return [package.TOOLS for package in packages]


@hookimpl
def phpclaw_extra_tools() -> Iterable[Any]:
    return [tool for pack in _tool_packs() for tool in pack]


@hookimpl
def phpclaw_extra_guards() -> Iterable[Any]:
    from phpclaw_admin.agent.guards import BUILT_IN

    return BUILT_IN


@hookimpl
def phpclaw_extra_skills() -> Iterable[Any]:
    from phpclaw_admin.agent.skills import load_local
    from phpclaw_admin.tools.builder import SKILLS_FOLDER

    return load_local(SKILLS_FOLDER)


@hookimpl
def phpclaw_extra_memory_drivers() -> Mapping[str, Any]:
    from phpclaw_admin.store.memory import DRIVERS

    return DRIVERS


@hookimpl
def phpclaw_extra_providers() -> Iterable[Any]:
    from phpclaw_admin.providers.catalog import DEFINITIONS

    return DEFINITIONS
