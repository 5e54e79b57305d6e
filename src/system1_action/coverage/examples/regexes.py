"""Short texts that a regular expression finds, in Python's, JavaScript's or grep's dialect.

The pattern is never run, so it cannot stall us. A text is a guess, which the guard then judges.
"""

import re
import string
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto

FILLER = "x"
_MOST_TEXTS, _MOST_REPEATS, _MOST_PIECES = 100, 64, 400
_PRINTABLE = "".join(dict.fromkeys(f"{FILLER}X1 {string.printable[:94]}"))
_WORD = f"{string.ascii_letters}{string.digits}_"
_CLASSES = {"s": " ", "w": _WORD, "d": string.digits}
_CLASSES |= {
    name.upper(): "".join(each for each in _PRINTABLE if each not in members)
    for name, members in _CLASSES.items()
}
_POSIX_CLASSES = {
    **dict.fromkeys(("space", "blank"), " "),
    **dict.fromkeys(("alnum", "word"), _WORD),
    **dict.fromkeys(("digit", "xdigit"), string.digits),
    "alpha": string.ascii_letters,
    "lower": string.ascii_lowercase,
    "upper": string.ascii_uppercase,
    "punct": string.punctuation,
}
_CONTROLS = {"n": "\n", "t": "\t", "r": "\r"}
_GROUP = re.compile(r"\((?:\?(?:(?P<look><?[=!])|P?<(?P<name>\w+)>|(?P<plain>[a-zA-Z-]*[:>])))?")
_FLAGS = re.compile(r"\(\?[a-zA-Z]+\)|\(\?#[^)]*\)")
_REFERENCE = re.compile(r"\\([1-9])|\(\?P=(\w+)\)|\\k<(\w+)>")
_SET = re.compile(r"\[(\^?)(\]?(?:\[:\w+:\]|\\.|[^\]\\])*+)\]", re.DOTALL)
_IN_A_SET = re.compile(r"\[:(\w+):\]|([^\\])-([^\\])|\\(.)|(.)", re.DOTALL)
_ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]{2})|(.))", re.DOTALL)
_REPEAT = re.compile(r"(?:([*+?])|\{(\d{1,6})(?:,\d*)?\}|\{,\d+\})[?+]?")
_VERBOSE_NOISE = re.compile(rf"(\\.|{_SET.pattern})|\s+|#[^\n]*", re.DOTALL)


class _Mark(Enum):
    GAP = auto()
    """Anything may stand here, a space too."""
    SPACE = auto()
    """A space may stand here."""
    BOUNDARY = auto()


@dataclass(frozen=True)
class _Captured:
    names: tuple[str, ...]
    pieces: tuple["_Piece", ...]


@dataclass(frozen=True)
class _Reference:
    name: str


@dataclass(frozen=True)
class _Ahead:
    """What must come somewhere later."""

    pieces: tuple["_Piece", ...]


_Piece = str | _Mark | _Captured | _Reference | _Ahead


@dataclass(frozen=True)
class _Way:
    """One way through a part of the pattern. In a list of them, the first is the simplest."""

    pieces: tuple[_Piece, ...] = ()
    is_plain: bool = True


@dataclass(frozen=True)
class Texts:
    plain: Sequence[str] = ()
    """The shortest text for each alternative that the pattern spells out."""
    further: Sequence[str] = ()
    """Texts that also fill its wildcards."""


def texts_of(pattern: str, *, is_a_name: bool = False) -> Texts:
    """Where anything may stand between two words a space does, unless the text `is_a_name`."""
    if re.match(r"\(\?[a-z]*x|\s*\n", pattern):
        pattern = _VERBOSE_NOISE.sub(lambda found: found[1] or "", pattern)
    ways: list[_Way] = []
    with suppress(RecursionError):
        ways = _Reader(pattern).alternatives()
    texts: dict[str, bool] = {}
    for way in ways:
        text = _rendered(way.pieces, is_a_name)
        texts[text] = texts.get(text, False) or way.is_plain
    texts.pop("", None)
    return Texts([t for t in texts if texts[t]], [t for t in texts if not texts[t]])


class _Reader:
    """Reads a pattern into its ways. What is not valid is plain text, as it mostly is to grep."""

    def __init__(self, pattern: str) -> None:
        self._pattern, self._position = pattern, 0
        self._groups = self._depth = 0

    def alternatives(self) -> list[_Way]:
        branches = [self._sequence()]
        while self._skip("|"):
            branches.append(self._sequence())
        # In `(^|[;&|])` the punctuation only ends a word, and the empty branch reads best.
        blank = [branch for branch in branches if not _spelt(branch[0]).strip()]
        blank.sort(key=lambda branch: len(_spelt(branch[0])))
        branches = [*blank[:1], *(each for each in branches if not blank or each is not blank[0])]
        ways = [each[0] for each in branches] + [way for each in branches for way in each[1:]]
        if blank and len(branches) > 1:
            ways[1:] = [_Way(way.pieces, way.is_plain and _has_a_word(way)) for way in ways[1:]]
        return ways[:_MOST_TEXTS]

    def _sequence(self) -> list[_Way]:
        """The simplest way, and then each that differs from it in one place."""
        parts: list[list[_Way]] = []
        while self._position < len(self._pattern) and not self._is_at_an_end():
            parts.append(self._repeated())
        simplest = [part[0] for part in parts]
        changes = [(n, way) for n, part in enumerate(parts) for way in part[1:]]
        changes.sort(key=lambda change: not change[1].is_plain)
        others = ([*simplest[:n], way, *simplest[n + 1 :]] for n, way in changes[:_MOST_TEXTS])
        return [_joined(simplest), *map(_joined, others)]

    def _is_at_an_end(self) -> bool:
        return self._pattern[self._position] in ("|)" if self._depth else "|")

    def _repeated(self) -> list[_Way]:
        members = self._one_character()
        ways = self._other_atom() if members is None else _ways_of(members)
        if not (repeat := self._take(_REPEAT)):
            return ways
        least = 1 if repeat[1] == "+" else min(int(repeat[2] or 0), _MOST_REPEATS)
        if members and " " in members and FILLER in members and least <= 1:
            simplest: tuple[_Piece, ...] = (_Mark.GAP, "") if least else (_Mark.GAP,)
            return [_Way(simplest), _Way((_Mark.SPACE, FILLER, _Mark.SPACE), is_plain=False)]
        if least:
            return [_Way((way.pieces * least)[:_MOST_PIECES], way.is_plain) for way in ways]
        if members == " ":
            return [_Way((_Mark.SPACE,)), _Way(is_plain=False)]
        is_spelt_out = repeat[1] == "?" and len(members or "") <= 1
        return [_Way(), *(_Way(w.pieces, is_spelt_out and _has_a_word(w)) for w in ways)]

    def _one_character(self) -> str | None:
        """The characters that may stand here, if the pattern now asks for one of several."""
        if found := self._take(_SET):
            members = "".join(map(_members, _IN_A_SET.finditer(found[2])))
            return "".join(c for c in _PRINTABLE if c not in members) if found[1] else members
        for name, members in _CLASSES.items():
            if self._skip(f"\\{name}"):
                return members
        if self._pattern.startswith(".", self._position):
            self._position += 1
            # A lone dot is mostly one that its writer forgot to escape.
            return _PRINTABLE if _REPEAT.match(self._pattern, self._position) else "."
        return None

    def _other_atom(self) -> list[_Way]:
        if self._take(_FLAGS):
            return [_Way()]
        if found := self._take(_REFERENCE):
            return [_Way((_Reference(found[1] or found[2] or found[3]),))]
        if found := self._take(_GROUP):
            return self._group(found)
        if found := self._take(_ESCAPE):
            return [_Way(_escaped(found))]
        character = self._pattern[self._position]
        self._position += 1
        return [_Way(() if character in "^$" else (character,))]

    def _group(self, opening: re.Match[str]) -> list[_Way]:
        captures = not (opening["look"] or opening["plain"])
        if captures:
            self._groups += 1
        names = (str(self._groups), opening["name"] or "")
        self._depth += 1
        ways = self.alternatives()
        self._depth -= 1
        self._skip(")")
        if opening["look"] in ("!", "<!") or (opening["look"] and not _has_a_word(ways[0])):
            return [_Way()]
        if opening["look"] == "=":
            return [_Way((_Ahead(way.pieces),), way.is_plain) for way in ways]
        return [_Way((_Captured(names, w.pieces),), w.is_plain) for w in ways] if captures else ways

    def _take(self, token: re.Pattern[str]) -> re.Match[str] | None:
        if found := token.match(self._pattern, self._position):
            self._position = found.end()
        return found

    def _skip(self, text: str) -> bool:
        is_here = self._pattern.startswith(text, self._position)
        self._position += len(text) if is_here else 0
        return is_here


def _members(found: re.Match[str]) -> str:
    named, first, last, escaped, plain = found.groups()
    if named:
        return _POSIX_CLASSES.get(named, _PRINTABLE)
    if first:
        return "".join(each for each in _PRINTABLE if first <= each <= last) or first
    return _CLASSES.get(escaped) or _CONTROLS.get(escaped) or escaped or plain


def _ways_of(members: str) -> list[_Way]:
    """The ways through a set of characters.

    A few letters are alternatives, as in `-[rR]`. Of many, one stands for all.
    """
    if len(members) > 4:
        members = next((each for each in _PRINTABLE if each in members), members[0])
    ordered = sorted(dict.fromkeys(members), key=lambda each: each != " ") or [""]
    return [_Way((each,), n == 0 or each.isalnum()) for n, each in enumerate(ordered)]


def _escaped(found: re.Match[str]) -> tuple[_Piece, ...]:
    if found[1]:
        return (chr(int(found[1], 16)),)
    if found[2] == "b":
        return (_Mark.BOUNDARY,)
    return () if found[2] in "ABZz" else (_CONTROLS.get(found[2], found[2]),)


def _joined(ways: Sequence[_Way]) -> _Way:
    pieces = tuple(piece for way in ways for piece in way.pieces)
    return _Way(pieces[:_MOST_PIECES], all(way.is_plain for way in ways))


def _spelt(way: _Way) -> str:
    return "".join(each for each in _flat(way.pieces, {}, []) if isinstance(each, str))


def _has_a_word(way: _Way) -> bool:
    """Whether it holds letters that the pattern's writer chose."""
    return any(each.isalnum() for each in _spelt(way).replace(FILLER, ""))


def _flat(
    pieces: Iterable[_Piece], captured: dict[str, list[str | _Mark]], later: list[str | _Mark]
) -> list[str | _Mark]:
    flat: list[str | _Mark] = []
    for piece in pieces:
        if len(flat) + len(later) > _MOST_PIECES:
            break
        if isinstance(piece, _Captured):
            inner = _flat(piece.pieces, captured, later)
            captured |= dict.fromkeys(piece.names, inner)
            flat += inner
        elif isinstance(piece, _Reference):
            flat += captured.get(piece.name, [])
        elif isinstance(piece, _Ahead):
            later += [_Mark.GAP, *_flat(piece.pieces, captured, [])]
        else:
            flat.append(piece)
    return flat


def _rendered(pieces: Sequence[_Piece], is_a_name: bool) -> str:
    later: list[str | _Mark] = []
    text, marks = "", set[_Mark]()
    needs_a_character = False  # An empty piece stands for the least of `.+`.
    for piece in [*_flat(pieces, {}, later), *later]:
        if isinstance(piece, _Mark):
            marks.add(piece)
        elif not piece:
            needs_a_character = True
        else:
            between = _between(text[-1:], piece, marks, is_a_name)
            if needs_a_character and not between:
                between = f"{FILLER} " if text.endswith(" ") and piece != " " else FILLER
            text += between + piece
            marks, needs_a_character = set(), False
    if needs_a_character or text.endswith(" ") or (_Mark.GAP in marks and is_a_name):
        text += FILLER if text else ""
    return re.sub(" +", " ", text).lstrip(" ")


def _between(before: str, after: str, marks: set[_Mark], is_a_name: bool) -> str:
    is_in_a_word = (before in " /=_.-:@($" or after in " )") and before + after != "/-"
    if _Mark.GAP in marks and before:
        if is_a_name or before == after == " ":
            return FILLER
        if before == "=" and after.isalpha():
            return f"{FILLER} "
    if marks & {_Mark.GAP, _Mark.SPACE} and not is_in_a_word and after != "=":
        return " "
    if _Mark.BOUNDARY in marks and (before != "" and before in _WORD) == (after in _WORD):
        return " " if after in _WORD else FILLER
    return ""
