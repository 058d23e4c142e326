"""A shop's sales and what needs its manager, for the pages. Every figure is a tool's answer."""

from dataclasses import asdict
from datetime import date, timedelta

from phpclaw_admin.caller import READ_UNPUBLISHED
from phpclaw_admin.plurals import counted
from phpclaw_admin.sites.errors import SiteUnavailableError
from phpclaw_admin.tools.health.findings import Item, some_of
from phpclaw_admin.tools.results import JsonObject, Outcome
from phpclaw_admin.tools.toolbox import Toolbox

SHOP_TOOLS = ("wc_report", "wc_stock", "wc_get_orders")
SALES = {"period": "last_30_days", "compare": "previous_period", "group_by": "day"}
#: Failed orders need attention from this many in a week, and this share of all that were placed.
_FAILED_AT_LEAST, _FAILED_SHARE = 3, 0.1
#: Many shops never mark an order as completed, so older ones say nothing.
_WAITING_DAYS = (7, 30)
_ROWS = 50


def read_shop(toolbox: Toolbox, today: date, admin_url: str) -> tuple[JsonObject | None, list[JsonObject]]:
    """The sales report, and the findings. Raises `SiteUnavailableError` if the site stops answering."""
    shop = _Shop(toolbox, today, admin_url)
    sales = shop.ask("wc_report", SALES)
    found = (
        shop.stock("out_of_stock", "outofstock", "out of stock"),
        shop.stock("low_stock", "lowstock", "running low"),
        shop.failed_orders(),
        shop.waiting_orders(),
    )
    return sales.envelope if sales else None, list(filter(None, found))


class _Shop:
    def __init__(self, toolbox: Toolbox, today: date, admin_url: str) -> None:
        self._toolbox, self._today, self._admin_url = toolbox, today, admin_url

    def ask(self, tool: str, arguments: JsonObject) -> Outcome | None:
        """None if the tool is switched off."""
        outcome = self._toolbox.run(tool, arguments)
        if outcome.error_code == SiteUnavailableError.code:
            raise SiteUnavailableError(outcome.envelope["error"]["message"])
        return None if outcome.error_code == "FORBIDDEN" else outcome

    def stock(self, check: str, which: str, words: str) -> JsonObject | None:
        outcome = self.ask("wc_stock", {"filter": which, "limit": _ROWS})
        if not (outcome and outcome.success):
            return _unknown(check, "wc_stock", outcome)
        rows, total = outcome.envelope["data"]["products"], outcome.envelope["meta"]["total"]
        items = [Item(row["name"], _stock_of(row), link=self._link(outcome, row)) for row in rows]
        names = some_of([item.name for item in items], total)
        summary = f"{counted(total, 'product')} {words}: {names}." if total else f"No product is {words}."
        return _report(check, "wc_stock", bool(total), summary, total, items, READ_UNPUBLISHED)

    def failed_orders(self) -> JsonObject | None:
        week = {"date_from": str(self._today - timedelta(days=6)), "date_to": str(self._today)}
        failed = self.ask("wc_get_orders", week | {"status": "failed", "limit": _ROWS})
        if not (failed and failed.success):
            return _unknown("failed_orders", "wc_get_orders", failed)
        every = self.ask("wc_get_orders", week | {"limit": 1})
        if not (every and every.success):
            return _unknown("failed_orders", "wc_get_orders", every)
        count, placed = (each.envelope["meta"]["total"] for each in (failed, every))
        is_many = count >= max(_FAILED_AT_LEAST, placed * _FAILED_SHARE)
        summary = f"{count:,} of {counted(placed, 'order')} failed in the last 7 days."
        return _report("failed_orders", "wc_get_orders", is_many, summary, count, self._orders(failed))

    def waiting_orders(self) -> JsonObject | None:
        last, first = (str(self._today - timedelta(days=days)) for days in _WAITING_DAYS)
        asked = {"status": "processing", "date_from": first, "date_to": last, "limit": _ROWS}
        outcome = self.ask("wc_get_orders", asked | {"orderby": "date", "order": "ASC"})
        if not (outcome and outcome.success):
            return _unknown("waiting_orders", "wc_get_orders", outcome)
        total = outcome.envelope["meta"]["total"]
        summary = f"{counted(total, 'order')} still processing after a week or more."
        return _report("waiting_orders", "wc_get_orders", bool(total), summary, total, self._orders(outcome))

    def _orders(self, outcome: Outcome) -> list[Item]:
        return [
            Item(
                f"Order {row['id']}",
                f"{row['total']} {row['currency']}",
                row["date_created"] or "",
                self._link(outcome, row),
            )
            for row in outcome.envelope["data"]["orders"]
        ]

    def _link(self, outcome: Outcome, row: JsonObject) -> str:
        link = (outcome.evidence[0].admin_link or "").removeprefix(f"{self._admin_url}/")
        return link.replace("{id}", str(row["id"]))


def _stock_of(row: JsonObject) -> str:
    left = "" if row["stock_qty"] is None else f"{row['stock_qty']} left"
    return ", ".join(filter(None, (row["sku"], left)))


def _report(
    check: str, tool: str, is_due: bool, summary: str, total: int, items: list[Item], *requires: str
) -> JsonObject:
    told = {"status": "warning" if is_due else "ok", "summary": summary, "count": total, "total": total}
    shown = {"items": list(map(asdict, items)) if is_due else [], "requires": list(requires)}
    return {"key": check, "check": check, "tool": tool, "group": "shop"} | told | shown


def _unknown(check: str, tool: str, outcome: Outcome | None) -> JsonObject | None:
    if outcome is None:
        return None
    return _report(check, tool, False, outcome.envelope["error"]["message"], 0, []) | {"status": "unknown"}
