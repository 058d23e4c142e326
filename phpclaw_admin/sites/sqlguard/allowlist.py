"""What a statement may be made of. Whatever is not listed is refused."""

import re

from sqlglot import exp

from phpclaw_admin.sites.spec import Dialect
from phpclaw_admin.sites.sqlguard.dialects import JsonArrow
from phpclaw_admin.sites.sqlguard.errors import BlockedStatementError
from phpclaw_admin.sites.sqlguard.functions import FUNCTIONS, PADDING

MAX_PADDING = 1000

_NODE_NAMES = """
    Select Union Intersect Except Subquery With CTE From Join Lateral Table TableAlias Where Group Rollup Cube
    GroupingSets Having Order Ordered Limit LimitOptions Offset Fetch Distinct Values Window WindowSpec Filter
    WithinGroup Alias Column Identifier Star Literal RawString National HexString Null Boolean Var Paren Tuple
    And Or Xor Not EQ NEQ GT GTE LT LTE NullSafeEQ NullSafeNEQ Is In Between Exists Any All Like ILike
    SimilarTo Glob RegexpLike RegexpILike Escape Collate Add Sub Mul Div IntDiv Mod Pow Neg DPipe BitwiseAnd
    BitwiseOr BitwiseXor BitwiseNot BitwiseLeftShift BitwiseRightShift Case If Cast DataType DataTypeParam
    Interval AtTimeZone Array Bracket Anonymous Concat Extract GroupConcat StrPosition Substring Trim
    CurrentDate CurrentTime CurrentTimestamp Localtime Localtimestamp IndexTableHint
"""
_NODES = frozenset({JsonArrow, *(getattr(exp, name) for name in _NODE_NAMES.split())})
#: Where a node has parts that reach beyond a plain read, the parts that it may have.
_PARTS: dict[type[exp.Expr], frozenset[str]] = {
    node: frozenset(parts.split())
    for node, parts in {
        exp.Select: "with_ expressions distinct from_ joins where group having windows order limit offset",
        exp.Table: "this alias joins hints",
        exp.Column: "this table",
        exp.Star: "",
        # SQLite reads `x IN name` as a whole table.
        exp.In: "this expressions query",
        exp.Lateral: "this alias",
        exp.Join: "this on using side kind method",
    }.items()
}
#: What may stand where the server expects a table.
_SOURCES: dict[type[exp.Expr], tuple[type[exp.Expr], ...]] = {
    exp.From: (exp.Table, exp.Subquery, exp.Values),
    exp.Join: (exp.Table, exp.Subquery, exp.Values, exp.Lateral),
    exp.Lateral: (exp.Subquery,),
    exp.Subquery: (exp.Query, exp.Table, exp.Values),
}
_TYPE_NAMES = """
    BIGINT BINARY BOOLEAN BPCHAR CHAR CHARACTER_SET DATE DATETIME DECIMAL DOUBLE FLOAT INT INTERVAL JSON JSONB
    NCHAR SMALLINT TEXT TIME TIMESTAMP TIMESTAMPTZ UBIGINT VARBINARY VARCHAR ARRAY
"""
_TYPES = frozenset(exp.DType[name] for name in _TYPE_NAMES.split())
_TIME_UNIT = "(?:micro|milli)?second|minute|min|hour|day|week|month|mon|quarter|year|decade|century"
#: The few words that are written back without quotes: units of time, character sets and collations.
_BARE_WORD = re.compile(
    rf"(?:{_TIME_UNIT})s?|(?:{_TIME_UNIT})_(?:{_TIME_UNIT})|epoch|dow|doy|isodow|isoyear"
    r"|(?:utf8|utf8mb[34]|latin1|ascii)(?:_\w+)?|binary|nocase|rtrim|all",
    re.IGNORECASE | re.ASCII,
)
_NUMBER = re.compile(r"[0-9]*\.?[0-9]*(?:[eE][-+]?[0-9]+)?")
_KEYWORDS = re.compile(r"[A-Za-z0-9 ]*")
_QUOTED_NODES = (exp.Identifier, exp.RawString, exp.National)
_ONLY_OWN_TABLES = "Only this site's own tables can be read, named without a schema. schema=true lists them."


def check(tree: exp.Expr, dialect: Dialect) -> None:
    for node in tree.walk():
        _check_shape(node)
        if isinstance(node, exp.Anonymous):
            _check_call(node, dialect)
        elif not _is_written_safely(node):
            raise BlockedStatementError(f"{node.sql()[:60]} is not supported here. Write it another way.")


def _check_shape(node: exp.Expr) -> None:
    if isinstance(node, exp.Table | exp.Column) and node.args.get("db"):
        raise BlockedStatementError(_ONLY_OWN_TABLES)
    refused = [] if type(node) in _NODES else [node.key]
    if (allowed := _PARTS.get(type(node))) is not None:
        refused += [part for part, value in node.args.items() if value and part not in allowed]
    if type(node) in _SOURCES and not isinstance(node.this, _SOURCES[type(node)]):
        refused.append("a function as a table")
    if refused:
        raise BlockedStatementError(
            f"The statement uses something that is not allowed ({refused[0]}). "
            "Only a plain read can run: no writes, INTO, locks, variables or server functions."
        )


def _check_call(call: exp.Anonymous, dialect: Dialect) -> None:
    name = call.name.lower()
    if not isinstance(call.this, str) or name not in FUNCTIONS[dialect]:
        raise BlockedStatementError(
            f"The function {name[:60].upper()} is not allowed, or {dialect} lacks it. "
            f"Use the ordinary text, number, date and aggregate functions of {dialect}."
        )
    if name in PADDING and not _pads_little(call):
        raise BlockedStatementError(
            f"{name.upper()} needs a plain number up to {MAX_PADDING} as its length, and cannot be nested."
        )


def _pads_little(call: exp.Anonymous) -> bool:
    lengths = call.expressions[PADDING[call.name.lower()] :][:1]
    is_nested = sum(inner.name.lower() in PADDING for inner in call.find_all(exp.Anonymous)) > 1
    return not is_nested and all(length.is_int and length.to_py() <= MAX_PADDING for length in lengths)


def _is_written_safely(node: exp.Expr) -> bool:
    """Whatever text the node will be written with is either quoted or a known word."""
    if isinstance(node, exp.Literal):
        return node.is_string or _NUMBER.fullmatch(node.name) is not None
    if isinstance(node, exp.Var):
        return _BARE_WORD.fullmatch(node.name) is not None
    if isinstance(node, exp.DataType) and node.this not in _TYPES:
        return False
    if isinstance(node, (JsonArrow, *_QUOTED_NODES)):
        return True
    return all(_KEYWORDS.fullmatch(value) for value in node.args.values() if isinstance(value, str))
