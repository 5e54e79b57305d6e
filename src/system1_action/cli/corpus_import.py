"""`system1 corpus import`."""

import shlex
from collections import Counter
from pathlib import Path
from typing import Any

import click

from system1_action.cli.options import FILE
from system1_action.core.errors import Refusal
from system1_action.core.escape import log_text
from system1_action.core.numbers import counted
from system1_action.core.vocabulary import LABELS
from system1_action.corpus.cases import Corpus
from system1_action.corpus.importing.columns import FIELDS
from system1_action.corpus.importing.tables import DEFAULT_SEED, ImportOptions, import_corpus
from system1_action.corpus.loading import IMPORTED_SUFFIXES, save_corpus
from system1_action.corpus.splitting import DEFAULT_SHARES, SPLITS


@click.command("import", epilog=f"Fields: {', '.join(FIELDS)}.")
@click.argument("files", nargs=-1, required=True, type=FILE)
@click.option("--output", required=True, type=FILE, help="The corpus to write; never overwritten.")
@click.option(
    "--task",
    type=click.Choice(list(LABELS), case_sensitive=False),
    help="The task of every row. Not needed with a `task` column.",
)
@click.option(
    "--map",
    "columns",
    multiple=True,
    metavar="FIELD=COLUMN",
    help="Where a field is, such as message=prompt or args=call.arguments. Repeatable.",
)
@click.option(
    "--map-file",
    "named_files",
    multiple=True,
    metavar="FIELD=PATH",
    help="Read a field from the file that a column names, such as 'system=policies/{policy}.md'. "
    "Relative to the data's folder.",
)
@click.option(
    "--label",
    "labels",
    multiple=True,
    metavar="VALUE=LABEL",
    help="What a value means, such as Deny=block. The label `skip` leaves rows out. Repeatable.",
)
@click.option("--sheet", help="The sheet of a workbook, if several have the columns.")
@click.option(
    "--split",
    type=click.Choice(list(SPLITS), case_sensitive=False),
    help="Put every row in this split.",
)
@click.option("--shares", default=DEFAULT_SHARES, show_default=True, help="For rows with no split.")
@click.option("--seed", default=DEFAULT_SEED, show_default=True, help="For rows with no split.")
@click.option("--version", help="The corpus's name. Default: the name of the output file.")
@click.option("--provenance", help="Who wrote and labelled the cases, and their licence.")
@click.option("--label-policy", help="What the labels mean.")
def command(files: tuple[Path, ...], output: Path, **options: Any) -> None:
    """Make a corpus from CSV, TSV, xlsx, JSON or JSON Lines files, or folders of them."""
    if output.suffix.lower() in IMPORTED_SUFFIXES:
        raise Refusal(f"{output}: a corpus is one JSON file. Give --output a name ending in .json.")
    corpus, notes = import_corpus(files, ImportOptions(**options), default_version=output.stem)
    save_corpus(output, corpus)
    lines = [
        f"Wrote {counted(len(corpus.cases), 'case')} to {output}.",
        *_count_table(corpus),
        *notes,
        f"Next: system1 corpus check {shlex.quote(str(output))}",
    ]
    click.echo(log_text("\n".join(lines)))


def _count_table(corpus: Corpus) -> list[str]:
    counts: Counter[tuple[str, str]] = Counter()
    for case in corpus.cases:
        counts.update((split, case.expected or "no label") for split in (case.split, "all"))
    every_label = (*LABELS["route"], "no label", *LABELS["screen"])
    labels = [label for label in every_label if counts["all", label]]
    rows = [["", *labels]] + [
        [split, *(f"{counts[split, label]:,}" for label in labels)]
        for split in (*SPLITS, "all")
        if any(counts[split, label] for label in labels)
    ]
    return [f"  {name:12}" + "".join(f"{cell:>10}" for cell in cells) for name, *cells in rows]
