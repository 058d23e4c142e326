"""The phpClaw plugin's tables and settings, written into a site's database as the plugin writes them."""

import json
from dataclasses import dataclass
from datetime import datetime
from itertools import count

import sqlalchemy as sa
from ulid import ULID

from phpclaw_admin.sites.phpvalues import serialize
from phpclaw_admin.sites.spec import SiteSpec

BEGUN, SAVED = datetime(2026, 5, 1, 9, 30), datetime(2026, 5, 2, 10)
_DRIVERS = {"mysql": "mysql+pymysql", "postgresql": "postgresql+psycopg", "sqlite": "sqlite"}
_serial = count(1)


def new_id():
    return str(ULID.from_int(next(_serial)))


@dataclass
class Plugin:
    spec: SiteSpec

    def __post_init__(self):
        url = sa.make_url(self.spec.database_url)
        self.engine = sa.create_engine(url.set(drivername=_DRIVERS[url.drivername]), poolclass=sa.NullPool)
        self.metadata = sa.MetaData()
        ulid, name, text, time = sa.CHAR(26), sa.String(255), sa.Text(), sa.DateTime()
        self.conversations = self._table(
            "conversations",
            namespace=name,
            user_id=sa.BigInteger(),
            title=name,
            metadata=text,
            updated_at=time,
        )
        self.messages = self._table(
            "messages", conversation_id=ulid, role=name, content=text, tool_name=name, tool_input=text
        )
        self.memory = self._table("memory", namespace=name, lookup_key=name, value=text, expires_at=time)
        self.metadata.create_all(self.engine)
        #: Joomla writes "" where WordPress writes NULL.
        self.nothing = "" if self.spec.kind == "joomla" else None

    def _table(self, unprefixed, **columns):
        return sa.Table(
            f"{self.spec.prefix}phpclaw_{unprefixed}",
            self.metadata,
            sa.Column("id", sa.CHAR(26), primary_key=True),
            sa.Column("created_at", sa.DateTime()),
            *(sa.Column(name, kind) for name, kind in columns.items()),
        )

    def run(self, statement, values=None):
        with self.engine.begin() as connection:
            connection.execute(sa.text(statement) if isinstance(statement, str) else statement, values)

    def set(self, **settings):
        self.store_settings(json.dumps(settings) if self.spec.kind == "joomla" else serialize(settings))

    def store_settings(self, text):
        prefix = self.spec.prefix
        if self.spec.kind == "joomla":
            # Any row will do, and it saves spelling out the table's other columns.
            ours = "type = 'plugin', folder = 'system', element = 'phpclaw', params = :text"
            self.run(
                f"UPDATE {prefix}extensions SET {ours} WHERE element IN ('sef', 'phpclaw')", {"text": text}
            )
        else:
            self.run(f"DELETE FROM {prefix}options WHERE option_name = 'phpclaw_settings'")
            row = "(option_name, option_value, autoload) VALUES ('phpclaw_settings', :text, 'no')"
            self.run(f"INSERT INTO {prefix}options {row}", {"text": text})

    def chat(self, *messages, **columns):
        usual = {"id": new_id(), "namespace": "conversations", "user_id": 0, "title": self.nothing}
        row = usual | {"created_at": BEGUN, "updated_at": SAVED} | columns
        self.run(self.conversations.insert(), row)
        self.save(row["id"], *messages)
        return row["id"]

    def save(self, conversation_id, *messages):
        """Each message is (role, content[, tool_name, tool_input]). All of them get new ids."""
        self.run(self.messages.delete().where(self.messages.c.conversation_id == conversation_id))
        names, shared = ("role", "content", "tool_name", "tool_input"), {"conversation_id": conversation_id}
        rows = [
            dict(
                zip(names, (*message, self.nothing, self.nothing), strict=False),
                id=new_id(),
                created_at=SAVED,
            )
            for message in messages
        ]
        for row in reversed(rows):
            self.run(self.messages.insert(), row | shared)

    def remember(self, key, stored, namespace="default", expires_at=None):
        self.run(self.memory.delete().where(self.memory.c.lookup_key == key))
        row = {"namespace": namespace, "lookup_key": key, "value": stored, "expires_at": expires_at}
        self.run(self.memory.insert(), row | {"id": new_id()})
