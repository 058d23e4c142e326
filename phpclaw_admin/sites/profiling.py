"""Work out a site's profile from its options and its configuration."""

import html
import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from phpclaw_admin.sites.config.values import text
from phpclaw_admin.sites.plugin_list import listed_plugins
from phpclaw_admin.sites.profile import SiteProfile
from phpclaw_admin.sites.spec import SiteSpec

_WEB_ADDRESS = re.compile(r"https?://[^\s/]\S*", re.IGNORECASE)
_Settings = Mapping[str, str | int | bool]


def wordpress_profile(spec: SiteSpec, settings: _Settings, options: Mapping[str, str]) -> SiteProfile:
    """`options` holds the blog's own and, on a network, `active_sitewide_plugins`."""
    # A network ignores these two constants.
    constants = settings if spec.blog_id is None else {}
    core_url = _address(text(constants.get("WP_SITEURL")) or options.get("siteurl", ""))
    plugins = listed_plugins(options, spec.encoding)
    # With a damaged list, which a snapshot does not keep, a shop is known by its settings.
    is_shop = (
        options.get("woocommerce_version")
        if plugins is None
        else any(file.endswith("/woocommerce.php") for file in plugins)
    )
    features = {"woocommerce": is_shop, "multisite": spec.blog_id, "files": settings}
    zone = _named_zone(options.get("timezone_string", "")) or _offset_zone(options.get("gmt_offset", ""))
    return SiteProfile(
        spec.name,
        spec.kind,
        spec.dialect,
        title=html.unescape(options.get("blogname", "")) or spec.name,
        url=_address(text(constants.get("WP_HOME")) or options.get("home", "")) or core_url,
        admin_url=core_url and f"{core_url}/wp-admin",
        timezone=zone,
        timezone_name=str(zone),
        features=frozenset(name for name, present in features.items() if present),
        snapshot_at=snapshot_moment(spec),
    )


def joomla_profile(spec: SiteSpec, settings: _Settings) -> SiteProfile:
    """Joomla's database knows neither the site's name, nor its address, nor its time zone."""
    url = _address(text(settings.get("live_site")))
    zone = _named_zone(text(settings.get("offset"))) or UTC
    return SiteProfile(
        spec.name,
        spec.kind,
        spec.dialect,
        title=text(settings.get("sitename")) or spec.name,
        url=url,
        admin_url=url and f"{url}/administrator",
        timezone=zone,
        timezone_name=str(zone),
        features=frozenset(["files"] if settings else []),
        snapshot_at=snapshot_moment(spec),
    )


def snapshot_moment(spec: SiteSpec) -> datetime | None:
    return datetime.fromisoformat(spec.snapshot_at) if spec.snapshot_at else None


def _address(url: str) -> str:
    """It becomes a link, so anything but a web address is dropped."""
    return url.strip().rstrip("/") if _WEB_ADDRESS.fullmatch(url.strip()) else ""


def _named_zone(name: str) -> tzinfo | None:
    try:
        return ZoneInfo(name.strip()) if name else None
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return None


def _offset_zone(hours: str) -> tzinfo:
    """Named as WordPress names it: +05:30."""
    try:
        minutes = round(float(hours) * 60)
        name = f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}"
        return timezone(timedelta(minutes=minutes), name)
    except (ValueError, OverflowError):
        return UTC
