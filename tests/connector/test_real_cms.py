"""A current WordPress with WooCommerce, and a real Joomla, each installing the ZIP with its own installer."""

import subprocess
from dataclasses import replace

import pytest

from phpclaw_admin.sites.connector.link import recognise
from phpclaw_admin.sites.connector.package import build_zip
from phpclaw_admin.sites.connector.pairing import Pairing
from phpclaw_admin.sites.errors import SiteUnavailableError
from phpclaw_admin.sites.report import check
from phpclaw_admin.sites.site import Site
from phpclaw_admin.tools.results import to_json
from tests.support.connectors import OPCACHE, calls_on, connected, envelope_of, proxied
from tests.support.real_cms import real_site
from tests.support.servers import program
from tests.support.wordpress import WordPress

SITES = [
    pytest.param("shop-hpos", marks=pytest.mark.real_woocommerce),
    pytest.param("joomla-mysql", marks=pytest.mark.real_joomla),
    pytest.param("joomla-pgsql", marks=pytest.mark.real_joomla),
]


def install(loaded, folder, origin, file):
    if loaded.spec.kind == "joomla":
        command = [program("php"), folder / "cli/joomla.php", "extension:install", f"--path={file}"]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return switch(loaded, 1)
    return WordPress(folder, loaded.server, loaded.database, origin.removeprefix("http://")).php(f"""
        require_once ABSPATH . 'wp-admin/includes/class-wp-upgrader.php';
        add_filter('filesystem_method', fn() => 'direct');
        $upgrader = new Plugin_Upgrader(new Automatic_Upgrader_Skin());
        $upgrader->install('{file}');
        activate_plugin($upgrader->plugin_info());""")


def switch(loaded, enabled):
    loaded.sql(
        f"UPDATE {loaded.spec.prefix}extensions SET enabled = {enabled} WHERE element LIKE 'phpclaw_%'"
    )


@pytest.mark.parametrize("name", SITES)
def test_results_equal_those_from_the_folder(fresh_site, tmp_path, name):
    loaded, folder, file = fresh_site(name), tmp_path / "site", tmp_path / "connector.zip"
    folder.mkdir()
    with proxied(folder, *OPCACHE) as proxy:
        real_site(loaded, folder, proxy.origin)
        pairing = Pairing(loaded.spec.kind, proxy.origin)
        found = recognise(f"{proxy.origin}/a/page", None)
        assert (found.kind, found.address) == (pairing.kind, proxy.origin)
        with pytest.raises(SiteUnavailableError, match="not installed"):
            connected(pairing)
        file.write_bytes(build_zip(name, pairing))
        install(loaded, folder, proxy.origin, file)
        spec, direct = connected(pairing, name), replace(loaded.spec, path=str(folder))
        report = check(Site(spec))
        print(report.cms, report.cms_version, report.woocommerce_version, report.php_version)
        assert (report.profile, report.warnings) == (Site(direct).profile(), ())
        if report.woocommerce_version:
            header = (folder / "wp-content/plugins/woocommerce/woocommerce.php").read_text()
            assert f"* Version: {report.woocommerce_version}\n" in header

        calls = [(tool.name, arguments) for tool, arguments in calls_on(spec)]
        if pairing.kind == "joomla":
            calls.append(("joomla_extensions", {"columns": ["name", "title"], "limit": 50}))
            sessions = loaded.sql(f"SELECT COUNT(*) FROM {spec.prefix}session")
        for tool, arguments in calls:
            ours = envelope_of(spec, tool, arguments)
            assert not any(secret["value"] in to_json(ours) for secret in loaded.truth["secrets"]), tool
            # The files are of another version than the database's record of them.
            if tool not in ("site_health", "read_log"):
                assert ours == envelope_of(direct, tool, arguments), (tool, arguments)

        if pairing.kind == "joomla":
            assert loaded.sql(f"SELECT COUNT(*) FROM {spec.prefix}session") == sessions
            switch(loaded, 0)
            with pytest.raises(SiteUnavailableError, match="deactivated"):
                Site(spec).profile()
