"""The doctor's checks of the providers. Only a real call can show that one works."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import get_args

from phpclaw_admin.auth.access import granted_sites
from phpclaw_admin.caller import Caller
from phpclaw_admin.errors import ConsoleError
from phpclaw_admin.operations.checks import N_, Check, Text
from phpclaw_admin.providers.outcomes import LastCall, Watched
from phpclaw_admin.providers.probe import check_connection
from phpclaw_admin.providers.types import ProviderError
from phpclaw_admin.settings.endpoints import Endpoint, Slot, endpoint_of
from phpclaw_admin.settings.in_force import Settings, settings_for
from phpclaw_admin.settings.saved import read_layers
from phpclaw_admin.store.columns import utc_now
from phpclaw_admin.store.database import current_home, db
from phpclaw_admin.store.errors import StoreError


@dataclass(frozen=True)
class _InForce:
    title: Text
    slot: Slot
    #: Or why there is none to call.
    endpoint: Endpoint | str


def check_providers(caller: Caller, *, ask: bool = False) -> list[Check]:
    """The console's provider and fallback, and those of the caller's sites that have their own.

    `ask` tests them all at once. Otherwise each shows how its last call went.
    """
    try:
        in_force = list(_in_force(caller))
        providers = {
            one.endpoint: one.endpoint.build() for one in in_force if isinstance(one.endpoint, Endpoint)
        }
        db.session.commit()  # Frees the store's connection while a provider takes its time.
    except ConsoleError as error:
        cause = str(error) if caller.manages_console else N_("The console's settings cannot be read.")
        return [
            Check(N_("Provider"), "problem", cause, N_("That must be put right before a model can be asked."))
        ]
    if ask:
        with ThreadPoolExecutor(len(providers) or 1) as pool:
            calls = dict(zip(providers, pool.map(_test, providers.values()), strict=True))
    else:
        calls = {endpoint: _remembered(provider) for endpoint, provider in providers.items()}
    # What a provider said of a question may quote it, and it may have been about another site.
    shows_cause = ask or caller.manages_console
    return [
        _not_set_up(one, one.endpoint)
        if isinstance(one.endpoint, str)
        else _verdict(one, one.endpoint, calls[one.endpoint], shows_cause)
        for one in in_force
    ]


def _in_force(caller: Caller) -> Iterator[_InForce]:
    names = [site.name for site in granted_sites(caller)]
    layers, shared = read_layers(*names), settings_for()
    for slot in get_args(Slot):
        usual = _endpoint(shared, slot)
        used = {name: _endpoint(shared.with_layer(layers[name]), slot) for name in names}
        if usual and (caller.manages_console or usual in used.values()):
            yield _InForce(N_("Fallback provider") if slot else N_("Provider"), slot, usual)
        for name, own in used.items():
            if own and own != usual:
                title = (
                    N_("Fallback of %(site)s", site=name) if slot else N_("Provider of %(site)s", site=name)
                )
                yield _InForce(title, slot, own)


def _endpoint(settings: Settings, slot: Slot) -> Endpoint | str | None:
    if slot and not settings["fallback_provider"]:
        return None
    try:
        endpoint = endpoint_of(settings, slot)
        endpoint.build()
    except ProviderError as error:
        return str(error)
    return endpoint


def _test(provider: Watched) -> LastCall | None:
    try:
        check_connection(provider)
    except ProviderError as error:
        return LastCall(utc_now(), str(error))
    return LastCall(utc_now(), None)


def _remembered(provider: Watched) -> LastCall | None:
    with suppress(StoreError):  # Redis is down, which has a check of its own.
        return provider.last_call()
    return None


def _not_set_up(one: _InForce, cause: str) -> Check:
    if one.slot:
        return Check(one.title, "warning", cause, N_("Until then, the main provider has no fallback."))
    return Check(one.title, "problem", cause, N_("Until then, only tools and quick answers work."))


def _verdict(one: _InForce, endpoint: Endpoint, call: LastCall | None, shows_cause: bool) -> Check:
    named = {"provider": endpoint.definition.label, "model": endpoint.model or "?"}
    test = f"{current_home().program} doctor --ask-provider"
    if call is None:
        if endpoint.api_key:
            summary = N_("Not tested: %(provider)s, with the model %(model)s. An API key is set.", **named)
        else:
            summary = N_("Not tested: %(provider)s, with the model %(model)s and no API key.", **named)
        return Check(one.title, "note", summary, N_("Use Test Connection, or run: %(test)s", test=test))
    named["time"] = f"{call.at:%Y-%m-%d %H:%M}"
    if call.error is None:
        summary = N_("%(provider)s answered at %(time)s UTC, with the model %(model)s.", **named)
        return Check(one.title, "ok", summary)
    named["cause"] = call.error if shows_cause else ""
    return Check(
        one.title,
        "warning" if one.slot else "problem",
        N_("%(provider)s failed at %(time)s UTC, with the model %(model)s. %(cause)s", **named),
        N_(
            "Check its key, model and address in Settings. Then use Test Connection, or run: %(test)s",
            test=test,
        ),
    )
