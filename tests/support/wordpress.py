"""A real WordPress: the system's package, installed and driven by PHP on a database of its own."""

import json
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.servers import program

PACKAGE = Path("/usr/share/wordpress")
ADMIN_PASSWORD = "admin-Pa55word"
_CONFIG = """<?php
define( 'DB_NAME', '{database}' );
define( 'DB_USER', 'tester' );
define( 'DB_PASSWORD', '{server.password}' );
define( 'DB_HOST', '127.0.0.1:{server.port}' );
define( 'DB_CHARSET', '{charset}' );
define( 'DISABLE_WP_CRON', true );
define( 'WP_HTTP_BLOCK_EXTERNAL', true );
$table_prefix = 'wp_';
/* More constants */
if ( ! defined( 'ABSPATH' ) ) {{
    define( 'ABSPATH', __DIR__ . '/' );
}}
require_once ABSPATH . 'wp-settings.php';
"""
_OFFLINE = """<?php
add_filter('pre_http_request', fn() => new WP_Error('offline', 'Tests make no requests.'));
add_filter('pre_wp_mail', '__return_true');
"""


@dataclass
class WordPress:
    folder: Path
    server: object
    database: str
    host: str

    def php(self, code, before=""):
        """Run PHP with WordPress and its admin functions loaded. Return what the code returns."""
        script = f"""<?php
            $_SERVER['HTTP_HOST'] = '{self.host}'; $_SERVER['REQUEST_URI'] = '/';
            {before}
            require '{self.folder}/wp-load.php';
            require_once ABSPATH . 'wp-admin/includes/upgrade.php';
            echo "\\n", json_encode((function () {{ {code} }})());
        """
        done = subprocess.run([program("php")], input=script.encode(), capture_output=True)
        assert done.returncode == 0, (done.stdout + done.stderr).decode(errors="replace")
        return json.loads(done.stdout.splitlines()[-1])

    def define(self, **constants):
        config = self.folder / "wp-config.php"
        lines = "".join(f"define( '{name}', {json.dumps(value)} );\n" for name, value in constants.items())
        config.write_text(config.read_text().replace("/* More", f"{lines}/* More"))

    def make_network(self):
        self.php(f"""
            global $wpdb;
            foreach ($wpdb->tables('ms_global') as $table => $name) $wpdb->$table = $name;
            install_network();
            populate_network(1, '{self.host}', 'admin@example.com', 'Network', '/', false);
        """)
        self.define(
            MULTISITE=True, SUBDOMAIN_INSTALL=False, DOMAIN_CURRENT_SITE=self.host, PATH_CURRENT_SITE="/"
        )


def install_wordpress(server, folder, host="blog.test", charset="utf8mb4"):
    """`folder` must not exist. The site is http://HOST, and its administrator is `admin`."""
    if not PACKAGE.is_dir():
        pytest.skip("the wordpress package is not installed")
    program("php")
    # Scripts and styles are most of the package, and only a browser needs them.
    unneeded = shutil.ignore_patterns("languages", ".htaccess", "*.js", "*.css", "fonts", "akismet")
    shutil.copytree(PACKAGE, folder, ignore=unneeded, ignore_dangling_symlinks=True)
    site = WordPress(folder, server, server.create_database(), host)
    (folder / "wp-config.php").write_text(
        _CONFIG.format(server=server, database=site.database, charset=charset)
    )
    (folder / "wp-content/mu-plugins").mkdir()
    (folder / "wp-content/mu-plugins/offline.php").write_text(_OFFLINE)
    site.php(
        f"""wp_install('Real blog', 'admin', 'admin@example.com', true, '', '{ADMIN_PASSWORD}');
            update_option('siteurl', 'http://{host}'); update_option('home', 'http://{host}');""",
        before="define('WP_INSTALLING', true);",
    )
    return site
