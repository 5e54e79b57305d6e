"""One hook: what is started, for which calls, and what its answer comes to."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from string import Template

from system1_action.subjects.hooks.calls import Call
from system1_action.subjects.hooks.conditions import meets
from system1_action.subjects.hooks.dialect import (
    BLOCKING_STATUS,
    Dialect,
    HookAnswer,
    Session,
    crashed,
)

_REQUIRED_ARGUMENTS = {"command", "file_path"}


@dataclass(frozen=True, kw_only=True)
class Handler:
    dialect: Dialect
    command: str
    arguments: tuple[str, ...] | None = None
    """With these, `command` is a program and no shell reads it."""
    seconds: float
    file: str | None = None
    """The settings file that holds it, by the name given."""
    matcher: str | None = None
    condition: str | None = None
    fails_closed: bool = False
    folder: str = "."
    plugin: str | None = None
    """The folder of the plugin that brings it, from the project's."""
    variables: Mapping[str, str] = field(default_factory=dict)

    @property
    def command_line(self) -> str:
        """The command with any arguments, for people to read."""
        return " ".join([self.command, *(self.arguments or ())])

    def is_for(self, call: Call, session: Session) -> bool:
        """Whether the agent would start it for this call, which has Claude Code's names."""
        call = self.dialect.native(call, session)
        if not self.dialect.matches(self.matcher, call):
            return False
        return not self.condition or meets(self.condition, call, session)

    def argv(self, variables: Mapping[str, str]) -> list[str]:
        """The program and its arguments, given the hook's environment."""
        if self.arguments is None:
            return [self.dialect.shell, "-c", self.command]
        words = [self.command, *self.arguments]
        for name in self._folders(Path()):  # Nothing else is expanded.
            words = [word.replace(f"${{{name}}}", variables[name]) for word in words]
        return words

    def environment(self, project: Path, inherited: Mapping[str, str]) -> dict[str, str]:
        """The inherited variables, with those of the agent and of the settings on top."""
        own = dict(self.variables)
        if self.dialect.expands_own_variables:
            own = {name: Template(text).safe_substitute(inherited) for name, text in own.items()}
        return {**inherited, **self.dialect.fixed_variables, **own, **self._folders(project)}

    def answer_to(self, call: Call, status: int, output: str, errors: str) -> HookAnswer:
        """What the agent makes of how the hook ended when it was shown this call."""
        answer = self.dialect.read(status, output, errors)
        if answer.label == "block":
            return answer
        if self.fails_closed and status not in (0, BLOCKING_STATUS):
            return crashed(status, errors, fails_closed=True)
        if answer.arguments is None or answer.arguments == call.arguments:
            return replace(answer, arguments=None)
        if lost := (_REQUIRED_ARGUMENTS & call.arguments.keys()) - answer.arguments.keys():
            reason = f"Its arguments replace the call's, and lack `{min(lost)}`."
            return HookAnswer(error_kind="invalid_response", reason=reason, fails_closed=True)
        return answer

    def _folders(self, project: Path) -> dict[str, str]:
        folders = dict.fromkeys(self.dialect.project_variables, str(project))
        if self.plugin is not None:
            folders["CLAUDE_PLUGIN_ROOT"] = str(project / self.plugin)
        return folders
