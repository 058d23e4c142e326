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
_WORDS = {
    "out_of_stock": "out of stock",
    "low_stock": "running low",
    "failed_orders": "failed in the last 7 days",
    "waiting_orders": "still processing after a week or more",
}


def shop_calls(today: date) -> dict[str, tuple[str, JsonObject]]:
    """By check: the call that lists what it is about."""
    week_ago, last, first = (str(today - timedelta(days=days)) for days in (6, *_WAITING_DAYS))
    waiting = {"status": "processing", "date_from": first, "date_to": last, "orderby": "date", "order": "ASC"}
    return {
        "out_of_stock": ("wc_stock", {"filter": "outofstock"}),
        "low_stock": ("wc_stock", {"filter": "lowstock"}),
        "failed_orders": (
            "wc_get_orders",
            {"status": "failed", "date_from": week_ago, "date_to": str(today)},
        ),
        "waiting_orders": ("wc_get_orders", waiting),
    }


def read_shop(toolbox: Toolbox, today: date, admin_url: str) -> tuple[JsonObject | None, list[JsonObject]]:
    """The sales report, and the findings. Raises `SiteUnavailableError` if the site stops answering."""
    sales, reports = _ask(toolbox, "wc_report", SALES), []
    for check, (tool, arguments) in shop_calls(today).items():
        if (outcome := _ask(toolbox, tool, arguments | {"limit": _ROWS})) is None:
            continue
        report = {"key": check, "check": check, "tool": tool, "group": "shop", "items": [], "total": 0}
        report["requires"] = [READ_UNPUBLISHED] if tool == "wc_stock" else []
        if not outcome.success:
            reports.append(report | {"status": "unknown", "summary": outcome.envelope["error"]["message"]})
            continue
        total, items = outcome.envelope["meta"]["total"], _items(outcome, admin_url)
        is_due, summary = bool(total), _summary(check, total, items)
        if check == "failed_orders" and total:
            every = _ask(toolbox, tool, arguments | {"status": "all", "limit": 1})
            placed = every.envelope["meta"].get("total", total) if every else total
            is_due = total >= max(_FAILED_AT_LEAST, placed * _FAILED_SHARE)
            summary = f"{total:,} of {counted(placed, 'order')} failed in the last 7 days."
        rows = {"items": list(map(asdict, items)), "total": total} if is_due else {}
        reports.append(
            report | rows | {"status": "warning" if is_due else "ok", "summary": summary, "count": total}
        )
    return sales.envelope if sales else None, reports


def _ask(toolbox: Toolbox, tool: str, arguments: JsonObject) -> Outcome | None:
    """None if the tool is switched off."""
    outcome = toolbox.run(tool, arguments)
    if outcome.error_code == SiteUnavailableError.code:
        raise SiteUnavailableError(outcome.envelope["error"]["message"])
    return None if outcome.error_code == "FORBIDDEN" else outcome


def _items(outcome: Outcome, admin_url: str) -> list[Item]:
    data, link = (
        outcome.envelope["data"],
        (outcome.evidence[0].admin_link or "").removeprefix(f"{admin_url}/"),
    )
    items = []
    for row in data.get("products", ()):
        left = "" if row["stock_qty"] is None else f"{row['stock_qty']} left"
        page = link.replace("{id}", str(row["id"]))
        items.append(Item(row["name"], ", ".join(filter(None, (row["sku"], left))), link=page))
    for row in data.get("orders", ()):
        amount, page = f"{row['total']} {row['currency']}", link.replace("{id}", str(row["id"]))
        items.append(Item(f"Order {row['id']}", amount, row["date_created"] or "", page))
    return items


def _summary(check: str, total: int, items: list[Item]) -> str:
    words = _WORDS[check]
    if check.endswith("_orders"):
        return f"{counted(total, 'order') if total else 'No order'} {words}."
    names = some_of([item.name for item in items], total)
    return f"{counted(total, 'product')} {words}: {names}." if total else f"No product is {words}."
