"""The simple commands of a shell line, as far as Claude Code finds them for a hook's `if`."""

import re
from dataclasses import dataclass
from itertools import dropwhile

_BLANK = re.compile(r"(?:[ \t]|\\\n)+")
_COMMENT = re.compile(r"#[^\n]*")
_QUOTED_HEREDOC = re.compile(
    r"""<<-?[ \t]*(['"])(?P<end>[^'"\n]+)\1[ \t]*\n(?:.*\n)*?\t*(?P=end)(?=\n|\Z)"""
)
_NOT_FOLLOWED = re.compile(r"<<(?!<)|[<>]\(|;;")
_REDIRECTION = re.compile(r"(?:\d*(?:<<<|>>|[<>]&|>\||[<>])|&>>?)[ \t]*")
_SEPARATOR = re.compile(r"[;&|\n]")
_PLAIN = re.compile(r"""[^ \t\n;&|()<>'"\\$`]+""")
_PLAIN_IN_QUOTES = re.compile(r'[^"\\$`]+|\\(?![$`"\\\n])')
_SINGLE_QUOTED = re.compile(r"'([^']*)'")
_ESCAPED = re.compile(r"\\(?:\n|(\S))")
_DOUBLE_QUOTE = re.compile('"')
_ARITHMETIC = re.compile(r"\$\(\([\d\s+*/%-]*\)\)")
_SUBSTITUTION = re.compile(r"\$\(")
_BACKQUOTED = re.compile(r"`([^`]*)`")
_VARIABLE = re.compile(r"\$(\w+|[?$!#@*])")
_LONE_DOLLAR = re.compile(r"\$(?![{'])")
_BRACES = re.compile(r"\{[^{}]*(,|\.\.)[^{}]*\}")
_ASSIGNMENT = re.compile(r"(\w+)=(.*)", re.DOTALL)
_KEYWORDS = {"if", "then", "elif", "else", "fi", "while", "until", "do", "done", "!"}
# They stand in a word for what is known only once the line runs.
_OUTPUT, _VALUE = "\0", "\1"


@dataclass(frozen=True)
class ShellLine:
    commands: list[list[str]]
    """The words of each, without quotes, redirections and leading assignments."""
    has_unknown_words: bool


class _TooComplex(Exception):
    pass


def parse_line(text: str) -> ShellLine | None:
    """The line's commands, or None where Claude Code gives up, as on a function or a `case`."""
    reader = _Reader(text)
    try:
        outer = reader.read_commands(is_nested=False)
    except (_TooComplex, RecursionError):
        return None
    has_unknown_words = any({_OUTPUT, _VALUE} & {*words} for words in reader.commands)
    if has_unknown_words and (len(outer) > 1 or reader.has_redirection):
        return None
    return ShellLine(reader.commands, has_unknown_words)


class _Reader:
    def __init__(self, text: str) -> None:
        self.commands: list[list[str]] = []
        self.has_redirection = False
        self._text, self._at = text, 0
        self._values = {"HOME": "~"}

    def read_commands(self, *, is_nested: bool) -> list[list[str]]:
        """The words up to the end of the text, or if nested to the closing parenthesis."""
        found: list[list[str]] = [[]]
        while self._at < len(self._text) and self._text[self._at] != ")":
            if self._take(_BLANK) or self._take(_COMMENT) or self._take(_QUOTED_HEREDOC):
                continue
            if self._take(_NOT_FOLLOWED):
                raise _TooComplex
            if self._take(_REDIRECTION):
                self._read_target()
            elif self._take(_SEPARATOR):
                self._add(found[-1])
                found.append([])
            elif self._text[self._at] == "(":
                if set(found[-1]) - _KEYWORDS:
                    raise _TooComplex
                self._at += 1
                found += [*self.read_commands(is_nested=True), []]
            else:
                found[-1].append(self._word())
        if is_nested != (self._at < len(self._text)):
            raise _TooComplex
        self._at += 1
        self._add(found[-1])
        return [words for words in found if words]

    def _read_target(self) -> None:
        self.has_redirection = True
        target = self._word()
        self._take(_BLANK)
        if {_OUTPUT, _VALUE} & {*target} or self._take(_COMMENT):
            raise _TooComplex

    def _add(self, words: list[str]) -> None:
        words = [*dropwhile(_KEYWORDS.__contains__, words)]
        command = [*dropwhile(_ASSIGNMENT.fullmatch, words)]
        if not command or command[0] == "export":
            for assignment in filter(None, map(_ASSIGNMENT.fullmatch, words)):
                self._values[assignment[1]] = _VALUE if _OUTPUT in assignment[2] else assignment[2]
        if command and command[0] in ("{", "case", "function", "select", _OUTPUT, _VALUE):
            raise _TooComplex
        if command and command[0] != "for":
            self.commands.append(command)

    def _word(self) -> str:
        start, word = self._at, ""
        while True:
            if plain := self._take(_PLAIN):
                if _BRACES.search(plain[0]):
                    raise _TooComplex
                word += plain[0]
            elif quoted := self._take(_SINGLE_QUOTED):
                word += quoted[1]
            elif self._take(_DOUBLE_QUOTE):
                word += self._rest_of_double_quotes()
            elif self._text.startswith(("\\", "$", "`"), self._at):
                word += self._expansion()
            elif self._at == start or (_VALUE in word and word != _VALUE):
                raise _TooComplex
            else:
                return word

    def _rest_of_double_quotes(self) -> str:
        text = ""
        while not self._take(_DOUBLE_QUOTE):
            plain = self._take(_PLAIN_IN_QUOTES)
            text += plain[0] if plain else self._expansion()
        if _VALUE in text:
            raise _TooComplex
        return text

    def _expansion(self) -> str:
        """The value of what starts here with a backslash, a dollar sign or a backquote."""
        if escaped := self._take(_ESCAPED):
            return escaped[1] or ""
        if arithmetic := self._take(_ARITHMETIC):
            return arithmetic[0]
        if self._take(_SUBSTITUTION):
            is_plain_text = self.read_commands(is_nested=True) == [["cat"]]  # Of a heredoc.
            return "text" if is_plain_text else _OUTPUT
        if variable := self._take(_VARIABLE):
            return self._values.get(variable[1], _VALUE)
        if self._take(_LONE_DOLLAR):
            return "$"
        if (quoted := self._take(_BACKQUOTED)) and (inner := parse_line(quoted[1])):
            self.commands += inner.commands
            return _OUTPUT
        raise _TooComplex

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._text, self._at):
            self._at = found.end()
        return found
