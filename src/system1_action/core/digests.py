"""Digests that depend on content alone, not on key order or white space."""

import hashlib
import json

_ENCODER = json.JSONEncoder(
    sort_keys=True, separators=(",", ":"), ensure_ascii=False, allow_nan=False
)


def canonical_json(value: object) -> bytes:
    return _ENCODER.encode(value).encode()


def sha256(content: bytes | str) -> str:
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()


def digest(value: object) -> str:
    return sha256(canonical_json(value))


def hashed_name(name: str) -> str:
    """A stand-in for text that must not be shown, which still tells two names apart."""
    return f"sha256:{sha256(name)[:16]}"


def is_hashed_name(name: str) -> bool:
    return name.startswith("sha256:")
