from datetime import timedelta
from pathlib import Path

from sqlalchemy import update

from phpclaw_admin.store.columns import utc_now
from phpclaw_admin.store.database import db
from phpclaw_admin.store.models import Conversation
from tests.cli.stored import conversation_in, questions_in, stored_messages


def test_a_backup_restores_elsewhere_with_its_secrets_after_a_new_key(cli, new_cli, core, model, tmp_path):
    core.set(api_key="sk-0123456789")
    conversation = conversation_in(cli.run("send", "Before").stderr)
    old_key = (core.home / "secret.key").read_text()
    assert "4 secrets" in cli.ok("rotate-key")
    assert (core.home / "secret.key").read_text() != old_key
    assert "3 sites" in cli.ok("backup", tmp_path / "all.zip")
    assert "all.zip" in cli.fails("backup", tmp_path / "all.zip")

    new_cli.ok("restore", tmp_path / "all.zip")
    new_cli.ok("send", "After", "--conv-id", conversation)
    assert questions_in(model.requests[-1]) == ["Before", "After"]
    assert model.received[-1].headers["Authorization"] == "Bearer sk-0123456789"
    assert new_cli.ok("upgrade") == "The store is up to date.\n"


def test_restoring_over_data_needs_a_yes(cli, tmp_path):
    cli.ok("backup", tmp_path / "all.zip")
    cli.ok("site", "remove", "demo-shop")
    assert cli.run("restore", tmp_path / "all.zip").exit_code == 1
    assert "demo-shop" not in cli.ok("site", "list")
    cli.ok("restore", tmp_path / "all.zip", "--yes")
    assert "demo-shop" in cli.ok("site", "list")


def test_uninstall_asks_first_and_touches_no_site(new_cli, demo_specs):
    site = Path(demo_specs["demo-blog"].path)
    before = {file: file.read_bytes() for file in site.rglob("*") if file.is_file()}
    new_cli.ok("site", "add", "blog", site)
    for answer in ("", "\n", "no\n"):
        refused = new_cli.run("uninstall", input=answer)
        assert refused.exit_code == 1 and "phpclaw.db" in refused.stderr
    assert "blog" in new_cli.ok("site", "list")
    new_cli.ok("uninstall", input="YES\r\n")
    assert not new_cli.home.exists()
    assert new_cli.ok("uninstall") == "There is nothing to remove.\n"
    assert {file: file.read_bytes() for file in site.rglob("*") if file.is_file()} == before


def test_prune_deletes_only_what_is_past_the_limit(cli, model):
    cli.ok("send", "Old")
    db.session.execute(update(Conversation).values(updated_at=utc_now() - timedelta(days=31)))
    db.session.commit()
    cli.ok("send", "New")
    assert "retention_days is 0" in cli.ok("prune")
    assert cli.ok("prune", "--days=30") == "Deleted 1 conversation older than 30 days.\n"
    assert stored_messages() == [("user", "New"), ("assistant", "OK")]
