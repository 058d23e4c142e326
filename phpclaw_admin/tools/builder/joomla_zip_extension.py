"""joomla_zip_extension: check a Joomla extension and pack it for upload."""

from collections.abc import Iterable

from phpclaw_admin.tools.base import Example
from phpclaw_admin.tools.builder.packager import Packager, Problem, folder_param
from phpclaw_admin.tools.results import N_, JsonObject
from phpclaw_admin.tools.workspace.bundle import Bundle


class JoomlaZipExtension(Packager):
    name = "joomla_zip_extension"
    title = N_("Extension package")
    description = "Check a Joomla extension in the workspace and pack it as a ZIP. A person approves it."
    params = (folder_param("extension_dir"),)
    examples = (
        Example("validate and package the extension I just generated", {"extension_dir": "myplugin"}),
    )
    keywords = ("package extension", "zip extension", "build plugin", "scaffold", "validate", "installable")
    groups = ("system", "builder")
    kind = "joomla"
    not_found_error = "EXTENSION_DIR_NOT_FOUND"
    validation_error = "EXTENSION_VALIDATION_FAILED"
    meta = {
        "wrote_to_disk": True,
        "idempotent": False,
        "install": "Upload the ZIP under System → Install → Extensions, then enable the extension.",
    }

    def inspect(self, bundle: Bundle) -> tuple[Iterable[Problem], JsonObject]:
        from phpclaw_admin.tools.builder.joomla_checks import check_extension
        from phpclaw_admin.tools.builder.joomla_manifest import find_manifest

        manifest = find_manifest(bundle)
        if isinstance(manifest, Problem):
            return [manifest], {}
        return check_extension(bundle, manifest), {"extension_type": manifest.extension_type}
