"""The value of a PHP expression, where that can be known without running anything."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

from tree_sitter import Node

from phpclaw_admin.sites.config.state import PhpState
from phpclaw_admin.sites.config.values import (
    Unknown,
    Unset,
    Value,
    bounded,
    first_unknown,
    integer,
    is_absent,
    source,
    string_parts,
    text,
    truth,
)
from phpclaw_admin.sites.errors import SiteUnavailableError

MAX_STEPS = 200_000
#: These change a variable that they are given.
_BY_REFERENCE = re.compile(r"preg_match.*|parse_str|settype|\w*sort|array_(?:pop|push|splice|walk|\w*shift)")
_REQUEST_KEYS = ("HTTP", "SERVER_", "REQUEST_", "REMOTE_", "DOCUMENT_", "SCRIPT_")
_CASTS: dict[str, Callable[[Value], Value]] = {"string": text, "int": integer, "bool": truth}


def children(node: Node) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"]


class Evaluator:
    """Has a method `_on_TYPE` for each type of node that it understands."""

    def __init__(self, state: PhpState, file: Path, include: Callable[[Path], bool]) -> None:
        self.state = state
        self.file = file
        self._include = include

    def value(self, node: Node | None) -> Value:
        if node is None:
            return None
        handler: Callable[[Node], Value] = getattr(self, f"_on_{node.type}", self._unknown)
        self.state.steps += 1
        if self.state.steps > MAX_STEPS:
            raise SiteUnavailableError(
                f"{self.file} runs too long to follow. Use --db-url without the folder."
            )
        value = handler(node)
        if isinstance(value, Unset):
            self.state.last_unset = value
        return value

    def field(self, node: Node, name: str) -> Value:
        return self.value(node.child_by_field_name(name))

    def place(self, node: Node) -> str:
        return f"line {node.start_point[0] + 1} of {self.file.name}"

    def condition(self, branch: Node) -> bool | Unknown:
        """With no env file at all, nothing says which variables the web server sets."""
        self.state.last_unset = None
        holds = truth(self.field(branch, "condition"))
        return (None if self.state.files.has_env_file else self.state.last_unset) or holds

    def not_run(self, node: Node) -> Unknown:
        return Unknown(f"is worked out by code on {self.place(node)}, which is not run")

    def suspect(self, nodes: Iterable[Node | None], doubt: Unknown) -> Unknown:
        """Go through code that PHP may or may not run, so that all it could set becomes unknown."""
        earlier = self.state.doubt
        self.state.doubt = earlier or doubt
        for node in nodes:
            self.value(node)
        self.state.doubt = earlier
        return doubt

    def call_of(self, function: Node) -> Callable[[], None]:
        """What calling the function might do. Its variables are its own, unless it reaches for others."""
        is_running = False

        def call() -> None:
            nonlocal is_running
            if is_running:
                return
            is_running, outer, self.state.variables = True, self.state.variables, {}
            doubt = Unknown(f"depends on the function on {self.place(function)}, which is not run")
            self.suspect([function.child_by_field_name("body")], doubt)
            reaches_out = re.search(r"\bglobal\b|\$GLOBALS|&\s*\$", source(function).replace("&&", ""))
            is_running, self.state.variables = False, outer | (self.state.variables if reaches_out else {})

        return call

    def _unknown(self, node: Node) -> Value:
        return self.suspect(children(node), self.not_run(node))

    def _on_while_statement(self, node: Node) -> Value:
        # The second round sees what the first has made unknown.
        return self.suspect(children(node) * 2, self.not_run(node))

    _on_do_statement = _on_for_statement = _on_while_statement

    def _on_foreach_statement(self, node: Node) -> Value:
        for target in children(node)[1:2]:
            self.assign(target, self.not_run(node))
        return self._on_while_statement(node)

    def _on_function_definition(self, node: Node) -> Value:
        return None

    _on_method_declaration = _on_function_definition

    def _on_anonymous_function(self, node: Node) -> Value:
        self.call_of(node)()
        return self.not_run(node)

    def _on_const_element(self, node: Node) -> Value:
        return self.state.define(source(children(node)[0]), self._inner(node))

    def _on_property_element(self, node: Node) -> Value:
        return self.state.redefine(source(children(node)[0])[1:], self.field(node, "default_value"))

    def _inner(self, node: Node) -> Value:
        return self.value(next(reversed(children(node)), None))

    _on_argument = _on_error_suppression_expression = _on_parenthesized_expression = _inner

    def _on_string(self, node: Node) -> Value:
        return self._joined(
            [part if isinstance(part, str) else self.value(part) for part in string_parts(node)]
        )

    _on_encapsed_string = _on_heredoc = _on_nowdoc = _on_string

    def _joined(self, parts: list[Value]) -> Value:
        joined: Value = ""
        for part in parts:
            joined = first_unknown(joined, part) or bounded(text(joined) + text(part))
        return joined

    def _on_integer(self, node: Node) -> Value:
        digits = source(node)[:20].replace("_", "")
        try:
            return int(digits, 8 if digits.startswith("0") and digits.isdecimal() else 0)
        except ValueError:
            return self._unknown(node)

    def _on_boolean(self, node: Node) -> Value:
        return source(node).lower() == "true"

    def _on_null(self, node: Node) -> Value:
        return None

    def _on_name(self, node: Node) -> Value:
        name = _last_name(node)
        magic = {"__FILE__": str(self.file), "__DIR__": str(self.file.parent)}
        return magic.get(name.upper()) or self.state.constant(name)

    _on_qualified_name = _on_name

    def _on_variable_name(self, node: Node) -> Value:
        name = source(node).strip("${}")
        return self.state.variables.get(name, Unknown(f"uses ${name}, which is not set"))

    _on_dynamic_variable_name = _on_variable_name

    def _on_array_creation_expression(self, node: Node) -> Value:
        array: dict[str, Value] = {}
        for item in children(node):
            *key, value = [self.value(part) for part in children(item)] or [None]
            if first_unknown(*key) or source(item).startswith("..."):
                return self.not_run(node)
            following = max((integer(index) + 1 for index in array if index.isdecimal()), default=0)
            array[text(key[0] if key else following)] = value
        return array

    def _on_subscript_expression(self, node: Node) -> Value:
        if len(parts := children(node)) != 2:
            return self._unknown(node)
        container, index = parts
        # Inside a string the key has no quotes: "$_ENV[NAME]".
        bare = (
            index.type == "name" and node.parent and node.parent.type in ("encapsed_string", "heredoc_body")
        )
        named = source(index) if bare else self.value(index)
        if isinstance(named, Unknown):
            return named
        key = text(named)
        if source(container) == "$_SERVER" and key.startswith(_REQUEST_KEYS):
            return self.state.environment.get(key) or Unknown(f"depends on the request's {key}")
        if source(container) in ("$_ENV", "$_SERVER"):
            return self.state.getenv(key)
        return self._member(self.value(container), key, node)

    def _on_member_access_expression(self, node: Node) -> Value:
        if source(children(node)[0]) == "$this":
            return self.state.constant(source(children(node)[-1]))
        return self._member(self.field(node, "object"), source(children(node)[-1]), node)

    def _member(self, container: Value, key: str, node: Node) -> Value:
        if isinstance(container, dict):
            return container.get(key)
        return first_unknown(container) or self.not_run(node)

    def _on_cast_expression(self, node: Node) -> Value:
        value = self.field(node, "value")
        cast = _CASTS.get(source(children(node)[0]).lower())
        return cast(value) if cast and not isinstance(value, Unknown) else value

    def _on_unary_op_expression(self, node: Node) -> Value:
        if not source(node).startswith("!"):
            return self._unknown(node)
        operand = truth(self._inner(node))
        return first_unknown(operand) or not operand

    def _on_conditional_expression(self, node: Node) -> Value:
        condition = self.field(node, "condition")
        holds = truth(condition)
        if isinstance(holds, Unknown):
            return self.suspect(children(node)[1:], holds)
        if not holds:
            return self.field(node, "alternative")
        return self.field(node, "body") if node.child_by_field_name("body") else condition

    def _on_binary_expression(self, node: Node) -> Value:
        operator = _operator(node)
        left = self.field(node, "left")
        if operator == "??":
            if type(left) is Unknown:
                return self.suspect(children(node)[1:], left)
            return self.field(node, "right") if is_absent(left) else left
        if operator in ("&&", "and", "||", "or"):
            return self._logical(truth(left), node, decided_by=operator in ("||", "or"))
        right = self.field(node, "right")
        if operator == ".":
            return self._joined([left, right])
        if operator == "|":
            return first_unknown(left, right) or integer(left) | integer(right)
        if operator in ("==", "===", "!=", "!=="):
            equal = _equal(left, right, strictly=len(operator) == 3)
            return first_unknown(equal) or equal == operator.startswith("=")
        return self.not_run(node)

    def _logical(self, left: bool | Unknown, node: Node, *, decided_by: bool) -> Value:
        if isinstance(left, Unknown):
            return self.suspect(children(node)[1:], left)
        return left if left is decided_by else truth(self.field(node, "right"))

    def _on_assignment_expression(self, node: Node) -> Value:
        return self.assign(children(node)[0], self.field(node, "right"))

    def _on_augmented_assignment_expression(self, node: Node) -> Value:
        sides = [self.field(node, "left"), self.field(node, "right")]
        return self.assign(
            children(node)[0], self._joined(sides) if _operator(node) == ".=" else self.not_run(node)
        )

    def _on_update_expression(self, node: Node) -> Value:
        return self.assign(node, self.not_run(node))

    _on_reference_assignment_expression = _on_unset_statement = _on_update_expression

    def assign(self, target: Node, value: Value) -> Value:
        parts, doubt = children(target), self.state.doubt
        owner = source(parts[0]) if len(parts) == 2 else ""
        if target.type == "variable_name":
            self.state.variables[source(target)[1:]] = doubt or value
        elif target.type == "member_access_expression" and owner == "$this":
            self.state.redefine(source(parts[1]) if parts[1].type == "name" else self.value(parts[1]), value)
        elif target.type == "subscript_expression" and owner and isinstance(key := self.value(parts[1]), str):
            self._assign_member(parts[0], key, value)
        elif target.type == "dynamic_variable_name":
            self.state.forget_variables(self.not_run(target))
        else:
            for part in parts[:1] if target.type == "subscript_expression" else parts:
                self.assign(part, self.not_run(target))
        return value

    def _assign_member(self, array: Node, key: str, value: Value) -> None:
        if source(array) == "$GLOBALS":
            self.state.variables[key] = self.state.doubt or value
        elif source(array) in ("$_ENV", "$_SERVER"):
            self.state.environment[key] = self.state.doubt or value
        else:
            members = self.value(array)
            self.assign(array, members | {key: value} if isinstance(members, dict) else self.not_run(array))

    def _on_function_call_expression(self, node: Node) -> Value:
        *names, given = children(node)
        name = "::".join(map(_last_name, names)).lower()
        arguments = [self.value(argument) for argument in children(given)]
        return self.state.call(name, arguments, lambda: self._call_unknown(node, name, arguments))

    _on_scoped_call_expression = _on_member_call_expression = _on_function_call_expression

    def _call_unknown(self, node: Node, name: str, arguments: list[Value]) -> Value:
        callee, *_, given = children(node)
        if callee.type not in ("name", "qualified_name"):
            self.value(callee)
        # A function may also be named in an argument, as for array_walk().
        called = [name.rpartition("::")[2], *(text(argument).lower() for argument in arguments)]
        for call in (call for each in called for call in self.state.functions.get(each, ())):
            call()
        if name in ("define", "eval") or "define" in called[1:] or re.fullmatch(r"\$\w+", name):
            self.state.pass_unread(self.not_run(node))
        elif name == "extract":
            self.state.forget_variables(self.not_run(node))
        elif _BY_REFERENCE.fullmatch(name):
            for argument in (
                children(given)[-1:] if name.startswith(("preg", "parse")) else children(given)[:1]
            ):
                self.assign(argument, self.not_run(node))
        return Unknown(f"is worked out on {self.place(node)} by {name[:60]}(), which is not run")

    def _on_object_creation_expression(self, node: Node) -> Value:
        for call in self.state.functions.get("__construct", ()):
            call()
        return self._unknown(node)

    def _on_include_expression(self, node: Node) -> Value:
        name = self._inner(node)
        path = self.file.parent / name if isinstance(name, str) else None
        is_optional = path and node.type.startswith("include") and self.state.files.lacks(path)
        if not ((path and self._include(path)) or is_optional):
            file = str(path)[:200] if path else "a file"
            cause = f"may come from {file}, which {self.place(node)} includes and which cannot be read"
            self.state.pass_unread(Unknown(cause))
        return self.not_run(node)

    _on_include_once_expression = _on_require_expression = _on_require_once_expression = (
        _on_include_expression
    )


def _last_name(node: Node) -> str:
    return source(node).rpartition("\\")[2]


def _operator(node: Node) -> str:
    operator = node.child_by_field_name("operator")
    return source(operator).lower() if operator else ""


def _equal(left: Value, right: Value, *, strictly: bool) -> bool | Unknown:
    if isinstance(left, Unset) or isinstance(right, Unset):
        # An unset variable is false to getenv() and null to everything else.
        other = right if isinstance(left, Unset) else left
        return other is False or is_absent(other) or (not strictly and not truth(other))
    if unknown := first_unknown(left, right):
        return unknown
    if isinstance(left, dict) or isinstance(right, dict):
        return Unknown("compares arrays")
    if strictly:
        return type(left) is type(right) and left == right
    by_truth = isinstance(left, bool) or isinstance(right, bool)
    return truth(left) == truth(right) if by_truth else text(left) == text(right)
