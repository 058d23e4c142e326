"""What an intruder might leave on a generated WordPress site, for the security check to find."""

import sqlite3
from contextlib import closing

from sqlalchemy import make_url

from phpclaw_admin.sites.phpvalues import serialize
from phpclaw_admin.sites.spec import SiteSpec

#: Its host is reserved for examples, and so belongs to nobody.
SCRIPT = '<script src="https://stats-cdn.example/c.js"></script>'


def break_in(spec: SiteSpec) -> None:
    """Promote the first reader or customer, open registration as administrator, and add a script to posts."""
    prefix = spec.prefix
    with closing(sqlite3.connect(str(make_url(spec.database_url).database))) as site, site:
        site.execute(
            f"UPDATE {prefix}usermeta SET meta_value = ? WHERE umeta_id = "
            f"(SELECT MIN(umeta_id) FROM {prefix}usermeta WHERE meta_value IN (?, ?))",
            [serialize({role: True}) for role in ("administrator", "customer", "subscriber")],
        )
        for name, value in (("users_can_register", "1"), ("default_role", "administrator")):
            site.execute(f"DELETE FROM {prefix}options WHERE option_name = ?", [name])
            site.execute(
                f"INSERT INTO {prefix}options (option_name, option_value, autoload) VALUES (?, ?, 'on')",
                [name, value],
            )
        site.execute(
            f"UPDATE {prefix}posts SET post_content = post_content || ? WHERE ID IN (SELECT ID "
            f"FROM {prefix}posts WHERE post_type = 'post' AND post_status = 'publish' ORDER BY ID LIMIT 7)",
            [SCRIPT],
        )
