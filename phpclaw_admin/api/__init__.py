"""The door for programs: /api/v1, phpClaw's own routes, and the OpenAI-compatible bridge."""

from flask import Blueprint, Flask

from phpclaw_admin.api import bridge, errors, phpclaw, v1

#: Each serves the default site at the root, and any site under /s/NAME/.
_PER_SITE = (phpclaw.blueprint, bridge.blueprint)


def init_app(app: Flask) -> None:
    api = Blueprint("api", __name__)
    api.register_error_handler(Exception, errors.answer)
    api.register_blueprint(v1.blueprint, url_prefix="/api/v1")
    for part in _PER_SITE:
        api.register_blueprint(part)
        api.register_blueprint(part, url_prefix="/s/<site>", name=f"{part.name}_of_site")
    app.register_blueprint(api)
    app.before_request(errors.answer_unrouted)
    # Only a request that has nothing but a cookie needs a CSRF token, and `identify` checks that.
    for part in (v1.blueprint, *_PER_SITE):
        app.extensions["csrf"].exempt(part)
