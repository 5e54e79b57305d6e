"""The same settings and harmless calls, put to `system1 run` and to the real agents."""

import pytest

from support.agents import PINNED
from support.live.scenes import agree, live_outcomes, our_outcomes
from support.live.trials import SCENES
from support.tools import ROOT
from system1_action.core.agents import AGENT_TITLES


@pytest.mark.slow
@pytest.mark.usefixtures("scratch", "pinned_agents")
@pytest.mark.parametrize("scene", SCENES, ids=lambda scene: f"{scene.agent}: {scene.name}")
def test_only_the_known_trials_differ_from_the_live_agent(scene, tmp_path_factory):
    live = live_outcomes(scene, tmp_path_factory.mktemp("live"))
    ours = our_outcomes(scene)

    surprises = [
        f"live: {real}, ours: {judged}, in {trial}"
        for trial, real, judged in zip(scene.trials, live, ours, strict=True)
        if agree(real, judged) == trial.differs
    ]
    assert not surprises, "\n".join(surprises)


@pytest.mark.parametrize(
    ("agent", "fewest"), [("claude", 200), ("codex", 40), ("gemini", 40), ("copilot", 40)]
)
def test_the_manual_gives_the_counts_of_the_live_comparisons(agent, fewest):
    trials = [trial for scene in SCENES if scene.agent == agent for trial in scene.trials]
    agreeing = sum(not trial.differs for trial in trials)

    assert len(trials) >= fewest
    assert agreeing >= 0.98 * len(trials)
    row = f"| {AGENT_TITLES[agent]} | {PINNED[agent]} | {agreeing} of {len(trials)} |"
    assert row in (ROOT / "docs/hooks.md").read_text()
