"""Checks on a site's state that need neither a model nor the site's PHP."""

from phpclaw_admin.tools.pack import ToolPack

TOOLS = ToolPack(
    __name__,
    site_health="site_health.SiteHealth",
    site_changes="site_changes.SiteChanges",
)
