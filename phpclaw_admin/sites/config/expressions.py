"""The value of a PHP expression, where that can be known without running anything."""

from collections.abc import Callable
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

_REQUEST_KEYS = ("HTTP", "SERVER_", "REQUEST_", "REMOTE_", "DOCUMENT_", "SCRIPT_")
_CASTS: dict[str, Callable[[Value], Value]] = {"string": text, "int": integer, "bool": truth}


def children(node: Node) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"]


class Evaluator:
    """Has a method `_on_TYPE` for each type of node that it understands."""

    def __init__(self, state: PhpState, file: Path, include: Callable[[Path], None]) -> None:
        self.state = state
        self.file = file
        self._include = include

    def value(self, node: Node | None) -> Value:
        if node is None:
            return None
        handler: Callable[[Node], Value] = getattr(self, f"_on_{node.type}", self._unknown)
        return handler(node)

    def field(self, node: Node, name: str) -> Value:
        return self.value(node.child_by_field_name(name))

    def place(self, node: Node) -> str:
        return f"line {node.start_point[0] + 1} of {self.file.name}"

    def _unknown(self, node: Node) -> Value:
        return Unknown(f"is worked out by code on {self.place(node)}, which is not run")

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
        pairs = ([self.value(part) for part in children(item)] for item in children(node))
        return {text(pair[0] if pair[1:] else index): pair[-1] for index, pair in enumerate(pairs) if pair}

    def _on_subscript_expression(self, node: Node) -> Value:
        if len(parts := children(node)) != 2:
            return self._unknown(node)
        container, index = parts
        # Inside a string the key has no quotes: "$_ENV[NAME]".
        bare = index.type == "name" and source(index) not in self.state.settings
        key = source(index) if bare else text(self.value(index))
        if source(container) == "$_SERVER" and key.startswith(_REQUEST_KEYS):
            return self.state.environment.get(key) or Unknown(f"depends on the request's {key}")
        if source(container) in ("$_ENV", "$_SERVER"):
            return self.state.getenv(key)
        return self._member(self.value(container), key, node)

    def _on_member_access_expression(self, node: Node) -> Value:
        return self._member(self.field(node, "object"), source(children(node)[-1]), node)

    def _member(self, container: Value, key: str, node: Node) -> Value:
        if isinstance(container, dict):
            return container.get(key)
        return first_unknown(container) or self._unknown(node)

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
            return holds
        if not holds:
            return self.field(node, "alternative")
        return self.field(node, "body") if node.child_by_field_name("body") else condition

    def _on_binary_expression(self, node: Node) -> Value:
        operator = _operator(node)
        left = self.field(node, "left")
        if operator == "??":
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
        return self._unknown(node)

    def _logical(self, left: bool | Unknown, node: Node, *, decided_by: bool) -> Value:
        if isinstance(left, Unknown) or left is decided_by:
            return left
        return truth(self.field(node, "right"))

    def _on_assignment_expression(self, node: Node) -> Value:
        return self._assign(node, self.field(node, "right"))

    def _on_augmented_assignment_expression(self, node: Node) -> Value:
        if _operator(node) != ".=":
            return self._assign(node, self._unknown(node))
        return self._assign(node, self._joined([self.field(node, "left"), self.field(node, "right")]))

    def _assign(self, node: Node, value: Value) -> Value:
        target = children(node)[0]
        if target.type == "variable_name":
            self.state.variables[source(target)[1:]] = self.state.doubt or value
        return value

    def _on_function_call_expression(self, node: Node) -> Value:
        *names, arguments = children(node)
        name = "::".join(map(_last_name, names)).lower()
        return self.state.call(name, [self.value(argument) for argument in children(arguments)])

    _on_scoped_call_expression = _on_function_call_expression

    def _on_include_expression(self, node: Node) -> Value:
        if isinstance(name := self._inner(node), str):
            self._include(self.file.parent / name)
        return self._unknown(node)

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
