"""Instructions that the model reads only when a task needs them."""

from phpclaw_admin.agent.skills.formats import SkillError, load_local, parse_local, parse_remote
from phpclaw_admin.agent.skills.remote import RemoteStatus, load_remote
from phpclaw_admin.agent.skills.skill import LoadSkill, Skill, named_in, unique

__all__ = [
    "LoadSkill",
    "RemoteStatus",
    "Skill",
    "SkillError",
    "load_local",
    "load_remote",
    "named_in",
    "parse_local",
    "parse_remote",
    "unique",
]
