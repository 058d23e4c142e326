"""Two small shops with sales on known days, and reports about them."""

import csv
import io
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime

from phpclaw_admin.calls.scope import open_scope
from phpclaw_admin.reports.card import build_card
from phpclaw_admin.reports.digest import app_with_words
from phpclaw_admin.store.database import db
from phpclaw_admin.watch.pins import add_pins, offer_of
from phpclaw_admin.watch.reports import new_report
from tests.support.shops import order_of, shop_with

#: Pounds, by the moment in UTC. London's clocks went forward on 30 March 2025.
SALES = {
    "2025-01-20 12:00": 7,
    "2025-02-10 12:00": 40,
    "2025-03-05 12:00": 100,
    "2025-03-19 12:00": 11,
    "2025-03-26 12:00": 22,
    "2025-03-31 23:30": 33,
}


def add_shop(cast, folder, name, title, *, times=1, timezone="Europe/London"):
    orders = [
        order_of(amount * times, datetime.fromisoformat(moment).replace(tzinfo=UTC))
        for moment, amount in SALES.items()
    ]
    spec = shop_with(f"sqlite:///{folder}/{name}.db", orders, hpos=True, analytics=True, timezone=timezone)
    with closing(sqlite3.connect(folder / f"{name}.db")) as shop, shop:
        shop.execute("UPDATE wp_options SET option_value = ? WHERE option_name = 'blogname'", [title])
        shop.execute("UPDATE wp_woocommerce_order_items SET order_item_name = ?", [title])
    cast.add_site(replace(spec, name=name))


def saved_report(caller, kind, *sites, name="Client"):
    app_with_words()
    report = new_report(caller, name, kind, sites)
    db.session.commit()
    return report


def card_of(caller, site, tool, /, made_at=None, **arguments):
    """As if it had been asked for at `made_at`."""
    app_with_words()
    toolbox = open_scope(caller, "web", site).toolbox()
    if made_at:
        toolbox.clock = lambda: datetime.fromisoformat(made_at).replace(tzinfo=UTC)
    return build_card(tool, arguments, toolbox.run(tool, arguments))


def pin(report, caller, card, title="Pinned", choice=0):
    offer = offer_of(card, caller)
    add_pins(report, caller, offer, title, offer.periods[choice])
    return offer.periods[choice]


def csv_rows(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))
