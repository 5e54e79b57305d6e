"""Files that a pull request may have written, and the terms that only its base branch sets."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from system1_action.action.runner import Remarks
from system1_action.action.step import Step
from system1_action.action.trust.code import refuse_keys_beside_a_fork, why_no_code_runs
from system1_action.action.trust.target import Skipped, Target
from system1_action.check.terms import loosened_floors
from system1_action.core.errors import Refusal
from system1_action.core.files import decode_text, read_bytes, write_file
from system1_action.core.intervals import Floor
from system1_action.corpus.loading import MAX_CORPUS_BYTES, bundled_corpora
from system1_action.github.contents import MAX_FILE_BYTES, branch_head, read_file, read_trusted_file
from system1_action.providers.registry import PROVIDERS
from system1_action.runs.documents import Document, Evidence, RedactedReport
from system1_action.runs.publishing import redact
from system1_action.runs.storage import MAX_REPORT_BYTES, parse_document
from system1_action.settings.declared import Settings
from system1_action.settings.loading import (
    DEFAULT_CONFIG,
    MAX_CONFIG_BYTES,
    combine_settings,
    parse_config,
)
from system1_action.subjects.registry import GUARD_SETTINGS, runs_user_code

_NOT_EVALUATED = "The guard was not judged"


@dataclass(frozen=True)
class Files:
    step: Step
    target: Target

    def measured(self, path: str | Path, *, limit: int) -> bytes | None:
        """A file of the measured commit, or None. A path that leads out must be the workflow's."""
        relative, commit = self.step.folders.inside(path), self.target.source.commit
        workspace = self.step.folders.workspace
        if relative is None:
            return read_bytes(Path(os.path.normpath(workspace / path)), limit=limit)
        if not self.target.is_checked_out and commit:
            return read_file(self.step.repo, commit, relative, max_bytes=min(limit, MAX_FILE_BYTES))
        real, root = Path(os.path.realpath(workspace / relative)), workspace.resolve()
        # A checkout can keep its token in .git.
        if not real.is_relative_to(root) or ".git" in real.relative_to(root).parts:
            raise Refusal(f"{relative}: leads out of the checkout. Name a file inside it.")
        return read_bytes(real, limit=limit) if os.path.isfile(real) else None  # noqa: PTH113

    def trusted(self, path: str | Path, *, limit: int) -> bytes | None:
        """As `measured`, but a pull request gets its base branch's file."""
        relative, base = self.step.folders.inside(path), self.target.base
        if base is None or relative is None:
            return self.measured(path, limit=limit)
        repo = self.step.repo
        if self.target.pull is None:  # A queue's base holds the changes ahead of this one.
            return read_file(repo, base.commit, relative, max_bytes=min(limit, MAX_FILE_BYTES))
        if file := read_trusted_file(repo, base.ref, relative):
            return file[0]
        if base.ref != repo.default_branch and branch_head(repo, base.ref) is None:
            raise Refusal(
                "The base branch is gone, so its floors are unknown. Give the pull request "
                "another base, and push again."
            )
        return None

    def required(self, input_name: str, path: str | Path, *, limit: int) -> bytes:
        """The `trusted` file that an input names."""
        content = self.trusted(path, limit=limit)
        if content is None and self.target.is_proposed:
            raise Refusal(
                f"{input_name}: the base branch has no {path}, and a pull request cannot supply "
                "its own. Merge the file first, or have the workflow put it under RUNNER_TEMP."
            )
        if content is None:
            raise Refusal(f"{input_name}: there is no {path}. Check out first, or correct it.")
        return content

    def document(self, input_name: str, path: Path) -> Document:
        content = self.required(input_name, path, limit=MAX_REPORT_BYTES)
        return parse_document(content, name=str(path))

    def report(self, input_name: str, path: Path) -> RedactedReport:
        document = self.document(input_name, path)
        if isinstance(document, Evidence):
            raise Refusal(
                f"{input_name}: {path} holds only totals, and nothing per case. Give a report."
            )
        return redact(document)


@dataclass(frozen=True)
class CommitSettings:
    """The settings that apply to a commit."""

    settings: Settings
    remarks: Remarks


def read_commit_settings(step: Step, target: Target) -> CommitSettings:
    files, given = Files(step, target), step.settings
    path = given.config or DEFAULT_CONFIG
    content = files.measured(path, limit=MAX_CONFIG_BYTES)
    if content is None and given.config:
        raise Refusal(f"config: there is no {path}. Check the repository out, or correct it.")
    own = _parse(content, name=str(path))
    corpus = own.get("corpus")
    if corpus and corpus not in bundled_corpora():
        inside = None if "\0" in corpus else step.folders.inside(path.parent / corpus)
        if inside is None and (target.is_proposed or "\0" in corpus):
            raise Refusal(f"{path}: `corpus` leads out of the checkout. Name a file inside it.")
        own["corpus"] = inside or str(path.parent / corpus)

    base, remarks = None, Remarks()
    if target.is_proposed:
        of_base = files.trusted(path, limit=MAX_CONFIG_BYTES)
        try:
            base = _parse(of_base, name=str(path))
        except Refusal:  # Refusing would also block the pull request that mends the file.
            remarks = step.console.remark(
                "The base branch's settings are not valid, so this commit's own floors apply."
            )
    if base and content is None and not target.is_checked_out:
        raise Refusal(f"{path}: is on the base branch, but not in this commit. Update the branch.")
    if base is not None:
        remarks = _floor_remarks(base.get("floors", {}), own.get("floors", {}))
        own["floors"] = base.get("floors", {})
        if target.source.fork and "max_context_bytes" in own:  # It bounds what a request costs.
            limit = base.get("max_context_bytes", given.max_context_bytes)
            own["max_context_bytes"] = min(own["max_context_bytes"], limit)
    settings = _with_measured_variants(combine_settings(own, step.flags), files)

    runs_code = runs_user_code(dict(settings))
    drops_guard = runs_user_code(base or {}) and not runs_code
    why = why_no_code_runs(step, target)
    if drops_guard:
        note = "**This commit names no guard,** though its base branch does."
        remarks += Remarks([note], _NOT_EVALUATED, omits_subject=True)
    if why and (runs_code or drops_guard):
        settings, of_stand_in = _without_code(step, settings, why)
        remarks += of_stand_in
    elif runs_code:
        refuse_keys_beside_a_fork(step, target)
    return CommitSettings(settings, remarks)


def _with_measured_variants(settings: Settings, files: Files) -> Settings:
    """The settings with a copy of the measured commit's variants, as it may not be checked out."""
    if (path := settings.variants) is None:
        return settings
    if (content := files.measured(path, limit=MAX_CORPUS_BYTES)) is None:
        raise Refusal(f"variants: there is no {path}. Check the repository out, or correct it.")
    copy = files.step.folders.private / f"variants{path.suffix}"
    write_file(copy, content, overwrite=True)
    return settings.model_copy(update={"variants": copy})


def _without_code(step: Step, settings: Settings, why: str) -> tuple[Settings, Remarks]:
    note = f"{why}, so any figures are those of the built-in router and guard."
    if step.inputs.mode != "check" and not PROVIDERS[settings.provider].has_model:
        raise Skipped(f"{why}, and without a provider there is nothing else to evaluate.")
    stand_in = settings.model_copy(update=dict.fromkeys(GUARD_SETTINGS))
    return stand_in, Remarks([note], _NOT_EVALUATED, omits_subject=True)


def _parse(content: bytes | None, *, name: str) -> dict[str, Any]:
    return parse_config(decode_text(content or b"", name=name), name=name)


def _floor_remarks(base: Mapping[str, Floor], own: Mapping[str, Floor]) -> Remarks:
    if weakened := ", ".join(f"`{m}`" for m in loosened_floors(base, own)):
        headline = "**This pull request weakens floors,** or is behind its base"
        return Remarks([f"{headline}: {weakened}. It is held to the base branch's."])
    return Remarks(
        ["This pull request's new floors apply once it is merged."] if own != base else []
    )
