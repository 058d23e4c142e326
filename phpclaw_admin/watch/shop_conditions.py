"""Failed payments and silence, each against the shop's own usual rate; and low stock."""

import math
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from statistics import median

from sqlalchemy import case, func

from phpclaw_admin.caller import READ_UNPUBLISHED
from phpclaw_admin.calls.scope import Scope
from phpclaw_admin.plurals import counted
from phpclaw_admin.sites.dates import as_datetime, local_to_utc
from phpclaw_admin.tools import woocommerce
from phpclaw_admin.tools.base import Tool, ToolContext
from phpclaw_admin.tools.params import Arguments
from phpclaw_admin.tools.results import JsonObject, Result
from phpclaw_admin.tools.woocommerce.order_store import DISCARDED, stored_status
from phpclaw_admin.tools.woocommerce.shop import Shop
from phpclaw_admin.watch.conditions import (
    FAILED_PAYMENTS,
    KINDS,
    LOW_STOCK,
    NO_ORDERS,
    Condition,
    Conditions,
    Observation,
)

#: Checkouts that were never finished, which say nothing of whether one can be.
_UNFINISHED = [stored_status(each) for each in ("pending", "checkout-draft", "cancelled", *DISCARDED)]
_FAILED = stored_status("failed")
_SECOND, _WEEK, _USUAL_WEEKS = timedelta(seconds=1), timedelta(weeks=1), 4
#: A busy shop shows a fault within the first, and a quiet one within the second.
_RECENT_HOURS = (3, 24)
#: A failed order that is paid later leaves no trace, so the past always looks better than it was.
_LOWEST_USUAL_SHARE = 0.05
_FEWEST_FAILED, _TOO_UNLIKELY = 3, 0.001
#: Silence counts once it has lasted this long, and usually holds this many orders.
_SHORTEST_SILENCE, _FEWEST_MISSED = timedelta(hours=1), 10
_LONGEST_SILENCE = timedelta(days=90)
_MOST_PRODUCTS, _PAGE = 500, 50


class _OrderRates(Tool):
    """No caller is offered it."""

    name = "order_rates"
    description = "Count a shop's latest orders, and its usual ones."
    target = "site"
    kind = "wordpress"
    feature = "woocommerce"
    groups = ("shop",)

    def run(self, arguments: Arguments, context: ToolContext) -> Result:
        db, now, zone = context.db, context.now.astimezone(UTC), context.profile.timezone
        orders = Shop(db).orders()

        def count(start: datetime, end: datetime) -> tuple[int, int]:
            """How many failed, and how many went through."""
            failed = func.sum(case((orders.status == _FAILED, 1), else_=0))
            when = orders.dated("date_created", as_datetime(start), as_datetime(end))
            counts = orders.select(failed.label("failed"), func.count().label("tried"))
            [row] = db.rows(counts.where(when, orders.status.not_in(_UNFINISHED)))
            return int(row["failed"] or 0), row["tried"] - int(row["failed"] or 0)

        yesterday = now - timedelta(days=1)
        data: JsonObject = {
            "recent": [[hours, *count(now - timedelta(hours=hours), now)] for hours in _RECENT_HOURS],
            "usual": count(yesterday - _WEEK * _USUAL_WEEKS, yesterday),
        }
        lately = orders.dated("date_created", as_datetime(now - _LONGEST_SILENCE), as_datetime(now))
        placed = orders.select(orders["date_created"]).where(
            lately, orders.status.not_in([*_UNFINISHED, _FAILED])
        )
        last = as_datetime(db.scalar(placed.order_by(orders.age.desc()).limit(1)))
        if last is None:
            return Result(data)
        start, end = context.site_time(last.replace(tzinfo=UTC)), context.site_time(now)
        silence = now - last.replace(tzinfo=UTC)
        # The same weekdays and hours, by the shop's clock.
        steps = [_WEEK * (silence // _WEEK + 1) * number for number in range(1, _USUAL_WEEKS + 1)]
        spans = [
            (local_to_utc(start - step + _SECOND, zone), local_to_utc(end - step, zone)) for step in steps
        ]
        usual = median(count(*span)[1] for span in spans) if silence >= _SHORTEST_SILENCE else 0
        said = f"{start:%Y-%m-%d %H:%M} ({context.profile.timezone_name})"
        return Result(data | {"last": last.isoformat(), "last_in_words": said, "missed": usual})


def observe_orders(seen: Observation, scope: Scope, told: Conditions, now: datetime) -> None:
    """`now` is naive UTC. A dump has no present, so it has no rate."""
    toolbox = scope.toolbox(tools=[_OrderRates()], recorded=False)
    toolbox.clock = lambda: now.replace(tzinfo=UTC)
    if any(each.site.snapshot_at or each.site.is_undated for each in toolbox.sites):
        return
    if not (outcome := toolbox.run(_OrderRates.name, {})).success:
        return
    rates = outcome.envelope["data"]
    found = {
        FAILED_PAYMENTS: _failed_payments(rates, told.get(FAILED_PAYMENTS)),
        NO_ORDERS: _no_orders(rates, told.get(NO_ORDERS)),
    }
    seen.settled.add("orders")
    seen.found |= {kind: replace(each, needs=KINDS[kind].needs) for kind, each in found.items() if each}


def _failed_payments(rates: JsonObject, told: Condition | None) -> Condition | None:
    share = rates["usual"][0] / max(sum(rates["usual"]), 1)
    # A long fault must not become the usual rate, and so seem to have ended.
    usual = float(told.mark) if told else max(share, _LOWEST_USUAL_SHARE)
    for hours, failed, placed in rates["recent"]:
        tried = failed + placed
        is_high = failed >= _FEWEST_FAILED and failed / tried >= min(2 * usual, (1 + usual) / 2)
        if is_high and (told or _chance_of(failed, tried, usual) < _TOO_UNLIKELY):
            text = f"{failed:,} of {counted(tried, 'payment')} failed in the last {hours} hours."
            before = f" Usually {share:.0%} do." if sum(rates["usual"]) else ""
            ending = "Payments go through again."
            return Condition(FAILED_PAYMENTS, "orders", text + before, ending, mark=str(usual))
    # That nobody has tried since is no sign of a cure.
    return None if any(placed for _, _, placed in rates["recent"]) else told


def _chance_of(failed: int, tried: int, share: float) -> float:
    """Of at least this many failures, if each try fails by itself at the usual rate."""
    if share >= 1:
        return 1

    def exactly(count: int) -> float:
        ways = math.lgamma(tried + 1) - math.lgamma(count + 1) - math.lgamma(tried - count + 1)
        return math.exp(ways + count * math.log(share) + (tried - count) * math.log1p(-share))

    return sum(map(exactly, range(failed, tried + 1)))


def _no_orders(rates: JsonObject, told: Condition | None) -> Condition | None:
    if told and rates.get("last", "") <= told.mark:
        return told
    if rates.get("missed", 0) < _FEWEST_MISSED:
        return None
    text = f"No order since {rates['last_in_words']}. The same hours usually bring {rates['missed']:,.0f}."
    return Condition(NO_ORDERS, "orders", text, "Orders are coming in again.", mark=rates["last"])


def observe_stock(seen: Observation, scope: Scope) -> None:
    toolbox = scope.toolbox(tools=[woocommerce.TOOLS.named("wc_stock")], recorded=False)
    needs = (*KINDS[LOW_STOCK].needs, *[READ_UNPUBLISHED] * scope.caller.can(READ_UNPUBLISHED))
    found, is_whole = {}, True
    for level, (which, words) in enumerate((("lowstock", "running low"), ("outofstock", "out of stock")), 1):
        for offset in range(0, _MOST_PRODUCTS, _PAGE):
            asked = {"filter": which, "orderby": "id", "limit": _PAGE, "offset": offset}
            if not (outcome := toolbox.run("wc_stock", asked)).success:
                return
            rows, total = outcome.envelope["data"]["products"], outcome.envelope["meta"]["total"]
            if total > _MOST_PRODUCTS:
                text, is_whole = f"{total:,} products are {words}: too many to follow one by one.", False
                found[which] = Condition(LOW_STOCK, "stock totals", text, needs=needs)
                break
            for row in rows:
                name = f"{row['name']} ({row['sku']})" if row["sku"] else row["name"]
                text = f"{name} is {words}" + (f": {row['stock_qty']} left." if level == 1 else ".")
                ending = f"{name} is no longer low or out of stock."
                found[f"stock:{row['id']}"] = Condition(LOW_STOCK, "stock", text, ending, level, needs)
            if offset + _PAGE >= total:
                break
    seen.found |= found
    seen.settled |= {"stock totals", "stock"} if is_whole else {"stock totals"}
