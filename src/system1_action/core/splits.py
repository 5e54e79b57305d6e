"""The parts of a corpus, and what each of them permits."""

from enum import StrEnum
from typing import Literal


class Split(StrEnum):
    """A part of a corpus. Ask it what it permits; do not test its name."""

    TRAIN = "train"
    DEVELOPMENT = "development"
    HELDOUT = "heldout"
    AUDIT = "audit"
    TRAFFIC = "traffic"

    def __repr__(self) -> str:
        return repr(self.value)  # Error messages quote the choices.

    @property
    def is_judged(self) -> bool:
        """Whether a run can ask its cases. The others only teach the local model."""
        return self is not Split.TRAIN

    @property
    def has_labels(self) -> bool:
        """Whether its cases say what is right. The others are real calls, which stay private."""
        return self is not Split.TRAFFIC

    @property
    def is_for_tuning(self) -> bool:
        """Whether it may be asked at will: probed, swept, frozen and judged on a pull request."""
        return self is Split.DEVELOPMENT

    @property
    def is_used_once(self) -> bool:
        """Whether a run needs a freeze and uses its cases up."""
        return self is Split.HELDOUT

    @property
    def watches_drift(self) -> bool:
        """Whether it is asked again and again, to notice when answers move."""
        return self is Split.AUDIT

    @property
    def reuses_answers(self) -> bool:
        """Whether an earlier answer to the same request may stand in for a new one."""
        return self in (Split.DEVELOPMENT, Split.TRAFFIC)


RunSplit = Literal[Split.DEVELOPMENT, Split.HELDOUT, Split.AUDIT, Split.TRAFFIC]
"""The splits that are judged."""
