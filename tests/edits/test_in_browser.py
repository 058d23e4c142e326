import re
from dataclasses import replace

from playwright.sync_api import expect

from tests.support.browser import assert_accessible, assert_fits_a_phone
from tests.support.chat_page import MARKUP, ask
from tests.support.model_server import Call
from tests.support.wordpress import ADMIN_PASSWORD


def approve(page):
    cards = page.locator(".result").count()
    page.get_by_role("button", name="Approve").dblclick()
    page.locator(".result").nth(cards).wait_for()
    page.locator("#send").wait_for()


def test_grant_moderate_draft_retitle_and_undo(console, blog, model_server, page_as, problems):
    console.add_site(replace(blog.spec, api_url="", api_user="", api_secret=""))
    # This WordPress was installed without its scripts and styles.
    problems.allow(rf"{re.escape(blog.proxy.origin)}|(jQuery|wp|_) is not defined")
    ids = blog.comments(
        "Do you ship to Norway?", f"Cheap pills, 100% off {MARKUP}", "Lovely shop, thank you."
    )
    post = blog.post(post_title="Opening hours")
    page, passwords = page_as("admin"), []
    page.on(
        "request", lambda request: passwords.extend(re.findall(r"authorized.*password=(\w+)", request.url))
    )

    page.goto("/sites/4")
    expect(page.get_by_label("Address of the site")).to_have_value(blog.proxy.origin)
    page.locator("#edits").scroll_into_view_if_needed()
    assert_fits_a_phone(page)
    page.get_by_role("button", name="Grant edits").click()
    page.fill("#user_login", "admin")
    page.fill("#user_pass", ADMIN_PASSWORD)
    page.click("#wp-submit")
    page.click("#approve")
    expect(page.get_by_text("Edits are on, as the site's user admin.")).to_be_visible()
    expect(page.locator("#edits .badge")).to_have_text("On")
    # The password that stood in an address, and so in logs, is already revoked.
    signs_in = f"""add_filter('application_password_is_api_request', '__return_true');
        return wp_authenticate_application_password(null, 'admin', '{passwords[0]}') instanceof WP_User;"""
    assert blog.wordpress.php(signs_in) is False

    model_server.script(
        *(Call("wp_moderate_comments", {"ids": [*ids, 9999], "status": "approved"}), "Approved."),
        *(Call("wp_edit_post", {"title": "Winter menu", "content": "Soup is back."}), "Saved."),
        *(Call("wp_edit_post", {"ids": [post], "title": "Winter opening hours"}), "Renamed."),
    )
    page.goto("/chat?site=blog")
    ask(page, "Approve the held comments")
    expect(page.locator(".approval")).to_contain_text(MARKUP)
    page.get_by_label(f"Comment {ids[1]}").uncheck()
    expect(page.get_by_role("button", name="Approve")).to_be_enabled()
    assert blog.statuses(ids) == ["0", "0", "0"]
    assert_accessible(page)
    assert_fits_a_phone(page)
    approve(page)
    assert blog.statuses(ids) == ["1", "0", "1"]

    drafts = "SELECT post_status FROM wp_posts WHERE post_title = 'Winter menu' AND post_type = 'post'"
    ask(page, "Save a draft about soup")
    assert blog.sql(drafts) == []
    approve(page)
    assert blog.sql(drafts) == [("draft",)]

    ask(page, "Rename the opening hours")
    approve(page)
    assert blog.value("post_title", post) == "Winter opening hours"
    page.get_by_role("link", name="Undo…").last.click()
    expect(page.locator("ins")).to_have_text("Opening hours")
    assert blog.value("post_title", post) == "Winter opening hours"
    page.get_by_role("button", name="Undo").dblclick()
    expect(page.get_by_text("Changes undone: 1.")).to_be_visible()
    assert blog.value("post_title", post) == "Opening hours"
    assert_accessible(page)
    assert_fits_a_phone(page)

    page.get_by_role("link", name="Undo…").last.click()
    expect(page.locator("form.edit")).to_contain_text("Not taken back: WordPress emails the post's author")
    page.get_by_label(f"Comment {ids[0]}").uncheck()
    assert_fits_a_phone(page)
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_text("Changes undone: 1.")).to_be_visible()
    assert blog.statuses(ids) == ["1", "0", "0"]

    page.goto("/audit?tool=wp_edit_post")
    page.get_by_text("Asked and approved by admin").nth(1).click()
    expect(page.locator("details[open] dd")).to_contain_text(
        re.compile("Opening hours.*Winter opening hours", re.S)
    )
    assert len([path for path in blog.writes if "rest_route" in path]) == 6
