"""Checks that the console can do its work, each with what to do if it cannot."""

from collections.abc import Iterator
from functools import partial
from typing import get_args

from sqlalchemy.exc import SQLAlchemyError

from phpclaw_admin.chat.access import granted_sites
from phpclaw_admin.chat.console import console
from phpclaw_admin.chat.endpoints import Slot, endpoint_of
from phpclaw_admin.chat.settings import Settings, settings_for
from phpclaw_admin.operations import doctor_machine as machine
from phpclaw_admin.operations.checks import N_, Check, Status, Text
from phpclaw_admin.providers.probe import check_connection
from phpclaw_admin.providers.types import ProviderError
from phpclaw_admin.sites import report
from phpclaw_admin.sites.errors import SiteError
from phpclaw_admin.sites.site import Site
from phpclaw_admin.sites.spec import SiteSpec
from phpclaw_admin.store.database import db
from phpclaw_admin.store.errors import StoreError, describe_failure
from phpclaw_admin.store.home import Home
from phpclaw_admin.store.settings import read_layers
from phpclaw_admin.store.sites import spec_of
from phpclaw_admin.tools.caller import CONSOLE, Caller
from phpclaw_admin.tools.fanout import fan_out

SITE_DEADLINE_SECONDS = 10.0
_PROVIDER_KEYS = ("provider", "model", "api_key", "base_url")
_RESTORE_KEY = N_("Put back the key that it was saved with, from a backup.")


def diagnose(caller: Caller = CONSOLE, *, ask_provider: bool = False) -> list[Check]:
    """`ask_provider` sends each provider one short prompt. Nothing else here costs anything."""
    return [*check_providers(caller, ask=ask_provider), *check_machine(caller), *check_sites(caller)]


def diagnose_startup(error: StoreError | SQLAlchemyError | OSError) -> list[Check]:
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


def check_providers(caller: Caller, *, ask: bool = False) -> list[Check]:
    """The console's provider and fallback, and those of the caller's sites that have their own."""
    names = [site.name for site in granted_sites(caller)]
    try:
        layers, shared = read_layers(*names), settings_for()
        db.session.commit()  # Frees the store's connection while a provider takes its time.
        return list(
            _providers(shared, {name: shared.with_layer(layers[name]) for name in names}, caller, ask)
        )
    except StoreError as error:
        cause = str(error) if caller.manages_console else N_("The console's settings cannot be read.")
        return [
            Check(N_("Provider"), "problem", cause, N_("That must be put right before a model can be asked."))
        ]


def _providers(shared: Settings, sites: dict[str, Settings], caller: Caller, ask: bool) -> Iterator[Check]:
    own = {name: settings for name, settings in sites.items() if any(map(settings.overrides, _PROVIDER_KEYS))}
    if caller.manages_console or len(own) < len(sites):
        yield _provider(N_("Provider"), shared, "", ask)
        if shared["fallback_provider"]:
            yield _provider(N_("Fallback provider"), shared, "fallback_", ask)
    for name, settings in own.items():
        yield _provider(N_("Provider of %(site)s", site=name), settings, "", ask)


def _provider(title: Text, settings: Settings, slot: Slot, ask: bool) -> Check:
    try:
        endpoint = endpoint_of(settings, slot)
        provider = endpoint.build()
        if ask:
            check_connection(provider)
    except ProviderError as error:
        if error.kind != "not_configured":
            advice = N_("Check its key, model and address in Settings.")
            return Check(title, "warning" if slot else "problem", str(error), advice)
        if slot:
            return Check(title, "warning", str(error), N_("Until then, the main provider has no fallback."))
        return Check(title, "problem", str(error), N_("Until then, only tools and quick answers work."))
    named = {"provider": endpoint.definition.label, "model": endpoint.model or "?"}
    if ask:
        return Check(title, "ok", N_("%(provider)s answered, with the model %(model)s.", **named))
    if endpoint.api_key:
        return Check(title, "ok", N_("%(provider)s, with the model %(model)s. An API key is set.", **named))
    return Check(title, "ok", N_("%(provider)s, with the model %(model)s and no API key.", **named))


def check_sites(caller: Caller) -> list[Check]:
    """The worst first. All are asked at once, so that the slowest site sets the time."""
    records = granted_sites(caller)
    db.session.commit()
    if not records:
        advice = N_("Add one on the Sites page, or with: phpclaw site add NAME PATH")
        return [Check(N_("Sites"), "warning", N_("There is no site yet."), advice)]
    checks, jobs = {}, {}
    for record in records:
        try:
            jobs[record.name] = partial(_site, spec_of(record), caller)
        except StoreError as error:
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


def _site(spec: SiteSpec, caller: Caller) -> Check:
    try:
        found = report.check(Site(spec))
    except SiteError as error:
        if not caller.manages_console:
            advice = N_("Tell an administrator of the whole console.")
            return Check(spec.name, "problem", N_("Its database cannot be read."), advice)
        advice = N_(
            "If its details have changed, edit it under Sites or run: phpclaw site refresh %(site)s",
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
