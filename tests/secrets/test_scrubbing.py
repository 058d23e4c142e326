import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phpclaw_admin.sites.phpvalues import PhpObject, serialize, unserialize
from phpclaw_admin.sites.secrets import WITHHELD, looks_secret, scrub_text, scrub_value
from phpclaw_admin.sites.secrets.places import Places
from phpclaw_admin.sites.secrets.rows import cell_rules
from phpclaw_admin.sites.secrets.values import reduce_value, scrub_content
from phpclaw_admin.sites.spec import SiteSpec

SECRET_NAMES = """
    user_pass smtppass smtpPass PASSWORD db_pwd auth_salt secretkey client_secret accessToken session_tokens
    _order_key otpKey _two_factor_totp_key _two_factor_backup_codes license licence_key recaptcha_private_key
    account_number iban _stripe_source_id wp__stripe_customer_id _downloadable_files sentry_dsn Authorization
    api_transaction_key kennwort mot_de_passe contraseña
""".split()  # noqa: SIM905
HARMLESS_NAMES = """
    post_author passenger bypass_cache compass meta_key metakey keywords _yoast_wpseo_focuskw token_id monkey
    secretary basalt _sku _stripe_fee license_status publishable_key key task announcement
    postcode coupon_code
""".split()  # noqa: SIM905


def test_names():
    assert [name for name in SECRET_NAMES if not looks_secret(name)] == []
    assert [name for name in HARMLESS_NAMES if looks_secret(name)] == []


@pytest.mark.parametrize(
    ("before", "secret", "after"),
    [
        ("hash ", "$2y$10$" + "aB3./" * 10 + "abc", " stored"),
        ("'", "$wp$2y$10$" + "aB3./" * 10 + "ab.", "'"),
        ("", "$P$B" + "aB3./" * 6, ""),
        ("", "$argon2id$v=19$m=65536,t=4,p=1$c29tZXNhbHQ$RdescudvJCsgt3ub+b+dWRWJTmaaJObG", ""),
        ("/order-received/7/?key=", "wc_order_a1B2c3D4e5F6g", "&x=1"),
        ("using ", "ck_" + "0a" * 20, ", then"),
        ("Invalid key: ", "sk_live_" + "a1B2" * 6, ""),
        ("ftp://", "ann:p@ss!word", "@example.com/a@b"),
        ("https:\\/\\/", "ann:word", "@example.com"),
        ("https://example.com/?page=2&amp;access_token=", "abc", "#top"),
        ("https://hooks.slack.com/", "services/T0/B0/abcdef", " failed"),
        (
            "key:\n",
            "-----BEGIN RSA PRIVATE KEY-----\r\n" + "MIIE" * 20 + "\r\n-----END RSA PRIVATE KEY-----",
            "\nend",
        ),
    ],
)
def test_a_credential_is_told_by_its_form(before, secret, after):
    assert scrub_text(before + secret + after) == before + WITHHELD + after


@pytest.mark.parametrize(
    "text",
    [
        "$password = $_POST['password']; $url = \"?token=$token&key={$key}\" . '&secret=' . $secret;",
        "SELECT * FROM wp_wc_order_product_lookup, wp_wc_order_coupon_lookup, wc_order_itemmeta",
        "Write to ann@example.com about https://example.com:8080/a?key=colour&author=3 or mailto:b@a.org",
        "The task-force-on-risk-management-and-more costs $2y or $P$ at most. Bearer of bad news.",
        "if (str_starts_with($pem, '-----BEGIN PRIVATE KEY-----')) { return true; }",
    ],
)
def test_prose_and_source_code_are_left_alone(text):
    assert scrub_text(text) == text


def test_a_sites_own_secrets_are_known_unless_too_short_to_tell_from_words():
    assert scrub_text("root used hunter22", ["root", "hunter22"]) == f"root used {WITHHELD}"


@pytest.mark.parametrize(
    "unit", ["://a:", "?a", "eyJ", "-----BEGIN PRIVATE KEY-----", "a", "wc_order_", '\\"']
)
def test_long_repeats_do_not_stall_it(unit):
    assert isinstance(scrub_value("= / " + unit * 40_000), str)


@pytest.mark.parametrize(
    "line",
    [
        'PHP Warning: request {"api_key":"hun ter2","page":2} failed',
        "login failed: user=ann password=hunter2 page",
        "Array ( [smtp_pass] => hunter2 [page] => 2 )",
        "'client_secret' => 'hunter2', 'page'",
        'cut off: s:5:"token";s:7:"hunter2";s:4:"page',
        "Authorization: Basic hunter2 page",
    ],
)
def test_a_log_line_loses_only_its_secret(line):
    assert "ter2" not in scrub_value(line)
    assert "page" in scrub_value(line)


LAYERS = [
    lambda value: {"settings": value},
    lambda value: [1, value],
    lambda value: PhpObject("Settings", {"inner": value}),
    serialize,
    json.dumps,
]


@given(st.sampled_from(SECRET_NAMES), st.lists(st.sampled_from(LAYERS), max_size=6))
def test_no_layering_hides_a_secret_from_it(name, layers):
    value = {name: "hunter2", "colour": "crimson"}
    for layer in layers:
        value = layer(value)
    scrubbed = json.dumps(scrub_value(value))
    assert "hunter2" not in scrubbed
    assert "crimson" in scrubbed


def test_values():
    assert scrub_value("anything", "mailserver_pass") == WITHHELD
    assert scrub_value({"inner": 'a:1:{s:4:"note";s:99:"cut'}) == {"inner": WITHHELD}
    assert scrub_value([{"name": "X-Api-Key", "value": "x"}]) == [{"name": "X-Api-Key", "value": WITHHELD}]
    assert scrub_value('{ "kept":  "as written" }') == '{ "kept":  "as written" }'


def test_a_cleaned_row_can_still_be_decoded():
    places = Places(SiteSpec("site", "wordpress", "sqlite:///x", "wp_"))
    _, clean = cell_rules(places, "options", ["option_name", "option_value"], {})["option_value"]
    cron = {5: {"delete_expired_tokens": {"a1": {"schedule": "daily", "args": {"to": "hunter2"}}}}}
    kept = unserialize(clean(serialize(cron), "cron"))[5]["delete_expired_tokens"]
    assert kept == {"a1": {"schedule": "daily", "args": {"to": WITHHELD}}}
    assert clean("hunter2", "auth_salt") == WITHHELD


@given(st.sampled_from(["note", "wert", "x"]), st.lists(st.sampled_from(LAYERS), max_size=6))
def test_an_unknown_value_keeps_its_structure_and_loses_a_token_under_any_name(name, layers):
    value = {name: "hunter2", "colour": "crimson", "size": 12}
    for layer in layers:
        value = layer(value)
    reduced = json.dumps(reduce_value(value))
    assert ("hunter2" in reduced, "crimson" in reduced, "size" in reduced) == (False, True, True)


def test_a_token_is_no_name_and_neither_it_nor_its_value_is_kept():
    stored = {"recaptcha": {"6LcA1b2C3d4E5f6G7h8I9j0K": "word"}, "version": "5.9"}
    assert reduce_value(stored) == {"recaptcha": {f"{WITHHELD} 1": WITHHELD}, "version": "5.9"}


@pytest.mark.parametrize(
    "text",
    [
        "Log in with\nPassword: <>\nand change it.",
        "<strong>API key:</strong> <> works now",
        "Your password is <> until Monday",
        '[newsletter list="7" api_key="<>"]',
        '<!-- wp:form {"secretKey":"<>","align":"wide"} /-->',
    ],
)
def test_a_credential_in_prose_is_cut_as_a_span(text):
    assert scrub_content(text.replace("<>", "hunter2")) == text.replace("<>", WITHHELD)


@pytest.mark.parametrize(
    "text",
    [
        "The secret: good butter, and time.",
        "Your password is wrong if the caps lock is on.",
        "Day pass: 40 euros for adults",
        '<input type="password" name="pwd"> Forgot your password?',
    ],
)
def test_sentences_about_secrets_are_left_alone(text):
    assert scrub_content(text) == text
