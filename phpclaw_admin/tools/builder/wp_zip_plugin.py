"""wp_zip_plugin: check a WordPress plugin and pack it for upload."""

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from phpclaw_admin.tools.base import Example
from phpclaw_admin.tools.builder.packager import HEADER_BYTES, Packager, Problem, folder_param
from phpclaw_admin.tools.results import N_, JsonObject
from phpclaw_admin.tools.workspace.bundle import Bundle

if TYPE_CHECKING:
    from phpclaw_admin.tools.builder.php_source import PhpSource

# As WordPress reads it: first on its line but for comment marks, and with a value.
_HEADER = re.compile(
    rb"(?:^|[\r\n])(?:[ \t]*<\?php)?[ \t/*#@]*(Plugin Name:)[ \t]*(?!\*/|\?>)\S", re.IGNORECASE
)


def check_plugin(bundle: Bundle) -> Iterator[Problem]:
    main_file = f"{bundle.name}.php"
    if main_file not in bundle.files:
        yield Problem(main_file, 1, "is missing. The main file must be named after the plugin's folder.")
    elif not _has_header(main_file, bundle.files[main_file]):
        yield Problem(main_file, 1, f"needs a 'Plugin Name:' comment line in its first {HEADER_BYTES} bytes.")
    else:
        from phpclaw_admin.tools.builder.php_checks import check_php_files

        yield from check_php_files(bundle.files, _check_guard)


def _has_header(path: str, content: bytes) -> bool:
    from phpclaw_admin.tools.builder.php_source import PhpSource

    # The cut may fall inside the header's comment, so close it.
    opening = PhpSource(path, content[:HEADER_BYTES] + b"\n*/")
    starts = [header.start(1) for header in _HEADER.finditer(opening.content)]
    return any(
        node.start_byte <= start < node.end_byte for node in opening.find("comment") for start in starts
    )


def _check_guard(source: "PhpSource") -> Iterator[Problem]:
    if not source.tests_constant("ABSPATH"):
        yield source.problem(None, "has no ABSPATH guard. Begin with: defined( 'ABSPATH' ) || exit;")


class WpZipPlugin(Packager):
    name = "wp_zip_plugin"
    title = N_("Plugin package")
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

        return check_plugin(bundle), {}
