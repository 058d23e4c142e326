"""The Chat page: conversations, and turns streamed to the browser as HTML."""

from phpclaw_admin.web.chat import pages, turns  # noqa: F401  (They add their routes.)
from phpclaw_admin.web.chat.routing import blueprint

__all__ = ["blueprint"]
