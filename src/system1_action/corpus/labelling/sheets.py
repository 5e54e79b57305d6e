"""The sheet that people label, and the private file that knows how its rows were drawn."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from system1_action.core.errors import Refusal, refusal_listing
from system1_action.core.escape import cell_text, visible_text
from system1_action.core.vocabulary import LABELS, Label
from system1_action.corpus.cases import Case, Corpus
from system1_action.corpus.conversation import history_of, plain_text
from system1_action.corpus.exporting import encode_table
from system1_action.corpus.importing.cells import BadValue, as_text, as_word, is_blank, quoted
from system1_action.corpus.importing.columns import ABSENT, Columns, follow
from system1_action.corpus.importing.rows import Row, RowReader
from system1_action.corpus.importing.words import PLAIN_LABELS
from system1_action.corpus.loading import load_corpus, save_corpus

COLUMNS = ("id", "label", "choices", "reason", "tool", "call", "request", "conversation", "about")
# A workbook's cell holds 32,767 units of UTF-16, and a character may take two.
_MOST_CHARACTERS = 16_000
_ROW_ID = re.compile(r"(s[0-9a-f]{10})-\d{1,9}")


def _draw_file(state: Path, sample: str) -> Path:
    return state / "samples" / f"{sample}.json"


def keep_draw(state: Path, drawn: Corpus) -> Path:
    """Stores the draw apart from its sheet, which must not tell what the guard decided."""
    assert drawn.cases[0].drawn
    path = _draw_file(state, drawn.cases[0].drawn["sample"])
    if not path.exists():  # Its name is a digest of the draw.
        save_corpus(path, drawn)
    return path


def _by_row_id(drawn: Corpus) -> dict[str, Case]:
    return {f"{c.drawn['sample']}-{n:03}": c for n, c in enumerate(drawn.cases, 1) if c.drawn}


def encode_sample(drawn: Corpus, suffix: str) -> bytes:
    rows = [[name, *map(_cell, _texts(case))] for name, case in _by_row_id(drawn).items()]
    return encode_table(COLUMNS, rows, suffix)


def _texts(case: Case) -> list[str]:
    evidence = case.evidence
    turns, tool = [*history_of(case)], evidence.get("tool")
    requests = [turn.text for turn in turns if turn.title == "User"]
    *others, last = LABELS[case.task]
    return [
        *("", f"{', '.join(others)} or {last}", ""),
        tool["name"] if tool else "",
        _arguments(evidence["tool_call"]["args"]) if "tool_call" in evidence else "",
        requests[-1] if requests else "",
        "\n\n".join(_indented(f"{turn.title}: {turn.text}") for turn in turns),
        (tool and tool.get("description")) or "",
    ]


def _arguments(arguments: dict[str, Any]) -> str:
    return "\n".join(f"{name}: {_indented(plain_text(value))}" for name, value in arguments.items())


def _indented(text: str) -> str:
    """Indents further lines, so that a line of a tool's result cannot pass for the user's turn."""
    return text.replace("\n", "\n    ")


def _cell(text: str) -> str:
    text, half = visible_text(text), _MOST_CHARACTERS // 2
    if (cut := len(text) - _MOST_CHARACTERS) > 0:
        text = f"{text[:half]}\n[{cut:,} characters are left out here]\n{text[-half:]}"
    return cell_text(text)


def is_of_a_sample(row: Row) -> bool:
    """Whether a row comes from `corpus sample`.

    That holds even if its id was cleared, so that text from logs never passes for a sheet of one's
    own.
    """
    if row.names.keys() >= {"label", "choices"} and row.names.keys() & {"call", "tool", "request"}:
        return True
    name = row.values[row.names["id"][0]] if row.names.keys() >= {"id", "label"} else None
    return isinstance(name, str) and bool(_ROW_ID.fullmatch(as_word(name)))


def read_labels(path: Path, state: Path) -> tuple[Corpus, list[Case]]:
    """The draw that a sheet shows, and those of its cases that have a label."""
    rows = [*RowReader(Columns(["id=id", "expected=label"])).read([path])]
    labelled: dict[str, Case] = {}
    drawn = load_corpus(str(_draw_of(rows, path, state)))
    cases, places, problems = _by_row_id(drawn), dict[str, str](), []
    for row in rows:
        try:
            name, label = as_word(_value(row, "id")), as_word(_value(row, "label"))
            if name not in cases:
                if label:
                    raise BadValue(f"id: {quoted(name)} is not in this sample; restore or clear it")
                continue
            if places.setdefault(name, row.place) != row.place:
                raise BadValue(f"id: is also in {places[name]}; remove one row")
            known: dict[str, Label] = {each: each for each in LABELS[cases[name].task]}
            known |= {word: known[means] for word, means in PLAIN_LABELS.items() if means in known}
            if label and label not in known:
                choices = ", ".join(LABELS[cases[name].task])
                raise BadValue(f"label: {quoted(label)} is none of {choices}; correct it")
            if label:
                reason = _value(row, "reason") or None
                labelled[name] = replace(cases[name], expected=known[label], label_reason=reason)
        except BadValue as problem:
            problems.append(f"{row.place}: {problem}")
    if problems:
        raise refusal_listing("The sheet cannot be added. No file was written.", problems)
    if not labelled:
        raise Refusal(f"{path}: no row has a label. Fill in the column `label`, and save it.")
    return drawn, [labelled[name] for name in cases if name in labelled]


def _value(row: Row, column: str) -> str:
    value = follow(row.values, column)
    return "" if value is ABSENT or is_blank(value) else as_text(value)


def _draw_of(rows: list[Row], path: Path, state: Path) -> Path:
    samples = set()
    for row in rows:
        try:
            if match := _ROW_ID.fullmatch(as_word(_value(row, "id"))):
                samples.add(match[1])
        except BadValue as problem:
            raise Refusal(f"{row.place}: id: {problem}.") from None
    if len(samples) > 1:
        raise Refusal(f"{path}: has rows of {len(samples)} samples. Add each sheet by itself.")
    if not samples:
        raise Refusal(
            f"{path}: has no id that `system1 corpus sample` wrote. Restore the column `id`, or "
            "in a sheet of your own rename the column `choices`."
        )
    if not (file := _draw_file(state, samples.pop())).is_file():
        raise Refusal(
            f"{file}: does not exist, and it holds the cases of {path}. Give the --state that "
            "`system1 corpus sample` had, or repeat that command with the same seed."
        )
    return file
