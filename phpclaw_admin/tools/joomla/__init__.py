"""Joomla tools."""

from phpclaw_admin.tools.base import Tool

TOOLS: tuple[Tool, ...] = ()
