import html
import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from phpclaw_admin.demo.break_in import break_in
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.store.site_history import claim_check
from phpclaw_admin.web import advice, site_list
from tests.support.browser import assert_accessible, assert_fits_a_phone
from tests.support.sessions import visitor

MARKUP = "<img src=x onerror=alert(1)>"


def listed(client, path="/"):
    return re.findall(r'<li class="(\w+)" id="site-([\w-]+)"', client.get(path).text)


def anchors(page):
    return re.findall(r'<article class="finding \w+" id="([\w-]+)"', page)


def test_the_dashboard_asks_no_site_and_puts_the_worst_first(cast, blog, shop, paper, monkeypatch):
    break_in(shop.spec)
    paper.file.unlink()
    shop.read(), paper.read()
    monkeypatch.setattr(SiteReader, "_connect", lambda *_: pytest.fail("a site was asked"))
    admin = visitor(cast.app, "admin")
    assert listed(admin) == [("down", "demo-joomla"), ("problem", "demo-shop"), ("unchecked", "demo-blog")]
    links = re.findall(r'href="/overview/demo-shop#([\w-]+)"', admin.get("/").text)
    page = admin.get("/overview/demo-shop").text
    assert len(links) == 6
    assert all(f'id="{anchor}"' in page for anchor in links)
    assert listed(admin, "/?status=problem") == listed(admin, "/?search=SHOP") == [("problem", "demo-shop")]
    monkeypatch.setattr(site_list, "PAGE_SITES", 2)
    assert listed(admin, "/?page=2") == listed(admin, "/?page=99&status=x") == [("unchecked", "demo-blog")]


def test_each_role_sees_its_part_and_a_deny_or_a_hidden_place_counts_at_once(cast, blog, shop):
    break_in(shop.spec)
    shop.read(), blog.read()
    admin, manager, editor = (visitor(cast.app, name) for name in ("admin", "manager", "editor"))
    assert listed(manager) == [("warning", "demo-shop")]
    page = manager.get("/overview/demo-shop").text
    assert anchors(page)[:2] == ["out_of_stock", "low_stock"]
    assert "Net sales" in page
    assert not any(word in page + manager.get("/").text for word in ("stats-cdn", "Postbox", "6.8.3"))
    assert ("up", "demo-blog") in listed(editor)
    assert anchors(editor.get("/overview/demo-blog").text) == []
    assert [
        "Draft" in visitor(cast.app, who).get("/overview/demo-blog").text for who in ("editor", "contributor")
    ] == [True, False]
    for path in ("demo-shop", "absent", "demo-shop/changes", "demo-shop/check"):
        assert editor.get(f"/overview/{path}").status_code == 403
    assert (
        manager.post("/overview/demo-shop/ask", data={"about": "security"}).location == "/overview/demo-shop"
    )
    cast.set("demo-shop", tool_deny="site_health, wc_report")
    assert ("warning", "demo-shop") in listed(admin)
    assert not any(word in admin.get("/overview/demo-shop").text for word in ("stats-cdn", "Net sales"))
    cast.add_site(replace(shop.spec, hidden=("posts.post_title",)))
    assert ("unchecked", "demo-shop") in listed(admin)
    assert "Cold Brew" not in admin.get("/overview/demo-shop").text


def test_a_site_that_is_down_keeps_its_last_findings_and_says_so(cast, blog):
    blog.read()
    blog.file.unlink()
    since = blog.read().failing_since
    reading = blog.read()
    assert (reading.is_unreachable, reading.findings, reading.failing_since) == (True, (), since)
    page = visitor(cast.app, "admin").get("/overview/demo-blog").text
    assert all(words in page for words in ("No answer since", "from its last answer", "Postbox Forms"))


def test_a_sites_text_stays_text_and_a_changed_address_is_no_link(cast, blog):
    blog.read()
    break_in(blog.spec)
    blog.sql("UPDATE #_users SET user_login = ? || ID", MARKUP)
    blog.sql("UPDATE #_posts SET post_title = ?", MARKUP)
    blog.option("blogname", MARKUP)
    admin = visitor(cast.app, "admin")
    for address in ("javascript:alert(1)//", "https://evil.example"):
        blog.option("home", address), blog.option("siteurl", address)
        blog.read()
        for path in ("/", "/overview/demo-blog", "/overview/demo-blog/changes"):
            page = admin.get(path).text
            assert (MARKUP in page, html.escape(MARKUP) in page, f'href="{address}' in page) == (
                False,
                True,
                False,
            )


def test_a_sign_marked_as_expected_stops_counting_until_it_has_gone(cast, blog):
    blog.option("blog_public", "0")
    blog.read()
    admin = visitor(cast.app, "admin")

    def is_open():
        return any(name.startswith("security") for name in anchors(admin.get("/overview/demo-blog").text))

    [sign] = [name for name in anchors(admin.get("/overview/demo-blog").text) if name.startswith("security")]
    marking = {"finding": sign, "expected": "1"}
    assert visitor(cast.app, "editor").post("/overview/demo-blog/expected", data=marking).status_code == 403
    for _ in range(2):
        admin.post("/overview/demo-blog/expected", data=marking)
        blog.read()
    assert (is_open(), "not to index" in admin.get("/").text) == (False, False)
    assert "marked as expected" in blog.call("site_health", check="security")["data"]["checks"][0]["summary"]
    admin.post("/overview/demo-blog/expected", data={"finding": sign})
    assert is_open()
    admin.post("/overview/demo-blog/expected", data=marking)
    blog.option("blog_public", "1")
    blog.read()
    assert "has gone" in admin.post("/overview/demo-blog/expected", data=marking, follow_redirects=True).text
    blog.option("blog_public", "0")
    blog.read()
    assert is_open()


def test_every_finding_has_advice_and_can_be_asked_about(cast, shop):
    shop.sql("UPDATE #_wc_orders SET status = 'wc-failed' WHERE id % 2 AND type = 'shop_order'")
    shop.sql("UPDATE #_wc_orders SET status = 'wc-processing' WHERE status = 'wc-completed'")
    break_in(shop.spec)
    found = [one for one in shop.read().findings if one.status in ("problem", "warning")]
    assert {"failed_orders", "waiting_orders", "security", "cron"} <= {one.check for one in found}
    admin = visitor(cast.app, "admin")
    for one in {one.check: one for one in found}.values():
        chat = admin.post("/overview/demo-shop/ask", data={"about": one.check}, follow_redirects=True)
        assert chat.request.path.startswith("/chat/")
        assert html.escape(one.items[0].name.removeprefix("Order ")) in chat.text, one.check
    assert all(map(advice.advice_for, found))


def test_with_store_messages_off_the_page_reads_the_site_itself(cast, blog):
    cast.set("demo-blog", store_messages="off")
    break_in(blog.spec)
    assert "stats-cdn.example is in 7 posts" in visitor(cast.app, "admin").get("/overview/demo-blog").text


@pytest.mark.parametrize(
    ("statement", "shown"),
    [
        ("UPDATE #_wc_orders SET currency = 'EUR' WHERE id % 3 = 0", "€"),
        (
            "DELETE FROM #_wc_orders; DELETE FROM #_wc_order_stats; DELETE FROM #_wc_order_product_lookup",
            "£0.00",
        ),
        ("DROP TABLE #_wc_orders; DROP TABLE #_wc_order_stats", "unknown, not zero"),
    ],
)
def test_sales_in_two_currencies_none_at_all_and_unreadable(cast, shop, statement, shown):
    for part in statement.split(";"):
        shop.sql(part)
    shop.read()
    manager = visitor(cast.app, "manager")
    assert shown in manager.get("/overview/demo-shop").text
    assert ("Net sales" in manager.get("/").text) == (shown == "£0.00")


def test_a_second_click_starts_no_second_check(cast, blog):
    with cast.app.app_context():
        assert [claim_check(blog.id, 60), claim_check(blog.id, 60), claim_check(999, 60)] == [
            True,
            False,
            False,
        ]


def test_from_the_dashboard_to_a_finding_and_into_a_chat(cast, shop, page_as):
    page = page_as("admin")
    page.goto("/")
    expect(page.locator("[data-site=demo-shop]")).to_contain_text("Net sales")
    expect(page.locator("#checking")).to_be_empty()
    break_in(shop.spec)
    page.get_by_role("button", name="Check again").click()
    expect(page.locator("[data-site]").first).to_contain_text("Registration is open to anyone")
    expect(page.locator("#checking")).to_be_empty()
    assert_accessible(page)
    page.get_by_role("link", name="A script from stats-cdn.example").click()
    finding = page.locator(".finding:target")
    expect(finding.locator("li:visible")).to_have_count(5)
    finding.get_by_text("2 more rows").click()
    expect(finding.locator("li:visible")).to_have_count(7)
    assert_accessible(page)
    assert_fits_a_phone(page)
    shop.option("blogname", "Renamed")
    page.get_by_role("button", name="Check now").click()
    expect(page.locator("#changes")).to_contain_text("to Renamed.")
    page.locator(".finding").first.get_by_role("button", name="Ask about this").click()
    expect(page).to_have_url(re.compile("/chat/"))
    expect(page.locator("main")).to_contain_text("stats-cdn.example")
