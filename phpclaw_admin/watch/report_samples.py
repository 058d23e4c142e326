"""The demo's saved report."""

from dataclasses import asdict

from phpclaw_admin.caller import Caller
from phpclaw_admin.reports.digest import app_with_words
from phpclaw_admin.reports.digest_letterhead import Letterhead, read_letterhead, save_letterhead
from phpclaw_admin.store.database import db
from phpclaw_admin.store.report_models import Pin
from phpclaw_admin.store.sites import get_site
from phpclaw_admin.watch.pin_periods import KeptPeriod
from phpclaw_admin.watch.reports import new_report, own_reports

_PINS = (
    (
        "Sales by category",
        "wc_analyze",
        {"period": "last_month", "by": ["category"]},
        KeptPeriod("last_month"),
    ),
    ("Running low", "wc_stock", {"filter": "lowstock"}, KeptPeriod()),
)


def add_sample_report(owner: Caller, shop: str) -> None:
    """Unless they have a report already."""
    if own_reports(owner):
        return
    app_with_words()
    site = get_site(shop)
    report = new_report(owner, f"{site.title}, monthly", "monthly", [shop])
    for position, (title, tool, arguments, period) in enumerate(_PINS):
        call = {"tool": tool, "arguments": arguments, "period": asdict(period)}
        db.session.add(Pin(report=report, site_id=site.id, position=position, title=title, **call))
    db.session.commit()
    if read_letterhead() == Letterhead():
        save_letterhead(Letterhead("Example Agency"))
