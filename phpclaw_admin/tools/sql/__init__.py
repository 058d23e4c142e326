"""The two tools that run SQL of the model's own."""

from phpclaw_admin.tools.base import Tool
from phpclaw_admin.tools.sql.db_query import DbQuery
from phpclaw_admin.tools.sql.joomla_database_query import JoomlaDatabaseQuery

TOOLS: list[Tool] = [DbQuery(), JoomlaDatabaseQuery()]
