"""`site closed`, `rules`, `hide`, `open`, `public` and `reset`."""

import json

import pytest

from tests.support.plugin_dump import TRACKING_CODE, write_plugin_dump


@pytest.fixture(autouse=True)
def _copy(cli, tmp_path):
    cli.ok("site", "add", "copy", "--dump", write_plugin_dump(tmp_path / "dump.sql"))


def value_of(cli, key):
    query = {"sql": f"SELECT meta_value FROM wp_postmeta WHERE meta_key = '{key}'"}
    return cli.ok("tool", "db_query", json.dumps(query), "--site", "copy")


def test_an_opened_key_of_a_snapshot_is_read_after_the_refresh_that_is_advised(cli):
    assert len(cli.ok("site", "closed", "copy", "acme_field_00").splitlines()) == 1 + 10
    assert "site refresh copy" in cli.run("site", "open", "copy", "Acme_Field_007").stderr
    assert "Refresh the site" in cli.run("site", "check", "copy").stderr
    cli.ok("site", "refresh", "copy")
    assert TRACKING_CODE in value_of(cli, "acme_field_007")
    assert TRACKING_CODE not in value_of(cli, "acme_field_008")
    cli.ok("site", "reset", "copy", "acme_field_007")
    assert TRACKING_CODE not in value_of(cli, "acme_field_007")


def test_rules_are_listed_with_what_they_match(cli):
    cli.ok("site", "hide", "copy", "user_email")
    cli.ok("site", "public", "copy", "recipe")
    _, hidden, public = cli.ok("site", "rules", "copy").splitlines()
    assert hidden.split()[:2] == ["user_email", "hide"] and "column in users" in hidden
    assert public.split()[:2] == ["recipe", "public"] and "rows: 1" in public


def test_a_mistaken_entry_is_refused(cli):
    assert "users.user_email" in cli.fails("site", "hide", "copy", "users.user_emial")
    assert "stays closed" in cli.fails("site", "open", "copy", "users.user_pass")
    cli.ok("site", "hide", "copy", "acme_field_001")
    cli.fails("site", "open", "copy", "acme_field_001")
    assert "Did you mean acme_field_001?" in cli.fails("site", "reset", "copy", "acme_field_01")
    assert len(cli.ok("site", "rules", "copy").splitlines()) == 2
