from datetime import date, timedelta

import pytest
from sqlalchemy import func, select

from phpclaw_admin.core.console import console
from phpclaw_admin.errors import InvalidError, RefusedError
from phpclaw_admin.operations.sites import remove_site
from phpclaw_admin.reports.digest_formats import as_html, as_markdown, as_text, csv_files
from phpclaw_admin.sites.pools import close_pools
from phpclaw_admin.store.columns import utc_now
from phpclaw_admin.store.database import db
from phpclaw_admin.store.models import AuditRecord
from phpclaw_admin.store.report_models import Pin
from phpclaw_admin.store.sites import get_site, spec_of
from phpclaw_admin.watch.pins import offer_of, pins_of, run_pin
from phpclaw_admin.watch.report_runs import run_report
from phpclaw_admin.watch.reports import access_of, change_report
from tests.support.saved_reports import add_shop, card_of, csv_rows, pin, saved_report


@pytest.fixture
def admin(core, tmp_path):
    add_shop(core, tmp_path, "ours", "Our Shop")
    add_shop(core, tmp_path, "rival", "Rival Goods", times=1009)
    return core.caller("admin")


def run(report, day=None):
    return run_report(report, access_of(report), "watch", day)


def everything(digest):
    files = b"".join(csv_files(digest).values()).decode()
    return as_html(digest) + as_text(digest) + as_markdown(digest) + files


def test_last_month_moves_whether_it_was_named_or_dated_unless_it_is_kept(admin):
    report = saved_report(admin, "pins", "ours")
    dated = card_of(admin, "ours", "wc_report", "2025-02-14", date_from="2025-01-01", date_to="2025-01-31")
    pin(report, admin, card_of(admin, "ours", "wc_report", period="last_month"), "Named")
    pin(report, admin, dated, "Dated")
    pin(report, admin, dated, "January", choice=-1)
    found = run(report, date(2025, 4, 2))
    figures = [csv_rows(content)[0] for name, content in csv_files(found).items() if "figures" in name]
    # The order of 23:30 UTC on 31 March was placed on 1 April in London.
    assert [float(row["net_revenue"]) for row in figures] == [133, 133, 7]
    assert ["fixed dates" in " ".join(part.notes) for part in found.pinned] == [False, False, True]
    assert found.pinned[0].subtitle.startswith("Mar 1")
    last_call = db.session.scalar(select(AuditRecord).where(AuditRecord.door == "watch").limit(1))
    assert last_call.at > utc_now() - timedelta(days=1)


def test_a_late_this_month_is_compared_as_it_would_have_been_on_its_day(admin):
    report = saved_report(admin, "pins", "ours")
    pin(report, admin, card_of(admin, "ours", "wc_report", period="this_month", compare="previous_period"))
    assert "Net sales: £100.00 (was £40.00)" in as_text(run(report, date(2025, 3, 10)))


def test_in_a_client_report_this_month_is_the_reports_month(admin):
    report = saved_report(admin, "monthly", "ours")
    for title, card in (
        ("Named", card_of(admin, "ours", "wc_report", period="this_month")),
        ("Dated", card_of(admin, "ours", "wc_report", "2025-02-14", date_from="2025-02-01")),
        ("Joomla only", card_of(admin, "*", "joomla_articles")),
    ):
        pin(report, admin, card, title)
    found = run(report, date(2025, 4, 1))
    assert [part.blocks[0].tiles[0].value for part in found.pinned] == ["£133.00", "£133.00"]
    assert found.complete


@pytest.mark.parametrize("kind", ["pins", "monthly"])
def test_a_clients_report_holds_nothing_of_another_site(admin, kind):
    report = saved_report(admin, kind, "ours")
    for tool, arguments in (
        ("wc_report", {"period": "last_month"}),
        ("wc_get_orders", {}),
        ("site_health", {}),
    ):
        card = card_of(admin, "*", tool, **arguments)
        assert "rival" in card.sites
        pin(report, admin, card, tool)
    with pytest.raises(InvalidError, match="not about rival"):
        pin(report, admin, card_of(admin, "rival", "wc_get_orders"))
    with pytest.raises(InvalidError, match="not about rival"):
        pin(report, admin, card_of(admin, "*", "wc_get_orders", site="ours, rival"))
    shown = everything(run(report, date(2025, 4, 2))).lower()
    assert "£133.00" in shown
    assert not [word for word in ("rival", "demo-", "134,197", "134197", "100,900") if word in shown]
    asked = db.session.scalars(select(AuditRecord.site).where(AuditRecord.door == "watch"))
    assert set(asked) == {"ours"}


def test_a_site_that_is_taken_out_of_a_report_takes_its_pins_with_it(admin):
    report = saved_report(admin, "pins", "ours", "rival")
    pin(report, admin, card_of(admin, "rival", "wc_get_orders"), "Rival's orders")
    pin(report, admin, card_of(admin, "*", "wc_report", period="last_month"), "Sales")
    assert "£134,197.00" in everything(run(report, date(2025, 4, 2)))
    change_report(report, admin, report.name, ["ours"])
    assert "rival" not in everything(run(report, date(2025, 4, 2))).lower()
    remove_site("rival")
    assert db.session.scalar(select(func.count(Pin.id))) == 1


def test_a_site_that_does_not_answer_is_marked_in_a_pin(core, admin, tmp_path):
    report = saved_report(admin, "pins", "ours", "rival")
    pin(report, admin, card_of(admin, "*", "wc_report", period="last_month"))
    (tmp_path / "rival.db").unlink()
    close_pools(spec_of(get_site("rival")))
    found = run(report, date(2025, 4, 2))
    assert found.title.endswith("(incomplete)")
    [rows] = map(csv_rows, csv_files(found).values())
    by_site = {row["site"]: row for row in rows}
    assert (by_site["rival"]["net_revenue"], float(by_site["ours"]["net_revenue"])) == ("", 133)
    assert "did not answer" in by_site["rival"]["note"] and "rival: The site did not answer" in as_html(found)
    assert str(tmp_path) not in everything(found)


def test_the_csv_has_the_rows_that_the_page_leaves_out(admin):
    report = saved_report(admin, "pins", "ours")
    pin(report, admin, card_of(admin, "ours", "wc_get_orders", limit=2))
    found = run(report)
    assert "2 of 6 rows are shown." in as_html(found)
    rows = csv_rows(next(iter(csv_files(found).values())))
    assert sorted(float(row["total"]) for row in rows) == [7, 11, 22, 33, 40, 100]


def test_only_an_answer_read_from_a_site_can_be_pinned(core, admin):
    for tool, arguments in (
        ("file_write", {"path": "a.txt", "content": "a"}),
        ("project_info", {}),
        ("wc_report", {"schema": True}),
        ("wc_report", {"period": "never"}),
    ):
        with pytest.raises(InvalidError, match="Only an answer"):
            offer_of(card_of(admin, "ours", tool, **arguments), admin)
    with pytest.raises(RefusedError):
        offer_of(card_of(admin, "ours", "wc_report"), core.caller("manager"))


def test_a_pin_runs_with_its_owners_access_as_it_is_now(core):
    manager = core.caller("manager")
    report = saved_report(manager, "pins", "demo-shop")
    for _ in range(2):
        pin(report, manager, card_of(manager, "demo-shop", "wc_stock"))
    [pinned] = pins_of(manager)
    assert run_pin(pinned.id, manager, "demo-shop").success
    assert run_pin(pinned.id, core.caller("admin"), "demo-shop") is None
    assert run_pin(pinned.id, manager, "demo-blog") is None
    core.set("demo-shop", tool_deny="wc_stock")
    assert run_pin(pinned.id, manager, "demo-shop").error_code == "FORBIDDEN"
    assert run(report).is_empty


@pytest.mark.parametrize("sites", [["demo-shop"], ["*"]])
def test_every_tools_first_example_can_be_pinned_and_shown(core, sites, monkeypatch):
    monkeypatch.setattr("phpclaw_admin.watch.pins.MOST_PINS", 200)
    admin = core.caller("admin")
    report = saved_report(admin, "pins", *sites)
    for tool in console().registry.tools:
        for example in tool.examples[:1] if tool.reads_site else ():
            card = card_of(admin, sites[0], tool.name, **example.arguments)
            if card.can_be_pinned:
                pin(report, admin, card, tool.name)
    found = run(report)
    assert len(found.pinned) == len(report.pins) > 15
    assert all(part.blocks for part in found.pinned) and "raw JSON" not in everything(found)
