"""`system1 init`, and the files that it writes."""

import json
import os
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from system1_action.cli.recent import IGNORE_ALL
from system1_action.cli.surroundings import find_hooks, installed_from, python_source
from system1_action.core.agents import AGENT_TITLES
from system1_action.core.errors import Refusal
from system1_action.core.escape import log_text
from system1_action.core.files import bundled, write_file
from system1_action.core.splits import Split
from system1_action.corpus.loading import load_corpus
from system1_action.output.templating import render_template
from system1_action.providers.registry import PROVIDERS
from system1_action.settings.declared import Settings
from system1_action.settings.loading import DEFAULT_CONFIG, combine_settings, load_settings

PLACEHOLDER = "OWNER/system1-action@main"
CORPUS = Path("system1-corpus.json")
STARTER_CORPUS = "system1-v1"
HOOK_CORPUS = "coding-agent-v1"
WORKFLOW = Path(".github/workflows/system1.yml")
# Release 0.1.0 wrote a workflow for each job, and this one among them.
_EARLIER_WORKFLOW = WORKFLOW.with_name("system1-evaluate.yml")

# Narrower than what git allows, so that it needs no quoting in YAML.
_USES = re.compile(r"(\w[\w-]*/[\w.-]+)@(\w[\w.+-]*(?:/\w[\w.+-]*)*)", re.ASCII)
_PINNED = re.compile(r"@[0-9a-f]{40}\Z")


def starter_files(
    *,
    uses: str,
    provider: str,
    spend_on_push: bool,
    settings: Settings | None = None,
    options: Sequence[str] = (),
) -> dict[Path, bytes]:
    """`settings` say what is judged, and `options` name further workflows."""
    match = _USES.fullmatch(uses)
    if not match or ".." in uses:
        raise Refusal(
            "--uses: write it as OWNER/system1-action@REF, with the GitHub repository that holds "
            "this action and a commit, tag or branch of it."
        )
    settings, answerer = settings or Settings(corpus=STARTER_CORPUS), PROVIDERS[provider]
    hook = {"hook": settings.hook, "hook_settings": settings.hook_settings}
    hook = {name: value for name, value in hook.items() if value}
    context = {
        "repository": match[1],
        "ref": match[2],
        "is_pinned": bool(_PINNED.search(uses)),
        "provider": provider,
        "key": answerer.key_variable,
        "is_automatic": spend_on_push or answerer.is_free,
        "budgets": _budgets(settings) if answerer.has_model else None,
        "hook": {name: json.dumps(value, ensure_ascii=False) for name, value in hook.items()},
        "install": python_source(settings) if hook else None,
        "corpus": settings.corpus if hook else CORPUS.name,
    }
    workflows = [WORKFLOW, *(WORKFLOW.with_name(f"system1-{name}.yml") for name in options)]
    files = {
        path: render_template(f"init/{path.name}.j2", **context).encode()
        for path in (DEFAULT_CONFIG, *workflows)
    }
    if not hook:
        corpus = (bundled("corpus") / STARTER_CORPUS / "corpus.json").read_bytes()
        # Renamed, so that results on an edited copy do not pass for the bundled corpus's.
        files[CORPUS] = corpus.replace(b'"version": "system1-v1"', b'"version": "starter-1"', 1)
    return files


def _budgets(settings: Settings) -> dict[str, int]:
    corpus = load_corpus(settings.corpus)
    per_case = settings.max_requests_per_case if settings.subject else 1
    development, heldout = (
        per_case * len(corpus.split(split)) for split in (Split.DEVELOPMENT, Split.HELDOUT)
    )
    repeats = settings.repeats
    return {"development": development * repeats, "heldout": heldout * repeats, "audit": heldout}


def _say(text: str) -> None:
    click.echo(log_text(text))


def _has_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stdout.isatty())


def _offered_hook() -> list[str]:
    """Without a terminal to ask on, the first agent's."""
    found = find_hooks(_say)
    for agent, paths in found.items():
        _say(f"Found hooks for {AGENT_TITLES[agent]} in {', '.join(paths)}.")
    for agent, paths in found.items():
        if not _has_terminal():
            other = "--hook-settings chooses others, and --provider a model."
            _say(f"The hooks for {AGENT_TITLES[agent]} are the guard. {other}")
            return paths
        if click.confirm(f"Judge the hooks for {AGENT_TITLES[agent]} as the guard?", default=True):
            return paths
    return []


def _chosen_settings(flags: dict[str, Any], *, wants_a_model: bool) -> Settings:
    is_named = flags["hook"] or flags["hook_settings"]
    if flags["hook"] and flags["hook_settings"]:
        raise Refusal("--hook and --hook-settings: a run judges only one of these. Remove one.")
    if DEFAULT_CONFIG.exists():
        if is_named:
            raise Refusal(f"{DEFAULT_CONFIG}: exists already. Name the hook there, or delete it.")
        return load_settings(flags)
    if not (is_named or wants_a_model):
        flags = flags | {"hook_settings": tuple(_offered_hook())}
    is_hook = flags["hook"] or flags["hook_settings"]
    # A corpus that is there already stays, so the budgets must fit it.
    corpus = HOOK_CORPUS if is_hook else str(CORPUS) if CORPUS.exists() else STARTER_CORPUS
    return combine_settings({"corpus": corpus}, flags)


def _check_provider(settings: Settings) -> None:
    has_hook, provider = bool(settings.hook or settings.hook_settings), PROVIDERS[settings.provider]
    if has_hook and provider.has_model:
        raise Refusal("--provider: a hook asks no provider. Leave it out.")
    if not (provider.has_model or has_hook or settings.subject):
        raise Refusal(
            "--provider none: no hook was found to judge. Name one with --hook or "
            "--hook-settings, or choose another provider."
        )


def _next_steps(uses: str, settings: Settings, options: Sequence[str]) -> Iterator[str]:
    provider = PROVIDERS[settings.provider]
    if uses == PLACEHOLDER:
        yield f"In the workflow, replace {uses} with this action's repository and commit."
    elif not _PINNED.search(uses):
        yield "In the workflow, pin this action by its commit: a tag or branch can move."
    if provider.key_variable:
        if not (provider.default_model or settings.model):
            yield f"Set `model` in {DEFAULT_CONFIG}, and any other `base-url` in the workflow."
        yield f"Store the provider's key as the repository secret {provider.key_variable}."
        yield 'Run "System One" in the Actions tab, so that pull requests have a baseline.'
        if "command" not in options:
            yield "For `/system1 run development` on a pull request, add --comment-commands."
    yield f"Fit the floors in {DEFAULT_CONFIG} as `system1 run` advises: a miss blocks merging."
    yield 'Push these files, and make "check / Check" a required status check.'


@click.command("init")
@click.option(
    "--uses",
    metavar="OWNER/system1-action@REF",
    help="Where the workflow finds this action. Default: the commit that pip took from GitHub.",
)
@click.option("--hook", metavar="COMMAND", help="Judge this command as the guard.")
@click.option(
    "--hook-settings",
    metavar="FILE",
    multiple=True,
    help="Judge the hooks in this settings file. Default: those that it finds.",
)
@click.option(
    "--provider",
    type=click.Choice(PROVIDERS, case_sensitive=False),
    help="Judge a model, and no hook. local is free. Default without a hook: finic.",
)
@click.option(
    "--spend-on-push",
    is_flag=True,
    help="Let pull requests and pushes to the default branch start paid runs.",
)
@click.option("--fork-comments", is_flag=True, help="Also comment on pull requests from forks.")
@click.option(
    "--comment-commands",
    is_flag=True,
    help="Let a writer's comment `/system1 run development` start a run.",
)
def command(
    uses: str | None, spend_on_push: bool, fork_comments: bool, comment_commands: bool, **flags: Any
) -> None:
    """Write settings and a workflow that gates pull requests.

    Run it at the top of your repository. It looks for the hooks of Claude Code, Codex, Gemini CLI,
    Copilot and Cursor. A file that exists is left as it is.
    """
    uses = (installed_from() or PLACEHOLDER) if uses is None else uses
    named = flags["provider"]
    wants_a_model = PROVIDERS[named].has_model if named else spend_on_push
    settings = _chosen_settings(flags, wants_a_model=wants_a_model)
    _check_provider(settings)
    options = ["check-fork"] * fork_comments + ["command"] * comment_commands
    files = starter_files(
        uses=uses,
        provider=settings.provider,
        spend_on_push=spend_on_push,
        settings=settings,
        options=options,
    )
    files[Path(".system1/.gitignore")] = IGNORE_ALL
    if DEFAULT_CONFIG.exists():
        files.pop(CORPUS, None)
    for path, content in files.items():
        if os.path.lexists(path):
            _say(f"Skipped {path}: it exists already.")
        elif path == WORKFLOW and _EARLIER_WORKFLOW.exists():
            _say(f"Skipped {path}: the system1-*.yml files do its work. Delete them to switch.")
        else:
            write_file(path, content)
            _say(f"Wrote {path}")

    _say("\nTo gate merges:")
    for step in _next_steps(uses, settings, options):
        _say(f"- {step}")
    if PROVIDERS[settings.provider].has_model:
        _say("\nNext, try it for free. The local model is weak, so expect it to miss the floors:")
        _say("  system1 run --provider local")
    else:
        _say("\nNext, see how your guard does:\n  system1 run")
