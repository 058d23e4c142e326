"""The store's tables. Times are naive UTC. Secrets are sealed by the vault.

Rows that outlive a user or a site name it by text (`owner`, `site`), not by a foreign key.
"""

from datetime import date, datetime
from typing import Any

from sqlalchemy import BigInteger, Column, Double, ForeignKey, Index, String, Table
from sqlalchemy.orm import Mapped, mapped_column, relationship

from phpclaw_admin.store import report_models, site_history, watch_models  # noqa: F401 - for their tables
from phpclaw_admin.store.columns import Json, Label, Prose, Serial, utc_now
from phpclaw_admin.store.database import Model

# An id is part of an owner's name, so it must never be given out again.
_NEVER_REUSE_IDS = {"sqlite_autoincrement": True}

user_sites = Table(
    "user_sites",
    Model.metadata,
    Column("user_id", ForeignKey("users.id", ondelete="CASCADE"), primary_key=True),
    Column("site_id", ForeignKey("sites.id", ondelete="CASCADE"), primary_key=True),
)


class Role(Model):
    __tablename__ = "roles"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(String(40), unique=True)
    capabilities: Mapped[list[str]] = mapped_column(Json)
    tool_groups: Mapped[list[str]] = mapped_column(Json)
    needs_second_factor: Mapped[bool] = mapped_column(default=False)


class SiteRecord(Model):
    __tablename__ = "sites"
    __table_args__ = _NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(String(40), unique=True)
    kind: Mapped[str] = mapped_column(String(20))
    title: Mapped[str] = mapped_column(Label(255), default="")
    sealed_spec: Mapped[str] = mapped_column(Prose)
    is_default: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[datetime] = mapped_column(default=utc_now)


class PendingConnector(Model):
    __tablename__ = "pending_connectors"

    name: Mapped[str] = mapped_column(String(40), primary_key=True)
    sealed_pairing: Mapped[str] = mapped_column(Prose)


class User(Model):
    __tablename__ = "users"
    __table_args__ = _NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    username: Mapped[str] = mapped_column(String(100), unique=True)
    password_hash: Mapped[str] = mapped_column(String(255))
    #: Part of every session cookie: changing it ends the user's sessions.
    session_stamp: Mapped[str] = mapped_column(String(32))
    role_id: Mapped[int] = mapped_column(ForeignKey("roles.id"))
    all_sites: Mapped[bool] = mapped_column(default=False)
    disabled: Mapped[bool] = mapped_column(default=False)
    dismissed_onboarding: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
    last_login_at: Mapped[datetime | None]
    #: The authenticator app's secret, the time step of its last code, and the wrong codes since then.
    sealed_second_factor: Mapped[str | None] = mapped_column(Prose)
    last_code_step: Mapped[int] = mapped_column(BigInteger, default=0)
    wrong_codes: Mapped[int] = mapped_column(default=0)

    role: Mapped[Role] = relationship(lazy="joined")
    sites: Mapped[list[SiteRecord]] = relationship(secondary=user_sites, order_by=SiteRecord.name)

    @property
    def has_second_factor(self) -> bool:
        return self.sealed_second_factor is not None

    @property
    def lacks_second_factor(self) -> bool:
        return self.role.needs_second_factor and not self.has_second_factor


class RecoveryCode(Model):
    __tablename__ = "recovery_codes"

    user_id: Mapped[int] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"), primary_key=True)
    digest: Mapped[str] = mapped_column(String(64), primary_key=True)


class ApiToken(Model):
    __tablename__ = "api_tokens"
    __table_args__ = _NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"), index=True)
    name: Mapped[str] = mapped_column(Label(100))
    digest: Mapped[str] = mapped_column(String(64), unique=True)
    last_characters: Mapped[str] = mapped_column(String(4))
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
    last_used_at: Mapped[datetime | None]
    expires_at: Mapped[datetime | None]

    user: Mapped[User] = relationship(lazy="joined")

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= utc_now()


class OAuthClient(Model):
    """An app that registered itself. One that has a metadata document needs no row."""

    __tablename__ = "oauth_clients"

    id: Mapped[str] = mapped_column(String(32), primary_key=True)
    name: Mapped[str] = mapped_column(Label(100))
    redirect_uris: Mapped[list[str]] = mapped_column(Json)
    secret_digest: Mapped[str | None] = mapped_column(String(64))
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
    approved_at: Mapped[datetime | None]


class OAuthGrant(Model):
    """What a user allowed an app on the consent page."""

    __tablename__ = "oauth_grants"
    __table_args__ = _NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"), index=True)
    client_id: Mapped[str] = mapped_column(String(500))
    client_name: Mapped[str] = mapped_column(Label(100))
    redirect_uri: Mapped[str] = mapped_column(Prose)
    code_challenge: Mapped[str] = mapped_column(String(128))
    #: Its tokens' audience.
    resource: Mapped[str] = mapped_column(Prose)
    #: None for all of the user's sites.
    site_ids: Mapped[list[int] | None] = mapped_column(Json)
    may_change: Mapped[bool]
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
    #: None until its code is spent.
    last_used_at: Mapped[datetime | None]
    expires_at: Mapped[datetime]

    user: Mapped[User] = relationship(lazy="joined")


class OAuthToken(Model):
    """A code, an access token or a refresh token. A spent one stays, so that its return is noticed."""

    __tablename__ = "oauth_tokens"

    digest: Mapped[str] = mapped_column(String(64), primary_key=True)
    grant_id: Mapped[int] = mapped_column(ForeignKey("oauth_grants.id", ondelete="CASCADE"), index=True)
    kind: Mapped[str] = mapped_column(String(10))
    is_spent: Mapped[bool] = mapped_column(default=False)
    expires_at: Mapped[datetime]

    grant: Mapped[OAuthGrant] = relationship(lazy="joined")


class SettingValue(Model):
    __tablename__ = "settings"

    #: Empty for the whole console.
    site: Mapped[str] = mapped_column(String(60), primary_key=True)
    name: Mapped[str] = mapped_column(String(60), primary_key=True)
    value: Mapped[Any] = mapped_column(Json, nullable=False)


class Conversation(Model):
    __tablename__ = "conversations"
    __table_args__ = (Index(None, "owner", "updated_at"), Index(None, "site", "updated_at"))

    id: Mapped[str] = mapped_column(String(26), primary_key=True)
    owner: Mapped[str] = mapped_column(String(60))
    owner_name: Mapped[str] = mapped_column(Label(100))
    #: A site's name, or `*`.
    site: Mapped[str] = mapped_column(String(60))
    title: Mapped[str] = mapped_column(Label(255), default="")
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
    updated_at: Mapped[datetime] = mapped_column(default=utc_now, index=True)
    #: What a model is sent in place of the messages up to `summary_through`.
    summary: Mapped[str | None] = mapped_column(Prose)
    summary_through: Mapped[int] = mapped_column(BigInteger, default=0)
    #: The turn that may write here, until its lease (a Unix time) runs out.
    running_turn: Mapped[str | None] = mapped_column(String(26), index=True)
    lease_until: Mapped[float] = mapped_column(Double, default=0)
    stop_requested: Mapped[bool] = mapped_column(default=False)
    #: The running reply so far, for a reloaded page or after a crash.
    partial_text: Mapped[str] = mapped_column(Prose, default="")


class ConversationSite(Model):
    """The sites that an all-sites conversation has drawn on. Its reader needs every one."""

    __tablename__ = "conversation_sites"

    conversation_id: Mapped[str] = mapped_column(
        ForeignKey("conversations.id", ondelete="CASCADE"), primary_key=True
    )
    site: Mapped[str] = mapped_column(String(60), primary_key=True)


class SearchWord(Model):
    """The index behind the search. It is looked up by range, which needs code point order."""

    __tablename__ = "search_words"
    __table_args__ = (Index(None, "conversation_id", "word"), {"sqlite_with_rowid": False})

    word: Mapped[str] = mapped_column(
        String(20).with_variant(String(20, collation="C"), "postgresql"), primary_key=True
    )
    conversation_id: Mapped[str] = mapped_column(
        ForeignKey("conversations.id", ondelete="CASCADE"), primary_key=True
    )


class StoredMessage(Model):
    __tablename__ = "messages"
    __table_args__ = (Index(None, "conversation_id", "id"), _NEVER_REUSE_IDS)

    id: Mapped[int] = mapped_column(Serial, primary_key=True)
    conversation_id: Mapped[str] = mapped_column(ForeignKey("conversations.id", ondelete="CASCADE"))
    #: user, assistant, tool (its content is the envelope) or error.
    role: Mapped[str] = mapped_column(String(10))
    content: Mapped[str] = mapped_column(Prose)
    tool_name: Mapped[str | None] = mapped_column(Label(255))
    tool_input: Mapped[dict[str, Any] | None] = mapped_column(Json)
    #: Described in chat/entries.py.
    details: Mapped[dict[str, Any]] = mapped_column(Json, default=dict)
    created_at: Mapped[datetime] = mapped_column(default=utc_now)


class Approval(Model):
    """A paused run. The row is deleted once decided, which is what makes an approval count once."""

    __tablename__ = "approvals"

    id: Mapped[str] = mapped_column(String(26), primary_key=True)
    conversation_id: Mapped[str] = mapped_column(
        ForeignKey("conversations.id", ondelete="CASCADE"), index=True
    )
    sealed_run: Mapped[str] = mapped_column(Prose)
    expires_at: Mapped[datetime]


class _DailyTotal:
    """A row whose `owner` or `site` is empty is a subtotal, over everyone or over every site."""

    day: Mapped[date] = mapped_column(primary_key=True, sort_order=-3)
    owner: Mapped[str] = mapped_column(String(60), primary_key=True, sort_order=-2)
    site: Mapped[str] = mapped_column(String(60), primary_key=True, sort_order=-1)
    owner_name: Mapped[str] = mapped_column(Label(100))
    errors: Mapped[int] = mapped_column(BigInteger, default=0)
    duration_ms: Mapped[int] = mapped_column(BigInteger, default=0)


class UsageDay(_DailyTotal, Model):
    """Kept as turns end, so that Analytics never reads the messages."""

    __tablename__ = "usage_days"
    __table_args__ = (
        Index(None, "owner", "day"),
        Index(None, "site", "day"),
        Index(None, "owner", "site", "day"),
    )

    provider: Mapped[str] = mapped_column(Label(60), primary_key=True)
    model: Mapped[str] = mapped_column(Label(160), primary_key=True)
    conversations: Mapped[int] = mapped_column(BigInteger, default=0)
    #: Questions and replies; tool rows are not counted.
    messages: Mapped[int] = mapped_column(BigInteger, default=0)
    #: Those that ended, with a reply or with an error.
    turns: Mapped[int] = mapped_column(BigInteger, default=0)
    input_tokens: Mapped[int] = mapped_column(BigInteger, default=0)
    output_tokens: Mapped[int] = mapped_column(BigInteger, default=0)
    cache_read_tokens: Mapped[int] = mapped_column(BigInteger, default=0)
    cache_write_tokens: Mapped[int] = mapped_column(BigInteger, default=0)
    cache_hits: Mapped[int] = mapped_column(BigInteger, default=0)


class ToolDay(_DailyTotal, Model):
    __tablename__ = "tool_days"
    __table_args__ = (
        Index(None, "owner", "day"),
        Index(None, "site", "day"),
        Index(None, "owner", "site", "day"),
    )

    tool: Mapped[str] = mapped_column(Label(100), primary_key=True)
    calls: Mapped[int] = mapped_column(BigInteger, default=0)


class AuditRecord(Model):
    __tablename__ = "audit_log"
    __table_args__ = tuple(
        Index(None, name, "id")
        for name in ("owner", "site", "tool", "door", "status", "personal", "all_sites")
    )

    id: Mapped[int] = mapped_column(Serial, primary_key=True)
    at: Mapped[datetime] = mapped_column(index=True)
    owner: Mapped[str] = mapped_column(String(60))
    owner_name: Mapped[str] = mapped_column(Label(100))
    door: Mapped[str] = mapped_column(String(20))
    site: Mapped[str] = mapped_column(String(60))
    tool: Mapped[str] = mapped_column(Label(100))
    #: JSON text, cut if long. None while Store Messages is off.
    arguments: Mapped[str | None] = mapped_column(Label(2000))
    status: Mapped[str] = mapped_column(Label(40))
    duration_ms: Mapped[int]
    conversation_id: Mapped[str | None] = mapped_column(String(26), index=True)
    #: The result held personal data. None where that was not recorded.
    personal: Mapped[bool | None]
    #: Asked of all sites. Such a call has a row for each site that it reached.
    all_sites: Mapped[bool] = mapped_column(default=False)
    #: Shared with the call's rows in `site_edits`.
    edit_id: Mapped[str | None] = mapped_column(String(26))


class SiteEdit(Model):
    """One write to one item of a site. Only the person who asked can approve, so `owner` did both."""

    __tablename__ = "site_edits"
    __table_args__ = (Index(None, "site", "id"), Index(None, "site", "state"), _NEVER_REUSE_IDS)

    id: Mapped[int] = mapped_column(Serial, primary_key=True)
    at: Mapped[datetime] = mapped_column(default=utc_now, index=True)
    #: The same for all that one card approved.
    edit_id: Mapped[str] = mapped_column(String(26), index=True)
    site: Mapped[str] = mapped_column(String(60))
    site_user: Mapped[str] = mapped_column(Label(100))
    owner: Mapped[str] = mapped_column(String(60))
    owner_name: Mapped[str] = mapped_column(Label(100))
    door: Mapped[str] = mapped_column(String(20))
    tool: Mapped[str] = mapped_column(Label(100))
    kind: Mapped[str] = mapped_column(String(40))
    item_id: Mapped[str] = mapped_column(Label(100))
    state: Mapped[str] = mapped_column(String(10))
    #: The row that this takes back. Being unique is what makes an undo happen once.
    undoes: Mapped[int | None] = mapped_column(BigInteger, index=True, unique=True)
    sealed_attempt: Mapped[str] = mapped_column(Prose)


class ModelPrice(Model):
    """For a million tokens, as decimal text."""

    __tablename__ = "model_prices"

    model: Mapped[str] = mapped_column(Label(160), primary_key=True)
    input: Mapped[str] = mapped_column(String(20))
    output: Mapped[str] = mapped_column(String(20))
    cached_input: Mapped[str | None] = mapped_column(String(20))
    cache_write: Mapped[str | None] = mapped_column(String(20))


class MemoryEntry(Model):
    __tablename__ = "memory"

    namespace: Mapped[str] = mapped_column(String(200), primary_key=True)
    name: Mapped[str] = mapped_column(String(255), primary_key=True)
    value: Mapped[Any] = mapped_column(Json, nullable=False)
    #: A Unix time.
    expires_at: Mapped[float | None] = mapped_column(Double)


class ImportedItem(Model):
    """What has come over from a site's plugin, so that it never comes twice, even once deleted here."""

    __tablename__ = "imported_items"

    site_id: Mapped[int] = mapped_column(ForeignKey("sites.id", ondelete="CASCADE"), primary_key=True)
    #: Of the conversation's or the memory entry's name in the plugin.
    digest: Mapped[str] = mapped_column(String(32), primary_key=True)
    conversation_id: Mapped[str | None] = mapped_column(String(26))
    #: A digest of each message, or of the value.
    seen: Mapped[list[str]] = mapped_column(Json)


class SharedValue(Model):
    """Cached values and rate buckets, when there is no Redis."""

    __tablename__ = "shared_values"

    digest: Mapped[str] = mapped_column(String(64), primary_key=True)
    value: Mapped[str] = mapped_column(Prose, default="")
    #: A Unix time. For a bucket, it is when the bucket will be full again.
    expires_at: Mapped[float] = mapped_column(Double, index=True)
