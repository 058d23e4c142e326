"""Follow a configuration file's statements, and those of the files it includes.

Code that cannot be followed is never skipped: whatever it might set becomes unknown.
"""

from collections.abc import Iterator
from pathlib import Path

import tree_sitter_php
from tree_sitter import Language, Node, Parser

from phpclaw_admin.sites.config.expressions import Evaluator, children
from phpclaw_admin.sites.config.state import PhpState
from phpclaw_admin.sites.config.values import Unknown, source

MAX_FILES = 12
#: These start the CMS or its libraries, and hold no settings.
_NOT_CONFIGURATION = ("wp-settings.php", "autoload.php")
_BLOCKS = """
    ERROR colon_block compound_statement const_declaration expression_statement finally_clause
    namespace_definition program try_statement
""".split()  # noqa: SIM905
_FUNCTIONS = ("function_definition", "method_declaration", "anonymous_function")
_JUMPS = ("break_statement", "continue_statement")


class Script:
    def __init__(self, state: PhpState) -> None:
        self.state = state
        #: The files that PHP itself would refuse to run.
        self.malformed: list[str] = []
        self._included: set[Path] = set()

    def include(self, path: Path) -> bool:
        """False if the file is not read."""
        if path.name == "wp-settings.php":
            self.state.start_wordpress()
        if path.name in _NOT_CONFIGURATION:
            return True
        file = self.state.files.find(path)
        if file is None or file in self._included or len(self._included) >= MAX_FILES:
            return file in self._included
        self._included.add(file)
        tree = Parser(Language(tree_sitter_php.language_php())).parse(self.state.files.read(file))
        if tree.root_node.has_error:
            self.malformed.append(file.name)
        php = Evaluator(self.state, file, self.include)
        for node in _within(tree.root_node):
            if node.type in _FUNCTIONS and (name := node.child_by_field_name("name")):
                self.state.functions.setdefault(source(name).lower(), []).append(php.call_of(node))
        self._run(tree.root_node, php)
        return True

    def _run(self, body: Node | None, php: Evaluator) -> None:
        """A file or a constructor. Doubt about whether it has returned ends with it."""
        earlier = self.state.doubt
        self._follow(body, php)
        self.state.doubt = earlier

    def _follow(self, node: Node | None, php: Evaluator) -> bool:
        """Note what the statement defines. True if it returns."""
        if node is None:
            return False
        if node.type in _BLOCKS:
            return any(self._follow(child, php) for child in children(node))
        if node.type == "if_statement":
            return self._choose([node, *node.children_by_field_name("alternative")], php)
        if node.type == "foreach_statement" and not _has(node, *_JUMPS):
            return self._repeat(node, php)
        if node.type == "class_declaration":
            self._declare(node, php)
        elif node.type == "return_statement":
            php.value(next(iter(children(node)), None))
            return True
        else:
            php.value(node)
            self._doubt_the_rest(node, php.not_run(node))
        return False

    def _choose(self, branches: list[Node], php: Evaluator) -> bool:
        for index, branch in enumerate(branches):
            holds = branch.type == "else_clause" or php.condition(branch)
            if isinstance(holds, Unknown):
                # Guessing a branch could connect to a staging database and report it as the live one.
                doubt = Unknown(f"depends on the condition on {php.place(branch)}, which {holds.reason}")
                php.suspect([branch.child_by_field_name("body"), *branches[index + 1 :]], doubt)
                self._doubt_the_rest(branches[0], doubt)
                return False
            if holds:
                return self._follow(branch.child_by_field_name("body"), php)
        return False

    def _repeat(self, loop: Node, php: Evaluator) -> bool:
        subject, target, *_ = children(loop)
        items = php.value(subject)
        if not isinstance(items, dict) or "&" in source(target):
            php.value(loop)
            self._doubt_the_rest(loop, php.not_run(loop))
            return False
        for pair in items.items():
            names = children(target) if target.type == "pair" else [target]
            for name, value in zip(reversed(names), reversed(pair), strict=False):
                php.assign(name, value)
            if self._follow(loop.child_by_field_name("body") or children(loop)[-1], php):
                return True
        return False

    def _declare(self, declaration: Node, php: Evaluator) -> None:
        """Joomla's settings are the properties of a new JConfig, which may inherit some."""
        is_config = source(declaration.child_by_field_name("name") or declaration).lower() == "jconfig"
        members = list(_within(declaration, skipping=_FUNCTIONS))
        for member in members:
            if member.type == "property_element":
                keep = self.state.redefine if is_config else self.state.define
                keep(source(children(member)[0])[1:], php.field(member, "default_value"))
        if not is_config:
            return
        for member in members:
            name = member.child_by_field_name("name") if member.type == "method_declaration" else None
            if name and source(name).lower() == "__construct":
                earlier, self.state.unread = self.state.unread, None
                self._run(member.child_by_field_name("body"), php)
                if self.state.unread:  # A file that it includes can set any property.
                    self.state.redefine(self.state.unread, None)
                self.state.unread = self.state.unread or earlier
                return
        for inherited in self.state.functions.get("__construct", ()):
            inherited()

    def _doubt_the_rest(self, unfollowed: Node, doubt: Unknown) -> None:
        if _has(unfollowed, "return_statement", "goto_statement"):
            self.state.doubt = self.state.doubt or doubt


def _within(node: Node, skipping: tuple[str, ...] = ()) -> Iterator[Node]:
    """The node and all below it, but not what is inside the types to skip."""
    waiting = [node]
    while waiting:
        yield (node := waiting.pop())
        if node.type not in skipping:
            waiting += reversed(node.named_children)


def _has(node: Node, *types: str) -> bool:
    return any(part.type in types for part in _within(node, skipping=_FUNCTIONS))
