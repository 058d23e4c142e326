"""Invented people and seeded helpers, shared by every demo site."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from random import Random

_FIRST_NAMES = """Ada Amara Anders Bea Callum Chloé Dara Elif Emil Farah Gus Hana Idris Inês Jonas Kavya Lars
Leila Mateo Mei Nadia Niall Oona Pavel Priya Rafa Rosa Sami Tess Tomás Uma Viktor Wren Yusuf Zoë""".split()  # noqa: SIM905
_LAST_NAMES = """Alderwick Brightmoor Castellane Dunmarrow Eastlake Fennimore Galloren Hartsook Ivesdale
Jessamy Kestrelle Larkfield Marwick Norhaven Oakhollow Pellworth Quarrie Rookwood Sandoray Thistlewood
Underbrook Valemont Whitlow Yarrowby""".split()  # noqa: SIM905


@dataclass(frozen=True)
class Person:
    first_name: str
    last_name: str
    login: str

    @property
    def name(self) -> str:
        return f"{self.first_name} {self.last_name}"

    @property
    def email(self) -> str:
        return f"{self.login}@example.com"


def person(random: Random, number: int) -> Person:
    """Different numbers give different logins and addresses."""
    first, last = random.choice(_FIRST_NAMES), random.choice(_LAST_NAMES)
    return Person(first, last, f"{slugify(first)}.{slugify(last)}{number}")


def slugify(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return re.sub(r"[^a-z0-9]+", "-", plain.lower().replace("'", "")).strip("-")


def latest_moment(today: date) -> datetime:
    """The newest time that generated history may reach: today's start in UTC, so never the future."""
    return datetime.combine(today, time.min, UTC)


def moments(random: Random, count: int, end: datetime, days: float) -> list[datetime]:
    """Sorted times within the days before `end`."""
    return sorted(end - timedelta(seconds=random.randrange(int(days * 86_400))) for _ in range(count))
