"""Packagers that check and zip a plugin or an extension."""

from phpclaw_admin.tools.base import Tool

TOOLS: tuple[Tool, ...] = ()
