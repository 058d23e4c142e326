"""The pages say only what is so, lose nothing that was typed, and can be read on a phone."""

import re
from dataclasses import replace
from datetime import timedelta

import pytest
from sqlalchemy import update

from phpclaw_admin.caller import CONSOLE
from phpclaw_admin.calls.scope import open_scope
from phpclaw_admin.store.columns import utc_now
from phpclaw_admin.store.database import db
from phpclaw_admin.store.models import AuditRecord
from phpclaw_admin.store.prices import read_amounts, save_price
from phpclaw_admin.store.sites import delete_site, get_site
from phpclaw_admin.store.usage import add_usage
from phpclaw_admin.store.users import delete_user, find_user
from phpclaw_admin.watch.readings import read_site
from tests.insight.test_pages import ask
from tests.support.browser import assert_accessible
from tests.support.model_server import Call, Error, ModelServer, Tokens

expect = pytest.importorskip("playwright.sync_api").expect

PHONE = {"width": 390, "height": 800}


def run(cast, caller, site, tool="wp_query", **arguments):
    with cast.app.app_context():
        assert open_scope(caller, "api", site).run_tool(tool, arguments).success


def assert_on_screen(locator):
    box = locator.bounding_box()
    assert 0 <= box["x"] < box["x"] + box["width"] <= PHONE["width"]


def test_health_keeps_a_found_problem_until_the_provider_answers(cast, model_server, page_as):
    cast.set(**model_server.settings)
    model_server.script(Error(401), "Three.")
    page = page_as("admin")
    page.goto("/health")
    provider = page.locator("#providers li")
    expect(provider).to_contain_text("Not tested")
    page.get_by_role("button", name="Test Connection").dblclick()
    expect(provider).to_contain_text(re.compile(r"failed at [\d-]+ [\d:]+ UTC"))
    with page.expect_navigation():
        page.get_by_role("link", name="Check again").click()
    expect(provider).to_have_attribute("data-status", "problem")
    ask(cast, "editor", "demo-blog")
    page.reload()
    expect(provider).to_have_attribute("data-status", "ok")


def test_the_dashboard_gives_a_results_age_and_books_nothing(cast, stopped_site, page_as, monkeypatch):
    page = page_as("admin", viewport=PHONE)
    page.clock.install()
    status = page.locator("[data-site=demo-blog] .site-state")
    with cast.app.app_context():
        read_site(get_site("demo-blog").id, utc_now() - timedelta(minutes=3))
    cast.add_site(stopped_site)
    page.goto("/")
    expect(page.locator("[data-site=stopped]")).to_contain_text("Unreachable")
    expect(page.locator("#checking")).to_be_empty()
    expect(status).to_contain_text(re.compile(r"\d minutes ago"))
    assert_on_screen(page.locator("[data-site=stopped] .site-findings bdi"))
    page.clock.fast_forward("02:00:00")
    expect(status).to_contain_text("2 hours ago")
    page.get_by_role("button", name="Check again").click()
    expect(status).to_contain_text("just now")
    expect(page.locator("#checking")).to_be_empty()
    page.goto("/analytics")
    expect(page.locator("#total-calls .tile-value")).to_have_text("0")


def test_after_a_fallback_each_model_has_its_own_tokens(cast, model_server, page_as, monkeypatch):
    providers = cast.app.extensions["phpclaw"].registry.providers
    with ModelServer() as spare:
        build = lambda config: providers["custom"].build(replace(config, base_url=spare.url))  # noqa: E731
        monkeypatch.setitem(providers, "ollama", replace(providers["ollama"], build=build))
        cast.set(**model_server.settings, fallback_provider="ollama", fallback_model="free")
        model_server.script([Call("wp_query"), Tokens(1_000_000, 0)], Error(503), Error(400))
        spare.script(["Three.", Tokens(40, 2)])
        assert [ask(cast, "editor", "demo-blog").status_code == 200 for _ in range(2)] == [True, False]
    with cast.app.app_context():
        save_price("scripted", "3", "15")
        save_price("free", "0", "0")
    page = page_as("admin", viewport=PHONE)
    page.goto("/analytics")
    assert_on_screen(page.locator("#by-model td").last)
    for model, cells in {"scripted": ["0", "1,000,000", "$3.00"], "free": ["1", "42", "$0.00"]}.items():
        shown = page.locator("#by-model tr", has_text=model).locator("td").all_inner_texts()
        assert [text.strip() for text in shown[:3]] == cells
    page.goto("/health")
    expect(page.locator("#providers li", has_text="Fallback")).to_have_attribute("data-status", "ok")


def test_price_rows_are_saved_one_by_one(cast, page_as):
    with cast.app.app_context():
        for model in ("one", "two"):
            add_usage(CONSOLE, "demo-blog", "p", model, input_tokens=1)
        db.session.commit()
    page = page_as("admin")
    page.goto("/analytics/prices")
    one, two, new = (page.get_by_role("form", name=name) for name in ("one", "two", "Another model"))

    def fill(row, **typed):
        for name, text in typed.items():
            row.locator(f"[name={name}]").fill(text)

    def stored():
        with cast.app.app_context():
            return {model: " ".join(amounts.values()).strip() for model, amounts in read_amounts().items()}

    fill(two, input="5", output="6")
    fill(new, model="three", input="7", output="8")
    one.get_by_role("button").click()
    expect(one.get_by_role("alert")).to_contain_text("Give both")
    fill(one, input="1", output="2", cached_input="3", cache_write="4")
    one.get_by_role("button").dblclick()
    expect(page.get_by_text("The price of one is saved.")).to_be_visible()
    new.get_by_role("button").click()
    expect(page.get_by_role("form", name="three").get_by_label("Output")).to_have_value("8")
    expect(new.get_by_label("Output")).to_have_value("")
    with cast.app.app_context():
        save_price("two", "9", "9")
    two.get_by_role("button").click()
    expect(two.get_by_role("alert")).to_contain_text("two now has the prices 9 / 9")
    assert stored() == {"one": "1 2 3 4", "two": "9 9", "three": "7 8"}
    two.get_by_role("button").click()
    expect(page.get_by_text("The price of two is saved.")).to_be_visible()
    fill(page.get_by_role("form", name="three"), input="", output="")
    page.keyboard.press("Enter")
    expect(page.get_by_text("The price of three is removed.")).to_be_visible()
    assert stored() == {"one": "1 2 3 4", "two": "5 6"}


def test_the_audit_log_can_be_filtered_by_all_that_it_holds(cast, page_as):
    admin = cast.caller("admin")
    run(cast, cast.caller("editor"), "demo-blog")
    with cast.app.app_context():
        db.session.execute(update(AuditRecord).values(personal=None))
        editor_id = find_user("editor").id
        delete_user(find_user("editor"))
        shop_user = replace(admin, id=f"site:{get_site('demo-shop').id}:3", name="ada")
    run(cast, shop_user, "demo-shop", "wc_get_customer", top=2)
    run(cast, admin, "demo-joomla", "joomla_categories")
    run(cast, admin, "*", "wp_menus")
    with cast.app.app_context():
        removed = f"demo-joomla (removed {get_site('demo-joomla').id})"
        delete_site(get_site("demo-joomla"))
    page = page_as("admin", viewport=PHONE)
    for field, choice, tools in (
        ("User", f"editor (removed {editor_id})", ["wp_query"]),
        ("User", "ada (of demo-shop)", ["wc_get_customer"]),
        ("Site", removed, ["joomla_categories"]),
        ("Site", "Asked of all sites", ["wp_menus"] * 2),
        ("Personal data", "Returned", ["wc_get_customer"]),
    ):
        page.goto("/audit")
        page.get_by_label(field, exact=True).select_option(label=choice)
        expect(page.locator(".audit tbody th > bdi")).to_have_text(tools)
    for cell in page.locator(".audit tbody :is(th, [data-label])").all():
        assert_on_screen(cell)
    assert_accessible(page)
    page.get_by_role("link", name="Show those calls").click()
    expect(page.locator(".audit tbody th > bdi")).to_have_text(["wp_query"])


def test_deleting_a_conversation_takes_its_names_out_of_the_audit_log(cast, model_server, page_as):
    cast.set(**model_server.settings)
    model_server.script(Call("wp_query", {"search": "Ada Byron"}), "None.")
    conversation = ask(cast, "admin", "demo-blog").json["conversation_id"]
    page = page_as("admin")
    page.goto("/audit")
    expect(page.locator(".audit samp")).to_contain_text("Ada Byron")
    cast.app.test_client().delete(f"/api/v1/conversations/{conversation}", headers=cast.bearer("admin"))
    page.reload()
    expect(page.locator(".audit samp")).to_have_text('{"search": "[removed]"}')


def test_a_role_is_offered_only_what_it_can_use(page_as, problems):
    for username, count in (("editor", 1), ("contributor", 0)):
        page = page_as(username)
        page.goto("/guide?site=demo-blog")
        expect(page.locator("#tool-wp_comments")).to_be_visible()
        expect(page.get_by_text("waiting for moderation")).to_have_count(count)
    problems.allow("status of 403")
    page = page_as("subscriber")
    assert page.goto("/about").status == 403
    expect(page.get_by_role("link", name="About")).to_have_count(0)
