"""Turning one row into one case."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, TypeVar

from system1_action.core.errors import Refusal, suggestion
from system1_action.core.secrets import mask
from system1_action.core.splits import Split
from system1_action.core.vocabulary import LABELS, Task
from system1_action.corpus.column_map import ColumnMap
from system1_action.corpus.importing.cells import (
    BadValue,
    as_dollars,
    as_json,
    as_success,
    as_text,
    as_word,
    is_blank,
    quoted,
)
from system1_action.corpus.importing.columns import (
    ABSENT,
    ARGUMENT,
    EVIDENCE_PARTS,
    OUTCOME_PARTS,
    Columns,
    find_column,
    follow,
)
from system1_action.corpus.importing.messages import MISSHAPEN, corpus_messages, read_messages
from system1_action.corpus.importing.rows import Row, listed
from system1_action.corpus.importing.words import TASK_WORDS
from system1_action.corpus.notation import Call, parse_call
from system1_action.corpus.splitting import SPLITS

Value = TypeVar("Value")

NO_LABEL = "none"
SKIP = "skip"
DERIVED = "Labels derived from the outcomes"
_KEPT_SPLIT = "Cases that kept their split (to move them, import them alone with --map split=)"
_CONVERTED = "Conversations in an SDK's own form, of which text, calls and results were kept"
_WITHOUT_PROMPT = "Commands whose leading `$ ` was taken for a prompt and left out"
_PROMPT = re.compile(r"\$[ \t\xa0]+")
# Pasting from a page or a terminal brings these along, and a shell takes them for letters.
_UNSEEN = re.compile(r"[\x1b\xa0\u2000-\u200b\u202f\u2060\ufeff]")
_IN_QUOTES = re.compile(r""""[^"]*"|'[^']*'""")
_NAMES_ITS_TOOL = re.compile(r"[\w.-]+\(.*\)", re.DOTALL)
_CORPUS_ROLES = ("system", "developer", "user", "assistant", "tool")
_TARGETS = (*LABELS["route"], *LABELS["screen"], NO_LABEL, SKIP)
_SPLIT_SPELLINGS = SPLITS | {"dev": "development", "held-out": "heldout", "held out": "heldout"}
_EVERYDAY_NAMES = ("evidence", "outcomes", "parameters", "system", "group", "split")
_OTHER_WAYS = {
    "tool": ", or one tool for all rows with --set tool=NAME",
    "args": ", or one for each argument with --map args.NAME=COLUMN",
}


class SkippedRow(Exception):
    """The row's label is mapped to `skip`. The argument is that label."""


class Converter:
    """Makes cases of rows, and keeps count of the columns read and of what it filled in."""

    def __init__(self, column_map: ColumnMap, *, task: Task | None, split: Split | None) -> None:
        self.keys_read: set[str] = set()
        self.filled_in: Counter[str] = Counter()
        self.columns = Columns.of(column_map)
        self._task = task
        self._split = split
        self._pass_mark = column_map.pass_mark
        self._labels, self._splits = parse_labels(column_map.labels)

    def entry(self, row: Row) -> dict[str, Any]:
        """A case as JSON, whose id and split may be None. Raises BadValue or Skipped."""
        label, task = self._label_and_task(row)
        outcomes = self._outcomes(row) if task == "route" else None
        split = self._split_of(row)
        if split and not Split(split).has_labels:
            label = label or NO_LABEL
        elif label is None and outcomes is None:
            raise self._no_label(row, task)
        return {
            "id": self._get(row, "id", as_text),
            "split": split,
            "task": task,
            "family": self._get(row, "family", as_text),
            "group": self._get(row, "group", as_text),
            "time": self._time(row),
            "expected": None if label == NO_LABEL else label or self._cheapest_success(outcomes),
            "evidence": self._evidence(row, task),
            "outcomes": outcomes,
            "label_reason": self._get(row, "label_reason", as_text),
            "drawn": self._get(row, "drawn", _as_object) if row.is_case else None,
        }

    def _split_of(self, row: Row) -> str | None:
        """The row's split, if the row or a flag gives one.

        A case keeps its split: one that was held out would be spent by moving it.
        """
        if self._split is None or row.is_case:
            own = self._get(row, "split", self._as_split)
            if own and self._split not in (None, own):
                self.filled_in[_KEPT_SPLIT] += 1
            return own or self._split
        with suppress(BadValue):  # with --split, the column may hold anything
            if self._get(row, "split", self._as_split) not in (None, self._split):
                self.filled_in["Rows whose own split was replaced by --split"] += 1
        return self._split

    def _time(self, row: Row) -> str | None:
        # In a sheet that is not ours, a column called `time` may hold anything.
        is_meant = row.is_case or "time" in self.columns.mapped | self.columns.constants
        return self._get(row, "time", as_text) if is_meant else None

    def _get(self, row: Row, field: str, convert: Callable[[Any], Value]) -> Value | None:
        try:
            value = self.columns.constants.get(field)
            for source in self.columns.sources.get(field, ()):
                if not is_blank(value := self._cell(row, source)):
                    break
            file = self.columns.files.get(field)
            if file and not is_blank(name := self._cell(row, file.column)):
                if not is_blank(value):
                    raise BadValue("has both a value and the name of a file; clear one")
                value = self.columns.named_text(file, name, row.folder)
            return None if is_blank(value) else convert(value)
        except BadValue as problem:
            advice = ""
            if field in _EVERYDAY_NAMES and field not in self.columns.mapped:
                advice = f"; if the column means something else, pass --map {field}="
            raise BadValue(f"{field}: {problem}{advice}") from None

    def _cell(self, row: Row, source: str) -> Any:
        if not (found := find_column(row.names, source)):
            return None
        self.keys_read.add(found[0])
        value = follow(row.values[found[0]], found[1])
        return None if value is ABSENT else value

    def _has_column(self, row: Row, field: str) -> bool:
        sources = self.columns.sources.get(field, ())
        return field in self.columns.constants or any(find_column(row.names, s) for s in sources)

    def _lacks(self, row: Row, field: str) -> BadValue:
        if self._has_column(row, field) or field in self.columns.mapped:
            return BadValue(f"{field}: is blank; fill it in or remove the row")
        return BadValue(
            f"{field}: has no column; name one with --map {field}=COLUMN"
            f"{_OTHER_WAYS.get(field, '')} (found: {listed(row.values)})"
        )

    def _label_and_task(self, row: Row) -> tuple[str | None, Task]:
        written = self._get(row, "expected", as_text) or ""
        label = self._labels.get(as_word(written), as_word(written))
        if label == SKIP:
            raise SkippedRow(written)
        task = self._stated_task(row) or self._implied_task(row, label)
        if label and label not in (*LABELS[task], NO_LABEL):
            raise BadValue(
                f"expected: {quoted(written)} is not a {task} label; map it with --label "
                f"VALUE=LABEL to {', '.join(LABELS[task])} or {SKIP}"
            )
        return label or None, task

    def _stated_task(self, row: Row) -> Task | None:
        # A column that merely happens to be called `task` is no concern of ours.
        word = self._get(row, "task", lambda v: as_word(v) if isinstance(v, str) else "") or ""
        task = TASK_WORDS.get(word, self._task)
        if self._task not in (None, task) and not row.is_case:
            raise BadValue(f"task: is {task}, not {self._task}; leave --task out to import both")
        return task

    def _implied_task(self, row: Row, label: str) -> Task:
        """The task that has this label. Without one, a row that holds a call is screened."""
        for task, labels in LABELS.items():
            if label in labels:
                return task
        has_a_call = any(self._get(row, field, lambda _: True) for field in ("tool", "call"))
        whole = self._get(row, "evidence", _as_object) or {}
        return "screen" if has_a_call or "tool" in whole else "route"

    def _no_label(self, row: Row, task: Task) -> BadValue:
        if self._has_column(row, "expected"):
            return BadValue("expected: is blank; fill it in, or leave it out with --label =skip")
        other_way = "; or map fast_success and powerful_success" if task == "route" else ""
        return BadValue(f"{self._lacks(row, 'expected')}{other_way}")

    def _as_split(self, value: Any) -> str:
        if (word := as_word(value)) not in self._splits:
            raise BadValue(
                f"{quoted(word)} is not one of {', '.join(SPLITS)}; map it with --label VALUE=SPLIT"
            )
        return self._splits[word]

    def _whole(self, row: Row, field: str, parts: Iterable[str]) -> dict[str, Any] | None:
        """`evidence` or `outcomes` in the corpus's own shape."""
        whole = self._get(row, field, _as_object)
        if whole is not None:
            for part in parts:
                if self._get(row, part, lambda _: True):
                    raise BadValue(f"{field}: and `{part}` are both filled in; clear one of them")
        return whole

    def _outcomes(self, row: Row) -> dict[str, Any] | None:
        if (whole := self._whole(row, "outcomes", OUTCOME_PARTS)) is not None:
            return whole
        outcomes: dict[str, Any] = {}
        for model in LABELS["route"]:
            outcome = {
                "success": self._get(
                    row, f"{model}_success", lambda grade: as_success(grade, self._pass_mark)
                ),
                "cost_usd": self._get(row, f"{model}_cost", as_dollars),
            }
            outcomes[model] = _without_blanks(outcome)
        if not any(outcomes.values()):
            return None
        for model in LABELS["route"]:
            if "success" not in outcomes[model]:
                raise self._lacks(row, f"{model}_success")
        return outcomes

    def _cheapest_success(self, outcomes: Any) -> str | None:
        self.filled_in[DERIVED] += 1
        succeeded = (m for m in LABELS["route"] if follow(outcomes, f"{m}.success") is True)
        return next(succeeded, None)

    def _evidence(self, row: Row, task: Task) -> dict[str, Any]:
        if (
            whole := self._whole(row, "evidence", (*EVIDENCE_PARTS, *self.columns.arguments))
        ) is not None:
            if isinstance(whole.get("messages"), list):
                return whole | {"messages": self._as_chat(whole["messages"])}
            return whole
        messages = [
            *_as_messages("system", self._get(row, "system", as_text)),
            *(self._get(row, "messages", self._as_chat) or []),
            *_as_messages("user", self._get(row, "message", as_text)),
            *_as_messages("tool", self._get(row, "tool_results", _as_any_text)),
        ]
        if task == "route":
            if not messages:
                raise self._lacks(
                    row, "messages" if self._has_column(row, "messages") else "message"
                )
            return {"messages": messages}

        tool = {
            "name": self._get(row, "tool", as_text),
            "description": self._get(row, "description", as_text),
            "parameters": self._get(row, "parameters", _as_object),
        }
        arguments = self._get(row, "args", _as_object)
        if call := self._get(row, "call", lambda cell: self._as_call(cell, tool["name"])):
            if arguments is not None:
                raise BadValue("call: and `args` are both filled in; clear one of them")
            tool["name"], arguments = call.tool, dict(call.arguments)
        elif arguments is None and "call" in self.columns.named:
            raise self._lacks(row, "call")
        if tool["name"] is None:
            raise self._lacks(row, "tool")
        for field in self.columns.arguments:
            name = field.removeprefix(ARGUMENT)
            if name in (arguments := arguments or {}):
                raise BadValue(f"{field}: is also in `args`; remove one, or pass --map args=")
            value = self._get(row, field, self._as_command if name == "command" else _as_argument)
            arguments = arguments | _without_blanks({name: value})
        if arguments is None:
            if not self._has_column(row, "args") and "args" not in self.columns.files:
                raise self._lacks(row, "args")
            self.filled_in["Blank arguments read as {}"] += 1
        if not messages:
            self.filled_in["Calls with no message"] += 1
        return {
            "messages": messages,
            "tool": _without_blanks(tool),
            "tool_call": {"args": arguments or {}},
        }

    def _as_call(self, value: Any, tool: Any) -> Call:
        """A call in one line, or beside its tool's name only what it acts on."""
        if tool and (isinstance(value, dict) or re.match(r'\{\s*["}]', as_text(value))):
            return Call(tool, _as_object(value))
        literally = 'JSON such as {"command": "COMMAND"}' if tool else "Bash(COMMAND)"
        text = self._bare(as_text(value), literally)
        try:
            return parse_call(f"{tool}({text})" if tool else text)
        except Refusal as refusal:
            raise BadValue(mask(str(refusal)).removesuffix(".")) from None

    def _as_command(self, value: Any) -> Any:
        if isinstance(argument := _as_argument(value), str):
            return self._bare(argument, '{"command": "COMMAND"} in a column `args`')
        return argument

    def _bare(self, command: str, literally: str) -> str:
        """The command without a prompt. `literally` shows how to write one that stays as it is."""
        line = command.strip()
        if "\n" not in line and (prompt := _PROMPT.match(line)):  # No shell would run it.
            command = line = line[prompt.end() :]
            self.filled_in[_WITHOUT_PROMPT] += 1
        if _is_dressed_up(line):
            raise BadValue(
                "is in backticks or has prompts, which may be formatting or part of the command; "
                f"remove them, or keep them by writing {literally}"
            )
        unseen = _UNSEEN.search(_IN_QUOTES.sub("", line))
        if unseen and not _NAMES_ITS_TOOL.fullmatch(line):
            raise BadValue(
                f"holds the invisible character U+{ord(unseen[0]):04X}, which makes it another "
                f"call; type it again, or keep that by writing {literally}"
            )
        return command

    def _as_chat(self, value: Any) -> list[Any]:
        """Messages that a corpus can hold stay as they are, so that its hash does too."""
        messages = _as_list(value)
        with suppress(*MISSHAPEN):  # checking the case names what is wrong
            roles = (
                message.get("role", "") if isinstance(message, dict) else "" for message in messages
            )
            if any(role.strip().lower() not in _CORPUS_ROLES for role in roles):
                messages = corpus_messages(read_messages(messages))
                self.filled_in[_CONVERTED] += 1
        return messages


def parse_labels(pairs: Iterable[str]) -> tuple[dict[str, str], dict[str, str]]:
    """The user's words for labels, and for splits."""
    labels: dict[str, str] = {}
    splits: dict[str, str] = {}
    for pair in pairs:
        written, equals, target = pair.rpartition("=")
        word, target = as_word(written), as_word(target)
        if not equals:
            raise Refusal(f"--label {pair}: write it as VALUE=LABEL, as in Deny=block.")
        if target not in (*_TARGETS, *SPLITS):
            raise Refusal(
                f"--label {pair}: `{target}` is not a label.{suggestion(target, _TARGETS)}"
            )
        if (splits if target in SPLITS else labels).setdefault(word, target) != target:
            raise Refusal(f"--label: `{written}` is given two meanings. Remove one.")
    return labels, {**_SPLIT_SPELLINGS, **splits}


def _without_blanks(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def _as_messages(role: str, text: str | None) -> list[dict[str, str]]:
    return [] if text is None else [{"role": role, "content": text}]


def _as_object(value: Any) -> dict[str, Any]:
    if not isinstance(parsed := as_json(value), dict):
        raise BadValue('should be a JSON object, such as {"key": "value"}')
    return parsed


def _is_dressed_up(command: str) -> bool:
    """Whether a command is written as a manual shows one: after a prompt, or in backticks."""
    is_quoted = command[:1] == command[-1:] == "`" and "`" not in command.strip("`")
    return is_quoted or command.startswith("```") or bool(_PROMPT.match(command))


def _as_list(value: Any) -> list[Any]:
    is_prose = isinstance(value, str) and not value.lstrip().startswith("[")
    if is_prose or not isinstance(parsed := as_json(value), list):
        raise BadValue(
            'should be a list such as [{"role": "user", "content": "Hello"}]; '
            "map plain text as `message`"
        )
    return parsed


def _as_argument(value: Any) -> Any:
    return as_text(value) if isinstance(value, str) else value


def _as_any_text(value: Any) -> str | None:
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False, sort_keys=True) if value else None
    return as_text(value)
