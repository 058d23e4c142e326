"""Change a checked tree so that it reads views and nothing else."""

from collections.abc import Iterator

from sqlglot import exp

from phpclaw_admin.sites.secrets import looks_secret
from phpclaw_admin.sites.sqlguard.dialects import SOURCE, View
from phpclaw_admin.sites.sqlguard.errors import BlockedStatementError
from phpclaw_admin.sites.sqlguard.readable import ReadableTables
from phpclaw_admin.sites.sqlguard.reading import kept_to
from phpclaw_admin.sites.sqlguard.views import TableView

Sources = list[tuple[exp.Table, TableView | exp.CTE | exp.Anonymous]]

MAX_TABLES = 60
_LONGEST_COLUMN_NAME = 255


def find_sources(tree: exp.Query, readable: ReadableTables) -> Sources:
    """What each table of the statement stands for. Refuses closed tables and secret columns."""
    tables = list(tree.find_all(exp.Table))
    if len(tables) > MAX_TABLES:
        raise BlockedStatementError(f"The statement reads more than {MAX_TABLES} tables.")
    sources = [(table, _source_of(table, readable)) for table in tables]
    views = [(table.alias_or_name, source) for table, source in sources if isinstance(source, TableView)]
    _refuse_hidden_columns(tree, views, readable)
    return sources


def replace_tables(tree: exp.Query, sources: Sources) -> None:
    """Put a view in place of each table.

    Each WITH query gets a name of ours. So if the server should scope one differently than we do, it
    finds no table by that name, and no WITH query can stand in for a table that a view reads.
    """
    ctes = list(tree.find_all(exp.CTE))
    new_names = {id(cte): f"phpclaw_with_{number}" for number, cte in enumerate(ctes)}
    wanted = _named_columns(tree)
    for table, source in sources:
        if not table.alias:
            name = table.this if isinstance(table.this, exp.Identifier) else table.this.name.lower()
            table.set("alias", exp.TableAlias(this=exp.to_identifier(name)))
        table.set("hints", None)
        if isinstance(source, exp.CTE):
            table.set("this", exp.to_identifier(new_names[id(source)]))
        elif isinstance(source, TableView):
            table.set("this", View(this=f"({_view_sql(table, source, wanted)})"))
        else:
            # On a bare value, PostgreSQL would run `alias.name` as a call to any function of that name.
            series = exp.Table(this=source, alias=exp.TableAlias(this=table.args["alias"].this.copy()))
            table.set("this", exp.select("*").from_(series).subquery())
    for cte in ctes:
        cte.args["alias"].set("this", exp.to_identifier(new_names[id(cte)]))


def name_columns_as_written(tree: exp.Query) -> None:
    """MariaDB and SQLite name a column after its expression's text, which rewriting would change."""
    for select in list(tree.find_all(exp.Select)):
        select.set("expressions", [_named(item) for item in select.expressions])


def group_by_dependent_columns(tree: exp.Query) -> None:
    """PostgreSQL lets `GROUP BY t.id` cover all of a table's columns, but knows no key of a view."""
    for group in list(tree.find_all(exp.Group)):
        keyed = {key.table for key in group.expressions if isinstance(key, exp.Column) and key.name == "id"}
        for item in group.parent.expressions if group.parent else ():
            column = item.unalias()
            if isinstance(column, exp.Column) and column.table in keyed and not column.is_star:
                group.append("expressions", column.copy())


def limit_rows(tree: exp.Query, default: int, most: int) -> bool:
    """Have the server stop early. Return whether `default` applies, as the statement has no limit."""
    limit = tree.args.get("limit")
    if limit is None:
        tree.set("limit", exp.Limit(expression=exp.Literal.number(default)))
    elif isinstance(limit, exp.Limit) and limit.expression.is_int and limit.expression.to_py() > most:
        limit.set("expression", exp.Literal.number(most))
    return limit is None


def _view_sql(table: exp.Table, view: TableView, wanted: set[str] | None) -> str:
    if table.alias_column_names:
        return view.sql()
    types = kept_to(table, table, "post_type")
    return view.sql(
        None if wanted is None or table.alias.lower() in wanted else wanted,
        kept_to(table, table, "post_name"),
        revisions=not (types and types.issubset(view.places.content_types)),
    )


def _named(item: exp.Expr) -> exp.Expr:
    if item.is_string or isinstance(item.unnest(), exp.Alias | exp.Column | exp.Star | exp.National):
        return item
    name = item.meta.get(SOURCE, "")[:_LONGEST_COLUMN_NAME]
    return exp.Alias(this=item, alias=exp.to_identifier(name, quoted=True)) if name else item


def _source_of(table: exp.Table, readable: ReadableTables) -> TableView | exp.CTE | exp.Anonymous:
    if isinstance(table.this, exp.Anonymous) and table.this.name.lower() == "generate_series":
        return table.this
    if not isinstance(table.this, exp.Identifier):
        raise BlockedStatementError("FROM can name only tables, sub-selects and WITH queries.")
    name = table.name.lower()
    visible = (cte for cte in _visible_ctes(table, name in readable) if cte.alias.lower() == name)
    return next(visible, None) or readable.view(table.name)


def _visible_ctes(table: exp.Table, is_site_table: bool) -> Iterator[exp.CTE]:
    """Nearest first. Within its own body, a WITH query hides a real table only if it is RECURSIVE."""
    inner: exp.Expr = table
    while outer := inner.parent:
        if isinstance(outer, exp.With):
            sees_all = outer.args.get("recursive") or not is_site_table
            yield from outer.expressions if sees_all else outer.expressions[: inner.index]
        elif (clause := outer.args.get("with_")) and clause is not inner:
            yield from clause.expressions
        inner = outer


def _column_references(tree: exp.Query) -> Iterator[tuple[str, str]]:
    """Each column that the statement names, with the table or alias written before it."""
    for column in tree.find_all(exp.Column):
        yield column.table.lower(), column.name.lower()
    for join in tree.find_all(exp.Join):
        yield from (("", name.name.lower()) for name in join.args.get("using") or ())


def _named_columns(tree: exp.Query) -> set[str] | None:
    """None if the statement can reach columns without naming them."""
    has_star = any(not isinstance(star.parent, exp.Anonymous) for star in tree.find_all(exp.Star))
    if has_star or any(join.method for join in tree.find_all(exp.Join)):
        return None
    return {name for _, name in _column_references(tree)}


def _refuse_hidden_columns(
    tree: exp.Query, views: list[tuple[str, TableView]], readable: ReadableTables
) -> None:
    """The views lack these columns in any case. This says why, where the server would say "unknown"."""
    aliases = {node.alias.lower() for node in tree.find_all(exp.Alias)}
    aliases |= {column.name.lower() for alias in tree.find_all(exp.TableAlias) for column in alias.columns}
    for qualifier, name in _column_references(tree):
        meant = [view for alias, view in views if alias.lower() == qualifier] or [view for _, view in views]
        if any(column.name.lower() == name for view in meant for column in view.columns):
            continue
        is_hidden = any(name in map(str.lower, view.hidden) for view in meant)
        if is_hidden or (looks_secret(name) and name not in aliases):
            raise readable.refusal(f"The column {name[:80]} is secret and is never read. Leave it out.")
