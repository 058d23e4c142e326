"""Between the settings table and the form that shows it."""

from collections import defaultdict
from dataclasses import dataclass

from flask_babel import gettext as _
from werkzeug.datastructures import MultiDict

from phpclaw_admin.chat.console import console
from phpclaw_admin.chat.endpoints import CUSTOM
from phpclaw_admin.chat.settings import MASK, Settings, settings_for
from phpclaw_admin.store.errors import InvalidError
from phpclaw_admin.store.setting import Setting
from phpclaw_admin.store.settings_table import SETTINGS

#: These were set for one provider, and a site that picks another does not inherit them.
_PROVIDER_OF = {
    "model": "provider",
    "api_key": "provider",
    "base_url": "provider",
    "fallback_model": "fallback_provider",
    "fallback_api_key": "fallback_provider",
}


@dataclass(frozen=True)
class Field:
    setting: Setting
    value: str
    #: The page may offer to remove it: a site's own value, or a saved secret.
    is_removable: bool
    #: For frame.js's data-show-if.
    show_if: str | None
    options: list[tuple[str, str]]


def grouped_fields(site: str, form: "MultiDict[str, str]") -> dict[str, list[Field]]:
    """What is saved, under what was typed. A secret is never sent back."""
    settings, groups = settings_for(site), defaultdict(list)
    for key, setting in SETTINGS.items():
        if setting.per_site or not site:
            is_secret = setting.kind == "secret"
            value = form.getlist(key)[-1] if key in form and not is_secret else _shown(settings, key)
            is_removable = settings.overrides(key) and (is_secret or bool(site))
            options = _providers(setting, site, value) if setting.kind == "provider" else []
            groups[setting.group].append(Field(setting, value, is_removable, _show_if(setting), options))
    return groups


def changes_in(site: str, form: "MultiDict[str, str]") -> dict[str, str | None]:
    """A site overrides only what was changed on its page, and goes on inheriting the rest."""
    settings = settings_for(site)
    # A flag comes as a hidden 0 followed, when it is on, by a 1.
    typed = {key: form.getlist(key)[-1] for key in SETTINGS if key in form}
    changes: dict[str, str | None] = {}
    for key, text in typed.items():
        provider = _PROVIDER_OF.get(key, "")
        if SETTINGS[key].kind == "secret":
            changes[key] = text.removeprefix(MASK)
        elif _differs(settings, key, text) or (
            text and provider in typed and _differs(settings, provider, typed[provider])
        ):
            changes[key] = text
    return changes | {key: None for key in form.getlist("reset") if key in SETTINGS}


def _differs(settings: Settings, key: str, text: str) -> bool:
    try:
        return bool(SETTINGS[key].parse(text) != SETTINGS[key].parse(_shown(settings, key)))
    except InvalidError:
        return True


def _shown(settings: Settings, key: str) -> str:
    if provider := _PROVIDER_OF.get(key):
        set_for = settings.down_to(key)[provider]
        if set_for not in ("", settings[provider]):
            return ""
    return settings.shown(key)


def _show_if(setting: Setting) -> str | None:
    providers = console().registry.providers
    keyed = [slug for slug, provider in providers.items() if provider.needs_key or provider.key_variable]
    addressed = [slug for slug, provider in providers.items() if provider.url_variable]
    return {
        "api_key": f"provider=,{','.join(keyed)}",
        "base_url": f"provider={','.join(addressed)}",
        "fallback_api_key": f"fallback_provider={','.join(keyed)}",
    }.get(setting.key, setting.depends_on)


def _providers(setting: Setting, site: str, value: str) -> list[tuple[str, str]]:
    options = {slug: provider.label for slug, provider in console().registry.providers.items()}
    if setting.key == "provider":
        options = {"": _("As for the console") if site else _("From the environment")} | options
    else:
        options = {"": _("Off")} | {slug: label for slug, label in options.items() if slug != CUSTOM}
    # The provider of an extension that has gone stays chosen, so that saving does not drop it unasked.
    options.setdefault(value, value)
    return list(options.items())
