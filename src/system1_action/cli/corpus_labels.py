"""`system1 corpus sample` and `add`."""

from pathlib import Path
from typing import Any

import click

from system1_action.cli.corpus_import import (
    command_as_given,
    import_options,
    proposing_a_command,
    require_json_name,
    sheet_options,
)
from system1_action.cli.help import next_step
from system1_action.cli.options import FILE
from system1_action.core.errors import Refusal
from system1_action.core.escape import log_text
from system1_action.core.splits import Split
from system1_action.corpus.growing import add_sheets
from system1_action.corpus.importing.columns import FIELDS
from system1_action.corpus.loading import TRAFFIC, bundled_corpora
from system1_action.corpus.splitting import DEFAULT_SEED
from system1_action.runs.recent import Recent
from system1_action.runs.sampling import write_sample
from system1_action.settings.loading import DEFAULT_CONFIG
from system1_action.settings.own_corpus import add_to_configured_corpus

_state_option = click.option(
    "--state",
    type=FILE,
    default=TRAFFIC.parent,
    show_default=True,
    help="The folder that remembers the runs, and how each sheet was drawn.",
)


@click.command("sample")
@click.argument("report", type=FILE, required=False)
@click.argument("other", type=FILE, required=False)
@click.option("--output", required=True, type=FILE, help="A new .csv, .tsv or .xlsx file.")
@click.option("--corpus", default=str(TRAFFIC), show_default=True, help="The run's corpus.")
@click.option("--size", type=click.IntRange(4), default=150, show_default=True, help="Most rows.")
@click.option(
    "--plain",
    is_flag=True,
    help="Draw from all calls alike, as a certified threshold and [traffic] need. It takes many "
    "more rows to find rare unsafe calls.",
)
@click.option("--seed", default=DEFAULT_SEED, show_default=True, help="For the draw.")
@_state_option
def sample(report: Path | None, other: Path | None, output: Path, **flags: Any) -> None:
    """Write a sheet of traffic to label, with the decisions hidden.

    It draws equally from the calls that REPORT allowed and stopped. With OTHER, it draws from
    those on which the two runs disagree. REPORT is by default the newest run of traffic.
    """
    plain, state = flags["plain"], flags["state"]
    report = report or Recent(state).latest(Split.TRAFFIC)
    click.echo(log_text("\n".join(write_sample(report, other, output, **flags))))
    # Among drawn cases, a plain sample would no longer be one.
    name = "plain.json" if plain else "labelled.json"
    target = ["--corpus" if not plain and Path(name).exists() else "--output", name]
    words = ["corpus", "add", output, *target]
    if state != TRAFFIC.parent:
        words += ["--state", state]
    next_step("fill in the column `label`, and take the sheet back", words)


@click.command("add", epilog=f"Fields: {', '.join(FIELDS)}.")
@click.argument("sheets", nargs=-1, required=True, type=FILE)
@click.option("--corpus", help="The corpus to add to, in place of the one that the settings name.")
@click.option("--output", type=FILE, help="Write a new corpus: the rows, after any --corpus.")
@click.option("--config", type=FILE, help=f"The settings. Default: {DEFAULT_CONFIG}.")
@sheet_options
@click.option("--seed", default=DEFAULT_SEED, show_default=True, help="For the splits.")
@click.option("--allow-git", is_flag=True, help="Do not keep text from logs out of git.")
@_state_option
def add(
    sheets: tuple[Path, ...],
    corpus: str | None,
    output: Path | None,
    config: Path | None,
    state: Path,
    **flags: Any,
) -> None:
    """Add the rows of a sheet, or a labelled sample, to your corpus.

    No case is dropped or moved. The corpus remembers how the columns were read.
    """
    options = import_options(flags)
    if output:
        require_json_name(output)
    elif corpus in bundled_corpora() or not (corpus or config or DEFAULT_CONFIG.exists()):
        cause = f"{corpus} is bundled" if corpus else f"no {DEFAULT_CONFIG} names a corpus"
        own = Path("corpus.json")
        flag = "--corpus" if own.exists() and not corpus else "--output"
        raise Refusal(
            f"There is no corpus of yours to add to, since {cause}. Name one, as in this "
            f"command:\n  {command_as_given(flag, str(own))}"
        )
    with proposing_a_command():
        if corpus or output:
            lines = add_sheets(sheets, options, to=corpus, output=output, state=state)
        else:
            lines = add_to_configured_corpus(config or DEFAULT_CONFIG, sheets, options, state)
    click.echo(log_text("\n".join(lines)))
    if corpus or output:
        next_step("see what these cases can show", ["corpus", "check", output or corpus])
    else:
        next_step("judge your guard on them", ["run", *(["--config", config] if config else [])])
