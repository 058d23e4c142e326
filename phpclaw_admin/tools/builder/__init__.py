"""Packagers that check and zip a plugin or an extension, and the skills that teach a model to write one."""

from pathlib import Path

from phpclaw_admin.tools.base import Tool
from phpclaw_admin.tools.builder.joomla_zip_extension import JoomlaZipExtension
from phpclaw_admin.tools.builder.wp_zip_plugin import WpZipPlugin

TOOLS: tuple[Tool, ...] = (JoomlaZipExtension(), WpZipPlugin())
SKILLS_FOLDER = Path(__file__).with_name("skills")
