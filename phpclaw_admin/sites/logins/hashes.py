"""The forms in which WordPress, and the plugins that replace its hasher, store an application password.

A site's owner writes these hashes, so one that asks for excessive work matches nothing.
"""

import base64
import hashlib
import hmac
import re

import bcrypt
from cryptography.exceptions import InvalidKey, UnsupportedAlgorithm
from cryptography.hazmat.primitives.kdf.argon2 import Argon2id

#: Up to 2^17 rounds; WordPress uses 2^13.
_PHPASS = re.compile(r"\$[PH]\$[5-9A-F][./0-9A-Za-z]{30}")
_BCRYPT = re.compile(r"\$2[aby]\$(0[4-9]|1[0-4])\$[./0-9A-Za-z]{53}")
_ARGON2 = re.compile(r"\$argon2id\$v=19\$m=(?P<kib>[0-9]{1,6}),t=[1-8],p=[1-8]\$[\w+/$]{1,200}", re.ASCII)
_MAX_ARGON2_KIB = 65536
_BCRYPT_INPUT_BYTES = 72


def hash_matches(password: bytes, stored: str) -> bool:
    try:
        return _matches(password, stored)
    except (ValueError, InvalidKey, UnsupportedAlgorithm):
        return False


def _matches(password: bytes, stored: str) -> bool:
    if stored.startswith("$generic$"):
        digest = hashlib.blake2b(password, key=b"wp_fast_hash_6.8+", digest_size=30).digest()
        return hmac.compare_digest(stored.encode(), b"$generic$" + base64.urlsafe_b64encode(digest))
    if _PHPASS.fullmatch(stored):
        from passlib.hash import phpass

        return bool(phpass.verify(password, stored))
    if stored.startswith("$wp$"):
        stored = stored.removeprefix("$wp")
        password = base64.b64encode(hmac.digest(b"wp-sha384", password, "sha384"))
    if _BCRYPT.fullmatch(stored):
        return bcrypt.checkpw(password[:_BCRYPT_INPUT_BYTES], stored.encode())
    if (argon2 := _ARGON2.fullmatch(stored)) and int(argon2["kib"]) <= _MAX_ARGON2_KIB:
        Argon2id.verify_phc_encoded(password, stored)
        return True
    return hmac.compare_digest(stored.encode(), hashlib.md5(password).hexdigest().encode())
