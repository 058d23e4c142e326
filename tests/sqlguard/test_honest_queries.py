"""An analyst's query gives through the guard just what the server gives without it."""

import re
from pathlib import Path

import pytest

from phpclaw_admin.sites.errors import QueryError
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.sqlguard.errors import SqlRefusedError
from phpclaw_admin.sites.sqlguard.guard import rewrite, run_guarded


def queries(dialect):
    text = Path(__file__).with_name(f"honest_{dialect}.sql").read_text(encoding="utf-8")
    return [pytest.param(sql, id=f"{number}") for number, sql in enumerate(text.strip().split("\n\n"), 1)]


def assert_unchanged(spec, sql):
    with SiteReader(spec) as db:
        expected = db.run_sql(sql.rstrip(";"), 1000)
        answer = run_guarded(db, sql, {}, 1000)
    assert expected[1], "the query should find something"
    assert (answer.columns, answer.rows) == expected
    # Searching the cells for credentials finds none.
    texts = [cell for row in answer.rows for cell in row if isinstance(cell, str)]
    assert [answer.shown("", text, spec.encoding) for text in texts] == texts


@pytest.mark.parametrize("sql", queries("mysql"))
def test_on_mariadb(shared_site, sql, pytestconfig):
    spec = shared_site("made-hpos").spec
    try:
        assert_unchanged(spec, sql)
    except QueryError:
        # MySQL lacks some of this syntax. What it refuses bare, it must refuse through the guard too.
        if not pytestconfig.getoption("--mysql"):
            raise
        with SiteReader(spec) as db:
            with pytest.raises(QueryError):
                db.run_sql(sql.rstrip(";"), 1)
            with pytest.raises((SqlRefusedError, QueryError)):
                run_guarded(db, sql, {}, 1)


@pytest.mark.parametrize("sql", queries("postgresql"))
def test_on_postgresql(shared_site, sql):
    assert_unchanged(shared_site("made-joomla-pgsql").spec, sql)


@pytest.mark.parametrize("sql", queries("sqlite"))
def test_on_sqlite(sqlite_blog, sql):
    assert_unchanged(sqlite_blog.spec, sql)


def test_indexes_are_still_used(shared_site):
    shop = shared_site("made-hpos")
    sql = (
        "SELECT p.post_content, m.meta_value FROM wp_posts p JOIN wp_postmeta m ON m.post_id = p.ID "
        "WHERE p.post_name = 'about' AND m.meta_key = '_price'"
    )
    with SiteReader(shop.spec) as db:
        plan = shop.sql(f"EXPLAIN {rewrite(sql, db, 10).sql}")
    steps = [line.split("\t") for line in plan.splitlines()]
    # MySQL has a column for partitions before the type of access.
    access = 4 if len(steps[0]) > 10 else 3
    assert {step[1] for step in steps} == {"SIMPLE"}
    assert {step[access].removesuffix("|filter") for step in steps} <= {"ref", "eq_ref", "const"}


@pytest.mark.parametrize(("name", "dialect"), [("shop-hpos", "mysql"), ("joomla-pgsql", "postgresql")])
def test_nothing_that_the_cms_itself_wrote_is_taken_for_a_secret(shared_site, name, dialect):
    for (sql,) in (query.values for query in queries(dialect)):
        if re.search("post_content|comment_content|args|meta_value|introtext|images|params", sql):
            assert_unchanged(shared_site(name).spec, sql)
