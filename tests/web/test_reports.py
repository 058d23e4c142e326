import io
import re

from PIL import Image
from playwright.sync_api import expect

from phpclaw_admin.store.users import get_user, set_access
from phpclaw_admin.watch.destinations import add_destination
from tests.support.browser import assert_accessible, assert_fits_a_phone
from tests.support.saved_reports import add_shop, card_of, csv_rows, saved_report
from tests.support.sessions import form_values, visitor


def test_a_card_is_pinned_and_its_report_scheduled_tested_and_printed(cast, page_as, mailbox):
    with cast.app.app_context():
        add_destination("Client", mailbox.url, get_user("manager").id)
    page = page_as("manager", timezone_id="Europe/Berlin")
    page.goto("/chat")
    page.get_by_text("did sales go this month").first.click()
    page.get_by_role("button", name="Pin Sales to a report").click()
    form = page.get_by_role("form", name="Pin to a report")
    form.get_by_role("button", name="Cancel").click()
    expect(form).to_have_count(0)
    page.get_by_role("button", name="Pin Sales to a report").click()
    form.get_by_role("button", name="Pin").click()
    expect(form).to_contain_text("Give a name")
    form.get_by_label("Name of the new report").fill("<b>Takings</b>")
    page.keyboard.press("Enter")
    expect(page.locator(".notice.success")).to_contain_text("This month, counted from the day it runs")
    page.get_by_role("link", name="<b>Takings</b>").click()
    expect(page.locator(".sheet")).to_contain_text("Net sales")
    assert_accessible(page)
    assert_fits_a_phone(page)
    page.emulate_media(media="print")
    assert page.locator("body").inner_text().strip() == page.locator(".sheet").inner_text().strip()
    page.emulate_media(media="screen")

    page.get_by_role("link", name="Settings").click()
    expect(page.get_by_label("Time zone")).to_have_value("Europe/Berlin")
    page.get_by_label("Send to", exact=True).select_option(label="Client")
    page.get_by_label("Day of the week").select_option(label="Friday")
    page.get_by_role("button", name="Add schedule").dblclick()
    expect(page.get_by_text("Every Friday at 08:00")).to_have_count(1)
    page.get_by_label("Send a test to").select_option(label="Client")
    page.get_by_role("button", name="Send test").click()
    expect(page.get_by_text("The test was sent to Client.")).to_be_visible()
    assert [mail["Subject"].partition(",")[0] for mail in mailbox.messages] == [
        "[Test] Report: <b>Takings</b>"
    ]
    assert_accessible(page)
    assert_fits_a_phone(page)
    mailbox.stop()
    page.get_by_label("Send a test to").select_option(label="Client")
    page.get_by_role("button", name="Send test").click()
    expect(page.get_by_text("The test was not sent.")).to_be_visible()
    page.get_by_role("link", name="Preview").click()
    expect(page.locator(".sheet")).to_contain_text("Net sales")


def test_a_ready_report_steps_through_its_periods_and_gives_its_files(cast, tmp_path):
    add_shop(cast, tmp_path, "ours", "Our Shop")
    admin, address = visitor(cast.app, "admin"), "/reports/ready/ours/monthly"
    page = admin.get(f"{address}?day=2025-04-01").text
    assert "Net sales were £133.00" in page
    assert re.findall(r"monthly\?day=([-\d]+)\"", page) == ["2025-03-01", "2025-05-01"]
    file = admin.get(f"{address}?day=2025-04-01&file=2025-03-figures.csv")
    assert float(csv_rows(file.data)[0]["value"]) == 133
    for query, status in (
        ("day=soon", 400),
        ("day=9999-01-01", 400),
        ("day=0001-01-01", 400),
        ("file=../x", 404),
    ):
        assert admin.get(f"{address}?{query}").status_code == status
    assert visitor(cast.app, "manager").get(address).status_code == 403


def test_a_report_is_its_owners_and_shows_an_administrator_what_its_owner_gets(cast):
    with cast.app.app_context():
        set_access(get_user("editor"), "editor", ["demo-shop"])
        number = saved_report(cast.caller("editor"), "weekly", "demo-shop", name="Newsroom").id
    other = visitor(cast.app, "manager")
    assert "Newsroom" not in other.get("/reports").text
    assert {other.get(f"/reports/{number}{page}").status_code for page in ("", "/settings")} == {404}
    actions = ("settings", "delete", "test", "schedules")
    assert {other.post(f"/reports/{number}/{action}").status_code for action in actions} == {404}
    assert other.post("/reports/new", data={"name": "Mine", "sites": "demo-blog"}).status_code == 403
    admin = visitor(cast.app, "admin")
    assert "Newsroom" in admin.get("/reports").text
    page = admin.get(f"/reports/{number}").text
    assert "Posts published" in page and "Net sales" not in page
    assert admin.post(f"/reports/{number}/delete").status_code == 303
    assert admin.get(f"/reports/{number}").status_code == 404


def test_the_form_offers_both_readings_of_dates_and_says_which_was_kept(cast):
    with cast.app.app_context():
        dates = {"date_from": "2025-01-01", "date_to": "2025-01-31"}
        # It is still 28 February in UTC, and at the shop.
        packed = card_of(cast.caller("admin"), "demo-shop", "wc_report", "2025-02-28 20:00", **dates).packed
    admin = visitor(cast.app, "admin")
    form = admin.post("/pins/form", data={"result": packed}).text
    assert "Last month, counted from the day it runs" in form
    sent = form_values(form) | {"name": "Sales", "period": 1}
    assert admin.post("/pins", data=sent | {"offer": sent["offer"] + "x"}).status_code == 400
    assert visitor(cast.app, "editor").post("/pins", data=sent | {"csrf_token": ""}).status_code == 403
    assert "Always Jan 1" in admin.post("/pins", data=sent).text
    assert "already a report of that name" in admin.post("/pins", data=sent).text


def test_a_refused_logo_loses_neither_the_old_one_nor_the_typed_name(cast):
    admin, file = visitor(cast.app, "admin"), io.BytesIO()
    Image.effect_noise((1400, 1400), 90).save(file, "PNG")
    assert len(file.getvalue()) > 1024 * 1024

    def save(name, content, filename="logo.png", **more):
        return admin.post(
            "/reports/letterhead", data={"name": name, "logo": (io.BytesIO(content), filename), **more}
        )

    assert save("North", file.getvalue()).status_code == 303
    logo = admin.get("/reports/logo.png")
    refused = save("South", b"<svg onload='alert(1)'/>").text
    assert "not a whole PNG" in refused and form_values(refused)["name"] == "South"
    assert (logo.mimetype, admin.get("/reports/logo.png").data) == ("image/png", logo.data)
    assert save("South", b"", "", no_logo="1").status_code == 303
    assert admin.get("/reports/logo.png").status_code == 404
