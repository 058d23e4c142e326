"""The demo's sample sites: the same for everyone, but dated up to today."""

from datetime import date
from pathlib import Path
from shutil import rmtree

from phpclaw_admin.demo.blog import add_blog
from phpclaw_admin.demo.joomla import build_joomla
from phpclaw_admin.demo.shop import build_shop
from phpclaw_admin.demo.wordpress import BLOG_PLUGINS
from phpclaw_admin.demo.wordpress_folder import build_wordpress
from phpclaw_admin.sites.spec import SiteSpec


def build_demo_sites(folder: Path, today: date) -> list[SiteSpec]:
    """Build each site in a sub-folder of its name, replacing an earlier build."""
    return [build(_emptied(folder / name), today) for name, build in _BUILDERS.items()]


def build_blog(folder: Path, today: date) -> SiteSpec:
    return build_wordpress("demo-blog", "The Potting Shed", BLOG_PLUGINS, add_blog, folder, today)


def _emptied(folder: Path) -> Path:
    if folder.exists():
        rmtree(folder)
    folder.mkdir(parents=True)
    return folder.resolve()


_BUILDERS = {"demo-blog": build_blog, "demo-shop": build_shop, "demo-joomla": build_joomla}
