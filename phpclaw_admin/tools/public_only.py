"""A role without `phpclaw_read_unpublished` sees only public content, and is told so."""

from phpclaw_admin.caller import READ_PERSONAL_DATA, READ_UNPUBLISHED
from phpclaw_admin.tools.base import ToolContext
from phpclaw_admin.tools.results import Result, ToolError


def sees_unpublished(context: ToolContext) -> bool:
    return context.caller.can(READ_UNPUBLISHED)


def sees_everything(context: ToolContext) -> bool:
    return sees_unpublished(context) and context.caller.can(READ_PERSONAL_DATA)


def require_unpublished(context: ToolContext, what: str) -> None:
    """An empty list would read as "there are none", so say that the role is the reason."""
    if not sees_unpublished(context):
        raise ToolError("FORBIDDEN", f"Your role sees only public content, so it may not list {what}.")


def warn_public_only(result: Result, context: ToolContext) -> Result:
    if not sees_unpublished(context):
        result.warn("PUBLIC_ONLY", "Your role sees only public content, so nothing else is counted.")
    return result
