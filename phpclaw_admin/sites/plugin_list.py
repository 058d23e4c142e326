"""Which plugins a WordPress site lists as active."""

from collections.abc import Mapping

from phpclaw_admin.sites.phpvalues import php_array

DAMAGED = (
    "The site's list of active plugins (the option active_plugins) is damaged, so which are active is "
    "unknown. If the live site has the same fault, WordPress loads none of them."
)


def listed_plugins(options: Mapping[str, str], encoding: str = "utf-8") -> set[str] | None:
    """Their files, from the blog's option and its network's. None if either cannot be read."""
    stored = [options.get(name, "").strip() for name in ("active_plugins", "active_sitewide_plugins")]
    own, sitewide = arrays = [php_array(text, encoding) for text in stored]
    if any(not array and text not in ("", "a:0:{}") for text, array in zip(stored, arrays, strict=True)):
        return None
    return set(map(str, (*own.values(), *sitewide)))
