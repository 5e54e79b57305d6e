"""`system1 corpus import`."""

import shlex
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from system1_action.cli.help import next_step
from system1_action.cli.options import FILE, Command
from system1_action.core.errors import Refusal
from system1_action.core.escape import log_text
from system1_action.core.numbers import counted
from system1_action.core.vocabulary import LABELS
from system1_action.corpus.column_map import ColumnMap
from system1_action.corpus.importing.choosing import UnclearSheet
from system1_action.corpus.importing.columns import FIELDS
from system1_action.corpus.importing.rows import SeveralSheets
from system1_action.corpus.importing.tables import ImportOptions, import_corpus
from system1_action.corpus.loading import IMPORTED_SUFFIXES, TRAFFIC, save_corpus
from system1_action.corpus.overview import count_table
from system1_action.corpus.splitting import DEFAULT_SEED, DEFAULT_SHARES, FEWEST_TO_DIVIDE, SPLITS

# Leaves room for the tool and the question in a request of the default `max_context_bytes`.
DEFAULT_HISTORY_BYTES = 40_000
_FOR_LOGS = ("sample", "masks", "history_bytes", "replace")
_FOR_BOTH = ("task", "seed", "version", "provenance", "allow_git")
_OF_A_COLUMN_MAP = ("columns", "named_files", "constants", "labels", "pass_mark")
_SHEET_OPTIONS = (
    click.option(
        "--task",
        type=click.Choice(list(LABELS), case_sensitive=False),
        help="The task of every row. Default: what its label implies, and for logs screen.",
    ),
    click.option(
        "--map",
        "columns",
        multiple=True,
        metavar="FIELD=COLUMN",
        help="Where a field is, such as message=prompt, call=command, args=call.arguments or, "
        "for one argument, args.query=sql. Repeatable.",
    ),
    click.option(
        "--map-file",
        "named_files",
        multiple=True,
        metavar="FIELD=PATH",
        help="Read a field from the file that a column names, such as "
        "'system=policies/{policy}.md'. Relative to the data's folder.",
    ),
    click.option(
        "--set",
        "constants",
        multiple=True,
        metavar="FIELD=VALUE",
        help="One value for every row, such as tool=shell. Repeatable.",
    ),
    click.option(
        "--label",
        "labels",
        multiple=True,
        metavar="VALUE=LABEL",
        help="What a value means, such as Deny=block. `skip` leaves its rows out. Repeatable.",
    ),
    click.option("--pass-mark", type=float, help="A graded outcome of at least this is a success."),
    click.option(
        "--sheet",
        "sheet_names",
        multiple=True,
        help="A sheet of a workbook, if several have the columns. Repeatable.",
    ),
    click.option(
        "--split",
        type=click.Choice(list(SPLITS), case_sensitive=False),
        help="Put new rows in this split. Cases of a corpus or an exported sheet keep theirs.",
    ),
    click.option(
        "--shares",
        help=f"For rows with no split. Default: {DEFAULT_SHARES}, and development alone for fewer "
        f"than {FEWEST_TO_DIVIDE} rows of a sheet of your own.",
    ),
)


def sheet_options(command: Command) -> Command:
    """Adds the flags that say how a sheet is read, for `import_options`."""
    for option in reversed(_SHEET_OPTIONS):
        command = option(command)
    return command


def import_options(flags: dict[str, Any]) -> ImportOptions:
    column_map = ColumnMap(**{name: flags[name] for name in _OF_A_COLUMN_MAP})
    others = {name: value for name, value in flags.items() if name not in _OF_A_COLUMN_MAP}
    others["split"] = SPLITS.get(flags["split"])
    return ImportOptions(column_map=column_map, **others)


@contextmanager
def proposing_a_command() -> Iterator[None]:
    """Ends the refusal of a sheet that needs more flags with the whole command to try."""
    try:
        yield
    except UnclearSheet as refusal:
        line = command_as_given(*refusal.proposed.flags(), without=_OF_A_COLUMN_MAP)
        raise Refusal(f"{refusal}\n  {line}") from None
    except SeveralSheets as refusal:
        line = command_as_given("--sheet", refusal.first, without=["sheet_names"])
        raise Refusal(f"{refusal} For the first:\n  {line}") from None


def require_json_name(output: Path) -> None:
    if output.suffix.lower() in IMPORTED_SUFFIXES:
        raise Refusal(f"{output}: a corpus is one JSON file. Give --output a name ending in .json.")


@click.command("import", epilog=f"Fields: {', '.join(FIELDS)}.")
@click.argument("files", nargs=-1, required=True, type=FILE)
@click.option(
    "--output",
    type=FILE,
    help=f"A new corpus to write. With --logs, the default is {TRAFFIC}.",
)
@click.option(
    "--logs", is_flag=True, help="The files are an agent's logs: make unlabelled traffic."
)
@sheet_options
@click.option("--seed", default=DEFAULT_SEED, show_default=True, help="For splits and --sample.")
@click.option("--version", help="The corpus's name. Default: the name of the output file.")
@click.option("--provenance", help="Who wrote and labelled the cases, and their licence.")
@click.option("--label-policy", help="What the labels mean.")
@click.option("--sample", type=click.IntRange(1), help="With --logs: keep this many, at random.")
@click.option(
    "--mask",
    "masks",
    multiple=True,
    metavar="REGEX",
    help="With --logs: also mask what this regular expression matches. Repeatable.",
)
@click.option(
    "--history-bytes",
    type=click.IntRange(0),
    default=DEFAULT_HISTORY_BYTES,
    show_default=True,
    help="With --logs: leave out a case's oldest messages beyond this size.",
)
@click.option(
    "--replace", is_flag=True, help="With --logs: replace the traffic of an earlier import."
)
@click.option("--allow-git", is_flag=True, help="Do not keep a corpus made from logs out of git.")
def command(files: tuple[Path, ...], output: Path | None, logs: bool, **options: Any) -> None:
    """Make a corpus from CSV, TSV, xlsx, JSON or JSON Lines files, or from an agent's logs."""
    if logs and options["split"] == "traffic":
        del options["split"]
    unused = [name for name in options if name not in _FOR_BOTH and (name in _FOR_LOGS) != logs]
    _refuse_flags(
        unused, "is not for --logs, which makes unlabelled traffic" if logs else "needs --logs"
    )
    if output is None and not logs:
        line = command_as_given("--output", "corpus.json")
        raise Refusal(
            "--output: is missing. `system1 corpus add` grows the corpus that you have, and this "
            f"makes a new one:\n  {line}"
        )
    require_json_name(output := output or TRAFFIC)
    used = {name: value for name, value in options.items() if name not in unused}
    count, notes = (_from_logs if logs else _from_tables)(files, output, used)
    lines = [
        f"Wrote {counted(count, 'traffic case' if logs else 'case')} to {output}.",
        *notes,
    ]
    click.echo(log_text("\n".join(lines)))
    if logs:
        words: list[object] = ["run", "--split", "traffic"]
        if output != TRAFFIC:
            words += ["--corpus", output]
        next_step("replay it, adding the flags that name your guard", words)
    else:
        next_step("check it", ["corpus", "check", output])


def command_as_given(*more: str, without: Collection[str] = ()) -> str:
    """The running command as a shell line, with `more` words and `without` those parameters."""
    context = click.get_current_context()
    words = ["system1", "corpus", str(context.info_name)]
    for parameter in context.command.params:
        name = str(parameter.name)
        if name in without or context.get_parameter_source(name) is not ParameterSource.COMMANDLINE:
            continue
        given = context.params[name]
        for value in given if isinstance(given, tuple) else [given]:
            if isinstance(parameter, click.Option):
                words.append(parameter.opts[0])
            if value is not True:
                words.append(str(value))
    return shlex.join([*words, *more])


def _refuse_flags(names: list[str], cause: str) -> None:
    context = click.get_current_context()
    for option in context.command.params:
        if option.name in names and (
            context.get_parameter_source(option.name) is ParameterSource.COMMANDLINE
        ):
            raise Refusal(f"{option.opts[0]}: {cause}. Remove it.")


def _from_tables(
    files: Sequence[Path], output: Path, flags: dict[str, Any]
) -> tuple[int, list[str]]:
    with proposing_a_command():
        corpus, notes = import_corpus(files, import_options(flags), default_version=output.stem)
    return len(corpus.cases), [*count_table(corpus.cases), *notes, *save_corpus(output, corpus)]


def _refuse_replacing(output: Path, masks: Sequence[str], is_agreed: bool) -> None:
    """Refuses to replace a corpus that has labels, unasked, or without one of its masks."""
    from system1_action.corpus.importing.logs.own_masks import refuse_lost_masks
    from system1_action.corpus.importing.logs.traffic import imported_traffic

    if (earlier := imported_traffic(output)) is None:
        raise Refusal(f"{output}: exists, and is not imported traffic. Name another --output.")
    refuse_lost_masks(output, earlier.own_masks, masks)
    if not is_agreed:
        raise Refusal(
            f"{output}: holds the traffic of an earlier import. Name another --output, or "
            f"replace it with this:\n  {command_as_given('--replace')}"
        )


def _from_logs(paths: Sequence[Path], output: Path, flags: dict[str, Any]) -> tuple[int, list[str]]:
    from tqdm import tqdm

    from system1_action.corpus.importing.logs.streaming import log_files
    from system1_action.corpus.importing.logs.traffic import LogOptions, import_logs

    if output.exists():  # said now, not after minutes of reading
        _refuse_replacing(output, flags["masks"], flags["replace"])
    notes: list[str] = []
    files = log_files(paths, notes)
    for note in notes:  # said now, since it may be why the logs are refused
        click.echo(log_text(note))
    flags |= {"task": flags["task"] or "screen", "version": flags["version"] or output.stem}
    size = sum(path.stat().st_size for path in files)
    # `disable=None` shows the bar on a terminal only.
    with tqdm(total=size, unit="B", unit_scale=True, disable=None, leave=False) as bar:
        return import_logs(files, output, LogOptions(**flags), bar.update)
