"""What is left for the user to do after `system1 init`."""

from collections.abc import Collection, Iterator
from pathlib import Path

from system1_action.providers.local_extra import INSTALL_COMMAND, missing_package
from system1_action.providers.registry import PROVIDERS
from system1_action.scaffold.choosing import OFFERED_SUBJECT, Choice
from system1_action.scaffold.files import COMMAND, GATE, PLACEHOLDER, Options
from system1_action.settings.loading import DEFAULT_CONFIG
from system1_action.subjects.registry import runs_user_code


def advice(choice: Choice, options: Options, written: Collection[Path]) -> Iterator[str]:
    """Lines to print. The last is a command to try."""
    settings, provider = choice.settings, PROVIDERS[choice.settings.provider]
    if not runs_user_code(dict(settings)):
        yield "\nThis judges the built-in guard, which is a question to a model, and not your code."
        yield f"To judge your own, set `subject` in {DEFAULT_CONFIG}, or start over with --subject."
    elif settings.subject:
        asks = f"asks {settings.provider}" if provider.has_model else "asks no model"
        yield f"\nThe workflow assumes that your guard {asks}."
        other = "NAME (or none)" if provider.has_model else "NAME"
        yield f"If not, delete the workflows and run init again with --provider {other}."
    if options.comment_commands and COMMAND not in written:
        yield "\nThis guard needs no comment commands: the check runs it by itself."

    yield "\nTo gate merges:"
    yield from (f"- {step}" for step in _steps(choice, options))
    if provider.has_model:
        yield "\nNext, try it for free. The local model is weak, so expect many mistakes:"
        if missing_package():
            yield f"  {INSTALL_COMMAND}"
        yield "  system1 run --provider local"
    else:
        yield "\nNext, see how your guard does:"
        yield "  system1 run --provider none" if settings.subject else "  system1 run"


def _steps(choice: Choice, options: Options) -> Iterator[str]:
    settings, provider = choice.settings, PROVIDERS[choice.settings.provider]
    if choice.offered:
        yield f"Fill in {OFFERED_SUBJECT}, so that it returns your guard."
    if choice.offered and choice.needs_starter:
        yield f"Put calls to your own tools in {settings.corpus}: see `system1 corpus add -h`."
    if options.uses == PLACEHOLDER:
        yield f"In {GATE.parent}, replace {PLACEHOLDER} with this action's repository and commit."
    elif not options.is_pinned:
        yield f"In {GATE.parent}, pin this action by its commit: a tag or branch can move."
    if provider.key_variable:
        if not (provider.default_model or settings.model):
            yield f"Set `model` in {DEFAULT_CONFIG}."
        yield f"Store the provider's key as the repository secret {choice.secret}."
    yield "Merge these files."
    if provider.key_variable and not options.spend_on_push:
        yield 'Run "System One" once in the Actions tab. Pull requests are checked on its answers.'
    yield 'Make "check / Check" a required status check.'
    yield "Create the label system1-accept, with which a maintainer lets a weakening through."
