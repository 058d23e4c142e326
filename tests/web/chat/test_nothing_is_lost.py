"""The Chat page when it is stale, clicked twice, reloaded, or left by its session."""

import re
import threading
from dataclasses import replace
from datetime import date, timedelta

import pytest
from playwright.sync_api import expect

from phpclaw_admin.caller import CONSOLE
from phpclaw_admin.calls.scope import open_scope
from phpclaw_admin.web.chat.composer import quick_answers
from tests.support.browser import assert_accessible, sign_in_at
from tests.support.chat_page import ask, post_turn, send
from tests.support.console import PASSWORD
from tests.support.model_server import HANG, Call, Error
from tests.support.sessions import COOKIE, session_cookie, visitor
from tests.support.turns import bytes_in

CARD = "Refund zebraword on 4111 1111 1111 1111"


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def write(name):
    return Call("file_write", {"path": f"notes/{name}", "content": "words\n"})


@pytest.fixture
def chat(model, page_as):
    page = page_as("admin")
    page.goto("/chat")
    return page


@pytest.fixture
def notes(cast):
    cast.configure(opt_in_tools=["file_write"])
    return cast.home / "workspace" / "demo-blog" / "notes"


def second_tab(page):
    tab = page.context.new_page()
    tab.goto(page.url)
    return tab


def test_try_again_keeps_the_answer_until_a_new_one_is_whole_and_a_change_for_good(model, notes, chat):
    package = Call("zip_package", {"source_dir": "notes", "output_name": "notes"})
    gate = threading.Event()
    model.script(Call("wp_comments"), write("a.txt"), package, "Old.", Error(401), ["Ne", gate, "w."])
    ask(chat, "Build it")
    button(chat, "Approve").click()
    expect(chat.locator(".approval h2")).to_contain_text("notes.zip")
    button(chat, "Approve").click()
    button(chat, "Try again").click()
    expect(chat.get_by_role("alert")).to_contain_text("key")
    expect(chat.locator("#thread .reply")).to_have_text(["Old."])
    expect(chat.locator(".result")).to_have_count(3)

    button(chat, "Try again").click()
    expect(chat.locator("#live-text")).to_have_text("Ne")
    follower = second_tab(chat)
    expect(follower.locator("#thread .reply")).to_have_text(["Old."])
    gate.set()
    for page in (chat, follower):
        expect(page.locator("#thread .reply")).to_have_text(["New."])
        expect(page.get_by_role("alert")).to_have_count(0)
        assert page.locator(".result").evaluate_all("cards => cards.map(card => card.dataset.tool)") == [
            "file_write",
            "zip_package",
        ]
    with chat.expect_download() as download:
        chat.get_by_role("link", name="Download").click()
    assert download.value.suggested_filename == "notes.zip"


def test_a_stale_tab_retries_nothing_and_catches_up(model, chat, problems):
    model.script("One.", "Two.", "Three.", "Four.")
    ask(chat, "First")
    stale = second_tab(chat)
    ask(chat, "Second")
    problems.allow("status of 409")
    button(stale, "Try again").click()
    expect(stale.locator("#thread .reply")).to_have_text(["One.", "Two."])
    expect(stale.locator("#toasts")).to_contain_text("nothing was asked again")
    assert len(model.requests) == 2

    ask(stale, "Third")
    send(chat, "Fourth")
    expect(chat.locator("#thread .reply")).to_have_text(["One.", "Two.", "Three.", "Four."])


def test_a_message_sent_while_another_tab_is_answered_stays_in_the_box(model, chat, problems):
    gate = threading.Event()
    model.script("One.", ["Tw", gate, "o."])
    ask(chat, "First")
    stale = second_tab(chat)
    send(chat, "Second")
    expect(chat.locator("#live-text")).to_have_text("Tw")
    problems.allow("status of 409")
    send(stale, "Third")
    expect(stale.locator("#live-text")).to_have_text("Tw")
    gate.set()
    expect(stale.locator("#thread .reply")).to_have_text(["One.", "Two."])
    expect(stale.locator("#message")).to_have_value("Third")


def test_unsent_text_outlives_a_reload_and_another_page_but_sent_text_does_not(model, chat):
    gate = threading.Event()
    model.script(Call("wp_comments"), ["So far", gate])
    send(chat, "First")
    expect(chat.locator("#live-text")).to_have_text("So far")
    address, box = chat.url, chat.locator("#message")
    box.fill("Next\nquestion")
    chat.reload()
    expect(box).to_have_value("Next\nquestion")
    gate.set()
    chat.goto(f"{address}/cards/{chat.locator('.result').get_attribute('id').removeprefix('card-')}")
    chat.get_by_role("link", name="First").click()
    expect(box).to_have_value("Next\nquestion")
    chat.goto("/chat")
    expect(box).to_have_value("")
    chat.go_back()
    expect(box).to_have_value("Next\nquestion")
    chat.locator("#send").wait_for()
    ask(chat, "Next\nquestion")
    chat.reload()
    expect(box).to_have_value("")


def test_unsent_text_outlives_its_session_and_goes_to_nobody_else(app, chat, live_url, problems):
    problems.allow("status of 40[01]")
    chat.goto("/chat?site=demo-joomla")
    chat.locator(".suggestion").first.wait_for()
    chat.context.clear_cookies()
    send(chat, "Typed at length")
    chat.fill("[name=username]", "admin")
    chat.fill("[name=password]", PASSWORD)
    chat.press("[name=password]", "Enter")
    expect(chat.locator("#message")).to_have_value("Typed at length")
    expect(chat.get_by_label("Site", exact=True)).to_have_value("demo-joomla")

    chat.locator(".suggestion").first.wait_for()
    chat.context.add_cookies([{"name": COOKIE, "value": session_cookie(app, "admin"), "url": live_url}])
    with chat.expect_navigation():
        send(chat, "On an expired page")
    expect(chat.locator("#message")).to_have_value("On an expired page")

    chat.locator(".suggestion").first.wait_for()
    chat.context.clear_cookies()
    sign_in_at(chat, live_url, "editor", PASSWORD)
    chat.goto("/chat?site=demo-joomla")
    expect(chat.locator("#message")).to_have_value("")


def test_a_card_number_stays_in_the_box_and_nowhere_else(cast, model, chat, problems):
    problems.allow("status of 422")
    send(chat, CARD)
    expect(chat.locator("#toasts")).to_contain_text("card number")
    expect(chat.locator("#message")).to_have_value(CARD)
    chat.goto("/about")
    assert "zebraword" not in chat.evaluate("JSON.stringify([sessionStorage, localStorage])")
    assert b"zebraword" not in bytes_in(cast.home)
    assert not model.requests


def test_a_second_click_cannot_reach_the_next_approval(model, notes, chat):
    model.script(write("a.txt"), write("b.txt"))
    ask(chat, "Write both")
    expect(button(chat, "Approve")).to_be_enabled()
    # Clicks the next card's button at the very moment when it appears.
    chat.evaluate(
        """new MutationObserver(() => document.querySelector("[value=approve]")?.click())
             .observe(document.querySelector("#next"), { childList: true })"""
    )
    button(chat, "Approve").dblclick()
    expect(chat.locator(".approval h2")).to_have_text("Create notes/b.txt")
    expect(button(chat, "Approve")).to_be_enabled()
    assert [path.name for path in notes.iterdir()] == ["a.txt"]

    button(chat, "Deny").click()
    expect(chat.locator(".result").last).to_contain_text("notes/b.txt")


@pytest.mark.parametrize("stores", ["on", "off"])
def test_a_message_in_place_of_an_answer_leaves_a_card(cast, model, notes, chat, problems, stores):
    cast.set(store_messages=stores)
    model.script(write("a.txt"))
    ask(chat, "Write it")
    stale = second_tab(chat)
    ask(chat, "Never mind")
    expect(chat.locator("#thread > *")).to_contain_text(
        ["Write it", "Create notes/a.txt: a new message was sent instead", "Never mind", "OK"]
    )
    problems.allow("status of 409")
    button(stale, "Approve").click()
    expect(stale.locator("#toasts")).to_contain_text("dropped" if stores == "on" else "no longer waiting")
    assert not notes.exists()


def test_a_stale_deny_says_that_the_change_was_approved(model, notes, chat, problems):
    model.script(write("a.txt"), "Written.")
    ask(chat, "Write it")
    stale = second_tab(chat)
    button(chat, "Approve").click()
    expect(chat.locator("#thread .reply")).to_have_text("Written.")
    problems.allow("status of 409")
    button(stale, "Deny").click()
    expect(stale.locator("#thread .reply")).to_have_text("Written.")
    expect(stale.locator("#toasts")).to_contain_text("already approved")
    expect(stale.locator("#toasts")).not_to_contain_text("Nothing was changed")


def test_the_focus_is_kept_after_stop_rename_and_show_more(app, model, page_as):
    editor = visitor(app, "editor")
    for _ in range(31):
        post_turn(editor, "/chat/quick/wp_media/0")
    model.script(["So far", HANG])
    page = page_as("editor")
    page.goto("/chat")
    send(page, "Tell me")
    expect(page.locator("#live-text")).to_have_text("So far")
    button(page, "Stop").press("Enter")
    expect(page.locator("#message")).to_be_focused()

    button(page, "Show more").press("Enter")
    expect(page.locator("#conversations a").nth(30)).to_be_focused()

    button(page, "Rename").press("Enter")
    page.get_by_label("Title").fill("Told")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Told")
    expect(button(page, "Rename")).to_be_focused()


def test_copy_keeps_tables_list_numbers_and_links(model, chat):
    reply = (
        "| Item | Sold |\n|---|---|\n| Tea | 4,321 |\n\n3. [Shop](https://example.com/a)\n4. Of 8,765 & more"
    )
    model.script(Call("db_query", {"sql": "SELECT 4000 + 321 AS sold"}), reply)
    chat.context.grant_permissions(["clipboard-read"])
    ask(chat, "Sum up")
    button(chat, "Copy").click()
    read = "async type => (await (await navigator.clipboard.read())[0].getType(type)).text()"
    assert chat.evaluate(read, "text/plain") == f"{reply}\n\nNot found in site data: 8,765"
    html = chat.evaluate(read, "text/html")
    for kept in ("<td>4,321</td>", 'start="3"', 'href="https://example.com/a"', "not found in site data"):
        assert kept in html
    assert_accessible(chat)


def test_search_finds_words_deep_in_questions_and_replies(app, model, chat):
    model.script("Ask jo@example.com about the aardvark.")
    admin = visitor(app, "admin")
    post_turn(admin, message=f"{'Long ' * 30} zebra")
    post_turn(admin, message="Another zebra")
    for search, count in (("ZEB", 2), ("zebra aardv", 1), ("example@jo.com", 0), ("jo@example.com", 1)):
        chat.get_by_label("Search conversations").fill(search)
        expect(chat.locator("#conversations a")).to_have_count(count)


def test_a_role_is_offered_no_quick_answer_that_it_cannot_run(page_as):
    for role, count in (("editor", 1), ("contributor", 0)):
        page = page_as(role)
        page.goto("/chat")
        button(page, "Quick answers").click()
        button(page, "Show me the latest comments").wait_for()
        held = button(page, "Which comments are waiting for moderation?")
        expect(held).to_have_count(count)
        button(page, "Show me the latest comments").click()
        page.locator(".follow-up").first.wait_for()
        expect(held).to_have_count(count)


@pytest.mark.parametrize("site", ["demo-shop", "demo-joomla"])
@pytest.mark.parametrize("lacks", [(), ("phpclaw_read_unpublished", "phpclaw_read_personal_data")])
def test_every_quick_answer_on_offer_runs(core, site, lacks):
    caller = replace(CONSOLE, capabilities=CONSOLE.capabilities - set(lacks))
    toolbox = open_scope(caller, "web", site).toolbox()
    offered = quick_answers(toolbox.available(), caller)
    assert len(offered) > 10
    assert [each.prompt for each in offered if not toolbox.run(each.tool, each.arguments).success] == []


def test_with_no_model_a_typed_question_runs_its_quick_answer_or_is_offered_three(page_as):
    page = page_as("admin")
    page.goto("/chat?site=demo-shop")
    ask(page, "How much did we sell last month?")
    last_month = date.today().replace(day=1) - timedelta(days=1)
    expect(page.locator(".result-header")).to_contain_text(re.compile(f"Sales.*{last_month:%b}", re.S))

    ask(page, "Why are orders slow to ship?")
    page.reload()
    expect(page.get_by_role("link", name="Set up a model")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)
    expect(page.locator(".follow-up")).to_have_count(3)
    page.locator(".follow-up").first.click()
    expect(page.locator(".result")).to_have_count(2)


def test_a_tab_whose_conversation_was_deleted_keeps_its_text_and_is_no_dead_end(chat, problems):
    ask(chat, "First")
    stale = second_tab(chat)
    button(chat, "Delete").click()
    chat.locator("#confirm [value=yes]").click()
    expect(chat.locator("h1")).to_have_text("New conversation")

    problems.allow("status of 404")
    send(stale, "Second")
    expect(stale.locator("#toasts")).to_contain_text("no such conversation")
    expect(stale.locator("#message")).to_have_value("Second")
    button(stale, "Delete").click()
    stale.locator("#confirm [value=yes]").click()
    expect(stale.get_by_text("had already been deleted")).to_be_visible()
