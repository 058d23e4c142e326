"""Packagers that check and zip a plugin or an extension, and the skills that teach a model to write one."""

from pathlib import Path

from phpclaw_admin.tools.pack import ToolPack

TOOLS = ToolPack(
    __name__,
    joomla_zip_extension="joomla_zip_extension.JoomlaZipExtension",
    wp_zip_plugin="wp_zip_plugin.WpZipPlugin",
)
SKILLS_FOLDER = Path(__file__).with_name("skills")
