"""The example in a builder skill, as the files that a model would write."""

import re

from phpclaw_admin.tools.builder import SKILLS_FOLDER

_FILE = re.compile(r"^### (\S+)\n\n```\w+\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def example_files(skill):
    """Each file's content by its path in the workspace, such as `reading-time/reading-time.php`."""
    return dict(_FILE.findall((SKILLS_FOLDER / f"{skill}.md").read_text(encoding="utf-8")))


def example_slug(skill):
    (slug,) = {path.partition("/")[0] for path in example_files(skill)}
    return slug
