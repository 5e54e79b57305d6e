"""Records that a later job can open and that the readers of an artifact or a ledger cannot."""

import hashlib
import json
import os
import zlib
from base64 import b64decode, b64encode
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from system1_action.core.errors import Refusal

if TYPE_CHECKING:
    from nacl.secret import SecretBox

# Shorter ones are the placeholders that keyless servers are given, which anyone could guess.
SHORTEST_KEY = 20
_FORMAT = "system1-sealed/1"


class CannotUnseal(Refusal):
    """The key is missing or has changed, or the content is damaged."""


@dataclass(frozen=True)
class Seal:
    """Encrypts under a secret that later jobs have too: the provider's key, or the ledger's."""

    _secret: str | None = field(default=None, repr=False)

    @property
    def is_usable(self) -> bool:
        return len(self._secret or "") >= SHORTEST_KEY

    def close(self, content: bytes) -> bytes:
        salt = os.urandom(16)
        box = self._box(salt).encrypt(zlib.compress(content, level=1))
        parts = {"salt": b64encode(salt).decode(), "box": b64encode(box).decode()}
        return json.dumps({"format": _FORMAT, **parts}).encode() + b"\n"

    def open(self, sealed: bytes, *, name: str) -> bytes:
        from nacl.exceptions import CryptoError

        try:
            parts = json.loads(sealed)
            box = self._box(b64decode(parts["salt"]))
            return zlib.decompress(box.decrypt(b64decode(parts["box"])))
        except (CryptoError, LookupError, RecursionError, TypeError, ValueError):
            raise CannotUnseal(
                f"{name}: is sealed, and this key does not open it. Pass the `api-key` that the "
                "run had."
            ) from None

    def _box(self, salt: bytes) -> "SecretBox":
        from nacl.secret import SecretBox

        secret = (self._secret or "").encode(errors="replace")
        return SecretBox(hashlib.scrypt(secret, salt=salt, n=2**14, r=8, p=1, dklen=32))


def is_sealed(content: bytes) -> bool:
    return content.startswith(b'{"format": "%b"' % _FORMAT.encode())
