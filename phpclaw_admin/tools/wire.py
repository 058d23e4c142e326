"""What the tools say and accept only because phpClaw's clients expect it. An extension needs none of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from phpclaw_admin.caller import USE_CHAT
from phpclaw_admin.tools.params import Choice, Flag
from phpclaw_admin.tools.results import ToolError

_DIRECTIONS = ("ASC", "DESC")


@dataclass(frozen=True)
class Wire:
    #: Fixed keys of schema mode.
    facts: Mapping[str, Any] = field(default_factory=dict)
    #: No tool has these columns. Asking for one is BLOCKED_COLUMN instead of UNKNOWN_COLUMN.
    blocked: Sequence[str] = ()
    blocked_prefixes: Sequence[str] = ()
    star_includes_sensitive: bool = True
    star_yields_to_names: bool = False
    warns_without_rows: bool = True
    maximum_offset: int = 10_000
    #: The two sorting arguments, without a tool's own keys and defaults.
    sort_by: Choice = Choice("orderby", values=(), error="INVALID_ORDERBY", error_key="valid_orderby")  # noqa: RUF009
    direction: Choice = Choice("order", values=_DIRECTIONS, error="INVALID_ORDER")  # noqa: RUF009
    bad_sort_falls_back: bool = False
    named_sort_ascends: bool = False
    ties_ascend: bool = False


@dataclass(frozen=True, kw_only=True)
class Truthy(Flag):
    """A flag that takes any other value as PHP would."""

    def parse(self, value: Any) -> bool:
        try:
            return super().parse(value)
        except ToolError:
            return bool(value)


def _wordpress(subject: str, blocked: str = "", **more: Any) -> Wire:
    facts = {"wordpress_capability": USE_CHAT, "phpclaw_capability": f"wordpress.{subject}.read"}
    return Wire(facts, blocked.split(), **more)


def _shop(subject: str, blocked: str = "", prefixes: str = "", **more: Any) -> Wire:
    cms = "wordpress" if subject == "reviews" else "woocommerce"
    return Wire(
        {f"{cms}_capability": USE_CHAT, "phpclaw_capability": f"woocommerce.{subject}.read"},
        blocked.split(),
        prefixes.split(),
        sort_by=replace(Wire.sort_by, error_key="sortable_fields"),
        direction=replace(Wire.direction, error_key="sort_directions"),
        named_sort_ascends=True,
        **more,
    )


def _joomla(blocked: str) -> Wire:
    return Wire(
        {"joomla_action": "phpclaw.chat.use", "joomla_asset": "com_phpclaw"},
        blocked.split(),
        star_yields_to_names=True,
        warns_without_rows=False,
        maximum_offset=100_000,
        sort_by=Choice("order_by", values=()),
        direction=Choice("order_dir", values=_DIRECTIONS),
        bad_sort_falls_back=True,
        ties_ascend=True,
    )


_USER = "user_pass user_activation_key session_tokens"
_PRODUCT = (
    "downloads download_ids download_urls downloadable_files file_paths license_key license_keys "
    "licence_key licence_keys gateway_credentials api_key api_secret",
    "_downloadable_files _wc_licence _wc_license _license_ _stripe_ _ppcp_ _paypal_ _api_key",
)
BY_TOOL = {
    "wp_query": _wordpress(
        "posts",
        f"post_content_filtered to_ping pinged post_password user_email_verified {_USER}",
        bad_sort_falls_back=True,
    ),
    "wp_users": _wordpress("users", f"{_USER} user_email_verified spam deleted"),
    "wp_option": _wordpress("options"),
    "wp_plugins": _wordpress("plugins"),
    "wp_taxonomy": _wordpress("taxonomies", bad_sort_falls_back=True),
    "wp_comments": _wordpress("comments"),
    "wp_media": _wordpress("media", _USER),
    "wp_menus": _wordpress("menus"),
    "wp_cron": _wordpress("cron"),
    "read_log": _wordpress("logs"),
    "wc_get_orders": _shop(
        "orders",
        "transaction_id payment_token payment_tokens payment_method_token card_number card_last4 cvv "
        "gateway_credentials customer_note_private order_key",
        "_stripe_ _ppcp_ _paypal_ _square_ _braintree_ _authorize_net_",
    ),
    "wc_get_products": _shop("products", *_PRODUCT, star_includes_sensitive=False),
    "wc_stock": _shop("stock", *_PRODUCT, star_includes_sensitive=False),
    "wc_coupons": _shop("coupons", *_PRODUCT, star_includes_sensitive=False),
    "wc_reviews": _shop("reviews", star_includes_sensitive=False),
    "wc_categories": _shop("categories"),
    "wc_get_customer": _shop("customers"),
    "wc_report": _shop("reports"),
    "wc_analyze": _shop("reports"),
    "wc_shipping": _shop("shipping"),
    "wc_tax": _shop("tax", maximum_offset=100_000),
    "joomla_articles": _joomla("fulltext images urls attribs metadata metakey metadesc"),
    "joomla_categories": _joomla("params metadata metadesc metakey note"),
    "joomla_extensions": _joomla("params custom_data checked_out checked_out_time"),
    "joomla_users": _joomla("password otpKey otep activation params token secret"),
}
