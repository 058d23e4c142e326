from playwright.sync_api import expect

from phpclaw_admin.store.users import get_user
from phpclaw_admin.store.watch_models import Alert
from phpclaw_admin.watch import alerts, destinations
from phpclaw_admin.watch.runner import Runner
from tests.support import saved_reports
from tests.support.browser import assert_accessible, assert_fits_a_phone
from tests.support.sessions import form_values, visitor


def look_over(page):
    assert "s3cret" not in page.content()
    assert_accessible(page)
    assert_fits_a_phone(page)


def test_an_administrator_sets_a_destination_and_its_user_an_alert(cast, page_as, webhook):
    with cast.app.app_context():
        manager = cast.caller("manager")
        report = saved_reports.saved_report(manager, "pins", "demo-shop")
        card = saved_reports.card_of(manager, "demo-shop", "wc_report", period="last_30_days")
        saved_reports.pin(report, manager, card, "Sales <i>lately</i>")
    page = page_as("admin")
    page.goto("/alerts")
    page.get_by_role("link", name="Add destination").click()
    page.get_by_label("Name").fill("Shop team")
    page.get_by_label("Address").fill("slack://s3cret")
    page.get_by_label("Also open to").select_option(label="manager")
    page.get_by_role("button", name="Save destination").click()
    expect(page.get_by_text("Part of this Slack address is missing")).to_be_visible()
    expect(page.get_by_label("Address")).to_have_value("slack://s3cret")
    page.get_by_label("Address").fill(webhook.url)
    page.get_by_role("button", name="Save destination").click()
    webhook.status = 404
    page.get_by_role("button", name="Send a test").click()
    expect(page.get_by_text("The test was not delivered. The server answered with HTTP 404.")).to_be_visible()
    look_over(page)

    own = page_as("manager")
    own.goto("/alerts")
    own.get_by_role("link", name="Add alert").click()
    own.get_by_label("Name").fill("Shop floor")
    own.get_by_label("Low stock").check()
    own.get_by_label("Pinned question").check()
    own.get_by_label("Question", exact=True).select_option(index=1)
    own.get_by_label("Tell when").select_option("/totals/net_revenue")
    own.get_by_label("Threshold", exact=True).fill("1,000")
    own.get_by_role("button", name="Save alert").click()
    expect(own.get_by_text("can be read in two ways")).to_be_visible()
    expect(own.get_by_label("Tell when")).to_contain_text("Net sales")
    expect(own.get_by_label("Tell when")).to_have_value("/totals/net_revenue")
    own.get_by_label("Threshold", exact=True).fill("1")
    own.get_by_role("button", name="Save alert").click()
    expect(own.get_by_text("keeps some or all of these from it: Problems, Security")).to_be_visible()

    Runner(cast.app).run_once()
    own.reload()
    expect(own.locator("#now")).to_contain_text("“Sales <i>lately</i>”: Net sales")
    expect(own.get_by_text("Trying again")).to_be_visible()
    expect(own.get_by_label("Tell when")).to_contain_text("Net sales")
    look_over(own)
    webhook.status = 200
    Runner(cast.app).run_once()
    page.goto("/alerts")
    expect(page.get_by_role("row", name="Shop floor")).to_contain_text("Sent")
    look_over(page)


def test_nobody_reaches_another_clients_alert_destination_or_site(cast, webhook):
    with cast.app.app_context():
        editor, manager = get_user("editor"), get_user("manager")
        theirs = destinations.add_destination("Other client", webhook.url, editor.id).id
        mine = destinations.add_destination("Mine", webhook.url, manager.id).id
        other = alerts.save_alert(Alert(), "Their alert", editor, None, ["unreachable"], theirs).id
    client = visitor(cast.app, "manager")
    form = client.get("/alerts/new").text
    assert not any(
        word in form + client.get("/alerts").text for word in ("Other client", "Their", "demo-blog")
    )
    assert client.get(f"/alerts/{other}").status_code == 404
    for action in ("", "/test", "/pause", "/delete"):
        assert client.post(f"/alerts/{other}{action}").status_code == 404
    good = form_values(form) | {"name": "New", "destination": mine}
    for field, value in (
        ("destination", theirs),
        ("site", "demo-blog"),
        ("owner", editor.id),
        ("kinds", "x"),
    ):
        assert "field-error" in client.post("/alerts/new", data=good | {field: value}).text
    assert client.post("/alerts/question", data=good | {"owner": editor.id}).status_code >= 400
    assert client.post("/alerts/new", data=good).status_code == 303
    assert "already has an alert" in client.post("/alerts/new", data=good).text
    assert not webhook.received
