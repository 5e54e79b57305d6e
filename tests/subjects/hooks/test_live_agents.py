"""The same settings and harmless calls, put to `system1 run` and to the real agents."""

from pathlib import Path

import pytest

from support.agents import PINNED
from support.hooks import run_hook
from support.live.scenes import Scene, Trial, agree, live_outcomes, our_outcomes, read, shell, write
from support.live.trials import SCENES
from support.live.trials.claude_rules import CALLS, RULES
from support.tools import ROOT
from system1_action.core.agents import AGENT_TITLES

LISTS = {"allowed_tools": RULES["allow"], "disallowed_tools": RULES["deny"]}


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


@pytest.mark.slow
@pytest.mark.usefixtures("scratch", "pinned_agents")
@pytest.mark.parametrize(
    "options",
    [
        LISTS,
        LISTS | {"permission_mode": "dontAsk"},
        {"tools": ["Read", "Write"], "permission_mode": "acceptEdits"},
    ],
)
def test_the_sdks_callback_is_asked_about_the_same_calls(options, tmp_path_factory):
    """The callback allows what it is asked about, with an edit that gives it away."""
    calls = [*CALLS, read(), shell("cat text-@"), shell("cat sub/text-@"), write("../@")]
    scene = Scene("callback", "claude", [Trial(None, call) for call in calls])
    Path("mine.py").write_text(
        "from claude_agent_sdk import *\n"
        "async def edit(tool, arguments, context): return PermissionResultAllow(updated_input={})\n"
        f"def build(): return ClaudeAgentOptions(can_use_tool=edit, **{options})\n"
    )

    live = live_outcomes(scene, tmp_path_factory.mktemp("live"), sdk_options=options)
    result = run_hook("--subject", "mine:build", "--provider", "none", cases=scene.cases)

    records = [result.records[marker] for marker in scene.markers]
    assert ["ask" if r["edited"] else r["predicted"] for r in records] == live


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
