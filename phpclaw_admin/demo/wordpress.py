"""What every generated WordPress site starts with: settings, roles, an owner, plugins and cron."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from phpclaw_admin.demo.wordpress_writer import WordPressWriter
from phpclaw_admin.demo.words import Person, latest_moment
from phpclaw_admin.sites.phpvalues import PhpObject

WORDPRESS_VERSION = "6.8.3"
THEME = "twentytwentyone"
OWNER = Person("Maren", "Ashgrove", "maren")

_WRITING = ("read", "edit_posts")
_EDITING = (*_WRITING, "publish_posts", "edit_others_posts", "read_private_posts", "moderate_comments")
_ROLES = {
    "administrator": (*_EDITING, "manage_options", "activate_plugins", "list_users", "manage_woocommerce"),
    "editor": _EDITING,
    "author": (*_WRITING, "publish_posts"),
    "contributor": _WRITING,
    "subscriber": ("read",),
}
_SHOP_ROLES = {"customer": ("read",), "shop_manager": (*_EDITING, "manage_woocommerce")}
_INTERVALS = {"hourly": 3600, "twicedaily": 43_200, "daily": 86_400, "weekly": 604_800}
#: Each hook's schedule, and the hours from the start of today to its next run.
_CRON = {
    "wp_privacy_delete_old_export_files": ("hourly", 25),
    "wp_version_check": ("twicedaily", 27),
    "wp_update_plugins": ("twicedaily", 28),
    "wp_update_themes": ("twicedaily", 29),
    "wp_scheduled_delete": ("daily", 31),
    "delete_expired_transients": ("daily", 32),
    "wp_site_health_scheduled_check": ("weekly", 100),
}


@dataclass(frozen=True)
class Plugin:
    slug: str
    name: str
    version: str
    author: str
    description: str
    active: bool = True
    new_version: str | None = None
    #: The hook of a weekly task that has stopped running.
    stalled_task: str | None = None
    #: What it has logged: hours before today, and the message.
    log: tuple[tuple[int, str], ...] = ()

    @property
    def file(self) -> str:
        return f"{self.slug}/{self.slug}.php"


WOOCOMMERCE = Plugin("woocommerce", "WooCommerce", "10.3.5", "Automattic", "Runs the shop.")
_FORMS = Plugin(
    *("postbox-forms", "Postbox Forms", "4.2.0", "Postbox", "Contact forms."),
    new_version="4.3.1",
    log=tuple((hours, 'Warning:  Undefined array key "reply_to"') for hours in (121, 44, 5)),
)
_SEO = Plugin(
    *("lantern-seo", "Lantern SEO", "2.9.4", "Lantern", "Titles, descriptions and sitemaps."),
    log=((96, "Notice:  Function register_block_type was called incorrectly"),),
)
_NEWSLETTER = Plugin(
    *("tiny-newsletter", "Tiny Newsletter", "1.4.0", "Quill Labs", "Sends a weekly digest."),
    stalled_task="newsletter_send_digest",
    log=((70, "Fatal error:  Allowed memory size of 134217728 bytes exhausted"),),
)
_CAROUSEL = Plugin(
    *("carousel-lite", "Carousel Lite", "0.9.7", "Quill Labs", "A slide show."),
    active=False,
    new_version="1.0.2",
    log=((150, "Deprecated:  Creation of dynamic property Carousel::$speed is deprecated"),),
)
_LABELS = Plugin(
    *("parcel-labels", "Parcel Labels", "3.0.2", "Gull and Anchor", "Prints postage labels."),
    stalled_task="parcel_labels_fetch_rates",
    log=((410, "Fatal error:  Maximum execution time of 30 seconds exceeded"),),
)
BLOG_PLUGINS = (_FORMS, _SEO, _NEWSLETTER, _CAROUSEL)
SHOP_PLUGINS = (WOOCOMMERCE, _FORMS, _SEO, _LABELS)


def install_wordpress(
    site: WordPressWriter, title: str, today: date, plugins: Sequence[Plugin] = (WOOCOMMERCE,)
) -> None:
    """The owner, an administrator, becomes user 1."""
    now = latest_moment(today)
    site.add_user(OWNER, "administrator", now - timedelta(days=800))
    roles = _ROLES | (_SHOP_ROLES if WOOCOMMERCE in plugins else {})
    site.options |= {
        "blogname": title.replace("&", "&amp;"),
        "admin_email": OWNER.email,
        "blog_charset": "UTF-8",
        "blog_public": 1,
        "users_can_register": 0,
        "default_role": "subscriber",
        "db_version": 60421,
        "gmt_offset": 0,
        "start_of_week": 1,
        "posts_per_page": 10,
        "permalink_structure": "/%postname%/",
        "show_on_front": "posts",
        "default_category": site.add_term("category", "Uncategorized"),
        "template": THEME,
        "stylesheet": THEME,
        "active_plugins": sorted(plugin.file for plugin in plugins if plugin.active),
        f"{site.rows.prefix}user_roles": {
            slug: {"name": slug.replace("_", " ").capitalize(), "capabilities": dict.fromkeys(granted, True)}
            for slug, granted in roles.items()
        },
        "cron": _cron(plugins, int(now.timestamp())),
        **_update_checks(plugins, int(now.timestamp())),
    }


def _cron(plugins: Sequence[Plugin], now: int) -> dict[object, object]:
    stalled = {plugin.stalled_task: ("weekly", -70) for plugin in plugins if plugin.stalled_task}
    events: dict[object, object] = {
        now + hours * 3600: {
            hook: {"0": {"schedule": schedule, "args": [], "interval": _INTERVALS[schedule]}}
        }
        for hook, (schedule, hours) in (stalled | _CRON).items()
    }
    return events | {"version": 2}


def _update_checks(plugins: Sequence[Plugin], now: int) -> dict[str, object]:
    offers = {
        plugin.file: _object(slug=plugin.slug, plugin=plugin.file, new_version=plugin.new_version)
        for plugin in plugins
        if plugin.new_version
    }
    installed = {plugin.file: plugin.version for plugin in plugins}
    core = [_object(response="latest", current=WORDPRESS_VERSION)]
    return {
        "_site_transient_update_plugins": _object(last_checked=now, checked=installed, response=offers),
        "_site_transient_update_themes": _object(last_checked=now, checked={THEME: "2.6"}, response={}),
        "_site_transient_update_core": _object(
            last_checked=now, version_checked=WORDPRESS_VERSION, updates=core
        ),
    }


def _object(**properties: object) -> PhpObject:
    return PhpObject("stdClass", properties)
