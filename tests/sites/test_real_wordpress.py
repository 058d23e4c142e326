"""Sites that WordPress itself has installed: a network, and one with an old character set."""

import subprocess

import pytest
from sqlalchemy import select

from phpclaw_admin.sites import wordpress_tables as wp
from phpclaw_admin.sites.discovery import SiteRequest, check, discover
from phpclaw_admin.sites.errors import SiteError
from phpclaw_admin.sites.expressions import contains
from phpclaw_admin.sites.phpvalues import unserialize
from phpclaw_admin.sites.site import Site
from tests.support.servers import program
from tests.support.wordpress import install_wordpress


@pytest.fixture(scope="module")
def network(mariadb, tmp_path_factory):
    site = install_wordpress(mariadb, tmp_path_factory.mktemp("network") / "www")
    site.make_network()
    site.php("""
        wpmu_create_blog('blog.test', '/shop/', 'Tea & Cake', 1);
        wpmu_create_blog('blog.test', '/other/', 'Other', 1);
        update_site_option('active_sitewide_plugins', ['woocommerce/woocommerce.php' => 1]);
        switch_to_blog(2);
        update_option('timezone_string', 'Europe/Oslo');
        wp_insert_post(['post_title' => 'Only in the shop', 'post_status' => 'publish']);
    """)
    return site


@pytest.fixture(params=["folder", "url", "dump"])
def add_blog(request, network, mariadb, tmp_path):
    source = {"path": network.folder}
    if request.param == "url":
        source = {"database_url": mariadb.url(network.database)}
    elif request.param == "dump":
        source = {"dump": tmp_path / "network.sql"}
        login = ["--no-defaults", f"--socket={mariadb.socket}", "-uroot"]
        subprocess.run([program("mariadb-dump"), *login, "-r", source["dump"], network.database], check=True)
    return lambda **choice: Site(discover(SiteRequest("net", **source, **choice), tmp_path))


def test_a_blog_has_its_own_tables_and_the_networks_users_and_plugins(add_blog):
    with add_blog(blog_id=2).reader() as db:
        assert (db.profile.title, db.profile.url) == ("Tea & Cake", "http://blog.test/shop")
        assert db.profile.timezone_name == "Europe/Oslo"
        assert {"woocommerce", "multisite"} <= db.profile.features
        assert {"post_title": "Only in the shop"} in db.rows(select(wp.posts.c.post_title))
        assert db.scalar(select(wp.users.c.user_login)) == "admin"
        foreign = {table.name: table.shared for table in db.catalog() if not table.name.startswith("wp_2_")}
        assert foreign == {"wp_usermeta": True, "wp_users": True}


def test_the_first_blog_sees_neither_the_others_nor_the_networks_tables(add_blog):
    with add_blog().reader() as db:
        assert " ".join(table.name.removeprefix("wp_") for table in db.catalog()) == (
            "commentmeta comments links options postmeta posts term_relationships term_taxonomy termmeta "
            "terms usermeta users"
        )


def test_a_blog_may_be_named_by_its_prefix(add_blog):
    spec = add_blog(prefix="wp_3_").spec
    assert (spec.prefix, spec.blog_id) == ("wp_", 3)


def test_a_blog_that_does_not_exist_is_refused_with_those_that_do(add_blog):
    with pytest.raises(SiteError, match=r"no blog 9\. Its blogs are 1, 2, 3\."):
        add_blog(blog_id=9)


def test_the_report_has_wordpresss_own_version(network, tmp_path):
    report = check(Site(discover(SiteRequest("net", network.folder), tmp_path)))
    assert report.cms_version == network.php("return get_bloginfo('version');")
    assert report.files_readable


@pytest.fixture(scope="module")
def latin1_site(mariadb, tmp_path_factory):
    return install_wordpress(mariadb, tmp_path_factory.mktemp("old") / "www", charset="latin1")


@pytest.mark.parametrize(
    ("blog_charset", "title"),
    [("UTF-8", "Café Привет 🎥"), ("ISO-8859-1", "Café"), ("windows-1251", "Привет")],
)
def test_text_in_latin1_tables_is_read_as_the_site_shows_it(latin1_site, tmp_path, blog_charset, title):
    latin1_site.php(f"""
        global $wpdb;
        $title = hex2bin('{title.encode(blog_charset).hex()}');
        update_option('blog_charset', '{blog_charset}');
        update_option('greeting', ['text' => $title]);
        $wpdb->update($wpdb->posts, ['post_title' => $title], ['ID' => 1]);
    """)
    url = latin1_site.server.url(latin1_site.database) + (
        "?charset=latin1" if blog_charset == "UTF-8" else ""
    )
    for request in (SiteRequest("old", latin1_site.folder), SiteRequest("old", database_url=url)):
        with Site(discover(request, tmp_path)).reader() as db:
            found = select(wp.posts.c.ID, wp.posts.c.post_title).where(contains(wp.posts.c.post_title, title))
            assert db.rows(found) == [{"ID": 1, "post_title": title}]
            assert unserialize(db.options("greeting")["greeting"], db.encoding) == {"text": title}
