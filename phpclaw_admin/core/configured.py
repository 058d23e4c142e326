"""The guards, listeners and skills that config.toml names, as one more extension."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from phpclaw_admin.core import validation
from phpclaw_admin.core.config import Config
from phpclaw_admin.hookspecs import hookimpl

#: Named in `guards` to switch it on. It is made for each caller, so no hook can supply it.
RATE_LIMIT_GUARD = "rate_limit"


@dataclass(frozen=True, eq=False)
class Configured:
    config: Config
    #: Relative paths start here.
    folder: Path
    report: Callable[[str], None]

    @hookimpl
    def phpclaw_extra_guards(self) -> Iterable[Any]:
        names = [name for name in self.config.guards if name != RATE_LIMIT_GUARD]
        return self._each("guards", names, _guards)

    @hookimpl
    def phpclaw_extra_hooks(self) -> Iterable[Any]:
        return self._each("hooks", self.config.hooks, _listeners)

    @hookimpl
    def phpclaw_extra_skills(self) -> Iterable[Any]:
        return self._each("skills", self.config.skills, self._skills)

    def _skills(self, entry: Any) -> list[Any]:
        from phpclaw_admin.agent.skills import Skill, load_local

        if isinstance(entry, dict):
            skills = [Skill(entry["name"], entry.get("description", ""), entry["content"])]
        elif not (skills := load_local(self.folder / Path(entry).expanduser())):
            raise ValueError(f"{entry} holds no skill")
        return [skill for _, skill in validation.skills(skills)]

    def _each(self, key: str, entries: Iterable[Any], load: Callable[[Any], list[Any]]) -> Iterator[Any]:
        for number, entry in enumerate(entries, start=1):
            try:
                yield from load(entry)
            except (Exception, SystemExit) as error:
                self.report(f"entry {number} of {key} was skipped: {type(error).__name__}: {error}")


def _guards(name: str) -> list[Any]:
    return [guard for _, guard in validation.guards([resolve_name(name)])]


def _listeners(entry: Any) -> list[Any]:
    from phpclaw_admin.agent.lifecycle import Listener

    if isinstance(entry, str):
        listener = resolve_name(entry)
    else:
        listener = Listener(entry["event"], resolve_name(entry["handler"]), int(entry.get("priority", 10)))
    return list(validation.listeners([listener]))
