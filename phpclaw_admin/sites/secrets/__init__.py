"""What counts as a secret, and how it is kept out of a text, a value and a table."""

from phpclaw_admin.sites.secrets.names import looks_secret
from phpclaw_admin.sites.secrets.text import WITHHELD, scrub_text
from phpclaw_admin.sites.secrets.values import scrub_value

__all__ = ["WITHHELD", "looks_secret", "scrub_text", "scrub_value"]
