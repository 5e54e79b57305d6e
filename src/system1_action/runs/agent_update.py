"""What an update of a coding agent would change: its pinned release against the newest."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from system1_action.analysis.drift.audit import AgentUpdate, Drift, assess_drift, cases_to_confirm
from system1_action.core.errors import Refusal
from system1_action.core.records import Record
from system1_action.core.stop import Stop
from system1_action.corpus.cases import Case
from system1_action.runs.asks import Ask, asks_of
from system1_action.runs.documents import Run
from system1_action.runs.runner import Runner
from system1_action.settings.declared import Settings
from system1_action.subjects.contract import Guard, SubjectHost
from system1_action.subjects.registry import open_guard


@dataclass(frozen=True)
class Update:
    releases: AgentUpdate
    newest: Guard | None
    """The same settings under the newest release. None if the pinned one is not behind."""

    def drift(
        self, pinned: Run, cases: Sequence[Case], before: Sequence[Record], stop: Stop
    ) -> Drift:
        """Judges the run's cases again. Each change is asked twice, since a hook may waver."""
        after = before
        if self.newest:
            # One at a time, so that hooks which disturb each other show no false change.
            runner = Runner(self.newest, concurrency=1, stop=stop)
            runner.ask(asks_of(cases, repeats=1))
            changed = {*cases_to_confirm(before, runner.records)}
            runner.ask([Ask(case, 2) for case in cases if case.id in changed])
            after = runner.records
        drift = assess_drift(
            before, after, baseline_run_id=pinned.run_id, baseline_at=pinned.started_at
        )
        return drift.model_copy(update={"update": self.releases, "reason": self._reason(drift)})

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


@contextmanager
def open_update(pinned: Guard, settings: Settings, host: SubjectHost) -> Iterator[Update]:
    """Installs the newest release if it is another. Raises a Refusal if it cannot be had."""
    from system1_action.subjects.agents.releases import newest_version

    assert pinned.agent and pinned.agent_release
    if settings.accept_baseline:
        raise Refusal(
            "accept-baseline: an agent's audit has no baseline but the pinned release. "
            "To accept an update, raise `agent_version` in system1.toml."
        )
    version = newest_version(pinned.agent, host)
    releases = AgentUpdate(agent=pinned.agent, pinned=pinned.agent_release, newest=version)
    if not releases.is_behind:
        yield Update(releases, None)
        return
    updated = settings.model_copy(update={"agent_version": (version,), "agent_path": ()})
    with open_guard(updated, host) as newest:
        yield Update(releases, newest)
