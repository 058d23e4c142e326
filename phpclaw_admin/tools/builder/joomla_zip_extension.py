"""joomla_zip_extension: check a Joomla extension and pack it for upload."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import PurePosixPath

from phpclaw_admin.tools.base import Example
from phpclaw_admin.tools.builder.joomla_manifest import Manifest, check_listed_files, check_plugin_manifest
from phpclaw_admin.tools.builder.joomla_provider import PROVIDER, check_provider
from phpclaw_admin.tools.builder.packager import Packager, folder_param
from phpclaw_admin.tools.builder.php_checks import check_php_files
from phpclaw_admin.tools.builder.php_source import PhpSource, descendants, field_text, text_of
from phpclaw_admin.tools.builder.problems import Problem
from phpclaw_admin.tools.results import N_, JsonObject
from phpclaw_admin.tools.workspace.bundle import Bundle

_DECLARATIONS = ("class_declaration", "interface_declaration", "trait_declaration", "enum_declaration")


def check_extension(bundle: Bundle, manifest: Manifest) -> Iterator[Problem]:
    yield from check_listed_files(manifest, bundle)
    yield from check_php_files(bundle.files, partial(_check_source, manifest))
    if manifest.extension_type == "plugin":
        yield from check_plugin_manifest(manifest, bundle.name)
        if PROVIDER not in bundle.files:
            yield Problem(PROVIDER, 1, "is missing. Joomla builds the plugin through it.")


def _check_source(manifest: Manifest, source: PhpSource) -> Iterator[Problem]:
    has_namespace = any(field_text(definition, "name") for definition in source.namespaces)
    if not has_namespace and not source.tests_constant("_JEXEC"):
        yield source.problem(None, "has no namespace and no _JEXEC guard. Add: defined('_JEXEC') or die;")
    if manifest.extension_type != "plugin":
        return
    if source.path == PROVIDER:
        yield from check_provider(source)
    if source.path.startswith("src/"):
        yield from _check_joomla_3_habits(source)
        if manifest.namespace:
            yield from _check_placement(source, manifest.namespace)


def _check_placement(source: PhpSource, base_namespace: str) -> Iterator[Problem]:
    path = PurePosixPath(source.path)
    expected = "\\".join((base_namespace, *path.parts[1:-1]))
    declarations = list(source.find(*_DECLARATIONS))
    for declaration in declarations:
        if source.namespace_at(declaration) != expected:
            place = source.namespaces[0] if source.namespaces else declaration
            yield source.problem(place, f"must be in the namespace {expected}, as its path implies.")
    if declarations and path.stem not in (field_text(declaration, "name") for declaration in declarations):
        yield source.problem(declarations[0], f"must declare {path.stem}, or Joomla cannot load its class.")


def _check_joomla_3_habits(source: PhpSource) -> Iterator[Problem]:
    for method in source.find("method_declaration"):
        parameters = method.child_by_field_name("parameters")
        if parameters and field_text(method, "name").lower() == "__construct":
            for reference in descendants(parameters, "reference_modifier", "by_ref"):
                yield source.problem(reference, "takes a constructor parameter by reference. Remove the &.")
    for name in source.find("name"):
        if text_of(name).lower() == "getcustomtag":
            yield source.problem(name, "uses getCustomTag, which Joomla does not have.")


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
        from phpclaw_admin.tools.builder.joomla_manifest import find_manifest

        manifest = find_manifest(bundle)
        if isinstance(manifest, Problem):
            return [manifest], {}
        return check_extension(bundle, manifest), {"extension_type": manifest.extension_type}
