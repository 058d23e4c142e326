"""What each model costs, in US dollars for a million tokens. None is built in, as prices change."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from decimal import Decimal

from sqlalchemy import delete, select

from phpclaw_admin.errors import InvalidError
from phpclaw_admin.store.database import db, upsert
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
    #: For prompt tokens written to that cache. None prices them as other input.
    cache_write: Decimal | None = None

    def of(self, input_tokens: int, output_tokens: int, cache_reads: int, cache_writes: int) -> Decimal:
        """The exact cost. `input_tokens` includes those read from the cache and those written to it."""
        parts = (
            (input_tokens - cache_reads - cache_writes, self.input),
            (cache_reads, self.cached_input),
            (cache_writes, self.cache_write),
            (output_tokens, self.output),
        )
        costs = (tokens * (self.input if price is None else price) for tokens, price in parts)
        return sum(costs, Decimal(0)).scaleb(-6)


AMOUNTS = tuple(field.name for field in fields(Price))


def read_amounts() -> dict[str, dict[str, str]]:
    """Each priced model's amounts as they are stored, and blank where there is none."""
    rows = db.session.scalars(select(ModelPrice).execution_options(populate_existing=True))
    return {row.model: {name: getattr(row, name) or "" for name in AMOUNTS} for row in rows}


def read_prices() -> dict[str, Price]:
    return {
        model: Price(**{name: Decimal(text) for name, text in amounts.items() if text})
        for model, amounts in read_amounts().items()
    }


def save_price(
    model: str,
    input: str,
    output: str,
    cached_input: str = "",
    cache_write: str = "",
    seen: Mapping[str, str] | None = None,
) -> None:
    """The amounts are as typed. With all of them blank, a priced model becomes unpriced.

    `seen` is what the user was shown. If the stored amounts have changed since, nothing is saved.
    """
    model = model.strip()
    if not (0 < len(model) <= _LONGEST_MODEL and model.isprintable()):
        raise InvalidError(f"A model's name is one line of 1 to {_LONGEST_MODEL} characters.", "model")
    typed = dict(zip(AMOUNTS, (input, output, cached_input, cache_write), strict=True))
    amounts = {name: _parse_amount(text, name) for name, text in typed.items()}
    stored = read_amounts().get(model, {})
    is_removal = bool(stored or _given(seen or {})) and not any(amounts.values())
    if not is_removal and (missing := [name for name in ("input", "output") if amounts[name] is None]):
        raise InvalidError("Give both an input and an output price. Use 0 for a free model.", missing[0])
    if seen is not None and _given(stored) not in (_given(seen), _given(amounts)):
        prices = " / ".join(text or "–" for text in stored.values())
        state = f"now has the prices {prices}" if stored else "is now unpriced"
        raise InvalidError(f"Nothing was saved, as {model} {state}. Save again to replace that.", "seen")
    if is_removal:
        db.session.execute(delete(ModelPrice).where(ModelPrice.model == model))
    else:
        upsert(db.session.connection(), ModelPrice, {"model": model, **amounts}, replace=AMOUNTS)
    db.session.commit()


def _given(amounts: Mapping[str, str | None]) -> dict[str, str]:
    return {name: text for name, text in amounts.items() if text}


def _parse_amount(typed: str, field: str) -> str | None:
    if not (typed := typed.strip()):
        return None
    text = _CURRENCY.sub("", typed) if len(typed) < 40 else ""
    if _THOUSANDS_OR_DECIMALS.fullmatch(text):
        raise InvalidError(f"{text} could be {text.replace(',', '.')} or {text.replace(',', '')}.", field)
    if not _AMOUNT.fullmatch(text):
        raise InvalidError("A price is a number of dollars from 0 to 999999, such as 2.50.", field)
    return f"{Decimal(text.replace(',', '.')):f}"
