import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from phpclaw_admin.web.chat.export import inert
from phpclaw_admin.web.chat.markdown import Mark, render_markdown
from tests.support.chat_page import MARKUP, having_class, parse, rows_of, text_of

pytestmark = pytest.mark.usefixtures("drawing")

PIECES = (
    *("![a](http://x.test/1)", "![a][r]", "[r]: http://x.test/2", "[a](javascript:alert(1))", "[a](/logout)"),
    *(
        "<img src=x>",
        "<script>",
        "<http://x.test>",
        "```",
        "~~~",
        "`",
        "\\",
        "\n",
        "\n\n",
        "\r",
        "    ",
        "> ",
    ),
    *("- ", "| a |\n|--:|\n", "**", "[", "](", ")", "!", "&lt;", "12", " ", "# "),
)
markdowns = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


def marking(text, *figures):
    return [Mark(text.index(figure), text.index(figure) + len(figure), href) for figure, href in figures]


def test_markdown_is_drawn():
    page = parse(render_markdown("# Sales\n**Up** by\nfar\n\n| Month | Net |\n|---|--:|\n| May | 5 |"))
    assert [text_of(page.find(f".//{tag}")) for tag in ("h2", "strong")] == ["Sales", "Up"]
    assert page.find(".//br") is not None
    assert rows_of(page) == [["Month", "Net"], ["May", "5"]]
    assert [text_of(cell) for cell in having_class(page, "align-right")] == ["Net", "5"]


@pytest.mark.parametrize("text", [MARKUP, "<?php echo $a; ?>", "[a](javascript:alert(1))", "[a](//x.test)"])
def test_markup_and_odd_links_stay_text(text):
    assert text_of(parse(render_markdown(text))) == text


def test_an_image_leaves_only_its_description():
    html = render_markdown("![the chart](https://x.test/?email=ann@example.com)")
    assert text_of(parse(html)) == "[image not shown: the chart]"
    assert "x.test" not in html


@given(markdowns, st.integers(0, 40))
def test_no_reply_can_load_or_run_anything(text, start):
    for element in parse(render_markdown(text, [Mark(start, start + 2, None)])).iter():
        assert element.tag not in ("img", "script")
        assert set(element.attrib) <= {"class", "dir", "href", "target", "rel", "start", "tabindex"}
        assert element.get("href", "http://").startswith("http://")


@given(markdowns, markdowns)
def test_an_export_loads_nothing_in_another_program(first, second):
    exported = f"{inert(first)}\n\n```json\n![a](http://x.test/3)\n```\n\n{inert(second)}"
    html = MarkdownIt("commonmark").render(exported)
    assert "<img" not in html
    assert "<script" not in html


def test_an_export_keeps_code_as_it_was():
    assert inert("```php\n<?php ![a]\n```") == "```php\n<?php ![a]\n```"


def test_found_figures_link_to_their_card_and_others_are_marked():
    text = "Net 🎉 was **$1,200.50** from 17 orders."
    page = parse(render_markdown(text, marking(text, ("$1,200.50", "/c#card-4"), ("17", None))))
    link = page.find(".//strong/a")
    assert (text_of(link), link.get("href")) == ("$1,200.50", "/c#card-4")
    assert text_of(page) == "Net 🎉 was $1,200.50 from 17 not found in site data orders."


def test_a_figure_in_a_link_or_in_code_breaks_neither():
    text = "[41 orders, 42 items](https://x.test/)\n\n    total 43"
    page = parse(render_markdown(text, marking(text, ("41", "/c#card-1"), ("42", None), ("43", None))))
    assert [text_of(link) for link in page.iter("a")] == ["41 orders, 42 not found in site data items"]
    assert text_of(page.find(".//code")) == "total 43"
