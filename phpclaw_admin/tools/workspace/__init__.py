"""Tools that work on files, commands and URLs."""

from phpclaw_admin.tools.base import Tool

TOOLS: tuple[Tool, ...] = ()
