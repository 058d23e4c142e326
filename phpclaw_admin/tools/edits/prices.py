"""A price as a person types it, read in the shop's own currency, separators and precision."""

import re
from contextlib import suppress
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from babel import Locale, UnknownLocaleError
from babel.numbers import get_currency_name, get_currency_symbol

from phpclaw_admin.tools.params import Text
from phpclaw_admin.tools.results import ToolError

_PERCENT = re.compile(r"([-+]?) ?([0-9]{1,3}(?:[.,][0-9]{1,2})?) ?%( off)?", re.IGNORECASE)
_AMOUNT = re.compile(r"([^0-9+-]*?) ?([.,]?[0-9](?:[0-9.,'’ ]*[0-9])?)(?:[.,]-)? ?([^0-9]*)")
_PLAIN = re.compile(r"([0-9]*)(?:([.,])([0-9]+))?")
_GROUPED = re.compile(r"([1-9][0-9]{0,2}([.,'’ ])(?:[0-9]{2,3}\2)*[0-9]{3})(?:(?!\2)[.,]([0-9]+))?")
_TOO_MUCH = Decimal(10) ** 12


@dataclass(frozen=True, kw_only=True)
class Price(Text):
    """It parses to a `Decimal` for a JSON number. Text is kept, since only the shop can say what it means."""

    max_length: int = 40

    def parse(self, value: Any) -> Any:
        return Decimal(str(value)) if isinstance(value, float) else super().parse(value)


@dataclass(frozen=True)
class Money:
    currency: str
    decimals: int
    thousands: str

    def read(self, name: str, typed: str | Decimal) -> str:
        """As WooCommerce stores it."""
        amount = typed if isinstance(typed, Decimal) else self._amount(name, " ".join(typed.split()))
        if not (amount.is_finite() and 0 <= amount < _TOO_MUCH):
            raise _refusal(name, "must be a price such as 12.50")
        if amount != self._rounded(amount):
            raise _refusal(name, f"has more decimals than the shop's prices, which have {self.decimals}")
        return f"{self._rounded(abs(amount)):f}"

    def changed(self, price: Decimal, percent: Decimal) -> str:
        return f"{self._rounded(price * (100 + percent) / 100):f}"

    def _rounded(self, amount: Decimal) -> Decimal:
        return amount.quantize(Decimal(10) ** -self.decimals, ROUND_HALF_UP)

    def _amount(self, name: str, text: str) -> Decimal:
        if not (parts := _AMOUNT.fullmatch(text)):
            raise _refusal(name, "must be a price such as 12.50, or a change such as -10%")
        lead, number, tail = parts.groups()
        if number[0] == "." and lead[-1:].isalpha():
            # The full stop of "Rs.12" is no decimal point.
            number = number[1:]
        if any(unit and unit.lower().rstrip(".") not in self._units() for unit in (lead, tail)):
            raise _refusal(name, f"must be a plain amount in the shop's currency, {self.currency}")
        plain, grouped = _PLAIN.fullmatch(number), _GROUPED.fullmatch(number)
        if plain and grouped and plain[2] != self.thousands:
            if self.decimals < 3:
                raise _refusal(name, f"is unclear: {number} could have thousands or decimals")
        elif grouped:
            return Decimal(f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}")
        if not plain:
            raise _refusal(name, "must be a price such as 12.50")
        return Decimal(f"{plain[1] or 0}.{plain[3] or 0}")

    def _units(self) -> set[str]:
        """Such as CAD, CA$, $ and dollars."""
        symbol = get_currency_symbol(self.currency, "en")
        word = get_currency_name(self.currency, locale="en").split()[-1]
        units = {self.currency, symbol, symbol[-1], self.currency[:2] + symbol[-1], word, f"{word}s"}
        with suppress(UnknownLocaleError, ValueError):
            units.add(get_currency_symbol(self.currency, Locale.parse(f"und_{self.currency[:2]}")))
        return {unit.lower().rstrip(".") for unit in units if len(unit) > 1 or not unit.isalpha()}


def percent_in(name: str, typed: str | Decimal) -> Decimal | None:
    """The signed change that "+10%" or "20% off" asks for. A sale's "20%" can only mean less."""
    if not (found := _PERCENT.fullmatch(" ".join(str(typed).replace("−", "-").split()))):
        return None
    sign, percent, is_off = found[1], Decimal(found[2].replace(",", ".")), bool(found[3])
    if sign == "+" and not is_off:
        return percent
    if sign == "+" or not (sign or is_off or name == "sale_price"):
        raise _refusal(name, "must say which way it goes, as +10% or -10%")
    if percent > 100:
        raise _refusal(name, "cannot fall by more than 100%")
    return -percent


def stored_price(text: str) -> Decimal | None:
    """None for no price. Imports leave all sorts of things in this field."""
    return Decimal(text) if re.fullmatch(r"[0-9]{1,15}\.?[0-9]*|\.[0-9]+", text) else None


def _refusal(name: str, cause: str) -> ToolError:
    return ToolError("INVALID_ARGUMENT", f"{name} {cause}.")
