"""Turn a text into the tree of one query, or refuse it."""

from itertools import accumulate

from sqlglot import exp
from sqlglot.errors import ParseError, TokenError
from sqlglot.tokenizer_core import Token, TokenType

from phpclaw_admin.sites.spec import Dialect
from phpclaw_admin.sites.sqlguard.dialects import SYNTAXES
from phpclaw_admin.sites.sqlguard.errors import BlockedStatementError, InvalidSqlError

MAX_LENGTH = 20_000
MAX_NESTING = 20

_ONE_SELECT = "Only one SELECT statement can run, with or without WITH. Nothing here can change the site."
_OPENINGS = (TokenType.SELECT, TokenType.WITH, TokenType.L_PAREN)
_NESTING = {TokenType.L_PAREN: 1, TokenType.R_PAREN: -1}
#: If a statement does not parse and has one of these, it was hardly meant as a read.
_WRITING = {"INTO", "INSERT", "UPDATE", "DELETE", "DROP", "ALTER", "CREATE", "LOCK", "PROCEDURE"}
_CLOCKS = ("UTC_DATE", "UTC_TIME", "UTC_TIMESTAMP")
_TAKING_A_UNIT = ("TIMESTAMPADD", "TIMESTAMPDIFF")


def check_length(sql: str) -> None:
    if len(sql) > MAX_LENGTH:
        raise BlockedStatementError(f"The statement is longer than {MAX_LENGTH:,} characters.")


def parse_query(sql: str, dialect: Dialect) -> exp.Query:
    syntax, tokens = SYNTAXES[dialect], _tokens(sql, dialect)
    try:
        [tree] = syntax.parser(dialect=syntax.dialect).parse(tokens, sql)
    except ParseError as error:
        if isinstance(error.__cause__, RecursionError):
            raise error.__cause__ from None
        if any(token.text.upper() in _WRITING and token.token_type != TokenType.STRING for token in tokens):
            raise BlockedStatementError(_ONE_SELECT) from None
        place = error.errors[0] if error.errors else {}
        near = f"{place.get('highlight') or ''}{place.get('end_context') or ''}"[:60]
        raise InvalidSqlError(f"There is a syntax error near: {near}") from None
    if not isinstance(tree, exp.Query):
        raise BlockedStatementError(_ONE_SELECT)
    if dialect == "mysql":
        _restore_keywords(tree)
    return tree


def _restore_keywords(tree: exp.Query) -> None:
    """The parser takes some of MySQL's keywords for names, which would then be quoted."""
    for node in list(tree.find_all(exp.Anonymous, exp.Column, exp.From)):
        name = node.name.upper()
        if isinstance(node, exp.From):
            if name == "DUAL" and isinstance(node.this, exp.Table):
                node.pop()
        elif isinstance(node, exp.Column):
            if name in _CLOCKS and not node.table:
                node.replace(exp.Anonymous(this=name))
        elif name in _TAKING_A_UNIT and node.expressions:
            node.expressions[0].replace(exp.var(node.expressions[0].name or "?"))


def _tokens(sql: str, dialect: Dialect) -> list[Token]:
    check_length(sql)
    if "\0" in sql:
        raise BlockedStatementError("The statement holds a NUL character.")
    try:
        tokens = SYNTAXES[dialect].dialect.tokenize(sql)
    except TokenError:
        raise BlockedStatementError("The statement has a quote or comment that is not closed.") from None
    if any(comment.startswith(("!", "M!")) for token in tokens for comment in token.comments):
        raise BlockedStatementError("A /*! comment is code to MySQL. Write the statement without it.")
    while tokens and tokens[-1].token_type == TokenType.SEMICOLON:
        tokens.pop()
    kinds = [token.token_type for token in tokens]
    if not kinds or kinds[0] not in _OPENINGS or TokenType.SEMICOLON in kinds:
        raise BlockedStatementError(_ONE_SELECT)
    if max(accumulate(_NESTING.get(kind, 0) for kind in kinds)) > MAX_NESTING:
        raise BlockedStatementError(f"The statement nests more than {MAX_NESTING} brackets deep.")
    return tokens
