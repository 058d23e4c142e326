"""What Joomla needs of an extension's PHP files, and of a plugin's service provider."""

from collections.abc import Iterator
from functools import partial
from pathlib import PurePosixPath

from tree_sitter import Node

from phpclaw_admin.tools.builder.joomla_manifest import Manifest, check_listed_files, check_plugin_manifest
from phpclaw_admin.tools.builder.packager import Problem
from phpclaw_admin.tools.builder.php_checks import check_php_files
from phpclaw_admin.tools.builder.php_source import (
    NAMES,
    PhpSource,
    descendants,
    field_text,
    first_argument,
    short_name,
    string_value,
    text_of,
)
from phpclaw_admin.tools.workspace.bundle import Bundle

PROVIDER = "services/provider.php"
_INTERFACE = r"Joomla\CMS\Extension\PluginInterface"
_WRONG_INTERFACE = r"Joomla\CMS\Plugin\PluginInterface"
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


def check_provider(source: PhpSource) -> Iterator[Problem]:
    used = list(_classes_used(source))
    imported = [(name, node) for _, name, node in source.imports()]
    if wrong := [node for name, node in imported + used if name.lower() == _WRONG_INTERFACE.lower()]:
        yield source.problem(wrong[0], f"names {_WRONG_INTERFACE}, which does not exist. Use {_INTERFACE}.")
    elif not any(name.lower() == _INTERFACE.lower() for name, _ in used):
        yield source.problem(None, f"must register the plugin under {_INTERFACE}.")
    if not any(
        _takes_container(source, node) for node in source.find("anonymous_function", "arrow_function")
    ):
        yield source.problem(None, "must register a closure: function (Container $container) { ... }.")
    calls = source.find("member_call_expression", "nullsafe_member_call_expression")
    if not any(field_text(call, "name").lower() == "setapplication" for call in calls):
        yield source.problem(None, "must call setApplication() on the plugin.")
    built = [node for node in source.find("object_creation_expression") if _may_build_plugin(source, node)]
    if built and not any(short_name(name).lower() == "dispatcherinterface" for name, _ in used):
        yield source.problem(built[0], "must give the plugin $container->get(DispatcherInterface::class).")
    config_variables = _config_variables(source)
    for node in built:
        argument = first_argument(node)
        if argument and (text_of(argument) in config_variables or _is_config(argument)):
            yield source.problem(node, "passes the config first. Pass the dispatcher, then the config.")


def _classes_used(source: PhpSource) -> Iterator[tuple[str, Node]]:
    """Classes named in code, as `Name::class`, a type or a string. An import alone uses nothing."""
    for node in source.find("class_constant_access_expression", "named_type"):
        yield source.class_name(node.children[0]), node
    for node in source.find("string", "encapsed_string"):
        yield (string_value(node) or "").lstrip("\\"), node


def _takes_container(source: PhpSource, closure: Node) -> bool:
    parameters = closure.child_by_field_name("parameters")
    types = descendants(parameters, "named_type") if parameters else ()
    return any(short_name(source.class_name(node)).lower() == "container" for node in types)


def _may_build_plugin(source: PhpSource, creation: Node) -> bool:
    """False for the provider's own anonymous class, and for Joomla's helpers such as Registry."""
    if any(child.type == "anonymous_class" for child in creation.children):
        return False
    name = next((source.class_name(child) for child in creation.children if child.type in NAMES), "")
    return not name.startswith("Joomla\\") or name.startswith("Joomla\\Plugin\\")


def _config_variables(source: PhpSource) -> set[str]:
    names = {"$config"}
    for assignment in source.find("assignment_expression"):
        value = assignment.child_by_field_name("right")
        if value and (text_of(value) in names or _is_config(value)):
            names.add(field_text(assignment, "left"))
    return names


def _is_config(value: Node) -> bool:
    if value.type == "cast_expression":
        return field_text(value, "type").lower() == "array"
    if value.type == "scoped_call_expression":
        return field_text(value, "name").lower() == "getplugin"
    return value.type == "array_creation_expression"
