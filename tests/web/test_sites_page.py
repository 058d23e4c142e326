from dataclasses import replace
from html import unescape

import pytest
from sqlalchemy import make_url

from phpclaw_admin.store.sites import find_site, spec_of
from phpclaw_admin.web.site_form import fields_of, request_from
from tests.support.servers import free_port
from tests.support.sessions import form_values, visitor
from tests.support.sites import dump_file

MYSQL = {"source": "database", "engine": "mysql"}
SQLITE = {"source": "database", "engine": "sqlite", "file": "absent.sqlite"}


@pytest.fixture
def admin(app):
    return visitor(app, "admin")


@pytest.fixture
def spec(app):
    def read(name):
        with app.app_context():
            record = find_site(name)
            return record and spec_of(record)

    return read


def add(admin, **form):
    response = admin.post("/sites/new", data=form)
    assert response.status_code == 303, response.text
    return response.location


def error_at(page, field):
    return unescape(page.partition(f'id="field-{field}-error"')[2].partition("</p>")[0])


def connection_to(site):
    url = make_url(site.spec.database_url)
    place = {"engine": url.drivername, "host": url.host, "port": str(url.port), "database": url.database}
    return {"name": "live", "source": "database", **place, "user": url.username, "password": url.password}


def test_a_folder_is_enough(admin, spec, demo_specs):
    page = add(
        admin, name=" Second-Blog ", source="folder", path=f" {demo_specs['demo-blog'].path}/ ", dump="x"
    )
    assert (spec("second-blog").kind, spec("second-blog").follows_config) == ("wordpress", True)
    assert "Connected" in admin.post(f"{page}/check").text


@pytest.mark.parametrize(
    ("name", "detected"),
    [
        ("made-hpos", ["10.3.5", "HPOS", "MariaDB"]),
        ("made-joomla-pgsql", ["5.3.4", "PostgreSQL"]),
    ],
)
def test_connection_fields_show_what_was_detected_and_never_the_password(admin, shared_site, name, detected):
    form = connection_to(shared_site(name))
    page = add(admin, **form)
    report = admin.post(f"{page}/check").text
    assert all(fact in report for fact in (*detected, shared_site(name).spec.prefix))
    assert "The database account may write." in report
    for text in (report, *(admin.get(path).text for path in ("/sites", page, f"{page}/edit"))):
        assert form["password"] not in text


def test_a_failed_connection_names_the_cause_keeps_the_form_and_saves_nothing(admin, spec, shared_site):
    form = connection_to(shared_site("made-hpos"))
    for change, field, cause in (
        ({"password": "not-the-password"}, "password", "password"),
        ({"database": "absent"}, "database", "absent"),
        ({"port": str(free_port())}, "host", "127.0.0.1"),
        ({"prefix": "zz_"}, "prefix", "zz_"),
    ):
        page = admin.post("/sites/new", data=form | change).text
        assert cause in error_at(page, field)
        assert (form | change | {"password": ""}).items() <= form_values(page).items()
    assert spec("live") is None


def test_an_edit_keeps_the_password_but_does_not_send_it_elsewhere(admin, spec, shared_site):
    page = add(admin, **connection_to(shared_site("made-hpos")))
    admin.post(f"{page}/places/hide", data={"names": "wp_termmeta"})
    before, shown = spec("live"), form_values(admin.get(f"{page}/edit").text)
    for change in ({"port": str(free_port())}, {"user": "other"}, {"ssl_mode": "disabled"}):
        assert "type the password again" in admin.post(f"{page}/edit", data=shown | change).text
    assert spec("live") == before

    admin.post(f"{page}/edit", data=shown | {"site_logins": "1"})
    after = spec("live")
    assert (after.site_logins, after.database_url, after.hidden) == (
        True,
        before.database_url,
        ("wp_termmeta",),
    )


def test_a_dump_survives_a_failed_refresh_and_its_snapshot_goes_with_the_site(admin, spec, cast, tmp_path):
    dump = dump_file("made-joomla-mysql", tmp_path)
    page = add(admin, name="copy", source="dump", dump=str(dump))
    assert admin.post(f"{page}/refresh").status_code == 303
    dump.write_bytes(dump.read_bytes()[:5000])
    assert 'class="notice error"' in admin.post(f"{page}/refresh").text
    assert "This is a snapshot" in admin.post(f"{page}/check").text

    admin.post(f"{page}/remove")
    assert (spec("copy"), list((cast.home / "snapshots").iterdir()), dump.exists()) == (None, [], True)


@pytest.mark.parametrize(
    ("form", "field", "message"),
    [
        ({"name": "demo-blog", "path": "."}, "name", "There is already a site demo-blog."),
        ({"name": "My Shop", "path": "."}, "name", "A site's name is"),
        ({}, "path", "Fill this in."),
        ({"path": "no such <folder>"}, "path", "does not exist"),
        ({"path": "a\0b"}, "path", "not a usable path"),
        ({"path": ".", "blog_id": "two"}, "blog_id", "two is not a number"),
        ({"path": ".", "ssh": "a b"}, "ssh", "Give the SSH host as"),
        ({"source": "dump", "dump": "absent.sql"}, "dump", "does not exist"),
        ({"source": "dump", "dump": "absent.sql", "path": "absent"}, "path", "does not exist"),
        (MYSQL | {"port": "70000"}, "port", "70000 is not a number from 1 to 65535."),
        (MYSQL | {"host": "mysql://db"}, "host", "Give a host such as"),
        (MYSQL | {"user": "u", "database": "d", "options": "a=b"}, "options", "ssl_ca, ssl_cert"),
        (SQLITE, "file", "absent.sqlite"),
        (SQLITE | {"env_file": "e"}, "env_file", "“Env file” needs the site's"),
    ],
)
def test_bad_input_is_named_at_its_field(admin, form, field, message):
    page = admin.post("/sites/new", data={"name": "new", "source": "folder"} | form).text
    assert message in error_at(page, field)
    assert "<folder>" not in page


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "mysql://u@localhost/d"),
        (" db:3307 ", "mysql://u@db:3307/d"),
        ("[::1]:3307", "mysql://u@[::1]:3307/d"),
        ("::1", "mysql://u@[::1]/d"),
        ("/run/db.sock", "mysql://u@localhost/d?unix_socket=/run/db.sock"),
        ("localhost:/run/db.sock", "mysql://u@localhost/d?unix_socket=/run/db.sock"),
    ],
)
def test_a_host_may_be_spelt_as_in_wp_config(host, url):
    request = request_from(
        {"source": "database", "engine": "mysql", "host": host, "user": "u", "database": "d"}, "a"
    )
    assert make_url(request.database_url) == make_url(url)
    assert request_from(fields_of(request), "a") == request


def test_hiding_a_table_closes_it_to_tools(app, admin, cast, spec):
    def count_comments():
        query = {"sql": f"SELECT COUNT(*) FROM {spec('demo-blog').prefix}comments"}
        reply = app.test_client().post("/api/v1/tools/db_query", json=query, headers=cast.bearer("admin"))
        return reply.json["success"]

    assert count_comments()
    admin.post("/sites/1/places/hide", data={"names": "\ufeff`Comments`\r\n\r\nusers.user_url, comments"})
    assert spec("demo-blog").hidden == ("comments", "users.user_url")
    assert not count_comments()
    admin.post("/sites/1/places/hide/remove", data={"entry": "comments"})
    assert count_comments()


@pytest.mark.parametrize(
    ("action", "names", "message"),
    [
        ("hide", "comments users.user_emial", "users.user_email"),
        ("hide", "a(b)<i>", "a(b)<i>"),
        ("hide", " ", "Choose at least one place."),
        ("open", "users.user_pass", "stays closed"),
        ("public", "no_such_type", "no_such_type"),
    ],
)
def test_a_refused_rule_is_explained_and_nothing_is_saved(admin, spec, action, names, message):
    before = spec("demo-blog")
    page = admin.post(f"/sites/1/places/{action}?at=typed", data={"names": names}).text
    assert message in error_at(page, "names")
    assert (form_values(page)["names"], spec("demo-blog")) == (names, before)
    assert "<i>" not in page


@pytest.mark.parametrize(
    ("name", "secret", "column"),
    [
        ("made-hpos", "users.user_pass", "users.user_email"),
        ("made-joomla-pgsql", "users.password", "users.email"),
    ],
)
def test_a_sites_closed_places_are_listed_and_a_column_is_hidden(admin, shared_site, name, secret, column):
    page = add(admin, **connection_to(shared_site(name)))
    assert f'value="{secret}" disabled' in admin.get(f"{page}/places?search={secret}&page=99").text
    assert column not in admin.get(f"{page}/places?search={column}").text.partition("</form>")[2]
    hidden = admin.post(f"{page}/places/hide", data={"names": column}).text
    assert "Column · <bdi>users</bdi>" in hidden.partition('id="rules"')[2].partition("</section>")[0]


def test_a_tools_own_column_can_be_hidden(admin, spec):
    page = admin.post("/sites/2/places/hide", data={"names": "billing_phone"}).text
    assert (spec("demo-shop").hidden, "wc_get_orders" in page) == (("billing_phone",), True)


def test_the_rules_of_a_site_that_is_down_are_listed_and_can_be_removed(admin, cast, spec, tmp_path):
    gone = f"sqlite:///{tmp_path}/gone.sqlite"
    cast.add_site(replace(spec("demo-blog"), database_url=gone, follows_config=False, hidden=("links",)))
    page = admin.get("/sites/1/places").text
    assert "Not checked" in page and "cannot be listed" in page
    admin.post("/sites/1/places/hide/remove", data={"entry": "links"})
    assert spec("demo-blog").hidden == ()


def test_the_default_site_moves(app, admin):
    admin.post("/sites/2/default")
    with app.app_context():
        assert (find_site("demo-blog").is_default, find_site("demo-shop").is_default) == (False, True)
