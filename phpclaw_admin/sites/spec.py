"""All that is needed to reach one site. The store keeps it as encrypted JSON."""

from dataclasses import dataclass, field
from typing import Literal, cast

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
    #: Set for every blog of a WordPress network, the first too.
    blog_id: int | None = None
    env_file: str | None = None
    site_logins: bool = False
    #: What an administrator hides besides the built-in secrets: `table`, `table.column` or a key.
    hidden: tuple[str, ...] = ()
    #: Unknown places, written the same way, that an administrator lets be read whole.
    opened: tuple[str, ...] = ()
    #: Custom post types that an administrator says are public.
    public_types: tuple[str, ...] = ()
    #: The database was found in the site's configuration, not named by the operator.
    follows_config: bool = False
    #: The operator named the prefix, so a refresh keeps it whatever the configuration says.
    prefix_given: bool = False
    #: MySQL's name for the connection's character set, and Python's for the bytes that come through it.
    charset: str = "utf8mb4"
    encoding: str = "utf-8"
    #: USER@HOST[:PORT], when the database is reached through OpenSSH.
    ssh: str | None = None
    #: For a site reached through its connector: its address, our private key, and any USER:PASSWORD that
    #: it asks for. `database_url` then holds only the scheme.
    connector_url: str | None = None
    connector_key: str = field(default="", repr=False)
    basic_auth: str | None = field(default=None, repr=False)
    #: What the connector gave as CUSTOM_USER_TABLE and CUSTOM_USER_META_TABLE.
    user_tables: tuple[str, ...] = ()
    #: For a snapshot: the dump it was made from, and when that was taken (ISO 8601).
    dump: str | None = None
    snapshot_at: str | None = None
    #: The dump came through the browser and was not kept, so `dump` is only its name.
    dump_uploaded: bool = False
    #: The encoding that the operator named, in place of the one that the dump declares.
    dump_encoding: str | None = None
    #: The dump does not say when it was taken, so `snapshot_at` is only its file's date.
    snapshot_undated: bool = False
    #: What the import could not make sure of, as sentences.
    snapshot_doubts: tuple[str, ...] = ()
    #: What is hidden or opened has changed since the snapshot was made, so its file needs a refresh.
    snapshot_outdated: bool = False
    #: The grant of edits: the site's address, its user, and their application password or API token.
    api_url: str = ""
    api_user: str = ""
    api_secret: str = field(default="", repr=False)
    #: Seconds after which the server stops a statement.
    time_limit: float = 30.0

    @property
    def dialect(self) -> Dialect:
        return cast(Dialect, self.database_url.partition(":")[0])

    @property
    def is_editable(self) -> bool:
        return bool(self.api_url) and not self.snapshot_at

    @property
    def snapshot_notes(self) -> tuple[str, ...]:
        """What every reader of a snapshot is told. Empty for a live site."""
        if not self.snapshot_at:
            return ()
        day = self.snapshot_at[:10]
        age = f"This is a snapshot taken on {day}, not the live site."
        if self.snapshot_undated:
            age = f"This is a snapshot of unknown age, not the live site: {day} is only its file's date."
        return (age, *self.snapshot_doubts)

    @property
    def blog_prefix(self) -> str:
        return self.prefix if self.blog_id in (None, 1) else f"{self.prefix}{self.blog_id}_"
