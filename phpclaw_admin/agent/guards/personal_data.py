"""Personal data in a message or a tool's result."""

import re

REDACTED = "[REDACTED_PII]"

_CARD = re.compile(r"(?<![\w-])(?:[2-6]\d{3}([ -])\d{4}\1\d{4}\1\d{4}|3[47]\d\d([ -])\d{6}\2\d{5})(?![\w-])")
_SOCIAL_SECURITY = re.compile(r"(?<![\w#+-])(?!000|666|9)\d{3}-(?!00)\d\d-(?!0000)\d{4}(?![\w-])")
_OTHER_NUMBER = re.compile(r"\b(?:sku|order|invoice|part|phone|tel|tracking|ref|reference)\b\D{0,12}$", re.I)


def check(text: str) -> str | None:
    """Owners look customers up by email address and phone number, so those pass."""
    if any(_has_card_checksum(match[0]) for match in _CARD.finditer(text)):
        return "The message seems to hold a payment card number. Remove it and send the rest."
    for match in _SOCIAL_SECURITY.finditer(text):
        if not _OTHER_NUMBER.search(text, max(match.start() - 30, 0), match.start()):
            return "The message seems to hold a social security number. Remove it and send the rest."
    return None


def redact_numbers(text: str) -> str:
    """Card and social security numbers get no stand-in: no answer needs them."""
    for pattern in (_CARD, _SOCIAL_SECURITY):
        text = pattern.sub(REDACTED, text)
    return text


def _has_card_checksum(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
