"""Saved reports: whose they are, and which sites they are about."""

from collections.abc import Collection
from dataclasses import replace

from flask_babel import gettext
from sqlalchemy import ColumnElement, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import selectinload

from phpclaw_admin.auth.access import granted_sites, open_site
from phpclaw_admin.caller import EVERY, Caller
from phpclaw_admin.errors import InvalidError, RefusedError
from phpclaw_admin.store.database import db
from phpclaw_admin.store.report_models import ReportSite, SavedReport
from phpclaw_admin.watch.outbox import cancel_pending
from phpclaw_admin.watch.owners import caller_of, user_id_of

KINDS = ("monthly", "weekly", "pins")
LONGEST_NAME = 100


def own_reports(caller: Caller) -> list[SavedReport]:
    return _reports(SavedReport.user_id == user_id_of(caller))


def visible_reports(caller: Caller) -> list[SavedReport]:
    """A console administrator looks after everyone's."""
    return _reports() if caller.manages_console else own_reports(caller)


def open_report(caller: Caller, report_id: int) -> SavedReport:
    report = db.session.get(SavedReport, report_id) if report_id < 2**31 else None
    if report is None or not (caller.manages_console or report.user_id == user_id_of(caller)):
        raise RefusedError("not_found", gettext("There is no such report. It may have been deleted."))
    return report


def new_report(caller: Caller, name: str, kind: str, sites: Collection[str]) -> SavedReport:
    """The caller commits."""
    if kind not in KINDS:
        raise InvalidError(gettext("Choose what the report holds."), "kind")
    report = SavedReport(user_id=user_id_of(caller), kind=kind)
    change_report(report, caller, name, sites)
    return report


def change_report(report: SavedReport, owner: Caller, name: str, sites: Collection[str]) -> None:
    """`sites` are names, or `*`. The caller commits."""
    name = checked_name(name, "name")
    taken = InvalidError(gettext("There is already a report of that name."), "name")
    if any(other is not report and other.name.casefold() == name.casefold() for other in own_reports(owner)):
        raise taken
    if not sites:
        raise InvalidError(gettext("Choose at least one site."), "sites")
    ids = set() if EVERY in sites else {open_site(owner, site).id for site in sites}
    had = {row.site_id: row for row in report.sites}
    if report.id and EVERY not in sites and (report.all_sites or had.keys() - ids):
        cancel_pending("A site was taken out of its report.", source=source_of(report))
    report.name, report.all_sites = name, EVERY in sites
    report.sites = [had.get(site_id) or ReportSite(site_id=site_id) for site_id in ids]
    db.session.add(report)
    try:
        db.session.flush()
    except IntegrityError:
        db.session.rollback()
        raise taken from None


def checked_name(text: str, field: str) -> str:
    name = " ".join(text.split())
    if not 0 < len(name) <= LONGEST_NAME:
        raise InvalidError(gettext("Give a name of 1 to %(num)d characters.", num=LONGEST_NAME), field)
    return name


def is_about(report: SavedReport, site_id: int) -> bool:
    return report.all_sites or any(row.site_id == site_id for row in report.sites)


def source_of(report: SavedReport) -> str:
    """Its name in the outbox."""
    return f"report:{report.id}"


def owner_of(report: SavedReport) -> Caller:
    if (owner := caller_of(report.user_id)) is None:
        raise RefusedError("forbidden", gettext("The report's owner may no longer use the console."))
    return owner


def access_of(report: SavedReport) -> Caller:
    """Its owner as they are now, with no site but the report's. Raises `RefusedError`."""
    owner = owner_of(report)
    names = frozenset(site.name for site in granted_sites(owner) if is_about(report, site.id))
    if not names:
        raise RefusedError("forbidden", gettext("The report's owner no longer has any of its sites."))
    return replace(owner, sites=names)


def _reports(*conditions: ColumnElement[bool]) -> list[SavedReport]:
    parts = map(selectinload, (SavedReport.sites, SavedReport.pins, SavedReport.schedules))
    found = db.session.scalars(select(SavedReport).where(*conditions).options(*parts))
    return sorted(found, key=lambda report: report.name.casefold())
