"""The tools that read a Joomla site."""

from phpclaw_admin.tools.pack import ToolPack

TOOLS = ToolPack(
    __name__,
    joomla_articles="articles.JoomlaArticles",
    joomla_categories="categories.JoomlaCategories",
    joomla_extensions="extensions.JoomlaExtensions",
    joomla_users="users.JoomlaUsers",
)
