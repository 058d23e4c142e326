"""The tools that read a WordPress site."""

from phpclaw_admin.tools.base import Tool
from phpclaw_admin.tools.wordpress.comments import WpComments
from phpclaw_admin.tools.wordpress.cron import WpCron
from phpclaw_admin.tools.wordpress.log import ReadLog
from phpclaw_admin.tools.wordpress.media import WpMedia
from phpclaw_admin.tools.wordpress.menus import WpMenus
from phpclaw_admin.tools.wordpress.option import WpOption
from phpclaw_admin.tools.wordpress.plugins import WpPlugins
from phpclaw_admin.tools.wordpress.query import WpQuery
from phpclaw_admin.tools.wordpress.taxonomy import WpTaxonomy
from phpclaw_admin.tools.wordpress.users import WpUsers

TOOLS: tuple[Tool, ...] = (
    WpQuery(),
    WpUsers(),
    WpOption(),
    WpPlugins(),
    WpTaxonomy(),
    WpComments(),
    WpMedia(),
    WpMenus(),
    WpCron(),
    ReadLog(),
)
