"""The cases of a large corpus, whose evidence takes a quarter of the memory as bytes."""

import marshal
from dataclasses import fields

from system1_action.corpus.cases import Case, CaseEvidence

_FIELDS = [field.name for field in fields(Case)]


class PackedCase(Case):
    """Each use of `evidence` unpacks a copy. The bytes never leave this process."""

    __slots__ = ("_packed",)
    _packed: bytes

    @classmethod
    def of(cls, case: Case) -> Case:
        return cls(**{name: getattr(case, name) for name in _FIELDS})

    @property
    def evidence(self) -> CaseEvidence:
        evidence: CaseEvidence = marshal.loads(self._packed)
        return evidence

    @evidence.setter
    def evidence(self, evidence: CaseEvidence) -> None:
        object.__setattr__(self, "_packed", marshal.dumps(evidence))  # type: ignore[arg-type]
