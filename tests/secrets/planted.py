"""Credentials where plugins keep them. The values are made here, in the forms that the services issue."""

import json
import random
import string
import uuid
from base64 import b64encode

from phpclaw_admin.sites.phpvalues import PhpObject, serialize

_random = random.Random(12)
#: Each credential, by a label.
SECRETS = {}


def typed(label, text):
    assert label not in SECRETS
    SECRETS[label] = text
    return text


def made(label, length=32, letters=string.ascii_letters + string.digits):
    return typed(label, "".join(_random.choices(letters, k=length)))


def hexes(label, length=32):
    return made(label, length, "0123456789abcdef")


def capitals(label, length, digits=string.digits):
    return made(label, length, string.ascii_uppercase + digits)


def guid(label):
    return typed(label, str(uuid.UUID(int=_random.getrandbits(128), version=4)))


def encoded(label, length=24):
    return typed(label, b64encode(_random.randbytes(length)).decode())


def groups(label, count, size, letters, gap):
    return typed(label, gap.join("".join(_random.choices(letters, k=size)) for _ in range(count)))


OPTIONS = {
    "updraft_s3": {"settings": {"s-1": {"secretkey": encoded("UpdraftPlus S3", 30), "path": "backups"}}},
    "updraft_s3_pass": encoded("UpdraftPlus, old", 30),
    "updraft_encryptionphrase": typed("UpdraftPlus phrase", "otters juggle quietly"),
    "ai1wm_secret_key": made("All-in-One Migration", 12),
    "ai1wmue_plugin_key": guid("All-in-One Migration extension"),
    "jetpack_private_options": {"blog_token": made("Jetpack blog"), "user_tokens": {1: made("Jetpack user")}},
    "wordpress_api_key": hexes("Akismet", 12),
    "mainwp_child_nossl_key": hexes("MainWP", 23),
    "mainwp_child_uniqueId": made("MainWP security id", 12),
    "_worker_nossl_key": encoded("ManageWP"),
    "wpmdb_settings": {"key": encoded("WP Migrate", 30), "licence": guid("WP Migrate licence")},
    "postman_options": {"port": 587, "basic_auth_password": encoded("Post SMTP", 9)},
    "postman_auth_token": {"refresh_token": made("Post SMTP refresh", 60)},
    "smtp_666": {"smtp_password": groups("Gmail app password", 4, 4, string.ascii_lowercase, " ")},
    "WPMSM_mail_data": {"encrypt": "1", "password": encoded("SMTP7")},
    "simple_smtp_mailer_settings": {"password_iv": encoded("Simple SMTP IV", 16)},
    "litespeed.conf.object-pswd": typed("LiteSpeed Redis", "marmalade"),
    "litespeed.conf.cdn-cloudflare_key": hexes("LiteSpeed Cloudflare", 37),
    "backwpup_cfg_jobrunauthkey": hexes("BackWPup", 8),
    "acf_pro_license": encoded("ACF", 90),
    "revslider-code": guid("Slider Revolution"),
    "envato_market": {"token": made("Envato")},
    "fs_accounts": {"sites": {"a": PhpObject("FS_Site", {"secret_key": made("Freemius", 29)})}},
    "woocommerce_helper_data": {"auth": {"access_token_secret": hexes("WooCommerce.com", 64)}},
    "mc4wp": {"api_key": hexes("Mailchimp") + "-us6"},
    "aio_wp_security_configs": {"aiowps_brute_force_secret_word": typed("AIOS word", "periwinkle")},
    "ihaf_insert_header": f"<script>chat.init('{made('WPCode header', 20)}')</script>",
    "woocommerce_redsys_settings": {"terminal": "1", "clave256": encoded("Redsys")},
    "woocommerce_payubiz_settings": {"currency1_payu_salt": made("PayU", 8)},
    "woocommerce_postfinance_settings": {"sha_in_signatur": typed("PostFinance", "Gipfeli-und-Kafi-77")},
    "woocommerce_ecpay_settings": {"hash_key": made("ECPay key", 16), "hash_iv": made("ECPay IV", 16)},
    "woocommerce_vnpay_settings": {"vnp_HashSecret": capitals("VNPay", 32, "")},
    "woocommerce_zarinpal_settings": {"merchantcode": guid("Zarinpal")},
    "woocommerce_carrier_1_settings": {"title": "Fast", "meter": made("carrier", 16)},
    "_site_transient_update_plugins": PhpObject(
        "stdClass",
        {"response": {"a/a.php": {"package": f"https://a.example/edd-sl/{made('update package', 48)}"}}},
    ),
    "widget_text": {2: {"text": f"[feed access_token={made('widget shortcode', 40)}]"}},
    "cron": {1_900_000_000: {"acme_sync": {"k": {"args": ["shop", made("cron argument", 24)]}}}},
    f"_transient_acme_login_{hexes('transient name')}": 1,
    # Bland and foreign names.
    "acme_field_3": typed("bland, typed", "Sommer2024!"),
    "acme_data": json.dumps({"a": [made("bland, in JSON", 20)]}),
    "acme_map": {made("bland, as a key", 24): True},
    "acme_endpoint": f"https://hooks.acme.example/in/{made('bland, in a path', 24)}",
    "acme_remote": f"sftp://deploy:{typed('bland, in a login', 'tangerine')}@files.example/",
    "acme_conn": f"host=db;user=shop;pw={typed('bland, connection string', 'gooseberry')}",
    "acme_postavke": {"lozinka": typed("Croatian", "Dubrovnik1991")},
    "acme_rythmiseis": {"κωδικός": typed("Greek", "thalassa_88")},
    "acme_einstellungen": {"Kennwort": typed("German", "sonnenblume")},
    "acme_nastaveni": {"pristup": typed("Czech", "Vltava.2019")},
}
USER_META = {
    "googleauthenticator_secret": capitals("Google Authenticator", 16, "234567"),
    "googleauthenticator_passwords": json.dumps({"password": hexes("its app password", 40)}),
    "_two_factor_totp_key": capitals("Two Factor", 32, "234567"),
    "_two_factor_backup_codes": [made("Two Factor backup", 8, string.digits)],
    "_wtlwp_token": hexes("Temporary Login", 64),
    "account_secret_hash": made("Ultimate Member activation", 40),
    "reset_pass_hash": made("Ultimate Member reset", 40),
    "last_login": made("under a key that a tool reads", 20),
}
POST_META = {
    "_edd_sl_key": hexes("EDD licence"),
    "_meeting_zoom_details": PhpObject("stdClass", {"password": made("Zoom passcode", 6, string.digits)}),
    "_meeting_zoom_join_url": f"https://zoom.example/j/1?pwd={made('Zoom join')}",
    "_meeting_zoom_start_url": f"https://zoom.example/s/1?zak={made('Zoom start', 60)}",
    "field_7": made("bland meta", 10),
}
COMMENT_META = {"akismet_as_submitted": {"POST_ak_js": "1", "HTTP_COOKIE": made("Akismet's copy", 43)}}
#: Type, title and content.
POSTS = [
    ("wpcode", "Mailer", f"$mail->Password = '{typed('WPCode snippet', 'blackcurrant')}';"),
    ("wpforms", "Contact", json.dumps({"settings": {"webhook": made("WPForms", 30)}})),
    ("acf-field", "Map", serialize({"default_value": made("ACF default", 24)})),
    ("gift_card", groups("YITH gift card", 4, 4, "0123456789ABCDEF", "-"), ""),
    ("edd_license", f"Ann - {hexes('EDD licence title')}", ""),
    ("flamingo_inbound", "Help", f"My login fails.\nPassword: {typed('Flamingo', 'Hedgehog42')}\nThanks"),
    ("ticket", "Access", f"Sign in as admin with {typed('support ticket', 'Kx7!pq2Lm')} and look around."),
    ("post", "Meeting", f"Join at https://zoom.example/j/1?pwd={made('link in a post')} on Monday."),
]
#: Type and content.
COMMENTS = [
    ("webhook_delivery", json.dumps({"X-Signature": encoded("webhook delivery")})),
    ("edd_payment_note", f"Issued {hexes('EDD payment note')} to the buyer"),
    ("order_note", f"Account made. Password: {typed('order note', 'Walnut-Tree-9')}"),
]
JOB_ARGUMENTS = json.dumps({"account": 7, "with": made("Action Scheduler argument", 28)})
#: One row of each plugin's table.
TABLES = {
    "wpml_mails": {"subject": "Welcome", "message": f"User: ann\nPassword: {typed('mail log', 'quincejam')}"},
    "snippets": {"name": "Sync", "code": f"$api_key = '{typed('Code Snippets', 'elderflower')}';"},
    "acme_log": {"entry": f"Array\n(\n    [PWD] => {typed('log table', 'damsonplum')}\n)"},
    "gf_addon_feed": {"meta": json.dumps({"requestHeaders": [{"custom_value": made("Gravity Forms")}]})},
    "lmfwc_licenses": {"license_key": hexes("License Manager", 180), "hash": hexes("its hash", 64)},
    "pmpro_membership_orders": {"code": "A1", "session_id": hexes("Paid Memberships Pro", 26)},
    "redirection_404": {"url": f"/wp-login.php?action=rp&key={made('Redirection', 20)}&login=ann"},
    "acme_settings": {"name": "zugang", "value": typed("German, in a table", "pusteblume")},
    "acme_konten": {"benutzer": "ann", "merkmal": typed("bland column", "Tr0ub4dor&3")},
}
_AT = "[21-Dec-2026 10:00:00 UTC] "
LOG = [
    f"{_AT}PHP Fatal error:  Uncaught Exception: Key {made('exception message', 20)} refused in /a.php:2",
    f"#0 /a.php(9): wp_authenticate('admin', '{typed('trace', 'hunter2hunter')}')",
    f"{_AT}Request: Authorization: Basic {encoded('logged header', 18)}",
    f"{_AT}Array\n(\n    [0] => {typed('logged array', 'cloudberry')}\n)",
    f"{_AT}WordPress database error Gone for query UPDATE a SET b = '{typed('logged query', 'lingonberry')}'",
]

JOOMLA_FIELDS = {"wifi": typed("Joomla field", "Gast2026#wlan"), "feed": made("Joomla field, token", 24)}
JOOMLA_TABLES = {"ak_profiles": {"configuration": f"###AES128###{encoded('Akeeba profile', 60)}"}}
#: Table, column and value, for the first row.
JOOMLA_CELLS = [
    ("modules", "params", json.dumps({"consumer": made("module parameter", 25)})),
    ("extensions", "params", json.dumps({"update_dlid": hexes("Akeeba download id")})),
    ("menu", "params", json.dumps({"feed": made("menu parameter", 25)})),
    ("fields", "fieldparams", json.dumps({"maps": made("field parameter", 39)})),
]
