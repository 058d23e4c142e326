"""The demo's sample sites: the same for everyone, but dated up to today."""

from collections.abc import Callable, Sequence
from datetime import date
from pathlib import Path
from shutil import rmtree

from phpclaw_admin.demo.blog import add_blog
from phpclaw_admin.demo.wordpress import COMMON_PLUGINS, Plugin, install_wordpress
from phpclaw_admin.demo.wordpress_folder import PREFIX, write_site_folder
from phpclaw_admin.demo.wordpress_writer import WordPressWriter
from phpclaw_admin.demo.writer import SiteWriter
from phpclaw_admin.sites.spec import SiteSpec


def build_demo_sites(folder: Path, today: date) -> list[SiteSpec]:
    """Build each site in a sub-folder of its name, replacing an earlier build."""
    return [build(_emptied(folder / name), today) for name, build in _BUILDERS.items()]


def build_blog(folder: Path, today: date) -> SiteSpec:
    return _build_wordpress("demo-blog", "The Potting Shed", COMMON_PLUGINS, add_blog, folder, today)


def _build_wordpress(
    name: str,
    title: str,
    plugins: Sequence[Plugin],
    fill: Callable[[WordPressWriter, date], None],
    folder: Path,
    today: date,
) -> SiteSpec:
    url = f"sqlite:///{write_site_folder(folder, plugins, today)}"
    with SiteWriter(url, PREFIX) as rows:
        site = WordPressWriter(rows, f"https://{name}.example.com", "Europe/London")
        install_wordpress(site, title, today, plugins)
        fill(site, today)
        site.finish()
    return SiteSpec(name, "wordpress", url, PREFIX, path=str(folder))


def _emptied(folder: Path) -> Path:
    if folder.exists():
        rmtree(folder)
    folder.mkdir(parents=True)
    return folder.resolve()


_BUILDERS = {"demo-blog": build_blog}
