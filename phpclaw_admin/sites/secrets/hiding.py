"""Which tables, columns and rows of a site are secret. The SQL guard, masks and snapshots obey this.

Tables are named without their prefix, and letter case never matters.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from phpclaw_admin.sites.secrets.names import looks_secret
from phpclaw_admin.sites.spec import Kind, SiteSpec

_OWN_TABLES = ("phpclaw_conversations", "phpclaw_messages", "phpclaw_memory")


@dataclass(frozen=True)
class _Rules:
    #: Nothing in these may be read.
    secret_tables: tuple[str, ...]
    #: Closed to SQL, since any value may be a credential. The tool named reads them safely.
    settings_tables: Mapping[str, str]
    #: Credentials under a name that does not say so.
    secret_columns: tuple[str, ...]
    #: Names that only look like credentials.
    harmless_columns: tuple[str, ...]


_RULES: dict[Kind, _Rules] = {
    "wordpress": _Rules(
        secret_tables=(*_OWN_TABLES, "wfconfig", "wfls_2fa_secrets", "wfls_settings"),
        settings_tables={"options": "wp_option", "sitemeta": "wp_option"},
        secret_columns=(
            "woocommerce_downloadable_product_permissions.download_id",
            "signups.meta",
        ),
        harmless_columns=("woocommerce_sessions.session_id",),
    ),
    "joomla": _Rules(
        secret_tables=(*_OWN_TABLES, "session", "user_keys"),
        settings_tables={"extensions": "joomla_extensions"},
        secret_columns=(
            "users.activation",
            "users.params",
            "user_profiles.profile_value",
            "user_mfa.options",
            "extensions.params",
            "extensions.custom_data",
            "modules.params",
            "template_styles.params",
            "scheduler_tasks.params",
            "update_sites.extra_query",
            "updates.extra_query",
        ),
        harmless_columns=(
            "associations.key",
            "users.authprovider",
            "privacy_requests.confirm_token_created_at",
        ),
    ),
}

#: What a password on a WordPress post protects, in the post and in its revisions.
PROTECTED_POST_COLUMNS = ("post_content", "post_excerpt", "post_content_filtered")
#: Page builders keep a post's content under these meta keys.
PROTECTED_META_KEYS = (
    "_elementor_data",
    "_elementor_element_cache",
    "_fl_builder_data",
    "_fl_builder_draft",
    "_et_pb_old_content",
    "_bricks_page_content_2",
    "panels_data",
    "footnotes",
)
#: These keep an order key in `post_password`, and are not protected posts.
ORDER_POST_TYPES = ("shop_order", "shop_order_refund", "shop_subscription")

_VALUE_COLUMN = re.compile(r"(.*?)_?val(?:ue)?")


class Hiding:
    """The built-in rules for a site's CMS, and what its administrator has added to them."""

    def __init__(self, spec: SiteSpec) -> None:
        self.kind = spec.kind
        self._rules = _RULES[spec.kind]
        entries = {entry.strip().lower() for entry in spec.hidden}
        prefix = re.compile(rf"^(?:{re.escape(spec.prefix.lower())}(?:\d+_)?|#__|\{{prefix\}})")
        #: Tables, `table.column` pairs and keys. One entry may be any of them.
        self.added = frozenset(entries | {prefix.sub("", entry) for entry in entries}) - {""}

    @property
    def closed_tables(self) -> list[str]:
        """The built-in tables that SQL may not read."""
        return [*self._rules.settings_tables, *self._rules.secret_tables]

    def hides_table(self, table: str) -> bool:
        return table.lower() in self._rules.secret_tables or table.lower() in self.added

    def tool_for(self, table: str) -> str | None:
        """The tool to use in place of SQL, for a table of settings."""
        return self._rules.settings_tables.get(table.lower())

    def hides_key(self, key: str) -> bool:
        """Whether the value under a meta key or an option's name is secret."""
        return looks_secret(key) or key.lower() in self.added

    def adds_column(self, table: str, column: str) -> bool:
        """Whether the administrator has hidden it."""
        return not self.added.isdisjoint((f"{table}.{column}".lower(), column.lower()))

    def hidden_columns(self, table: str, columns: Iterable[str]) -> list[str]:
        columns = list(columns)
        keys = key_columns(columns).values()
        return [column for column in columns if self._hides_column(table, column, column in keys)]

    def _hides_column(self, table: str, column: str, names_a_value: bool) -> bool:
        place = f"{table}.{column}".lower()
        if place in self._rules.secret_columns or self.adds_column(table, column):
            return True
        if names_a_value or place in self._rules.harmless_columns:
            return False
        return looks_secret(column) or column.lower() == "key"


def key_columns(columns: Iterable[str]) -> dict[str, str]:
    """For each column such as `meta_value`, the column that says what it holds, such as `meta_key`."""
    by_name = {column.lower(): column for column in columns}
    pairs = {}
    for name, column in by_name.items():
        if match := _VALUE_COLUMN.fullmatch(name):
            stem = match[1]
            candidates = [f"{stem}{gap}{word}" for word in ("key", "name") for gap in ("_", "")]
            candidates += [stem, "key", "name", "setting", "option", "meta_key", "option_name"]
            if key := next((by_name[word] for word in candidates if word in by_name), None):
                pairs[column] = key
    return pairs
