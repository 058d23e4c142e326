import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial
from html import unescape

import pytest
from sqlalchemy import select

from phpclaw_admin.chat.memory import memory_for
from phpclaw_admin.store.database import db
from phpclaw_admin.store.models import MemoryEntry
from phpclaw_admin.store.roles import get_role
from phpclaw_admin.store.tokens import list_tokens
from phpclaw_admin.store.users import find_user, get_user
from tests.support.console import PASSWORD
from tests.support.sessions import form_values, visitor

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


def test_a_reset_password_ends_the_users_sessions_and_tokens(app, admin, cast, page_of):
    editor, tokens = visitor(app, "editor"), (cast.token("editor"), cast.token("manager"))
    admin.post(
        f"{page_of('editor')}/password", data={"password": "a new one!", "password_again": "a new one!"}
    )
    assert editor.get("/account").status_code == 302
    assert [api_status(app, token) for token in tokens] == [401, 200]
    assert editor.sign_in("editor", "a new one!").status_code == 302


def test_the_last_administrator_cannot_be_removed(admin, cast, page_of):
    for path, form in (
        (f"{page_of('admin')}/disable", {}),
        (f"{page_of('admin')}/delete", {}),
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
    assert "laptop" not in visitor(app, "manager").post(revoke).text
    assert api_status(app, token) == 200
    assert [editor.post(revoke).status_code for _ in range(2)] == [200, 200]
    assert api_status(app, token) == 401


def at_once(*requests):
    with ThreadPoolExecutor(len(requests)) as pool:
        return list(pool.map(lambda request: request(), requests))


def test_a_token_form_sent_twice_makes_one_token_and_both_replies_show_it(app):
    editor = visitor(app, "editor")
    send = partial(editor.post, "/account/tokens", data=form_values(editor.get("/account").text))
    [token] = {re.search(r"pca_[\w-]+", reply.text)[0] for reply in (*at_once(send, send), send())}
    assert api_status(app, token) == 200
    with app.app_context():
        [made] = list_tokens()
        made.created_at -= timedelta(minutes=2)
        db.session.commit()
    assert "pca_" not in send().text

    editor.post(f"/account/tokens/{made.id}/revoke")
    assert "had already made a token" in send().text
    assert api_status(app, token) == 401


def test_a_user_form_sent_twice_makes_one_user(admin):
    send = partial(admin.post, "/users/new", data=NEW_USER)
    assert sorted(reply.status_code for reply in at_once(send, send)) == [200, 303]


@pytest.mark.parametrize(("ticked", "status"), [({}, 200), ({"revoke_tokens": "1"}, 401)])
def test_changing_ones_own_password_revokes_tokens_if_asked(app, cast, ticked, status):
    token = cast.token("editor")
    form = {"current_password": PASSWORD, "password": "a new one!", "password_again": "a new one!"}
    assert visitor(app, "editor").post("/account/password", data=form | ticked).status_code == 303
    assert api_status(app, token) == status


@pytest.mark.parametrize(
    ("form", "message"),
    [({"tool_groups": "shopp"}, "no tool group 'shopp'"), ({"capabilities": "chat"}, "no capability 'chat'")],
)
def test_a_role_with_an_unknown_name_in_it_is_refused(admin, cast, page_of, form, message):
    before = cast.caller("editor")
    assert message in unescape(admin.post(page_of("editor", role=True), data={"name": "editor"} | form).text)
    assert cast.caller("editor") == before


def test_a_stale_delete_spares_the_role_that_took_over_the_id(admin, page_of):
    admin.post("/users/roles/new", data={"name": "first"})
    delete = re.search(r'hx-post="([^"]+/delete[^"]*)"', admin.get(page_of("first", role=True)).text)[1]
    assert admin.post(delete).status_code == 303
    admin.post("/users/roles/new", data={"name": "second"})
    admin.post(delete)
    assert admin.get(page_of("second", role=True)).status_code == 200


def test_a_stale_enable_leaves_the_user_signed_in(app, admin, page_of):
    editor = visitor(app, "editor")
    admin.post(f"{page_of('editor')}/enable")
    assert editor.get("/account").status_code == 200


def test_a_deleted_user_loses_access_and_memory_and_leaves_history(app, admin, cast, page_of, model_server):
    cast.set(**model_server.settings)
    editor, caller, bearer = visitor(app, "editor"), cast.caller("editor"), cast.bearer("editor")
    api = app.test_client()
    asked = api.post("/api/v1/chat", json={"message": "Hello"}, headers=bearer).json["conversation_id"]
    api.post("/api/v1/tools/wp_query", json={}, headers=bearer)
    with app.app_context():
        memory_for(caller, "demo-blog").set("tone", "dry")
        memory_for(cast.caller("admin"), "demo-blog").set("tone", "warm")
    admin.post(f"{page_of('editor')}/access", data={"role": "editor"})

    admin.post(f"{page_of('editor')}/delete")
    assert (editor.get("/account").status_code, api_status(app, cast.token("editor"))) == (302, 401)
    assert admin.get(f"/chat/{asked}").status_code == 200
    assert "editor (removed 3)" in admin.get("/audit").text
    with app.app_context():
        assert list(db.session.scalars(select(MemoryEntry.value))) == ["warm"]

    admin.post("/users/new", data={**NEW_USER, "username": "editor", "all_sites": "1"})
    assert visitor(app, "editor").get(f"/chat/{asked}").status_code in (403, 404)
