"""What each model costs, in US dollars for a million tokens. None is built in, as prices change."""

import re
from dataclasses import dataclass
from decimal import Decimal

from sqlalchemy import delete, select

from phpclaw_admin.store.database import db, upsert
from phpclaw_admin.store.errors import InvalidError
from phpclaw_admin.store.models import ModelPrice

_LONGEST_MODEL = 160
_AMOUNT = re.compile(r"(?=.*\d)\d{0,6}([.,]\d{0,8})?", re.ASCII)
_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9]\d{0,2},\d{3}")
_CURRENCY = re.compile(r"^(us\$|usd|\$)\s*|\s*(usd|\$)$", re.IGNORECASE)


@dataclass(frozen=True)
class Price:
    input: Decimal
    output: Decimal
    #: For prompt tokens read from the provider's cache. None prices them as other input.
    cached_input: Decimal | None = None

    def of(self, input_tokens: int, output_tokens: int, cache_read_tokens: int) -> Decimal:
        """The exact cost. `input_tokens` includes those read from the cache."""
        cached = self.input if self.cached_input is None else self.cached_input
        prompt = (input_tokens - cache_read_tokens) * self.input + cache_read_tokens * cached
        return (prompt + output_tokens * self.output).scaleb(-6)


def read_prices() -> dict[str, Price]:
    return {
        row.model: Price(
            Decimal(row.input), Decimal(row.output), Decimal(row.cached_input) if row.cached_input else None
        )
        for row in db.session.scalars(select(ModelPrice).execution_options(populate_existing=True))
    }


def save_price(model: str, input: str, output: str, cached_input: str = "") -> None:
    """The amounts are as typed. With all three blank, the model becomes unpriced."""
    model = model.strip()
    if not (0 < len(model) <= _LONGEST_MODEL and model.isprintable()):
        raise InvalidError(f"A model's name is one line of 1 to {_LONGEST_MODEL} characters.", "model")
    typed = {"input": input, "output": output, "cached_input": cached_input}
    amounts = {name: _parse_amount(text, name) for name, text in typed.items()}
    if not any(amounts.values()):
        db.session.execute(delete(ModelPrice).where(ModelPrice.model == model))
    elif missing := [name for name in ("input", "output") if amounts[name] is None]:
        raise InvalidError("Give both an input and an output price. Use 0 for a free model.", missing[0])
    else:
        upsert(db.session.connection(), ModelPrice, {"model": model, **amounts}, replace=tuple(amounts))
    db.session.commit()


def _parse_amount(typed: str, field: str) -> str | None:
    if not (typed := typed.strip()):
        return None
    text = _CURRENCY.sub("", typed) if len(typed) < 40 else ""
    if _THOUSANDS_OR_DECIMALS.fullmatch(text):
        raise InvalidError(f"{text} could be {text.replace(',', '.')} or {text.replace(',', '')}.", field)
    if not _AMOUNT.fullmatch(text):
        raise InvalidError("A price is a number of dollars from 0 to 999999, such as 2.50.", field)
    return f"{Decimal(text.replace(',', '.')):f}"
