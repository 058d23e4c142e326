"""A generated shop that a test may change, or work its expected values out from, in plain SQL."""

import re
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

from phpclaw_admin.sites.spec import SiteSpec
from tests.support.shops import generated_shop

_HPOS = """
    SELECT id, parent_order_id AS parent, status, billing_email AS email, date_created_gmt AS placed,
           total_amount AS total
    FROM wp_wc_orders
"""
_POSTS = """
    SELECT ID AS id, post_parent AS parent, post_status AS status, e.meta_value AS email,
           post_date_gmt AS placed, t.meta_value AS total
    FROM wp_posts JOIN wp_postmeta t ON t.post_id = ID AND t.meta_key = '_order_total'
    LEFT JOIN wp_postmeta e ON e.post_id = ID AND e.meta_key = '_billing_email'
"""
COUNTED = "('wc-completed', 'wc-processing', 'wc-on-hold', 'wc-refunded')"


@dataclass
class SqlShop:
    #: What the tools are given. For a snapshot, the SQL runs on the database that it was taken from.
    spec: SiteSpec
    hpos: bool
    #: Runs a script on a server. None for SQLite.
    run: object = None

    def sql(self, script):
        """Tables are named with wp_. `{orders}` is either store's orders and refunds, as one table."""
        script = script.replace("{orders}", f"({_HPOS if self.hpos else _POSTS})")
        script = script.replace("wp_", self.spec.prefix)
        if self.run:
            return [line.split("\t") for line in self.run(script).splitlines()]
        with closing(sqlite3.connect(self.spec.database_url.removeprefix("sqlite:///"))) as connection:
            with connection:
                found = [
                    connection.execute(statement).fetchall() for statement in re.split(";(?=[A-Z])", script)
                ]
            return [["NULL" if value is None else str(value) for value in row] for row in found[-1]]

    def value(self, query):
        return self.sql(query)[0][0]

    def id_of(self, title):
        return int(self.value(f"SELECT MIN(ID) FROM wp_posts WHERE post_title = '{title}'"))

    def set_meta(self, post_id, **values):
        for key, value in values.items():
            self.sql(
                f"DELETE FROM wp_postmeta WHERE post_id = {post_id} AND meta_key = '{key}';"
                "INSERT INTO wp_postmeta (post_id, meta_key, meta_value) "
                f"VALUES ({post_id}, '{key}', '{value}')"
            )

    def set_order(self, order_id, column, key, value):
        """`column` is the field's place in HPOS, and `key` its post meta or column."""
        if self.hpos:
            self.sql(f"UPDATE wp_wc_orders SET {column} = '{value}' WHERE id = {order_id}")
        elif key.startswith("_"):
            self.set_meta(order_id, **{key: value})
        else:
            self.sql(f"UPDATE wp_posts SET {key} = '{value}' WHERE ID = {order_id}")

    def number_orders(self, key, number):
        """`number` is SQL, in terms of `id`."""
        meta = "wp_wc_orders_meta (order_id" if self.hpos else "wp_postmeta (post_id"
        self.sql(
            f"INSERT INTO {meta}, meta_key, meta_value) "
            f"SELECT id, '{key}', {number} FROM {{orders}} o WHERE parent = 0"
        )

    def entries(self):
        """Each counted order and refund: email, whether it is an order, its local time and its total."""
        zone = ZoneInfo(
            self.value("SELECT option_value FROM wp_options WHERE option_name = 'timezone_string'")
        )
        rows = self.sql(
            "SELECT o.email, e.parent, e.placed, e.total FROM {orders} e JOIN {orders} o "
            f"ON o.id = CASE WHEN e.parent = 0 THEN e.id ELSE e.parent END WHERE o.status IN {COUNTED}"
        )
        return [
            (
                email,
                parent == "0",
                datetime.fromisoformat(at).replace(tzinfo=UTC).astimezone(zone),
                Decimal(total),
            )
            for email, parent, at, total in rows
        ]


def sqlite_shop(folder, *, hpos, **kind):
    return SqlShop(generated_shop(f"sqlite:///{folder}/shop.db", hpos=hpos, **kind), hpos)


def server_shop(server, *, hpos, **kind):
    database = server.create_database()
    spec = generated_shop(server.url(database), hpos=hpos, **kind)
    return SqlShop(spec, hpos, lambda script: server.sql(script, database))


def loaded_shop(name, shared_site):
    live = shared_site(name.removesuffix("+snapshot"))
    return SqlShop(shared_site(name).spec, "hpos" in name, live.sql)
