"""An authenticator app, written from RFC 6238 and not on the library that the console uses."""

import base64
import hmac
import time

from phpclaw_admin.auth.second_factor import NewSecret
from phpclaw_admin.store.users import get_user

#: The RFC's own: "12345678901234567890".
KEY = "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ"


def code_of(key=KEY, steps=0):
    """The code of now, or of so many half minutes from now."""
    step = int(time.time()) // 30 + steps
    digest = hmac.digest(base64.b32decode(key.replace(" ", "")), step.to_bytes(8), "sha1")
    start = digest[-1] & 15
    return f"{(int.from_bytes(digest[start : start + 4]) & 0x7FFFFFFF) % 10**6:06}"


def switch_on(app, username):
    """With `KEY`. Returns the recovery codes."""
    with app.app_context():
        return NewSecret(KEY).switch_on(get_user(username), 0)
