import re

import pytest

from phpclaw_admin.store.roles import get_role
from phpclaw_admin.store.tokens import list_tokens
from phpclaw_admin.store.users import find_user, get_user
from tests.support.console import PASSWORD
from tests.support.sessions import visitor

NEW_USER = {"username": "dana", "password": PASSWORD, "password_again": PASSWORD, "role": "manager"}


@pytest.fixture
def admin(app):
    return visitor(app, "admin")


@pytest.fixture
def page_of(app):
    def path(name, *, role=False):
        with app.app_context():
            return f"/users/roles/{get_role(name).id}" if role else f"/users/{get_user(name).id}"

    return path


def api_status(app, token):
    return app.test_client().get("/api/v1/sites", headers={"Authorization": f"Bearer {token}"}).status_code


def test_a_new_user_has_the_role_and_sites_chosen(admin, cast):
    admin.post("/users/new", data={**NEW_USER, "sites": ["demo-shop", "demo-blog"]})
    assert cast.caller("dana").sites == {"demo-shop", "demo-blog"}
    assert cast.caller("dana").tool_groups == {"content", "nav", "shop"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"username": "EDITOR"}, "already a user editor"),
        ({"username": "dana <b>"}, "A username is"),
        ({"password": "short", "password_again": "short"}, "needs 8 to"),
        ({"password_again": "something else"}, "The two passwords differ."),
        ({"role": "king"}, "There is no role"),
        ({"sites": ["demo-shop", "gone"]}, "There is no site"),
    ],
)
def test_a_refused_user_keeps_what_was_typed_but_the_password(app, admin, change, message):
    page = admin.post("/users/new", data={**NEW_USER, "sites": "demo-shop", **change}).text
    assert message in page
    assert 'value="demo-shop" checked' in page
    assert PASSWORD not in page
    assert "<b>" not in page
    with app.app_context():
        assert find_user("dana") is None


def test_a_change_of_access_reaches_an_open_session(app, admin, page_of):
    editor = visitor(app, "editor")
    assert editor.get("/users").status_code == 403
    admin.post(f"{page_of('editor')}/access", data={"role": "administrator", "all_sites": "1"})
    assert editor.get("/users").status_code == 200


def test_disabling_ends_sessions_for_good_and_pauses_tokens(app, admin, cast, page_of):
    editor, token = visitor(app, "editor"), cast.token("editor")
    admin.post(f"{page_of('editor')}/disable")
    assert api_status(app, token) == 401
    assert visitor(app).sign_in("editor", PASSWORD).status_code == 200
    admin.post(f"{page_of('editor')}/enable")
    assert api_status(app, token) == 200
    assert editor.get("/account").status_code == 302


def test_a_reset_password_ends_the_users_sessions(app, admin, page_of):
    editor = visitor(app, "editor")
    admin.post(
        f"{page_of('editor')}/password", data={"password": "a new one!", "password_again": "a new one!"}
    )
    assert editor.get("/account").status_code == 302
    assert editor.sign_in("editor", "a new one!").status_code == 302


def test_the_last_administrator_cannot_be_removed(admin, cast, page_of):
    for path, form in (
        (f"{page_of('admin')}/disable", {}),
        (f"{page_of('admin')}/access", {"role": "editor", "all_sites": "1"}),
        (f"{page_of('admin')}/access", {"role": "administrator", "sites": "demo-blog"}),
        (page_of("administrator", role=True), {"name": "administrator", "capabilities": "phpclaw_use_chat"}),
    ):
        assert "would remove the last administrator" in admin.post(path, data=form).text
        assert cast.caller("admin").manages_console


def test_a_role_is_created_edited_and_deleted_once_it_is_unused(admin, cast, page_of):
    form = {"name": "Book Keeper", "capabilities": ["phpclaw_use_chat"], "tool_groups": ["shop"]}
    admin.post("/users/roles/new", data=form)
    admin.post(f"{page_of('editor')}/access", data={"role": "book keeper"})
    assert cast.caller("editor").tool_groups == {"shop"}

    role = page_of("book keeper", role=True)
    admin.post(role, data={**form, "all_groups": "1"})
    assert cast.caller("editor").tool_groups == {"*"}
    assert "already a role editor" in admin.post(role, data={**form, "name": "editor"}).text
    assert "still has users" in admin.post(f"{role}/delete").text

    admin.post(f"{page_of('editor')}/access", data={"role": "editor"})
    admin.post(f"{role}/delete")
    assert admin.get(role).status_code == 404


def test_a_token_is_shown_once_stored_hashed_and_revoked_only_by_its_owner(app, cast):
    editor = visitor(app, "editor")
    reply = editor.post("/account/tokens", data={"token_name": "<i>laptop"}).text
    token = re.search(r"pca_[\w-]+", reply)[0]
    assert "&lt;i&gt;laptop" in reply
    assert api_status(app, token) == 200
    assert token not in editor.get("/account").text
    assert not any(token.encode() in file.read_bytes() for file in cast.home.glob("phpclaw.db*"))

    with app.app_context():
        revoke = f"/account/tokens/{list_tokens()[0].id}/revoke"
    assert visitor(app, "manager").post(revoke).status_code == 404
    editor.post(revoke)
    assert api_status(app, token) == 401
