"""What every template can use, the sidebar's links among it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from flask import Flask, request
from flask_babel import format_timedelta, get_locale
from flask_babel import gettext as _
from flask_login import current_user
from markupsafe import Markup

from phpclaw_admin.assets import STATIC
from phpclaw_admin.settings.table import N_
from phpclaw_admin.store.columns import utc_now
from phpclaw_admin.store.database import current_home
from phpclaw_admin.web.access import Rule, anyone, current_caller, is_manager, may_chat, may_configure


@dataclass(frozen=True)
class Link:
    path: str
    label: str
    icon: str
    is_for: Rule
    #: Another path whose pages belong to it.
    also: str = ""

    @property
    def href(self) -> str:
        return request.script_root + self.path

    @property
    def is_current(self) -> bool:
        paths = filter(None, (self.path, self.also))
        return any(request.path == path or request.path.startswith(f"{path}/") for path in paths)


_SECTIONS = {
    "": (
        Link("/", N_("Dashboard"), "dashboard", anyone),
        Link("/chat", N_("Chat"), "chat", may_chat),
        Link("/reports", N_("Reports"), "file", may_chat),
        Link("/alerts", N_("Alerts"), "bell", may_chat, also="/destinations"),
        Link("/analytics", N_("Analytics"), "chart", may_chat),
        Link("/audit", N_("Audit log"), "audit", may_chat),
    ),
    N_("Manage"): (
        Link("/sites", N_("Sites"), "globe", is_manager),
        Link("/users", N_("Users"), "users", is_manager),
        Link("/settings", N_("Settings"), "settings", may_configure),
        Link("/health", N_("Health"), "health", may_configure),
    ),
    N_("Help"): (
        Link("/guide", N_("Guide"), "book", may_chat),
        Link("/about", N_("About"), "info", may_chat),
    ),
}


def navigation() -> Iterator[tuple[str, list[Link]]]:
    for heading, links in _SECTIONS.items():
        if shown := [link for link in links if link.is_for(current_caller())]:
            yield heading and _(heading), shown


def init_app(app: Flask) -> None:
    environment = app.jinja_env
    environment.trim_blocks = environment.lstrip_blocks = True
    environment.policies["ext.i18n.trimmed"] = True
    environment.filters.update(ago=_ago, attributes=_attributes)
    environment.globals.update(current_user=current_user, language=_language, navigation=navigation)
    environment.globals.update(
        direction=lambda: get_locale().text_direction, program=lambda: current_home().program
    )
    app.url_defaults(_version_static_files)


def _attributes(named: Mapping[str, Any]) -> Markup:
    """True gives an attribute without a value; None and False give none."""
    return Markup().join(
        Markup(' {}="{}"').format(name.rstrip("_").replace("_", "-"), "" if value is True else value)
        for name, value in named.items()
        if value is not None and value is not False
    )


def _ago(moment: datetime) -> str:
    since = moment - utc_now()
    return str(
        _("just now") if abs(since) < timedelta(minutes=1) else format_timedelta(since, add_direction=True)
    )


def _language() -> str:
    return str(get_locale()).replace("_", "-")


def _version_static_files(endpoint: str, values: dict[str, Any]) -> None:
    """A changed file gets a new address, so browsers may keep each for ever."""
    if endpoint == "static":
        values["v"] = f"{int(Path(STATIC, values['filename']).stat().st_mtime):x}"
