"""Who is calling: by a credential in the headers, or by the console's session cookie."""

from flask import request
from flask_login import current_user
from flask_wtf.csrf import ValidationError, validate_csrf

from phpclaw_admin.api.errors import ApiError
from phpclaw_admin.auth.credentials import admit, authenticate, has_credentials
from phpclaw_admin.caller import Caller

CSRF_HEADER = "X-CSRFToken"


def identify(site: str | None) -> Caller:
    """`site` says whose users a site's own credential is among."""
    if has_credentials(request) or not current_user.is_authenticated:
        return authenticate(request, site)
    if request.method not in ("GET", "HEAD"):
        try:
            validate_csrf(request.headers.get(CSRF_HEADER))
        except ValidationError:
            message = f"A request with a session cookie needs that session's token in {CSRF_HEADER}."
            raise ApiError(403, "phpclaw_forbidden", message) from None
    return admit(current_user.caller)
