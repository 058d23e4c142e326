"""docs/settings.md names everything that can be set. Run this file as a module to rewrite its table."""

import re
from dataclasses import fields
from pathlib import Path

from phpclaw_admin.core.config import Config
from phpclaw_admin.settings.table import SETTINGS

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs" / "settings.md"
TABLE = re.compile(r"\| Key \| In Settings .*?\n\n", re.DOTALL)


def values_of(setting):
    most = f"{setting.maximum:,}"
    return {
        "flag": f"on or off; default {'on' if setting.default else 'off'}",
        "number": f"{setting.minimum} to {most}; default {setting.default}",
        "names": f"up to {most} names",
        "urls": f"up to {most} addresses",
        "provider": "a [provider](providers.md)",
        "secret": "a secret",
        "url": "an address",
    }.get(setting.kind, f"up to {most} characters")


def table():
    rows = (
        f"| `{each.key}` | {each.label} | {values_of(each)} | {each.help} |\n" for each in SETTINGS.values()
    )
    return f"| Key | In Settings | Values | Effect |\n|---|---|---|---|\n{''.join(rows)}\n"


def test_the_table_of_settings_is_current():
    assert TABLE.search(PAGE.read_text())[0] == table(), "Run: python -m tests.settings.test_docs"


def test_every_config_key_and_environment_variable_is_named():
    source = "".join(path.read_text() for path in (ROOT / "phpclaw_admin").rglob("*.py"))
    variables = set(re.findall(r'"(PHPCLAW_[A-Z_]+)"', source)) - {"PHPCLAW_ENSURE_SCHEMA"}

    missing = [
        name
        for name in (*variables, *(key.name for key in fields(Config)))
        if f"`{name}`" not in PAGE.read_text()
    ]

    assert not missing


if __name__ == "__main__":
    PAGE.write_text(TABLE.sub(table(), PAGE.read_text()))
