"""Checks that the console can do its work, each with what to do if it cannot."""

from functools import partial
from typing import get_args

from sqlalchemy.exc import SQLAlchemyError

from phpclaw_admin.auth.access import granted_sites
from phpclaw_admin.caller import CONSOLE, Caller
from phpclaw_admin.core.console import console
from phpclaw_admin.errors import ConsoleError
from phpclaw_admin.operations import doctor_machine as machine
from phpclaw_admin.operations.checks import N_, Check, Status
from phpclaw_admin.operations.doctor_providers import check_providers
from phpclaw_admin.sites import report
from phpclaw_admin.sites.errors import SiteError
from phpclaw_admin.sites.site import Site
from phpclaw_admin.sites.spec import SiteSpec
from phpclaw_admin.store.database import db
from phpclaw_admin.store.errors import describe_failure
from phpclaw_admin.store.home import Home
from phpclaw_admin.store.sites import spec_of
from phpclaw_admin.tools.fanout import fan_out

SITE_DEADLINE_SECONDS = 10.0
_RESTORE_KEY = N_("Put back the key that it was saved with, from a backup.")


def diagnose(caller: Caller = CONSOLE, *, ask_provider: bool = False) -> list[Check]:
    """`ask_provider` puts a short turn to each provider. Nothing else here costs anything."""
    return [*check_providers(caller, ask=ask_provider), *check_machine(caller), *check_sites(caller)]


def diagnose_startup(error: ConsoleError | SQLAlchemyError | OSError) -> list[Check]:
    """What can be said when the store cannot be opened. It needs no app."""
    home = Home.locate()
    return [machine.store_failure(error), machine.data_folder(home), machine.key_file(home)]


def check_machine(caller: Caller) -> list[Check]:
    """Empty for anyone who does not manage the whole console, as these name paths and servers."""
    if not caller.manages_console:
        return []
    home = console().home
    return [
        machine.store(),
        machine.redis(),
        machine.data_folder(home),
        machine.key_file(home),
        *machine.configuration(),
        machine.administrator(),
        machine.php(),
    ]


def check_sites(caller: Caller) -> list[Check]:
    """The worst first. All are asked at once, so that the slowest site sets the time."""
    records, program = granted_sites(caller), console().home.program
    db.session.commit()
    if not records:
        advice = N_("Add one on the Sites page, or with: %(program)s site add NAME PATH", program=program)
        return [Check(N_("Sites"), "warning", N_("There is no site yet."), advice)]
    checks, jobs = {}, {}
    for record in records:
        try:
            jobs[record.name] = partial(_site, spec_of(record), caller, program)
        except ConsoleError as error:
            checks[record.name] = Check(record.name, "problem", describe_failure(error), _RESTORE_KEY)
    late = N_("No answer within %(seconds)g seconds.", seconds=SITE_DEADLINE_SECONDS)
    advice = N_(
        "Check that its database server is up, and that no firewall drops this machine's connections."
    )
    for name, check in fan_out(jobs, SITE_DEADLINE_SECONDS).items():
        checks[name] = check or Check(name, "problem", late, advice)
    return sorted(
        checks.values(), key=lambda check: (-get_args(Status).index(check.status), str(check.title))
    )


def _site(spec: SiteSpec, caller: Caller, program: str) -> Check:
    try:
        found = report.check(Site(spec))
    except SiteError as error:
        if not caller.manages_console:
            advice = N_("Tell an administrator of the whole console.")
            return Check(spec.name, "problem", N_("Its database cannot be read."), advice)
        advice = N_(
            "If its details have changed, edit it under Sites or run: %(program)s site refresh %(site)s",
            program=program,
            site=spec.name,
        )
        return Check(spec.name, "problem", str(error), advice)
    named = {"cms": f"{found.cms} {found.cms_version or ''}".strip(), "server": found.server_version}
    if found.can_write:
        summary = N_("Connected to %(cms)s on %(server)s, with an account that may write.", **named)
    else:
        summary = N_("Connected to %(cms)s on %(server)s, read-only.", **named)
    remarks = " ".join(found.warnings) if caller.manages_console else ""
    if found.can_write:
        return Check(spec.name, "warning", summary, remarks or N_("An account with only SELECT is safer."))
    return Check(spec.name, "note" if remarks else "ok", summary, remarks or None)
