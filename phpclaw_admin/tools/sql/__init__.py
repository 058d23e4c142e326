"""The two tools that run SQL of the model's own."""

from phpclaw_admin.tools.pack import ToolPack

TOOLS = ToolPack(
    __name__,
    db_query="db_query.DbQuery",
    joomla_database_query="joomla_database_query.JoomlaDatabaseQuery",
)
