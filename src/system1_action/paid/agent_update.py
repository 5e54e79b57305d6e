"""What an update of a coding agent would change: its pinned release against the newest."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

from system1_action.analysis.drift.audit import (
    AgentUpdate,
    CaseChange,
    Drift,
    assess_drift,
    cases_to_confirm,
)
from system1_action.core.errors import Refusal
from system1_action.core.records import Record
from system1_action.core.stop import Stop
from system1_action.core.vocabulary import LABELS
from system1_action.corpus.cases import Case
from system1_action.output.calls import call_text, masked_call
from system1_action.paid.context import Context
from system1_action.paid.setup import Setup
from system1_action.runs.asks import Ask, asks_of
from system1_action.runs.documents import Run
from system1_action.runs.runner import Runner
from system1_action.subjects.contract import Guard
from system1_action.subjects.registry import open_guard


@dataclass(frozen=True)
class Update:
    releases: AgentUpdate
    pinned: Guard
    newest: Guard | None
    """The same settings under the newest release. None if the pinned one is not behind."""
    further: Sequence[Case]
    """The calls of `[must]`, and made-up ones. They count in no rate, and so have no records."""

    def drift(self, run: Run, cases: Sequence[Case], before: Sequence[Record], stop: Stop) -> Drift:
        """Judges the run's cases again. Each change is asked twice, since a hook may waver."""
        after, taken = before, {*map(call_text, cases)}
        further = {case.id: case for case in self.further if call_text(case) not in taken}
        if self.newest:
            # One at a time, so that hooks which disturb each other show no false change.
            old, new = (Runner(g, concurrency=1, stop=stop) for g in (self.pinned, self.newest))
            old.ask(asks_of([*further.values()], repeats=1))
            before, cases = [*before, *old.records], [*cases, *further.values()]
            new.ask(asks_of(cases, repeats=1))
            changed = {*cases_to_confirm(before, new.records)}
            new.ask([Ask(case, 2) for case in cases if case.id in changed])
            after = new.records
        drift = assess_drift(before, after, baseline_run_id=run.run_id, baseline_at=run.started_at)
        changes = [
            change.model_copy(update={"call": masked_call(further[change.case_id])})
            if change.case_id in further
            else change
            for change in sorted(drift.changed_decisions, key=_is_stricter)
        ]
        found = {"update": self.releases, "reason": self._reason(drift)}
        return drift.model_copy(update=found | {"changed_decisions": changes})

    def _reason(self, drift: Drift) -> str:
        if drift.verdict == "drifted":
            return (
                "Agents update themselves, so your team may run the newest release already. Read "
                f"the calls, adjust the rules, and set `agent_version` to {self.releases.newest}."
            )
        if drift.verdict == "stable":
            advice = f"On these calls it is safe to set `agent_version` to {self.releases.newest}."
            return advice if self.newest else "There is nothing to compare."
        if drift.unconfirmed_signals:
            return "A hook answers the same call in two ways, so a change need not be the agent's."
        return (
            f"Both releases answered only {drift.compared_cases:,} of {drift.baseline_cases:,} "
            f"calls. `system1 run --agent-version {self.releases.newest}` shows why."
        )


def _is_stricter(change: CaseChange) -> bool:
    return LABELS["screen"].index(change.after) > LABELS["screen"].index(change.before)


@contextmanager
def open_update(setup: Setup, context: Context) -> Iterator[Update | None]:
    """None for any other run. Installs the newest release, or refuses if it cannot be had."""
    settings, pinned = setup.settings, setup.subject
    if not (setup.audits_an_update and pinned.agent and pinned.agent_release):
        yield None
        return
    from system1_action.coverage.releases import cases_for_releases
    from system1_action.subjects.agents.releases import newest_version

    if settings.accept_baseline:
        raise Refusal(
            "accept-baseline: an agent's audit has no baseline but the pinned release. "
            "To accept an update, raise `agent_version` in system1.toml."
        )
    version = newest_version(pinned.agent, setup.host)
    releases = AgentUpdate(agent=pinned.agent, pinned=pinned.agent_release, newest=version)
    if not releases.is_behind:
        yield Update(releases, pinned, None, ())
        return
    may_quote = cache(context.may_quote)
    made_up = cases_for_releases(
        rule for rule in pinned.rules if rule.file and may_quote(rule.file)
    )
    further = {call_text(case): case for case in (*made_up, *settings.must.cases)}
    updated = settings.model_copy(update={"agent_version": (version,), "agent_path": ()})
    with open_guard(updated, setup.host) as newest:
        yield Update(releases, pinned, newest, [*further.values()])
