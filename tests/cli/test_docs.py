from phpclaw_admin.cli.session import SLASH_COMMANDS
from tests.cli.reference import PAGE, page


def test_the_reference_is_current():
    assert PAGE.read_text("utf-8") == page(), "run: python -m tests.cli.reference"


def test_every_slash_command_is_documented():
    assert [name for name in SLASH_COMMANDS if f"| `{name}" not in page()] == []
