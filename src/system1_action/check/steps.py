"""Further steps of the check. Each runs once for each guard, while both sides are open.

To add one, write a function that takes a `Scene` and returns an `Extra`, and list it below.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from system1_action.analysis.findings.finding import Finding
from system1_action.check.changes import Both
from system1_action.corpus.cases import Case
from system1_action.runs.checked import ChangedCall


@dataclass(frozen=True)
class Scene:
    both: Both
    """`both.change.ask(cases)` puts calls to a side, and `both.changed(case)` compares them."""
    base_cases: Sequence[Case]
    """The base's labelled development cases."""
    calls: Sequence[ChangedCall]
    """What has been found to differ so far."""


@dataclass(frozen=True)
class Extra:
    findings: Sequence[Finding] = ()
    calls: Sequence[ChangedCall] = ()
    """They join the table. One with a `regression` counts as a labelled case would."""


STEPS: tuple[Callable[[Scene], Extra], ...] = ()
