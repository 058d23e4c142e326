from dataclasses import replace
from datetime import timedelta
from types import SimpleNamespace

from phpclaw_admin.caller import USE_CHAT
from phpclaw_admin.demo import wordpress_schema as wp
from phpclaw_admin.demo.words import Person
from phpclaw_admin.sites.secrets import WITHHELD
from tests.support.servers import free_port
from tests.support.sites import NOW, caller_with
from tests.support.wordpress_calls import NO_PERSONAL_DATA, YESTERDAY, ask, column, refusal, rows, warnings_of


def findings(site, *caller):
    return {row["check"]: row for row in rows(site, "site_health", *caller)}


def add_action(site, hook, status, hours_ago, args="[]"):
    due = NOW - timedelta(hours=hours_ago)
    site.rows.add(wp.SCHEDULED_ACTIONS, hook=hook, status=status, scheduled_date_gmt=due, args=args)


def test_action_scheduler_reports_its_overdue_and_failed_jobs(blank):
    with blank.writing() as site:
        add_action(site, "sync", "pending", 50)
        add_action(site, "sync", "pending", 2)
        add_action(site, "sync", "pending", 0.5)
        add_action(site, "mail", "failed", 3, '{"to":7,"api_key":"abc"}')
        add_action(site, "mail", "complete", 4)
    assert ask(blank, "wp_cron")["data"]["action_scheduler"] == {
        "overdue": 2,
        "failed": 1,
        "by_hook": [
            {"hook": "sync", "status": "overdue", "count": 2, "oldest": "2026-12-19 10:00:00"},
            {"hook": "mail", "status": "failed", "count": 1, "oldest": "2026-12-21 09:00:00"},
        ],
    }
    assert column("is_overdue", blank, "wp_cron", actions="pending") == [True, True, False]
    assert column("args", blank, "wp_cron", actions="failed", columns="args") == [
        {"to": 7, "api_key": WITHHELD}
    ]
    found = findings(blank)["action_scheduler"]
    assert (found["status"], found["count"]) == ("problem", 3)


def test_cron_survives_odd_entries_and_scrubs_arguments(blank):
    event = {"schedule": False, "args": [{"token": "abc"}, "https://u:pw@example.com/"]}
    with blank.writing() as site:
        site.options["cron"] = {10**18: {"far": {"k": event}}, 5: "junk", 6: {"odd": 1}, "version": 2}
    [row] = rows(blank, "wp_cron", columns=["*"])
    assert (row["schedule"], row["interval"], row["is_overdue"]) == ("one-time", 0, False)
    assert row["args"] == [{"token": WITHHELD}, WITHHELD]


def test_a_sound_site_passes_every_check(on_disk):
    with on_disk.writing() as site:
        site.options["cron"] = {int(NOW.timestamp()) - 600: {"soon": {"k": {}}}}
    on_disk.write_file("wp-content/debug.log", "[01-Dec-2026 10:00:00 UTC] PHP Fatal error:  long ago\n")
    envelope = ask(on_disk, "site_health")
    assert envelope["meta"]["status"] == "ok"
    assert len(envelope["data"]["checks"]) == 8


def test_each_kind_of_trouble_is_found(on_disk):
    with on_disk.writing() as site:
        site.options["cron"] = {int(YESTERDAY.timestamp()): {"stuck": {"k": {}}}}
        site.options["bloat"] = "x" * 900_000
        site.options["_site_transient_update_core"] = {"updates": [{"response": "upgrade", "current": "6.9"}]}
        site.add_user(Person("New", "Admin", "newadmin"), "administrator", YESTERDAY)
        site.add_user(Person("Sly", "One", "sly"), "manage_options", YESTERDAY)
        site.add_user(Person("New", "Editor", "editor"), "editor", YESTERDAY)
    on_disk.write_file("wp-includes/version.php", "<?php\n$wp_version = '6.8.1';")
    on_disk.write_file(
        "wp-content/debug.log", "[20-Dec-2026 10:00:00 Asia/Tokyo] PHP Fatal error:  Boom\n" * 2
    )
    found = findings(on_disk)
    assert {name: (row["status"], row["count"]) for name, row in found.items() if name != "autoload"} == {
        "versions": ("ok", None),
        "updates": ("warning", 1),
        "cron": ("problem", 1),
        "action_scheduler": ("ok", 0),
        "fatal_errors": ("problem", 2),
        "administrators": ("warning", 2),
        "security": ("warning", 2),
    }
    assert found["versions"]["summary"] == "WordPress 6.8.1."
    assert (found["autoload"]["status"], "bloat" in found["autoload"]["summary"]) == ("warning", True)
    assert findings(on_disk, NO_PERSONAL_DATA)["fatal_errors"]["status"] == "unknown"


def test_empty_analytics_tables_are_a_problem_for_those_who_may_see_the_shop(shared_site):
    site = shared_site("made-legacy")
    assert findings(site)["analytics"]["status"] == "problem"
    assert findings(site, caller_with(USE_CHAT, groups=["admin"]))["analytics"]["status"] == "unknown"


def test_joomla_health_agrees_with_joomla(any_joomla):
    truth, found = any_joomla.truth, findings(any_joomla)
    assert found["versions"]["summary"] == f"Joomla {truth['site']['joomla_version']}."
    core = truth["pending_core_update"] or {}
    assert found["updates"]["count"] == len(truth["pending_extension_updates"]) + bool(core.get("available"))
    # The dump does not say when it was taken.
    judged = ("unknown", False) if any_joomla.spec.snapshot_at else ("ok", True)
    assert (found["cron"]["status"], found["administrators"]["status"] != "unknown") == judged
    assert "NOT_APPLICABLE" in warnings_of(ask(any_joomla, "site_health", check="autoload"))


def test_joomla_counts_a_new_member_of_a_group_below_super_users(fresh_site):
    site = fresh_site("made-joomla-mysql")
    for statement in (
        "UPDATE #_users SET registerDate = '2020-01-01'",
        "INSERT INTO #_usergroups (id, parent_id, lft, rgt, title) SELECT 900, 8, lft + 1, lft + 2, 'Aides' "
        "FROM #_usergroups WHERE id = 8",
        "UPDATE #_usergroups SET rgt = rgt + 2 WHERE id IN (1, 8)",
        "UPDATE #_users SET registerDate = '2026-12-20', block = 0 ORDER BY id DESC LIMIT 1",
        "INSERT INTO #_user_usergroup_map (user_id, group_id) SELECT MAX(id), 900 FROM #_users",
    ):
        site.sql(statement.replace("#_", site.spec.prefix))
    assert findings(site)["administrators"]["count"] == 1


def test_an_unreachable_site_is_not_reported_as_healthy(blog):
    down = SimpleNamespace(spec=replace(blog.spec, database_url=f"mysql://u:p@127.0.0.1:{free_port()}/x"))
    assert refusal(down, "site_health", check="fatal_errors")["code"] == "SITE_UNAVAILABLE"
