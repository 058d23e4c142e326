"""The plugin let secrets into its history. They must not get into ours."""

from collections.abc import Iterable, Iterator
from typing import Any

from phpclaw_admin.sites.secrets import WITHHELD, scrub_text, scrub_value
from phpclaw_admin.sites.secrets.places import Places, key_columns
from phpclaw_admin.sites.site import Site
from phpclaw_admin.tools.cleaning import map_strings, well_formed

#: A shorter withheld value, such as `yes`, is also an ordinary word.
_DISTINCTIVE = 12


class Scrubber:
    """For one conversation: a secret found in a tool's result is also withheld where a reply repeats it."""

    def __init__(self, site: Site, known: Iterable[str]) -> None:
        self._site = site
        self._places = Places(site.spec)
        self._known = set(known)

    def value(self, value: Any, name: str = "") -> Any:
        """Copy a JSON value without its secrets."""
        value = well_formed(value)
        known = sorted(self._known, key=len, reverse=True)
        scrubbed = scrub_value(self._without_hidden(value), name, keep_shape=True)
        self._known.update(text for text in _withheld(value, scrubbed) if len(text) >= _DISTINCTIVE)
        return map_strings(scrubbed, lambda text: self._site.scrub(scrub_text(text, known)))

    def _without_hidden(self, value: Any) -> Any:
        """Rows of SQL such as `{meta_key, meta_value}`, and what this site's administrator hides."""
        if isinstance(value, list):
            return list(map(self._without_hidden, value))
        if not isinstance(value, dict):
            return value
        columns = [key for key in value if isinstance(key, str)]
        hidden = {column for column in columns if column.lower() in self._places.added}
        pairs = key_columns(columns).items()
        hidden.update(column for column, key in pairs if self._places.hides_key(str(value[key])))
        return {key: WITHHELD if key in hidden else self._without_hidden(item) for key, item in value.items()}


def _withheld(before: Any, after: Any) -> Iterator[str]:
    if isinstance(before, str) and after == WITHHELD != before:
        yield before
    elif isinstance(before, dict) and isinstance(after, dict):
        for key in before.keys() & after.keys():
            yield from _withheld(before[key], after[key])
    elif isinstance(before, list) and isinstance(after, list):
        for pair in zip(before, after, strict=True):
            yield from _withheld(*pair)
