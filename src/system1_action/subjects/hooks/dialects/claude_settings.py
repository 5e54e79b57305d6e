"""The faults for which Claude Code loads nothing from a settings file: no hook and no rule.

The keys and types are those that the tested release complained of. It has more keys than these.
"""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError, create_model

from system1_action.core.errors import describe_problems
from system1_action.subjects.hooks.dialect import ABSENT, Strict

_TYPE_IN_A_PLACE = re.compile(r"(\.hooks\[\d+\])\.\w+(?=\.)")  # Pydantic puts it there.
_KEYS_OF_TYPE: dict[Any, str] = {
    str: """$schema advisorModel agent apiKeyHelper autoMemoryDirectory awsAuthRefresh
        awsCredentialExport gcpAuthRefresh language minimumVersion model otelHeadersHelper
        outputStyle plansDirectory prUrlTemplate""",
    bool: """alwaysThinkingEnabled autoCompactEnabled autoMemoryEnabled disableAllHooks fastMode
        includeCoAuthoredBy includeGitInstructions prefersReducedMotion promptSuggestionEnabled
        respectGitignore showClearContextOnPlanAccept showThinkingSummaries showTurnDuration
        spinnerTipsEnabled syntaxHighlightingDisabled terminalProgressBarEnabled verbose
        voiceEnabled""",
    list: """allowedHttpHookUrls availableModels claudeMdExcludes companyAnnouncements
        disabledMcpjsonServers enabledMcpjsonServers fallbackModel httpHookAllowedEnvVars""",
    dict: """autoMode enabledPlugins env fileSuggestion modelOverrides pluginConfigs skillOverrides
        spinnerVerbs worktree""",
    float: "feedbackSurveyRate",
}


class _Hook(Strict):
    timeout: float = Field(1, gt=0)
    condition: str = Field("", alias="if")
    status_message: str = ""
    once: bool = False


class _CommandHook(_Hook):
    type: Literal["command"]
    command: str
    args: list[str] = ABSENT
    shell: Literal["bash", "powershell"] = "bash"
    is_async: bool = Field(False, alias="async")
    async_rewake: bool = False
    on_failure: Literal["continue", "block"] = "continue"


class _ModelHook(_Hook):
    type: Literal["prompt", "agent"]
    prompt: str


class _HttpHook(_Hook):
    type: Literal["http"]
    url: str = Field(pattern=r"^[a-zA-Z][\w+.-]*:")


class _McpHook(_Hook):
    type: Literal["mcp_tool"]
    server: str
    tool: str


class _Group(Strict):
    matcher: str = ""
    hooks: list[
        Annotated[_CommandHook | _ModelHook | _HttpHook | _McpHook, Field(discriminator="type")]
    ]


class _Events(Strict):
    """The two events that are checked. A fault under any other costs only that hook."""

    before_use: list[_Group] = Field(ABSENT, alias="PreToolUse")
    at_prompt: list[_Group] = Field(ABSENT, alias="PermissionRequest")


class _Permissions(Strict):
    allow: list[Any] = ABSENT
    ask: list[Any] = ABSENT
    deny: list[Any] = ABSENT
    additional_directories: list[str] = ABSENT
    default_mode: Literal[
        "acceptEdits", "auto", "bypassPermissions", "default", "dontAsk", "manual", "plan"
    ] = "default"
    disable_bypass_permissions_mode: Literal["disable"] = "disable"


class _Sandbox(Strict):
    enabled: bool = False
    auto_allow_bash_if_sandboxed: bool = False
    allow_unsandboxed_commands: bool = False
    excluded_commands: list[Any] = ABSENT
    network: dict[str, Any] = ABSENT
    filesystem: dict[str, Any] = ABSENT


class _StatusLine(Strict):
    type: Literal["command"]
    command: str
    padding: float = 0


class _Attribution(Strict):
    commit: str = ""
    pr: str = ""


class _Structured(Strict):
    hooks: _Events = ABSENT
    permissions: _Permissions = ABSENT
    sandbox: _Sandbox = ABSENT
    status_line: _StatusLine = ABSENT
    attribution: _Attribution | bool = False
    cleanup_period_days: float = Field(1, gt=0, multiple_of=1)
    default_shell: Literal["bash", "powershell"] = "bash"
    auto_updates_channel: Literal["latest", "stable", "rc"] = "latest"
    tui: Literal["default", "fullscreen"] = "default"


_PLAIN_FIELDS: dict[str, Any] = {
    key: (kind, Field(ABSENT, alias=key))
    for kind, keys in _KEYS_OF_TYPE.items()
    for key in keys.split()
}
_Settings = create_model("_Settings", __base__=_Structured, **_PLAIN_FIELDS)


def fault_in(content: Mapping[str, Any]) -> str | None:
    """The first fault in a file's content, with its place, or None if Claude Code would load it."""
    for event in ("PreToolUse", "PermissionRequest"):
        if content.get(event):
            return f"{event}: belongs under `hooks`"
    checked = dict(content)
    if not isinstance(checked.get("hooks"), dict):
        checked.pop("hooks", None)
    try:
        _Settings.model_validate(checked)
    except ValidationError as error:
        return _TYPE_IN_A_PLACE.sub(r"\1", describe_problems(error)[0])
    return None
