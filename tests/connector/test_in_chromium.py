"""An owner who has only a WordPress login."""

from base64 import b64encode

from playwright.sync_api import expect

from phpclaw_admin import create_app
from phpclaw_admin.web.sign_in import setup_code
from tests.support.browser import assert_accessible, assert_fits_a_phone, serving
from tests.support.console import PASSWORD
from tests.support.wordpress import ADMIN_PASSWORD


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).first.click()


def upload_in_wordpress(chromium, url, file):
    """In a context of its own, for this WordPress lacks its scripts and styles."""
    with chromium.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(url)
        page.fill("#user_login", "admin")
        page.fill("#user_pass", ADMIN_PASSWORD)
        page.click("#wp-submit")
        page.set_input_files("#pluginzip", file)
        page.click("#install-plugin-submit")
        press(page, "Activate Plugin", "link")
        expect(page.get_by_text("Plugin activated.")).to_be_visible()


def test_from_an_empty_console_to_an_answer(new_wordpress, chromium, open_page, tmp_path):
    site, proxy = new_wordpress()
    site.define(FS_METHOD="direct")
    app = create_app({"PHPCLAW_HOME": tmp_path / "home"})
    with app.app_context():
        code = setup_code()
    with serving(app) as url:
        page = open_page(url)
        page.goto("/")
        expect(page.get_by_label("Setup code")).to_be_focused()
        for text, key in ((code, "Tab"), ("owner", "Tab"), (PASSWORD, "Tab"), (PASSWORD, "Enter")):
            page.keyboard.insert_text(text)
            page.keyboard.press(key)
        press(page, "Sites", "link")
        press(page, "Add site", "link")
        page.get_by_label("Site address").fill(proxy.origin)
        press(page, "Continue")
        expect(page.locator("#status")).to_contain_text("it is not installed")
        assert_accessible(page)
        assert_fits_a_phone(page)
        with page.expect_download() as download:
            press(page, "Download the ZIP", "link")
        download.value.save_as(file := tmp_path / download.value.suggested_filename)

        upload_in_wordpress(
            chromium, page.get_by_role("link", name="Open WordPress").get_attribute("href"), file
        )
        expect(page.locator("#report")).to_contain_text(site.php("return get_bloginfo('version');"))
        expect(page.locator("#report")).to_contain_text(f"connector at {proxy.origin}")
        press(page, "Ask a question", "link")
        page.locator(".suggestions").get_by_role("button", name="posts").first.click()
        expect(page.get_by_text("Hello world!").first).to_be_visible()
        page.wait_for_load_state()


def test_an_obstacle_is_shown_and_basic_auth_can_be_entered_later(page_as, blog):
    def gate(exchange):
        if exchange.received.headers["Authorization"] == f"Basic {b64encode(b'me:hunter2').decode()}":
            return exchange.reply("Forbidden", 403)
        return exchange.reply("", 401, {"WWW-Authenticate": "Basic"})

    blog.proxy.obstacle = gate
    page = page_as("admin")
    page.goto("/sites/new")
    page.get_by_label("Site address").fill(blog.proxy.origin)
    page.get_by_label("Name", exact=True).fill("demo-blog")
    press(page, "Continue")
    expect(page.get_by_text("There is already a site demo-blog.")).to_be_visible()
    page.get_by_label("Name", exact=True).fill("staging")
    press(page, "Continue")
    expect(page.get_by_text("asks for a user name and password")).to_be_visible()
    page.get_by_label("Kind of site").select_option("wordpress")
    press(page, "Continue")

    status = page.locator("#status")
    for password, words in (
        ("wrong", "refused the user name or password"),
        ("hunter2", "A firewall refused"),
    ):
        status.get_by_label("Basic auth user").fill("me")
        status.get_by_label("Basic auth password").fill(password)
        press(page, "Save and look again")
        expect(status).to_contain_text(words)
    assert "hunter2" not in page.content()
    blog.proxy.obstacle = None
    press(page, "Look again")
    expect(status).to_contain_text("it is not installed")

    page.goto("/sites")
    press(page, "Stop waiting")
    press(page.get_by_role("dialog"), "Stop waiting")
    expect(page.get_by_text("no longer waits")).to_be_visible()
    assert page.request.get("/sites/connectors/staging/zip").status == 404
