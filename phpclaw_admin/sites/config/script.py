"""Follow a configuration file's statements, and those of the files it includes."""

from pathlib import Path

import tree_sitter_php
from tree_sitter import Language, Node, Parser

from phpclaw_admin.sites.config.expressions import Evaluator, children
from phpclaw_admin.sites.config.state import PhpState
from phpclaw_admin.sites.config.values import Unknown, source, truth

MAX_FILES = 12
#: These start the CMS or its libraries, and hold no settings.
_NOT_CONFIGURATION = ("wp-settings.php", "autoload.php")
_BLOCKS = """
    ERROR case_statement class_declaration colon_block compound_statement const_declaration declaration_list
    default_statement namespace_definition program property_declaration switch_block try_statement
""".split()  # noqa: SIM905


class Script:
    def __init__(self, state: PhpState) -> None:
        self.state = state
        #: The files that PHP itself would refuse to run.
        self.malformed: list[str] = []
        self._included: set[Path] = set()

    def include(self, path: Path) -> None:
        file = None if path.name in _NOT_CONFIGURATION else self.state.files.find(path)
        if file is None or file in self._included or len(self._included) >= MAX_FILES:
            return
        self._included.add(file)
        tree = Parser(Language(tree_sitter_php.language_php())).parse(self.state.files.read(file))
        if tree.root_node.has_error:
            self.malformed.append(file.name)
        self._follow(tree.root_node, Evaluator(self.state, file, self.include))

    def _follow(self, node: Node | None, php: Evaluator) -> bool:
        """Note what the statement defines. True if it ends its file."""
        if node is None:
            return False
        if node.type in _BLOCKS:
            return any(self._follow(child, php) for child in children(node))
        if node.type == "if_statement":
            return self._choose([node, *node.children_by_field_name("alternative")], php)
        if node.type == "switch_statement":
            self._follow_in_doubt([node], php)
        elif node.type == "const_element":
            name, *_, value = children(node)
            self.state.define(source(name), php.value(value))
        elif node.type == "property_element":
            self.state.define(source(children(node)[0])[1:], php.field(node, "default_value"))
        elif node.type == "expression_statement":
            php.value(children(node)[0])
        return node.type == "return_statement" and not self.state.doubt

    def _choose(self, branches: list[Node], php: Evaluator) -> bool:
        for index, branch in enumerate(branches):
            holds = branch.type == "else_clause" or truth(php.field(branch, "condition"))
            if isinstance(holds, Unknown):
                self._follow_in_doubt(branches[index:], php)
                return False
            if holds:
                return self._follow(branch.child_by_field_name("body"), php)
        return False

    def _follow_in_doubt(self, branches: list[Node], php: Evaluator) -> None:
        """Guessing a branch could connect to a staging database and report it as the live one."""
        earlier = self.state.doubt
        self.state.doubt = Unknown(f"depends on the condition on {php.place(branches[0])}")
        for branch in branches:
            self._follow(branch.child_by_field_name("body"), php)
        self.state.doubt = earlier
