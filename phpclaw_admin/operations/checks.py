"""What the doctor reports. Its texts are kept apart from their values, so that a page can translate them."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["ok", "note", "warning", "problem"]


class N_:
    """A sentence with `%(name)s` placeholders. `str()` gives it in English."""

    def __init__(self, template: str, **values: object) -> None:
        self.template, self.values = template, values

    def __str__(self) -> str:
        return self.template % self.values


#: A plain string is a name, or an error's own message.
Text = N_ | str


@dataclass(frozen=True)
class Check:
    title: Text
    status: Status
    summary: Text
    #: What to do about it.
    advice: Text | None = None
