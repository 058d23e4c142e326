"""What the audit log of 0.1.0 says once it is upgraded."""

from datetime import date, datetime

from sqlalchemy import MetaData, insert

from phpclaw_admin.caller import CONSOLE
from phpclaw_admin.operations.upgrade import upgrade
from phpclaw_admin.store import database
from phpclaw_admin.store.analytics import ToolUsage, tool_usage
from phpclaw_admin.store.audit import AuditFilter, audit_page
from phpclaw_admin.store.usage_scope import UsageScope

AT, DAY = datetime(2026, 3, 4, 23, 59), date(2026, 3, 4)
OWNER = {"owner": "console", "owner_name": "console"}
CHAT = OWNER | {"title": "", "created_at": AT, "updated_at": AT, "summary_through": 0, "lease_until": 0}
CHAT |= {"stop_requested": False, "partial_text": ""}
CALL = OWNER | {"at": AT, "door": "web", "tool": "wp_query", "duration_ms": 5}


def test_earlier_calls_of_all_sites_are_found_and_their_personal_data_is_unknown(any_store):
    calls = [("shop", "ok", "across"), ("blog", "SITE_UNAVAILABLE", "across"), ("shop", "ok", "one")]
    with any_store.chosen() as home:
        home.create()
        with database.opened(home.database_url()) as engine:
            database.migrate(engine, home, "0001")
            released = MetaData()
            released.reflect(engine)
            with engine.begin() as connection:
                chats = [CHAT | {"id": "across", "site": "*"}, CHAT | {"id": "one", "site": "shop"}]
                connection.execute(insert(released.tables["conversations"]), chats)
                rows = [
                    CALL | dict(zip(("site", "status", "conversation_id"), one, strict=True)) for one in calls
                ]
                connection.execute(insert(released.tables["audit_log"]), rows)
        upgrade(home)
    with any_store.opened():
        for owner in ("", "console"):
            across = UsageScope(CONSOLE, owner, "*")
            assert [line.record.site for line in audit_page(across, AuditFilter()).lines] == ["blog", "shop"]
            assert tool_usage(across, (DAY, DAY)) == [ToolUsage("wp_query", 2, 1, 10)]
        answers = ("yes", "no", "unknown")
        pages = [audit_page(UsageScope(CONSOLE), AuditFilter(personal=answer)) for answer in answers]
        assert [len(page.lines) for page in pages] == [0, 0, 3]
