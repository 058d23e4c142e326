"""The skills that a caller has, and the tool that loads them."""

from collections.abc import Sequence

from phpclaw_admin.agent.skills import LoadSkill, RemoteStatus, Skill, load_remote, unique
from phpclaw_admin.calls.scope import Scope
from phpclaw_admin.core.console import console
from phpclaw_admin.tools.base import Tool


def skills_for(scope: Scope) -> tuple[list[Skill], list[RemoteStatus]]:
    """Every skill, and how each remote address fared."""
    remote, statuses = load_remote(scope.settings["remote_skill_urls"], console().state)
    return unique([*console().registry.skills, *remote]), statuses


def tools_with(skills: Sequence[Skill]) -> list[Tool]:
    """Every tool, `load_skill` among them."""
    return [LoadSkill(skills), *console().registry.tools]
