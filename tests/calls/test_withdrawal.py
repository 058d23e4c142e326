"""What is withdrawn during a turn counts at the turn's next call."""

import hashlib
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest
from werkzeug.wrappers import Request

from phpclaw_admin.agent.events import ToolFinished
from phpclaw_admin.auth.credentials import authenticate
from phpclaw_admin.chat.turns import start_turn
from phpclaw_admin.errors import RefusedError
from phpclaw_admin.mcp.service import open_service, reopen_service
from phpclaw_admin.store.sites import delete_site, get_site, save_site, spec_of
from phpclaw_admin.store.tokens import find_token, revoke_token
from phpclaw_admin.store.users import caller_for, create_user, delete_user, get_user, set_access, set_disabled
from phpclaw_admin.tools.approval import Decision
from tests.support.console import PASSWORD
from tests.support.model_server import Call
from tests.support.turns import ask

ORDERS = Call("wc_get_orders", {"columns": ["id", "billing_email"]})


def remove_and_add_again(core):
    spec = spec_of(get_site("demo-shop"))
    delete_site(get_site("demo-shop"))
    save_site(spec, "another shop")


WITHDRAWALS = {
    "disabled": lambda core: set_disabled(get_user("bob"), True),
    "deleted": lambda core: delete_user(get_user("bob")),
    "role": lambda core: set_access(get_user("bob"), "editor", ["*"]),
    "grant": lambda core: set_access(get_user("bob"), "administrator", ["demo-blog"]),
    "site": lambda core: delete_site(get_site("demo-shop")),
    "site of the same name": remove_and_add_again,
    "setting": lambda core: core.set("demo-shop", tool_deny="wc_get_orders, file_write"),
    "config": lambda core: core.configure(tool_deny=["wc_get_orders", "file_write"]),
}


@pytest.fixture
def bob(core):
    return caller_for(create_user("bob", PASSWORD, "administrator", ["*"]))


def two_calls(core, model, caller, between, site="demo-shop", call=ORDERS):
    model.script([call, call], "Done.")
    turn = start_turn(caller, "api", "orders?", site=site)
    outcomes = []
    for event in turn.events():
        if isinstance(event, ToolFinished):
            outcomes.append(event.outcome)
            if len(outcomes) == 1:
                # As another worker would: in a session of its own.
                with core.app.app_context():
                    between(core)
    return outcomes


@pytest.mark.parametrize("withdrawal", WITHDRAWALS)
def test_the_next_call_is_refused(core, model, bob, withdrawal):
    outcomes = two_calls(core, model, bob, WITHDRAWALS[withdrawal])

    assert [outcome.error_code for outcome in outcomes] == [None, "FORBIDDEN"]


def test_a_revoked_token_ends_its_turns_access(core, model, bob):
    caller = authenticate(Request.from_values(headers=core.bearer("bob")))

    outcomes = two_calls(core, model, caller, lambda core: revoke_token(find_token(core.token("bob"))))

    assert [outcome.error_code for outcome in outcomes] == [None, "FORBIDDEN"]


@pytest.mark.parametrize(
    "change",
    [
        "DELETE FROM wp_usermeta WHERE meta_key = '_application_passwords'",
        """UPDATE wp_usermeta SET meta_value = 'a:1:{s:6:"editor";b:1;}' WHERE meta_key LIKE 'wp_cap%'""",
        "DELETE FROM wp_users WHERE ID = 1",
        "DROP TABLE wp_usermeta",
    ],
    ids=["revoked", "demoted", "deleted", "cannot be checked"],
)
def test_what_a_site_takes_from_its_own_user_counts_too(core, model, demo_specs, tmp_path, change):
    spec = demo_specs["demo-blog"]
    copy = shutil.copy(spec.database_url.removeprefix("sqlite:///"), tmp_path / "own.db")

    def on_site(sql, *values):
        with closing(sqlite3.connect(copy)) as site, site:
            return site.execute(sql, values).fetchone()

    digest = hashlib.md5(b"opensesame").hexdigest()
    passwords = f'a:1:{{i:0;a:1:{{s:8:"password";s:32:"{digest}";}}}}'
    on_site("DELETE FROM wp_usermeta WHERE meta_key = '_application_passwords'")
    on_site("INSERT INTO wp_usermeta VALUES (NULL, 1, '_application_passwords', ?)", passwords)
    on_site("REPLACE INTO wp_options VALUES (NULL, 'using_application_passwords', '1', 'no')")
    own = {"path": None, "follows_config": False, "database_url": f"sqlite:///{copy}", "site_logins": True}
    core.add_site(replace(spec, name="own", **own))
    (login,) = on_site("SELECT user_login FROM wp_users WHERE ID = 1")
    caller = authenticate(Request.from_values(base_url="https://a.test", auth=(login, "opensesame")), "own")

    outcomes = two_calls(core, model, caller, lambda core: on_site(change), "own", Call("wp_plugins"))

    assert [outcome.error_code for outcome in outcomes] == [None, "FORBIDDEN"]


def test_a_place_hidden_meanwhile_is_not_read(core, model, bob):
    def hide(core):
        save_site(replace(spec_of(get_site("demo-shop")), hidden=("users.user_email",)), "shop")

    outcomes = two_calls(core, model, bob, hide, call=Call("wp_users", {"columns": ["user_email"]}))

    assert ["@" in str(outcome.envelope) for outcome in outcomes] == [True, False]


def test_all_sites_loses_a_site_and_gains_none(core, model, bob):
    set_access(get_user("bob"), "administrator", ["demo-shop", "demo-blog"])

    def move(core):
        set_access(get_user("bob"), "administrator", ["demo-blog", "demo-joomla"])

    outcomes = two_calls(core, model, core.caller("bob"), move, "*", Call("site_health"))

    assert [list(one.envelope["data"]["sites"]) for one in outcomes] == [
        ["demo-blog", "demo-shop"],
        ["demo-blog"],
    ]


@pytest.mark.parametrize("withdrawal", WITHDRAWALS)
def test_a_yes_given_after_the_withdrawal_changes_nothing(core, model, bob, withdrawal):
    def approve(request):
        with core.app.app_context():
            WITHDRAWALS[withdrawal](core)
        return Decision.APPROVE

    core.configure(opt_in_tools=["file_write"])
    model.script(Call("file_write", {"path": "note.txt", "content": "x"}))

    events = ask("write", bob, site="demo-shop", approver=approve).events

    (outcome,) = (event.outcome for event in events if isinstance(event, ToolFinished))
    assert "while approval was awaited" in outcome.envelope["error"]["message"]
    assert not list(core.home.rglob("note.txt"))


def test_an_mcp_session_does_not_pass_to_a_new_user_or_site_of_the_same_name(core, bob):
    sessions = [open_service(caller, "demo-shop") for caller in (bob, core.caller("admin"))]
    delete_user(get_user("bob"))
    create_user("bob", PASSWORD, "administrator", ["*"])

    with pytest.raises(RefusedError, match="no user"):
        reopen_service(sessions[0])
    remove_and_add_again(core)
    with pytest.raises(RefusedError, match="was removed"):
        reopen_service(sessions[1])
