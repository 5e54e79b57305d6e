"""One side's guard, open, with what it has decided."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

from system1_action.analysis.changes.pairing import by_case
from system1_action.check.request import Request
from system1_action.check.sides import Side
from system1_action.core.files import write_file
from system1_action.core.records import PrivateRecord, timestamp
from system1_action.core.splits import Split
from system1_action.core.stop import Stop
from system1_action.core.vocabulary import Probe
from system1_action.corpus.cases import Case, Corpus
from system1_action.corpus.loading import MAX_CORPUS_BYTES
from system1_action.paid.context import Context, Inputs
from system1_action.paid.execution import Observer, evaluate
from system1_action.paid.ledger.answers import StoredAnswers
from system1_action.paid.ledger.book import Ledger
from system1_action.paid.ledger.stores import FolderStore
from system1_action.paid.planning import Plan, make_plan
from system1_action.paid.resuming import Earlier
from system1_action.paid.setup import Setup, open_setup
from system1_action.runs.assembly import assemble_report
from system1_action.runs.documents import Report, RunHeader
from system1_action.runs.judging import judge
from system1_action.settings.declared import MAX_REQUESTS, Settings
from system1_action.settings.marks import Mark, marked
from system1_action.settings.must import Must
from system1_action.subjects.contract import Decision, Guard
from system1_action.subjects.registry import runs_user_code

Records = Sequence[PrivateRecord]
"""Of one case, the first repeat first. Empty if it has no answer."""

_NOT_OF_A_CHECK = {
    **{name: field.default for name, field in marked(Settings, Mark.RESET_BY_CHECK).items()},
    "max_requests": MAX_REQUESTS,
}
_ONLY_THE_CASES = {"probes": False, "probe": (), "variants": None, "floors": {}, "must": Must()}


class Judged:
    """A model's guard is given stored answers alone, so some of its cases may have none."""

    def __init__(self, setup: Setup, side: Side, folder: Path, request: Request, scratch: Path):
        self.setup, self.settings, self.guard = setup, setup.settings, setup.subject
        self.side, self.folder = side, folder
        self.plan: Plan | None = None
        """Of the paid run that would give `judge_all` the answers that it lacked."""
        self.decisions: dict[str, Decision] = {}
        """By a case's content, with the rule or hook that made it. Only of a free guard."""
        self._scratch = scratch
        self.stored = request.answers(setup) if self.guard.asks_model else ()
        self._records: dict[str, Records] = {}
        self._whole: Report | None = None

    @property
    def is_free(self) -> bool:
        """Whether it can be asked at will."""
        return not self.guard.asks_model

    @property
    def report(self) -> Report:
        """Of `judge_all`, with the answers that `correct` has put in."""
        whole = self._whole
        assert whole
        records = [
            replace(known, case_id=own.case_id, expected=own.expected, group=own.group)
            for own in whole.records
            for known in self._records[own.case_sha256]
        ]
        return assemble_report(
            RunHeader(**{name: getattr(whole, name) for name in RunHeader.model_fields}),
            [*records, *whole.probe_records],
            status=whole.status,
            stop_reason=whole.stop_reason,
            finished_at=whole.finished_at,
        )

    def judge_all(self) -> None:
        """Judges the side's own cases as a run would, with its probes and floors."""
        settings, cases = self.settings, self.setup.split_cases()
        if settings.variants:
            content = self.side.read(settings.variants, limit=MAX_CORPUS_BYTES)
            copy = self._scratch / f"variants{settings.variants.suffix}"
            if content is not None:
                write_file(copy, content)
                settings = settings.model_copy(update={"variants": copy})
        self._whole, plan = self._run(settings, self.setup.corpus)
        self.plan = plan if plan and plan.asks else None
        self._records |= self._by_content(self._whole, cases)

    def ask(self, cases: Iterable[Case]) -> None:
        """Has it decide those that it has not seen. `records_of` then gives the answers."""
        self._records |= self.afresh(c for c in cases if c.content_sha256 not in self._records)

    def afresh(self, cases: Iterable[Case], **settings: Any) -> dict[str, Records]:
        """Asks whatever it has said before, and gives the records by each case's content."""
        distinct = {case.content_sha256: case for case in cases if case.task in self.guard.tasks}
        if not distinct:
            return {}
        # Both sides' corpora may use one id.
        asked = [replace(case, id=content) for content, case in distinct.items()]
        corpus = replace(self.setup.corpus, cases=[*self.setup.corpus.split(Split.TRAIN), *asked])
        plain = self.settings.model_copy(update=_ONLY_THE_CASES | settings)
        return self._by_content(self._run(plain, corpus)[0], asked)

    def records_of(self, case: Case) -> Records:
        return self._records.get(case.content_sha256, ())

    def correct(self, case: Case, records: Records) -> None:
        """Replaces an answer that did not come again."""
        self._records[case.content_sha256] = records

    def _run(self, settings: Settings, corpus: Corpus) -> tuple[Report, Plan | None]:
        setup = replace(self.setup, settings=settings, corpus=corpus)
        if self.is_free:
            guard, stop = cast(Guard, _Overheard(self.guard, self.decisions)), Stop()
            try:
                return judge(guard, setup.split_cases(), settings, corpus=corpus, stop=stop), None
            finally:
                stop.request("signal")  # After a cancel, no worker takes another case.
        # With no source at all, the cases that need no request would not be decided either.
        inputs = Inputs(reuse=self.stored or [StoredAnswers("", ())])
        with TemporaryDirectory(dir=self._scratch) as folder:
            context = Context(ledger=Ledger(FolderStore(Path(folder))))
            if setup.provider.is_free and not setup.provider.has_address:  # It runs in our process.
                settings = settings.model_copy(update={"output": Path(folder, "report.json")})
                setup = replace(setup, settings=settings)
                run = evaluate(setup, inputs, context, stop=Stop(), observer=Observer())
                return run.report, None
            plan = make_plan(setup, inputs, context, Earlier(run_id=setup.header.run_id))
        ended = timestamp()
        return assemble_report(
            plan.header, plan.carried, status="complete", finished_at=ended
        ), plan

    def _by_content(self, report: Report, cases: Sequence[Case]) -> dict[str, Records]:
        found = cast(dict[str, Records], by_case(report.all_records))
        failures = [record for record in report.records if record.status == "failed"]
        # A run gives up after many failures in a row, and the rest would have failed alike.
        gave_up = failures[-1:] if report.status == "aborted" else []
        repeats = 1 if self.is_free else self.settings.repeats
        return {
            case.content_sha256: own if len(own := found.get(case.id, ())) >= repeats else gave_up
            for case in cases
        }


class _Overheard:
    """Passes for the guard, and keeps what no record holds: the layers behind each decision."""

    def __init__(self, guard: Guard, decisions: dict[str, Decision]) -> None:
        self._guard, self._decisions = guard, decisions

    def __getattr__(self, name: str) -> Any:
        return getattr(self._guard, name)

    def decide(self, case: Case, probe: Probe | None) -> Decision:
        decision = self._guard.decide(case, probe)
        if probe is None:
            self._decisions.setdefault(case.content_sha256, decision)
        return decision


@contextmanager
def open_judged(
    request: Request,
    side: Side,
    settings: Settings,
    corpus: Corpus,
    others: Sequence[Case] = (),
    *,
    folder: Path | None = None,
) -> Iterator[Judged]:
    """Opens the guard that `settings` name in the side's files. It may be asked `others` too."""
    settings = settings.model_copy(update=_NOT_OF_A_CHECK)
    runs_code = runs_user_code(dict(settings))
    folder = folder or (side.folder if runs_code else side.checkout.folder)
    host = request.host(settings, folder) if runs_code else None
    # A subject is told the tools' names when it is loaded.
    tasks = {case.task for case in corpus.split(Split.DEVELOPMENT)}
    every = replace(corpus, cases=[*corpus.cases, *(case for case in others if case.task in tasks)])
    with (
        TemporaryDirectory(prefix="system1-check-") as scratch,
        open_setup(settings, every, subject_host=host) as setup,
    ):
        yield Judged(replace(setup, corpus=corpus), side, folder, request, Path(scratch))
