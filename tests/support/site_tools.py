"""Every tool that reads a site, and a toolbox over several sites."""

from pathlib import Path

from phpclaw_admin.caller import CONSOLE
from phpclaw_admin.sites.site import Site
from phpclaw_admin.tools import health, joomla, sql, woocommerce, wordpress
from phpclaw_admin.tools.base import Workspace
from phpclaw_admin.tools.policy import GrantedSite, Policy
from phpclaw_admin.tools.toolbox import Toolbox
from tests.support.sites import NOW

PACKS = [package.TOOLS for package in (wordpress, woocommerce, joomla, sql, health)]
SITE_TOOLS = [tool for pack in PACKS for tool in pack]


def toolbox_over(specs, caller=CONSOLE, policy=None, tools=SITE_TOOLS, **options):
    granted = [GrantedSite(Site(spec), policy or Policy()) for spec in specs]
    return Toolbox(
        tools, caller, granted, Workspace(Path("unused"), Path("unused")), clock=lambda: NOW, **options
    )
