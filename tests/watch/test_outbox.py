import os
import signal
import threading
from collections import Counter
from datetime import timedelta

import pytest
from sqlalchemy import select, update

from phpclaw_admin.caller import CONSOLE
from phpclaw_admin.operations.keys import rotate_key
from phpclaw_admin.store import sites, users
from phpclaw_admin.store.columns import utc_now
from phpclaw_admin.store.database import current_home, db
from phpclaw_admin.store.watch_models import Delivery, Job
from phpclaw_admin.watch import destinations, outbox, upkeep
from phpclaw_admin.watch.jobs import planned_jobs
from phpclaw_admin.watch.messages import Message
from tests.support.processes import Terminal
from tests.support.servers import wait_until


def put(destination, subject, source="alert:1", owner=CONSOLE, site_ids=()):
    message = Message(subject, f"The private text of {subject}")
    outbox.enqueue(message, destination.id, owner=owner, site_ids=site_ids, source=source, once=subject)
    db.session.commit()


def deliver(*, hurry=True):
    if hurry:
        outbox.hurry()
    assert all(job.claim(threading.Event(), early=True).run() for job in planned_jobs(outbox.JOB))


def outcomes():
    rows = select(Delivery.subject, Delivery.status, Delivery.attempts).order_by(Delivery.id)
    found = [tuple(row) for row in db.session.execute(rows)]
    db.session.commit()
    return found


def test_a_message_waits_for_its_server_and_arrives_once_and_in_order(open_store, mailbox, webhook):
    mail, hook = (
        destinations.add_destination("Mail", mailbox.url),
        destinations.add_destination("Hook", webhook.url),
    )
    mailbox.stop()
    for subject in ("start", "end", "start"):
        put(mail, subject)
    put(hook, "start")
    deliver()
    deliver(hurry=False)
    assert outcomes() == [("start", "pending", 1), ("end", "pending", 0), ("start", "sent", 1)]
    waiting = outbox.history("alert:1")[-1]
    assert waiting.detail == "The server could not be reached."
    assert timedelta(0) < waiting.next_try_at - waiting.created_at and "private" not in waiting.sealed_message
    rotate_key(current_home()), rotate_key(current_home())
    mailbox.start()
    deliver(), deliver()
    assert [mail["Subject"] for mail in mailbox.messages] == ["start", "end"] and len(webhook.received) == 1
    assert outcomes()[:2] == [("start", "sent", 2), ("end", "sent", 1)]
    assert db.session.scalars(select(Delivery.sealed_message)).all() == [None] * 3


def test_a_message_is_given_up_after_a_day_and_forgotten_with_the_history(core, webhook):
    webhook.status = 500
    put(destinations.add_destination("Hook", webhook.url), "news")
    for _ in range(6):
        deliver()
    assert outcomes() == [("news", "pending", 6)]
    db.session.execute(update(Delivery).values(created_at=utc_now() - timedelta(days=3)))
    db.session.commit()
    core.set(history_days=2)
    upkeep.apply_retention()
    deliver(), deliver()
    assert outcomes() == [("news", "failed", 7)]
    upkeep.apply_retention()
    assert outcomes() == []


@pytest.mark.parametrize(
    "change",
    [
        lambda user, site, where: users.set_disabled(user, True),
        lambda user, site, where: users.set_access(user, "manager", ["demo-blog"]),
        lambda user, site, where: users.set_access(user, "editor", ["demo-shop"]),
        lambda user, site, where: users.delete_user(user),
        lambda user, site, where: sites.delete_site(site),
        lambda user, site, where: destinations.remove_destination(where),
    ],
)
def test_nothing_that_waits_goes_out_once_its_access_has_ended(core, webhook, change):
    where, site = destinations.add_destination("Hook", webhook.url), sites.get_site("demo-shop")
    put(where, "sales", owner=core.caller("manager"), site_ids=[site.id])
    change(users.get_user("manager"), site, where)
    deliver()
    assert not webhook.received
    assert outcomes() in ([], [("sales", "cancelled", 0)])


def test_two_servers_send_each_message_once_through_a_restart_and_twice_only_after_a_crash(
    new_store, mailbox
):
    store = new_store("postgresql")
    terminal = Terminal(store.home.path, PHPCLAW_DATABASE_URL=store.url)
    reached, go_on = threading.Event(), threading.Event()

    def hold(mail):
        if mail["Subject"] in ("restart", "crash") and not reached.is_set():
            reached.set()
            go_on.wait(120)

    def send_and_hold(subject, then=lambda: None):
        reached.clear(), go_on.clear()
        for each in (f"before {subject}", subject, f"after {subject}"):
            put(where, each, source=each)
        then()
        assert reached.wait(120)

    def wait_for_all():
        wait_until(lambda: all(status == "sent" for _, status, _ in outcomes()), "every delivery")

    mailbox.on_message = hold
    with store.opened():
        where = destinations.add_destination("Mail", mailbox.url)
        for number in range(30):
            put(where, f"report {number}", source=f"report:{number}")
        with terminal.serve("--workers", "1") as one, terminal.serve("--workers", "1") as other:
            wait_for_all()
            send_and_hold("restart")
            for server in (one, other):
                server.process.terminate()
            wait_until(lambda: 0 in (one.process.poll(), other.process.poll()), "the idle server's end")
            go_on.set()
            assert one.process.wait(120) == other.process.wait(120) == 0
            send_and_hold("crash", one.start)
            os.kill(*one.workers(), signal.SIGKILL)
            # As it will have in 30 seconds.
            db.session.execute(update(Job).values(held_until=0))
            db.session.commit()
            go_on.set()
            wait_for_all()
            assert str(mailbox.port) not in one.log() + other.log()
    counts = Counter(mail["Subject"] for mail in mailbox.messages)
    assert len(counts) == 36 and counts - Counter(set(counts)) == {"crash": 1}
    assert len({mail["Message-ID"] for mail in mailbox.messages}) == 36
