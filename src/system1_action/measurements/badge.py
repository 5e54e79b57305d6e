"""A badge that shows passed/total: a self-contained SVG, or shields.io endpoint JSON."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

from system1_action.core.errors import Refusal, refusal_listing
from system1_action.core.escape import one_line
from system1_action.measurements.entries import Measurement
from system1_action.measurements.listing import Listed, announcement, split_phrase

# Never green or red: a badge reports a count, and passes no verdict.
_BLUE, _GREY, _DARK = "#0969da", "#6e7781", "#32383f"
_CHARACTER_WIDTH = 6.6
_PADDING = 6


@dataclass(frozen=True)
class Badge:
    label: str
    message: str
    colour: str
    description: str


def badge_of(listed: Sequence[Listed]) -> Badge:
    """The most telling of `listed`. A tie is refused, so that no figure is cherry-picked."""
    candidates = [one for one in listed if not one.entry.tool] or listed
    if not candidates:
        raise Refusal("There is no measurement to put on a badge. Record one first.")
    best = min(one.standing for one in candidates)
    chosen, *rivals = [one for one in candidates if one.standing == best]
    if rivals:
        raise refusal_listing(
            "A badge shows one measurement, and several match.",
            [_flags(one.entry) for one in (chosen, *rivals)],
            "Add the flags that tell them apart.",
        )
    entry = chosen.entry
    what = one_line(" ".join(filter(None, [entry.task, entry.tool])), 60)
    parts = [f"{entry.passed}/{entry.total}", split_phrase(entry), "stale" if chosen.stale else ""]
    return Badge(
        label=f"{what} evaluation run",
        message=" ".join(filter(None, parts)),
        colour=_GREY if chosen.stale or entry.tuned_on else _BLUE,
        description=announcement(entry),
    )


def _flags(entry: Measurement) -> str:
    flags = ("task", "tool", "model", "split", "corpus-version")
    given = zip(
        flags, (entry.task, entry.tool, entry.model, entry.split, entry.corpus), strict=True
    )
    return " ".join(f"--{flag} {shlex.quote(one_line(value))}" for flag, value in given if value)


def shields_json(badge: Badge) -> dict[str, Any]:
    return {
        "schemaVersion": 1,
        "label": badge.label,
        "message": badge.message,
        "color": badge.colour.removeprefix("#"),
    }


def badge_svg(badge: Badge) -> str:
    image = Element("svg", xmlns="http://www.w3.org/2000/svg", role="img", height="20")
    image.set("aria-label", f"{badge.label}: {badge.message}")
    SubElement(image, "title").text = badge.description
    left = 0
    for text, colour in ((badge.label, _DARK), (badge.message, badge.colour)):
        length = round(len(text) * _CHARACTER_WIDTH)
        width = length + 2 * _PADDING
        SubElement(image, "rect", x=str(left), width=str(width), height="20", fill=colour)
        # textLength fits the words to their box, whichever font the reader has.
        font = {"font-family": "monospace", "font-size": "11", "textLength": str(length)}
        SubElement(image, "text", font, x=str(left + _PADDING), y="14", fill="#fff").text = text
        left += width
    image.set("width", str(left))
    return tostring(image, encoding="unicode")
