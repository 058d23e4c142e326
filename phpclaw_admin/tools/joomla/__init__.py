"""The tools that read a Joomla site."""

from phpclaw_admin.tools.base import Tool
from phpclaw_admin.tools.joomla.articles import JoomlaArticles
from phpclaw_admin.tools.joomla.categories import JoomlaCategories
from phpclaw_admin.tools.joomla.extensions import JoomlaExtensions
from phpclaw_admin.tools.joomla.users import JoomlaUsers

TOOLS: list[Tool] = [JoomlaArticles(), JoomlaCategories(), JoomlaExtensions(), JoomlaUsers()]
