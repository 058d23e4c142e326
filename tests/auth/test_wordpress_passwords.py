"""Application passwords, against what WordPress and PHP themselves wrote and accept."""

import json
import subprocess
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phpclaw_admin.sites.logins.wordpress import account_with_password, hash_matches
from phpclaw_admin.sites.site import Site
from phpclaw_admin.sites.spec import SiteSpec
from tests.support.servers import program
from tests.support.wordpress import ADMIN_PASSWORD, install_wordpress

PASSWORD = "abcdEFGH1234ijklMNOP5678"
HASHERS = {
    "fast hash": "'$generic$' . sodium_bin2base64(sodium_crypto_generichash($p, 'wp_fast_hash_6.8+', 30), 7)",
    "prefixed bcrypt": "'$wp' . password_hash(base64_encode(hash_hmac('sha384', $p, 'wp-sha384', true)),"
    " PASSWORD_BCRYPT, ['cost' => 4])",
    "bcrypt": "password_hash($p, PASSWORD_BCRYPT, ['cost' => 4])",
    "argon2id": "password_hash($p, PASSWORD_ARGON2ID, ['memory_cost' => 1024])",
    "md5": "md5($p)",
}


def account(spec, login, password):
    with Site(spec).reader() as db:
        return account_with_password(db, login, password)


@pytest.mark.parametrize("hasher", HASHERS)
def test_a_hash_that_php_made_matches_its_password_only(hasher):
    code = f"$p = '{PASSWORD}'; echo json_encode({HASHERS[hasher]});"
    stored = json.loads(subprocess.run([program("php"), "-r", code], capture_output=True, check=True).stdout)
    assert hash_matches(PASSWORD.encode(), stored)
    assert not hash_matches(PASSWORD.lower().encode(), stored)
    assert not hash_matches(PASSWORD.encode() * 5, stored)
    assert not hash_matches(stored.encode(), stored)


@pytest.mark.parametrize(
    "stored",
    ["$P$S" + "a" * 30, "$2y$31$" + "." * 53, "$argon2id$v=19$m=999999,t=8,p=1$c2FsdHNhbHQ$" + "A" * 43],
)
def test_a_hash_that_would_take_hours_matches_nothing(stored):
    assert not hash_matches(b"x", stored)


@given(st.sampled_from(["", "$generic$", "$P$B", "$wp$2y$04$", "$argon2id$v=19$m=8,t=1,p=1$"]), st.text())
def test_a_damaged_hash_matches_nothing(start, rest):
    assert not hash_matches(PASSWORD.encode(), start + rest)


@pytest.mark.parametrize("name", ["shop-hpos", "shop-legacy"])
def test_each_user_has_the_capabilities_that_wordpress_reports(shared_site, name):
    shop = shared_site(name)
    can = {user["id"]: set(user["can"]) for user in shop.truth["users"] if "can" in user}
    asked = set().union(*can.values())
    for user in shop.truth["logins"]:
        assert account(shop.spec, user["login"], user["password"]) is None
        for issued in user["application_passwords"]:
            found = account(shop.spec, user["email"].upper(), issued["as_displayed"])
            assert (found.id, found.name) == (user["id"], user["login"])
            assert set(filter(found.may, asked)) == can.get(user["id"], {"read"})


@pytest.fixture(scope="module")
def network(mariadb, tmp_path_factory):
    site = install_wordpress(mariadb, tmp_path_factory.mktemp("logins") / "www")
    site.make_network()
    site.passwords = site.php("""
        wpmu_create_blog('blog.test', '/shop/', 'Shop', 1);
        wpmu_create_blog('blog.test', '/closed/', 'Closed', 1);
        $roles = ['ada' => [1, 'administrator'], 'eli' => [2, 'editor'], 'cy' => [3, 'editor'],
                  'spammer' => [2, 'editor']];
        foreach ($roles as $login => [$blog, $role]) {
            add_user_to_blog($blog, wpmu_create_user($login, 'unused', "$login@example.com"), $role);
        }
        switch_to_blog(2);
        get_user_by('login', 'eli')->add_cap('edit_others_posts', false);
        restore_current_blog();
        foreach (get_users(['blog_id' => 0]) as $user) {
            $made = WP_Application_Passwords::create_new_application_password($user->ID, ['name' => 'x']);
            $passwords[$user->user_login] = $made[0];
        }
        wp_update_user(['ID' => get_user_by('login', 'spammer')->ID, 'spam' => '1']);
        update_blog_status(3, 'archived', '1');
        return $passwords;
    """)
    site.spec = SiteSpec("net", "wordpress", mariadb.url(site.database), "wp_", blog_id=1)
    return site


def on_blog(network, blog, login):
    return account(replace(network.spec, blog_id=blog), login, network.passwords[login])


def test_on_a_network_rights_are_those_on_this_blog(network):
    asked = ["manage_options", "edit_others_posts", "edit_posts"]
    expected = network.php(f"""
        switch_to_blog(2);
        foreach (['admin', 'ada', 'eli'] as $login) foreach ({json.dumps(asked)} as $capability)
            $can[$login][] = user_can(get_user_by('login', $login), $capability);
        return $can;
    """)
    assert expected == {"admin": [True] * 3, "ada": [False] * 3, "eli": [False, False, True]}
    assert {login: list(map(on_blog(network, 2, login).may, asked)) for login in expected} == expected


def test_a_spammer_is_refused_and_an_archived_blog_admits_only_super_admins(network):
    assert on_blog(network, 2, "spammer") is None
    assert on_blog(network, 3, "cy") is None
    assert on_blog(network, 3, "admin").unrestricted


@pytest.mark.parametrize("login", ["", " ", "admin\0", "🎥", "a" * 5000, "%", "admin' OR '1'='1", "ada"])
def test_a_password_opens_no_other_name(network, login):
    assert account(network.spec, login, network.passwords["admin"]) is None


def test_the_users_own_password_is_no_application_password(network):
    assert account(network.spec, "admin", ADMIN_PASSWORD) is None
    assert account(network.spec, " Admin ", network.passwords["admin"]).name == "admin"


def test_none_is_accepted_while_wordpress_has_them_marked_as_unused(network):
    accepted = f"""
        add_filter('application_password_is_api_request', '__return_true');
        add_filter('wp_is_application_passwords_available', '__return_true');
        $user = wp_authenticate_application_password(null, 'ada', '{network.passwords["ada"]}');
        return $user instanceof WP_User;
    """
    assert network.php("update_site_option('using_application_passwords', 0);" + accepted) is False
    assert on_blog(network, 1, "ada") is None
    assert network.php("update_site_option('using_application_passwords', 1);" + accepted) is True
    assert on_blog(network, 1, "ada").may("manage_options")
