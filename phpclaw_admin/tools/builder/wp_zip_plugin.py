"""wp_zip_plugin: check a WordPress plugin and pack it for upload."""

from collections.abc import Iterable

from phpclaw_admin.tools.base import Example
from phpclaw_admin.tools.builder.packager import Packager, folder_param
from phpclaw_admin.tools.builder.problems import Problem
from phpclaw_admin.tools.envelope import JsonObject
from phpclaw_admin.tools.workspace.bundle import Bundle


class WpZipPlugin(Packager):
    name = "wp_zip_plugin"
    description = "Check a WordPress plugin in the workspace and pack it as a ZIP. A person approves it."
    params = (folder_param("plugin_dir"),)
    examples = (Example("validate and package the plugin I just generated", {"plugin_dir": "my-plugin"}),)
    keywords = ("package plugin", "zip plugin", "build plugin", "create plugin", "validate", "installable")
    groups = ("builder",)
    kind = "wordpress"
    not_found_error = "PLUGIN_DIR_NOT_FOUND"
    validation_error = "PLUGIN_VALIDATION_FAILED"
    meta = {"install": "In wp-admin, open Plugins → Add New → Upload Plugin, upload the ZIP and activate it."}

    def inspect(self, bundle: Bundle) -> tuple[Iterable[Problem], JsonObject]:
        from phpclaw_admin.tools.builder.wordpress_checks import check_plugin

        return check_plugin(bundle), {}
