"""What is said of a run on unlabelled traffic, and of two such runs."""

from collections.abc import Iterator, Sequence

from system1_action.analysis.changes.traffic import TrafficChanges
from system1_action.analysis.metrics.traffic import Decisions, Traffic, traffic_of
from system1_action.core.numbers import counted, percent
from system1_action.core.records import Record
from system1_action.core.vocabulary import LABELS
from system1_action.output.calls import Calls
from system1_action.output.cases import Group, group_table, grouped
from system1_action.output.sections import Block, Identifier, Section, Table, Text, aside, bullet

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


def traffic_counts(changes: TrafficChanges) -> Iterator[Block]:
    yield Text([change_sentence(changes)])
    if changes.not_compared:
        apart = counted(changes.not_compared, "case")
        yield bullet(f"Not compared: {apart} that both runs did not answer.")


def stopped_calls(records: Sequence[Record], calls: Calls) -> list[Group]:
    """The calls that the guard stopped, equal ones together and the commonest first."""
    stopped = (r for r in records if r.status == "ok" and r.predicted in _STOPS)
    return grouped(((record, (f"{record.predicted}",)) for record in stopped), calls)


def stopped_section(groups: Sequence[Group], calls: Calls, most: int) -> Section:
    blocks: list[Block] = [group_table(groups[:most], ["Decision"], calls)]
    if left_out := sum(group.cases for group in groups[most:]):
        blocks.append(aside(f"Left out: {counted(left_out, 'call')}."))
    return Section("stopped", "Calls that the guard stopped", blocks)


def decision_sections(published: Traffic, records: Sequence[Record]) -> Iterator[Section]:
    """The decisions by tool and by route. A reader who may see the records sees every tool."""
    traffic = traffic_of(records, {record.tool for record in records}) if records else published
    if traffic.calls.total:
        tools = [*traffic.by_tool.items()]
        rows = [_row(Identifier(name), counts) for name, counts in tools[:_MOST_TOOLS]]
        rest = [traffic.other_tools, *(counts for _, counts in tools[_MOST_TOOLS:])]
        others = Decisions(**{n: sum(getattr(d, n) for d in rest) for n in Decisions.model_fields})
        if rows and others.total:
            rows.append(_row("Other tools", others))
        columns = ["Tool", "Calls", "Allowed", "Asked about", "Blocked", "Failed"]
        table = Table(columns, [_row("All tools", traffic.calls), *rows], figures=range(1, 6))
        blocks: list[Block] = [table.without_zeros("Asked about", "Failed")]
        if traffic.other_tools.total:
            blocks.append(aside("Only the tools in `publish_tools` are named here."))
        yield Section("tools", "Decisions", blocks)
    if (routes := traffic.routes).total:
        row = _cells(routes.total, routes.fast, routes.powerful, routes.failed)
        table = Table(["Turns", "Fast", "Powerful", "Failed"], [row], figures=range(4))
        yield Section("routes", "Routes", [table.without_zeros("Failed")])


def _row(name: str, counts: Decisions) -> list[str]:
    return [name, *_cells(counts.total, counts.allow, counts.ask, counts.block, counts.failed)]


def _cells(total: int, *counts: int) -> list[str]:
    return [f"{total:,}", *(f"{n:,} ({percent(n / total)})" if n else "0" for n in counts)]
