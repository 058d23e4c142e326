"""Two years of an agency's use of the console, written straight into the store."""

import json
import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import product
from typing import Any

from sqlalchemy import insert

from phpclaw_admin.caller import EVERY, Caller
from phpclaw_admin.store.columns import utc_now
from phpclaw_admin.store.database import db
from phpclaw_admin.store.models import (
    AuditRecord,
    Conversation,
    ConversationSite,
    StoredMessage,
    ToolDay,
    UsageDay,
)
from phpclaw_admin.store.search import index_text
from phpclaw_admin.store.usage import SUBTOTAL, USAGE_COUNTS

MODELS = ("large-model", "small-model", "local-model")
_TOOLS = (
    *("wc_report", "wp_query", "wc_get_orders", "site_health", "wp_plugins", "wc_stock", "wp_comments"),
    *(
        "db_query",
        "wp_users",
        "read_log",
        "wc_get_products",
        "wp_cron",
        "wp_media",
        "wp_option",
        "wc_coupons",
    ),
)
_QUESTIONS = (
    "How were sales in week {}?",
    "What happened to order {}?",
    "Which plugins need an update?",
    "Is product {} still in stock?",
    "Show the comments on post {}",
    "Why was the site slow yesterday?",
)
#: Four turns, two of them with a tool call.
_ROLES = ("user", "tool", "assistant") * 2 + ("user", "assistant") * 2
_RESULT = json.dumps({"success": True, "data": {"count": 3}, "meta": {"mode": "query"}, "warnings": []})
_REPLY = "There are **3** of them."
_SPAN = timedelta(days=730)
_BATCH = 2000

Row = dict[str, Any]


class History:
    """Each conversation has ten messages. Anyone may ask any of their sites, so few share a daily total."""

    def __init__(self, callers: Sequence[Caller], sites: Sequence[str]) -> None:
        self._callers, self._sites, self._random = callers, sites, random.Random(1)
        self._rows: dict[Any, list[Row]] = {
            table: [] for table in (Conversation, ConversationSite, StoredMessage, AuditRecord)
        }
        self._totals: dict[tuple[Any, ...], Counter[str]] = defaultdict(Counter)

    def write(self, conversations: int) -> None:
        now = utc_now()
        for number in range(1, conversations + 1):
            self._converse(f"{number:026}", now - _SPAN * (1 - number / conversations))
            if number % _BATCH == 0 or number == conversations:
                self._flush()
        names = {caller.id: caller.name for caller in self._callers}
        rows: dict[Any, list[Row]] = defaultdict(list)
        for (table, day, owner, site, *key), counts in self._totals.items():
            where = {"day": day, "owner": owner, "owner_name": names.get(owner, ""), "site": site}
            rows[table].append(where | dict(key) | counts)
        for table, own in rows.items():
            db.session.connection().execute(insert(table), own)
        db.session.commit()

    def _converse(self, key: str, at: datetime) -> None:
        pick = self._random
        caller = pick.choice(self._callers)
        granted = [site for site in self._sites if caller.may_use_site(site)]
        site = EVERY if pick.random() < 0.03 else pick.choice(granted)
        who = {"owner": caller.id, "owner_name": caller.name}
        title = pick.choice(_QUESTIONS).format(pick.randrange(50_000))
        times = {"created_at": at, "updated_at": at}
        self._rows[Conversation].append({"id": key, "site": site, "title": title, **who, **times})
        if site == EVERY:
            self._rows[ConversationSite] += [{"conversation_id": key, "site": name} for name in granted]
        for role in _ROLES:
            tool = pick.choices(_TOOLS, range(len(_TOOLS), 0, -1))[0] if role == "tool" else None
            text = {"user": title, "tool": _RESULT}.get(role, _REPLY)
            message = {"role": role, "content": text, "tool_name": tool, "tool_input": {} if tool else None}
            self._rows[StoredMessage].append({"conversation_id": key, "created_at": at, **message})
            if tool:
                self._call(
                    {"at": at, "site": pick.choice(granted) if site == EVERY else site, **who}, tool, key
                )
        nothing = dict.fromkeys(USAGE_COUNTS, 0)
        asked = nothing | {"conversations": 1, "messages": 4}
        self._count(UsageDay, at, caller.id, site, {"provider": "", "model": ""}, asked)
        answered = nothing | {
            "messages": 4,
            "turns": 4,
            "errors": int(pick.random() < 0.04),
            "cache_hits": int(pick.random() < 0.2),
            "duration_ms": pick.randrange(6000, 24_000),
            "input_tokens": pick.randrange(6000, 20_000),
            "output_tokens": pick.randrange(400, 2400),
        }
        model = {"provider": "custom", "model": pick.choices(MODELS, (6, 3, 1))[0]}
        self._count(UsageDay, at, caller.id, site, model, answered)

    def _call(self, where: Row, tool: str, conversation_id: str) -> None:
        pick = self._random
        call = {
            "tool": tool,
            "door": pick.choices(("web", "api", "mcp", "cli"), (80, 12, 7, 1))[0],
            "status": pick.choices(("ok", "INVALID_ARGUMENT", "FORBIDDEN"), (960, 38, 2))[0],
            "arguments": pick.choice(("{}", '{"period": "last_month"}', '{"search": "tea", "limit": 5}')),
            "duration_ms": pick.randrange(4, 200),
        }
        self._rows[AuditRecord].append(where | call | {"conversation_id": conversation_id})
        counts = {"calls": 1, "errors": int(call["status"] != "ok"), "duration_ms": call["duration_ms"]}
        self._count(ToolDay, where["at"], where["owner"], where["site"], {"tool": tool}, counts)

    def _count(self, table: Any, at: datetime, owner: str, site: str, key: Row, counts: Row) -> None:
        for whose, where in product((owner, SUBTOTAL), (site, SUBTOTAL)):
            self._totals[table, at.date(), whose, where, *key.items()].update(counts)

    def _flush(self) -> None:
        connection = db.session.connection()
        titles = {row["id"]: row["title"] for row in self._rows[Conversation]}
        for table, rows in self._rows.items():
            if rows:
                connection.execute(insert(table), rows)
            rows.clear()
        for key, title in titles.items():
            index_text(connection, key, f"{title} {_REPLY}")
