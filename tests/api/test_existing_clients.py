"""phpClaw's documented curl calls against a running server, with the logins that each CMS issued."""

import json
import subprocess

import pytest

from phpclaw_admin.store.sites import get_site, set_default_site
from tests.support.api_calls import JOOMLA_CHAT, JOOMLA_STREAM, REPLY_FIELDS, WP_SEND, WP_STREAM, events_in
from tests.support.made_sites import MADE
from tests.support.nginx import Nginx
from tests.support.servers import program

SHOPS, JOOMLAS = ("shop-hpos", "shop-legacy"), ("joomla-mysql", "joomla-pgsql")


def curl(url, *options, message):
    command = [program("curl"), "-X", "POST", url, *options, "-H", "Content-Type: application/json"]
    command += ["-d", json.dumps({"message": message}), "--silent", "--noproxy", "*", "-w", "%{http_code}"]
    output = subprocess.run(command, capture_output=True, check=True, text=True).stdout
    return int(output[-3:]), output[:-3]


def as_wordpress(url, login, password, *options):
    return curl(url, "-u", f"{login}:{password}", *options, message="what have we published this week?")


def as_joomla(url, token, header="Authorization: Bearer"):
    headers = ["-H", f"{header} {token}", "-H", "Accept: application/vnd.api+json"]
    return curl(url, *headers, message="how many articles were published today?")


def added(live, shared_site, names):
    sites = {name: shared_site(name) for name in names}
    for name, site in sites.items():
        source = [*filter(None, [site.spec.path]), "--db-url", site.spec.database_url]
        live.terminal.ok("site", "add", name, *source, "--site-logins")
    return sites


@pytest.fixture(scope="module")
def sites(shared_site, live):
    return added(live, shared_site, (*SHOPS, *JOOMLAS))


@pytest.fixture(scope="module")
def made(shared_site, live):
    return {name: site.made for name, site in added(live, shared_site, MADE).items()}


def make_default(live, name):
    with live.cast.app.app_context():
        set_default_site(get_site(name))


def administrator_of(shop):
    user = shop.truth["logins"][0]
    return user["login"], user["application_passwords"][0]["password"]


@pytest.mark.parametrize("name", SHOPS)
def test_every_wordpress_login_is_treated_as_its_capabilities_say(live, sites, name):
    make_default(live, name)
    truth, url = sites[name].truth, live.url + WP_SEND
    may_chat = {
        user["id"] for user in truth["users"] if {"edit_posts", "manage_options"} & {*user.get("can", ())}
    }
    for user in truth["logins"]:
        assert as_wordpress(url, user["login"], user["password"])[0] == 401
        for issued in user["application_passwords"]:
            status, body = as_wordpress(url, user["login"], issued["as_displayed"])
            if user["id"] in may_chat:
                assert (status, json.loads(body).keys()) == (200, REPLY_FIELDS)
            else:
                assert (status, json.loads(body)["code"]) == (403, "phpclaw_forbidden")
    for revoked in truth["revoked_application_passwords"]:
        assert as_wordpress(url, revoked["login"], revoked["password"])[0] == 401
    status, body = as_wordpress(live.url + WP_STREAM, *administrator_of(sites[name]))
    assert (status, [name for name, _ in events_in(body)]) == (200, ["chunk", "done"])


@pytest.mark.parametrize("name", JOOMLAS)
def test_every_joomla_token_is_treated_as_joomla_treats_it(live, sites, name):
    make_default(live, name)
    truth = sites[name].truth
    for user in (user for user in truth["logins"] if user["api_token"]):
        # Nobody on these sites has been given phpclaw.chat.use.
        lacks_the_action = user["api_status"] == 200 and user["id"] not in truth["super_user_ids"]
        status, body = as_joomla(live.url + JOOMLA_CHAT, user["api_token"])
        assert status == (403 if lacks_the_action else user["api_status"]), user["role"]
        assert json.loads(body)["success"] is (status == 200)
    status, body = as_joomla(live.url + JOOMLA_STREAM, truth["logins"][0]["api_token"], "X-Joomla-Token:")
    assert (status, [name for name, _ in events_in(body)]) == (200, ["chunk", "done"])


def test_a_credential_opens_its_own_site_only(live, made):
    user, token = made["made-hpos"].logins["administrator"], made["made-joomla-pgsql"].logins["super"].secret
    login = user.name, user.secret
    for name in (*made, "demo-blog", "no-such-site", "*"):
        at = f"{live.url}/s/{name}"
        assert as_wordpress(at + WP_SEND, *login)[0] == (200 if name == "made-hpos" else 401)
        assert as_joomla(at + JOOMLA_CHAT, token)[0] == (200 if name == "made-joomla-pgsql" else 401)


def test_behind_nginx_a_sites_credential_needs_https_unless_the_client_is_known_to_be_local(live, made):
    user = made["made-hpos"].logins["administrator"]
    path, login = f"/s/made-hpos{WP_SEND}", (user.name, user.secret)
    from_elsewhere = ["-H", "X-Forwarded-For: 192.0.2.7"]
    with Nginx(live.url) as nginx:
        assert as_wordpress(nginx.url + path, *login)[0] == 200
        assert (
            as_wordpress(nginx.tls_url + path, *login, *from_elsewhere, "--cacert", nginx.authority)[0] == 200
        )
        for url, options in [(nginx.url, from_elsewhere), (nginx.bare_url, [])]:
            status, body = as_wordpress(url + path, *login, *options)
            assert status == 401 and "HTTPS" in body
