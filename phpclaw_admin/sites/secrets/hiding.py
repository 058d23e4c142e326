"""The earlier name of `places`."""

from phpclaw_admin.sites.secrets.places import Places as Hiding
from phpclaw_admin.sites.secrets.places import key_columns

__all__ = ["Hiding", "key_columns"]
