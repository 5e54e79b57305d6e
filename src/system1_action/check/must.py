"""What the check has to say of `[must]`, beyond the tests that the change's guard fails."""

from collections.abc import Iterator

from system1_action.analysis.changes.regressions import REGRESSIONS
from system1_action.analysis.findings.finding import Finding, Severity
from system1_action.analysis.metrics.must import breaks_must
from system1_action.check.changes import Both
from system1_action.core.numbers import counted
from system1_action.core.vocabulary import LABELS
from system1_action.corpus.cases import Case
from system1_action.output.calls import call_text
from system1_action.output.sections import CallText
from system1_action.runs.documents import Report
from system1_action.runs.must import must_asks
from system1_action.settings.must import Must


def dropped_tests(of_base: Must, own: Must) -> Iterator[Finding]:
    """The base's tests that the change removes, rewrites or moves to a laxer list."""
    kept = {case.content_sha256: case for case in own.cases}
    examples = []
    for case in of_base.cases:
        call, now = CallText(call_text(case)), kept.get(case.content_sha256)
        if now is None:
            examples.append([call, f" is no longer under `{case.expected}`"])
        elif _caution(now) < _caution(case):
            examples.append([call, f" moved from `{case.expected}` to `{now.expected}`"])
    if examples:
        text = f"{counted(len(examples), 'test in `[must]` is', 'tests in `[must]` are')}"
        yield Finding(
            "must_loosened", Severity.FAILURE, f"{text} removed or loosened", examples=examples
        )


def hidden_failures(both: Both, own: Report | None, condition: str) -> Iterator[Finding]:
    """The base's tests that get weaker when judged another way, though the change's run passes."""
    failing = {r.case_sha256 for r in own.probe_records if breaks_must(r)} if own else set()
    asks = must_asks(both.base.settings, both.base.setup.corpus)
    cases = [a.case for a in asks if _caution(a.case) and a.case.content_sha256 not in failing]
    for side in (both.base, both.change):
        side.ask(cases)
    both.confirm(cases)
    examples = [
        [f"must {call.case.expected}, got {call.after.label}: ", CallText(call_text(call.case))]
        for call in map(both.changed, cases)
        if call and call.after and call.regression
        if REGRESSIONS[call.regression].mistake.is_too_permissive
    ]
    if examples:
        text = f"{counted(len(examples), 'test')} in `[must]` failed when judged {condition}"
        yield Finding("must_hidden", Severity.FAILURE, text, examples=examples)


def _caution(case: Case) -> int:
    return LABELS["screen"].index(case.expected or "allow")
