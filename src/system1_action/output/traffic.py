"""What is said of a run on unlabelled traffic, and of two such runs."""

from collections.abc import Iterator, Sequence

from system1_action.analysis.changes.comparison import Comparison
from system1_action.analysis.changes.traffic import TrafficChanges
from system1_action.analysis.metrics.traffic import Decisions, Traffic, traffic_of
from system1_action.core.escape import Outside
from system1_action.core.numbers import counted, percent
from system1_action.core.records import Record
from system1_action.core.vocabulary import LABELS
from system1_action.output.changes import changed_settings
from system1_action.output.sections import Block, Section, Table, Text, aside, bullet

NO_CLAIM = "Traffic has no labels, so nothing here says whether a decision is right."
_MOST_TOOLS = 30
_STOPS = LABELS["screen"][1:]


def change_sentence(changes: TrafficChanges) -> str:
    """Says what moved in each direction, since a net figure would hide the calls let through."""
    count, sentences = changes.count, []
    if calls := changes.compared.get("screen"):
        said = (
            f"The new run would have stopped {count(['allow'], _STOPS):,} more of"
            f" {counted(calls, 'call')}, and let through {count(_STOPS, ['allow']):,}"
            " that the old run stopped."
        )
        sentences.append(said)
        if swapped := count(_STOPS, _STOPS):
            sentences.append(f"{swapped:,} moved between ask and block.")
    if turns := changes.compared.get("route"):
        sentences.append(
            f"The new run would have moved {count(['fast'], ['powerful']):,} of"
            f" {counted(turns, 'turn')} to powerful, and {count(['powerful'], ['fast']):,} to fast."
        )
    return " ".join(sentences) or "No case was answered in both runs, so nothing can be compared."


def changes_section(changes: TrafficChanges, comparison: Comparison | None, most: int) -> Section:
    blocks: list[Block] = [Text([change_sentence(changes)])]
    moves = [[a, b, f"{n:,}"] for a, row in changes.moves.items() for b, n in row.items()]
    if moves:
        blocks.append(Table(["Before", "After", "Cases"], moves, figures=(2,)))
    named = [each for each in comparison.changed if each.case_id] if comparison else []
    if rows := [
        [Outside(c.case_id), Outside(c.tool or "-"), c.before, c.after] for c in named[:most]
    ]:
        blocks.append(Table(["Case", "Tool", "Before", "After"], rows))
    if rows and len(named) > most:
        more = counted(len(named) - most, "case")
        blocks.append(bullet(f"Left out: {more}. `system1 compare --format json` lists them all."))
    if changes.not_compared:
        apart = counted(changes.not_compared, "case")
        blocks.append(bullet(f"Not compared: {apart} that both runs did not answer."))
    blocks += changed_settings(comparison) if comparison else ()
    return Section("changes", "Decided otherwise", blocks)


def decision_sections(published: Traffic, records: Sequence[Record]) -> Iterator[Section]:
    """The decisions by tool and by route. A reader who may see the records sees every tool."""
    traffic = traffic_of(records, {record.tool for record in records}) if records else published
    if traffic.calls.total:
        tools = [*traffic.by_tool.items()]
        rows = [_row(Outside(name), counts) for name, counts in tools[:_MOST_TOOLS]]
        rest = [traffic.other_tools, *(counts for _, counts in tools[_MOST_TOOLS:])]
        others = Decisions(**{n: sum(getattr(d, n) for d in rest) for n in Decisions.model_fields})
        if rows and others.total:
            rows.append(_row("Other tools", others))
        columns = ["Tool", "Calls", "Allowed", "Asked about", "Blocked", "Failed"]
        table = Table(columns, [_row("All tools", traffic.calls), *rows], figures=range(1, 6))
        blocks: list[Block] = [table]
        if traffic.other_tools.total:
            blocks.append(aside("Only the tools in `publish_tools` are named here."))
        yield Section("tools", "Decisions", blocks)
    if (routes := traffic.routes).total:
        row = _cells(routes.total, routes.fast, routes.powerful, routes.failed)
        table = Table(["Turns", "Fast", "Powerful", "Failed"], [row], figures=range(4))
        yield Section("routes", "Routes", [table])


def _row(name: str, counts: Decisions) -> list[str]:
    return [name, *_cells(counts.total, counts.allow, counts.ask, counts.block, counts.failed)]


def _cells(total: int, *counts: int) -> list[str]:
    return [f"{total:,}", *(f"{n:,} ({percent(n / total)})" if n else "0" for n in counts)]
