"""Read what each hook returned, and raise if a part is so made that it would break every turn.

Each function imports its own type, so that a command loads only the kinds that it uses.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any, TypeVar, get_args

from phpclaw_admin.providers.types import ProviderDefinition
from phpclaw_admin.sites.site import Part
from phpclaw_admin.tools.base import Example, Tool
from phpclaw_admin.tools.params import Param, json_schema
from phpclaw_admin.tools.results import Field

if TYPE_CHECKING:
    from phpclaw_admin.agent.guards import Guard
    from phpclaw_admin.agent.lifecycle import Listener
    from phpclaw_admin.agent.skills import Skill

T = TypeVar("T")
Named = Iterator[tuple[str, T]]

# Every provider accepts these as a tool's name, and deny lists and settings are read in lower case.
_NAME = re.compile(r"[a-z][a-z0-9_-]{0,63}")
_LISTS_OF_A_TOOL = {"params": Param, "examples": Example, "keywords": str, "groups": str, "requires": str}


def tools(returned: Any) -> Named[Tool]:
    for tool in _instances(returned, Tool, name=str, description=str, title=str, fields=Mapping):
        if tool.target not in ("site", "workspace") or tool.effect not in ("read", "change"):
            raise ValueError(f"{tool.name}: target is site or workspace, and effect is read or change")
        if not set(tool.needs) <= set(get_args(Part)):
            raise ValueError(f"{tool.name}.needs must be a tuple of db, files and api")
        if not all(isinstance(kind, Field) for kind in tool.fields.values()):
            raise TypeError(f"{tool.name}.fields must map keys to types, such as MONEY")
        for attribute, expected in _LISTS_OF_A_TOOL.items():
            items = getattr(tool, attribute)
            if not (isinstance(items, list | tuple) and all(isinstance(item, expected) for item in items)):
                raise TypeError(f"{tool.name}.{attribute} must be a tuple of {expected.__name__}")
        json.dumps(json_schema(tool.params))
        yield _plain(tool.name), tool


def guards(returned: Any) -> "Named[Guard]":
    from phpclaw_admin.agent.guards import Guard

    for guard in _instances(returned, Guard, name=str, check=Callable, priority=int):
        yield guard.name, guard


def listeners(returned: Any) -> "Iterator[Listener]":
    from phpclaw_admin.agent.lifecycle import EVENT_NAMES, Listener

    for listener in _instances(returned, Listener, event=str, handler=Callable, priority=int):
        if not any(fnmatchcase(name, listener.event) for name in EVENT_NAMES):
            raise ValueError(f"there is no event {listener.event}")
        yield listener


def skills(returned: Any) -> "Named[Skill]":
    from phpclaw_admin.agent.skills import Skill

    for skill in _instances(returned, Skill, name=str, description=str, content=str):
        # As `load_skill` compares names.
        yield skill.name.lower().replace("-", "_"), skill


def memory_drivers(returned: Any) -> Named[Callable[[], Any]]:
    if not (isinstance(returned, Mapping) and all(map(callable, returned.values()))):
        raise TypeError("expected a mapping of names to factories")
    return ((_plain(name), factory) for name, factory in returned.items())


def providers(returned: Any) -> Named[ProviderDefinition]:
    for provider in _instances(returned, ProviderDefinition, slug=str, label=str, build=Callable):
        yield _plain(provider.slug), provider


def _instances(returned: Any, expected: Any, /, **attributes: Any) -> Iterator[Any]:
    for part in returned:
        if not isinstance(part, expected):
            got = f"the class {part.__name__}" if isinstance(part, type) else type(part).__name__
            raise TypeError(f"expected a {expected.__name__} instance, got {got}")
        for attribute, kind in attributes.items():
            if not isinstance(getattr(part, attribute, None), kind):
                raise TypeError(f"{type(part).__name__}.{attribute} must be of the type {kind.__name__}")
        yield part


def _plain(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise ValueError(f"the name {name!r} must be a lower-case letter, then up to 63 of a-z, 0-9, _ and -")
    return name
