from decimal import Decimal

import pytest
from babel.numbers import format_currency
from hypothesis import given, settings
from hypothesis import strategies as st

from phpclaw_admin.tools.edits.prices import Money, percent_in
from phpclaw_admin.tools.results import ToolError

USD, EUR, JPY, KWD = Money("USD", 2, ","), Money("EUR", 2, "."), Money("JPY", 0, ","), Money("KWD", 3, ",")


@pytest.mark.parametrize(
    ("money", "typed", "stored"),
    [
        *((USD, typed, "12.50") for typed in ("12,50", "$12.50", "12.5 usd", "US$ 12.5", "12.5 dollars")),
        *((USD, typed, "1299.00") for typed in ("1,299", "1.299,00", "1\u202f299", "1'299.-", "1299")),
        (USD, "$.99", "0.99"),
        (USD, Decimal("12.5"), "12.50"),
        (EUR, "1.299 €", "1299.00"),
        (EUR, "12.50", "12.50"),
        (JPY, "¥1,200", "1200"),
        (KWD, "1.250", "1.250"),
        (Money("INR", 2, ","), "₹1,23,456.50", "123456.50"),
        (Money("PLN", 2, " "), "12,50 zł", "12.50"),
        (Money("DKK", 2, "."), "kr. 12", "12.00"),
    ],
)
def test_a_price_is_read_as_it_was_meant(money, typed, stored):
    assert money.read("price", typed) == stored


@pytest.mark.parametrize(
    ("money", "typed", "cause"),
    [
        (USD, "€12", "USD"),
        (USD, "CA$12", "USD"),
        (USD, "12k", "USD"),
        (USD, "12.999", "unclear"),
        (EUR, "1,299", "unclear"),
        (USD, "0.999", "more decimals"),
        (JPY, "12.5", "more decimals"),
        *(
            (USD, typed, "must be a price")
            for typed in ("-5", "+5", "1e3", "free", "12 50", "1,2,3", "9" * 35)
        ),
        *((USD, Decimal(typed), "must be a price") for typed in ("NaN", "-1", "1e300")),
    ],
)
def test_a_doubtful_price_is_refused_with_its_cause(money, typed, cause):
    with pytest.raises(ToolError, match=cause):
        money.read("price", typed)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.integers(0, 10**11), st.sampled_from(["en_US", "de_DE", "fr_FR", "de_CH", "nl_NL", "en_IN"]))
def test_any_locales_spelling_gives_the_same_price(cents, locale):
    assert EUR.read("price", format_currency(Decimal(cents) / 100, "EUR", locale=locale)) == (
        f"{cents // 100}.{cents % 100:02}"
    )


def test_a_percentage_needs_a_direction_unless_it_is_a_sale():
    assert [percent_in("sale_price", typed) for typed in ("20%", "-20 %", "20% off")] == [-20] * 3
    assert percent_in("regular_price", "+2,5%") == Decimal("2.5")
    assert JPY.changed(Decimal(995), Decimal(-10)) == "896"
    with pytest.raises(ToolError, match="which way"):
        percent_in("regular_price", "10%")
