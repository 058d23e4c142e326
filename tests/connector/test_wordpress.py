"""What only a real WordPress's PHP can say."""

from pathlib import Path

import pytest

from phpclaw_admin.sites.connector import session
from phpclaw_admin.sites.connector.pairing import Pairing
from phpclaw_admin.sites.discovery import SiteRequest, discover
from phpclaw_admin.sites.report import check
from phpclaw_admin.sites.site import Site
from phpclaw_admin.tools.results import to_json
from tests.support.connectors import activate_in_wordpress, connected, envelope_of
from tests.support.site_tools import toolbox_over
from tests.support.sites import caller_with

SALT = "w8#Lq!salt-of-this-site-2d"
#: As an object cache does, it keeps the update check out of the database.
SETUP = """<?php
add_filter('pre_site_transient_update_plugins', fn() => (object) [
    'response' => ['acme/acme.php' => (object) ['new_version' => '2.0']]]);
add_filter('pre_site_transient_update_themes', fn() => (object) [
    'response' => ['sky' => ['new_version' => '3.1']]]);
add_filter('pre_site_transient_update_core', fn() => (object) [
    'updates' => [(object) ['response' => 'upgrade', 'current' => '99.1']]]);
define('ACME_META_KEY', '_acme_colour');
add_action('init', function () {
    $GLOBALS['wp_version'] = 'hidden';
    register_post_type('recipe', ['public' => !get_option('recipes_are_private')]);
    register_post_type('lead', ['public' => false]);
});
"""


@pytest.fixture(scope="module")
def furnished(new_wordpress):
    site, proxy = new_wordpress()
    site.define(WP_CACHE_KEY_SALT="example.com", AUTH_SALT=SALT)
    site.define(WP_DEBUG_LOG=str(site.folder.parent / "errors.log"))
    files = {
        "mu-plugins/setup.php": SETUP,
        "plugins/acme/acme.php": "<?php /* Plugin Name: Acme <b>Café</b>\nVersion: 1.4\nAuthor: Acme Ltd */",
        "themes/sky/style.css": "/* Theme Name: Blue Sky\nVersion: 3.0 */",
        "themes/sky/index.php": "",
    }
    for name, text in files.items():
        (file := site.folder / "wp-content" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    site.php("""switch_theme('sky');
        foreach (['recipe', 'lead'] as $type)
            wp_insert_post(['post_type' => $type, 'post_title' => "A $type", 'post_status' => 'publish']);""")
    activate_in_wordpress(site, pairing := Pairing("wordpress", proxy.origin))
    return site, connected(pairing)


def test_the_check_gives_real_versions_and_the_theme(furnished):
    site, spec = furnished
    report = check(Site(spec))
    assert [report.cms_version, report.php_version] == site.php(
        "require ABSPATH . 'wp-includes/version.php'; return [$wp_version, strtok(PHP_VERSION, '-+~')];"
    )
    assert (report.theme, report.plugin_count, report.profile.url) == (
        "Blue Sky 3.0",
        2,
        f"http://{site.host}",
    )


def test_plugins_have_their_names_and_updates_that_the_database_lacks(furnished):
    _, spec = furnished
    columns = ["name", "version", "author", "active", "update_available"]
    found = envelope_of(spec, "wp_plugins", {"columns": columns})
    acme, connector = ([plugin[name] for name in columns] for plugin in found["data"]["plugins"])
    assert acme == ["Acme Café", "1.4", "Acme Ltd", False, "2.0"]
    assert connector[0] == "phpClaw Connector (site)"
    assert {warning["code"] for warning in found["warnings"]} == {"UNTRUSTED_CONTENT"}
    health = to_json(envelope_of(spec, "site_health", {"check": "updates"})["data"])
    assert all(words in health for words in ("WordPress 99.1", "Acme Café 2.0", "Blue Sky 3.1"))
    assert "on record" not in health


def test_a_caches_salt_and_a_plugins_key_are_not_taken_for_secrets(furnished):
    site, spec = furnished
    site.php(
        f"wp_insert_post(['post_title' => 'example.com _acme_colour {SALT}', 'post_status' => 'publish']);"
    )
    direct = discover(SiteRequest("direct", path=str(site.folder)), Path("unused"))
    for way in (spec, direct):
        [post] = envelope_of(way, "wp_query", {"search": "acme"})["data"]["posts"]
        assert post["title"].startswith("example.com _acme_colour ***")


def test_a_post_type_is_public_while_the_site_says_so(furnished, monkeypatch):
    site, spec = furnished
    monkeypatch.setattr(session, "PUBLIC_TYPES_SECONDS", 0)
    monkeypatch.setattr(session, "_public_types", {})

    def shows(post_type):
        toolbox = toolbox_over([spec], caller_with("phpclaw_use_chat"))
        return f"A {post_type}" in to_json(toolbox.run("wp_query", {"post_type": post_type}).envelope)

    assert (shows("recipe"), shows("lead")) == (True, False)
    site.php("update_option('recipes_are_private', 1);")
    assert not shows("recipe")


def test_the_log_is_read_from_its_end_without_the_configured_secrets(furnished):
    site, spec = furnished
    log = site.folder.parent / "errors.log"
    assert envelope_of(spec, "read_log")["error"]["code"] == "LOG_UNAVAILABLE"
    fatal = f"[21-Dec-2026 11:00:00 UTC] PHP Fatal error: with {SALT} in /a.php on line 1\n"
    log.write_text(fatal)
    found = envelope_of(spec, "read_log")
    assert "PHP Fatal error" in found["data"]["lines"][0]
    assert SALT not in to_json(found) and "SCAN_TRUNCATED" not in to_json(found)
    assert "1 fatal error" in to_json(envelope_of(spec, "site_health", {"check": "fatal_errors"}))

    log.write_text(fatal + "[21-Dec-2026 11:30:00 UTC] PHP Notice: again\n" * 60_000)
    found = envelope_of(spec, "read_log", {"aggregate": True})
    assert found["data"]["size_bytes"] == log.stat().st_size
    assert found["data"]["total_lines"] == found["data"]["notice_count"] < 60_000
    assert "SCAN_TRUNCATED" in to_json(found["warnings"])
    assert "No fatal error in" not in to_json(envelope_of(spec, "site_health", {"check": "fatal_errors"}))

    log.unlink()
    log.symlink_to(site.folder / "wp-config.php")
    assert envelope_of(spec, "read_log")["error"]["code"] == "LOG_UNAVAILABLE"


def test_each_blog_of_a_network_has_its_own_connector(new_wordpress):
    site, proxy = new_wordpress()
    site.make_network()
    # Before 6.6, WordPress takes the port out of a new blog's domain.
    site.php(f"""
        $blog = wpmu_create_blog('{site.host}', '/second/', 'Second blog', 1);
        $GLOBALS['wpdb']->query("UPDATE wp_blogs SET domain = '{site.host}'");
        foreach (['home', 'siteurl'] as $name) update_blog_option($blog, $name, '{proxy.origin}/second');""")
    pairings = Pairing("wordpress", proxy.origin), Pairing("wordpress", f"{proxy.origin}/second")
    for pairing in pairings:
        activate_in_wordpress(site, pairing, network=True)
    first, second = map(connected, pairings)
    assert [(spec.prefix, spec.blog_id) for spec in (first, second)] == [("wp_", 1), ("wp_", 2)]
    assert [Site(spec).profile().title for spec in (first, second)] == ["Real blog", "Second blog"]
    assert not envelope_of(second, "db_query", {"sql": "SELECT ID FROM wp_posts"})["success"]
    plugins = envelope_of(second, "wp_plugins", {"columns": ["network_active"]})["data"]["plugins"]
    assert [plugin["network_active"] for plugin in plugins] == [True, True]


def test_utf8_kept_in_latin1_tables_reads_as_the_site_shows_it(new_wordpress):
    site, proxy = new_wordpress(charset="latin1")
    site.php("wp_insert_post(['post_title' => 'Grüße €', 'post_status' => 'publish']);")
    activate_in_wordpress(site, pairing := Pairing("wordpress", proxy.origin))
    found = envelope_of(connected(pairing), "wp_query", {"search": "Grüße"})
    assert [post["title"] for post in found["data"]["posts"]] == ["Grüße €"]
