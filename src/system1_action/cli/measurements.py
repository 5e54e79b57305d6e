"""`system1 measurements`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from system1_action.cli.measurement_options import corpus_option, read_listing
from system1_action.cli.options import FILE, format_option
from system1_action.core.errors import Refusal, suggestion

if TYPE_CHECKING:
    from system1_action.measurements.listing import Listed


@click.command("measurements", short_help="Print recorded measurements, or a badge.")
@click.argument("file", type=FILE, required=False)
@format_option("markdown", "json", "badge", "shields")
@corpus_option
@click.option("--task", help="Only this task.")
@click.option("--tool", help="Only this tool.")
@click.option("--model", help="Only this model.")
@click.option("--split", help="Only this split.")
@click.option("--corpus-version", "corpus", help="Only the corpus with this `version`.")
def command(
    file: Path | None, output_format: str, corpora: tuple[str, ...], **wanted: str | None
) -> None:
    """Print FILE's measurements, or those that this package was built with.

    `badge` is an SVG of one measurement, and `shields` the same as shields.io endpoint JSON.
    """
    from system1_action.measurements.badge import badge_of, badge_svg, shields_json
    from system1_action.measurements.entries import json_text

    listed = read_listing(file, corpora)
    for field, value in wanted.items():
        if value is not None:
            listed = _only(listed, field, value)
    if output_format == "json":
        click.echo(json_text([one.as_json() for one in listed]))
    elif output_format == "badge":
        click.echo(badge_svg(badge_of(listed)))
    elif output_format == "shields":
        click.echo(json_text(shields_json(badge_of(listed))))
    else:
        from system1_action.measurements.markdown import measurements_markdown

        click.echo(measurements_markdown(listed), nl=False)


def _only(listed: list["Listed"], field: str, value: str) -> list["Listed"]:
    if matching := [one for one in listed if getattr(one.entry, field) == value]:
        return matching
    known = {getattr(one.entry, field) for one in listed} - {None}
    advice = suggestion(value, known) if known else " Leave that flag out."
    raise Refusal(f"No matching measurement has the {field} `{value}`.{advice}")
