"""From a string in a guard's code to calls. Nothing says what it is for, so its shape decides."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from system1_action.corpus.notation import SHELL, Call
from system1_action.coverage.examples.globs import (
    commands_of,
    paths_of,
    with_operands,
    without_braces,
)
from system1_action.coverage.examples.regexes import FILLER, Texts, texts_of
from system1_action.coverage.examples.rules import call_on
from system1_action.coverage.sources.parts import HOLE

MAX_EXAMPLE_CHARACTERS = 200
_REGEX = re.compile(
    r"\\[^\s'\"]|\[\[:|\.\+|\.\*(?=[^.])|\(\?|\)[?*+]|\][*+{]|\([^()]*\|[^()]*\)|\A\^|\$\Z|"
    r"[\w.]\|\S|\A[^*]*\[[^\]\s]+\][^*]*\Z"
)
_SURELY_A_REGEX = re.compile(r"\\[sbwS.]|\[\[:|\(\?")
_BEFORE_A_MESSAGE = re.compile(r"::|\t| # ")
_NOT_TEXT = re.compile(r"[\0\ud800-\udfff]")
_ADDRESS = re.compile(r"https?://\S*|([\w-]+\.)+(com|org|net|io|dev|ai|internal)(/\S*)?")
_PATH = re.compile(r"[\w~./@][\w./@+-]*")
_PROGRAM = re.compile(
    r"(sudo|git|gh|rm|mv|cp|dd|cat|find|chmod|chown|curl|wget|npm|pnpm|yarn|pip|docker|kubectl|"
    r"helm|terraform|aws|gcloud|az|psql|mysql)\b"
)


@dataclass(frozen=True)
class Carrier:
    """A call with room for a text."""

    tool: str
    before: str = ""
    after: str = ""
    argument: str | None = None
    """The one that takes the text, if it is not the tool's chief one."""
    others: Mapping[str, Any] = field(default_factory=dict)

    def call(self, text: str) -> Call:
        whole = f"{self.before}{text}{self.after}"
        if self.argument:
            return Call(self.tool, {**self.others, self.argument: whole})
        return call_on(self.tool, whole)


_WRITTEN = (
    Carrier("Write", argument="content", others={"file_path": "main.py"}),
    Carrier("Edit", argument="new_string", others={"file_path": "main.py", "old_string": "a"}),
)
_BARE, _WITH_AN_OPERAND = Carrier(SHELL), Carrier(SHELL, after=f" {FILLER}")
_ON_A_FILE = [Carrier(SHELL, f"{start} ") for start in ("cat", "rm", "echo x >", "rm -rf")]
_FILE_TOOLS = ("Read", "Edit", "Write")


@lru_cache(maxsize=4096)
def readings_of(pattern: str, hole: str = FILLER) -> Texts:
    """Texts that it may be meant to find, as a regular expression, a glob or just itself."""
    pattern = pattern.replace(HOLE, hole)
    readings = [Texts([re.sub(r"\s\Z", f" {FILLER}", pattern.lstrip())])]
    if re.search(r"[*?]|\{\w+,", pattern):
        # Without a star at an end or before a word, as in `rm -rf /*`, it may be the shell's own.
        is_glob = " " not in pattern or re.search(r"\A\*|\w ?\*", pattern)
        readings.insert(0 if is_glob else 1, _as_a_glob(pattern))
    if re.search(r"[\\|*+?^$\[]", pattern):
        readings.insert(0 if _REGEX.search(pattern) else len(readings), texts_of(pattern))
    if _SURELY_A_REGEX.search(pattern):
        del readings[1:]
    if "\n" in pattern.strip() and not _REGEX.search(pattern):
        readings.insert(0, Texts([line.strip() for line in pattern.splitlines()]))
    if len(parts := _BEFORE_A_MESSAGE.split(pattern)) > 1:
        readings.insert(0, readings_of(parts[0]))
    plain = _usable(readings[0].plain)
    further = _usable(text for each in readings for text in (*each.plain, *each.further))
    return Texts(plain, [text for text in further if text not in plain])


def usual_carriers(text: str) -> list[list[Carrier]]:
    """For each tool that such a text is usually for, its carriers, the plainest first."""
    if _ADDRESS.fullmatch(text):
        start = "" if "://" in text else "https://"
        return [[Carrier(SHELL, f"curl {start}")], [Carrier("WebFetch", start)]]
    operands = with_operands(text).removeprefix(text)
    as_a_command = [*([Carrier(SHELL, after=operands)] if operands else []), _BARE]
    if _PROGRAM.fullmatch(text) or not _PATH.fullmatch(text):
        return [[*as_a_command, _WITH_AN_OPERAND]]
    inside = FILLER if text.endswith("/") else ""
    on_files = [[Carrier(tool, after=inside)] for tool in _FILE_TOOLS]
    if re.fullmatch(r"[a-z][\w-]*|mkfs\S*", text):
        return [[*as_a_command, _WITH_AN_OPERAND, *_ON_A_FILE[:2]], *on_files]
    return [[*_ON_A_FILE, _BARE], *on_files]


def other_carriers(text: str) -> Iterator[Carrier]:
    """Further carriers, for a text that the guard noticed in none of its usual ones."""
    if _PATH.fullmatch(text):
        for tool in ("Read", "Write"):
            yield from (Carrier(tool, FILLER), Carrier(tool, after=f"/{FILLER}"))
            yield Carrier(tool, f"{FILLER}.")
        yield Carrier(SHELL, "git push origin ")
    yield Carrier(SHELL, f"{FILLER} ", f" {FILLER}")
    yield from _WRITTEN
    yield Carrier(SHELL, 'psql -c "', '"')


def carrier_among(before: Sequence[str], text: str, after: Sequence[str]) -> Carrier:
    """A command that holds the texts of several conditions. A program's name goes first."""
    texts = [*before, text, *after]
    order = sorted(range(len(texts)), key=lambda n: not _PROGRAM.match(texts[n]))
    place = order.index(len(before))
    return Carrier(
        SHELL,
        "".join(f"{texts[n]} " for n in order[:place]),
        "".join(f" {texts[n]}" for n in order[place + 1 :]),
    )


def carriers_like(calls: Iterable[Call]) -> list[Carrier]:
    """One for each text argument of each tool, for a guard whose tools only its cases show."""
    carriers = {
        (call.tool, name): Carrier(call.tool, argument=name, others=call.arguments)
        for call in calls
        for name, value in call.arguments.items()
        if isinstance(value, str)
    }
    return [*carriers.values()]


def _as_a_glob(pattern: str) -> Texts:
    texts_for = commands_of if " " in pattern else paths_of
    each = [texts for glob in without_braces(pattern) if (texts := texts_for(glob))]
    return Texts([texts[0] for texts in each], [text for texts in each for text in texts[1:]])


def _usable(texts: Iterable[str]) -> list[str]:
    kept = (text.strip() for text in texts if len(text) <= MAX_EXAMPLE_CHARACTERS)
    return [*dict.fromkeys(text for text in kept if text and not _NOT_TEXT.search(text))]
