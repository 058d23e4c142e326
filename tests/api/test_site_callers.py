"""What a site's own users may do once their credential is accepted."""

import json
from dataclasses import replace

import pytest

from phpclaw_admin.auth.credentials import FAILURES_PER_ACCOUNT
from phpclaw_admin.store.database import db
from phpclaw_admin.store.roles import get_role, save_role
from phpclaw_admin.store.sites import get_site
from tests.support.servers import free_port

SITE = "made-hpos"


@pytest.fixture
def shop(api, shared_site):
    site = shared_site(SITE)
    api.cast.add_site(replace(site.spec, site_logins=True))
    return site


@pytest.fixture
def call(api, shop):
    """`call(role, path)` is a request by the site's user with that WordPress role."""

    def call(role, path="sites", method="GET", site=SITE, password=None, **options):
        user = shop.made.logins[role]
        login = user.name, password or user.secret
        return api.call(method, f"/api/v1/{path}", None, auth=login, query_string={"site": site}, **options)

    return call


def tools(response):
    return {tool["name"] for tool in response.json["tools"]}


@pytest.mark.parametrize(
    ("role", "like"), [("shop_manager", "manager"), ("editor", "editor"), ("author", "contributor")]
)
def test_a_wordpress_role_has_the_tools_of_its_console_role(api, call, role, like):
    assert tools(call(role, "tools")) == tools(
        api.get("/api/v1/tools", like, site="demo-shop" if like == "manager" else None)
    )


def test_a_contributor_sees_no_drafts_but_an_editor_does(call):
    drafts = {"path": "tools/wp_query", "method": "POST", "json": {"post_status": "draft"}}
    assert call("editor", **drafts).json["data"]["posts"]
    assert not (call("contributor", **drafts).json["data"] or {}).get("posts")


def test_an_administrator_has_the_sites_data_and_nothing_of_this_machine(api, call):
    machine = {
        "file_read",
        "file_write",
        "shell_exec",
        "http_request",
        "code_search",
        "project_info",
        "zip_package",
    }
    api.cast.configure(opt_in_tools=sorted(machine))
    assert machine <= tools(api.get("/api/v1/tools", site=SITE))
    offered = tools(call("administrator", "tools"))
    assert {"db_query", "wc_report", "wp_users"} <= offered and not offered & machine
    for name in machine:
        assert call("administrator", f"tools/{name}", "POST").json["error"]["code"] == "FORBIDDEN"
    assert [site["name"] for site in call("administrator").json["sites"]] == [SITE]


def test_an_administrator_manages_the_sites_users_conversations_but_not_the_consoles(api, call):
    consoles = api.start_conversation(site=SITE)
    question = {"message": "Hello", "site": SITE}
    editors = call("editor", "chat", "POST", site=None, json=question).json["conversation_id"]
    assert call("administrator", f"conversations/{editors}").status_code == 200
    assert call("author", f"conversations/{editors}").status_code == 403
    assert call("administrator", f"conversations/{consoles}").status_code == 403


def test_editing_a_role_narrows_a_sites_users_but_never_gives_them_the_console(api, call):
    with api.cast.app.app_context():
        save_role(get_role("editor"), "editor", get_role("administrator").capabilities, ["nav", "system"])
    offered = tools(call("editor", "tools"))
    assert "wp_menus" in offered and not offered & {"wp_query", "file_read"}


@pytest.mark.parametrize(
    ("capability", "admitted"),
    [
        ("list_users", {"administrator", "shop_manager", "newsletter_writer"}),
        ("phpclaw_read_unpublished", {"administrator", "shop_manager", "editor"}),
        ("phpclaw_use_admin_chat", {"administrator"}),
        ("read", {"administrator"}),
    ],
)
def test_rest_capability_may_be_any_of_the_sites_own(api, call, capability, admitted):
    api.cast.configure(rest_capability=capability)
    roles = ("administrator", "shop_manager", "editor", "newsletter_writer", "subscriber")
    assert {role: call(role).status_code for role in roles} == {
        role: 200 if role in admitted else 403 for role in roles
    }


def test_without_site_logins_the_credential_is_unknown(api, shop, call):
    api.cast.add_site(shop.spec)
    assert call("administrator").json == call("administrator", site="no-such-site").json
    assert call("administrator").status_code == 401


def test_with_no_default_site_the_only_one_that_takes_such_credentials_is_meant(api, call):
    assert call("administrator", site=None).status_code == 401
    with api.cast.app.app_context():
        get_site("demo-blog").is_default = False
        db.session.commit()
    assert call("administrator", site=None).status_code == 200


@pytest.mark.parametrize(
    ("peer", "options", "status"),
    [
        ("192.0.2.7", {}, 401),
        ("192.0.2.7", {"base_url": "https://console.test"}, 200),
        ("192.0.2.7", {"headers": {"X-Forwarded-Proto": "https", "X-Forwarded-For": "127.0.0.1"}}, 401),
        ("::1", {"base_url": "http://[::1]:8000"}, 200),
        ("127.0.0.1", {"base_url": "http://console.test"}, 401),
        ("127.0.0.1", {"headers": {"X-Forwarded-For": "127.0.0.1, 192.0.2.7"}}, 401),
        ("127.0.0.1", {"headers": {"X-Real-IP": "192.0.2.7"}}, 401),
        ("127.0.0.1", {"headers": {"Forwarded": "for=192.0.2.7"}}, 401),
        ("127.0.0.1", {"headers": {"X-Forwarded-Proto": "http"}}, 401),
        ("127.0.0.1", {"headers": {"X-Forwarded-Proto": "https", "X-Forwarded-For": "192.0.2.7"}}, 200),
    ],
)
def test_it_needs_https_except_on_loopback(call, peer, options, status):
    assert call("editor", environ_base={"REMOTE_ADDR": peer}, **options).status_code == status


def test_guessing_locks_that_account_from_that_address_only(call):
    for _ in range(2 * FAILURES_PER_ACCOUNT):
        call("editor", password="guess")
    assert (call("editor").status_code, call("author").status_code) == (429, 200)
    assert call("editor", environ_base={"REMOTE_ADDR": "127.0.0.2"}).status_code == 200


def test_a_site_that_is_down_is_a_503_that_tells_a_stranger_nothing(api, shop, call):
    api.cast.add_site(
        replace(shop.spec, site_logins=True, database_url=f"mysql://u:p@127.0.0.1:{free_port()}/d")
    )
    response = call("editor")
    assert response.status_code == 503 and "127.0.0.1" not in response.text


def test_a_change_on_the_site_counts_at_once(api, fresh_site):
    joomla = fresh_site("made-joomla-mysql")
    api.cast.add_site(replace(joomla.spec, site_logins=True))
    user = joomla.made.logins["administrator"]

    def listing():
        return api.call("GET", "/api/v1/tools?site=made-joomla-mysql", None, {"X-Joomla-Token": user.secret})

    assert listing().status_code == 403
    rules = json.dumps({"phpclaw.chat.use": {"7": 1}})
    joomla.sql(f"UPDATE x7k2q_assets SET name = 'com_phpclaw', rules = '{rules}' WHERE name = 'com_banners'")
    assert tools(listing()) == tools(api.get("/api/v1/tools", "editor", site="demo-joomla"))
    joomla.sql(f"UPDATE x7k2q_users SET block = 1 WHERE id = {user.id}")
    assert listing().status_code == 401


def test_a_password_opens_its_own_account_on_its_own_site_only(api, shop, call, shared_site):
    other = shared_site("made-legacy")
    api.cast.add_site(replace(other.spec, site_logins=True))
    assert call("administrator", password=shop.made.logins["editor"].secret).status_code == 401
    assert call("administrator", site=other.name).status_code == 401
    own = other.made.logins["administrator"].secret
    assert call("administrator", site=other.name, password=own).status_code == 200
