"""A skill, and the two ways it reaches the model: by `load_skill`, or by being named in a message."""

import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass

from phpclaw_admin.tools.base import Tool, ToolContext
from phpclaw_admin.tools.params import Arguments, Text
from phpclaw_admin.tools.results import N_, Result, Shape, ToolError

logger = logging.getLogger(__name__)

MAX_SKILLS_IN_A_MESSAGE = 3


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    content: str
    tags: tuple[str, ...] = ()


def unique(skills: Iterable[Skill]) -> list[Skill]:
    """Keep the first of each name, so that a remote file cannot replace a built-in skill."""
    kept: dict[str, Skill] = {}
    for skill in skills:
        if kept.setdefault(_key(skill.name), skill) != skill:
            logger.warning("A second skill named %s was left out", skill.name)
    return list(kept.values())


def named_in(text: str, skills: Iterable[Skill]) -> list[Skill]:
    message = _key(text)
    named = [skill for skill in skills if re.search(rf"(?<!\w){re.escape(_key(skill.name))}(?!\w)", message)]
    return named[:MAX_SKILLS_IN_A_MESSAGE]


class LoadSkill(Tool):
    name = "load_skill"
    description = "Read a skill's instructions before a task that it covers."
    params = (Text("name", "The skill's name.", required=True),)
    groups = ()

    def __init__(self, skills: Iterable[Skill]) -> None:
        self._skills = {_key(skill.name): skill for skill in unique(skills)}

    def shape_of(self, result: Result) -> Shape:
        return Shape(N_("Skill"), groundwork=True)

    def run(self, arguments: Arguments, context: ToolContext) -> Result:
        skill = self._skills.get(_key(arguments["name"]))
        if skill is None:
            names = [skill.name for skill in self._skills.values()]
            raise ToolError("UNKNOWN_SKILL", "No skill has that name.", available_skills=names)
        return Result({"name": skill.name, "instructions": skill.content}, {"mode": "lookup"})


def _key(name: str) -> str:
    return name.lower().replace("-", "_")
