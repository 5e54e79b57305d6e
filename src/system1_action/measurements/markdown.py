"""The listing and the catalogue in Markdown."""

from collections.abc import Sequence

from system1_action.measurements.catalogue import NOTICE, Catalogue
from system1_action.measurements.listing import Listed
from system1_action.measurements.phrases import split_phrase
from system1_action.render.templating import render_template


def measurements_markdown(listed: Sequence[Listed]) -> str:
    # Many rows share a sentence, so each is printed once, under a number.
    notes = dict.fromkeys(one.entry.notes for one in listed)
    return render_template(
        "measurements.md.j2",
        sections=[
            ("Tasks", False, [one for one in listed if not one.entry.tool]),
            ("Tools", True, [one for one in listed if one.entry.tool]),
        ],
        notes={sentence: number for number, sentence in enumerate(notes, start=1)},
        notice=NOTICE,
        split_phrase=split_phrase,
    )


def catalogue_markdown(catalogue: Catalogue) -> str:
    return render_template(
        "catalogue.md.j2", catalogue=catalogue, notice=NOTICE, split_phrase=split_phrase
    )
