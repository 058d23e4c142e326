"""What a statement may be made of. Whatever is not listed is refused."""

import re

from sqlglot import exp

from phpclaw_admin.sites.spec import Dialect
from phpclaw_admin.sites.sqlguard.dialects import JsonArrow
from phpclaw_admin.sites.sqlguard.errors import BlockedStatementError

_EVERYWHERE = """
    count sum avg min max row_number rank dense_rank percent_rank cume_dist ntile lag lead first_value
    last_value nth_value coalesce nullif abs ceil ceiling floor round sign mod power pow sqrt exp ln log log2
    log10 pi sin cos tan asin acos atan atan2 degrees radians lower upper length octet_length ltrim rtrim
    trim replace substr substring concat concat_ws format date
"""
_ON_SERVERS = """
    greatest least stddev stddev_pop stddev_samp variance var_pop var_samp bit_and bit_or percentile_cont
    percentile_disc grouping char_length character_length bit_length left right lpad rpad repeat reverse ascii
    chr md5 regexp_replace regexp_substr regexp_instr regexp_like now to_char row
"""
_MYSQL = """
    if ifnull nvl isnull std median any_value bit_xor truncate rand conv bin oct crc32 lcase ucase instr
    locate substring_index field elt find_in_set strcmp insert space char ord quote soundex hex unhex
    to_base64 from_base64 sha sha1 sha2 inet_aton inet_ntoa inet6_ntoa is_ipv4 is_ipv6
    curdate curtime current_date current_time current_timestamp localtime localtimestamp sysdate utc_date
    utc_time utc_timestamp unix_timestamp from_unixtime convert_tz date_format time_format str_to_date
    date_add date_sub adddate subdate addtime subtime add_months datediff timediff timestamp timestampadd
    timestampdiff time year quarter month monthname week weekday weekofyear yearweek day dayname dayofmonth
    dayofweek dayofyear hour minute second microsecond last_day makedate maketime to_days from_days to_seconds
    time_to_sec sec_to_time period_add period_diff
    json_extract json_unquote json_quote json_value json_query json_valid json_type json_length json_depth
    json_keys json_contains json_contains_path json_exists json_search json_array json_object json_arrayagg
    json_objectagg
"""
_POSTGRESQL = """
    string_agg array_agg bool_and bool_or every mode corr covar_pop covar_samp regr_slope regr_intercept
    trunc div cbrt random width_bucket btrim initcap strpos split_part translate starts_with encode decode
    convert_to to_hex sha256 regexp_match regexp_matches regexp_count regexp_split_to_array
    regexp_split_to_table string_to_array array_to_string array_length cardinality unnest generate_series
    age date_trunc date_part date_bin timezone to_date to_timestamp to_number make_date make_interval
    make_timestamp justify_days justify_hours justify_interval current_timestamp
    to_json to_jsonb row_to_json json_agg jsonb_agg json_object_agg jsonb_object_agg json_build_object
    jsonb_build_object json_build_array jsonb_build_array json_extract_path json_extract_path_text
    jsonb_extract_path jsonb_extract_path_text json_typeof jsonb_typeof json_array_length jsonb_array_length
    json_object_keys jsonb_object_keys json_array_elements jsonb_array_elements json_array_elements_text
    jsonb_array_elements_text
"""
_SQLITE = """
    ifnull iif total group_concat string_agg trunc random instr char unicode hex unhex quote typeof printf
    like glob time datetime julianday unixepoch strftime timediff json json_extract json_valid json_type
    json_array json_object json_array_length json_quote json_group_array json_group_object
"""

FUNCTIONS: dict[Dialect, frozenset[str]] = {
    "mysql": frozenset((_EVERYWHERE + _ON_SERVERS + _MYSQL).split()),
    "postgresql": frozenset((_EVERYWHERE + _ON_SERVERS + _POSTGRESQL).split()),
    "sqlite": frozenset((_EVERYWHERE + _SQLITE).split()),
}
#: Functions that make a text of any length, and the position of the argument that gives it.
PADDING = {"repeat": 1, "lpad": 1, "rpad": 1, "space": 0}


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
