"""A copy of a WordPress with WooCommerce, or of a Joomla, that runs on one of the test sites' databases."""

import os
import re
import shutil
from pathlib import Path

import pytest
from sqlalchemy import make_url

from tests.support.sites import shared_data

_VARIABLES = {"wordpress": "PHPCLAW_TEST_WORDPRESS", "joomla": "PHPCLAW_TEST_JOOMLA"}
_OFFLINE = """<?php
add_filter('pre_http_request', fn() => new WP_Error('offline', 'Tests make no requests.'), PHP_INT_MAX);
add_filter('pre_wp_mail', '__return_true');
"""


def real_site(loaded, folder, origin):
    """`loaded` is a fresh `LoadedSite`, and `folder` is empty or absent. The install itself is left alone."""
    variable = _VARIABLES[loaded.spec.kind]
    install = os.environ.get(variable) or pytest.skip(f"{variable} does not name an install's folder")
    its_own = shutil.ignore_patterns("wp-config.php", "configuration.php", "mu-plugins", "autoload_psr4.php")
    shutil.copytree(install, folder, ignore=its_own, dirs_exist_ok=True)
    configure = _configure_wordpress if loaded.spec.kind == "wordpress" else _configure_joomla
    configure(loaded, make_url(loaded.spec.database_url), Path(folder), origin)
    return Path(folder)


def _configure_wordpress(loaded, url, folder, origin):
    (folder / "wp-config.php").write_text(f"""<?php
define('DB_NAME', '{url.database}');
define('DB_USER', '{url.username}');
define('DB_PASSWORD', '{url.password}');
define('DB_HOST', '{url.host}:{url.port}');
define('DB_CHARSET', 'utf8mb4');
define('WP_HOME', '{origin}');
define('WP_SITEURL', '{origin}');
define('WP_ENVIRONMENT_TYPE', 'local');
define('DISABLE_WP_CRON', true);
define('WP_HTTP_BLOCK_EXTERNAL', true);
$table_prefix = '{loaded.spec.prefix}';
/* More constants */
defined('ABSPATH') || define('ABSPATH', __DIR__ . '/');
require_once ABSPATH . 'wp-settings.php';
""")
    (folder / "wp-content/mu-plugins").mkdir()
    (folder / "wp-content/mu-plugins/offline.php").write_text(_OFFLINE)


def _configure_joomla(loaded, url, folder, origin):
    text = shared_data("sites", loaded.name, "configuration.php.txt").read_text()
    settings = {
        "host": f"{url.host}:{url.port}",
        "user": url.username,
        "password": url.password,
        "db": url.database,
        "live_site": origin,
        "log_path": folder / "administrator/logs",
        "tmp_path": folder / "tmp",
    }
    if url.drivername == "postgresql":
        # Joomla 5.1 takes no port in PostgreSQL's host.
        settings |= {"host": url.host, "db": f"{url.database};port={url.port}"}
    for name, value in settings.items():
        text = re.sub(rf"(?m)(public \${name} = ).*$", rf"\g<1>'{value}';", text)
    (folder / "configuration.php").write_text(text)
    # These plugins make requests of their own.
    loaded.sql(
        f"UPDATE {loaded.spec.prefix}extensions SET enabled = 0 WHERE type = 'plugin' "
        "AND (element IN ('stats', 'schedulerunner') OR folder IN ('quickicon', 'task'))"
    )
