import pytest
from hypothesis import given
from hypothesis import strategies as st

from phpclaw_admin.sites.secrets import WITHHELD
from phpclaw_admin.tools.fulltext import PAGE_BYTES, text_pages
from tests.support.wordpress_calls import PUBLIC_ONLY, YESTERDAY, ask, column, refusal, rows, warnings_of


@given(st.text(min_size=1, max_size=12), st.integers(0, 3000))
def test_the_pages_of_any_text_join_up_to_it(piece, times):
    pages = list(text_pages(piece * times))
    assert "".join(pages) == piece * times
    assert all(len(page.encode()) <= PAGE_BYTES for page in pages)


def test_a_long_post_is_read_to_its_end(blank):
    lines = [f"Paragraph {number} on tea & 茶." for number in range(900)]
    html = "".join(f"<!-- wp:paragraph --><p>{line.replace('&', '&amp;')}</p>" for line in lines)
    with blank.writing() as site:
        page = site.add_post("page", "Long", YESTERDAY, post_content=f"{html}<script>x()</script>")
    first = ask(blank, "wp_query", PUBLIC_ONLY, post_id=page, text_page=1)
    assert {"PARTIAL_TEXT", "UNTRUSTED_CONTENT"} <= set(warnings_of(first))
    count = first["data"]["text"]["pages"]
    parts = [ask(blank, "wp_query", post_id=page, text_page=n + 1)["data"]["text"] for n in range(count)]
    assert "".join(part["content"] for part in parts).split("\n") == lines
    assert f"at most {count}" in refusal(blank, "wp_query", post_id=page, text_page=count + 1)["message"]


def test_full_text_shows_no_more_than_the_list_would(blank):
    with blank.writing() as site:
        locked = site.add_post("post", "Locked", YESTERDAY, post_content="Members only", post_password="x")
        draft = site.add_post("post", "Draft", YESTERDAY, status="draft", post_content="Not yet")
        code = site.add_post("wpcode", "Snippet", YESTERDAY, post_content="<?php $pass = 'hunter2hunter';")
        keyed = site.add_post("post", "Key", YESTERDAY, post_content="word " * 995 + "sk_live_" + "a1B2" * 8)
    for post in (locked, code):
        assert ask(blank, "wp_query", post_id=post, text_page=1)["data"]["text"]["content"] == WITHHELD
    assert ask(blank, "wp_query", PUBLIC_ONLY, post_id=draft, text_page=1)["data"] == {"posts": []}
    assert "a1B2" not in str(ask(blank, "wp_query", post_id=keyed, text_page=1))
    assert "Send its id" in refusal(blank, "wp_query", text_page=1)["message"]
    assert "text_page" in refusal(blank, "wp_query", columns=["content"])["message"]


@pytest.mark.parametrize(
    ("plugin", "shown", "without_title", "without_description"),
    [
        ("wordpress-seo/wp-seo.php", ("Y %%sep%%", "Yoast's"), ["Bare", "Blank"], ["Bare", "Blank"]),
        ("seo-by-rank-math/rank-math.php", ("R", "Rank Math's"), ["Bare"], ["Bare", "Blank"]),
    ],
)
def test_seo_text_comes_from_the_plugin_that_is_active(
    blank, plugin, shown, without_title, without_description
):
    yoast = {"_yoast_wpseo_title": "Y %%sep%%", "_yoast_wpseo_metadesc": "Yoast's"}
    with blank.writing() as site:
        site.options["active_plugins"] = [plugin]
        site.add_post(
            "post",
            "Both",
            YESTERDAY,
            meta=yoast | {"rank_math_title": "R", "rank_math_description": "Rank Math's"},
        )
        site.add_post("post", "Blank", YESTERDAY, meta={"_yoast_wpseo_metadesc": " ", "rank_math_title": "T"})
        site.add_post("post", "Bare", YESTERDAY)
    [row] = rows(blank, "wp_query", search="Both", columns=["seo_title", "seo_description"])
    assert (row["seo_title"], row["seo_description"]) == shown
    for missing, titles in (("title", without_title), ("description", without_description)):
        assert sorted(column("title", blank, "wp_query", missing_seo=missing)) == titles
    assert ask(blank, "wp_query", missing_seo="either", aggregate=True)["data"]["stats"]["total"] == 2


def test_without_an_seo_plugin_nothing_is_called_missing(blog):
    assert refusal(blog, "wp_query", missing_seo="description")["code"] == "NO_SEO_PLUGIN"
    assert "NO_SEO_PLUGIN" in warnings_of(ask(blog, "wp_query", columns=["seo_title"]))
