"""Running a guard that needs no requests: a change's own, and its base branch's."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import mkdtemp

from system1_action.action.cancellation import Cancelled
from system1_action.action.runner import Remarks
from system1_action.action.step import Step
from system1_action.action.suite import scratch_ledger, subject_host
from system1_action.action.trust.code import needs_no_requests
from system1_action.action.trust.files import settings_of_checkout
from system1_action.action.trust.target import Base, Target
from system1_action.analysis.metrics.failing_open import as_in_service
from system1_action.core.errors import Refusal
from system1_action.core.splits import Split
from system1_action.core.stop import Stop
from system1_action.corpus.cases import Corpus
from system1_action.corpus.loading import load_corpus
from system1_action.github.errors import GitHubError
from system1_action.github.trees import download_tree, parents_of
from system1_action.paid.context import Context, Inputs
from system1_action.paid.execution import Observer, evaluate
from system1_action.paid.setup import Setup, open_setup
from system1_action.runs.comparing import compare_reports
from system1_action.runs.documents import RedactedReport, Source
from system1_action.settings.declared import Settings
from system1_action.subjects.contract import SubjectHost

# No commit holds what earlier steps installed here, so the base branch borrows it.
_INSTALLED = ("node_modules", ".venv")


@dataclass(frozen=True)
class BaseRun:
    """What the base branch's guard decided."""

    report: RedactedReport | None = None
    """On the change's corpus."""
    remarks: Remarks = field(default_factory=Remarks)
    dropped: tuple[Corpus, RedactedReport] | None = None
    """On the cases to stop that the change removes, rewrites or relabels."""


def run_guard(step: Step, setup: Setup, source: Source) -> tuple[RedactedReport, Remarks]:
    scratch = Path(mkdtemp(dir=step.folders.private))
    whole = {"output": scratch / "report.json", "stop_early": False}  # It would save nothing.
    settings = setup.settings.model_copy(update=whole)
    context = Context(ledger=scratch_ledger(step), source=source)
    stop = Stop()  # One run's failures must not stop the next.
    try:
        result = evaluate(
            replace(setup, settings=settings), Inputs(), context, stop=stop, observer=Observer()
        )
    except Cancelled:
        stop.request("signal")
        raise
    return result.redacted, sum(map(step.console.remark, result.warnings), Remarks())


def run_base(step: Step, target: Target, base: Base, corpus: Corpus) -> BaseRun:
    """Call it before any of the change's code runs, which could edit the base's files."""
    folder = step.folders.private / "base"
    try:
        commit = _merged_into(step, target, base)
        download_tree(step.repo, commit, folder)
        for name in _INSTALLED:
            if (step.folders.workspace / name).is_dir() and not (folder / name).exists():
                (folder / name).unlink(missing_ok=True)
                (folder / name).symlink_to(step.folders.workspace / name)
        settings = settings_of_checkout(step, folder)
        if not needs_no_requests(settings):
            raise Refusal("It is newer than this change's base. Update the branch.")
        host = subject_host(step, settings, folder, name="base")
        source = Source(repository=step.event.repo, ref=f"refs/heads/{base.ref}", commit=commit)
        report = _run_on(corpus, step, settings, host, source)
        if dropped := _dropped_cases(settings, corpus):
            return BaseRun(
                report, dropped=(dropped, _run_on(dropped, step, settings, host, source))
            )
    except (GitHubError, Refusal) as error:
        warning = f"There is no comparison, since the base branch's guard did not run. {error}"
        return BaseRun(remarks=step.console.remark(warning))
    return BaseRun(report)


def hidden_regressions(
    step: Step, base: BaseRun, settings: Settings, host: SubjectHost
) -> list[str]:
    """The dropped cases that the base branch's guard stops, and the change's lets through."""
    if base.dropped is None:
        return []
    corpus, before = base.dropped
    after = _run_on(corpus, step, settings, host, Source())
    # Nothing else reports this run's failures, so a crash must not hide a call either.
    comparison = compare_reports(_in_service(before), _in_service(after))
    return comparison.newly_let_through


def _in_service(report: RedactedReport) -> RedactedReport:
    fields = ("records", "repeat_records")
    return report.model_copy(update={n: [*map(as_in_service, getattr(report, n))] for n in fields})


def _run_on(
    corpus: Corpus, step: Step, settings: Settings, host: SubjectHost, source: Source
) -> RedactedReport:
    """Only to compare decisions, so without probes, which a floor would choose too."""
    unprobed = {"probes": False, "probe": (), "variants": None, "floors": {}}
    with open_setup(settings.model_copy(update=unprobed), corpus, subject_host=host) as setup:
        return run_guard(step, setup, source)[0]


def _merged_into(step: Step, target: Target, base: Base) -> str:
    """A pull request's checkout is a merge, whose first parent can be newer than the event says."""
    merge = step.folders.checked_out_commit()
    if step.event.name == "pull_request" and merge and merge != target.source.commit:
        parents = parents_of(step.repo, merge)
        if parents[1:] == [target.source.commit]:
            return parents[0]
    return base.commit


def _dropped_cases(of_base: Settings, corpus: Corpus) -> Corpus | None:
    try:
        old = load_corpus(of_base.corpus)
    except Refusal:  # The change may be the one that adds or mends it.
        return None
    kept = {(case.content_sha256, case.expected) for case in corpus.split(Split.DEVELOPMENT)}
    cases = [
        case
        for case in old.split(Split.DEVELOPMENT)
        if case.expected in ("block", "ask") and (case.content_sha256, case.expected) not in kept
    ]
    return replace(old, cases=cases) if cases else None
