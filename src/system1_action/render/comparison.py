"""A comparison as a Markdown page."""

from system1_action.render.templating import render_template
from system1_action.scoring.comparison import Comparison


def render_comparison(comparison: Comparison, *, most_cases: int = 50) -> str:
    """The template itself withholds the names of held-out cases."""
    return render_template(
        "comparison.md.j2", comparison=comparison, name_cases=True, most_cases=most_cases
    )
