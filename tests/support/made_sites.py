"""The demo's shop and Joomla site, with logins, secrets and awkward rows added. They need no shared data.

Credentials are worked out here by each CMS's published algorithm, without our own code.
"""

import hashlib
import hmac
import json
from base64 import b64encode, urlsafe_b64encode
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cache, cached_property

from phpclaw_admin.demo import joomla_install as joomla
from phpclaw_admin.demo import wordpress_schema as wp
from phpclaw_admin.demo.blog import add_blog
from phpclaw_admin.demo.joomla import add_paper
from phpclaw_admin.demo.schema import TableSpec, integer, longtext, varchar
from phpclaw_admin.demo.shop import add_shop
from phpclaw_admin.demo.wordpress import SHOP_PLUGINS, install_wordpress
from phpclaw_admin.demo.wordpress_writer import WordPressWriter
from phpclaw_admin.demo.words import Person
from tests.support.dump_writer import DumpWriter

TODAY = datetime(2026, 12, 21, tzinfo=UTC)
LAST_WEEK = TODAY - timedelta(days=7)
#: By name: the table prefix. The legacy shop keeps its orders in posts, and its Analytics tables are empty.
MADE = {
    "made-hpos": "wp_",
    "made-legacy": "shop7_",
    "made-joomla-mysql": "x7k2q_",
    "made-joomla-pgsql": "m4vd9_",
}
ROLES = (
    "administrator",
    "shop_manager",
    "editor",
    "author",
    "contributor",
    "subscriber",
    "newsletter_writer",
)
SHOP_ZONE, JOOMLA_ZONE = "America/New_York", "Europe/Dublin"
#: By role: the group, and how the user differs from one whose token Joomla accepts.
JOOMLA_LOGINS = {
    "super": (8, {}),
    "second_super": (8, {}),
    "administrator": (7, {}),
    "editor": (4, {}),
    "blocked": (8, {"block": 1}),
    "must_reset": (8, {"requireReset": 1}),
    "switched_off": (8, {}),
}
PROFILES = TableSpec(
    "user_profiles",
    {"user_id": integer(), "profile_key": varchar(100), "profile_value": longtext()},
    primary="user_id profile_key",
)
SESSIONS = TableSpec("session", {"session_id": varchar(100), "data": longtext()}, primary="session_id")


@dataclass(frozen=True)
class Login:
    id: int
    name: str
    #: An application password, or an API token.
    secret: str


class MadeSite:
    def __init__(self, name):
        self.name, self.writer = name, DumpWriter(MADE[name])
        #: By role.
        self.logins = {}
        #: Values that no tool or query may show.
        self.secrets = []
        #: Joomla's configuration.php, and the secret in it.
        self.configuration = self.site_secret = None

    def secret(self, label, length=24):
        """Differs from site to site."""
        self.secrets.append(hashlib.sha256(f"{self.name} {label}".encode()).hexdigest()[:length])
        return self.secrets[-1]

    def rows(self, table):
        """As they were written, by a name without the prefix."""
        return self.writer.rows(table)

    @cached_property
    def dump(self):
        return self.writer.dump("postgresql" if self.name.endswith("pgsql") else "mysql")


@cache
def made_site(name):
    made = MadeSite(name)
    (_write_joomla if "joomla" in name else _write_shop)(made)
    return made


def _write_shop(made):
    is_hpos = made.name == "made-hpos"
    site = WordPressWriter(made.writer, f"https://{made.name}.example.com", SHOP_ZONE)
    install_wordpress(site, "Beans & Leaves 🍵", TODAY.date(), SHOP_PLUGINS)
    add_shop(site, TODAY.date(), orders=320, hpos=is_hpos, analytics=is_hpos)
    add_blog(site, TODAY.date(), posts=30, readers=8)
    _add_wordpress_logins(made, site)
    text = made.secret("protected text")
    site.add_post("post", "For members", LAST_WEEK, post_password=made.secret("post"), post_content=text)
    for days in (1, 2, 3):
        due = TODAY + timedelta(days=days)
        made.writer.add(wp.SCHEDULED_ACTIONS, hook=f"sync_{days}", status="pending", scheduled_date_gmt=due)
    site.options |= {
        "auth_salt": made.secret("salt"),
        "woocommerce_stripe_settings": {"enabled": "yes", "secret_key": f"sk_live_{made.secret('Stripe')}"},
    }
    site.finish()
    for user in made.writer.written["users"]:
        user["user_pass"] = f"$P$B{made.secret(user['user_login'], 30)}"


def _add_wordpress_logins(made, site):
    roles = site.options[f"{made.writer.prefix}user_roles"]
    roles["shop_manager"]["capabilities"]["list_users"] = True
    granted = dict.fromkeys(("read", "edit_posts", "list_users"), True)
    roles["newsletter_writer"] = {"name": "Newsletter writer", "capabilities": granted}
    site.options["using_application_passwords"] = 1
    for role in ROLES:
        password = made.secret(f"{role}'s password")
        # wp_fast_hash(), since WordPress 6.8.
        digest = hashlib.blake2b(password.encode(), key=b"wp_fast_hash_6.8+", digest_size=30).digest()
        made.secrets.append(stored := urlsafe_b64encode(digest).decode())
        meta = {
            "_application_passwords": [{"name": "Reports", "password": f"$generic${stored}"}],
            "session_tokens": {made.secret(f"{role}'s session", 64): {"expiration": 1_900_000_000}},
        }
        who = Person("Robin", role.title(), f"the_{role}")
        made.logins[role] = Login(site.add_user(who, role, LAST_WEEK, meta), who.login, password)


def joomla_token(site_secret, user_id, seed, algorithm="sha256"):
    signature = hmac.new(site_secret.encode(), seed, algorithm).hexdigest()
    return b64encode(f"{algorithm}:{user_id}:{signature}".encode()).decode()


def _write_joomla(made):
    rows = made.writer
    made.site_secret = made.secret("site", 16)
    settings = {"sitename": r"The Makers\' Courier", "offset": JOOMLA_ZONE, "dbprefix": rows.prefix}
    lines = (
        f"public ${name} = '{value}';\n" for name, value in (settings | {"secret": made.site_secret}).items()
    )
    made.configuration = f"<?php\nclass JConfig {{\n{''.join(lines)}}}\n"
    add_paper(rows, TODAY.date())
    # Columns that Joomla has and the demo does without.
    for spec, names in (
        (joomla.USERS, "otpKey otep params"),
        (joomla.CONTENT, "images metadata attribs"),
        (joomla.FIELDS, "fieldparams"),
    ):
        rows.specs[spec.name] = replace(
            spec, fields=spec.fields | dict.fromkeys(names.split(), longtext("{}"))
        )
    rows.specs["fields_values"] = replace(joomla.FIELD_VALUES, primary="field_id item_id value")
    rows.create(PROFILES, SESSIONS)
    rows.add(SESSIONS, session_id=made.secret("session"), data=made.secret("session's data"))
    _add_joomla_logins(made, rows)
    for title, created, columns in (
        ("Un été à la mer", datetime(2026, 6, 30, 23, 30), {"language": "fr-FR"}),
        ("Kept in C:\\notes", datetime(2026, 6, 30, 22, 30), {}),
        ("Opening hours", datetime(2026, 6, 30, 23), {}),
    ):
        dates = dict.fromkeys(("created", "modified", "publish_up"), created)
        rows.add(joomla.CONTENT, title=title, state=1, catid=2, created_by=3, **dates, **columns)
    for user in rows.written["users"]:
        user["password"] = f"$2y$10${made.secret(user['username'], 53)}"


def _add_joomla_logins(made, rows):
    (root,) = rows.written["assets"]
    rules = json.loads(root["rules"]) | {"core.login.api": {"8": 1, "7": 1}}
    root |= {"rgt": 3, "rules": json.dumps(rules, separators=(",", ":"))}
    rows.add(joomla.ASSETS, parent_id=1, lft=1, rgt=2, name="com_banners")
    for folder, params in (("api-authentication", {}), ("user", {"allowedUserGroups": ["8", "7"]})):
        plugin = {"name": f"plg_{folder}_token", "type": "plugin", "folder": folder, "element": "token"}
        manifest = json.dumps({"author": "Joomla! Project", "version": "4.0.0"})
        rows.add(joomla.EXTENSIONS, **plugin, locked=1, manifest_cache=manifest, params=json.dumps(params))
    for role, (group, columns) in JOOMLA_LOGINS.items():
        name, seed = f"the_{role}", made.secret(f"{role}'s seed", 32).encode()
        who = {"name": role.title(), "username": name, "email": f"{name}@example.com"}
        user = rows.add(joomla.USERS, **who, registerDate=LAST_WEEK, **columns)
        rows.add(joomla.MEMBERSHIPS, user_id=user, group_id=group)
        made.secrets.append(stored := b64encode(seed).decode())
        for key, value in (("token", stored), ("enabled", "0" if role == "switched_off" else "1")):
            rows.add(PROFILES, user_id=user, profile_key=f"joomlatoken.{key}", profile_value=value)
        made.logins[role] = Login(user, name, joomla_token(made.site_secret, user, seed))
