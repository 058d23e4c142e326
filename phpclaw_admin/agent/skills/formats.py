"""Read skills from Markdown and JSON."""

import json
import logging
import re
from pathlib import Path, PurePosixPath
from typing import TypeGuard
from urllib.parse import unquote, urlsplit

from phpclaw_admin.agent.skills.skill import Skill

logger = logging.getLogger(__name__)

_FRONT_MATTER = re.compile(r"\s*+---[ \t]*+\n(.*?)^---[ \t]*+$", re.DOTALL | re.MULTILINE)
#: People write a colon or a # in a description without the quotes that YAML would want.
_BARE_DESCRIPTION = re.compile(r"""^(description[ \t]*:)[ \t]*(?=[^\s"'>|])""", re.IGNORECASE | re.MULTILINE)
_HEADING = re.compile(r"^#{1,6}[ \t]+(.+)", re.MULTILINE)
_GENERIC_STEMS = ("skill", "index", "readme")
_MAX_NAME = 64
_MAX_DESCRIPTION = 300


class SkillError(Exception):
    """One line that says why a file holds no skill."""


def load_local(path: Path) -> list[Skill]:
    """The skill in a Markdown file, or those in a folder. A file that holds none is logged and skipped."""
    files = (
        sorted(file for file in path.rglob("*") if file.suffix.lower() == ".md") if path.is_dir() else [path]
    )
    skills = []
    for file in files:
        try:
            skills.append(
                parse_local(file.read_text(encoding="utf-8"), _stem(PurePosixPath(file.as_posix())))
            )
        except (OSError, UnicodeDecodeError, SkillError) as error:
            logger.warning("The skill file %s was skipped: %s", file, error)
    return skills


def parse_local(text: str, default_name: str) -> Skill:
    fields, body = _split(text)
    if fields is None:
        raise SkillError("It must open with front matter between two --- lines.")
    return _skill(fields.get("name") or default_name, fields.get("description"), body, fields.get("tags"))


def parse_remote(text: str, url: str) -> list[Skill]:
    if (document := text.lstrip("\ufeff \t\r\n")).startswith("{"):
        return _parse_collection(document)
    if re.match("<!doctype|<html", document, re.IGNORECASE):
        raise SkillError("It is a web page. Use the address of the raw Markdown or JSON file.")
    fields, body = _split(text)
    fields = fields or {}
    stem = _stem(PurePosixPath(unquote(urlsplit(url).path)))
    heading = _HEADING.search(body)
    description = ": ".join(filter(None, (heading and heading[1].strip(), fields.get("description"))))
    return [_skill("_".join(re.findall(r"[^\W_]+", stem.lower())), description, body, fields.get("tags"))]


def _parse_collection(text: str) -> list[Skill]:
    try:
        entries = json.loads(text).get("skills")
    except (ValueError, RecursionError):
        raise SkillError("It is not valid JSON.") from None
    skills = [
        _skill(entry["name"], entry.get("description"), entry["content"], entry.get("tags"))
        for entry in (entries if isinstance(entries, list) else ())
        if isinstance(entry, dict) and _is_text(entry.get("name")) and _is_text(entry.get("content"))
    ]
    if not skills:
        raise SkillError('It needs a "skills" list whose entries have a name and content.')
    return skills


def _split(text: str) -> tuple[dict[str, str] | None, str]:
    """The front matter's fields, if there is any, and the body."""
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
    match = _FRONT_MATTER.match(text)
    if match is None:
        return None, text
    import yaml

    try:
        # The base loader makes nothing but text, lists and mappings.
        parsed = yaml.load(_BARE_DESCRIPTION.sub(r"\1 >\n ", match[1]), yaml.BaseLoader) or {}
        fields = {key.lower(): _flat(value) for key, value in parsed.items()}
    except (yaml.YAMLError, AttributeError, RecursionError) as error:
        raise SkillError(f"Its front matter is not YAML fields: {_one_line(error)[:200]}") from None
    return fields, text[match.end() :]


def _skill(name: str, description: object, content: str, tags: object) -> Skill:
    if not name or not content.strip():
        raise SkillError("It has no name or no instructions.")
    listed = tags if isinstance(tags, list) else str(tags or "").split(",")
    return Skill(
        _one_line(name)[:_MAX_NAME],
        _one_line(description or "")[:_MAX_DESCRIPTION],
        content.strip(),
        tuple(filter(None, (str(tag).strip() for tag in listed))),
    )


def _flat(value: object) -> str:
    return ",".join(filter(_is_text, value if isinstance(value, list) else [value]))


def _stem(path: PurePosixPath) -> str:
    return path.parent.name if path.stem.lower() in _GENERIC_STEMS and path.parent.name else path.stem


def _one_line(value: object) -> str:
    return " ".join(str(value).split())


def _is_text(value: object) -> TypeGuard[str]:
    return isinstance(value, str) and bool(value.strip())
