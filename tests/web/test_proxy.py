import pytest
from flask import request
from playwright.sync_api import expect

from phpclaw_admin import create_app
from phpclaw_admin.errors import ConfigError
from tests.support.browser import sign_in_at
from tests.support.chat_page import ask
from tests.support.console import PASSWORD
from tests.support.servers import Server, program

FORWARDED = {"X-Forwarded-For": "192.0.2.7", "X-Forwarded-Proto": "https", "X-Forwarded-Prefix": "/claw/"}
PAGES = [
    "Chat",
    "Analytics",
    "Audit log",
    "Sites",
    "Users",
    "Health",
    "Guide",
    "About",
    "Dashboard",
    "Settings",
]


class Nginx(Server):
    """The location that docs/console.md gives, with nginx's defaults for everything else."""

    def __init__(self, upstream):
        self.upstream = upstream

    def command(self):
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        folders = " ".join(f"{kind}_temp_path {kind};" for kind in kinds)
        (self.folder / "nginx.conf").write_text(f"""
            daemon off; master_process off; pid nginx.pid; events {{}}
            http {{ access_log off; {folders} server {{
                listen 127.0.0.1:{self.port};
                location /claw/ {{
                    proxy_pass {self.upstream}/;
                    proxy_set_header Host $http_host;
                    proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
                    proxy_set_header X-Forwarded-Proto $scheme;
                    proxy_set_header X-Forwarded-Prefix /claw;
                }}
            }} }}""")
        return [program("nginx"), "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"]


@pytest.fixture
def seen(cast_home):
    """The client's address and the console's own, as a view sees them."""

    def ask(peer, headers, path="/seen"):
        app = create_app({"PHPCLAW_HOME": cast_home})
        app.add_url_rule("/seen", view_func=lambda: [request.remote_addr, request.url_root])
        return app.test_client().get(path, headers=headers, environ_base={"REMOTE_ADDR": peer}).json

    return ask


@pytest.mark.parametrize("peer", ["127.0.0.1", "::1", "::ffff:127.0.0.1", ""])
def test_a_proxy_on_this_machine_is_believed(seen, peer):
    assert seen(peer, FORWARDED) == ["192.0.2.7", "https://localhost/claw/"]


def test_anyone_else_is_not(seen):
    assert seen("198.51.100.9", FORWARDED) == ["198.51.100.9", "http://localhost/"]


def test_named_proxies_are_believed_only_as_far_as_the_first_stranger(seen, monkeypatch):
    monkeypatch.setenv("PHPCLAW_TRUSTED_PROXIES", "10.0.0.0/8, 172.16.0.2")
    assert seen("172.16.0.2", {"X-Forwarded-For": "127.0.0.1, 192.0.2.7, 10.1.1.1"})[0] == "192.0.2.7"
    monkeypatch.setenv("PHPCLAW_TRUSTED_PROXIES", "None")
    assert seen("127.0.0.1", FORWARDED) == ["127.0.0.1", "http://localhost/"]
    monkeypatch.setenv("PHPCLAW_TRUSTED_PROXIES", "proxy.example")
    with pytest.raises(ConfigError, match="PHPCLAW_TRUSTED_PROXIES must be addresses"):
        seen("127.0.0.1", {})


def test_a_proxy_may_leave_the_prefix_on_the_path(seen):
    assert seen("127.0.0.1", FORWARDED, "/claw/seen")[1] == "https://localhost/claw/"


@pytest.mark.parametrize("prefix", ["//x.test", "/\\x.test", "https://x.test", "/a;b", "/.."])
def test_a_prefix_that_is_not_a_plain_path_is_ignored(seen, prefix):
    assert seen("127.0.0.1", {"X-Forwarded-Prefix": prefix})[1] == "http://localhost/"


def test_the_console_works_under_a_prefix_behind_nginx(live_url, open_page, cast, model_server):
    cast.set(**model_server.settings)
    with Nginx(live_url) as nginx:
        root = f"http://127.0.0.1:{nginx.port}/claw"
        page = open_page(root)
        page.goto(f"{root}/users")
        expect(page).to_have_url(f"{root}/login?next=/claw/users")
        sign_in_at(page, root, "admin", PASSWORD)
        assert [cookie["path"] for cookie in page.context.cookies()] == ["/claw"]

        for name in PAGES:
            page.locator("#menu").get_by_role("link", name=name).click()
            expect(page.locator("#menu [aria-current]")).to_have_text(name)
            outside = [
                f'[{kind}^="/"]:not([{kind}^="/claw/"])' for kind in ("href", "action", "hx-get", "hx-post")
            ]
            expect(page.locator(",".join(outside))).to_have_count(0)
        page.wait_for_load_state()
        page.get_by_role("button", name="Save settings").click()
        expect(page.get_by_text("Settings are saved.")).to_be_visible()

        model_server.script("Heard you through the proxy.")
        page.goto(f"{root}/chat")
        ask(page, "Hello")
        expect(page.get_by_text("Heard you through the proxy.").first).to_be_visible()
        assert page.url.startswith(f"{root}/chat")
        # While nginx is still there to answer it.
        page.close()
