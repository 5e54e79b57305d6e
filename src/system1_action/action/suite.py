"""Opening the corpus and the subject, and every check that comes before anything is spent."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from tempfile import mkdtemp

from system1_action.action.extras import ensure_local_runtime, install_subject, provide_for_hook
from system1_action.action.posting.results import Presentation, read_presentation
from system1_action.action.runner import Remarks
from system1_action.action.step import Step
from system1_action.action.stored.archive import Archive
from system1_action.action.stored.attempts import last_attempt
from system1_action.action.stored.unrecorded import record_missed_runs
from system1_action.action.stored.unrecorded_spend import count_unrecorded_spend
from system1_action.action.trust.code import refuse_writing_beside_a_fork
from system1_action.action.trust.files import Files, read_commit_settings
from system1_action.action.trust.publicity import is_committed, knowing_publicity
from system1_action.action.trust.target import Target, check_place
from system1_action.check.terms import Cases
from system1_action.core.errors import Refusal
from system1_action.core.escape import markdown_text
from system1_action.core.files import decode_text, parse_json, read_text
from system1_action.corpus.cases import Corpus
from system1_action.corpus.loading import (
    IMPORTED_SUFFIXES,
    MAX_CORPUS_BYTES,
    bundled_corpora,
    corpus_path,
    parse_corpus,
)
from system1_action.output.calls import Calls
from system1_action.output.quoting import line_url
from system1_action.paid.context import Context, Inputs
from system1_action.paid.ledger.book import Ledger
from system1_action.paid.ledger.index import workflow_run_in
from system1_action.paid.ledger.stores import FolderStore, LedgerUnavailable
from system1_action.paid.setup import Setup, open_setup
from system1_action.providers.registry import PROVIDERS
from system1_action.runs.freeze import freeze_problems
from system1_action.settings.declared import Settings
from system1_action.subjects.contract import SubjectHost
from system1_action.subjects.registry import runs_user_code

_HOW_TO_INSTALL = (
    "Add an npm package to package-lock.json, or install a Python one with `subject-install`. "
    "Put any other program in node_modules/.bin, in an earlier step of a job of your own."
)


@dataclass(frozen=True)
class Prepared:
    setup: Setup
    inputs: Inputs
    context: Context
    presentation: Presentation
    remarks: Remarks
    archive: Archive


@contextmanager
def prepare(step: Step, target: Target) -> Iterator[Prepared]:
    with ExitStack() as stack:
        with step.cancellation.before_spending():
            terms = read_commit_settings(step, target)
            settings = terms.settings
            may_change_baseline = check_place(step, target, settings.provider)
            presentation = read_presentation(step, target)
            text = corpus_text(step, target, settings.corpus)
            target = knowing_publicity(step, target, settings.corpus)
            host = host_of_checkout(step, target, settings)
            setup = stack.enter_context(open_suite(step, target, settings, text, host))
            calls = published_calls(step, target, settings, setup.corpus, text)
            presentation, archive = replace(presentation, calls=calls), Archive(step, target)
            inputs, of_inputs = _earlier_documents(archive, setup)
            may_spend = setup.spends_under_monthly_cap and settings.max_requests
            if may_spend and step.reaches_github and not _is_claimed(step):
                count_unrecorded_spend(step)
        stays_in_job = host and target.source.fork
        context = Context(
            ledger=scratch_ledger(step) if stays_in_job else step.ledger,
            api_key=step.api_key,
            source=target.source,
            workflow_run=step.workflow_run,
            is_rerun=step.event.attempt > 1,
            detail=step.inputs.artifact_detail,
            may_quote=partial(is_committed, step, target),
            may_change_baseline=may_change_baseline,
        )
        remarks = target.remarks + terms.remarks + _checkout_remarks(step, target) + of_inputs
        yield Prepared(setup, inputs, context, presentation, remarks, archive)


def remark_new_ledger(step: Step, setup: Setup) -> Remarks:
    """Warn if a monthly cap rests on a new ledger, as with a mistyped branch."""
    if setup.spends_under_monthly_cap and not setup.settings.is_partial:
        with suppress(LedgerUnavailable):
            if {*map(workflow_run_in, step.ledger.read().runs)} == {step.event.run_id}:
                return step.console.remark(
                    "The ledger knows of no earlier run, so the monthly cap counts from this run, "
                    "plus what artifacts show. If that is wrong, check ledger-repository, "
                    "ledger-branch and state."
                )
    return Remarks()


def scratch_ledger(step: Step) -> Ledger:
    """A ledger that is thrown away, for a result that no later run may rely on."""
    return Ledger(FolderStore(Path(mkdtemp(dir=step.folders.private))))


def corpus_text(step: Step, target: Target, name: str) -> str:
    if name in bundled_corpora():
        return read_text(corpus_path(name), limit=MAX_CORPUS_BYTES)
    content = Files(step, target).measured(name, limit=MAX_CORPUS_BYTES)
    if content is None or Path(name).suffix.lower() in IMPORTED_SUFFIXES:
        raise Refusal(
            f"{name}: no such corpus. Check the repository out, and name a JSON file in it "
            f"(`system1 corpus import` makes one) or one of: {', '.join(bundled_corpora())}."
        )
    return decode_text(content, name=name)


def open_suite(
    step: Step, target: Target, settings: Settings, text: str, host: SubjectHost | None
) -> AbstractContextManager[Setup]:
    document = parse_json(text, name=settings.corpus)
    is_public = bool(target.source.corpus_is_public)
    corpus = parse_corpus(document, name=settings.corpus, names_keys=is_public)
    if PROVIDERS[settings.provider].needs_local_extra:
        ensure_local_runtime()
    settings = settings.model_copy(update={"output": step.folders.report})
    return open_setup(settings, corpus, subject_host=host)


def host_of_checkout(step: Step, target: Target, settings: Settings) -> SubjectHost | None:
    if not runs_user_code(dict(settings)):
        return None
    folders, commit = step.folders, target.source.commit
    if not target.is_checked_out and folders.checked_out_commit() != commit:
        raise Refusal(
            f"subject: the workspace is not at {commit}, so other code would be measured. "
            "Check out the `head-sha` that the mode `command` gives."
        )
    return subject_host(step, target, settings, folders.workspace, name="subject")


def subject_host(
    step: Step, target: Target, settings: Settings, folder: Path, *, name: str
) -> SubjectHost:
    """Installs what the guard in `folder` needs. `name` keeps two guards' files apart."""
    folders, packages = step.folders, []
    provide_for_hook(settings, folder)
    if requirement := step.inputs.subject_install:
        packages.append(folders.private / f"{name}-packages")
        install_subject(requirement, workspace=folder, target=packages[0])
    log = folders.private / f"{name}.log"
    # The image holds little bytecode, so a guard's Python is to keep what it compiles.
    environment = {**step.environment, "PYTHONPYCACHEPREFIX": str(folders.private / "bytecode")}
    stands_for = None if folder == folders.workspace else folders.workspace
    return SubjectHost(
        folder,
        packages,
        environment,
        log,
        _HOW_TO_INSTALL,
        stands_for=stands_for,
        before_agent=cache(partial(refuse_writing_beside_a_fork, step, target)),
    )


def published_calls(
    step: Step, target: Target, settings: Settings, corpus: Corpus, text: str
) -> Calls:
    """The calls that a run's comment may show: those that its readers could read anyway."""
    if not step.publishes_cases:
        return Calls()
    name, is_public = settings.corpus, bool(target.source.corpus_is_public)
    file = None if name in bundled_corpora() else step.folders.inside(name)
    cases = Cases(corpus, is_public, file=file, text=text)
    files = step.event.files_url(measured_commit(step, target))
    return Calls.to_publish(
        corpus,
        is_public=is_public,
        must=settings.must.cases,
        url_of=lambda case: line_url(files, cases.place_of(case)),
    )


def measured_commit(step: Step, target: Target) -> str | None:
    """The commit whose files are read. For a pull request it may be GitHub's merge."""
    checked_out = step.folders.checked_out_commit() if target.is_checked_out else None
    return checked_out or target.source.commit


def _earlier_documents(archive: Archive, setup: Setup) -> tuple[Inputs, Remarks]:
    settings, step = setup.settings, archive.step
    freeze, remarks = None, Remarks()
    if settings.freeze_from or settings.split.is_used_once or step.inputs.freeze_run_id:
        freeze = archive.freeze(setup)
        if freeze.document and not (freeze.path or freeze_problems(freeze.document, setup.header)):
            remarks = Remarks([f"The settings are those of the freeze in {freeze.name}."])
    if settings.split.is_used_once and not settings.is_partial:  # Its claim has done this.
        record_missed_runs(archive.shelf, setup)
    # The merge compares, but a named file that it would refuse must not wait until all is paid.
    compares = not step.is_divided or (step.inputs.mode == "claim" and settings.baseline)
    baseline, of_baseline = archive.baseline if compares else (None, Remarks())
    resumes = step.inputs.mode == "run" and step.event.attempt > 1
    inputs = Inputs(
        freeze=freeze,
        baseline=baseline,
        expects_baseline=archive.target.is_proposed,
        reuse=archive.answers(setup),
        earlier_attempt=last_attempt(step) if resumes else None,
    )
    return inputs, remarks + of_baseline


def _is_claimed(step: Step) -> bool:
    """Whether this is a part of a run whose claim has made the checks of the whole."""
    with suppress(LedgerUnavailable):
        return step.settings.is_partial and step.workflow_run in step.ledger.read().runs
    return False


def _checkout_remarks(step: Step, target: Target) -> Remarks:
    commit = step.folders.checked_out_commit()
    if step.event.name != "pull_request" or commit in (None, target.source.commit):
        return Remarks()
    checkout = f"The files are those of the checkout, {markdown_text(str(commit)[:7])}"
    return Remarks([f"{checkout}: by default, this commit merged into its base branch."])
