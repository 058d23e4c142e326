import email
import email.policy
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import date
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from phpclaw_admin.caller import CONSOLE
from phpclaw_admin.errors import InvalidError, RefusedError
from phpclaw_admin.reports import digest
from phpclaw_admin.reports.cells import Source
from phpclaw_admin.reports.digest import Digest, SiteDigest, build_digest
from phpclaw_admin.reports.digest_formats import as_email, as_html, as_markdown
from phpclaw_admin.reports.digest_sections import Section, Week
from phpclaw_admin.reports.tables import Row, Table
from phpclaw_admin.store.audit import AuditFilter, audit_page
from phpclaw_admin.store.usage_scope import UsageScope
from phpclaw_admin.tools.results import PLAIN
from tests.support.shops import NOON, order_of, shop_with

HOSTILE = '<img src=x onerror="alert(1)"> [a](https://example.com) | **b** _c_ `d` ~~e~~ &amp; \\'
STRUCTURE = {"h1", "h2", "h3", "p", "table", "thead", "tbody", "tr", "th", "td"}


class Document(HTMLParser):
    """The tags and the table rows of some HTML."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.rows, self._in_cell = set(), [], False
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self._in_cell = tag in ("td", "th")
        if tag == "tr":
            self.rows.append([])
        elif self._in_cell:
            self.rows[-1].append("")

    def handle_endtag(self, tag):
        self._in_cell = False

    def handle_data(self, text):
        if self._in_cell:
            self.rows[-1][-1] += text


def rendered(found):
    return Document(MarkdownIt().enable(["table", "strikethrough"]).render(as_markdown(found)))


def figures(found):
    return {label: cells for label, *cells in rendered(found).rows}


def test_a_shops_week_is_what_woocommerce_shows(core, shared_site):
    shop = shared_site("shop-hpos")
    core.add_site(shop.spec)
    found = build_digest(CONSOLE, "shop-hpos", ending=date(2026, 12, 20))
    week, shown = shop.truth["analytics_revenue_periods"]["last_7_days"], figures(found)
    assert week["before"].startswith("2026-12-20")
    assert shown["Net sales"][0] == f"${week['net_revenue']:,.2f}"
    assert shown["Total sales"][0] == f"${week['total_sales']:,.2f}"
    assert shown["Orders"][0] == str(week["orders_count"])
    posts = [post for post in shop.truth["latest_posts"] if "2026-12-07" <= post["date"] < "2026-12-14"]
    assert shown["Posts published"] == ["0", str(len(posts)), f"-{len(posts)}", "-100%"]
    assert found.sites[0].title == "Fernhollow Tea & Goods 🍵"
    assert found.complete
    everything = as_markdown(found) + as_html(found)
    assert not [secret for secret in shop.truth["secrets"] if secret["value"] in everything]


def test_a_joomla_week_is_in_the_sites_zone(core, shared_site):
    site = shared_site("joomla-mysql")
    core.add_site(site.spec)
    days = [article["created_site_time"][:10] for article in site.truth["articles"] if article["state"] == 1]
    weeks = (("2025-09-22", "2025-09-28"), ("2025-09-15", "2025-09-21"))
    expected = [str(sum(first <= day <= last for day in days)) for first, last in weeks]
    assert expected[0] != "0"
    shown = figures(build_digest(CONSOLE, "joomla-mysql", ending=date(2025, 9, 28)))
    assert shown["Articles created and published"][:2] == expected


def test_each_currency_is_compared_with_itself(core, tmp_path):
    earlier = NOON.replace(day=8)
    orders = [order_of(30), order_of(20), order_of(1000), order_of(40, earlier)]
    core.add_site(shop_with(f"sqlite:///{tmp_path}/shop.db", orders, hpos=True, analytics=True))
    with closing(sqlite3.connect(tmp_path / "shop.db")) as shop, shop:
        shop.execute("UPDATE wp_wc_orders SET currency = 'SEK' WHERE id = 3")
    rows = rendered(build_digest(CONSOLE, "shop", ending=NOON.date())).rows
    net = {rows[place - 1][0]: row[1:] for place, row in enumerate(rows) if row[0] == "Net sales"}
    assert net == {
        "In GBP": ["£50.00", "£40.00", "+£10.00", "+25%"],
        "In SEK": ["SEK1,000.00", "SEK0.00", "+SEK1,000.00", "—"],
    }


def test_it_holds_only_what_the_role_and_the_deny_list_allow(core):
    def sections(caller):
        return {site.name: [part.title for part in site.sections] for site in build_digest(caller, "*").sites}

    assert sections(CONSOLE)["demo-shop"] == ["Sales", "Content", "Health"]
    assert sections(core.caller("manager")) == {"demo-shop": ["Sales", "Content"]}
    core.set("demo-shop", tool_deny="wc_report")
    assert sections(core.caller("manager")) == {"demo-shop": ["Content"]}
    assert audit_page(UsageScope(core.caller("manager")), AuditFilter("wc_report", "cli")).lines
    with pytest.raises(RefusedError):
        build_digest(core.caller("manager"), "demo-blog")


def test_a_site_that_does_not_answer_is_unknown_and_not_zero(core, stopped_site):
    core.add_site(stopped_site)
    found = build_digest(replace(CONSOLE, sites=frozenset({"stopped", "demo-blog"})), "*")
    assert not found.complete
    assert [(site.name, site.complete) for site in found.sites] == [("demo-blog", True), ("stopped", False)]
    assert figures(found)["stopped"] == ["Did not answer."]
    assert "hunter2" not in as_markdown(found)


def test_a_hanging_site_is_given_up_on(core, hanging_site, monkeypatch):
    monkeypatch.setattr(digest, "DEADLINE_SECONDS", 0.2)
    core.add_site(hanging_site)
    assert "its week is unknown. No answer within 0.2 seconds." in as_markdown(
        build_digest(CONSOLE, "hanging")
    )


def test_a_sites_text_stays_text(core, altered_blog):
    title = HOSTILE.replace("&amp;", "&")
    altered_blog(
        "UPDATE #_options SET option_value = ? WHERE option_name = 'blogname'", f"{title}\n# x\x1b[2J"
    )
    core.add_site(altered_blog("UPDATE #_posts SET post_title = ?, post_date = '2026-05-05 10:00:00'", title))
    found = build_digest(CONSOLE, "demo-blog", ending=date(2026, 5, 5))
    for document in (rendered(found), Document(as_html(found))):
        assert [title, "May 5, 2026, 10:00"] in document.rows
        assert document.tags <= STRUCTURE | {"html", "head", "meta", "title", "body", "div"}
    assert "\x1b" not in as_markdown(found) + as_html(found)


@given(st.text("ab_*`[]()<>|&#;~\\!$-:1. é", min_size=1).map(str.split).map(" ".join))
def test_any_cell_reads_back_from_markdown(text):
    section = Section("Content", [Table("", [Row({"title": text, "date": HOSTILE}, Source(PLAIN))])])
    document = rendered(Digest([SiteDigest("blog", text, Week(date(2026, 1, 7)), [section])]))
    assert document.rows[1] == [text or "—", HOSTILE]
    assert document.tags <= STRUCTURE


def test_the_mail_has_both_forms_and_only_the_headers_meant(core):
    found = build_digest(CONSOLE, "demo-shop", ending=date(2026, 3, 1))
    text = as_email(found, " a@example.com, b@example.com")
    mail = email.message_from_string(text, policy=email.policy.default)
    assert text.isascii()
    assert mail["To"] == "a@example.com, b@example.com"
    assert mail["Subject"] == "Weekly digest of demo-shop, to 1 March 2026"
    assert [part.get_content() for part in mail.iter_parts()] == [as_markdown(found), as_html(found)]
    for wrong in ("", "nobody", "a@", "a@example.com\nBcc: b@example.com", "a@example.com,"):
        with pytest.raises(InvalidError, match="not an email address"):
            as_email(found, wrong)
