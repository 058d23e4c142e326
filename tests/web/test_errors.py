import sqlite3

import pytest
from sqlalchemy import event

from phpclaw_admin import create_app
from phpclaw_admin.store.database import db
from phpclaw_admin.store.users import create_user
from tests.support.console import PASSWORD
from tests.support.servers import PostgreSQL, free_port
from tests.support.sessions import visitor


def test_every_response_has_the_strict_headers(app):
    client = visitor(app, "admin")
    for path in ("/users", "/missing", "/healthz", "/api/v1/sites"):
        headers = client.get(path).headers
        assert headers["Content-Security-Policy"].startswith("default-src 'none'; script-src 'self';")
        assert "unsafe" not in headers["Content-Security-Policy"]
        assert (headers["X-Content-Type-Options"], headers["Cache-Control"]) == ("nosniff", "no-store")


@pytest.mark.parametrize("path", ["/missing", "/users/999", f"/sites/{10**30}"])
def test_a_missing_page_keeps_the_frame(app, path):
    response = visitor(app, "admin").get(path)
    assert response.status_code == 404
    assert "Page not found" in response.text
    assert "Sign out" in response.text


def test_the_wrong_method_names_the_right_ones(app):
    response = app.test_client().get("/logout")
    assert (response.status_code, set(response.allow)) == (405, {"OPTIONS", "POST"})


def test_htmx_gets_a_toast(app):
    response = visitor(app, "editor").post("/sites/1/check", headers={"HX-Request": "true"})
    assert (response.status_code, response.headers["HX-Retarget"]) == (403, "#toasts")
    assert "Your role does not allow this." in response.text
    assert "<html" not in response.text


def test_an_oversized_body_is_refused(app):
    assert visitor(app).post("/login", data={"username": "x" * 2_000_000}).status_code == 413


def test_a_fault_shows_nothing_of_itself(app):
    app.add_url_rule("/fault", view_func=lambda: {}["a secret"])
    response = app.test_client().get("/fault")
    assert response.status_code == 500
    assert "Its log has the details." in response.text
    assert "a secret" not in response.text


def test_a_full_disk_is_named(app):
    admin = visitor(app, "admin")

    def stop_growth(connection: sqlite3.Connection, *_):
        connection.execute("PRAGMA max_page_count = 1")

    with app.app_context():
        event.listen(db.engine, "checkout", stop_growth)
    response = admin.post("/settings", data={"system_prompt": "語" * 8000})
    assert response.status_code == 503
    assert "disk is full. Free some space and try again." in response.text


def test_redis_being_down_is_named(cast_home, monkeypatch):
    monkeypatch.setenv("PHPCLAW_REDIS_URL", f"redis://127.0.0.1:{free_port()}")
    response = visitor(create_app({"PHPCLAW_HOME": cast_home})).sign_in("admin", PASSWORD)
    assert response.status_code == 503
    assert "Redis is not available." in response.text


def test_the_store_being_down_is_named_until_it_is_back(tmp_path, monkeypatch):
    with PostgreSQL() as server:
        monkeypatch.setenv("PHPCLAW_DATABASE_URL", server.url(server.create_database()))
        app = create_app({"PHPCLAW_HOME": tmp_path})
        with app.app_context():
            create_user("admin", PASSWORD, "administrator", ["*"])
        admin = visitor(app, "admin")
        server.stop()
        for path in ("/users", "/login", "/missing"):
            response = admin.get(path)
            assert response.status_code == 503
            assert "own database is not available" in response.text
        assert admin.get("/healthz").json == {"status": "ok"}
        server.start()
        assert admin.get("/users").status_code == 200
