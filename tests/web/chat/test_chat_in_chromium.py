import csv
import json
import re
import threading
from dataclasses import replace

from playwright.sync_api import expect

from tests.support.browser import PHONE, assert_accessible, assert_fits_a_phone, tab_to
from tests.support.chat_page import MARKUP, ask, post_turn, send
from tests.support.model_server import HANG, Call, Error
from tests.support.sessions import visitor


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def test_a_quick_answer_needs_no_model_and_no_mouse(page_as):
    page = page_as("manager")
    page.goto("/chat")
    expect(page.get_by_text("To ask in your own words, connect a model")).to_be_visible()
    suggestion = page.get_by_role("button", name="Show sales by month this year Quick answer")
    suggestion.wait_for()
    assert_accessible(page)
    tab_to(page, suggestion)
    page.keyboard.press("Enter")
    expect(page.get_by_text("read straight from the site, with no model")).to_be_visible()
    expect(page.locator(".result .figures")).to_contain_text("£")

    tab_to(page, button(page, "Quick answers"))
    page.keyboard.press("Enter")
    tab_to(page, button(page, "Show me the latest orders"))
    page.keyboard.press("Enter")
    expect(page.locator(".result h2")).to_have_text(["Sales", "Orders"])
    page.reload()
    expect(page.locator(".result h2")).to_have_text(["Sales", "Orders"])
    assert_accessible(page)
    assert_fits_a_phone(page)


def test_a_table_sorts_pages_and_downloads_and_shows_its_workings(model, page_as):
    rows = " UNION ALL ".join(f"SELECT '=cell{number}' AS name, {number} - 3 AS n" for number in range(12))
    model.script(Call("db_query", {"sql": rows}))
    page = page_as("admin")
    page.goto("/chat")
    ask(page, "List them")
    names = page.locator(".result tbody td:first-child")
    button(page, "n").press("Enter")
    expect(names).to_have_text([f"=cell{number}" for number in range(11, 1, -1)])
    expect(button(page, "n")).to_be_focused()
    button(page, "Next page").click()
    expect(names).to_have_text(["=cell1", "=cell0"])
    for _ in range(2):
        with page.expect_download() as download:
            button(page, "Download CSV").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        header, *saved = csv.reader(file, quoting=csv.QUOTE_NONNUMERIC)
    assert (header, saved) == (["name", "n"], [[f"'=cell{n}", n - 3] for n in range(11, -1, -1)])

    page.get_by_text("Show raw JSON").click()
    assert len(json.loads(page.locator(".result-drawer pre").text_content())["data"]["rows"]) == 12
    page.get_by_text("How this was worked out").click()
    expect(page.get_by_text("SQL that ran on demo-blog at")).to_be_visible()


def test_words_come_before_the_model_has_finished_and_figures_are_proven(model, page_as):
    gate = threading.Event()
    count = Call("db_query", {"sql": "SELECT 4000 + 321 AS orders"})
    model.script(count, ["There are ", "**4,321** orders", gate, " from 8,765 buyers."])
    page = page_as("admin")
    page.goto("/chat")
    page.type("#message", "How many")
    page.press("#message", "Shift+Enter")
    page.type("#message", "orders?")
    page.press("#message", "Enter")
    expect(page.locator("#live-text strong")).to_have_text("4,321")
    expect(page.locator("#message")).to_have_value("")
    assert model.requests[0]["messages"][-1]["content"].endswith("How many\norders?")
    send(page, "Not yet")
    gate.set()
    expect(page.locator(".unproven")).to_have_text("8,765 not found in site data")
    expect(page.locator("#message")).to_have_value("Not yet")
    page.get_by_role("link", name="4,321").click()
    expect(page.locator(".result")).to_be_focused()
    assert_accessible(page)


def test_a_reply_outlives_its_tab_and_another_follows_it(model, page_as):
    first, second = threading.Event(), threading.Event()
    model.script(["One. ", first, Call("wp_comments")], ["Two. ", second, "Three."])
    page = page_as("editor")
    page.goto("/chat")
    send(page, "Count")
    expect(page.locator("#live-text")).to_have_text("One.")
    address = page.url
    page.close()

    page = page_as("editor")
    page.goto(address)
    expect(page.locator("#live-text")).to_have_text("One.")
    first.set()
    expect(page.locator("#live-text")).to_have_text("Two.")
    second.set()
    expect(page.locator("#send")).to_be_visible()
    expect(page.locator(".question, .reply, .result h2")).to_contain_text(
        ["Count", "One.", "Comments", "Two. Three."]
    )
    expect(page.locator("#thread > *")).to_have_count(4)


def test_stop_keeps_the_text_and_retry_replaces_it(model, page_as):
    model.script(["So far", HANG], "A better answer.")
    page = page_as("editor")
    page.goto("/chat")
    page.get_by_role("button", name="Show me the latest comments Comments").click()
    expect(page.locator("#live-text")).to_have_text("So far")
    button(page, "Stop").click()
    expect(page.locator(".answer")).to_contain_text(re.compile("So far.*Stopped before the end", re.S))
    assert model.abandoned.wait(30)
    button(page, "Try again").click()
    expect(page.locator("#thread .reply")).to_have_text(["A better answer."])
    expect(page.locator(".question")).to_have_count(1)


def test_a_failure_is_one_line_and_the_message_is_kept(model, page_as, problems):
    model.script(Error(401, "Incorrect API key"), "Now it works.")
    page = page_as("editor")
    page.goto("/chat")
    ask(page, "What is new?")
    page.reload()
    expect(page.locator(".question")).to_contain_text("What is new?")
    expect(page.get_by_role("alert")).to_contain_text("key")
    button(page, "Try again").click()
    expect(page.locator("#thread .reply")).to_have_text("Now it works.")
    expect(page.get_by_role("alert")).to_have_count(0)

    problems.allow("status of 400")
    send(page, "word " * 8001)
    expect(page.locator("#toasts")).to_contain_text("Send a shorter one")
    assert page.input_value("#message") == "word " * 8001


def test_markup_stays_text_and_an_image_makes_no_request(model, page_as):
    gate = threading.Event()
    quoted = MARKUP.replace("'", "''")
    reply = f"{MARKUP} ![data](/static/favicon.svg?leak=1) ![data]({model.origin}/?leak=2)"
    calls = [
        Call("db_query", {"sql": f"SELECT '{quoted}' AS title"}),
        Call("file_read", {"path": "<b>a.txt"}),
    ]
    model.script(calls, [reply, gate])
    page, requested = page_as("admin"), []
    page.on("request", lambda request: requested.append(request.url))
    page.goto("/chat")
    send(page, MARKUP)

    def check():
        for place in ("h1", ".question", "#conversations", ".result td", ".reply"):
            expect(page.locator(place)).to_contain_text(MARKUP)
        expect(page.locator(".result-note")).to_contain_text("<b>a.txt")
        expect(page.locator("main img, main b")).to_have_count(0)

    check()
    gate.set()
    expect(page.locator("#send")).to_be_visible()
    page.reload()
    check()
    assert not [url for url in requested if "leak" in url]


def test_all_sites_are_one_table_that_marks_the_unreachable(cast, demo_specs, page_as, tmp_path):
    cast.add_site(replace(demo_specs["demo-blog"], name="gone", database_url=f"sqlite:///{tmp_path}/none.db"))
    page = page_as("admin")
    page.goto("/chat?site=gone")
    expect(page.get_by_role("alert")).to_contain_text("does not exist")
    page.get_by_label("Site", exact=True).select_option(label="All sites")
    page.get_by_role("button", name="Are any updates pending?").click()
    expect(page.locator(".result td:first-child")).to_have_text(
        ["gone", "demo-blog", "demo-joomla", "demo-shop"]
    )
    expect(page.locator(".result tbody tr").first).to_contain_text("Unreachable")


def test_conversations_are_found_renamed_exported_and_deleted_on_a_phone(app, page_as):
    editor = visitor(app, "editor")
    for tool in ("wp_comments", "wp_media"):
        post_turn(editor, f"/chat/quick/{tool}/0")
    page = page_as("editor", viewport=PHONE)
    page.goto("/chat")
    button(page, "Conversations").click()
    page.get_by_label("Search conversations").fill("COMMENTS")
    expect(page.locator("#conversations a")).to_have_count(1)
    page.locator("#conversations a").click()
    page.locator(".result").wait_for()
    page.wait_for_load_state()
    assert page.evaluate("scroller.scrollWidth") <= PHONE["width"]

    button(page, "Rename").click()
    page.get_by_label("Title").fill("Reader comments")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Reader comments")
    expect(page.locator("#conversations")).to_contain_text("Reader comments")
    button(page, "Export").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Markdown").click()
    assert download.value.path().read_text().startswith("# Reader comments\n")
    button(page, "Delete").click()
    page.locator("#confirm [value=yes]").click()
    expect(page.locator("h1")).to_have_text("New conversation")
    expect(page.locator("#conversations a")).to_have_count(1)


def test_a_long_conversation_opens_at_its_end_and_reaches_back(app, model, page_as):
    admin = visitor(app, "admin")
    model.script(Call("db_query", {"sql": "SELECT 4000 + 321 AS orders"}), *["Noted."] * 11, "It was 4,321.")
    address, _ = post_turn(admin, message="Question 0")
    for number in range(1, 12):
        post_turn(admin, message=f"Question {number}", conversation_id=address.rpartition("/")[2])
    page = page_as("admin")
    page.goto(address)
    expect(page.locator(".question")).to_have_count(10)
    expect(page.locator(".reply").last).to_be_in_viewport()
    page.get_by_role("link", name="4,321").click()
    expect(page.locator("h1")).to_have_text("The data behind a figure")
    expect(page.locator(".figure-value")).to_have_text("4321")
    page.goto(address)
    button(page, "Show earlier messages").click()
    expect(page.locator(".question")).to_have_text([f"Question: Question {number}" for number in range(12)])
    expect(page.locator(".question").nth(2)).to_be_in_viewport()


def test_with_store_messages_off_the_page_says_so_and_still_works(cast, model, page_as):
    cast.set(store_messages="0")
    model.script(Error(401), Call("wp_comments"), "Here they are.")
    page = page_as("editor")
    page.goto("/chat")
    expect(page.locator("#chat-hint")).to_contain_text("Store Messages is off")
    ask(page, "Any comments?")
    button(page, "Try again").click()
    expect(page.locator("#thread .reply")).to_have_text("Here they are.")
    button(page, "Next page").click()
    expect(page.locator(".result-paging")).to_contain_text("Rows 11–")
    page.reload()
    expect(page.get_by_text("No messages were kept")).to_be_visible()
    assert "Any comments?" not in page.content()
