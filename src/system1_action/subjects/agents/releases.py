"""Getting the program of an agent's release: from npm into the cache, or a copy that is named."""

import logging
import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from system1_action.core.agents import AGENT_TITLES, TESTED_VERSIONS, for_agent
from system1_action.core.errors import Refusal
from system1_action.core.locks import locked
from system1_action.settings.declared import Settings
from system1_action.subjects.contract import SubjectHost

INSTALL_SECONDS = 900
_START_SECONDS = 60
_NAME_A_COPY = "name an installed copy with `agent-path`"
_log = logging.getLogger(__name__)  # With no handler set, a warning goes to standard error.


@dataclass(frozen=True)
class _Package:
    name: str
    program: str
    """A pattern under node_modules. It is the native program, which needs no Node.js."""
    megabytes: int


_PACKAGES = {
    "claude": _Package("@anthropic-ai/claude-code", "@anthropic-ai/claude-code-*/claude", 330),
    "codex": _Package("@openai/codex", "@openai/codex-*/vendor/*/*/codex", 420),
}


@dataclass(frozen=True, kw_only=True)
class Release:
    agent: str
    version: str
    program: Path
    search_path: str = os.defpath
    """The PATH to start it with."""

    @property
    def title(self) -> str:
        return f"{AGENT_TITLES[self.agent]} {self.version}"


def release_for(agent: str, settings: Settings, host: SubjectHost) -> Release:
    """The copy that `agent_path` names, or else the pinned release. Never one from PATH."""
    host.before_agent()
    if path := for_agent(settings.agent_path, agent):
        return _named_copy(agent, Path(path).expanduser().absolute(), host.environment)
    version = for_agent(settings.agent_version, agent) or TESTED_VERSIONS[agent]
    folder = cache_folder(host.environment) / "agents" / f"{agent}-{version}"
    try:
        if (program := _program_in(folder, agent)) is None:
            folder.parent.mkdir(parents=True, exist_ok=True)
            with locked(folder.with_name(f".{folder.name}.lock"), wait_seconds=INSTALL_SECONDS):
                # The run that held the lock may have installed it.
                program = _program_in(folder, agent) or _install(agent, version, folder, host)
    except OSError as error:
        raise Refusal(
            f"{folder}: {AGENT_TITLES[agent]} {version} cannot be installed there "
            f"({error.strerror}). Set SYSTEM1_CACHE to another folder, or {_NAME_A_COPY}."
        ) from None
    return Release(agent=agent, version=version, program=program)


def newest_version(agent: str, host: SubjectHost) -> str:
    """The release that npm would install today."""
    name = _PACKAGES[agent].name
    npm = shutil.which("npm", path=host.environment.get("PATH", os.defpath))
    try:
        with TemporaryDirectory(prefix="system1-agent-") as folder:  # Away from any `.npmrc`.
            printed = subprocess.check_output(
                [npm or "npm", "view", name, "version"],
                cwd=folder,
                env=host.environment,
                stdin=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                timeout=_START_SECONDS,
            )
    except (OSError, subprocess.SubprocessError):
        printed = b""
    if version := re.fullmatch(rb"\s*(\d{1,6}\.\d{1,6}\.\d{1,6})\s*", printed):
        return version[1].decode()
    raise Refusal(
        f"npm did not name the newest release of {AGENT_TITLES[agent]}. Check that Node.js is "
        f"installed, and that `npm view {name} version` works here."
    )


def cache_folder(environment: Mapping[str, str]) -> Path:
    if own := environment.get("SYSTEM1_CACHE"):
        return Path(own).absolute()
    shared = environment.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(shared, "system1-action").absolute()


def _program_in(folder: Path, agent: str) -> Path | None:
    return min((folder / "node_modules").glob(_PACKAGES[agent].program), default=None)


def _install(agent: str, version: str, folder: Path, host: SubjectHost) -> Path:
    """Installs beside `folder` and then renames, so that a folder of that name is always whole."""
    package, title = _PACKAGES[agent], f"{AGENT_TITLES[agent]} {version}"
    npm = shutil.which("npm", path=host.environment.get("PATH", os.defpath))
    if npm is None:
        raise Refusal(
            f"{title} judges these settings, and npm is needed to install it. "
            f"Install Node.js, or {_NAME_A_COPY}."
        )
    _log.warning("Installing %s from npm (about %d MB) into %s", title, package.megabytes, folder)
    draft = folder.with_name(f".{folder.name}.draft")
    shutil.rmtree(draft, ignore_errors=True)
    try:
        draft.mkdir()
        options = ["--ignore-scripts", "--include=optional", "--no-audit", "--no-fund"]
        command = [npm, "install", "--prefix", str(draft), *options, f"{package.name}@{version}"]
        if failure := _failure_of(command, draft, host.environment):
            raise Refusal(
                f"{title} could not be installed ({failure}). Check `agent_version` and that "
                f"`npm view {package.name}@{version}` works here, or {_NAME_A_COPY}."
            )
        if (program := _program_in(draft, agent)) is None:
            raise Refusal(
                f"{title} has no program for this machine. Set `agent_version` to "
                f"{TESTED_VERSIONS[agent]}, or {_NAME_A_COPY}."
            )
        shutil.rmtree(folder, ignore_errors=True)
        draft.rename(folder)
        return folder / program.relative_to(draft)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _failure_of(command: Sequence[str], folder: Path, variables: Mapping[str, str]) -> str | None:
    """Runs npm, and says why it failed, if it did.

    It runs away from the project's `.npmrc`. Its output can hold a token, and is never shown.
    """
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            env=variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=INSTALL_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return f"npm took more than {INSTALL_SECONDS} seconds"
    if done.returncode == 0:
        return None
    code = re.search(rb"\bcode (E[A-Z0-9_]{1,30})\b", done.stderr)
    return f"npm said {code[1].decode()}" if code else f"npm ended with status {done.returncode}"


def _named_copy(agent: str, program: Path, environment: Mapping[str, str]) -> Release:
    # A copy may be npm's script, which starts the program through Node.js.
    node = shutil.which("node", path=environment.get("PATH", os.defpath))
    search_path = os.pathsep.join([os.defpath, str(Path(node).parent)]) if node else os.defpath
    fix = f"Give the path of {AGENT_TITLES[agent]}'s program, or leave it out."
    try:
        with TemporaryDirectory(prefix="system1-agent-") as home:
            printed = subprocess.run(
                [program, "--version"],
                cwd=home,
                env={"HOME": home, "PATH": search_path},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_START_SECONDS,
                check=False,
            ).stdout.decode(errors="replace")
    except OSError as error:
        raise Refusal(f"agent-path: {program} cannot be run ({error.strerror}). {fix}") from None
    except subprocess.TimeoutExpired:
        printed = ""
    version = re.search(r"\d{1,6}\.\d{1,6}\.\d{1,6}", printed)
    if not version or agent not in printed.lower():
        raise Refusal(f"agent-path: {program} does not say that it is that agent. {fix}")
    return Release(agent=agent, version=version[0], program=program, search_path=search_path)
