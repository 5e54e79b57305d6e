"""The check of a working tree, from what git and the ledgers have on this machine."""

import os
import shlex
from collections.abc import Mapping
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

from system1_action.check.gate import check
from system1_action.check.history import Clone, git, git_line, git_paths
from system1_action.check.request import Request
from system1_action.check.sides import Checkout, Side, sides_of
from system1_action.check.terms import cases_of, config_of, settings_of
from system1_action.core.errors import Refusal, refusal_listing
from system1_action.core.escape import markdown_text
from system1_action.core.files import read_bytes
from system1_action.corpus.checking import check_corpus
from system1_action.paid.ledger.answers import stored_answers
from system1_action.paid.ledger.book import Ledger
from system1_action.paid.ledger.git_store import GitStore
from system1_action.paid.ledger.stores import FolderStore, Store
from system1_action.paid.reuse import AnswerSource
from system1_action.paid.setup import Setup
from system1_action.runs.checked import Acceptance, Checked, Readers
from system1_action.settings.declared import Settings
from system1_action.settings.loading import combine_settings
from system1_action.subjects.contract import SubjectHost


def check_working_tree(
    folder: Path,
    flags: Mapping[str, Any],
    environment: Mapping[str, str],
    *,
    base: str | None,
    readers: Readers,
    acceptance: Acceptance | None,
    ledger_branch: str,
) -> Checked:
    """Without `base`, it is the merge base with the default branch."""
    folder = folder.resolve()
    flags = _with_paths_from(folder, flags)
    if flags.get("config") and not (folder / config_of(flags)).is_file():
        raise Refusal(f"--config: there is no {flags['config']}. Correct the path.")
    clone = _clone_at(folder)
    if (head := clone.commit("HEAD")) is None:
        raise Refusal("This repository has no commit to compare with. Make one first.")
    name, commit = _base_in(clone, head, base)
    uncommitted = clone.uncommitted()

    def read(path: str, limit: int) -> bytes | None:
        return read_bytes(folder / path, limit=limit) if (folder / path).is_file() else None

    def is_committed(path: str) -> bool:
        real = os.path.relpath((folder / path).resolve(), clone.top)
        is_known = git(clone.top, "cat-file", "-e", f"{head}:{real}") is not None
        return is_known and real not in uncommitted

    def host(_: Settings, place: Path) -> SubjectHost:
        return SubjectHost(
            place,
            environment=environment,
            is_private=readers == "owner",
            stands_for=None if place == folder else folder,
        )

    @cache
    def stores() -> list[Store]:
        # The pull request gets the branch's answers, so they come last and count.
        found: list[Store] = [*filter(None, [GitStore.find(folder, ledger_branch)])]
        state = folder / combine_settings({}, flags).state
        # A change could commit answers that it has made up.
        is_planted = git_paths(folder, "ls-files", "-z", "--", str(state / "answers"))
        return found if is_planted else [FolderStore(state), *found]

    def answers(setup: Setup) -> list[AnswerSource]:
        return [stored_answers(Ledger(store), setup.header) for store in stores()]

    checkout = Checkout(
        top=clone.top, folder=folder, environment=environment, read=read, is_committed=is_committed
    )
    sides = sides_of(checkout, clone, base=commit, head=head, uncommitted=uncommitted)
    fetch = markdown_text(f"git fetch origin {shlex.quote(ledger_branch)}")
    reuse = markdown_text(f"--reuse {shlex.quote(str(combine_settings({}, flags).state))}")
    with closing(sides):
        _require_valid_corpus(sides.change, flags)
        return check(
            Request(
                sides=sides,
                base_name=name,
                base_commit=commit,
                flags=flags,
                readers=readers,
                host=host,
                answers=answers,
                advice_for_change=(
                    f"On this branch, add {reuse} to your usual `system1 run`, and check again"
                ),
                advice_for_base=(
                    f"Use `system1 run` on {markdown_text(name)}, or get a workflow's answers "
                    f"with {fetch}. The check needs the same `--provider` and `--base-url`"
                ),
                acceptance=acceptance,
            )
        )


def _require_valid_corpus(change: Side, flags: Mapping[str, Any]) -> None:
    """Refuses what the action refuses, such as a case that holds a secret."""
    settings = settings_of(change, flags)
    cases = cases_of(change, settings.corpus, is_private=False)
    if not cases.file:
        return
    found = check_corpus(
        cases.text,
        name=settings.corpus,
        max_context_bytes=settings.max_context_bytes,
        is_public=cases.is_public,
    )
    if errors := [f"{each.place}: {each.text}" for each in found if each.severity == "error"]:
        fix = "`system1 corpus check` says more."
        raise refusal_listing("The corpus is not valid.", errors, fix)


def _clone_at(folder: Path) -> Clone:
    top = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)
    if top is None or git_line(top, "rev-parse", "--git-dir") is None:
        raise Refusal(
            "The check compares with a commit, and git finds no repository here. Install git, "
            "and run it in a clone. `system1 run` needs neither."
        )
    return Clone(top)


def _base_in(clone: Clone, head: str, given: str | None) -> tuple[str, str]:
    """The base's name for the reader, and its commit."""
    if given is not None:
        if (commit := clone.commit(given)) is None:
            raise Refusal(f"--base: git knows no commit `{given:.100}`. Fetch it, or correct it.")
        return commit[:7] if commit.startswith(given) else given, commit
    if (branch := clone.default_branch()) is None:
        raise Refusal("This clone has no default branch that git knows of. Give `--base REF`.")
    if (commit := clone.merge_base(branch, head)) is None:
        raise Refusal(
            f"This branch shares no commit with {branch} here, as in a shallow clone. "
            "Use `git fetch --unshallow`, or give `--base REF`."
        )
    return branch.removeprefix("origin/"), commit


def _with_paths_from(folder: Path, flags: Mapping[str, Any]) -> dict[str, Any]:
    """A full path into the project would lead both sides to the change's file."""

    def relative(path: str) -> str:
        is_inside = Path(path).is_absolute() and Path(path).resolve().is_relative_to(folder)
        return os.path.relpath(Path(path).resolve(), folder) if is_inside else path

    one = {n: relative(str(flags[n])) for n in ("config", "corpus", "variants") if flags.get(n)}
    several = {n: tuple(map(relative, flags.get(n) or ())) for n in ("hook_settings", "hook_files")}
    return {**flags, **one, **several}
