"""A sweep as Markdown."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

from system1_action.analysis.thresholds.sweep import (
    AskingSweep,
    Point,
    RoutingSweep,
    ScreeningSweep,
    Sweep,
)
from system1_action.output.certified import certified_paragraphs, shortest
from system1_action.output.templating import render_template

EVENLY_SPACED_ROWS = 21


def render_sweep(sweep: Sweep) -> str:
    certified = [*certified_paragraphs(sweep)]
    return render_template("sweep.md.j2", sweep=sweep, certified=certified, rows_of=_rows)


def _rows(
    task: ScreeningSweep | AskingSweep | RoutingSweep, is_implied: bool
) -> Iterator[dict[str, object]]:
    """A table's rows. A long one is thinned, but keeps its ends, the current point and the best."""
    points: Sequence[Point] = task.points
    thresholds = [point.threshold for point in points]
    current = "implied by your guard" if is_implied else "current"
    marked = {
        mark: bisect_left(thresholds, point.threshold)
        for mark, point in ((current, task.current), ("best", task.best))
        if point
    }
    steps = EVENLY_SPACED_ROWS - 1
    spaced = {step * (len(points) - 1) // steps for step in range(steps + 1)}
    for place in sorted({*spaced, *marked.values()}):
        is_off = isinstance(task, AskingSweep) and place == len(points) - 1
        above = None if place in (0, marked[current]) else thresholds[place - 1]
        yield {
            "threshold": "unset" if is_off else shortest(thresholds[place], above=above),
            "marks": [mark for mark, marked_place in marked.items() if marked_place == place],
            "point": points[place],
        }
