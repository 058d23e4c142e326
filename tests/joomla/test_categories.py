import html
from collections import Counter

from tests.support.joomla import CATEGORIES, all_rows, data, ids, pick


def test_the_tree_is_in_joomlas_order(any_joomla):
    same = "id title path parent_id level published access language"
    rows = all_rows(any_joomla, CATEGORIES, extension="com_content", columns=["*"])
    known = [row | {"title": html.unescape(row["title"])} for row in any_joomla.truth["category_tree"]]
    assert [pick(row, same) for row in rows] == known


def test_article_counts_are_of_published_articles(any_joomla):
    envelope = any_joomla.call(CATEGORIES, {"extension": "com_content", "with_article_count": True})
    known = {row["id"]: row["direct"]["published"] for row in any_joomla.truth["article_counts_by_category"]}
    assert {row["id"]: row["article_count"] for row in envelope["data"]["categories"]} == known
    assert "article_count" not in envelope["meta"]["columns_returned"]


def test_filters(any_joomla):
    def known(**wanted):
        return sorted(row["id"] for row in any_joomla.truth["category_tree"] if wanted.items() <= row.items())

    for wanted in ({"parent_id": 1}, {"level": 2}, {"published": 0}, {"published": -2}):
        assert ids(any_joomla, CATEGORIES, extension="com_content", **wanted) == known(**wanted)
    assert (
        ids(any_joomla, CATEGORIES, extension="com_content", live=True)
        == any_joomla.truth["guest_category_ids"]
    )
    assert 1 not in ids(any_joomla, CATEGORIES)


def test_aggregate_has_a_row_for_each_level(any_joomla):
    tree = any_joomla.truth["category_tree"]
    states = Counter((row["level"], row["published"]) for row in tree)
    assert data(any_joomla, CATEGORIES, aggregate=True, extension="com_content") == {
        "total": len(tree),
        "by_extension": [
            {"extension": "com_content", "level": level, "total": total}
            | {"published": states[level, 1], "unpublished": states[level, 0]}
            for level, total in sorted(Counter(row["level"] for row in tree).items())
        ],
    }
