"""What `measurements`, `catalogue` and `serve` share: reading entries and checking corpora."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from system1_action.cli.options import FILE

if TYPE_CHECKING:
    from system1_action.measurements.listing import Listed

measurements_option = click.option(
    "--measurements",
    "file",
    type=FILE,
    help="A measurements file. Default: the results that this package was built with.",
)
corpus_option = click.option(
    "--corpus",
    "corpora",
    metavar="PATH",
    multiple=True,
    help="Mark entries stale if this corpus has changed since. Repeatable. "
    "Default: the corpus in system1.toml. Bundled corpora are always checked.",
)


def read_listing(file: Path | None, corpora: Sequence[str]) -> list["Listed"]:
    from system1_action.measurements.listing import current_hashes, list_measurements
    from system1_action.measurements.storage import load_measurements
    from system1_action.settings.loading import load_settings

    entries = load_measurements(file)
    if file and not corpora:
        corpora = [load_settings({}).corpus]
    return list_measurements(entries, current_hashes(entries, corpora))
