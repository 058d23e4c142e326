"""Tool results as cards that fit their data."""

from phpclaw_admin.web.cards.routes import blueprint

__all__ = ["blueprint"]
