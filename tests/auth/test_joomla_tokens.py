"""API tokens, signed by Joomla's published algorithm, and against the statuses that Joomla itself gave."""

import base64
import json
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phpclaw_admin.sites.errors import SiteUnavailableError
from phpclaw_admin.sites.logins.joomla import ApiToken, account_with_token
from phpclaw_admin.sites.site import Site
from tests.support.made_sites import joomla_token
from tests.support.servers import program


def account(site, token, secret=None):
    secret = Site(site.spec).settings["secret"] if secret is None else secret
    with Site(site.spec).reader() as db:
        return account_with_token(db, secret, ApiToken.parse(token))


def token_of(site, role):
    return site.made.logins[role].secret


@pytest.mark.parametrize("name", ["made-joomla-mysql", "made-joomla-pgsql"])
def test_only_an_active_user_of_an_allowed_group_is_accepted(shared_site, name):
    site = shared_site(name)
    found = {role: account(site, login.secret) for role, login in site.made.logins.items()}
    assert {role: (user.name, user.unrestricted) for role, user in found.items() if user} == {
        "super": ("the_super", True),
        "second_super": ("the_second_super", True),
        "administrator": ("the_administrator", False),
    }


@pytest.mark.parametrize("name", ["made-joomla-mysql", "made-joomla-pgsql"])
def test_a_token_with_another_signature_is_refused(shared_site, name):
    site = shared_site(name)
    genuine = base64.b64decode(token_of(site, "super"))
    forged = genuine[:-1] + (b"1" if genuine.endswith(b"0") else b"0")
    assert account(site, base64.b64encode(forged).decode()) is None
    assert account(site, token_of(site, "super"), secret="another site's") is None


def test_a_token_that_php_signed_is_accepted(shared_site):
    site = shared_site("made-joomla-mysql")
    user, secret = site.made.logins["super"].id, site.made.site_secret
    seed = next(row["profile_value"] for row in site.made.rows("user_profiles") if row["user_id"] == user)
    code = f"echo base64_encode('sha256:{user}:' . hash_hmac('sha256', base64_decode('{seed}'), '{secret}'));"
    assert account(site, subprocess.check_output([program("php"), "-r", code], text=True)).id == user


@pytest.mark.parametrize("name", ["joomla-mysql", "joomla-pgsql"])
def test_a_token_is_accepted_exactly_when_joomla_accepts_it(shared_site, name):
    site = shared_site(name)
    for user in (user for user in site.truth["logins"] if user["api_token"]):
        found = account(site, user["api_token"])
        assert (200 if found else 401) == user["api_status"], user["role"]
        if found:
            assert (found.id, found.name) == (user["id"], user["username"])
            assert found.unrestricted == (user["id"] in site.truth["super_user_ids"])


@given(st.text() | st.binary().map(lambda raw: base64.b64encode(b"sha256:1:" + raw).decode()))
def test_other_text_is_no_token(text):
    assert ApiToken.parse(text) is None


@pytest.fixture(scope="module")
def own_copy(fresh_site):
    return fresh_site("made-joomla-mysql")


@pytest.fixture
def joomla(own_copy):
    """A site whose changes are undone after the test."""
    tables = [f"x7k2q_{name}" for name in ("users", "user_profiles", "extensions", "assets")]
    own_copy.sql("".join(f"CREATE TABLE kept_{name} SELECT * FROM {name};" for name in tables))
    yield own_copy
    restore = "DELETE FROM {0}; INSERT {0} SELECT * FROM kept_{0}; DROP TABLE kept_{0};"
    own_copy.sql("".join(map(restore.format, tables)))


def plugin(folder, change):
    return f"UPDATE x7k2q_extensions SET {change} WHERE folder = '{folder}' AND element = 'token'"


def allowed_groups(groups):
    return plugin("user", f"params = '{json.dumps({'allowedUserGroups': groups})}'")


@pytest.mark.parametrize(
    ("change", "super_user", "administrator"),
    [
        (plugin("api-authentication", "enabled = 0"), False, False),
        (plugin("api-authentication", "access = 3"), False, False),
        (plugin("user", "enabled = 0"), True, False),
        (plugin("user", "params = ''"), True, False),
        (allowed_groups([]), True, True),
        (allowed_groups("7"), False, True),
        (allowed_groups(["junk"]), False, False),
        ("UPDATE x7k2q_users SET activation = 'pending'", False, False),
        ("UPDATE x7k2q_users SET activation = '0'", True, True),
        (
            "UPDATE x7k2q_user_profiles SET profile_value = 'AAAA' WHERE profile_key LIKE '%token'",
            False,
            False,
        ),
        ('UPDATE x7k2q_assets SET rules = REPLACE(rules, \'"8":1,"7":1\', \'"7":0\')', True, False),
    ],
)
def test_joomlas_settings_decide(joomla, change, super_user, administrator):
    joomla.sql(change)
    accepted = [bool(account(joomla, token_of(joomla, role))) for role in ("super", "administrator")]
    assert accepted == [super_user, administrator]


def signed(site, user_id, algorithm, seed):
    return joomla_token(site.made.site_secret, user_id, seed, algorithm)


def test_sha512_is_accepted_too_but_no_other_algorithm_or_user(joomla):
    user, other = (joomla.made.logins[role].id for role in ("super", "second_super"))
    own_seed = f"FROM x7k2q_user_profiles WHERE user_id = {user} AND profile_key = 'joomlatoken.token'"
    seed = base64.b64decode(joomla.sql(f"SELECT profile_value {own_seed}"))
    assert account(joomla, signed(joomla, user, "sha512", seed)).id == user
    assert ApiToken.parse(signed(joomla, user, "sha384", seed)) is None
    assert account(joomla, signed(joomla, other, "sha256", seed)) is None
    joomla.sql(f"DELETE {own_seed}")
    assert account(joomla, signed(joomla, user, "sha256", b"")) is None


def test_the_chat_action_is_read_from_the_components_rules(joomla):
    token = token_of(joomla, "administrator")
    assert not account(joomla, token).may("phpclaw.chat.use")
    rules = json.dumps({"phpclaw.chat.use": {"6": 1}, "phpclaw.chat.manageall": {"7": 0}})
    joomla.sql(f"UPDATE x7k2q_assets SET name = 'com_phpclaw', rules = '{rules}' WHERE name = 'com_banners'")
    assert account(joomla, token).permissions == {"phpclaw.chat.use"}


def test_without_the_sites_secret_nothing_can_be_checked(shared_site):
    site = shared_site("made-joomla-mysql")
    with pytest.raises(SiteUnavailableError, match=r"configuration\.php"):
        account(site, token_of(site, "super"), secret="")
