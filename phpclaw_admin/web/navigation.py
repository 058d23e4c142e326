"""The sidebar's links. A user sees those that they may open."""

from collections.abc import Iterator
from dataclasses import dataclass

from flask import request
from flask_babel import gettext as _

from phpclaw_admin.settings.table import N_
from phpclaw_admin.web.access import Rule, anyone, current_caller, is_manager, may_chat, may_configure


@dataclass(frozen=True)
class Link:
    path: str
    label: str
    icon: str
    is_for: Rule

    @property
    def href(self) -> str:
        return request.script_root + self.path

    @property
    def is_current(self) -> bool:
        return request.path == self.path or request.path.startswith(f"{self.path}/")


_SECTIONS = {
    "": (
        Link("/", N_("Dashboard"), "dashboard", anyone),
        Link("/chat", N_("Chat"), "chat", may_chat),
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
