"""One hook: what is started, and for which calls."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from system1_action.subjects.hooks.calls import Call
from system1_action.subjects.hooks.dialect import Dialect

CONDITION = re.compile(r"(?P<tool>[^()]+)(?:\((?P<pattern>.*)\))?", re.DOTALL)
_BETWEEN_COMMANDS = re.compile(r"[;&|\n()`]+")
_LEADING_ASSIGNMENTS = re.compile(r"^(\w+=\S*\s+)+")


@dataclass(frozen=True, kw_only=True)
class Handler:
    dialect: Dialect
    command: str
    arguments: tuple[str, ...] | None = None
    """With these, `command` is a program and no shell reads it."""
    seconds: float
    matcher: str = ""
    condition: str | None = None
    fails_closed: bool = False
    folder: str = "."
    variables: Mapping[str, str] = field(default_factory=dict)

    def is_for(self, call: Call) -> bool:
        return self.dialect.matches(self.matcher, call) and self._meets_condition(call)

    def _meets_condition(self, call: Call) -> bool:
        """A permission rule, such as `Bash(git *)` or `Edit(*.ts)`."""
        if not (rule := CONDITION.fullmatch(self.condition or "")):
            return True
        tool = "Edit" if (rule["tool"], call.tool) == ("Edit", "Write") else call.tool
        if not fnmatchcase(tool, rule["tool"]):
            return False
        pattern = re.sub(r":\*$", " *", rule["pattern"] or "*")
        if "command" in call.arguments:
            whole = str(call.arguments["command"])
            parts = (whole, *_BETWEEN_COMMANDS.split(whole))
            commands = (_LEADING_ASSIGNMENTS.sub("", part.strip()) for part in parts)
            only_stars = re.sub(r"[?\[]", r"[\g<0>]", pattern)  # The rest is plain in a command.
            return any(fnmatchcase(c, only_stars) or f"{c} *" == pattern for c in commands)
        if "file_path" in call.arguments:
            ending = pattern.removeprefix("./").lstrip("/").replace("**/", "*")
            return fnmatchcase(f"/{call.arguments['file_path']}", f"*/{ending}")
        return True
