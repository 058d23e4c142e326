"""All that is needed to reach one site. The store keeps it as encrypted JSON."""

from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["wordpress", "joomla"]
Dialect = Literal["mysql", "postgresql", "sqlite"]


@dataclass(frozen=True)
class SiteSpec:
    """Fields are JSON scalars or tuples of them. A new field needs a default, for stored specs."""

    name: str
    kind: Kind
    #: mysql://, postgresql:// or sqlite:///, with the password.
    database_url: str = field(repr=False)
    #: For a WordPress network this is the base prefix, without a blog's number.
    prefix: str
    path: str | None = None
    blog_id: int | None = None
    env_file: str | None = None
    site_logins: bool = False
    #: What an administrator hides besides the built-in secrets: `table`, `table.column` or a key.
    hidden: tuple[str, ...] = ()
