import email
import email.policy
import io
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import date
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from PIL import Image

from phpclaw_admin.caller import CONSOLE
from phpclaw_admin.calls.scope import open_scope
from phpclaw_admin.errors import InvalidError, RefusedError
from phpclaw_admin.reports import digest
from phpclaw_admin.reports.cells import Source
from phpclaw_admin.reports.digest import Digest, SiteDigest, app_with_words, build_digest
from phpclaw_admin.reports.digest_formats import as_email, as_html, as_markdown, csv_files
from phpclaw_admin.reports.digest_letterhead import Letterhead, redrawn, save_letterhead
from phpclaw_admin.reports.digest_sections import Period, Section
from phpclaw_admin.reports.tables import Row, Table
from phpclaw_admin.store.audit import AuditFilter, audit_page
from phpclaw_admin.store.usage_scope import UsageScope
from phpclaw_admin.tools.results import PLAIN
from tests.support.saved_reports import add_shop, csv_rows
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


def digest_of(caller, site, kind="weekly", last=None):
    return build_digest(open_scope(caller, "cli", site), kind, last)


def rendered(found):
    return Document(MarkdownIt().enable(["table", "strikethrough"]).render(as_markdown(found)))


def figures(found):
    return {label: cells for label, *cells in rendered(found).rows}


def test_a_shops_week_is_what_woocommerce_shows(core, shared_site):
    shop = shared_site("shop-hpos")
    core.add_site(shop.spec)
    found = digest_of(CONSOLE, "shop-hpos", last=date(2026, 12, 20))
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
    shown = figures(digest_of(CONSOLE, "joomla-mysql", last=date(2025, 9, 28)))
    assert shown["Articles created and published"][:2] == expected


def test_each_currency_is_compared_with_itself(core, tmp_path):
    earlier = NOON.replace(day=8)
    orders = [order_of(30), order_of(20), order_of(1000), order_of(40, earlier)]
    core.add_site(shop_with(f"sqlite:///{tmp_path}/shop.db", orders, hpos=True, analytics=True))
    with closing(sqlite3.connect(tmp_path / "shop.db")) as shop, shop:
        shop.execute("UPDATE wp_wc_orders SET currency = 'SEK' WHERE id = 3")
    rows = rendered(digest_of(CONSOLE, "shop", last=NOON.date())).rows
    net = {rows[place - 1][0]: row[1:] for place, row in enumerate(rows) if row[0] == "Net sales"}
    assert net == {
        "In GBP": ["£50.00", "£40.00", "+£10.00", "+25%"],
        "In SEK": ["SEK1,000.00", "SEK0.00", "+SEK1,000.00", "—"],
    }


def test_it_holds_only_what_the_role_and_the_deny_list_allow(core):
    def sections(caller):
        return {
            site.name: [part.title for part in site.sections if part.title != "Changes"]
            for site in digest_of(caller, "*").sites
        }

    assert sections(CONSOLE)["demo-shop"] == ["Sales", "Content", "Health"]
    assert sections(core.caller("manager")) == {"demo-shop": ["Sales", "Content"]}
    core.set("demo-shop", tool_deny="wc_report")
    assert sections(core.caller("manager")) == {"demo-shop": ["Content"]}
    assert audit_page(UsageScope(core.caller("manager")), AuditFilter("wc_report", "cli")).lines
    with pytest.raises(RefusedError):
        digest_of(core.caller("manager"), "demo-blog")


def test_a_site_that_does_not_answer_is_unknown_and_not_zero(core, stopped_site):
    core.add_site(stopped_site)
    found = digest_of(replace(CONSOLE, sites=frozenset({"stopped", "demo-blog"})), "*")
    assert not found.complete
    assert [(site.name, site.complete) for site in found.sites] == [("demo-blog", True), ("stopped", False)]
    assert figures(found)["stopped"] == ["Did not answer."]
    assert "hunter2" not in as_markdown(found) and found.sites[1].cause not in as_html(found)
    [row] = (row for row in csv_rows(next(iter(csv_files(found).values()))) if row["site"] == "stopped")
    assert (row["value"], row["note"]) == ("", "This site did not answer, so its figures are unknown.")


def test_a_hanging_site_is_given_up_on(core, hanging_site, monkeypatch):
    monkeypatch.setattr(digest, "DEADLINE_SECONDS", 0.2)
    core.add_site(hanging_site)
    assert "its figures are unknown.\n\nNo answer within 0.2 seconds." in as_markdown(
        digest_of(CONSOLE, "hanging")
    )


def test_a_sites_text_stays_text(core, altered_blog):
    title = HOSTILE.replace("&amp;", "&")
    altered_blog(
        "UPDATE #_options SET option_value = ? WHERE option_name = 'blogname'", f"{title}\n# x\x1b[2J"
    )
    core.add_site(altered_blog("UPDATE #_posts SET post_title = ?, post_date = '2026-05-05 10:00:00'", title))
    found = digest_of(CONSOLE, "demo-blog", last=date(2026, 5, 5))
    for document in (rendered(found), Document(as_html(found))):
        assert [title, "May 5, 2026, 10:00"] in document.rows
        assert document.tags <= STRUCTURE | {"html", "head", "meta", "title", "body", "div", "span"}
    assert "\x1b" not in as_markdown(found) + as_html(found)


@given(st.text("ab_*`[]()<>|&#;~\\!$-:1. é", min_size=1).map(str.split).map(" ".join))
def test_any_cell_reads_back_from_markdown(text):
    section = Section("Content", "", [Table("", [Row({"title": text, "date": HOSTILE}, Source(PLAIN))])])
    document = rendered(
        Digest(
            "weekly", [SiteDigest("blog", text, "", Period.holding("weekly", date(2026, 1, 7)), [section])]
        )
    )
    assert document.rows[1] == [text or "—", HOSTILE]
    assert document.tags <= STRUCTURE


def test_the_mail_has_both_forms_a_logo_and_csv_and_only_the_headers_meant(core, tmp_path):
    add_shop(core, tmp_path, "shop", "=cmd|A1 =?utf-8?q?=0D=0ABcc:_x@example.com?=\r\nBcc: y@example.com")
    app_with_words()
    save_letterhead(Letterhead("<b>North</b> & Co", redrawn(picture("PNG", (900, 300)))))
    found = digest_of(CONSOLE, "shop", "monthly", date(2025, 3, 1))
    text = as_email(found, " a@example.com, b@example.com")
    mail = email.message_from_string(text, policy=email.policy.default)
    assert text.isascii()
    assert (mail["To"], mail["Bcc"]) == ("a@example.com, b@example.com", None)
    assert mail["Subject"].startswith("Monthly report: =cmd|A1") and mail["Subject"].endswith(", March 2025")
    assert "\n" not in mail["Subject"]
    assert "Net sales were £133.00, up 232.5% on February 2025." in mail.get_body(["plain"]).get_content()
    page = mail.get_body(["html"]).get_content()
    assert "&lt;b&gt;North&lt;/b&gt; &amp; Co" in page and 'src="cid:logo.png" alt="" width="168"' in page
    assert [part["Content-ID"] for part in mail.walk() if part.get_content_maintype() == "image"] == [
        "<logo.png>"
    ]
    files = {part.get_filename(): csv_rows(part.get_payload(decode=True)) for part in mail.iter_attachments()}
    net = files["2025-03-figures.csv"][0]
    assert (net["figure"], net["currency"], float(net["value"]), float(net["before"])) == (
        "Net sales",
        "GBP",
        133,
        40,
    )
    days = files["2025-03-sales-by-day.csv"]
    assert len(days) == 31 and sum(float(day["net_revenue"]) for day in days) == 133
    for wrong in ("", "nobody", "a@", "a@example.com\nBcc: b@example.com", "a@example.com,"):
        with pytest.raises(InvalidError, match="not an email address"):
            as_email(found, wrong)


def test_three_months_add_up_to_woocommerces_quarter(core, shared_site):
    shop = shared_site("shop-hpos")
    core.add_site(shop.spec)
    quarter = shop.truth["analytics_revenue_periods"]["q3_2026"]
    august, september = (
        figures(digest_of(CONSOLE, "shop-hpos", "monthly", date(2026, month, 1))) for month in (8, 9)
    )
    for label, key in (("Net sales", "net_revenue"), ("Orders", "orders_count")):
        assert september[label][1] == august[label][0]
        months = (*august[label][:2], september[label][0])
        assert sum(float(text.strip("$").replace(",", "")) for text in months) == pytest.approx(quarter[key])


@pytest.mark.parametrize(
    ("kind", "day", "name", "before"),
    [
        ("monthly", "2024-03-31", "February 2024", "January 2024"),
        ("monthly", "2025-01-01", "December 2024", "November 2024"),
        ("monthly", "2025-04-01", "March 2025", "February 2025"),
        ("weekly", "2025-01-06", "30 December 2024 to 5 January 2025", "23 to 29 December 2024"),
        ("weekly", "2025-03-03", "24 February to 2 March 2025", "17 to 23 February 2025"),
    ],
)
def test_a_period_is_the_last_that_is_over(kind, day, name, before):
    period = Period.before_day(kind, date.fromisoformat(day))
    assert (period.name, period.before.name) == (name, before)


def test_days_that_a_site_cannot_know_of_are_not_zero(core, tmp_path):
    spec = shop_with(f"sqlite:///{tmp_path}/shop.db", [order_of(30)], hpos=True, analytics=True)
    core.add_site(replace(spec, snapshot_at="2025-02-10T12:00:00+00:00"))
    for found in (
        digest_of(CONSOLE, "shop", "monthly", date(2025, 3, 1)),
        digest_of(CONSOLE, "demo-shop", last=date(8000, 1, 1)),
    ):
        assert [section.title for section in found.sites[0].sections] == ["Health"]
        assert "Nothing is known of the days after" in as_html(found)


def picture(kind, size, **options):
    Image.new("RGB", size, "teal").save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "GIF", "WEBP"])
def test_only_the_pixels_of_a_logo_are_kept(kind):
    logo = redrawn(picture(kind, (1800, 300), comment=b"private") + b"<script>alert(1)</script>")
    assert b"script" not in logo and b"private" not in logo
    with Image.open(io.BytesIO(logo)) as kept:
        assert (kept.format, kept.size) == ("PNG", (600, 100))


def test_a_logo_that_is_no_small_picture_is_refused():
    svg = b'<svg xmlns="http://www.w3.org/2000/svg" onload="alert(1)"/>'
    for wrong in (b"", svg, picture("PNG", (300, 300))[:200], picture("TIFF", (9, 9))):
        with pytest.raises(InvalidError, match="not a whole PNG"):
            redrawn(wrong)
    Image.new("1", (5000, 5000)).save(huge := io.BytesIO(), "PNG")
    for large in (huge.getvalue(), bytes(4_000_001)):
        with pytest.raises(InvalidError, match="at most"):
            redrawn(large)
