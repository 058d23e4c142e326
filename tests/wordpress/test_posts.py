from datetime import UTC, datetime

import pytest

from phpclaw_admin.demo.words import Person
from phpclaw_admin.sites.secrets import WITHHELD
from phpclaw_admin.tools.wordpress.keywords import search_terms
from phpclaw_admin.tools.wordpress.text import first_words, human_size, plain_text
from tests.support.wordpress_calls import YESTERDAY, ask, column, rows, warnings_of


def titles(site, **arguments):
    return sorted(column("title", site, "wp_query", **arguments))


@pytest.mark.parametrize(
    ("search", "terms"),
    [
        ("how to brew a tea", ["brew", "tea"]),
        ('"green tea", +cups -mugs', ["green tea", "cups", "-mugs"]),
        ("to be or", ["to be or"]),
        ("1 2 3 4 5 6 7 8 9 10", ["1 2 3 4 5 6 7 8 9 10"]),
        ('"', ['"']),
    ],
)
def test_search_text_splits_as_in_wordpress(search, terms):
    assert search_terms(search) == terms


def test_every_keyword_must_occur_in_any_case(blank):
    with blank.writing() as site:
        site.add_post("post", "Crème brûlée", YESTERDAY, post_content="with green tea")
        site.add_post("post", "Tea &amp; cake", YESTERDAY, post_excerpt="100% green")
    assert titles(blank, search="GREEN tea") == ["Crème brûlée", "Tea & cake"]
    assert titles(blank, search='"green tea"') == titles(blank, search="CRÈME") == ["Crème brûlée"]
    assert titles(blank, search="tea -brûlée") == titles(blank, search='"tea & cake"') == ["Tea & cake"]
    assert titles(blank, search="%") == ["Tea & cake"]


def test_a_protected_post_shows_its_title_but_nothing_of_its_text(blank):
    with blank.writing() as site:
        post = site.add_post("post", "Members", YESTERDAY, post_content="rosebud", post_password="x")
        site.add_post(
            "revision", "Members", YESTERDAY, status="inherit", post_content="rosebud", post_parent=post
        )
    for post_type, excerpt in (("post", ""), ("revision", WITHHELD)):
        wanted = {"post_type": post_type, "post_status": "any"}
        assert column("excerpt", blank, "wp_query", **wanted) == [excerpt]
        assert titles(blank, search="rosebud", **wanted) == []
        assert titles(blank, search="members -rosebud", **wanted) == ["Members"]


def test_a_category_includes_the_categories_below_it(blank):
    with blank.writing() as site:
        food = site.add_term("category", "Food")
        cake = site.add_term("category", "Cake", site.add_term("category", "Sweet things", food))
        site.add_post("post", "Both", YESTERDAY, terms=[food, cake])
        site.add_post("post", "Deep", YESTERDAY, terms=[cake])
        site.add_post("post", "Other", YESTERDAY, terms=[1])
    assert (
        titles(blank, category_name="FOOD") == titles(blank, category_name="Sweet Things") == ["Both", "Deep"]
    )
    assert titles(blank, category_name="cake, uncategorized") == ["Both", "Deep", "Other"]
    assert titles(blank, category_name="missing") == titles(blank, tag="food") == []


def test_dates_are_inclusive_and_in_the_sites_zone(blank):
    with blank.writing() as site:
        site.add_post("post", "Late on the 31st", datetime(2026, 1, 1, 4, 59, 59, tzinfo=UTC))
        site.add_post("post", "Early on the 1st", datetime(2026, 1, 1, 5, tzinfo=UTC))
    assert titles(blank, date_before="31 Dec 2025") == ["Late on the 31st"]
    assert titles(blank, date_after="2026-01-01") == ["Early on the 1st"]
    assert titles(blank, date_after="2026-01-01T05:00:00Z") == ["Early on the 1st"]


def test_a_zero_date_is_no_date(blank):
    zero = "0000-00-00 00:00:00"
    with blank.writing() as site:
        site.add_post("post", "Draft", YESTERDAY, status="draft", post_date=zero, post_modified=zero)
    found = rows(blank, "wp_query", post_status="draft", columns=["date", "modified"])
    assert found == [{"id": 1, "date": None, "modified": None}]


def test_only_the_text_of_other_authors_is_untrusted(blank):
    with blank.writing() as site:
        writer = site.add_user(Person("A", "B", "ab"), "author", YESTERDAY)
        site.add_post("post", "By the owner", YESTERDAY)
        site.add_post("post", "By a writer", YESTERDAY, post_author=writer)
    assert warnings_of(ask(blank, "wp_query", author_id=1)) == []
    assert warnings_of(ask(blank, "wp_query", columns=["date"])) == []
    meta = ask(blank, "wp_query")["meta"]
    assert meta["non_administrator_authors"] == [writer]
    assert meta["untrusted_fields_returned"] == ["title", "author", "excerpt"]


def test_an_unknown_sort_falls_back_and_says_so(blog):
    envelope = ask(blog, "wp_query", orderby="fame", order="up")
    assert envelope["data"] == ask(blog, "wp_query")["data"]
    assert warnings_of(envelope).count("IGNORED_ARGUMENT") == 2
    assert set(column("type", blog, "wp_query", post_type="Pages")) == {"page"}


def test_random_order_returns_a_full_page(made_shop):
    assert ask(made_shop, "wp_query", orderby="rand")["meta"]["count"] == 10


def test_pages_that_are_each_others_parent_still_have_links(blank):
    with blank.writing() as site:
        site.add_post("page", "A", YESTERDAY, post_parent=2)
        site.add_post("page", "B", YESTERDAY, post_parent=1)
    links = column("url", blank, "wp_query", post_type="page", order="ASC")
    assert links == ["https://site.example.com/b/a/", "https://site.example.com/a/b/"]


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ('<!-- wp:p {"a":">"} -->\r\n<p title="a>b">One</p>\n<p>two</p>', "One two"),
        ("a<script>if (1<2) x()</script>b<STYLE>p{}</STYLE>", "ab"),
        ("1 < 2 and <b>3", "1 < 2 and 3"),
        ("cut <a href='", "cut"),
        ("<a " * 100_000, ""),
        (None, ""),
    ],
    ids=range(6),
)
def test_tags_are_stripped(html, text):
    assert plain_text(html) == text


def test_text_is_cut_between_words_and_never_inside_an_entity():
    assert first_words("a b  c d", 3) == "a b c…"
    assert first_words("a b c", 3) == "a b c"
    assert plain_text("tea &amp; cake", 7) == "tea "
    assert [human_size(size) for size in (0, 1023, 1024, 1_468_006)] == ["0 B", "1023 B", "1.0 KB", "1.4 MB"]
