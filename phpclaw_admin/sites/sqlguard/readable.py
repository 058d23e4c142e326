"""The tables of one site that SQL may read."""

from difflib import get_close_matches

from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.secrets.places import Places
from phpclaw_admin.sites.sqlguard.errors import BlockedIdentifierError, InvalidSqlError
from phpclaw_admin.sites.sqlguard.views import TableView

_ALWAYS_RESTRICTED = """
    password passwd secret salt session_tokens api_key api_token access_token auth_key private_key secure_key
"""


class ReadableTables:
    def __init__(self, db: SiteReader) -> None:
        self._prefix = db.prefix
        self._places = places = Places(db.spec)
        self.blocked = [db.prefix + name for name in places.closed_tables]
        self.views = [
            TableView(table, db.spec, places)
            for table in db.catalog()
            if not (places.hides_table(table.unprefixed) or places.tool_for(table.unprefixed))
        ]
        # `{prefix}users` on a network's second blog plainly means the shared table.
        self._by_name = {(db.prefix + view.table.unprefixed).lower(): view for view in self.views}
        self._by_name |= {view.table.name.lower(): view for view in self.views}

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._by_name

    def view(self, name: str) -> TableView:
        """Another blog's table gets the same refusal as one that does not exist."""
        if name in self:
            return self._by_name[name.lower()]
        short = name.lower().removeprefix(self._prefix.lower())
        if tool := self._places.tool_for(short):
            raise self.refusal(f"{name} holds credentials. Use the {tool} tool for it.", use_instead=tool)
        if self._places.hides_table(short):
            raise self.refusal(f"{name} is never read.")
        close = get_close_matches(self._prefix.lower() + short[:80], self._by_name, cutoff=0.8)
        advice = f"Did you mean {' or '.join(close)}?" if close else "schema=true lists the tables."
        raise InvalidSqlError(f"This site has no table named {name[:80]}. {advice}")

    def refusal(self, message: str, **details: str) -> BlockedIdentifierError:
        hidden = {name.lower() for view in self.views for name in view.hidden}
        restricted = sorted(hidden.union(_ALWAYS_RESTRICTED.split()))
        return BlockedIdentifierError(
            message, blocked_tables=self.blocked, restricted_identifiers=restricted, **details
        )
