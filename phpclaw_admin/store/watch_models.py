"""The tables of jobs, alerts and their delivery."""

from datetime import datetime
from typing import Any

from sqlalchemy import BigInteger, Double, ForeignKey, Index, String
from sqlalchemy.orm import Mapped, mapped_column

from phpclaw_admin.store.columns import Json, Label, Prose, Serial, utc_now
from phpclaw_admin.store.database import Model


class Job(Model):
    """Its times are Unix times."""

    __tablename__ = "jobs"

    kind: Mapped[str] = mapped_column(String(20), primary_key=True)
    name: Mapped[str] = mapped_column(String(60), primary_key=True)
    #: A digest of what `due_at` was worked out from.
    timing: Mapped[str] = mapped_column(String(32))
    due_at: Mapped[float] = mapped_column(Double)
    holder: Mapped[str | None] = mapped_column(String(26))
    #: The end of the holder's lease. With no holder, the earliest time for another try.
    held_until: Mapped[float] = mapped_column(Double, default=0)
    failures: Mapped[int] = mapped_column(default=0)
    #: When the last run that ended well began.
    ran_at: Mapped[float | None] = mapped_column(Double)


class Destination(Model):
    __tablename__ = "destinations"
    __table_args__ = {"sqlite_autoincrement": True}

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(String(80), unique=True)
    #: Email, Slack, Teams or Webhook. Nothing else of the address is ever shown.
    service: Mapped[str] = mapped_column(String(20))
    sealed_url: Mapped[str] = mapped_column(Prose)
    #: Who may choose it, besides those who manage the console.
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id", ondelete="SET NULL"), index=True)


class Delivery(Model):
    __tablename__ = "deliveries"
    __table_args__ = (Index(None, "source", "id"), {"sqlite_autoincrement": True})

    id: Mapped[int] = mapped_column(Serial, primary_key=True)
    #: Such as `alert:3` or `report:7`.
    source: Mapped[str] = mapped_column(String(60))
    #: A digest of the occasion and the destination, which is how a rerun job sends nothing twice.
    once: Mapped[str] = mapped_column(String(64), unique=True)
    destination_id: Mapped[int | None] = mapped_column(
        ForeignKey("destinations.id", ondelete="SET NULL"), index=True
    )
    destination_name: Mapped[str] = mapped_column(String(80))
    #: None for the console itself.
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"), index=True)
    #: The sites and rights that the message was made with.
    access: Mapped[dict[str, Any]] = mapped_column(Json)
    subject: Mapped[str] = mapped_column(Label(255))
    #: Kept only while it is pending.
    sealed_message: Mapped[str | None] = mapped_column(Prose)
    #: pending, sent, failed or cancelled.
    status: Mapped[str] = mapped_column(String(10), default="pending", index=True)
    attempts: Mapped[int] = mapped_column(default=0)
    detail: Mapped[str] = mapped_column(Label(255), default="")
    created_at: Mapped[datetime] = mapped_column(default=utc_now, index=True)
    next_try_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]


class Alert(Model):
    __tablename__ = "alerts"
    __table_args__ = (Index(None, "user_id", "name", unique=True), {"sqlite_autoincrement": True})

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(String(60))
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"))
    #: None for each of the owner's sites.
    site_id: Mapped[int | None] = mapped_column(ForeignKey("sites.id", ondelete="CASCADE"), index=True)
    destination_id: Mapped[int | None] = mapped_column(
        ForeignKey("destinations.id", ondelete="SET NULL"), index=True
    )
    kinds: Mapped[list[str]] = mapped_column(Json)
    #: For a pinned question: described in watch/questions.py.
    question: Mapped[dict[str, Any] | None] = mapped_column(Json)
    paused: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[datetime] = mapped_column(default=utc_now)


class AlertState(Model):
    """What an alert has told of one site. There is no row before its first reading."""

    __tablename__ = "alert_states"

    alert_id: Mapped[int] = mapped_column(ForeignKey("alerts.id", ondelete="CASCADE"), primary_key=True)
    site_id: Mapped[int] = mapped_column(
        ForeignKey("sites.id", ondelete="CASCADE"), primary_key=True, index=True
    )
    #: What has started and not ended, by its key: described in watch/telling.py.
    told: Mapped[dict[str, Any]] = mapped_column(Json)
    #: The newest of the site's changes that has been looked at.
    change_id: Mapped[int] = mapped_column(BigInteger, default=0)
    #: Goes up with every reading, so that of two at once only one counts.
    revision: Mapped[int] = mapped_column(default=0)
    read_at: Mapped[datetime]
