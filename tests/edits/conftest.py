import json
from dataclasses import dataclass
from pathlib import Path

import pytest

from phpclaw_admin.sites.discovery import SiteRequest, discover
from tests.support.connectors import OPCACHE, proxied
from tests.support.edits import Editor, application_password, with_grant
from tests.support.wordpress import install_wordpress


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
        rows = json.dumps(json.dumps([fields | {"comment_content": text} for text in texts]))
        return self.wordpress.php(f"return array_map('wp_insert_comment', json_decode({rows}, true));")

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
        spec = discover(SiteRequest("blog", str(folder)), Path("unused"))
        yield Blog(wordpress, proxy, with_grant(spec, proxy.origin, "admin", application_password(wordpress)))


@pytest.fixture
def blog(served_blog):
    yield served_blog
    served_blog.proxy.obstacle = None


@pytest.fixture
def editor(blog):
    return Editor(blog.spec)
