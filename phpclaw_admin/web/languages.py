"""Pages speak the browser's language, if there is a catalogue for it."""

import io
import logging
import re
from collections.abc import Collection, Iterable
from gettext import GNUTranslations
from pathlib import Path

from babel import Locale, UnknownLocaleError
from babel.messages import Catalog, Message
from babel.messages.mofile import read_mo, write_mo
from babel.messages.pofile import PoFileError, read_po
from babel.support import NullTranslations, Translations
from flask import Flask, has_request_context, request
from flask_babel import Babel, Domain, get_locale

from phpclaw_admin.assets import TRANSLATIONS

logger = logging.getLogger(__name__)

_ENGLISH = "en"
_PERCENT = re.compile(r"%%|%\((\w+)\)[sd]|%")


class _Catalogues(Domain):  # type: ignore[misc]
    def __init__(self, by_language: dict[str, GNUTranslations]) -> None:
        super().__init__()
        self._by_language = by_language

    def get_translations(self) -> GNUTranslations | NullTranslations:
        return self._by_language.get(str(get_locale())) or NullTranslations()

    def gettext(self, string: str, **variables: object) -> str:
        # Unlike a template, Python code formats a text only if it has variables.
        text: str = super().gettext(string, **variables)
        return text if variables else text.replace("%%", "%")


def init_app(app: Flask) -> None:
    catalogues = dict(_read_catalogues((TRANSLATIONS, Path(app.instance_path) / "translations")))
    offered = [_ENGLISH, *catalogues]

    def choose() -> str:
        asked = request.accept_languages if has_request_context() else ()
        return best_language((tag for tag, quality in asked if quality > 0), offered)

    Babel(app, locale_selector=choose).domain_instance = _Catalogues(catalogues)


def best_language(wanted: Iterable[str], offered: Collection[str]) -> str:
    """The first wish that can be met, if need be from another country: de-CH gets de."""
    locales = {name: Locale.parse(name) for name in offered}
    for wish in filter(None, map(_locale, wanted)):
        same = [
            name
            for name, each in locales.items()
            if each.language == wish.language and each.script in (None, wish.script or each.script)
        ]
        if same:
            return min(same, key=lambda name: (locales[name].territory != wish.territory, len(name)))
    return _ENGLISH


def _locale(tag: str) -> Locale | None:
    """An unknown country, as in de-XX, still names its language."""
    for spelling in (tag, re.split("[-_]", tag)[0]):
        try:
            return Locale.parse(spelling.replace("-", "_"))
        except (ValueError, UnknownLocaleError):
            continue
    return None


def _read_catalogues(folders: Iterable[Path]) -> Iterable[tuple[str, GNUTranslations]]:
    """Later ones win: the data folder's over ours, and a translator's .po over what was compiled from it."""
    for file in (file for folder in folders for file in sorted(folder.glob("*/LC_MESSAGES/messages.[mp]o"))):
        try:
            locale = Locale.parse(file.parts[-3].replace("-", "_"))
            with file.open("rb") as stream:
                catalogue = read_po(stream, abort_invalid=True) if file.suffix == ".po" else read_mo(stream)
        except (OSError, ValueError, UnknownLocaleError, PoFileError) as error:
            logger.error("The translation %s is left out: %s", file, error)
        else:
            yield str(locale), _compiled(catalogue, file)


def _compiled(catalogue: Catalog, file: Path) -> GNUTranslations:
    for message in [message for message in catalogue if message.id]:
        try:
            message.string = _mended(message)
        except KeyError as error:
            logger.warning("%s: %r stays in English, as it has no %s to fill in", file, message.id, error)
            catalogue.delete(message.id, message.context)
    compiled = io.BytesIO()
    write_mo(compiled, catalogue)
    return Translations(io.BytesIO(compiled.getvalue()))


def _mended(message: Message) -> str | tuple[str, ...]:
    """A lone % stands for itself. Raises KeyError for a placeholder that the English text lacks."""
    english = message.id if isinstance(message.id, str) else " ".join(message.id)
    names = {match[1]: f"%({match[1]})s" for match in _PERCENT.finditer(english) if match[1]}

    def mend(text: str) -> str:
        return _PERCENT.sub(lambda match: names[match[1]] if match[1] else "%%", text)

    translated = message.string or ""
    return mend(translated) if isinstance(translated, str) else tuple(map(mend, translated))
