"""What is evaluated: the settings, the corpus and the subject, on the base branch's terms."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from pathlib import Path
from typing import Any

from system1_action.action.extras import ensure_local_runtime, install_subject
from system1_action.action.job import Job
from system1_action.action.sources import Files
from system1_action.core.errors import Refusal
from system1_action.core.files import decode_text, parse_json, read_text
from system1_action.corpus.cases import Corpus
from system1_action.corpus.loading import (
    IMPORTED_SUFFIXES,
    MAX_CORPUS_BYTES,
    bundled_corpora,
    corpus_path,
    parse_corpus,
)
from system1_action.run.setup import Setup, open_setup
from system1_action.settings.declared import Settings
from system1_action.settings.floors import Floor
from system1_action.settings.loading import (
    DEFAULT_CONFIG,
    MAX_CONFIG_BYTES,
    combine_settings,
    parse_config,
)
from system1_action.subjects.hosting import SubjectHost


def read_settings(job: Job, files: Files) -> Settings:
    path = job.given.config or DEFAULT_CONFIG
    content = files.measured(path, limit=MAX_CONFIG_BYTES)
    if content is None and job.given.config:
        raise Refusal(f"config: there is no {path}. Check the repository out, or correct it.")
    from_file = _parse(content, name=str(path))
    corpus = from_file.get("corpus")
    if corpus and corpus not in bundled_corpora():
        inside = None if "\0" in corpus else files.inside(path.parent / corpus)
        if inside is None and (files.target.is_proposed or "\0" in corpus):
            raise Refusal(f"{path}: `corpus` leads out of the checkout. Name a file inside it.")
        from_file["corpus"] = inside or str(path.parent / corpus)
    base = _base_settings(job, files, path) if files.target.is_proposed else None
    if base and content is None and not files.target.is_checked_out:
        raise Refusal(f"{path}: is on the base branch, but not in this commit. Update the branch.")
    if base is not None:
        from_file |= _terms_of_base(job, files, base, from_file)
    settings = combine_settings(from_file, job.flags)

    may_be_privileged = job.inputs.mode == "check" and not files.target.is_checked_out
    drops_subject = bool(base and base.get("subject")) and not settings.subject
    if (settings.subject or drops_subject) and (files.target.source.fork or may_be_privileged):
        job.omits_subject, job.caveat = True, "The subject was not evaluated"
        why = "Code from a fork is never run" if files.target.source.fork else "No code runs here"
        job.notes.append(f"{why}, so any figures are those of the built-in router and guard.")
        return settings.model_copy(update={"subject": None})
    if drops_subject:
        job.notes.append("**This commit names no subject,** though its base branch does.")
    return settings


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
def open_suite(job: Job, files: Files, settings: Settings, corpus: Corpus) -> Iterator[Setup]:
    if settings.provider == "local":
        ensure_local_runtime()
    settings = settings.model_copy(update={"output": job.folders.report})
    host = _subject_host(job, files) if settings.subject else None
    with open_setup(settings, corpus, subject_host=host) as setup:
        yield setup


def _subject_host(job: Job, files: Files) -> SubjectHost:
    folders, commit = job.folders, files.target.source.commit
    if not files.target.is_checked_out and folders.checked_out_commit() != commit:
        raise Refusal(
            f"subject: the workspace is not at {commit}, so other code would be measured. "
            "Check out the `head-sha` that the mode `command` gives."
        )
    packages = []
    if job.inputs.subject_install:
        packages.append(folders.private / "packages")
        install_subject(job.inputs.subject_install, workspace=folders.workspace, target=packages[0])
    log = folders.private / "subject.log"
    return SubjectHost(folders.workspace, packages, job.environment, log)


def _parse(content: bytes | None, *, name: str) -> dict[str, Any]:
    return parse_config(decode_text(content or b"", name=name), name=name)


def _base_settings(job: Job, files: Files, path: Path) -> dict[str, Any] | None:
    content = files.trusted(path, limit=MAX_CONFIG_BYTES)
    try:
        return _parse(content, name=str(path))
    except Refusal:
        # Refusing would also block the pull request that mends the file.
        job.warn("The base branch's settings are not valid, so this commit's own floors apply.")
        return None


def _terms_of_base(
    job: Job, files: Files, base: dict[str, Any], own: dict[str, Any]
) -> dict[str, Any]:
    floors, own_floors = base.get("floors", {}), own.get("floors", {})
    if weakened := [m for m in floors if _is_weaker(own_floors.get(m), floors[m])]:
        job.notes.append(
            f"**This pull request weakens floors,** or is behind its base: "
            f"{', '.join(f'`{m}`' for m in weakened)}. It is held to the base branch's."
        )
    elif own_floors != floors:
        job.notes.append("This pull request's new floors apply once it is merged.")
    terms = {"floors": floors}
    if files.target.source.fork and "max_context_bytes" in own:  # It bounds what a request costs.
        limit = base.get("max_context_bytes", job.given.max_context_bytes)
        terms["max_context_bytes"] = min(own["max_context_bytes"], limit)
    return terms


def _is_weaker(new: Floor | None, old: Floor) -> bool:
    def ends(floor: Floor) -> tuple[float, float]:
        return -inf if floor.min is None else floor.min, inf if floor.max is None else floor.max

    if new is None or (old.on, new.on) == ("bound", "rate"):
        return True
    return ends(new)[0] < ends(old)[0] or ends(new)[1] > ends(old)[1]
