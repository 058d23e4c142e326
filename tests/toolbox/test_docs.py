import re
from pathlib import Path

import phpclaw_admin
from tests.toolbox.reference import MARKER, PAGE, SECTIONS, current_page

SOURCE = Path(phpclaw_admin.__file__).parent
CODE = "([A-Z][A-Z_]{3,})"
#: What stands before a code where one is raised, warned with or declared.
BEFORE_A_CODE = r'(?:ToolError\(|\.warn\(|(?i:error|code|_not_applicable)(?:: str)? ?= ?|"code": )\s*'


def source_text():
    places = ("tools/**/*.py", "sites/**/errors.py", "sites/api/*.py", "agent/skills/skill.py")
    return "\n".join(file.read_text(encoding="utf-8") for place in places for file in SOURCE.glob(place))


def declared_codes():
    return {param.error for tools in SECTIONS.values() for tool in tools for param in tool.params}


def documented_codes():
    codes = PAGE.read_text(encoding="utf-8").partition(MARKER)[0].partition("## Errors")[2]
    return set(re.findall(f"`{CODE}`", codes))


def test_the_reference_is_current():
    is_current = PAGE.read_text(encoding="utf-8") == current_page()
    assert is_current, "docs/tools.md is stale. Run: python -m tests.toolbox.reference"


def test_every_error_and_warning_is_documented():
    used = declared_codes().union(re.findall(f'{BEFORE_A_CODE}"{CODE}"', source_text()))
    assert not used - documented_codes(), "Add these to the tables of errors and warnings in docs/tools.md"


def test_every_documented_code_exists():
    assert not documented_codes() - declared_codes() - set(re.findall(f'"{CODE}"', source_text()))
