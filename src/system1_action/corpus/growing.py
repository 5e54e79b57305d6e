"""`corpus add`: the rows of an ordinary sheet, or a labelled sample, join a corpus."""

import json
import stat
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from system1_action.core.errors import Refusal, refusal_listing
from system1_action.core.files import MEGABYTE, read_bytes, write_file
from system1_action.core.numbers import counted
from system1_action.corpus.cases import Case, Corpus
from system1_action.corpus.importing.joining import join_rows
from system1_action.corpus.importing.remembering import remembering
from system1_action.corpus.importing.tables import (
    DEFAULT_POLICY,
    DEFAULT_PROVENANCE,
    ImportOptions,
    Sheets,
)
from system1_action.corpus.labelling.adding import place
from system1_action.corpus.labelling.bounds import bound_sentences
from system1_action.corpus.labelling.sheets import read_labels
from system1_action.corpus.loading import (
    MAX_CASES,
    MAX_CORPUS_BYTES,
    bundled_corpora,
    load_corpus,
    save_corpus,
)
from system1_action.corpus.overview import count_table
from system1_action.corpus.positions import member, members
from system1_action.corpus.privacy import keep_copy_out_of_git, keep_out_of_git
from system1_action.corpus.splitting import DEFAULT_SHARES, parse_shares

_POLICY_OF_A_SAMPLE = "Not stated: the labels were given in a sheet of sampled traffic."


@dataclass(frozen=True, kw_only=True)
class _Addition:
    cases: list[Case]
    notes: list[str]
    is_private: bool
    provenance: str
    """For a corpus that begins with these cases, as is `policy`."""
    policy: str


def add_sheets(
    paths: Sequence[Path],
    options: ImportOptions,
    *,
    to: str | None,
    output: Path | None,
    state: Path,
    is_for_git: bool = False,
) -> list[str]:
    """Writes the corpus `to` with the new cases, to `output` or in place. Gives what to tell.

    Text from logs makes an `output` private, unless it `is_for_git`, which refuses such text.
    """
    target = output or Path(str(to))
    base = load_corpus(to) if to else None
    existing, maps = (base.cases, base.column_maps) if base else ([], [])
    sheets = Sheets(paths, options, maps)
    if sheets.is_a_sample:
        addition = _from_a_sample(paths, options, existing, state)
    else:
        table = sheets.table()
        cases, notes = join_rows(table, existing, options)
        maps = remembering(table.column_map, maps)
        addition = _Addition(
            cases=cases,
            notes=[*table.notes, *notes],
            is_private=table.is_private,
            provenance=DEFAULT_PROVENANCE,
            policy=DEFAULT_POLICY,
        )

    has_log_text = addition.is_private and not options.allow_git
    if base and has_log_text and not base.private and (output is None or is_for_git):
        raise Refusal(
            f"{target}: may be in git, and the sheet holds text from your logs. Write a private "
            "corpus with --output, or agree with --allow-git."
        )
    if not (base or addition.cases):
        raise refusal_listing("No row gives a case. No file was written.", addition.notes)
    grown = replace(_grown(base, to, target, addition, has_log_text), column_maps=maps)
    if len(grown.cases) > MAX_CASES:
        raise Refusal(f"{target}: would pass the limit of {MAX_CASES:,} cases. Add fewer rows.")
    lines = [f"Added {counted(len(addition.cases), 'case')} to {target}."]
    lines += [*count_table(addition.cases), *addition.notes]
    if output or base is None:
        lines += save_corpus(target, grown)
    elif addition.cases or maps != base.column_maps:
        lines += _save_in_place(target, base, grown)
    if base and addition.cases:
        lines.append("The corpus has changed, so a held-out run needs a new development run.")
    for path in paths if has_log_text else ():
        lines += keep_copy_out_of_git(path)
    return lines


def _from_a_sample(
    paths: Sequence[Path], options: ImportOptions, existing: Sequence[Case], state: Path
) -> _Addition:
    if len(paths) > 1:
        raise Refusal("A sheet that `system1 corpus sample` wrote is added by itself. Name one.")
    if flag := next(options.column_map.flags(), options.split and "--split"):
        raise Refusal(f"{flag}: is not for a sheet that `system1 corpus sample` wrote. Remove it.")
    drawn, labelled = read_labels(paths[0], state)
    shares = parse_shares(options.shares or DEFAULT_SHARES)
    cases, passed_over = place([*map(_for_a_corpus, labelled)], existing, shares, options.seed)
    passed_over["Rows with no label, skipped"] = len(drawn.cases) - len(labelled)
    counts = [f"{reason}: {count:,}." for reason, count in passed_over.items() if count]
    return _Addition(
        cases=cases,
        notes=[*counts, *bound_sentences(drawn.cases, labelled)],
        is_private=drawn.private,
        provenance=f"A labelled sample of the traffic in {drawn.version}.",
        policy=_POLICY_OF_A_SAMPLE,
    )


def _for_a_corpus(case: Case) -> Case:
    """The case as a corpus keeps it.

    One from a plain sample loses its draw, since no decision chose it.
    """
    return replace(case, drawn=None) if case.drawn and case.drawn["stratum"] == "plain" else case


def _grown(
    base: Corpus | None, name: str | None, target: Path, addition: _Addition, has_log_text: bool
) -> Corpus:
    version = target.stem[:200]
    if base is None:
        base = Corpus(version=version, provenance=addition.provenance, label_policy={}, cases=[])
    elif name in bundled_corpora():
        # Renamed, so that results on the copy do not pass for the bundled corpus's.
        provenance = f"A copy of {name}, with cases of our own. Of the former: {base.provenance}"
        base = replace(base, version=version, provenance=provenance)
    return replace(
        base,
        label_policy={case.task: addition.policy for case in addition.cases} | base.label_policy,
        private=base.private or has_log_text,
        cases=[*base.cases, *addition.cases],
    )


def _save_in_place(path: Path, old: Corpus, new: Corpus) -> list[str]:
    """Writes the new cases and header into the corpus's file.

    Changes no byte of what is there, so that the diff shows only what was added.
    """
    text = read_bytes(path, limit=MAX_CORPUS_BYTES).decode()
    newline = "\r\n" if "\r\n" in text else "\n"

    def written(value: Any, depth: int) -> str:
        return json.dumps(value, ensure_ascii=False, indent=1).replace("\n", newline + " " * depth)

    if added := new.cases[len(old.cases) :]:
        at = len(text[: member(text, "cases").end - 1].rstrip())
        entries = ",".join(f"{newline}  {written(case.as_json(), 2)}" for case in added)
        text = f"{text[:at]}{',' if old.cases else ''}{entries}{text[at:]}"
    for key, value in new.header().items():
        if value != old.header().get(key):
            spans = [*members(text)]
            if span := next((each for each in reversed(spans) if each.key == key), None):
                text = f"{text[: span.start]}{written(value, 1)}{text[span.end :]}"
            else:
                at = spans[-1].end
                text = f'{text[:at]},{newline} "{key}": {written(value, 1)}{text[at:]}'
    if len(content := text.encode()) > MAX_CORPUS_BYTES:
        limit = MAX_CORPUS_BYTES // MEGABYTE
        raise Refusal(f"{path}: would be above the limit of {limit} MB. Add fewer rows.")
    notes = keep_out_of_git(path.resolve(), overwrite=True) if new.private else []
    rewrite(path, content)
    return notes


def rewrite(path: Path, content: bytes) -> None:
    """Replaces the content of a user's file. A link stays a link, and the mode stays too."""
    mode = stat.S_IMODE(path.stat().st_mode)
    write_file(path.resolve(), content, overwrite=True)
    path.chmod(mode)
