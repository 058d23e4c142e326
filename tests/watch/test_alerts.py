import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import pytest
from sqlalchemy import select

from phpclaw_admin.demo.break_in import break_in
from phpclaw_admin.errors import InvalidError
from phpclaw_admin.store import sites, users
from phpclaw_admin.store.database import db
from phpclaw_admin.store.models import AuditRecord
from phpclaw_admin.store.watch_models import Alert, AlertState
from phpclaw_admin.watch import alerts, checks, destinations, outbox, telling
from phpclaw_admin.watch.conditions import USUAL_KINDS
from phpclaw_admin.watch.jobs import planned_jobs
from phpclaw_admin.watch.pins import pins_of
from phpclaw_admin.watch.questions import ask, checked_threshold, figures_of
from phpclaw_admin.watch.runner import Runner
from tests.support import saved_reports
from tests.support.processes import Terminal
from tests.support.shop_edits import change

HOSTILE = "<b>Eve</b> <!channel>\r\nBcc: x@evil.example"


def file_of(spec):
    return Path(spec.database_url.removeprefix("sqlite:///"))


def own_copy(cast, spec, folder):
    copy = replace(spec, database_url=f"sqlite:///{shutil.copy(file_of(spec), folder / spec.name)}")
    cast.add_site(copy)
    return copy


def add_administrator(spec, login):
    with closing(sqlite3.connect(file_of(spec))) as site, site:
        row = [login, "", "new", "new@example.com", "", "", 0, login]
        made = site.execute(
            f"INSERT INTO {spec.prefix}users VALUES (NULL, ?, ?, ?, ?, ?, datetime('now'), ?, ?, ?)", row
        )
        site.execute(
            f"INSERT INTO {spec.prefix}usermeta (user_id, meta_key, meta_value) VALUES (?, ?, ?)",
            [made.lastrowid, f"{spec.prefix}capabilities", 'a:1:{s:13:"administrator";b:1;}'],
        )


@pytest.fixture
def shop(core, demo_specs, tmp_path):
    """The demo's shop, which a test may change."""
    return own_copy(core, demo_specs["demo-shop"], tmp_path)


@pytest.fixture
def watching(core, webhook, monkeypatch):
    monkeypatch.setattr(checks, "_SECOND_LOOK_SECONDS", 0)
    return Watching(core, webhook)


class Watching:
    def __init__(self, cast, webhook):
        self.cast, self.webhook = cast, webhook
        self.where = destinations.add_destination("Hook", webhook.url).id

    def add(self, *kinds, user="admin", site="demo-shop", **question):
        record = sites.find_site(site)
        owner, name = users.get_user(user), f"{user} {site}"
        return alerts.save_alert(
            Alert(), name, owner, record, kinds or USUAL_KINDS, self.where, question or None
        )

    def check(self, *names):
        """The titles and texts that a check of these sites sends."""
        before = len(self.webhook.received)
        for name in names or ["demo-shop"]:
            checks.check_site(sites.get_site(name).id)
        Runner(self.cast.app, [outbox.JOB]).run_once()
        return [(each.json["title"], each.json["message"]) for each in self.webhook.received[before:]]


def test_a_break_in_is_one_mail_and_one_post_that_name_each_sign(core, shop, mailbox, webhook):
    terminal = Terminal(core.home)
    for name in ("demo-blog", "demo-joomla"):
        core.set(name, watch=False)
    common = ("--user", "Admin", "--site", "demo-shop", "--to")
    said = terminal.run("alert", "add", "mail", *common, mailbox.url).stderr
    said += terminal.run("alert", "add", "hook", *common, "-", input=f"{webhook.url}\r\n").stderr
    assert Runner(core.app).run_once()["check", True] == 1
    mailbox.messages.clear(), webhook.received.clear()

    break_in(shop)
    add_administrator(shop, HOSTILE)
    done = terminal.run("--verbose", "watch", "--once")
    assert (done.returncode, done.stdout) == (0, "Checked 1 site. Sent 2 messages.\n")
    Runner(core.app).run_once()

    [mail], [post] = mailbox.messages, webhook.received
    assert mail["Subject"] == post.json["title"] == "[demo-shop] Alert: security"
    text, page = (mail.get_body((kind,)).get_content() for kind in ("plain", "html"))
    print(text)  # TEMP
    assert text.splitlines()[:-1] == post.json["message"].splitlines()[:-1]
    for sign in (
        "Registration is open",
        "administrator",
        "stats-cdn.example",
        "<b>Eve</b> <!channel> Bcc: x@evil.example",
    ):
        assert sign in text
    assert "&lt;b&gt;Eve" in page and "<b>" not in page and "<script" not in page
    assert set(mailbox.recipients) == {"client@example.com"} and "Bcc" not in mail
    assert "demo-blog" not in text + page and "demo-joomla" not in text + page

    webhook.status = 500
    failed, listed = terminal.run("alert", "test", "HOOK"), terminal.ok("alert", "list")
    assert failed.returncode == 1 and "HTTP 500" in failed.stderr
    assert "failed" in listed.splitlines()[1] and " sent " in listed.splitlines()[2]
    kept = b"".join(file.read_bytes() for file in core.home.rglob("*") if file.is_file())
    for secret in ("s3cret-path", "agency@example.com"):
        assert secret not in said + done.stderr + failed.stderr + listed and secret.encode() not in kept


def test_what_is_already_so_is_one_summary_and_its_end_is_told_once(watching, shop):
    break_in(shop)
    watching.add()
    [(title, summary)] = watching.check()
    assert "already so" in summary and "stats-cdn.example" in summary and "Registration is open" in summary
    assert watching.check() == []
    change(shop, "UPDATE wp_posts SET post_content = 'Clean'")
    [(title, text)] = watching.check()
    assert title == "[demo-shop] Ended: security"
    assert "No longer so" in text and "stats-cdn.example" in text and "Registration is open" not in text
    assert watching.check() == []


def test_a_sign_that_appears_later_is_told_once_and_so_is_its_end(watching, shop):
    watching.add("security")
    watching.check()
    break_in(shop)
    [(_, text)] = watching.check()
    assert text.count("stats-cdn.example") == 1 and "Security changes" not in text
    change(
        shop,
        "UPDATE wp_posts SET post_content = 'Clean';"
        "UPDATE wp_usermeta SET meta_value = 'a:0:{}' WHERE user_id > 1 AND meta_value LIKE '%\"admin%'",
    )
    [(title, text)] = watching.check()
    assert title == "[demo-shop] Ended: security"
    assert "No longer so: A script from stats-cdn.example" in text and "Undone, or now over 30 days" in text


def test_an_outage_is_told_at_its_start_and_end_and_ends_nothing_else(watching, shop, tmp_path):
    break_in(shop)
    watching.add()
    watching.check()
    for _ in range(2):
        away = file_of(shop).rename(tmp_path / "away")
        [(title, _)] = watching.check()
        assert title == "[demo-shop] Alert: site unreachable" and watching.check() == []
        away.rename(file_of(shop))
        [(title, text)] = watching.check()
        assert title == "[demo-shop] Ended: site unreachable" and text.count("\n- ") == 1
    assert watching.check() == []


def test_one_lost_connection_is_no_outage(watching, shop, monkeypatch, tmp_path):
    watching.add("unreachable")
    away = file_of(shop).rename(tmp_path / "away")
    monkeypatch.setattr(checks, "time", Mock(sleep=lambda _: away.rename(file_of(shop))))
    assert watching.check() == []


def test_a_crash_before_the_save_loses_nothing_and_a_second_reading_at_once_repeats_nothing(
    watching, shop, monkeypatch
):
    alert, site = watching.add("security").id, sites.get_site("demo-shop").id
    watching.check()
    break_in(shop)
    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr(outbox, "enqueue", Mock(side_effect=OSError))
        watching.check()
    compare = telling._compare

    def overtaken(*args):
        monkeypatch.setattr(telling, "_compare", compare)
        with watching.cast.app.app_context():
            telling.tell(alert, site)
        return compare(*args)

    monkeypatch.setattr(telling, "_compare", overtaken)
    assert [title for title, _ in watching.check()] == ["[demo-shop] Alert: security"]


def test_an_alert_has_only_its_owners_sites_and_role_as_they_are_then(watching, shop, demo_specs, tmp_path):
    blog = own_copy(watching.cast, demo_specs["demo-blog"], tmp_path)
    users.set_access(client := users.get_user("editor"), "administrator", ["demo-shop"])
    watching.add("security", user="editor", site="*")
    assert alerts.unheard_kinds(watching.add(user="manager")) == ["problem", "security"]
    break_in(shop), add_administrator(blog, "of-the-other-client")
    [(_, text)] = watching.check("demo-shop", "demo-blog")
    assert "stats-cdn.example" in text and "blog" not in text and "other-client" not in text

    users.set_access(client, "editor", ["demo-shop"])
    change(shop, "UPDATE wp_posts SET post_content = 'Clean'")
    add_administrator(shop, "unheard")
    assert watching.check() == []
    users.set_access(client, "administrator", ["demo-joomla"])
    users.set_disabled(users.get_user("manager"), True)
    file_of(shop).unlink()
    assert watching.check() == [] and not db.session.scalars(select(AlertState)).all()
    with pytest.raises(InvalidError, match="no access to the site demo-blog"):
        watching.add(user="editor", site="demo-blog")


def test_a_switched_off_site_and_a_paused_alert_are_silent(watching, shop):
    alert = watching.add().id
    break_in(shop)
    watching.cast.set("demo-shop", watch=False)
    watching.cast.set("demo-blog", watch_minutes=10)
    assert sorted(job.timing.seconds for job in planned_jobs(checks.JOB)) == [600, 3600]
    assert watching.check() == []
    watching.cast.set("demo-shop", watch=True)
    alerts.set_paused(db.session.get(Alert, alert), True)
    assert watching.check() == []
    alerts.set_paused(db.session.get(Alert, alert), False)
    assert len(watching.check()) == 1
    sites.delete_site(sites.get_site("demo-shop"))
    assert not db.session.scalars(select(Alert)).all()


def test_stock_is_told_as_a_product_runs_low_sells_out_and_is_refilled(watching, shop):
    with closing(sqlite3.connect(file_of(shop))) as site:
        product, name = site.execute(
            "SELECT ID, post_title FROM wp_posts JOIN wp_postmeta ON post_id = ID "
            "WHERE post_type = 'product' AND post_status = 'publish' "
            "AND meta_key = '_stock' AND meta_value + 0 > 20"
        ).fetchone()

    def stock(left):
        status = "instock" if left else "outofstock"
        change(
            shop,
            f"UPDATE wp_postmeta SET meta_value = "
            f"CASE meta_key WHEN '_stock' THEN '{left}' ELSE '{status}' END "
            f"WHERE post_id = {product} AND meta_key IN ('_stock', '_stock_status');"
            f"UPDATE wp_wc_product_meta_lookup SET stock_quantity = {left}, stock_status = '{status}' "
            f"WHERE product_id = {product}",
        )
        return [line for _, text in watching.check() for line in text.splitlines() if line.startswith("- ")]

    watching.add("low-stock", user="manager")
    watching.check()
    [low], unchanged, [out], better, [refilled] = map(stock, (2, 1, 0, 1, 50))
    assert unchanged == better == [] and all(name in line for line in (low, out, refilled))
    assert (
        low.endswith("running low: 2 left.") and out.endswith("is out of stock.") and "no longer" in refilled
    )


def test_a_pinned_question_tells_of_rows_of_a_threshold_and_of_its_own_removal(watching, tmp_path):
    saved_reports.add_shop(watching.cast, tmp_path, "tea", "Tea")
    admin, shop = watching.cast.caller("admin"), sites.spec_of(sites.get_site("tea"))
    report = saved_reports.saved_report(admin, "pins", "tea")
    for title, tool, arguments in (
        ("Held", "wc_get_orders", {"status": "on-hold"}),
        ("March", "wc_report", {"date_from": "2025-03-01", "date_to": "2025-03-31"}),
        ("Count", "db_query", {"sql": "SELECT COUNT(*) AS n FROM wp_wc_orders"}),
    ):
        saved_reports.pin(
            report, admin, saved_reports.card_of(admin, "tea", tool, **arguments), title, choice=-1
        )
    held, march, count = (pin.id for pin in pins_of(admin))
    assert {each.number for each in figures_of(ask(count, admin, "tea")[1]).values()} == {1, 6}

    alert = watching.add("question", site="tea", pin=held)
    assert watching.check("tea") == []
    change(shop, "UPDATE wp_wc_orders SET status = 'wc-on-hold' WHERE id < 3")
    assert "“Held” has 2 rows." in watching.check("tea")[0][1] and watching.check("tea") == []
    change(shop, "UPDATE wp_wc_orders SET status = 'wc-completed'")
    assert "“Held” has 0 rows." in watching.check("tea")[0][1]
    alerts.remove_alert(alert)

    # 100 + 11 + 22: the last order falls in April by London's clock.
    rule = {"pin": march, "figure": "/totals/net_revenue", "direction": "below"}
    alert = watching.add("question", site="tea", threshold="133", **rule)
    assert watching.check("tea") == []
    alerts.remove_alert(alert)
    watching.add("question", site="tea", threshold="133.01", **rule)
    [(_, text)] = watching.check("tea")
    assert "Net sales" in text and "is £133.00, which is below 133.01." in text
    assert set(db.session.scalars(select(AuditRecord.door))) == {"web", "watch"}
    db.session.delete(pins_of(admin)[1])
    db.session.commit()
    assert "Its pin was removed." in watching.check("tea")[0][1] and watching.check("tea") == []


@pytest.mark.parametrize(
    ("typed", "read"),
    [(" 1 500 ", "1500"), ("12,5", "12.5"), ("1,500.25", "1500.25"), ("−20%", "-20"), ("0.125", "0.125")]
    + [(text, None) for text in ("1,500", "1.500", "", "NaN", "1e9", "lots")],
)
def test_a_threshold_is_read_as_typed_or_refused(typed, read):
    if read:
        assert checked_threshold(typed) == read
    else:
        with pytest.raises(InvalidError):
            checked_threshold(typed)
