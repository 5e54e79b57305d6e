"""The strings, globs and regular expressions of a shell script, with variables filled in."""

import re
from collections.abc import Iterator

from system1_action.coverage.sources.javascript import javascript_strings
from system1_action.coverage.sources.parts import MOST_VALUES, FoundString, combined
from system1_action.coverage.sources.python import python_strings

_SUBSTITUTION = r"\$\((?:[^()]|\([^()]{0,2000}+\)){0,2000}+\)"
_QUOTED = rf"""'[^']*+'|"(?:{_SUBSTITUTION}|[^"\\]|\\.)*+\""""
_TOKEN = re.compile(
    r"(?<!\S)#[^\n]*|\\\n"
    r"""|(?<!<)<<-?\s*["']?(?P<end>\w++)["']?(?P<rest>[^\n]*+)\n?"""
    r"(?P<body>.*?)(?:^[ \t]*+(?P=end)$|\Z)"
    rf"""|=~[ \t]+(?P<regex>(?:{_QUOTED}|\\.|\([^()\n]*\)|[^\s"'\\])++)"""
    r"|(?P<assigned>\b\w+)\+?=(?P<opens>\()?|\bfor (?P<looping>\w+) in\b"
    rf"""|(?P<word>(?:{_QUOTED}|\\.|[^\s"'\\;&|()<>])++)|[;)\n]""",
    re.DOTALL | re.MULTILINE,
)
_PART = re.compile(rf"""\$?{_QUOTED}|\\.|[^"'\\]+?(?=\$'|["'\\]|\Z)""", re.DOTALL)
_EXPANSION = re.compile(rf"(?<!\\)({_SUBSTITUTION}|\$\{{[^{{}}]*\}}|\$[A-Za-z_]\w*|\$[\d@])")
_BEFORE_A_BARE_PATTERN = re.compile(r"(?:grep(?: +-\w+)*|[=!]?=) +\Z")
_BASIC_GREP = re.compile(r"(?<!\w)grep(?: +-[^\sEPF]+)* +\Z")
_INTERPRETER = re.compile(r"\b(python|node)[\d.]*\b[^|;&\n]*\Z")
_ONLY_A_VARIABLE = re.compile(r'"?\$\{?\w+(\[[@*]\])?\}?"?')
_MOST_DEPTH = 3


def shell_strings(source: str) -> Iterator[FoundString]:
    return _Script().strings(source, 0)


class _Script:
    def __init__(self) -> None:
        self._variables = {"HOME": ["~"]}

    def strings(self, source: str, depth: int) -> Iterator[FoundString]:
        assigned: list[str] | None = None
        ends = ""  # What ends the list that is being assigned. Without one, it is a single word.
        for token in _TOKEN.finditer(source):
            start = token.start()
            before = source[max(0, start - 80) : start]
            if name := token["assigned"] or token["looping"]:
                assigned = self._variables[name] = []
                ends = ")" if token["opens"] else ";\n" if token["looping"] else ""
            elif token["end"]:
                yield from self._inner(token["rest"], "", token.start("rest"), depth)
                yield from self._inner(token["body"], before, token.start("body"), depth)
            elif source.startswith("$(", token.end() - 1):
                assigned = assigned if ends else None
            elif word := token["regex"] or token["word"]:
                texts = self._values(word, is_regex=bool(token["regex"]))
                if _BASIC_GREP.search(before):
                    texts = [*map(_as_extended, texts)]
                is_label = re.match(r" ?\|(?!\|)|\)", source[token.end() : token.end() + 3])
                is_compared = _BEFORE_A_BARE_PATTERN.search(before) and not word.startswith("-")
                is_listed = assigned is not None or token["regex"] or is_label or is_compared
                if _is_code(word, before):
                    yield from self._inner(word[1:-1], before, start + 1, depth)
                elif _ONLY_A_VARIABLE.fullmatch(word):
                    pass  # Its values were found where it got them.
                elif is_listed or re.search(r"""["'*]""", word):
                    yield from ((text, start) for text in texts)
                if assigned is not None:
                    assigned += texts[: MOST_VALUES - len(assigned)]
                assigned = assigned if ends else None
            elif token[0] in (ends or ";)\n"):
                assigned, ends = None, ""

    def _inner(self, code: str, before: str, offset: int, depth: int) -> Iterator[FoundString]:
        """The strings of a script inside the script."""
        if depth == _MOST_DEPTH:
            return
        if not (interpreter := _INTERPRETER.search(before)):
            found = self.strings(code, depth + 1)
        elif interpreter[1] == "node":
            found = javascript_strings(code.replace('\\"', '"'))
        else:
            found = python_strings(code.replace('\\"', '"'))
        yield from ((text, offset + start) for text, start in found)

    def _values(self, word: str, *, is_regex: bool) -> list[str]:
        parts: list[list[str]] = []
        for part in _PART.findall(word):
            if part.startswith(("'", "$'")):
                parts.append([part.removeprefix("$")[1:-1]])
            elif part.startswith("\\"):
                parts.append([part if is_regex else part[1:]])
            else:
                pieces = _EXPANSION.split(part[1:-1] if part.startswith('"') else part)
                parts += [
                    self._expanded(piece) if n % 2 else [re.sub(r'\\(["\\$`])', r"\1", piece)]
                    for n, piece in enumerate(pieces)
                ]
        return combined(parts)

    def _expanded(self, expansion: str) -> list[str]:
        if not (found := re.match(r"\$\{?(\w+)(?::?-([^}$]*))?", expansion)):
            return []
        name, default = found.groups()
        return self._variables.get(name) or ([default] if default else [])


def _is_code(word: str, before: str) -> bool:
    if word.startswith('"$(') or re.search(r"\bjq(?: +-\w+)* +\Z|sh +-l?c +\Z", before):
        return True
    return bool(_INTERPRETER.search(before) and re.search(r" -[ce] +\Z", before))


def _as_extended(pattern: str) -> str:
    """A pattern of grep's basic dialect, where `\\|` is an alternative, in the extended one."""
    return re.sub(
        r"\\([|(){}+?])|(\\.)|([|(){}+?])",
        lambda found: found[1] or found[2] or f"\\{found[3]}",
        pattern,
    )
