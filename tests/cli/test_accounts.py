"""`user` and `token`."""

from datetime import timedelta

import pytest

from phpclaw_admin.store import models, tokens, users
from phpclaw_admin.store.columns import utc_now
from phpclaw_admin.store.database import db
from tests.support.authenticator import switch_on
from tests.support.console import PASSWORD
from tests.support.stores import count

ADD = ("user", "add", "Ann", "--role", "Editor", "--password-stdin")


def signs_in(name, password):
    db.session.remove()
    return users.sign_in(name, password) is not None


def owner_of(token):
    db.session.remove()
    return (user := tokens.user_with_token(token)) and user.username


@pytest.mark.parametrize(
    "sites",
    [
        ("--site", "demo-blog", "--site", "demo-shop"),
        ("--site", "demo-blog", "demo-shop"),
        ("--site=Demo-Blog, demo-shop",),
    ],
)
def test_sites_can_be_listed_in_any_usual_way(cli, core, sites):
    assert cli.ok(*ADD, *sites, input=PASSWORD) == ""
    assert core.caller("ann").sites == {"demo-blog", "demo-shop"}


@pytest.mark.parametrize("piped", [" pass wörd ", " pass wörd \n", "\ufeff pass wörd \r\n"])
def test_a_piped_password_loses_its_line_end_and_nothing_else(cli, piped):
    cli.ok(*ADD, "--all-sites", input=piped.encode())
    assert signs_in("ann", " pass wörd ")


@pytest.mark.parametrize(
    ("arguments", "password", "status", "cause"),
    [
        (ADD, PASSWORD, 2, "Give --site or --all-sites"),
        ((*ADD, "--all-sites", "--site=demo-blog"), PASSWORD, 2, "not both"),
        ((*ADD, "Smith", "--all-sites"), PASSWORD, 2, "unexpected argument (Smith)"),
        ((*ADD, "--site=nowhere"), PASSWORD, 1, "no site 'nowhere'"),
        ((*ADD, "--all-sites", "--role=boss"), PASSWORD, 1, "Use one of: administrator"),
        ((*ADD, "--all-sites"), "short", 1, "A password needs 8"),
        ((*ADD[:-1], "--all-sites"), PASSWORD, 2, "use --password-stdin"),
        (("user", "add", "admin", "--role=editor", "--all-sites"), PASSWORD, 1, "already a user"),
    ],
)
def test_a_refused_user_is_not_added(cli, arguments, password, status, cause):
    assert cause in cli.fails(*arguments, input=password, status=status)
    assert users.find_user("ann") is None


def test_a_user_can_be_changed_disabled_and_let_back_in(cli, core):
    cli.ok("user", "passwd", "editor", "--password-stdin", input="another password")
    cli.ok("user", "edit", "editor", "--role=manager")
    cli.ok("user", "disable", "editor")
    [row] = [line for line in cli.ok("user", "list").splitlines() if line.startswith("editor")]
    assert row.split() == ["editor", "manager", "demo-blog,", "demo-joomla", "disabled", "-", "off"]
    assert not signs_in("editor", "another password")
    cli.ok("user", "enable", "editor")
    assert signs_in("editor", "another password") and not signs_in("editor", PASSWORD)
    assert "last administrator" in cli.fails("user", "disable", "admin")


def test_a_new_password_revokes_that_users_tokens(cli):
    tokens = [cli.ok("token", "create", name).strip() for name in ("editor", "manager")]
    cli.ok("user", "passwd", "editor", "--password-stdin", input="another password")
    assert [owner_of(token) for token in tokens] == [None, "manager"]


def test_a_user_is_removed_only_after_a_yes_and_never_the_last_administrator(cli):
    token = cli.ok("token", "create", "editor").strip()
    assert "Nothing was changed" in cli.run("user", "remove", "editor").stderr
    assert owner_of(token) == "editor"
    cli.ok("user", "remove", "Editor", input="y\n")
    assert (owner_of(token), users.find_user("editor")) == (None, None)
    assert "last administrator" in cli.fails("user", "remove", "admin", "--yes")


def test_a_token_is_printed_alone_and_once(cli):
    [token] = cli.ok("token", "create", "editor", "--name=laptop").splitlines()
    assert owner_of(token) == "editor"
    listed = cli.ok("token", "list")
    assert token not in listed and token[-4:] in listed and "laptop" in listed
    assert len(cli.ok("token", "list", "admin").splitlines()) == 1


def test_a_token_is_revoked_by_its_id_or_itself(cli):
    first, second, third, kept = (cli.ok("token", "create", "editor").strip() for _ in range(4))
    cli.ok("token", "revoke", "1")
    cli.ok("token", "revoke", second)
    cli.ok("token", "revoke", "-", input=f"{third}\n")
    assert [owner_of(token) for token in (first, second, third, kept)] == [None, None, None, "editor"]
    assert second not in cli.fails("token", "revoke", second)


def test_a_token_can_expire(cli, monkeypatch):
    assert "--days" in cli.fails("token", "create", "editor", "--days", "0", status=2)
    token = cli.ok("token", "create", "editor", "--days", "30").strip()
    assert (owner_of(token), cli.ok("token", "list").split()[-1]) == ("editor", "UTC")
    monkeypatch.setattr(models, "utc_now", lambda: utc_now() + timedelta(days=30))
    assert (owner_of(token), cli.ok("token", "list").split()[-1]) == (None, "expired")


def test_a_second_factor_is_reset_with_its_codes_and_sessions(cli, core):
    switch_on(core.app, "admin")
    stamp = users.get_user("admin").session_stamp
    assert cli.ok("user", "list").splitlines()[1].endswith(" on")
    cli.ok("user", "reset-second-factor", "Admin")
    db.session.remove()
    assert cli.ok("user", "list").splitlines()[1].endswith(" off")
    assert (users.get_user("admin").session_stamp != stamp, count(models.RecoveryCode)) == (True, 0)
    assert "no user" in cli.fails("user", "reset-second-factor", "nobody")
