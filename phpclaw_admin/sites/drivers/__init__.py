"""What differs between database servers: connecting read-only, time limits and error codes."""

from functools import cache
from importlib import import_module

from phpclaw_admin.sites.drivers.base import Driver
from phpclaw_admin.sites.spec import Dialect


@cache
def driver_for(dialect: Dialect) -> Driver:
    """Imports only the client library that is needed: psycopg alone would slow every command."""
    driver: Driver = import_module(f"{__name__}.{dialect}").DRIVER
    return driver
