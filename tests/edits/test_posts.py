import random

import pytest

from phpclaw_admin.tools.edits.passages import replace_passage
from phpclaw_admin.tools.results import ToolError
from phpclaw_admin.tools.wordpress.text import MARKUP
from tests.support.edits import Editor, application_password, outcomes, with_grant

TOOL = "wp_edit_post"
BLOCKS = (
    '<!-- wp:paragraph {"className":"open"} -->\n<p class="open">We&#8217;re open&nbsp;from 9 to 5, see '
    '<a href="/9-to-5">the map</a>.</p>\n<!-- /wp:paragraph -->\n\n'
    '<!-- wp:html -->\n<iframe src="https://maps.example/9"></iframe>'
    "<p>C:\\notes &amp; more</p>\n<!-- /wp:html -->"
)


def terms_of(blog, post):
    joined = (
        "wp_term_relationships JOIN wp_term_taxonomy USING (term_taxonomy_id) JOIN wp_terms USING (term_id)"
    )
    return sorted(name for (name,) in blog.sql(f"SELECT name FROM {joined} WHERE object_id = {post}"))


def test_a_passage_changes_and_every_other_byte_stays(blog, editor):
    post = blog.post(post_content=BLOCKS, tags_input=["hours"], meta_input={"colour": "teal"})

    done = editor.run(
        TOOL, {"ids": post, "old_text": "We're open from 9 to 5", "new_text": "We're open from 9 to <6"}
    )

    assert outcomes(done) == ["saved"]
    assert blog.value("post_content", post) == BLOCKS.replace("9 to 5", "9 to &lt;6")
    assert terms_of(blog, post) == ["Uncategorized", "hours"]
    assert editor.items[0]["change"]["notes"]["effects"] == ["Visitors see this at once."]


def test_terms_are_added_and_removed_and_the_others_stay(blog, editor):
    blog.wordpress.php("wp_insert_term('News & views', 'category');")
    post = blog.post(tags_input=["old", "kept"])
    terms = {"add_categories": "news & VIEWS", "remove_tags": ["Old"], "add_tags": ["Brand new", "kept"]}

    assert outcomes(editor.run(TOOL, {"ids": [post], **terms})) == ["saved"]
    assert terms_of(blog, post) == ["Brand new", "News &amp; views", "Uncategorized", "kept"]
    assert editor.items[0]["rows"][1] == ["Tags", "kept, old", "Brand new, kept"]
    assert (
        "no category Nope" in editor.run(TOOL, {"ids": [post], "add_categories": "Nope"})["error"]["message"]
    )


def test_a_new_post_is_a_draft_in_blocks_and_is_published_by_a_second_yes(blog, editor):
    assert not editor.run(TOOL, {"title": "Sale", "status": "publish"})["success"]
    assert not editor.run(TOOL, {"title": "Sale", "content": "<p onclick='x()'>Hi</p>"})["success"]

    done = editor.run(TOOL, {"title": "Sale", "content": "Tea & cake.\r\n\r\nAll week."})
    post = done["data"]["items"][0]["id"]

    assert outcomes(done) == ["saved"]
    assert blog.value("post_status", post) == "draft"
    assert blog.value("post_content", post).startswith(
        "<!-- wp:paragraph -->\n<p>Tea &amp; cake.</p>\n<!-- /wp"
    )
    assert outcomes(editor.run(TOOL, {"ids": post, "status": "published"})) == ["saved"]
    assert "It becomes public." in editor.cards[-1].proposal.detail
    assert blog.value("post_status", post) == "publish"


def test_an_image_gets_its_alt_text(blog, editor):
    image = blog.post(post_type="attachment", post_status="inherit", post_mime_type="image/png")

    assert outcomes(editor.run(TOOL, {"ids": image, "alt_text": "A red door"})) == ["saved"]
    stored = f"SELECT meta_value FROM wp_postmeta WHERE post_id = {image} AND meta_key LIKE '%image_alt'"
    assert blog.sql(stored) == [("A red door",)]
    assert "has no status" in editor.run(TOOL, {"ids": image, "status": "trash"})["error"]["message"]


def test_what_would_lose_or_leak_something_is_refused(blog, editor):
    locked = blog.post(post_password="sesame", post_content="The code is 1234")
    template = blog.post(post_type="wp_template")

    for arguments, reason in (
        ({"ids": locked, "old_text": "code is 1", "new_text": "x"}, "A password protects"),
        ({"ids": template, "title": "x"}, "Only posts, pages"),
        ({"ids": 1, "status": "trash"}, "It has comments"),
    ):
        assert reason in editor.run(TOOL, arguments)["error"]["message"]
    assert blog.writes == []


def test_the_sites_own_permissions_and_filters_apply(blog):
    author = blog.wordpress.php(
        "return wp_insert_user(['user_login' => 'ann', 'user_pass' => 'x', 'role' => 'author']);"
    )
    ann = Editor(with_grant(blog.spec, blog.spec.api_url, "ann", application_password(blog.wordpress, "ann")))
    theirs, framed = blog.post(), blog.post(post_author=author, post_content=BLOCKS)
    styled = blog.post(post_author=author, post_content='<p style="zoom:2">Big</p>')

    done = ann.run(TOOL, {"ids": [theirs, framed, styled], "status": "draft"})

    assert outcomes(done) == ["altered", "skipped", "skipped"]
    notes = [row["note"] for row in done["data"]["items"]]
    assert notes[0] == "The site also changed its content."
    assert "not allowed to edit" in notes[1]
    assert "would strip" in notes[2]
    assert blog.value("post_content", framed) == BLOCKS


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("see the map", "look at a plan", "INVALID_ARGUMENT"),
        ("9-to-5", "x", "NO_MATCH"),
        ("maps.example", "x", "NO_MATCH"),
        ("e", "x", "MULTIPLE_MATCHES"),
    ],
)
def test_a_passage_that_is_not_plain_words_once_is_refused(old, new, code):
    with pytest.raises(ToolError) as refusal:
        replace_passage(BLOCKS, old, new)
    assert refusal.value.code == code


def test_no_replacement_touches_markup():
    rng, read = random.Random(20), "We’re open from 9 to 5, see the map. C:\\notes & more"
    replaced = 0
    for _ in range(500):
        start = rng.randrange(len(read))
        old = read[start : start + rng.randint(1, 25)]
        new = old[: rng.randint(0, len(old))] + rng.choice(["", "<b>", "-->", "& co", "é"])
        try:
            after = replace_passage(BLOCKS, old, new)
        except ToolError:
            continue
        replaced += 1
        assert [tag[0] for tag in MARKUP.finditer(after)] == [tag[0] for tag in MARKUP.finditer(BLOCKS)]
    assert replaced > 100
