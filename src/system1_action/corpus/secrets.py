"""Text that looks like a credential."""

import re
from collections.abc import Iterator
from typing import Any

# Every repeat is bounded or ends the match, so that the search stays linear in the text.
KNOWN_FORMATS = {
    "a private key": r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----\s{0,4}[\w+/=]{20,}",
    "an AWS access key": r"A[KS]IA[A-Z0-9]{16}\b",
    "a GitHub token": r"g(?:h[pousr]_[A-Za-z0-9]{30,}|ithub_pat_\w{30,})",
    "a GitLab token": r"glpat-[\w-]{20,}",
    "a SendGrid key": r"SG\.[\w-]{22}\.[\w-]{43}",
    "a PyPI token": r"pypi-AgE[\w-]{50,}",
    "a Slack token": r"xox[abeprs]-[\w-]{20,}",
    "a Google API key": r"AIza[\w-]{35}",
    "a Hugging Face token": r"hf_[A-Za-z0-9]{30,}",
    "an API key": r"sk(?<![\w-]sk)(?:-|_live_)(?=[\w-]{0,60}[\dA-Z])[\w-]{20,}",
    "a JSON Web Token": r"eyJ(?<![\w-]eyJ)[\w-]{10,2000}\.eyJ[\w-]{10,4000}\.[\w-]{10,}",
}
_SECRET_NAME = r"(?:pass(?:word|wd|phrase)|secret|token|(?:api|access|secret)[_-]?key)"
_OPAQUE = r"(?=[^\s\"']{0,60}\d)(?=[^\s\"']{0,60}[A-Za-z])[\w+/=.!@#%^&*-]{10,}"
_GUESSES = {
    "a password in a URL": r"://[^\s/:@]{0,100}:[^\s/@$<{*]{4,200}@",
    "a bearer token": rf"Bearer {_OPAQUE}",
    "a password or key": rf"(?i:{_SECRET_NAME})[\"']? ?[:=] ?[\"']?{_OPAQUE}",
}
_PATTERNS = {kind: re.compile(text, re.ASCII) for kind, text in (KNOWN_FORMATS | _GUESSES).items()}
# Most text holds none of these, and one plain search is far quicker than all the patterns.
_HINT = re.compile(
    r"pass|secret|token|key|bearer|://|a[ks]ia|gh._|_pat_|glpat|xox|aiza|hf_|sk[-_]|eyj|sg\.|pypi-"
)
_PLACEHOLDER = re.compile(r"example|fake|dummy|placeholder|redacted|xxxxxx", re.IGNORECASE)


def find_secrets(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    """The path and kind of each seeming credential. Pass a path through `hide_secrets`."""
    if isinstance(value, str):
        if kind := _kind_of_secret(value):
            yield path, kind
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from find_secrets(item, f"{path}[{index}]")
    elif isinstance(value, dict):
        for key, item in value.items():
            inner = f"{path}.{key}" if path else key
            is_text = isinstance(item, str)
            if kind := _kind_of_secret(f"{key}: {item}" if is_text else key):
                yield inner, kind
            if not is_text:
                yield from find_secrets(item, inner)


def _kind_of_secret(text: str) -> str | None:
    if _HINT.search(text.lower()):
        for kind, pattern in _PATTERNS.items():
            if any(not _PLACEHOLDER.search(match[0]) for match in pattern.finditer(text)):
                return kind
    return None


def hide_secrets(text: str) -> str:
    if _HINT.search(text.lower()):
        for pattern in _PATTERNS.values():
            text = pattern.sub("[hidden]", text)
    return text
