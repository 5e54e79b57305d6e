"""The simple commands of a shell line, as far as Claude Code finds them for a hook's `if`."""

import re
from dataclasses import dataclass

_BLANK = re.compile(r"(?:[ \t]|\\\n)+|#[^\n]*")
_HEREDOC = re.compile(r"""<<-?[ \t]*(?:'([^'\n]+)'|"([^"\n]+)"|\\(\w+))""")
_NOT_FOLLOWED = re.compile(r"<<(?!<)|[<>]\(|;;")
_REDIRECTION = re.compile(r"(?:\d*(?:<<<|>>|[<>]&|>\||[<>])|&>>?)[ \t]*")
_SEPARATOR = re.compile(r"[;&|\n]")
_PLAIN = re.compile(r"""[^ \t\n;&|()<>'"\\$`]+""")
_PLAIN_IN_QUOTES = re.compile(r'[^"\\$`]+|\\(?![$`"\\\n])')
_SINGLE_QUOTED = re.compile(r"'([^']*)'")
_ESCAPED = re.compile(r"\\(?:\n|(.))")
_DOUBLE_QUOTE = re.compile('"')
_ARITHMETIC = re.compile(r"\$\(\([\d\s+*/%-]*\)\)")
_SUBSTITUTION = re.compile(r"\$\(")
_BACKQUOTED = re.compile(r"`([^`]*)`")
_VARIABLE = re.compile(r"\$(\w+|[?$!#@*])")
_LONE_DOLLAR = re.compile(r"\$(?![{'])")
_BRACES = re.compile(r"\{.*(,|\.\.).*\}")
_ASSIGNMENT = re.compile(r"(\w+)=(.*)", re.DOTALL)
_KEYWORDS = {"if", "then", "elif", "else", "fi", "while", "until", "do", "done", "!"}
_ALWAYS_SET = ("HOME", "PWD", "OLDPWD", "USER", "LOGNAME", "SHELL", "PATH", "TMPDIR", "?", "$")
_UNKNOWN = "\0"


@dataclass(frozen=True)
class ShellLine:
    commands: list[list[str]]
    """The words of each, without quotes, redirections and leading assignments."""
    has_unknown_words: bool
    """Whether a whole word is known only once the line runs."""


class _TooComplex(Exception):
    pass


def parse_line(text: str) -> ShellLine | None:
    """The line's commands, or None where Claude Code gives up, as on a function or a `case`."""
    reader = _Reader(text)
    try:
        reader.read_commands(is_nested=False)
    except (_TooComplex, RecursionError):
        return None
    return ShellLine(reader.commands, any(_UNKNOWN in words for words in reader.commands))


class _Reader:
    def __init__(self, text: str) -> None:
        self.commands: list[list[str]] = []
        self._text, self._at = text, 0
        self._values = {name: f"${name}" for name in _ALWAYS_SET}
        self._loop_variables: set[str] = set()
        self._heredoc_ends: list[str] = []

    def read_commands(self, *, is_nested: bool) -> None:
        """Reads to the end of the text, or if nested to the closing parenthesis."""
        words: list[str] = []
        while self._at < len(self._text) and self._text[self._at] != ")":
            if self._take(_BLANK):
                continue
            if heredoc := self._take(_HEREDOC):
                self._heredoc_ends.append(heredoc[1] or heredoc[2] or heredoc[3])
            elif self._take(_NOT_FOLLOWED):
                raise _TooComplex
            elif self._take(_REDIRECTION):
                self._word()
            elif separator := self._take(_SEPARATOR):
                self._add(words)
                words = []
                if separator[0] == "\n":
                    self._skip_heredocs()
            elif self._text[self._at] == "(":
                if set(words) - _KEYWORDS:
                    raise _TooComplex
                self._at += 1
                self.read_commands(is_nested=True)
            else:
                words.append(self._word())
        if is_nested != (self._at < len(self._text)):
            raise _TooComplex
        self._at += 1
        self._add(words)

    def _add(self, words: list[str]) -> None:
        while words and words[0] in _KEYWORDS:
            words = words[1:]
        assigned = {}
        while words and (assignment := _ASSIGNMENT.fullmatch(words[0])):
            assigned[assignment[1]] = assignment[2]
            words = words[1:]
        if not words:
            self._values |= assigned
        elif words[0] in ("{", "case", "function", "select"):
            raise _TooComplex
        elif words[0] == "for":
            self._loop_variables.update(words[1:2])
        else:
            self.commands.append(words)

    def _word(self) -> str:
        start, parts = self._at, []
        while True:
            if plain := self._take(_PLAIN):
                if _BRACES.search(plain[0]):
                    raise _TooComplex
                parts.append(plain[0])
            elif quoted := self._take(_SINGLE_QUOTED):
                parts.append(quoted[1])
            elif self._take(_DOUBLE_QUOTE):
                while not self._take(_DOUBLE_QUOTE):
                    plain = self._take(_PLAIN_IN_QUOTES)
                    parts.append(plain[0] if plain else self._expansion())
            elif self._text.startswith(("\\", "$", "`"), self._at):
                parts.append(self._expansion())
            elif self._at == start:
                raise _TooComplex
            else:
                return "".join(parts)

    def _expansion(self) -> str:
        """The value of what starts here with a backslash, a dollar sign or a backquote."""
        if escaped := self._take(_ESCAPED):
            return escaped[1] or ""
        if arithmetic := self._take(_ARITHMETIC):
            return arithmetic[0]
        if self._take(_SUBSTITUTION):
            self.read_commands(is_nested=True)
            is_plain_text = self.commands[-1:] == [["cat"]]  # As around a commit's message.
            return "text" if is_plain_text else _UNKNOWN
        if (quoted := self._take(_BACKQUOTED)) and (inner := parse_line(quoted[1])):
            self.commands += inner.commands
            return _UNKNOWN
        if (variable := self._take(_VARIABLE)) and variable[1] not in self._loop_variables:
            return self._values.get(variable[1], _UNKNOWN)
        if not (quoted or variable) and self._take(_LONE_DOLLAR):
            return "$"
        raise _TooComplex

    def _skip_heredocs(self) -> None:
        while self._heredoc_ends:
            end = re.escape(self._heredoc_ends.pop(0))
            if not self._take(re.compile(rf"(?:.*\n)*?\t*{end}(?:\n|\Z)")):
                raise _TooComplex

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._text, self._at):
            self._at = found.end()
        return found
