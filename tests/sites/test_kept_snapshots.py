"""A snapshot that a released version made still opens, and is read under today's rules."""

import gzip
import json
from pathlib import Path

import pytest

from phpclaw_admin.sites.secrets import WITHHELD
from phpclaw_admin.sites.spec import SiteSpec
from tests.support.site_tools import SITE_TOOLS
from tests.support.sites import toolbox_on

KEPT = Path(__file__).parent / "kept"


@pytest.fixture(params=sorted(folder.name for folder in KEPT.iterdir()))
def toolbox(request, tmp_path):
    folder, file = KEPT / request.param, tmp_path / "snapshot.sqlite"
    file.write_bytes(gzip.decompress((folder / "snapshot.sqlite.gz").read_bytes()))
    assert file.read_bytes().count(b"sesame") >= 5, "that version kept these in the file"
    stored = json.loads((folder / "spec.json").read_text())
    return toolbox_on(SiteSpec(**stored | {"database_url": f"sqlite:///{file}", "hidden": ()}), SITE_TOOLS)


def test_every_example_is_answered(toolbox):
    calls = [(tool, each) for tool in toolbox.available() for each in tool.examples if not each.needs_folder]
    assert len(calls) > 20
    assert [each for tool, each in calls if not toolbox.run(tool.name, each.arguments).success] == []
    [post] = toolbox.run("wp_query", {"search": "OLDBRAND"}).envelope["data"]["posts"]
    assert post["excerpt"] == "We were oldbrand."


@pytest.mark.parametrize(
    ("tool", "arguments", "kept"),
    [
        ("wp_option", {"option_name": "wpcf7"}, "6.1"),
        ("wp_query", {"post_type": "wpcode"}, "Mailer"),
        ("wp_cron", {"actions": "failed", "columns": ["args"]}, "[7, "),
        ("db_query", {"sql": "SELECT * FROM wp_acme_log"}, "error"),
        ("db_query", {"sql": "SELECT meta_key, meta_value FROM wp_postmeta"}, "field_7"),
    ],
)
def test_what_the_file_still_holds_is_withheld(toolbox, tool, arguments, kept):
    envelope = toolbox.run(tool, arguments).envelope
    shown = json.dumps(envelope["data"])
    assert (kept in shown, WITHHELD in shown, "sesame" in shown) == (True, True, False)
    assert "HIDDEN_DATA" in [warning["code"] for warning in envelope["warnings"]]
