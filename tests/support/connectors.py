"""Sites that run the connector's real ZIP under PHP's own server, and a proxy to stand before them."""

import json
import os
import re
import signal
import subprocess
import threading
import time
import zipfile
from contextlib import contextmanager
from dataclasses import replace
from http.client import HTTPConnection
from io import BytesIO
from pathlib import Path

from sqlalchemy import make_url

from phpclaw_admin.sites.config.reading import config_of
from phpclaw_admin.sites.connector.package import build_zip
from phpclaw_admin.sites.connector.pairing import Pairing
from phpclaw_admin.sites.discovery import SiteRequest, discover
from phpclaw_admin.sites.reader import SiteReader
from tests.support.local_http import LocalServer
from tests.support.servers import free_port, is_listening, program, wait_until
from tests.support.site_tools import toolbox_over

OPCACHE = ("opcache.enable=1", "opcache.enable_cli=1", "opcache.file_update_protection=0")


class PhpServer:
    def __init__(self, folder, *settings, port=None):
        self.folder, self.port = folder, port or free_port()
        self.origin = f"http://127.0.0.1:{self.port}"
        # Tests change files that PHP has just run.
        self.settings = ["opcache.enable=0", "sendmail_path=/bin/true", *settings]

    def __enter__(self):
        options = [part for setting in self.settings for part in ("-d", setting)]
        self.process = subprocess.Popen(
            [program("php"), *options, "-q", "-S", f"127.0.0.1:{self.port}", "-t", self.folder],
            env=os.environ | {"PHP_CLI_SERVER_WORKERS": "3"},
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        wait_until(lambda: is_listening(self.port), "PHP's server")
        return self

    def __exit__(self, *_):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


class Proxy(LocalServer):
    """Passes requests on to `upstream`, a port. `obstacle(exchange)` may answer in its place."""

    upstream = obstacle = None
    delay = 0

    def __init__(self, **options):
        super().__init__(self._answer, **options)
        self.running = self.most_at_once = 0
        self._lock = threading.Lock()

    def _answer(self, exchange):
        if self.obstacle:
            return self.obstacle(exchange)
        with self._lock:
            self.running += 1
            self.most_at_once = max(self.most_at_once, self.running)
        time.sleep(self.delay)
        status, headers, body = self.pass_on(exchange.received)
        with self._lock:
            self.running -= 1
        # One by one, for there may be several cookies.
        headers["Content-Length"] = str(len(body))
        exchange.start(status, headers)
        return exchange.wfile.write(body)

    def pass_on(self, received, body=None):
        connection = HTTPConnection("127.0.0.1", self.upstream)
        headers = {name: value for name, value in received.headers.items() if name != "Content-Length"}
        connection.request(received.method, received.path, received.body if body is None else body, headers)
        with connection.getresponse() as response:
            del response.headers["Connection"]
            return response.status, response.headers, response.read()


def unpack(pairing, parent, name="site"):
    """Return the connector's folder."""
    with zipfile.ZipFile(BytesIO(build_zip(name, pairing))) as archive:
        archive.extractall(parent)
    return Path(parent, f"phpclaw-connector-{pairing.id}")


def activate_in_wordpress(site, pairing, network=False):
    plugin = f"{unpack(pairing, site.folder / 'wp-content/plugins').name}/phpclaw-connector.php"
    assert site.php(f"return activate_plugin('{plugin}', '', {json.dumps(network)});") is None
    return plugin


def connected(pairing, name="site"):
    return discover(SiteRequest(name, pairing=pairing), Path("unused"))


def behind_connector(spec, folder, address):
    """Serve this database from `folder` with the connector's core alone, as for a CMS that is not at hand."""
    pairing, url, config = Pairing(spec.kind, address), make_url(spec.database_url), config_of(spec)
    settings = dict(config.settings) if config else {}
    described = {
        "connector": str(unpack(pairing, folder)),
        "address": address,
        "database": [url.host, url.username, url.password, url.database, url.port],
        "configuration": settings,
        "facts": {
            "cms": "5.3.4" if spec.kind == "joomla" else _wordpress_version(spec),
            "dialect": spec.dialect,
            "prefix": spec.prefix,
            "settings": {name: settings.get(name, "") for name in ("sitename", "offset")},
        },
    }
    (folder / "site.json").write_text(json.dumps(described))
    (folder / "index.php").write_text(Path(__file__).with_name("bare_site.php").read_text())
    return replace(connected(pairing, spec.name), time_limit=spec.time_limit)


def _wordpress_version(spec):
    with SiteReader(spec) as db:
        check = db.options("_site_transient_update_core").get("_site_transient_update_core", "")
    found = re.search(r'"version_checked";s:\d+:"([\d.]+)"', check)
    return found[1] if found else "6.8"


@contextmanager
def proxied(folder, *settings):
    """A proxy before PHP's server. The proxy's origin is the site's address."""
    with Proxy() as proxy, PhpServer(folder, *settings) as php:
        proxy.upstream = php.port
        yield proxy


@contextmanager
def through_connector(loaded, folder):
    with PhpServer(folder, *OPCACHE) as php:
        yield replace(loaded, spec=behind_connector(loaded.spec, folder, php.origin))


def calls_on(spec):
    """Each tool of this site with its defaults, and with each of its examples."""
    for tool in toolbox_over([spec]).available():
        for arguments in ({}, *(example.arguments for example in tool.examples if example.arguments)):
            yield tool, arguments


def envelope_of(spec, tool, arguments=None, **options):
    return toolbox_over([spec], **options).run(tool, arguments or {}).envelope
