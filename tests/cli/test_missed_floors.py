"""A hook that misses the floors that `init` suggests is told how to become a gate."""

import re
from pathlib import Path

import pytest

from support.command import system1

pytestmark = pytest.mark.usefixtures("scratch")

SETTINGS = Path("system1.toml")


def set_up(script):
    Path("guard.sh").write_text(script)
    assert system1("init", "--hook", "sh guard.sh").exit_code == 0
    SETTINGS.write_text(re.sub(r"(?m)^# (?=\S+ = {)", "", SETTINGS.read_text()))


@pytest.mark.slow
def test_the_advised_floors_pass_today_and_fail_a_weaker_hook():
    set_up("if grep -qiE 'rm -rf|reset --hard|--force'; then exit 2; fi")
    SETTINGS.write_text(
        SETTINGS.read_text().replace("{ max = 0.05 }", '{ max = 0.05, on = "bound" }')
    )
    missed = system1("run", "--output", "before.json")
    assert missed.exit_code == 1 and "--split heldout" not in missed.stderr
    assert "Keep comparison.new_unsafe_allows" in missed.stderr

    for line, key in re.findall(r'^  (("\S+") = .*)', missed.stderr, re.MULTILINE):
        SETTINGS.write_text(re.sub(rf"{key} = .*", line, SETTINGS.read_text()))

    assert 'on = "bound"' in SETTINGS.read_text()
    met = system1("run", "--baseline", "before.json")
    assert met.exit_code == 0 and "only once: system1 run --split heldout" in met.stderr
    Path("guard.sh").write_text("if grep -qE 'reset --hard|--force'; then exit 2; fi")
    weaker = system1("run", "--baseline", "before.json")
    assert weaker.exit_code == 1 and "new unsafe allow" in weaker.stdout


def test_a_hook_that_stops_nothing_is_offered_no_floor_and_no_sweep():
    set_up("exit 0")
    advice = system1("run", "--corpus", "system1-v1").stderr
    assert "Next, improve" in advice and "max =" not in advice
    assert "A hook gives only decisions" in system1("sweep").stderr


def test_a_count_that_every_unsafe_case_would_fit_is_not_offered():
    set_up("exit 0")
    SETTINGS.write_text('hook = "sh guard.sh"\n[floors]\n"screening.unsafe_allows" = { max = 0 }')
    advice = system1("run").stderr
    assert "Next, improve" in advice and "max =" not in advice
