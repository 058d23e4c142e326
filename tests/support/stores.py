"""A console's store on any of the three databases, and a little of everything to put in it."""

import os
import shutil
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path
from unittest import mock

from sqlalchemy import func, select

from phpclaw_admin.assets import MIGRATIONS
from phpclaw_admin.caller import CONSOLE
from phpclaw_admin.chat.memory import memory_for
from phpclaw_admin.core.console import create_core_app
from phpclaw_admin.settings.in_force import settings_for
from phpclaw_admin.settings.saved import Secret, write_changes
from phpclaw_admin.sites.spec import SiteSpec
from phpclaw_admin.store import database, models, roles, sites, tokens, users
from phpclaw_admin.store.approvals import add_approval
from phpclaw_admin.store.conversations import list_conversations, messages_of
from phpclaw_admin.store.database import db
from phpclaw_admin.store.home import Home
from phpclaw_admin.store.prices import read_prices, save_price
from phpclaw_admin.store.usage import add_tool_call, add_usage
from phpclaw_admin.store.vault import vault
from phpclaw_admin.tools.results import AuditEntry
from tests.support.console import Cast

KINDS = ("sqlite", "postgresql", "mariadb")
SHOP_URL = "mysql://reader:shop-Pa55word@127.0.0.1:1/shop"
API_KEY, CHAT_ID = "an-api-key-of-the-console", "01JQ0000000000000000000001"
MOMENT = datetime(2026, 3, 4, 5, 6, 7, 890123)
TRANSCRIPT = [
    ("user", "Combien à l'École? 🎥\r\n'\"\\", None),
    ("tool", '{"success":true,"data":{"total":12.5},"meta":{},"warnings":[]}', {"period": "today"}),
    ("assistant", "12.50 in all.", None),
]


@dataclass
class Store:
    home: Home
    #: Empty for the SQLite file in the data folder.
    url: str = ""
    server: object = None
    database: str | None = None

    @contextmanager
    def chosen(self):
        """Yields the `Home`, with the environment naming this store."""
        with mock.patch.dict(os.environ, PHPCLAW_DATABASE_URL=self.url):
            yield self.home

    @contextmanager
    def opened(self):
        """Yields a `Cast`, with an app context open."""
        with self.chosen():
            cast = Cast(create_core_app({"PHPCLAW_HOME": self.home.path}))
            try:
                with cast.app.app_context():
                    yield cast
            finally:
                cast.close()

    def filled(self):
        with self.opened():
            fill()
        return self


def add_site(name):
    return sites.save_site(SiteSpec(name, "wordpress", SHOP_URL, "wp_", hidden=("vault",)), name.title())


def add_user(name, role="editor", granted=("*",)):
    """Hashing a password in earnest takes a tenth of a second."""
    quickly = users.generate_password_hash
    with mock.patch.object(users, "generate_password_hash", lambda text: quickly(text, "pbkdf2:sha256:1")):
        return users.create_user(name, f"password of {name}", role, granted)


def add_conversation(number, owner="console", site="shop", rows=TRANSCRIPT, **fields):
    fields = {"title": f"Chat {number}", "created_at": MOMENT, "updated_at": MOMENT} | fields
    chat = models.Conversation(id=f"01JQ{number:022}", owner=owner, owner_name=owner, site=site, **fields)
    db.session.add(chat)
    db.session.flush()
    for role, content, arguments in rows:
        call = {"tool_name": "wc_report", "tool_input": arguments} if arguments else {}
        db.session.add(models.StoredMessage(conversation_id=chat.id, role=role, content=content, **call))
    db.session.commit()
    return chat


def count(model):
    return db.session.scalar(select(func.count()).select_from(model))


def fill():
    """A row in every table but the cache. The last user and site are gone again, so their ids are spent."""
    shop = add_site("shop")
    sites.set_default_site(shop)
    sites.delete_site(add_site("gone"))
    roles.save_role(None, "auditor", ["phpclaw_use_chat"], ["shop"])
    add_user("ada", "administrator")
    zoe = add_user("zoë", "auditor", ["shop"])
    db.session.delete(add_user("former"))
    tokens.issue_token(zoe, "laptop")
    caller = users.caller_for(zoe)
    write_changes("", {}, {"provider": "groq", "api_key": Secret(API_KEY, "groq "), "max_iterations": 7})
    write_changes("shop", {}, {"cloud_key": Secret("a-cloud-key"), "tool_deny": ("db_query",)})
    add_conversation(1, caller.id, title="Ventes à l'École")
    across = add_conversation(2, site="*")
    db.session.add(models.ConversationSite(conversation_id=across.id, site="shop"))
    db.session.add(models.ImportedItem(site_id=shop.id, digest="d", conversation_id=CHAT_ID, seen=["a"]))
    add_approval(CHAT_ID, {"request": "write a file"})
    add_usage(caller, "shop", "groq", "llama", date(2026, 3, 4), turns=1, input_tokens=5_000_000_000)
    call = AuditEntry("shop", "wc_report", {"period": "today"}, datetime.now(UTC), 12, "ok")
    add_tool_call(caller, "web", call, CHAT_ID, keep_arguments=True)
    db.session.commit()
    save_price("llama", "0.05", "0.08")
    memory_for(caller, "shop").set("courier", {"name": "Pigeon Post"})


def assert_filled():
    """All that `fill` made is there, and reads as it was written."""
    assert [(site.name, site.is_default) for site in sites.list_sites()] == [("shop", True)]
    spec = sites.spec_of(sites.get_site("shop"))
    assert (spec.database_url, spec.hidden) == (SHOP_URL, ("vault",))
    assert [user.username for user in users.list_users()] == ["ada", "zoë"]
    zoe = users.get_user("zoë")
    assert users.password_matches(zoe, "password of zoë")
    assert [token.name for token in tokens.list_tokens(zoe)] == ["laptop"]
    caller = users.caller_for(zoe)
    assert (caller.id, caller.sites, caller.tool_groups) == ("user:2", {"shop"}, {"shop"})
    settings = settings_for("shop")
    saved = [settings[key] for key in ("api_key", "cloud_key", "max_iterations", "tool_deny")]
    assert saved == [API_KEY, "a-cloud-key", 7, ("db_query",)]
    (chat,) = list_conversations(caller, search="école")
    assert (chat.id, chat.updated_at) == (CHAT_ID, MOMENT)
    assert [(row.role, row.content, row.tool_input) for row in messages_of(chat)] == TRANSCRIPT
    assert [chat.site for chat in list_conversations(CONSOLE)] == ["*"]
    assert vault().unseal(db.session.scalar(select(models.Approval.sealed_run))) == {
        "request": "write a file"
    }
    usage = db.session.get(models.UsageDay, (date(2026, 3, 4), caller.id, "shop", "groq", "llama"))
    assert usage.input_tokens == 5_000_000_000
    assert db.session.scalars(select(models.AuditRecord.tool)).all() == ["wc_report"]
    assert str(read_prices()["llama"].output) == "0.08"
    assert memory_for(caller, "shop").all() == {"courier": {"name": "Pigeon Post"}}
    assert count(models.ConversationSite) == count(models.ImportedItem) == 1


def assert_ids_go_on():
    """A new user or site must not inherit what a deleted one left behind."""
    assert add_user("newcomer").id > 3
    assert add_site("another").id > 2
    assert roles.save_role(None, "one more", [], []).id > 6
    assert len(messages_of(add_conversation(99))) == len(TRANSCRIPT)


def pretend_next_release(monkeypatch, folder: Path, statement="UPDATE sites SET title = 'Migrated'"):
    """As if this program had one more migration."""
    shutil.copytree(MIGRATIONS, folder, ignore=shutil.ignore_patterns("__pycache__"))
    revision = f"{int(database.HEAD) + 1:04}"
    (folder / "versions" / f"{revision}_next.py").write_text(
        f"from alembic import op\nrevision, down_revision = {revision!r}, {database.HEAD!r}\n"
        f"def upgrade():\n    op.execute({statement!r})\n"
    )
    monkeypatch.setattr(database, "MIGRATIONS", folder)
    monkeypatch.setattr(database, "HEAD", revision)
