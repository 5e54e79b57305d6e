"""What a Python project lists as its packages, and where this package came from."""

import json
import re
import sys
import tomllib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path

from system1_action.core.errors import Refusal
from system1_action.core.files import MEGABYTE, read_text
from system1_action.settings.declared import Settings
from system1_action.subjects.hooks.needs import needs_of
from system1_action.subjects.registry import each_guard

Sources = Mapping[str, set[str]]
"""Each thing that `subject-install` could name, with the packages that it brings."""

_PACKAGE_LISTS = (
    ".*/hooks/requirements*.txt",
    "requirements*.txt",
    "requirements/*.txt",
    "pyproject.toml",
)
_ON_GITHUB = re.compile(r"github\.com[:/]([\w-]+/[\w.-]+?)(?:\.git)?/?\Z", re.ASCII)


@dataclass(frozen=True)
class Framework:
    """One whose agents a subject can return."""

    title: str
    example: str
    """The part of the offered subject's template that fits it."""
    provider: str = "none"
    """Who its guard asks."""


_LANGCHAIN = Framework("LangChain", "langchain")
_PYDANTIC_AI = Framework("Pydantic AI", "pydantic")
# By package, the most telling first.
FRAMEWORKS = {
    "langchain-finic": Framework("langchain-finic", "finic", provider="finic"),
    "langchain-typesafe": Framework("langchain-typesafe", "typesafe", provider="systemone"),
    "langchain": _LANGCHAIN,
    "openai-agents": Framework("the OpenAI Agents SDK", "openai"),
    "pydantic-ai": _PYDANTIC_AI,
    "pydantic-ai-slim": _PYDANTIC_AI,
    "claude-agent-sdk": Framework("the Claude Agent SDK", "claude"),
    "langchain-core": _LANGCHAIN,
    "langgraph": _LANGCHAIN,
}


def read_sources(warn: Callable[[str], None]) -> Sources:
    listings: dict[str, list[str]] = {}
    for path in (path for pattern in _PACKAGE_LISTS for path in sorted(Path().glob(pattern))):
        try:
            listings |= _listings(path)
        except Refusal as error:
            warn(f"Left out {error}")
    if Path("setup.py").is_file():
        listings.setdefault(".", [])
    return {
        source: {_plain(re.split(r"[^\w.-]", str(line).strip())[0]) for line in lines} - {""}
        for source, lines in listings.items()
    }


def find_framework(sources: Sources) -> Framework | None:
    listed = {name for names in sources.values() for name in names}
    return next((each for name, each in FRAMEWORKS.items() if name in listed), None)


def subject_install(settings: Settings, sources: Sources) -> str | None:
    """The `subject-install` that brings what the guard needs, if the repository lists it."""
    if settings.subject:
        wanted = FRAMEWORKS.keys() | _spellings(_imports_of(settings.subject))
        # The project itself is wanted too, and an extra that adds nothing is not.
        ranked = sorted(
            sources, key=lambda s: (-len(wanted & sources[s]), s[0] != ".", len(sources[s]))
        )
        return ranked[0] if ranked else None
    if not settings.names_hook:
        return None
    needs = [needs_of(guard, Path.cwd()) for guard in each_guard(settings, Path()).values()]
    # uv installs for itself.
    wanted = _spellings(
        n for each in needs if not each.programs & {"uv", "uvx"} for n in each.packages
    )
    return next((source for source, listed in sources.items() if wanted & listed), None)


def module_file(subject: str) -> Path | None:
    """The file of a subject's module, where a run would look for it in the project."""
    parts = subject.partition(":")[0].replace(".", "/")
    names = [f"{top}{parts}{end}" for top in ("", "src/") for end in (".py", "/__init__.py")]
    return next((Path(name) for name in names if Path(name).is_file()), None)


def installed_from() -> str | None:
    """OWNER/NAME@COMMIT, if pip took this package from a repository on GitHub."""
    origin = json.loads(distribution("system1-action").read_text("direct_url.json") or "{}")
    repository = _ON_GITHUB.search(origin.get("url", ""))
    commit = origin.get("vcs_info", {}).get("commit_id")
    return f"{repository[1]}@{commit}" if repository and commit else None


def _imports_of(subject: str) -> list[str]:
    path = module_file(subject)
    text = read_text(path, limit=10 * MEGABYTE) if path else ""
    return re.findall(r"^[ \t]*(?:from|import)[ \t]+(\w+)", text, re.MULTILINE)


def _spellings(modules: Iterable[str]) -> set[str]:
    """The packages that may stand behind these modules, as PyYAML does behind `yaml`."""
    names = {_plain(name) for name in modules if name not in sys.stdlib_module_names}
    return names | {f"py{name}" for name in names}


def _listings(path: Path) -> dict[str, list[str]]:
    text = read_text(path, limit=10 * MEGABYTE)
    if path.suffix == ".txt":
        return {str(path): text.splitlines()}
    try:
        file = tomllib.loads(text)
        if not (project := file.get("project") or file.get("tool", {}).get("poetry")):
            return {}
        own = [
            project.get("name", ""),
            *project.get("scripts", ()),
            *project.get("dependencies", ()),
        ]
        extras = project.get("optional-dependencies", {})
        return {".": own} | {f".[{extra}]": [*own, *lines] for extra, lines in extras.items()}
    except tomllib.TOMLDecodeError as error:
        raise Refusal(f"{path}: is not valid TOML: {error}.") from None
    except (TypeError, AttributeError, RecursionError):
        raise Refusal(f"{path}: its `project` is not as pip reads it.") from None


def _plain(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
