"""The tables of saved reports: what each holds, whom it is about, and when it is sent."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, String, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from phpclaw_admin.store.columns import Json, Label, Prose, utc_now
from phpclaw_admin.store.database import Model

# Ids stand in addresses, alerts and the outbox, where an old one must not come to mean another row.
_NEVER_REUSE_IDS = {"sqlite_autoincrement": True}


class ReportSite(Model):
    __tablename__ = "report_sites"

    report_id: Mapped[int] = mapped_column(ForeignKey("reports.id", ondelete="CASCADE"), primary_key=True)
    site_id: Mapped[int] = mapped_column(ForeignKey("sites.id", ondelete="CASCADE"), primary_key=True)


class SavedReport(Model):
    __tablename__ = "reports"
    __table_args__ = (UniqueConstraint("user_id", "name"), _NEVER_REUSE_IDS)

    id: Mapped[int] = mapped_column(primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"))
    name: Mapped[str] = mapped_column(Label(100))
    #: `weekly` or `monthly` puts the client report before its pins. `pins` is those alone.
    kind: Mapped[str] = mapped_column(String(10))
    #: About every site that its owner has when it runs, and not those of `sites`.
    all_sites: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[datetime] = mapped_column(default=utc_now)

    sites: Mapped[list[ReportSite]] = relationship(cascade="all, delete-orphan", passive_deletes=True)
    pins: Mapped[list["Pin"]] = relationship(
        back_populates="report", order_by="Pin.position, Pin.id", cascade="all, delete", passive_deletes=True
    )
    schedules: Mapped[list["Schedule"]] = relationship(
        back_populates="report", order_by="Schedule.id", cascade="all, delete", passive_deletes=True
    )


class Pin(Model):
    """A card's call. No result is kept."""

    __tablename__ = "pins"
    __table_args__ = _NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    report_id: Mapped[int] = mapped_column(ForeignKey("reports.id", ondelete="CASCADE"), index=True)
    #: None for an all-sites card, which asks its report's sites.
    site_id: Mapped[int | None] = mapped_column(ForeignKey("sites.id", ondelete="CASCADE"), index=True)
    position: Mapped[int]
    title: Mapped[str] = mapped_column(Label(100))
    tool: Mapped[str] = mapped_column(Label(100))
    arguments: Mapped[dict[str, Any]] = mapped_column(Json)
    #: A `KeptPeriod` of watch/pin_periods.py.
    period: Mapped[dict[str, Any]] = mapped_column(Json)

    report: Mapped[SavedReport] = relationship(back_populates="pins")


class Schedule(Model):
    __tablename__ = "report_schedules"
    __table_args__ = _NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    report_id: Mapped[int] = mapped_column(ForeignKey("reports.id", ondelete="CASCADE"), index=True)
    destination_id: Mapped[int | None] = mapped_column(
        ForeignKey("destinations.id", ondelete="SET NULL"), index=True
    )
    #: `day`, `week` or `month`; and the weekday (Monday is 1) or the day of the month.
    every: Mapped[str] = mapped_column(String(10))
    day: Mapped[int]
    #: HH:MM in `zone`.
    time: Mapped[str] = mapped_column(String(5))
    zone: Mapped[str] = mapped_column(String(60))
    paused: Mapped[bool] = mapped_column(default=False)
    #: When it was made or last resumed.
    since: Mapped[datetime] = mapped_column(default=utc_now)
    #: Every time up to this has been dealt with.
    done_through: Mapped[datetime] = mapped_column(default=utc_now)
    #: Why the last one that was due was not sent.
    problem: Mapped[str] = mapped_column(Label(255), default="")

    report: Mapped[SavedReport] = relationship(back_populates="schedules")


class LetterheadRecord(Model):
    """The agency's name and logo. There is one row at most."""

    __tablename__ = "letterhead"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    name: Mapped[str] = mapped_column(Label(100))
    #: A PNG that the console wrote, in Base64.
    logo: Mapped[str] = mapped_column(Prose)
