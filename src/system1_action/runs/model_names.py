"""Model names that may be published. A provider's name must be plain and hold no request id."""

import re
from collections.abc import Iterable
from functools import cache

from system1_action.core.digests import hashed_name
from system1_action.core.records import PrivateRecord

_PLAIN_IDENTIFIER = re.compile(r"[A-Za-z0-9][A-Za-z0-9._:/+-]{0,63}")


def public_model_name(name: str) -> str:
    return name if _PLAIN_IDENTIFIER.fullmatch(name) and "//" not in name else hashed_name(name)


class ModelNames:
    """The publishable form of each name, given the ids that one run saw."""

    def __init__(self, records: Iterable[PrivateRecord]) -> None:
        self._ids = {
            known.lower()
            for record in records
            for known in (record.request_id, record.response_id, *record.other_ids)
            if known
        }
        self._lengths = {len(known) for known in self._ids}
        self.public = cache(self._public)

    def _public(self, name: str) -> str:
        return hashed_name(name) if self._holds_an_id(name.lower()) else public_model_name(name)

    def _holds_an_id(self, name: str) -> bool:
        return any(
            name[start : start + length] in self._ids
            for length in self._lengths
            for start in range(len(name) - length + 1)
        )
