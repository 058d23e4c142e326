"""The tools that read a WordPress site."""

from phpclaw_admin.tools.base import Tool
from phpclaw_admin.tools.wordpress.comments import WpComments
from phpclaw_admin.tools.wordpress.option import WpOption
from phpclaw_admin.tools.wordpress.query import WpQuery
from phpclaw_admin.tools.wordpress.users import WpUsers

TOOLS: tuple[Tool, ...] = (WpQuery(), WpUsers(), WpOption(), WpComments())
