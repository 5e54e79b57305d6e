"""A hook has no model, price or threshold, and no output suggests that it has."""

import pytest

from support.command import run, system1
from support.hooks import run_hook, script

pytestmark = pytest.mark.usefixtures("scratch")


def test_a_comparison_says_that_the_hook_changed_and_gives_it_no_cost(provider):
    for code in (0, 2):
        hook = run_hook("--hook", script("guard.sh", f"exit {code}")).output_file
    shown = system1("compare").stdout
    assert "- Changed: the guard's code or settings." in shown
    assert "| `1. hook guard.sh (before)` | `2. hook guard.sh (after)` |" in shown
    assert "cost" not in shown.lower()
    assert not any(noise in shown for noise in ("none", "sha256", "USD", "Answered by"))

    run(provider, "--corpus", "corpus.json", "--max-requests", 1, output="model.json")
    mixed = system1("compare", "model.json", hook).stdout
    assert "| Cost of 1,000 decisions | USD" in mixed and "| unknown |" in mixed
    assert '"hook guard.sh"' in mixed
    assert not any(noise in mixed for noise in ("none", "sha256"))


@pytest.mark.parametrize("flag", ["--risk-threshold", "--ask-threshold", "--route-minimum"])
def test_a_threshold_given_with_a_hook_is_warned_of(flag):
    value = 0.3 if "ask" in flag else 0.7
    result = run_hook("--hook", script("guard.sh", "exit 2"), flag, value)
    assert result.exit_code == 0
    assert f"Warning: {flag}: changes no decision" in result.stderr


def test_a_threshold_in_the_file_or_for_a_model_is_not_warned_of(scratch):
    (scratch / "system1.toml").write_text("risk_threshold = 0.7")
    from_file = run_hook("--hook", script("guard.sh", "exit 2"))
    for_model = system1("plan", "--corpus", "corpus.json", "--risk-threshold", 0.6)
    for result in (from_file, for_model):
        assert result.exit_code == 0 and "changes no decision" not in result.output
