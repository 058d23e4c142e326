import json
from dataclasses import dataclass
from pathlib import Path

import pytest

from phpclaw_admin.sites.discovery import SiteRequest, discover
from tests.support.connectors import OPCACHE, proxied
from tests.support.edits import Editor, application_password, with_grant
from tests.support.wordpress import install_wordpress


def _php(value):
    return f"json_decode(hex2bin('{json.dumps(value).encode().hex()}'), true)"


@dataclass
class Blog:
    """Debian's WordPress behind a proxy, and its database as the judge of what was saved."""

    wordpress: object
    proxy: object
    spec: object

    def sql(self, statement):
        """Rows of text."""
        output = self.wordpress.server.sql(statement, self.wordpress.database)
        return [tuple(line.split("\t")) for line in output.splitlines()]

    def comments(self, *texts, **columns):
        fields = {"comment_post_ID": 1, "comment_approved": "0", "comment_author": "Ada"}
        fields |= {"comment_author_IP": "203.0.113.9", "comment_agent": "Firefox"} | columns
        rows = _php([fields | {"comment_content": text} for text in texts])
        return self.wordpress.php(f"return array_map('wp_insert_comment', wp_slash({rows}));")

    def post(self, **fields):
        fields = {"post_title": "Opening hours", "post_status": "publish", "post_author": 1} | fields
        return self.wordpress.php(f"kses_remove_filters(); return wp_insert_post(wp_slash({_php(fields)}));")

    def value(self, column, post_id):
        return bytes.fromhex(
            self.sql(f"SELECT CONCAT('20', HEX({column})) FROM wp_posts WHERE ID = {post_id}")[0][0]
        ).decode()[1:]

    @property
    def writes(self):
        """The requests that could change content."""
        sent = self.proxy.received
        return [
            each.path for each in sent if each.method != "GET" and "application-passwords" not in each.path
        ]

    def on_write(self, obstacle):
        """`obstacle(exchange, send)` meets each write. `send()` passes it on, and gives the reply."""

        def answer(exchange):
            received = exchange.received
            if received.path in self.writes:
                return obstacle(exchange, lambda: self.proxy.pass_on(received))
            status, _, body = self.proxy.pass_on(received)
            return exchange.reply(body, status)

        self.proxy.obstacle = answer

    def statuses(self, ids):
        found = dict(self.sql("SELECT comment_ID, comment_approved FROM wp_comments"))
        return [found[str(each)] for each in ids]


@pytest.fixture(scope="session")
def served_blog(site_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("edits") / "blog"
    wordpress = install_wordpress(site_server, folder, "127.0.0.1")
    wordpress.define(WP_ENVIRONMENT_TYPE="local")
    with proxied(folder, *OPCACHE) as proxy:
        wordpress.php(f"update_option('siteurl', '{proxy.origin}'); update_option('home', '{proxy.origin}');")
        # Avatars would come from another host.
        wordpress.php("update_option('show_avatars', 0);")
        spec = discover(SiteRequest("blog", str(folder)), Path("unused"))
        yield Blog(wordpress, proxy, with_grant(spec, proxy.origin, "admin", application_password(wordpress)))


@pytest.fixture
def blog(served_blog):
    served_blog.proxy.received.clear()
    yield served_blog
    served_blog.proxy.obstacle = None


@pytest.fixture
def editor(blog):
    return Editor(blog.spec)


@pytest.fixture
def console(cast, blog, model_server):
    """A console in which the site `blog` has its grant."""
    cast.add_site(blog.spec)
    cast.set(**model_server.settings)
    return cast
