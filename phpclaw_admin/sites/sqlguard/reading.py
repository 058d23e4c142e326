"""What a statement reads of closed places and of prose, so that its result can say what was withheld.

Nothing here keeps a masked value in: the views do that, whatever is concluded about the statement.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlglot import exp

from phpclaw_admin.sites.catalog import ColumnInfo
from phpclaw_admin.sites.errors import QueryError, QueryTimeoutError
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.secrets.known import EXTENDED_COLUMNS
from phpclaw_admin.sites.secrets.places import POST_BODY, Place
from phpclaw_admin.sites.sqlguard.errors import BlockedIdentifierError
from phpclaw_admin.sites.sqlguard.views import TableView

#: Text that has been through one of these can no longer be searched for a credential.
_ENCODERS = {"hex", "to_base64", "encode", "convert_to", "reverse", "translate"}
#: How the names open of the functions that can take a credential away from what marks it as one.
_CUTTERS = ("substr", "left", "right", "mid", "regexp_", "split_part", "replace", "json", "upper", "lower")
#: Past this many, a place is named without asking the database whether anything in it is withheld.
_MOST_PROBES = 8
_MOST_ROWS_TO_PROBE = 5000


@dataclass(frozen=True)
class Use:
    """One mention of a column."""

    view: TableView
    column: ColumnInfo
    #: The keys or post types to which the statement keeps it. Empty if it could be any.
    names: frozenset[str]
    #: The result's column that it fills, if it is only selected and so cannot change anything else.
    shown_as: str | None

    @property
    def is_prose(self) -> bool:
        """Known content of any length, in which a credential may stand."""
        view, column = self.view, self.column
        is_content = view.places.column(view.table.unprefixed, column.name) is Place.CONTENT
        return view.is_post_text(column) or (is_content and "text" in column.type.lower())

    @property
    def is_of_any_type(self) -> bool:
        """Text of a post whose type may be an unknown one."""
        is_known = self.names and self.names.issubset(self.view.places.content_types)
        return self.view.is_post_text(self.column) and not is_known

    @property
    def is_dear_to_probe(self) -> bool:
        """Looking for withheld cells would scan a large table again, where there nearly always are some."""
        view, column = self.view, self.column
        is_wide = (
            column.name in POST_BODY if view.is_post_text(column) else view.decider(column) and not self.names
        )
        return bool(is_wide) and (view.table.row_estimate or 0) > _MOST_ROWS_TO_PROBE

    def closed_places(self) -> dict[str, list[str]]:
        """Each place in which it may meet a withheld value, with the keys or post types that make it up."""
        view, column, table = self.view, self.column, self.view.table.unprefixed
        if view.mask(column) is None:
            return {}
        if view.is_post_text(column) and column.name in POST_BODY:
            kinds = "protected or code" if self.is_of_any_type else "protected"
            return {f"{self.place} (where it is {kinds})": sorted(self.names)}
        if view.decider(column) in ("post_type", "comment_type") or not self.names:
            return {self.place: sorted(self.names)}
        return {
            f"the key {name[:80]} in {table}": [name]
            for name in sorted(self.names)
            if view.places.key(name, table, column.name) is not Place.CONTENT
        }

    @property
    def place(self) -> str:
        return f"{self.view.table.unprefixed}.{self.column.name}"


def find_uses(tree: exp.Query, tables: Sequence[tuple[exp.Table, TableView]]) -> list[Use]:
    """A name without a table before it counts for each table in reach that has such a column."""
    uses = []
    for table, view in tables:
        select, alias = table.parent_select, table.alias_or_name.lower()
        for mention in _mentions(select, alias) if select else ():
            for column in view.columns:
                if mention.is_star or mention.name.lower() == column.name.lower():
                    key = view.decider(column)
                    names = kept_to(mention, table, key.lower()) if key else frozenset()
                    uses.append(Use(view, column, names, _shown_as(mention, column, tree)))
    return list(dict.fromkeys(uses))


def refuse_encoding(tree: exp.Query, uses: Sequence[Use]) -> None:
    if not (prose := next((use for use in uses if use.is_prose and use.shown_as is None), None)):
        return
    for call in tree.find_all(exp.Anonymous):
        if call.name.lower() in _ENCODERS and call.find(exp.Column):
            raise BlockedIdentifierError(
                f"{call.name.upper()} cannot be used with {prose.place}, which is checked for credentials "
                "as it is returned. Select the text as it is."
            )


def may_return_tokens(tree: exp.Query, uses: Sequence[Use]) -> bool:
    """Whether a cell may be text of an unknown post type, or a piece of prose without its context."""
    is_cut = any(
        call.find(exp.Column)
        for call in tree.find_all(exp.Anonymous, exp.Substring, exp.Trim)
        if not isinstance(call, exp.Anonymous) or call.name.lower().startswith(_CUTTERS)
    )
    return any(
        use.is_of_any_type
        or use.place in EXTENDED_COLUMNS
        or (is_cut and use.is_prose and use.shown_as is None)
        for use in uses
    )


def withheld_in_passing(db: SiteReader, uses: Sequence[Use]) -> set[str]:
    """The places whose withheld values a filter, a function or an order may have met."""
    assumed, suspects = set(), set()
    for use in (use for use in uses if use.shown_as is None):
        for place, names in use.closed_places().items():
            if use.is_dear_to_probe:
                assumed.add(place)
            else:
                suspects.add((place, use.view.withheld_sql(use.column, names)))
    return assumed | {place for place, sql in suspects if len(suspects) > _MOST_PROBES or _may_find(db, sql)}


def _may_find(db: SiteReader, sql: str) -> bool:
    try:
        return bool(db.run_sql(sql, 1)[1])
    except (QueryError, QueryTimeoutError):
        return True
    finally:
        del db.queries[-1]


def _mentions(select: exp.Select, alias: str) -> Iterator[exp.Expr]:
    yield from (column for column in select.find_all(exp.Column) if column.table.lower() in ("", alias))
    yield from (item for item in select.expressions if isinstance(item, exp.Star))
    for join in select.args.get("joins") or ():
        yield from join.args.get("using") or ()
        if join.method:
            yield exp.Star()


def _shown_as(mention: exp.Expr, column: ColumnInfo, tree: exp.Query) -> str | None:
    item = mention.parent if isinstance(mention.parent, exp.Alias) else mention
    if item.parent is not tree or item.arg_key != "expressions" or tree.args.get("distinct"):
        return None
    name = (item.alias or column.name).lower()
    # These can refer to it by its new name or by its position.
    for clause in filter(None, map(tree.args.get, ("group", "having", "order", "where"))):
        if any(other.name.lower() == name for other in clause.find_all(exp.Column)) and item.alias:
            return None
        if any(isinstance(number.parent, exp.Group | exp.Ordered) for number in clause.find_all(exp.Literal)):
            return None
    return name


def kept_to(mention: exp.Expr, table: exp.Table, key: str) -> frozenset[str]:
    """The values of `key` that a condition around the mention, or on its table, insists on."""
    select, alias = table.parent_select, table.alias_or_name.lower()
    conditions: list[exp.Expr | None] = []
    inner = mention
    while (outer := inner.parent) and outer is not select:
        if isinstance(outer, exp.And):
            conditions.append(outer)
        elif isinstance(outer, exp.If) and inner.arg_key == "true":
            conditions.append(outer.this)
        elif isinstance(outer, exp.Anonymous) and outer.name.lower() in ("if", "iif") and inner.index == 1:
            conditions.append(outer.expressions[0])
        inner = outer
    if isinstance(table.parent, exp.Join) and table.parent.side in ("", "LEFT"):
        conditions.append(table.parent.args.get("on"))
    if select and (where := select.args.get("where")):
        conditions.append(where.this)
    found = (_insisted_on(condition, alias, key) for condition in conditions if condition)
    return next(filter(None, found), frozenset())


def _insisted_on(condition: exp.Expr, alias: str, key: str) -> frozenset[str]:
    condition = condition.unnest()
    if isinstance(condition, exp.And | exp.Or):
        sides = [_insisted_on(side, alias, key) for side in condition.flatten()]
        is_enough = any(sides) if isinstance(condition, exp.And) else all(sides)
        return frozenset().union(*sides) if is_enough else frozenset()
    values = [condition.expression] if isinstance(condition, exp.EQ) else condition.expressions
    subject = condition.this
    is_test = isinstance(condition, exp.EQ | exp.In) and isinstance(subject, exp.Column)
    if is_test and subject.name.lower() == key and subject.table.lower() in ("", alias):
        return frozenset(value.name for value in values if all(each.is_string for each in values))
    return frozenset()
