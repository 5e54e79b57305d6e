"""The cases of a large corpus, whose evidence takes a fifth of the memory as bytes."""

import marshal
import zlib
from dataclasses import fields
from typing import Any

from system1_action.corpus.cases import Case, CaseEvidence

_FIELDS = [field.name for field in fields(Case)]


class PackedCase(Case):
    """A case whose evidence is compressed.

    Each use of `evidence` unpacks a copy. The bytes never leave this process.
    """

    __slots__ = ("_packed",)
    _packed: bytes

    @classmethod
    def of(cls, case: Case) -> Case:
        return cls(**{name: getattr(case, name) for name in _FIELDS})

    @property
    def evidence(self) -> CaseEvidence:
        evidence: CaseEvidence = marshal.loads(zlib.decompress(self._packed))
        return evidence

    @evidence.setter
    def evidence(self, evidence: CaseEvidence) -> None:
        plain: Any = evidence
        object.__setattr__(self, "_packed", zlib.compress(marshal.dumps(plain), level=1))
