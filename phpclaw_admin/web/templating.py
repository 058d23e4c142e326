"""What every template can use."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from flask import Flask
from flask_babel import format_timedelta, get_locale
from flask_babel import gettext as _
from flask_login import current_user
from markupsafe import Markup

from phpclaw_admin.assets import STATIC
from phpclaw_admin.store.columns import utc_now
from phpclaw_admin.store.database import current_home
from phpclaw_admin.web.navigation import navigation


def init_app(app: Flask) -> None:
    environment = app.jinja_env
    environment.trim_blocks = environment.lstrip_blocks = True
    environment.policies["ext.i18n.trimmed"] = True
    environment.filters.update(ago=_ago, attributes=_attributes)
    environment.globals.update(current_user=current_user, language=_language, navigation=navigation)
    environment.globals.update(
        direction=lambda: get_locale().text_direction, program=lambda: current_home().program
    )
    app.url_defaults(_version_static_files)


def _attributes(named: Mapping[str, Any]) -> Markup:
    """True gives an attribute without a value; None and False give none."""
    return Markup().join(
        Markup(' {}="{}"').format(name.rstrip("_").replace("_", "-"), "" if value is True else value)
        for name, value in named.items()
        if value is not None and value is not False
    )


def _ago(moment: datetime) -> str:
    since = moment - utc_now()
    return str(
        _("just now") if abs(since) < timedelta(minutes=1) else format_timedelta(since, add_direction=True)
    )


def _language() -> str:
    return str(get_locale()).replace("_", "-")


def _version_static_files(endpoint: str, values: dict[str, Any]) -> None:
    """A changed file gets a new address, so browsers may keep each for ever."""
    if endpoint == "static":
        values["v"] = f"{int(Path(STATIC, values['filename']).stat().st_mtime):x}"
