"""Change a small shop that is in SQLite."""

import sqlite3
from contextlib import closing


def change(shop, script):
    with closing(sqlite3.connect(shop.database_url.removeprefix("sqlite:///"))) as connection:
        connection.executescript(script)


def set_currency(shop, order_id, code):
    change(
        shop,
        f"UPDATE wp_wc_orders SET currency = '{code}' WHERE id = {order_id};"
        f"UPDATE wp_postmeta SET meta_value = '{code}' "
        f"WHERE post_id = {order_id} AND meta_key = '_order_currency'",
    )
