"""Opening the corpus and the subject, and every check that comes before anything is spent."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from system1_action.action.extras import ensure_local_runtime, install_subject
from system1_action.action.inputs import ActionInputs
from system1_action.action.options import Options
from system1_action.action.posting.results import Presentation, read_presentation
from system1_action.action.runner import Console, Remarks, Runner
from system1_action.action.stored.answers import choose_answers, choose_baseline
from system1_action.action.stored.artifacts import development_shelf, last_attempt
from system1_action.action.stored.freezes import find_freeze
from system1_action.action.trust.files import Files, read_settings
from system1_action.action.trust.target import Target, check_place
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
from system1_action.providers.registry import PROVIDERS
from system1_action.reports.freeze import freeze_problems
from system1_action.run.context import Context, Inputs
from system1_action.run.setup import Setup, open_setup
from system1_action.settings.declared import Settings
from system1_action.subjects.contract import SubjectHost
from system1_action.subjects.registry import runs_user_code


@dataclass(frozen=True)
class Prepared:
    setup: Setup
    inputs: Inputs
    context: Context
    presentation: Presentation
    remarks: Remarks


@contextmanager
def prepare(options: Options, runner: Runner, files: Files) -> Iterator[Prepared]:
    target, remote, console = files.target, files.remote, runner.console
    with ExitStack() as stack:
        with runner.cancellation.before_spending():
            may_change_baseline = check_place(options, remote, target, runner.folders)
            presentation = read_presentation(options, files)
            settings, remarks = read_settings(options, files, console)
            corpus = corpus_of(corpus_text(files, settings.corpus), settings.corpus)
            setup = stack.enter_context(
                open_suite(options.inputs, runner, target, settings, corpus)
            )
            inputs, of_inputs = _earlier_documents(options, files, console, setup)
        context = Context(
            ledger=remote.ledger,
            api_key=options.api_key,
            source=target.source,
            workflow_run=options.workflow_run,
            is_rerun=remote.event.attempt > 1,
            may_change_baseline=may_change_baseline,
        )
        remarks = target.remarks + remarks + _checkout_remarks(files) + of_inputs
        yield Prepared(setup, inputs, context, presentation, remarks)


def corpus_text(files: Files, name: str) -> str:
    if name in bundled_corpora():
        return read_text(corpus_path(name), limit=MAX_CORPUS_BYTES)
    content = files.measured(name, limit=MAX_CORPUS_BYTES)
    if content is None or Path(name).suffix.lower() in IMPORTED_SUFFIXES:
        raise Refusal(
            f"{name}: no such corpus. Check the repository out, and name a JSON file in it "
            f"(`system1 corpus import` makes one) or one of: {', '.join(bundled_corpora())}."
        )
    return decode_text(content, name=name)


def corpus_of(text: str, name: str) -> Corpus:
    return parse_corpus(parse_json(text, name=name), name=name)


@contextmanager
def open_suite(
    inputs: ActionInputs, runner: Runner, target: Target, settings: Settings, corpus: Corpus
) -> Iterator[Setup]:
    if PROVIDERS[settings.provider].needs_local_extra:
        ensure_local_runtime()
    settings = settings.model_copy(update={"output": runner.folders.report})
    runs_code = runs_user_code(dict(settings))
    host = _subject_host(runner, target, inputs.subject_install) if runs_code else None
    with open_setup(settings, corpus, subject_host=host) as setup:
        yield setup


def _subject_host(runner: Runner, target: Target, requirement: str | None) -> SubjectHost:
    folders, commit = runner.folders, target.source.commit
    if not target.is_checked_out and folders.checked_out_commit() != commit:
        raise Refusal(
            f"subject: the workspace is not at {commit}, so other code would be measured. "
            "Check out the `head-sha` that the mode `command` gives."
        )
    packages = []
    if requirement:
        packages.append(folders.private / "packages")
        install_subject(requirement, workspace=folders.workspace, target=packages[0])
    log = folders.private / "subject.log"
    return SubjectHost(folders.workspace, packages, runner.environment, log)


def _earlier_documents(
    options: Options, files: Files, console: Console, setup: Setup
) -> tuple[Inputs, Remarks]:
    settings, remote, run_id = setup.settings, files.remote, options.inputs.freeze_run_id
    shelf = development_shelf(remote, console, options.settings.name)
    freeze, remarks = None, Remarks()
    if settings.freeze_from or settings.split == "heldout" or run_id:
        freeze = find_freeze(files, shelf, setup, run_id)
        if freeze.document and not (freeze.path or freeze_problems(freeze.document, setup.header)):
            remarks = Remarks([f"The freeze holds. It comes from {freeze.name}."])
    baseline, of_baseline = (
        (None, Remarks()) if options.is_sharded else choose_baseline(options, files, shelf)
    )
    resumes = options.inputs.mode == "run" and remote.event.attempt > 1 and options.publishes_cases
    inputs = Inputs(
        freeze=freeze,
        baseline=baseline,
        reuse=choose_answers(options, files, shelf, baseline, setup),
        earlier_attempt=last_attempt(remote, console, files.folders.name) if resumes else None,
    )
    return inputs, remarks + of_baseline


def _checkout_remarks(files: Files) -> Remarks:
    commit = files.folders.checked_out_commit()
    if files.remote.event.name != "pull_request" or commit in (None, files.target.source.commit):
        return Remarks()
    checkout = f"The files are those of the checkout, {markdown_text(str(commit)[:7])}"
    return Remarks([f"{checkout}: by default, this commit merged into its base branch."])
