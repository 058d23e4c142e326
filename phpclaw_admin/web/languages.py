"""Pages speak the browser's language, if there is a catalogue for it."""

from pathlib import Path

from flask import Flask, has_request_context, request
from flask_babel import Babel

SHIPPED = Path(__file__).parent.parent / "translations"


def init_app(app: Flask) -> None:
    folders = (SHIPPED, Path(app.instance_path) / "translations")
    found = {file.parts[-3] for folder in folders for file in folder.glob("*/LC_MESSAGES/messages.mo")}
    offered = ["en", *sorted(found)]

    def choose() -> str:
        return request.accept_languages.best_match(offered, "en") if has_request_context() else "en"

    Babel(app, default_translation_directories=";".join(map(str, folders)), locale_selector=choose)
