import pytest
from hypothesis import given
from hypothesis import strategies as st

from phpclaw_admin.reports.charts import Series, bar_chart, column_chart
from tests.support.chat_page import MARKUP, parse, text_of

pytestmark = pytest.mark.usefixtures("drawing")


def bars(chart, *names):
    drawn = (rect for rect in parse(chart).iter("rect") if "series" in rect.get("class"))
    return [tuple(float(rect.get(name).removesuffix("%")) for name in names) for rect in drawn]


def test_columns_stand_on_zero_and_are_to_scale():
    chart = column_chart("Net", ["a", "b", "c"], [Series("Net", [300, None, -100])])
    assert bars(chart, "y", "height") == [(0, 75), (75, 25)]
    assert [text_of(text) for text in parse(chart).iter("text")][:5] == ["-100", "0", "100", "200", "300"]


def test_stacked_columns_add_up():
    chart = column_chart("Tokens", ["a"], [Series("In", [3]), Series("Out", [1])], stacked=True)
    assert bars(chart, "y", "height") == [(25, 75), (0, 25)]


def test_bars_are_to_scale_and_labels_stay_text():
    chart = bar_chart("Top", [MARKUP, "b"], [8, 2])
    assert bars(chart, "x", "width") == [(0, 100), (0, 25)]
    assert text_of(parse(chart).find(".//bdi")) == MARKUP


@given(st.lists(st.integers(-(10**12), 10**12).map(lambda cents: cents / 100), max_size=8))
def test_every_bar_stays_inside_its_chart(values):
    labels = ["a"] * len(values)
    columns = bars(column_chart("", labels, [Series("", values)]), "y", "height")
    for start, length in columns + bars(bar_chart("", labels, values), "x", "width"):
        assert -0.01 <= start <= start + length <= 100.01


def test_each_columns_figure_can_be_read_without_a_pointer():
    chart = column_chart("Net", ["Mon", "Tue"], [Series("Net", [300, None]), Series("Before", [7, None])])
    assert [text_of(item) for item in parse(chart).find(".//details").iter("li")] == [
        "Mon Net: 300 · Before: 7",
        "Tue —",
    ]
