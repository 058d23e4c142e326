"""A generated WordPress site's folder: its SQLite database, configuration, plugin headers and log."""

from collections.abc import Callable, Sequence
from datetime import date, timedelta
from pathlib import Path

from phpclaw_admin.demo.wordpress import WORDPRESS_VERSION, Plugin, install_wordpress
from phpclaw_admin.demo.wordpress_writer import WordPressWriter
from phpclaw_admin.demo.words import latest_moment
from phpclaw_admin.demo.writer import SiteWriter
from phpclaw_admin.sites.spec import SiteSpec

PREFIX = "wp_"
_CONFIG = f"""<?php
define( 'DB_NAME', 'wordpress' );
define( 'WP_DEBUG', true );
define( 'WP_DEBUG_LOG', true );
$table_prefix = '{PREFIX}';
require_once __DIR__ . '/wp-settings.php';
"""


def build_wordpress(
    name: str,
    title: str,
    plugins: Sequence[Plugin],
    fill: Callable[[WordPressWriter, date], None],
    folder: Path,
    today: date,
) -> SiteSpec:
    """Install a site in an empty folder, and let `fill` add its content."""
    url = f"sqlite:///{_write_files(folder, plugins, today)}"
    with SiteWriter(url, PREFIX) as rows:
        site = WordPressWriter(rows, f"https://{name}.example.com", "Europe/London")
        install_wordpress(site, title, today, plugins)
        fill(site, today)
        site.finish()
    return SiteSpec(name, "wordpress", url, PREFIX, path=str(folder))


def _write_files(folder: Path, plugins: Sequence[Plugin], today: date) -> Path:
    """Return where the database belongs: the place that WordPress's SQLite drop-in uses."""
    files = {
        "wp-config.php": _CONFIG,
        "wp-includes/version.php": f"<?php\n$wp_version = '{WORDPRESS_VERSION}';\n",
        "wp-content/db.php": "<?php\n// Stands for the SQLite drop-in.\n",
        "wp-content/debug.log": _log(plugins, today),
        **{f"wp-content/plugins/{plugin.file}": _header(plugin) for plugin in plugins},
    }
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    (folder / "wp-content/database").mkdir()
    return folder / "wp-content/database/.ht.sqlite"


def _header(plugin: Plugin) -> str:
    return f"""<?php
/**
 * Plugin Name: {plugin.name}
 * Description: {plugin.description}
 * Version: {plugin.version}
 * Author: {plugin.author}
 */
"""


def _log(plugins: Sequence[Plugin], today: date) -> str:
    entries = [(hours, message, plugin.slug) for plugin in plugins for hours, message in plugin.log]
    return "".join(
        f"[{latest_moment(today) - timedelta(hours=hours, minutes=17):%d-%b-%Y %H:%M:%S} UTC] PHP {message}"
        f" in /var/www/html/wp-content/plugins/{slug}/{slug}.php on line {40 + len(message)}\n"
        for hours, message, slug in sorted(entries, reverse=True)
    )
