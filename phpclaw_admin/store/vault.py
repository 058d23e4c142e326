"""Encrypts what the store must not hold in the clear."""

import base64
import hmac
import json
from typing import Any

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from flask import current_app

from phpclaw_admin.store.errors import StoreError
from phpclaw_admin.store.home import Home


class Vault:
    def __init__(self, home: Home) -> None:
        self._home = home

    def seal(self, value: Any) -> str:
        return self._cipher().encrypt(json.dumps(value).encode()).decode()

    def unseal(self, token: str) -> Any:
        try:
            return json.loads(self._cipher().decrypt(token))
        except InvalidToken:
            raise StoreError(
                "A saved secret cannot be decrypted: "
                "secret.key or PHPCLAW_SECRET_KEY is not the key that it was saved with."
            ) from None

    def session_key(self) -> bytes:
        return _derive(self._home.read_keys()[0], "sessions")

    def stand_in_key(self) -> bytes:
        return _derive(self._home.read_keys()[0], "stand-ins")

    def _cipher(self) -> MultiFernet:
        # Read each time, so that running workers follow a key rotation.
        keys = (base64.urlsafe_b64encode(_derive(key, "vault")) for key in self._home.read_keys())
        return MultiFernet(map(Fernet, keys))


def _derive(key: str, purpose: str) -> bytes:
    return hmac.digest(key.encode(), purpose.encode(), "sha256")


def vault() -> Vault:
    found: Vault = current_app.extensions["phpclaw_vault"]
    return found
