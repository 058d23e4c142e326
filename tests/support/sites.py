"""Sites that our generator made (`made-…`) or the real CMSs wrote, and a toolbox to ask them with."""

import gzip
import json
import os
import tempfile
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import pytest

from phpclaw_admin.caller import CONSOLE
from phpclaw_admin.sites.discovery import SiteRequest, discover
from phpclaw_admin.sites.site import Site
from phpclaw_admin.sites.spec import SiteSpec
from phpclaw_admin.tools.base import Workspace
from phpclaw_admin.tools.policy import GrantedSite
from phpclaw_admin.tools.toolbox import Toolbox
from tests.support.made_sites import MADE, made_site

#: The moment at which the answers in truth.json hold.
NOW = datetime(2026, 12, 21, 12, tzinfo=UTC)
PREFIXES = {"shop-hpos": "wp_", "shop-legacy": "shop7_", "joomla-mysql": "x7k2q_", "joomla-pgsql": "m4vd9_"}


def shared_data(*parts):
    root = os.environ.get("PHPCLAW_TEST_DATA")
    if not root or not Path(root, "sites").is_dir():
        pytest.skip("PHPCLAW_TEST_DATA does not name the folder of test sites and recordings")
    return Path(root, *parts)


@cache
def truth_of(name):
    answers = json.loads(shared_data("sites", name, "truth.json").read_text())
    return {key: answer["value"] for key, answer in answers.items()}


def caller_with(*capabilities, groups=("*",)):
    return replace(CONSOLE, id="user:1", capabilities=frozenset(capabilities), tool_groups=frozenset(groups))


def toolbox_on(spec, tools, caller=CONSOLE, **options):
    unused = Path(tempfile.gettempdir(), "phpclaw-no-workspace")
    options = {"workspace": Workspace(unused, unused), "clock": lambda: NOW} | options
    return Toolbox(tools, caller, [GrantedSite(Site(spec))], **options)


@dataclass
class LoadedSite:
    name: str
    spec: SiteSpec
    #: Both None for a snapshot.
    server: object = None
    database: str | None = None

    @property
    def truth(self):
        return truth_of(self.name)

    @property
    def made(self):
        """What was written into a generated site: its rows, logins and secrets."""
        return made_site(self.name)

    def sql(self, script):
        return self.server.sql(script, self.database)

    def call(self, tool, arguments=None, caller=CONSOLE):
        """Run a `Tool` through the toolbox and return its envelope."""
        return toolbox_on(self.spec, [tool], caller).run(tool.name, arguments or {}).envelope


def dump_of(name):
    if name in MADE:
        return made_site(name).dump
    return gzip.decompress(shared_data("sites", name, "dump.sql.gz").read_bytes())


def dump_file(name, folder):
    file = folder / "dump.sql.gz"
    file.write_bytes(gzip.compress(dump_of(name), 1))
    return file


def load_site(name, server, scratch):
    dump = dump_of(name)
    database = server.create_database()
    server.sql(dump, database)
    if "joomla" not in name:
        # Just after an import the server takes every table for empty, and joins them in any order.
        server.sql(f"ANALYZE TABLE {', '.join(server.sql('SHOW TABLES', database).split())}", database)
    folder = _site_folder(name, scratch)
    kind = "joomla" if folder else "wordpress"
    spec = SiteSpec(name, kind, server.url(database), (PREFIXES | MADE)[name], path=folder and str(folder))
    return LoadedSite(name, spec, server, database)


def load_snapshot(name, scratch):
    request = SiteRequest(name, _site_folder(name, scratch), dump=dump_file(name, scratch))
    return LoadedSite(name, discover(request, scratch))


def _site_folder(name, scratch):
    """Joomla keeps its name, time zone and secret in its configuration file alone."""
    if "joomla" not in name:
        return None
    folder = Path(tempfile.mkdtemp(dir=scratch))
    if name in MADE:
        configuration = made_site(name).configuration.encode()
    else:
        configuration = shared_data("sites", name, "configuration.php.txt").read_bytes()
    (folder / "configuration.php").write_bytes(configuration)
    return folder
