"""A PHP file as a parse tree. It is never run."""

from collections.abc import Iterator
from functools import cached_property

import tree_sitter_php
from tree_sitter import Language, Node, Parser

from phpclaw_admin.tools.builder.packager import Problem

_PHP = Language(tree_sitter_php.language_php())
NAMES = ("name", "qualified_name", "relative_name")


class PhpSource:
    def __init__(self, path: str, content: bytes) -> None:
        self.path = path
        self.content = content
        self.root = Parser(_PHP).parse(content).root_node

    def find(self, *types: str) -> Iterator[Node]:
        return descendants(self.root, *types)

    def problem(self, node: Node | None, message: str) -> Problem:
        return Problem(self.path, node.start_point.row + 1 if node else 1, message)

    def calls(self) -> Iterator[tuple[str, Node]]:
        """Each call of a function, with its name in lower case as PHP would look it up."""
        imported = {alias: name for alias, name, _ in self.imports(functions=True)}
        for call in self.find("function_call_expression"):
            callee = _unwrapped(call.child_by_field_name("function"))
            written = (string_value(callee) or text_of(callee)).lower()
            yield imported.get(written, written).lower().removeprefix("namespace\\").lstrip("\\"), call

    def tests_constant(self, constant: str) -> bool:
        return any(
            name == "defined" and string_value(first_argument(call)) == constant
            for name, call in self.calls()
        )

    def imports(self, *, functions: bool = False) -> Iterator[tuple[str, str, Node]]:
        """Each `use` of a class, or of a function: its alias in lower case, its full name and its node."""
        for declaration in self.find("namespace_use_declaration"):
            prefix = [text_of(child) for child in declaration.children if child.type == "namespace_name"]
            clauses = list(descendants(declaration, "namespace_use_clause"))
            for clause in clauses:
                # In `use function a, b;` the keyword stands in the first clause and covers both.
                holders = (declaration, clause) if prefix else (declaration, clauses[0])
                if functions != any(child.type == "function" for node in holders for child in node.children):
                    continue
                written = next((text_of(child) for child in clause.children if child.type in NAMES), "")
                name = "\\".join([*prefix, written]).lstrip("\\")
                yield (field_text(clause, "alias") or short_name(name)).lower(), name, clause

    def class_name(self, node: Node) -> str:
        """The full name of the class that a name in this file stands for."""
        written = text_of(node)
        if written.startswith("\\"):
            return written[1:]
        first, separator, rest = written.partition("\\")
        if first.lower() in self._imported_classes:
            return self._imported_classes[first.lower()] + separator + rest
        return f"{self.namespace_at(node)}\\{written}".lstrip("\\")

    def namespace_at(self, node: Node) -> str:
        earlier = [definition for definition in self.namespaces if definition.start_byte <= node.start_byte]
        return field_text(earlier[-1], "name") if earlier else ""

    @cached_property
    def namespaces(self) -> list[Node]:
        return list(self.find("namespace_definition"))

    @cached_property
    def _imported_classes(self) -> dict[str, str]:
        return {alias: name for alias, name, _ in self.imports()}


def walk(top: Node) -> Iterator[Node]:
    """In source order, without recursion, since a file may nest deeply."""
    pending = [top]
    while pending:
        node = pending.pop()
        yield node
        pending += reversed(node.children)


def descendants(top: Node, *types: str) -> Iterator[Node]:
    return (node for node in walk(top) if node.type in types)


def text_of(node: Node | None) -> str:
    return node.text.decode(errors="replace") if node and node.text else ""


def field_text(node: Node, field: str) -> str:
    return text_of(node.child_by_field_name(field))


def short_name(name: str) -> str:
    return name.rpartition("\\")[2]


def first_argument(call: Node) -> Node | None:
    """The value first given to a call or to `new`."""
    lists = (child for child in call.children if child.type == "arguments")
    arguments = (child for found in lists for child in found.children if child.type == "argument")
    return next((_unwrapped(argument.children[-1]) for argument in arguments), None)


def string_value(node: Node | None) -> str | None:
    if node is None or node.type not in ("string", "encapsed_string"):
        return None
    return text_of(node).lstrip("bB")[1:-1].replace("\\\\", "\\")


def _unwrapped(node: Node | None) -> Node | None:
    while node is not None and node.type == "parenthesized_expression":
        node = next((child for child in node.named_children if child.type != "comment"), None)
    return node
