"""The audit log: every tool call, through every door."""

from flask import Blueprint, render_template, request
from flask_babel import gettext as _

from phpclaw_admin.core.console import console
from phpclaw_admin.errors import InvalidError
from phpclaw_admin.store.audit import (
    OUTCOMES,
    PERSONAL,
    REFUSALS,
    AuditFilter,
    audit_page,
    leaves_out_unknown,
)
from phpclaw_admin.web import filters
from phpclaw_admin.web.access import needs_chat

blueprint = Blueprint("audit", __name__)

_LARGEST_ID = 2**63 - 1


@blueprint.get("/audit")
@needs_chat
def show() -> str:
    scope = filters.asked_scope()
    tool, door, outcome, personal = (
        filters.argument(name).lower() for name in ("tool", "door", "outcome", "personal")
    )
    outcome = outcome if outcome in OUTCOMES else ""
    personal = personal if personal in PERSONAL else ""
    before = min(max(request.args.get("before", 0, type=int), 0), _LARGEST_ID)
    try:
        wanted = AuditFilter(tool, door, outcome, *filters.asked_days(), personal=personal)
        page, error = audit_page(scope, wanted, before), None
    except InvalidError as refusal:
        wanted, page, error = AuditFilter(tool, door, outcome, personal=personal), None, refusal
    tools = {name: name for name in sorted(console().registry.tool_names(groups=False))}
    return render_template(
        filters.page_or_results("audit"),
        scope=scope,
        wanted=wanted,
        page=page,
        error=error,
        leaves_out_unknown=leaves_out_unknown(scope, wanted),
        is_first_page=not before,
        is_filtered=bool(scope.site or scope.owner) or wanted != AuditFilter(),
        filters=filters,
        tools={"": _("Any tool")} | tools,
        refusals=REFUSALS,
        doors=_doors(),
    )


def _doors() -> dict[str, str]:
    return {
        "": _("Any way"),
        "web": _("Browser"),
        "api": _("API"),
        "cli": _("Terminal"),
        "mcp": _("MCP"),
        "bridge": _("Bridge"),
        "watch": _("Alert or report"),
    }
