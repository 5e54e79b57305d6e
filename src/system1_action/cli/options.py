"""Flags derived from the declared settings."""

import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

import click

from system1_action.runs.disclosure import Audience
from system1_action.settings.declared import Settings
from system1_action.settings.marks import Mark, Metavar, is_list, marked

Command = TypeVar("Command", bound=Callable[..., Any])

FLAG_NAMES = tuple(marked(Settings, Mark.NO_FLAG, present=False))
FILE = click.Path(path_type=Path)
_STATE = Settings.model_fields["state"]
state_option = click.option("--state", type=FILE, default=_STATE.default, help=_STATE.description)

_METAVARS = {int: "N", float: "X", Path: "PATH"}


def setting_options(*, without: Iterable[str] = ()) -> Callable[[Command], Command]:
    """One flag for each setting. An absent flag is None, so that `system1.toml` can fill it."""
    names = [name for name in FLAG_NAMES if name not in without]

    def decorate(command: Command) -> Command:
        for name in reversed(names):
            command = _option(name)(command)
        return command

    return decorate


def _option(name: str) -> Callable[[Command], Command]:
    field = Settings.model_fields[name]
    flag = f"--{name.replace('_', '-')}"
    if field.annotation is bool:
        return click.option(flag, is_flag=True, default=None, help=field.description)
    text = field.description
    if field.default is not None and not (is_list(field) or "Default:" in f"{text}"):
        text = f"{text} Default: {field.default}."
    kind: Any = field.annotation
    if get_origin(kind) is not Literal:
        kind = (get_args(kind) or [kind])[0]  # Of a list, or of a value that may be absent.
    if get_origin(kind) is Literal:
        choice = click.Choice([*map(str, get_args(kind))], case_sensitive=False)
        return click.option(flag, type=choice, help=text)
    declared = (each for each in field.metadata if isinstance(each, Metavar))
    metavar = next(declared, _METAVARS.get(kind, "TEXT"))
    return click.option(flag, metavar=metavar, multiple=is_list(field), help=text)


def format_option(*formats: str) -> Callable[[Command], Command]:
    """`--format`, passed as `output_format`; the first is the default."""
    choice = click.Choice(formats, case_sensitive=False)
    return click.option(
        "--format", "output_format", type=choice, default=formats[0], show_default=True
    )


def audience() -> Audience:
    """Who reads what is printed. The log of any CI system may be public."""
    is_in_ci = os.environ.get("CI", "").lower() not in ("", "0", "false")
    return "published" if is_in_ci or is_in_a_workflow() else "local"


def reading_format(given: str | None) -> str:
    """The given `--format`, or else text in a terminal and Markdown anywhere else."""
    return given or ("text" if sys.stdout.isatty() else "markdown")


def reading_format_option(*others: str) -> Callable[[Command], Command]:
    return click.option(
        "--format",
        "output_format",
        type=click.Choice(["text", "markdown", *others], case_sensitive=False),
        help="Default: text in a terminal, and otherwise markdown.",
    )


def is_in_a_workflow() -> bool:
    """Whether this runs in GitHub Actions, where whatever is printed may be published."""
    return os.environ.get("GITHUB_ACTIONS") == "true"


def has_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR")
