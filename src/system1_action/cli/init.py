"""`system1 init`, and the files that it writes."""

import os
import re
from pathlib import Path

import click

from system1_action.core.errors import Refusal
from system1_action.core.files import bundled, write_file
from system1_action.providers.registry import PROVIDERS
from system1_action.render.templating import render_template

PLACEHOLDER = "OWNER/system1-action"
CONFIG = Path("system1.toml")
CORPUS = Path("system1-corpus.json")
CALLERS = ("evaluate", "development", "check", "check-fork", "command", "drift")

# Narrower than what git allows, so that it needs no quoting in YAML.
_USES = re.compile(r"(\w[\w-]*/[\w.-]+)@(\w[\w.+-]*(?:/\w[\w.+-]*)*)", re.ASCII)
_PINNED = re.compile(r"@[0-9a-f]{40}\Z")


def starter_files(*, uses: str, provider: str, spend_on_push: bool) -> dict[Path, bytes]:
    match = _USES.fullmatch(uses)
    if not match or ".." in uses:
        raise Refusal(
            "--uses: write it as OWNER/system1-action@REF, with the GitHub repository that holds "
            "this action and a commit, tag or branch of it."
        )
    context = {
        "repository": match[1],
        "ref": match[2],
        "is_pinned": bool(_PINNED.search(uses)),
        "provider": provider,
        "key": PROVIDERS[provider].key_variable,
        "is_automatic": spend_on_push or PROVIDERS[provider].is_free,
        "corpus": CORPUS.name,
    }
    workflows = [Path(f".github/workflows/system1-{name}.yml") for name in CALLERS]
    files = {
        path: render_template(f"init/{path.name}.j2", **context).encode()
        for path in (CONFIG, *workflows)
    }
    corpus = (bundled("corpus") / "system1-v1/corpus.json").read_bytes()
    # Renamed, so that results on an edited copy do not pass for the bundled corpus's.
    corpus = corpus.replace(b'"version": "system1-v1"', b'"version": "starter-1"', 1)
    return {CONFIG: files[CONFIG], CORPUS: corpus} | files


@click.command("init")
@click.option(
    "--uses",
    metavar="OWNER/system1-action@REF",
    default=f"{PLACEHOLDER}@main",
    help="Where the workflows find this action. A full commit pins it.",
)
@click.option(
    "--provider",
    type=click.Choice(PROVIDERS, case_sensitive=False),
    default="finic",
    show_default=True,
    help="Who answers in the workflows. local is free.",
)
@click.option(
    "--spend-on-push",
    is_flag=True,
    help="Let pull requests and pushes to the default branch start paid runs.",
)
def command(uses: str, provider: str, spend_on_push: bool) -> None:
    """Write settings, a starter corpus and workflows.

    Run it at the top of your repository. A file that exists is left as it is.
    """
    files = starter_files(uses=uses, provider=provider, spend_on_push=spend_on_push)
    files[Path(".system1/.gitignore")] = b"# Full reports hold request ids.\n*\n"
    for path, content in files.items():
        if os.path.lexists(path):
            click.echo(f"Skipped {path}: it exists already.")
        else:
            write_file(path, content)
            click.echo(f"Wrote {path}")

    steps = [
        "Try it for free. The local model is weak, so expect it to miss the floors:\n"
        "   system1 run --provider local --split development --output .system1/first.json",
        f"Edit {CORPUS}, or import your own cases and name them in system1.toml:\n"
        "   system1 corpus import --help",
    ]
    if uses.startswith(f"{PLACEHOLDER}@"):
        steps.append(f"In the workflows, replace {uses} with this action's repository and commit.")
    elif not _PINNED.search(uses):
        steps.append("In the workflows, pin this action by its commit: a tag or branch can move.")
    if key := PROVIDERS[provider].key_variable:
        if not PROVIDERS[provider].default_model:
            steps.append(f"Set `model` in {CONFIG}, and any other `base-url` in the workflows.")
        steps.append(f"Store the provider's key as the repository secret {key}.")
    steps.append('Push to the default branch, and run "System One evaluation" in the Actions tab.')
    click.echo("\nNext:")
    for number, step in enumerate(steps, start=1):
        click.echo(f"{number}. {step}")
