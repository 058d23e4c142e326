"""The guards and listeners that watch a caller's work."""

from collections.abc import Sequence
from dataclasses import dataclass

from phpclaw_admin.agent.guards import Guard, rate_limit_guard
from phpclaw_admin.agent.lifecycle import Dispatcher
from phpclaw_admin.agent.stand_ins import StandIns
from phpclaw_admin.calls.scope import Scope
from phpclaw_admin.calls.stand_ins import stand_ins_for
from phpclaw_admin.cloud.client import CloudConfig, connect
from phpclaw_admin.core.configured import RATE_LIMIT_GUARD
from phpclaw_admin.core.console import console


@dataclass(frozen=True)
class Watchers:
    guards: Sequence[Guard]
    dispatcher: Dispatcher


def watchers_for(scope: Scope, stand_ins: StandIns | None = None) -> Watchers:
    """`stand_ins` are the run's. The cloud gets no personal data without them either."""
    config, registry, settings = console().config, console().registry, scope.settings
    guards, listeners = list(registry.guards), list(registry.listeners)
    if RATE_LIMIT_GUARD in config.guards:
        guards.append(rate_limit_guard(console().state, scope.caller.id))
    if scope.stores_messages:
        cloud = CloudConfig(
            settings["cloud_key"],
            settings["cloud_signing_secret"],
            settings["cloud_disable"],
            config.cloud_url,
        )
        cloud_guards, cloud_listeners = connect(
            cloud, console().state, lambda: stand_ins or stand_ins_for(scope)
        )
        guards += cloud_guards
        listeners += cloud_listeners
    return Watchers(guards, Dispatcher(listeners, config.events_bridge))
