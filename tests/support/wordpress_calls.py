"""Ask the WordPress tools, and write small sites to ask them about."""

from contextlib import contextmanager
from datetime import timedelta

from phpclaw_admin.caller import CONSOLE, READ_PERSONAL_DATA, READ_UNPUBLISHED, USE_CHAT
from phpclaw_admin.demo.wordpress import install_wordpress
from phpclaw_admin.demo.wordpress_writer import WordPressWriter
from phpclaw_admin.demo.writer import SiteWriter
from phpclaw_admin.sites.spec import SiteSpec
from phpclaw_admin.tools import health, wordpress
from tests.support.sites import NOW, caller_with, toolbox_on

TOOLS = (*wordpress.TOOLS, *health.TOOLS)
HOME = "https://site.example.com"
YESTERDAY = NOW - timedelta(days=1)
PUBLIC_ONLY = caller_with(USE_CHAT)
NO_PERSONAL_DATA = caller_with(USE_CHAT, READ_UNPUBLISHED)
NO_UNPUBLISHED = caller_with(USE_CHAT, READ_PERSONAL_DATA)


def outcome(site, tool, caller=CONSOLE, **arguments):
    return toolbox_on(site.spec, TOOLS, caller).run(tool, arguments)


def ask(site, tool, caller=CONSOLE, **arguments):
    envelope = outcome(site, tool, caller, **arguments).envelope
    assert envelope["success"], envelope["error"]
    return envelope


def refusal(site, tool, caller=CONSOLE, **arguments):
    envelope = outcome(site, tool, caller, **arguments).envelope
    assert not envelope["success"], envelope["data"]
    return envelope["error"]


def rows_of(envelope):
    return next(iter(envelope["data"].values()))


def rows(site, tool, caller=CONSOLE, **arguments):
    """The rows of every page."""
    found = []
    while True:
        envelope = ask(site, tool, caller, **arguments)
        found += rows_of(envelope)
        meta = envelope["meta"]
        if not meta.get("has_more"):
            return found
        arguments |= {"paged": meta["next_page"]} if "next_page" in meta else {"offset": meta["next_offset"]}


def column(name, site, tool, caller=CONSOLE, **arguments):
    return [row[name] for row in rows(site, tool, caller, **arguments)]


def warnings_of(envelope):
    return [warning["code"] for warning in envelope["warnings"]]


class BlankSite:
    """A new WordPress in New York, with user 1 as its administrator. Fill it once, inside `writing`."""

    def __init__(self, url, folder=None):
        self.folder = folder
        self.spec = SiteSpec("blank", "wordpress", url, "wp_", path=folder and str(folder))

    @contextmanager
    def writing(self, plugins=()):
        with SiteWriter(self.spec.database_url, "wp_") as writer:
            site = WordPressWriter(writer, HOME, "America/New_York")
            install_wordpress(site, "Blank", NOW.date(), plugins)
            yield site
            site.finish()

    def write_file(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path
