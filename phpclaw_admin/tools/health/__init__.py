"""Checks on a site's state that need neither a model nor the site's PHP."""

from phpclaw_admin.tools.base import Tool
from phpclaw_admin.tools.health.site_health import SiteHealth

TOOLS: tuple[Tool, ...] = (SiteHealth(),)
