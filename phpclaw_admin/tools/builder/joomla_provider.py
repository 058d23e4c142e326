"""How a Joomla plugin's services/provider.php must build the plugin."""

from collections.abc import Iterator

from tree_sitter import Node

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
from phpclaw_admin.tools.builder.problems import Problem

PROVIDER = "services/provider.php"
_INTERFACE = r"Joomla\CMS\Extension\PluginInterface"
_WRONG_INTERFACE = r"Joomla\CMS\Plugin\PluginInterface"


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
