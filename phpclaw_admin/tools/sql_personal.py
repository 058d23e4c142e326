"""Which cells of a SQL result are personal: each column is followed back to the tables that it came from.

It needs only the statement, so it serves for a stored result too. What cannot be followed counts as personal.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import lru_cache

from sqlglot import exp

from phpclaw_admin.sites.sqlguard.dialects import SYNTAXES
from phpclaw_admin.sites.sqlguard.errors import SqlRefusedError
from phpclaw_admin.sites.sqlguard.parsing import parse_query
from phpclaw_admin.sites.sqlguard.templates import fill_in
from phpclaw_admin.tools.personal import Personal, PersonalKind
from phpclaw_admin.tools.results import JsonObject

#: The names that the CMSs and their plugins give to such columns and meta keys.
_NAMES: dict[PersonalKind, str] = {
    "ip": r"ip(_?addr(ess)?)?",
    "email": r"e?_?mail(_address|_to)?",
    "phone": r"(tele)?phone(_number|_?\d)?|mobile|fax",
    "address": r"address(_?\d|_index|_line_?\d)?|street(_?\d)?|post(al)?_?code|zip",
    "name": r"(first|last|full|nick|display|sur|middle|customer|user|contact|payer|author|billing|shipping)"
    r"[_ ]?name|company|user_login|user_nicename|comment_author|created_by_alias",
    "private": r"user_url",
}
_TABLE_OF_PEOPLE = re.compile(r"(users|customers|subscribers|members|contacts|contact_details)$")
#: By how a table's name ends: the column that says what a row holds, and the one that holds it.
_KEYED = {"meta": ("meta_key", "meta_value"), "user_profiles": ("profile_key", "profile_value")}
_FIELD_PREFIXES = ("_billing_", "billing_", "_shipping_", "shipping_")
_FIELDS = "first_name last_name company address_1 address_2 address_index postcode email phone"
#: A LIKE pattern is tried on these.
_USUAL_KEYS = (
    *(start + name for start in _FIELD_PREFIXES for name in _FIELDS.split()),
    *("first_name", "last_name", "nickname", "_customer_ip_address", "profile.address1", "profile.phone"),
)  # fmt: skip
_MEASURES = frozenset({"count", "sum", "avg", "total", "round", "length", "char_length", "locate", "instr"})
#: Their value comes from one row, so that row's key still says what it is.
_ROW_BY_ROW = frozenset({"left", "substr", "substring", "trim", "lower", "upper", "coalesce", "ifnull"})
_FIGURE_OR_DATE = re.compile(r"-?\d{1,6}|-?\d+\.\d+|\d{4}-\d\d(-\d\d[\d :.T+-]*)?|yes|no|true|false")
_QUOTED_VALUE = r"""(?:(?<=: ['"])|(?<=value ['"])).+(?=['"])"""


@dataclass(frozen=True)
class _Origin:
    """With a `table`, it is that table's key column, or a value of which only the key can tell."""

    kind: PersonalKind | None
    table: tuple[int, ...] = ()
    is_key: bool = False


_Origins = frozenset[_Origin]
_NONE: _Origins = frozenset()
_UNKNOWN: _Origins = frozenset({_Origin(None)})


@dataclass(frozen=True)
class _Output:
    """One item of a SELECT list. A star has the tables that it stands for."""

    name: str
    origins: _Origins = _NONE
    star: tuple[exp.Expr, ...] | None = None


def personal_in_sql(arguments: JsonObject, envelope: JsonObject) -> Iterator[Personal]:
    if not arguments.get("sql"):
        return
    if not envelope["success"]:
        # A server quotes the value that it could not convert.
        if str(envelope["error"]["message"]).startswith("The database refused"):
            yield Personal("private", ("error", "message"), _QUOTED_VALUE)
        return
    rows = isinstance(envelope["data"], dict) and envelope["data"].get("rows")
    if not (rows and isinstance(rows, list) and isinstance(rows[0], dict)):
        return
    origins = dict(zip(rows[0], _origins(_statement(arguments), tuple(rows[0])), strict=True))
    for column, found in origins.items():
        values = {origin for origin in found if not origin.is_key}
        kinds = {origin.kind for origin in values}
        if not kinds:
            continue
        if None not in kinds:
            only = kinds.pop() if len(kinds) == 1 else None
            yield Personal(only or "private", ("data", "rows", column))
            continue
        keys = {replace(origin, is_key=True) for origin in values}
        key = next((name for name, other in origins.items() if other == keys), None)
        for index, row in enumerate(rows):
            if kind := _kind_of_cell(row, column, key, is_sure=len(kinds) > 1):
                yield Personal(kind, ("data", "rows", index, column))


def _kind_of_cell(row: JsonObject, column: str, key: str | None, is_sure: bool) -> PersonalKind | None:
    if key:
        return _kind_named(str(row.get(key)))
    return None if not is_sure and _FIGURE_OR_DATE.fullmatch(str(row.get(column))) else "private"


def _kind_named(name: str) -> PersonalKind | None:
    named = (kind for kind, names in _NAMES.items() if re.search(rf"(^|[_. -])({names})$", name.lower()))
    return next(named, None)


def _statement(arguments: JsonObject) -> str:
    sql, bindings = str(arguments["sql"]), arguments.get("bindings")
    try:
        return fill_in(sql, bindings if isinstance(bindings, list | Mapping) else (), "site_", "mysql")
    except (SqlRefusedError, TypeError):
        return ""


@lru_cache(maxsize=256)
def _origins(sql: str, columns: tuple[str, ...]) -> list[_Origins]:
    """A stored call does not say which dialect it was in, so each that can read it is heard."""
    readings = []
    for dialect in SYNTAXES:
        try:
            readings.append(_Tracer().of_result(parse_query(sql, dialect), columns))
        except Exception:  # sqlglot fails with Python's own errors too
            continue
        # Dialects differ, for this purpose, only in what double quotes mean.
        if '"' not in sql:
            break
    return [_NONE.union(*each) for each in zip(*readings, strict=True)] or [_UNKNOWN] * len(columns)


@dataclass
class _Tracer:
    _outputs: dict[int, list[_Output]] = field(default_factory=dict)
    _recursive: set[int] = field(default_factory=set)

    def of_result(self, query: exp.Expr, columns: tuple[str, ...]) -> list[_Origins]:
        outputs = self.outputs(query)
        stars = [index for index, output in enumerate(outputs) if output.star is not None]
        if not stars:
            return [output.origins for output, _ in zip(outputs, columns, strict=True)]
        before, among, after = outputs[: stars[0]], outputs[stars[0] : stars[-1]], outputs[stars[-1] + 1 :]
        unnamed = _NONE.union(*(output.origins for output in among if not output.name))
        # The second column of one name has a number added.
        named = (
            self._named(outputs, name.lower()) | self._named(outputs, re.sub(r"_\d+$", "", name.lower()))
            for name in columns[len(before) : len(columns) - len(after)]
        )
        between = [(_UNKNOWN if unnamed else _NONE) | origins for origins in named]
        if len(stars) > 1 or any(len(output.star or ()) > 1 for output in outputs):
            between = [_unpaired(each) if len(each) > 1 else each for each in between]
        return [*(each.origins for each in before), *between, *(each.origins for each in after)]

    def outputs(self, query: exp.Expr) -> list[_Output]:
        if id(query) not in self._outputs:
            before = dict(self._outputs)
            self._outputs[id(query)] = []
            found = self._read(query)
            if id(query) in self._recursive and any(each.origins or each.star is not None for each in found):
                # Each round may move any column into any other.
                found, self._outputs = [replace(each, origins=_UNKNOWN) for each in found], before
            self._outputs[id(query)] = found
        elif not self._outputs[id(query)]:
            self._recursive.add(id(query))
        return self._outputs[id(query)]

    def _read(self, query: exp.Expr) -> list[_Output]:
        if isinstance(query, exp.Subquery):
            return self.outputs(query.this)
        if isinstance(query, exp.Select):
            return [self._output(item, query) for item in query.expressions]
        if isinstance(query, exp.SetOperation):
            left, right = self.outputs(query.left), self.outputs(query.right)
            if all(output.star is None for output in (*left, *right)):
                return [replace(a, origins=a.origins | b.origins) for a, b in zip(left, right, strict=True)]
        return [_Output("", _UNKNOWN, star=())]

    def _output(self, item: exp.Expr, select: exp.Select) -> _Output:
        if item.is_star and isinstance(item, exp.Star | exp.Column):
            return _Output("", star=tuple(_sources(select, item.text("table"))))
        is_named = isinstance(item, exp.Alias | exp.Column)
        return _Output(item.alias_or_name.lower() if is_named else "", self._of(item))

    def _of(self, node: exp.Expr) -> _Origins:
        name = node.name.lower() if isinstance(node, exp.Anonymous) else ""
        if name in _MEASURES or isinstance(node, exp.Predicate):
            return _NONE
        if isinstance(node, exp.Star):
            return _UNKNOWN
        if isinstance(node, exp.Column):
            return _UNKNOWN if node.is_star else self._of_column(node)
        if isinstance(node, exp.Query):
            found = (_UNKNOWN if each.star is not None else each.origins for each in self.outputs(node))
            return _unpaired(_NONE.union(*found))
        parts = (
            [node.this] if isinstance(node, exp.Window | exp.Order | exp.Filter) else node.iter_expressions()
        )
        origins = _NONE.union(*(self._of(part) for part in parts if part))
        if isinstance(node, exp.Alias | exp.Paren | exp.Cast):
            return origins
        is_one_row = name in _ROW_BY_ROW or isinstance(node, exp.Substring | exp.Trim)
        return frozenset(each for each in origins if not each.is_key) if is_one_row else _unpaired(origins)

    def _of_column(self, column: exp.Column) -> _Origins:
        name = column.name.lower()
        for select in _visible_selects(column):
            sources = [each for each in _sources(select, column.table) if not _is_in(column, each)]
            found = _NONE.union(*(self._in(source, name, column) for source in sources))
            if not column.table and _sources(select, name):
                found |= _UNKNOWN  # To PostgreSQL, a table's name is its whole row.
            if not column.table and select is not column.parent_select:
                aliased = (item for item in select.expressions if item.alias.lower() == name)
                found = found.union(*(self._of(item) for item in aliased if not _is_in(column, item)))
            if found or (column.table and sources):
                return found
        # `wp_users.ID` beside `FROM {prefix}users`: the site's prefix is not known here.
        return _in_table(exp.table_(column.table), name, column) if column.table else _NONE

    def _in(self, source: exp.Expr, name: str, use: exp.Expr | None = None) -> _Origins:
        query = _with_query(source) if isinstance(source, exp.Table) else source
        if query is None:
            return _in_table(source, name, use or source)
        outputs = self.outputs(query.this)
        if renamed := source.alias_column_names or query.alias_column_names:
            if any(output.star is not None for output in outputs):
                return _UNKNOWN
            first = [replace(each, name=new.lower()) for each, new in zip(outputs, renamed, strict=False)]
            outputs = [*first, *outputs[len(first) :]]
        # Two uses of one WITH query are different rows.
        found = self._named(outputs, name)
        return frozenset(replace(each, table=each.table and (*each.table, id(source))) for each in found)

    def _named(self, outputs: list[_Output], name: str) -> _Origins:
        found: set[_Origin] = set()
        for output in outputs:
            if output.name == name or not output.name:
                found |= output.origins if output.name or output.star is not None else _unsure(output.origins)
            found.update(*(self._in(source, name) for source in output.star or ()))
        return frozenset(found)


def _unsure(origins: _Origins) -> _Origins:
    return _UNKNOWN if _unpaired(origins) else _NONE


def _unpaired(origins: _Origins) -> _Origins:
    return frozenset(_Origin(origin.kind) for origin in origins if not origin.is_key)


def _is_in(node: exp.Expr, outer: exp.Expr) -> bool:
    return node is outer or (node.parent is not None and _is_in(node.parent, outer))


def _visible_selects(node: exp.Expr) -> Iterator[exp.Select]:
    """Nearest first. A derived table or WITH query cannot see the SELECT that reads it."""
    is_table = False
    while outer := node.parent:
        if isinstance(outer, exp.Select):
            if not is_table:
                yield outer
            is_table = False
        elif isinstance(outer, exp.With | exp.From | exp.Join) and node.arg_key != "on":
            is_table = not isinstance(node, exp.Lateral)
        node = outer


def _sources(select: exp.Expr, alias: str) -> list[exp.Expr]:
    """What its FROM and JOINs name: all of them, or those with this alias."""
    clauses = [select.args.get("from_"), *(select.args.get("joins") or ())]
    pending = [clause.this for clause in clauses if clause]
    found = []
    for source in pending:
        pending += (join.this for join in source.args.get("joins") or ())
        if isinstance(source, exp.Subquery) and isinstance(source.this, exp.Table) and not source.alias:
            pending.append(source.this)
        elif alias.lower() in ("", source.alias_or_name.lower()):
            found.append(source)
    return found


def _with_query(table: exp.Table) -> exp.CTE | None:
    outer = table.parent
    while outer:
        clause = outer.args.get("with_")
        for query in clause.expressions if clause else ():
            is_own_name = _is_in(table, query) and not isinstance(query.this, exp.SetOperation)
            if query.alias.lower() == table.name.lower() and not is_own_name:
                found: exp.CTE = query
                return found
        outer = outer.parent
    return None


def _in_table(source: exp.Expr, name: str, use: exp.Expr) -> _Origins:
    table = source.name.lower()
    if source.alias_column_names and table:
        return _UNKNOWN
    key, value = next((pair for end, pair in _KEYED.items() if table.endswith(end)), ("", ""))
    if name == key:
        return frozenset({_Origin(None, (id(source),), is_key=True)})
    if name == value:
        limits = (_keys_allowed(each, source, key) for each in _conditions(source, use))
        keys = next((each for each in limits if each is not None), None)
        kinds = {_kind_named(each) for each in keys or ()}
        if keys is not None and (len(kinds) < 2 or None not in kinds):
            return frozenset(_Origin(kind) for kind in kinds if kind)
        return frozenset({_Origin(None, (id(source),))})
    if table.endswith("action_logs") and name == "message":
        return frozenset({_Origin("private")})
    kind = "name" if name in ("name", "alias") and _TABLE_OF_PEOPLE.search(table) else _kind_named(name)
    return frozenset({_Origin(kind)}) if kind else _NONE


def _conditions(source: exp.Expr, use: exp.Expr) -> Iterator[exp.Expr]:
    """What must be true of a row for this use of it to give a value."""
    select, inner = source.parent_select, use
    while (outer := inner.parent) and outer is not select:
        if isinstance(outer, exp.If) and inner.arg_key == "true":
            subject = outer.parent.this if isinstance(outer.parent, exp.Case) else None
            yield exp.EQ(this=subject.copy(), expression=outer.this.copy()) if subject else outer.this
        elif isinstance(outer, exp.Anonymous) and outer.name.lower() in ("if", "iif") and inner.index == 1:
            yield outer.expressions[0]
        elif isinstance(outer, exp.Filter):
            yield outer.expression.this
        inner = outer
    if select is None:
        return
    if where := select.args.get("where"):
        yield where.this
    for join in select.args.get("joins") or ():
        if join.args.get("on") and (not join.side or (join.side == "LEFT" and join.this is source)):
            yield join.args["on"]


def _keys_allowed(condition: exp.Expr, source: exp.Expr, key: str) -> list[str] | None:
    """None if the condition lets any key through."""
    condition = condition.unnest()
    if isinstance(condition, exp.And | exp.Or):
        left, right = (_keys_allowed(side, source, key) for side in (condition.left, condition.right))
        if isinstance(condition, exp.And):
            return right if left is None else left
        return None if left is None or right is None else left + right
    column = condition.args.get("this")
    is_key = isinstance(column, exp.Column) and column.name.lower() == key
    if not (is_key and column and column.table.lower() in ("", source.alias_or_name.lower())):
        return None
    values = condition.expressions if isinstance(condition, exp.In) else [condition.expression]
    if condition.args.get("negate") or not (values and all(value and value.is_string for value in values)):
        return None
    if isinstance(condition, exp.Like):
        pattern = values[0].name.lower().replace("\\", "").replace("%", "*").replace("_", "?")
        is_wide = any(fnmatchcase(each, pattern) for each in _USUAL_KEYS)
        return None if is_wide else [values[0].name.strip("%")]
    return [value.name for value in values] if isinstance(condition, exp.EQ | exp.In) else None
