"""phpClaw Cloud, as a bundled extension: its scan guards and its tracing. Without a key none of it loads."""

from collections.abc import Iterable, Sequence
from typing import Any

from phpclaw_admin.hookspecs import RunContext, hookimpl


@hookimpl
def phpclaw_extra_guards(run: RunContext) -> Iterable[Any]:
    return _connect(run)[0]


@hookimpl
def phpclaw_extra_hooks(run: RunContext) -> Iterable[Any]:
    return _connect(run)[1]


def _connect(run: RunContext) -> tuple[Sequence[Any], Sequence[Any]]:
    if not (run.stores_messages and run.settings["cloud_key"]):
        return [], []
    from phpclaw_admin.cloud.api import CloudConfig
    from phpclaw_admin.cloud.client import connect

    key, secret, disable = (run.settings[f"cloud_{name}"] for name in ("key", "signing_secret", "disable"))
    return connect(CloudConfig(key, secret, disable, run.config.cloud_url), run.state, run.stand_ins)
