"""sqlglot, set to write a statement back as it was meant instead of translating it.

Left alone, it rewrites function calls and JSON paths into forms of its own, some of which a server lacks
or answers differently. Here nearly every call stays a plain name with arguments.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from sqlglot import ErrorLevel, TokenType, exp
from sqlglot.dialects import MySQL, Postgres, SQLite
from sqlglot.dialects.dialect import Dialect as SqlglotDialect
from sqlglot.generator import Generator
from sqlglot.generators.mysql import MySQLGenerator
from sqlglot.generators.postgres import PostgresGenerator
from sqlglot.generators.sqlite import SQLiteGenerator
from sqlglot.parser import Parser
from sqlglot.parsers.mysql import MySQLParser
from sqlglot.parsers.postgres import PostgresParser
from sqlglot.parsers.sqlite import SQLiteParser

from phpclaw_admin.sites.spec import Dialect
from phpclaw_admin.sites.sqlguard.errors import BlockedStatementError

#: The key in a selected expression's `meta` that holds its text as written.
SOURCE = "source"
#: The parser backtracks, and some nestings would take it exponentially many steps.
_MAX_PARSER_STEPS = 60_000
_ARROWS = {
    TokenType.ARROW: "->",
    TokenType.DARROW: "->>",
    TokenType.HASH_ARROW: "#>",
    TokenType.DHASH_ARROW: "#>>",
}


class JsonArrow(exp.Expression, exp.Binary):
    arg_types = {"this": True, "expression": True, "arrow": True}


class View(exp.Expression):
    """SQL of our own, written out as it is."""


def _with_plain_arrows(operators: Mapping[TokenType, Any]) -> dict[TokenType, Any]:
    def builder(arrow: str) -> Callable[..., JsonArrow]:
        return lambda parser, left, right: JsonArrow(this=left, expression=right, arrow=arrow)

    return {token: builder(_ARROWS[token]) if token in _ARROWS else old for token, old in operators.items()}


def _with_own_syntax(parser: type[Parser], names: str) -> dict[str, Any]:
    return {name: parser.FUNCTION_PARSERS[name] for name in names.split()}


class _PlainParser(Parser):
    FUNCTIONS = {}
    LAMBDAS = {}
    NO_PAREN_FUNCTION_PARSERS = {name: Parser.NO_PAREN_FUNCTION_PARSERS[name] for name in ("ANY", "CASE")}
    _steps = 0

    def _advance(self, times: int = 1) -> None:
        self._steps += 1
        if self._steps > _MAX_PARSER_STEPS:
            raise BlockedStatementError(
                "The statement is too intricate. Nest less, and give each JOIN an ON."
            )
        super()._advance(times)

    def _parse_projections(self) -> tuple[list[exp.Expr], None]:
        return self._parse_csv(self._parse_projection), None

    def _parse_projection(self) -> exp.Expr | None:
        first = self._curr
        projection = self._parse_expression()
        if projection is not None:
            projection.meta[SOURCE] = self._find_sql(first, self._prev)
        return projection


class _MySQLParser(_PlainParser, MySQLParser):
    FUNCTION_PARSERS = _with_own_syntax(
        MySQLParser, "CAST CONVERT EXTRACT GROUP_CONCAT MID POSITION SUBSTR SUBSTRING TRIM"
    )
    COLUMN_OPERATORS = _with_plain_arrows(MySQLParser.COLUMN_OPERATORS)


class _PostgresParser(_PlainParser, PostgresParser):
    FUNCTION_PARSERS = _with_own_syntax(PostgresParser, "CAST EXTRACT POSITION SUBSTRING TRIM")
    JSON_OPERATORS = _with_plain_arrows(PostgresParser.JSON_OPERATORS)


class _SQLiteParser(_PlainParser, SQLiteParser):
    FUNCTION_PARSERS = _with_own_syntax(SQLiteParser, "CAST")
    CONCAT_OPERATORS = _with_plain_arrows(SQLiteParser.CONCAT_OPERATORS)


def _infix(operator: str) -> Callable[[Generator, exp.Binary], str]:
    return lambda generator, node: generator.binary(node, operator)


_PLAIN_FORMS: dict[type[exp.Expr], Callable[..., str]] = {
    View: lambda generator, node: node.this,
    JsonArrow: lambda generator, node: (
        f"{generator.sql(node.this)} {node.args['arrow']} {generator.sql(node.expression)}"
    ),
    exp.Select: Generator.select_sql,
}


class _MySQLGenerator(MySQLGenerator):
    # MariaDB lacks REGEXP_LIKE.
    TRANSFORMS = {**MySQLGenerator.TRANSFORMS, **_PLAIN_FORMS, exp.RegexpLike: _infix("REGEXP")}


class _PostgresGenerator(PostgresGenerator):
    TRANSFORMS = {**PostgresGenerator.TRANSFORMS, **_PLAIN_FORMS, exp.Pow: _infix("^")}

    def identifier_sql(self, expression: exp.Identifier) -> str:
        return quote(expression.name if expression.quoted else expression.name.lower(), "postgresql")


class _SQLiteGenerator(SQLiteGenerator):
    TRANSFORMS = {**SQLiteGenerator.TRANSFORMS, **_PLAIN_FORMS}

    def identifier_sql(self, expression: exp.Identifier) -> str:
        return quote(expression.name, "sqlite")


def quote(name: str, dialect: Dialect) -> str:
    # SQLite would read an unknown name in double quotes as a string.
    mark = '"' if dialect == "postgresql" else "`"
    return mark + name.replace(mark, mark * 2) + mark


@dataclass(frozen=True)
class Syntax:
    dialect: SqlglotDialect
    parser: type[Parser]
    generator: type[Generator]

    def write(self, tree: exp.Expr) -> str:
        """Comments are dropped and every name is quoted, so that none can be taken for a keyword."""
        generator = self.generator(
            dialect=self.dialect, identify=True, comments=False, unsupported_level=ErrorLevel.RAISE
        )
        return generator.generate(tree, copy=False)


SYNTAXES: dict[Dialect, Syntax] = {
    "mysql": Syntax(MySQL(), _MySQLParser, _MySQLGenerator),
    "postgresql": Syntax(Postgres(), _PostgresParser, _PostgresGenerator),
    "sqlite": Syntax(SQLite(), _SQLiteParser, _SQLiteGenerator),
}
