"""The files that `system1 init` writes."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from system1_action.analysis.changes.regressions import COMPARISON_METRICS
from system1_action.core.agents import AGENT_TITLES, TESTED_VERSIONS
from system1_action.core.errors import Refusal
from system1_action.core.files import MEGABYTE, bundled, read_bytes, write_file
from system1_action.core.mistakes import UNDERPROVISIONED
from system1_action.core.splits import Split
from system1_action.corpus.cases import Corpus
from system1_action.corpus.loading import OWN_CORPUS, load_corpus, parse_corpus
from system1_action.output.templating import render_template
from system1_action.scaffold.agents import asked_agents
from system1_action.scaffold.choosing import OFFERED_SUBJECT, Choice
from system1_action.settings.declared import Settings
from system1_action.settings.loading import DEFAULT_CONFIG
from system1_action.subjects.registry import GUARD_SETTINGS, each_guard

PLACEHOLDER = "OWNER/system1-action@main"
GATE = Path(".github/workflows/system1.yml")
DRIFT = GATE.with_name("system1-drift.yml")
COMMAND = GATE.with_name("system1-command.yml")
FORK_CHECK = GATE.with_name("system1-check-fork.yml")

# Narrower than what git allows, so that it needs no quoting in YAML.
_USES = re.compile(r"(\w[\w-]*/[\w.-]+)@(\w[\w.+-]*(?:/\w[\w.+-]*)*)", re.ASCII)
# The reusable workflow that does each file's work. A second caller could pay a second time.
_WORK = {GATE: "check.yml", DRIFT: "drift.yml"}


@dataclass(frozen=True, kw_only=True)
class Options:
    """What the workflows do, whatever the guard."""

    uses: str = PLACEHOLDER
    subject_install: str | None = None
    spend_on_push: bool = False
    fork_comments: bool = False
    comment_commands: bool = False

    def __post_init__(self) -> None:
        if not _USES.fullmatch(self.uses) or ".." in self.uses:
            raise Refusal(
                "--uses: write it as OWNER/system1-action@REF, with the GitHub repository that "
                "holds this action and a commit, tag or branch of it."
            )

    @property
    def is_pinned(self) -> bool:
        return bool(re.search(r"@[0-9a-f]{40}\Z", self.uses))


def starter_files(choice: Choice, options: Options) -> dict[Path, bytes]:
    settings, files = choice.settings, {}
    if choice.needs_starter:
        starter = _starter_corpus(has_routes=not choice.offered)
        files[OWN_CORPUS] = f"{json.dumps(starter, indent=2, ensure_ascii=False)}\n".encode()
        corpus = parse_corpus(starter, name=str(OWN_CORPUS))
    else:
        corpus = load_corpus(settings.corpus)
    asked = asked_agents(settings)
    repository, _, ref = options.uses.partition("@")
    context = {
        "repository": repository,
        "ref": ref,
        "is_pinned": options.is_pinned,
        "provider": settings.provider,
        "key": choice.secret,
        "base_url": _as_input(settings.base_url and choice.base_url),
        "spends_on_push": options.spend_on_push,
        "budgets": _budgets(settings, corpus) if choice.secret else None,
        "install": _as_input(options.subject_install or choice.install),
        "audits": _audits(settings, asked),
        "example": choice.offered.example if choice.offered else None,
        **_config(settings, asked),
    }
    wanted = {
        DEFAULT_CONFIG: True,
        OFFERED_SUBJECT: choice.offered,
        GATE: True,
        DRIFT: choice.secret or asked,
        FORK_CHECK: options.fork_comments,
        COMMAND: options.comment_commands and choice.secret,
    }
    if wanted[COMMAND] and not os.path.lexists(COMMAND):
        _require_a_callable_gate()
    for path in filter(wanted.get, wanted):
        files[path] = render_template(f"init/{path.name}.j2", **context).encode()
    return files


def write_new(files: Mapping[Path, bytes]) -> Iterator[str]:
    """Writes each file that is missing, and says what became of each."""
    others = {path: text for path, text in _workflows() if "system1" in text and path != FORK_CHECK}
    for path, content in files.items():
        call = f"/.github/workflows/{_WORK.get(path)}@"
        if os.path.lexists(path):
            yield f"Skipped {path}: it exists already."
        elif twin := next((other for other, text in others.items() if call in text), None):
            yield f"Skipped {path}: {twin.name} does its work. Delete the old workflows to switch."
        else:
            write_file(path, content)
            yield f"Wrote {path}"


def _workflows() -> Iterator[tuple[Path, str]]:
    for path in sorted(filter(Path.is_file, GATE.parent.glob("*.y*ml"))):
        yield path, read_bytes(path, limit=10 * MEGABYTE).decode(errors="replace")


def _require_a_callable_gate() -> None:
    """Refuses a gate's file that a comment cannot start. That file holds the run's budget."""
    if "command-ref" not in dict(_workflows()).get(GATE, "command-ref"):
        raise Refusal(
            f"--comment-commands: {GATE} takes no `command-ref`, so a comment could start "
            "nothing. Delete that file, and run this again."
        )


def _starter_corpus(*, has_routes: bool) -> dict[str, Any]:
    corpus = json.loads((bundled("corpus") / "system1-v1" / "corpus.json").read_bytes())
    cases = [case for case in corpus["cases"] if has_routes or case["task"] != "route"]
    # Renamed, so that results on an edited copy do not pass for the bundled corpus's.
    return {**corpus, "version": "starter-1", "cases": cases}


def _budgets(settings: Settings, corpus: Corpus) -> dict[str, int]:
    per_case = settings.max_requests_per_case if settings.subject else 1

    def requests(*splits: Split) -> int:
        return per_case * max(1, sum(len(corpus.split(split)) for split in splits))

    return {
        "development": requests(Split.DEVELOPMENT),
        "heldout": requests(Split.HELDOUT),
        "audit": requests(Split.HELDOUT, Split.AUDIT),
    }


def _audits(settings: Settings, asked: Mapping[str, Settings]) -> list[dict[str, Any]]:
    """A job for each agent. It names its files only if the settings hold other agents' too."""
    is_alone = len(each_guard(settings, Path())) == 1
    return [
        {
            "agent": agent,
            "title": AGENT_TITLES[agent],
            "files": None if is_alone else _as_input("\n".join(own.hook_settings)),
        }
        for agent, own in asked.items()
    ]


def _config(settings: Settings, asked: Mapping[str, Settings]) -> dict[str, Any]:
    """What the template of the settings needs."""
    guard = {name: _quoted(value) for name in GUARD_SETTINGS if (value := getattr(settings, name))}
    agents = each_guard(settings, Path())
    versions = {agent: _quoted(TESTED_VERSIONS[agent]) for agent in asked}
    version = "{ " + ", ".join(f"{agent} = {each}" for agent, each in versions.items()) + " }"
    if len(agents) == 1:
        version = "".join(versions.values())
    is_hook = settings.names_hook
    return {
        "guard": guard,
        "is_hook": is_hook,
        "has_silence": is_hook and not agents.keys() <= TESTED_VERSIONS.keys(),
        "agent_version": version if versions else None,
        "corpus": _quoted(settings.corpus),
        "model": settings.model and _quoted(settings.model),
        "floors": [
            name
            for name, kind in COMPARISON_METRICS.items()
            if not (is_hook and kind.mistake is UNDERPROVISIONED)
        ],
    }


def _quoted(value: object) -> str:
    """The value as JSON, whose strings and lists are valid in TOML and YAML too."""
    return json.dumps(value, ensure_ascii=False)


def _as_input(text: str | None) -> str | None:
    if text and "${{" in text:
        raise Refusal(f"{text}: a workflow would read `${{{{` as an expression. Rename it.")
    return _quoted(text) if text else None
