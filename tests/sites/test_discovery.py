"""Adding, checking and refreshing a site, and what is said when that fails."""

import json
import sqlite3
from contextlib import closing
from dataclasses import asdict

import pytest

from phpclaw_admin.sites.discovery import SiteRequest, check, discover, forget, refresh
from phpclaw_admin.sites.errors import SiteError
from phpclaw_admin.sites.site import Site
from phpclaw_admin.sites.spec import SiteSpec
from phpclaw_admin.sites.urls import parse_url
from tests.support.servers import free_port
from tests.support.tiny_sites import joomla_sql, wordpress_sql, write_wp_config


@pytest.fixture
def add(tmp_path):
    return lambda **fields: discover(SiteRequest("test", **fields), tmp_path / "data")


@pytest.fixture
def database(mariadb):
    name = mariadb.create_database()
    mariadb.sql(wordpress_sql("wp_", "First"), name)
    return name


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("shop-hpos", ("WordPress", "wp_", "11.0.1", "hpos")),
        ("shop-legacy", ("WordPress", "shop7_", "8.9.3", "posts")),
        ("joomla-mysql", ("Joomla", "x7k2q_", "5.3.4", None)),
        ("joomla-pgsql", ("Joomla", "m4vd9_", "5.3.4", None)),
    ],
)
def test_a_url_alone_is_enough(add, shared_site, name, expected):
    loaded = shared_site(name)
    spec = add(database_url=loaded.spec.database_url)
    report = check(Site(spec))
    version = report.woocommerce_version or report.cms_version
    assert (report.cms, report.prefix, version, report.order_store) == expected
    assert report.server_version.split()[0] == type(loaded.server).__name__
    assert report.can_write
    assert loaded.server.password not in repr(report) + repr(spec)
    stored = json.loads(json.dumps(asdict(spec)))
    lists = {name: tuple(value) for name, value in stored.items() if isinstance(value, list)}
    assert SiteSpec(**stored | lists) == spec


@pytest.mark.parametrize("server_name", ["site_server", "postgresql"])
@pytest.mark.parametrize("wrong", ["host", "password", "database", "prefix"])
def test_the_wrong_part_is_named(request, add, server_name, wrong):
    server = request.getfixturevalue(server_name)
    name = server.create_database()
    server.sql(joomla_sql("jos_"), name)
    url = server.url(name)
    fields = {
        "host": {"database_url": url.replace(f":{server.port}/", f":{free_port()}/")},
        "password": {"database_url": url, "database_password": "not-the-Pa55word"},
        "database": {"database_url": url + "_typo"},
        "prefix": {"database_url": url, "prefix": "typo_"},
    }
    expected = {"host": "host 127.0.0.1:", "database": f"database '{name}_typo'", "prefix": "'typo_'.*'jos_'"}
    with pytest.raises(SiteError, match=expected.get(wrong, wrong)) as caught:
        add(**fields[wrong])
    assert "\n" not in str(caught.value)
    assert "Pa55word" not in str(caught.value)


def test_several_sites_are_listed_and_each_sees_only_its_own_tables(add, mariadb, database):
    mariadb.sql(
        wordpress_sql("wp_old_", "Second") + joomla_sql("jos_") + "CREATE TABLE wp_404_log (a INT)", database
    )
    with pytest.raises(SiteError, match=r"'jos_' \(Joomla\), 'wp_' \(WordPress\), 'wp_old_' .* --prefix"):
        add(database_url=mariadb.url(database))
    with Site(add(database_url=mariadb.url(database), prefix="wp_")).reader() as db:
        assert [table.name for table in db.catalog()] == [
            "wp_404_log",
            "wp_options",
            "wp_postmeta",
            "wp_posts",
        ]


def test_a_select_only_account_with_an_awkward_password_by_socket(add, mariadb, database, tmp_path):
    password = "p@ss/wörd#?%41:"
    mariadb.sql(f"GRANT SELECT ON {database}.* TO reader@localhost IDENTIFIED BY '{password}'")
    write_wp_config(tmp_path, database, "reader", password, f"localhost:{mariadb.socket}")
    report = check(Site(add(path=tmp_path)))
    assert (report.profile.title, report.can_write, report.warnings) == ("First", False, ())


def test_a_postgresql_role_needs_and_only_needs_select(add, postgresql):
    name = postgresql.create_database()
    postgresql.sql(joomla_sql("jos_") + "CREATE ROLE reader LOGIN PASSWORD 'secret';", name)
    url = f"postgres://reader:secret@127.0.0.1:{postgresql.port}/{name}"
    with pytest.raises(SiteError, match="lacks the SELECT privilege"):
        add(database_url=url)
    postgresql.sql("GRANT SELECT ON ALL TABLES IN SCHEMA public TO reader", name)
    assert not check(Site(add(database_url=url))).can_write


def test_a_changed_password_is_followed_at_once_and_a_changed_database_on_refresh(
    add, mariadb, database, tmp_path
):
    def set_up(name, password):
        mariadb.sql(f"GRANT SELECT ON {name}.* TO mover@'127.0.0.1' IDENTIFIED BY '{password}'")
        write_wp_config(tmp_path, name, "mover", password, f"127.0.0.1:{mariadb.port}")

    set_up(database, "before")
    spec = add(path=tmp_path)
    forget(spec)
    moved = mariadb.create_database()
    mariadb.sql(wordpress_sql("wp_", "Moved"), moved)
    set_up(moved, "afterwards")
    assert Site(spec).profile().title == "First"
    assert Site(refresh(spec, tmp_path)).profile().title == "Moved"


def test_a_url_replaces_the_database_in_the_folder(add, mariadb, database, tmp_path):
    (tmp_path / "wp-config.php").write_text(
        "<?php define('DB_NAME', getenv('UNSET')); $table_prefix = 'wp_';"
    )
    spec = add(path=tmp_path, database_url=mariadb.url(database).replace("mysql:", "mariadb:"))
    assert Site(refresh(spec, tmp_path)).profile().features == {"files"}


def test_a_failure_after_a_default_names_the_unset_variable(add, mariadb, database, tmp_path):
    write_wp_config(tmp_path, database, "tester", "", f"127.0.0.1:{mariadb.port}")
    config = tmp_path / "wp-config.php"
    config.write_text(config.read_text().replace("''", "getenv('SITE_PASSWORD') ?: 'guess'"))
    with pytest.raises(SiteError, match=r"password.*SITE_PASSWORD"):
        add(path=tmp_path)


@pytest.fixture
def sqlite_site(tmp_path):
    folder = tmp_path / "my site #1?"
    (folder / "wp-content/database").mkdir(parents=True)
    write_wp_config(folder, "leftover", "leftover", "leftover", f"127.0.0.1:{free_port()}")
    (folder / "wp-content/db.php").write_text("<?php // SQLite drop-in")
    with closing(sqlite3.connect(folder / "wp-content/database/.ht.sqlite")) as connection:
        connection.executescript(wordpress_sql("wp_", "In a file"))
    return folder


def test_the_sqlite_drop_in_wins_over_leftover_constants(add, sqlite_site):
    file = sqlite_site / "wp-content/database/.ht.sqlite"
    before = file.read_bytes()
    spec = add(path=sqlite_site)
    assert Site(spec).profile().title == "In a file"
    forget(spec)
    assert file.read_bytes() == before


def test_a_sqlite_file_outside_the_folder_needs_the_operator_to_name_it(add, sqlite_site, tmp_path):
    spec = add(path=sqlite_site)
    file = sqlite_site / "wp-content/database/.ht.sqlite"
    file.symlink_to(file.rename(tmp_path / "elsewhere.db"))
    with pytest.raises(SiteError, match="outside the site's folder"):
        add(path=sqlite_site)
    with pytest.raises(SiteError, match="out of the site's folder"):
        Site(spec).profile()
    assert Site(add(database_url=f"sqlite:///{tmp_path}/elsewhere.db")).profile().title == "In a file"


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"name": "My Shop", "path": "."}, "1 to 40"),
        ({"name": "shop\n", "path": "."}, "1 to 40"),
        ({"name": "a" * 41, "path": "."}, "1 to 40"),
        ({}, "folder, --db-url or --dump"),
        ({"path": "nowhere"}, "does not exist"),
        ({"path": "."}, "wp-config.php or configuration.php"),
        ({"database_url": "oracle://u:hunter2@127.0.0.1/d"}, "must have the form"),
        ({"database_url": "mysql://u:hunter2@127.0.0.1:port/d"}, "must have the form"),
        ({"database_url": "mysql://u:hunter2@127.0.0.1"}, "names no database"),
        ({"database_url": "mysql://u:hunter2@127.0.0.1/d?local_infile=1"}, "only the parameters"),
        ({"database_url": "sqlite:///missing.db"}, "missing.db does not exist"),
        ({"dump": "a.sql", "site_logins": True}, "--site-logins cannot go with --dump"),
        ({"dump": "a.sql"}, "a.sql does not exist"),
        ({"path": ".", "ssh": "-oProxyCommand=true"}, "USER@HOST"),
        ({"path": ".", "ssh": "user@-oProxyCommand=true"}, "USER@HOST"),
    ],
)
def test_bad_requests(tmp_path, monkeypatch, fields, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SiteError, match=message) as caught:
        discover(SiteRequest(**{"name": "test"} | fields), tmp_path)
    assert "hunter2" not in str(caught.value)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("typed", "password"), [("p%40ss", "p@ss"), ("p@ss", "p@ss"), ("a/b#c", "a/b#c")])
def test_passwords_as_people_paste_them(typed, password):
    url = parse_url(f" Postgres://reader:{typed}@db:5433/site?sslmode=verify-full ")
    assert (url.drivername, url.password, url.host, url.database) == ("postgresql", password, "db", "site")
    assert url.query == {"ssl_mode": "verify_identity"}
