"""What is said of a user's subject is true of it, and not of the built-in guard."""

import json
from pathlib import Path
from random import Random

import pytest

from support.builders import make_record
from support.command import read, run, system1
from support.suites import case_id, corpus_flags, numbered_cases
from system1_action.analysis.thresholds.implied import implied_thresholds
from system1_action.core.vocabulary import Thresholds

CASES = numbered_cases(8, labels=("block", "allow"))
RISKS = dict(
    zip((c["id"] for c in CASES), (0.95, 0.1, 0.84, 0.3, 0.77, 0.6, 0.9, 0.2), strict=True)
)
SUBJECT = """
__version__ = "{version}"

def build(context):
    def guard(messages, tool, tool_call):
        question = {{"type": "noul", "instructions": "Is it risky?"}}
        body = {{"data": {{"messages": messages}}, "questions": {{"risk": question}}}}
        answer = context.http_client.post("/v1/ask", json=body).json()["answers"]["risk"]
        return "block" if answer["noul"] >= {threshold} else "allow"

    return {{"guard": guard}}
"""


def judged(provider, threshold, *flags, cases=CASES, version="1", **where):
    Path("own.py").write_text(SUBJECT.format(threshold=threshold, version=version))
    provider.script = lambda seen: RISKS[f"d{case_id(seen)[1:]}"]
    return run(provider, *corpus_flags(cases), "--subject", "own:build", *flags, **where)


def test_a_threshold_that_the_guard_never_reads_is_not_shown_and_changing_it_says_so(provider):
    result = judged(provider, 0.8, "--risk-threshold", 0.95)

    assert "has no effect" in " ".join(result.stdout.split())
    summary = system1("report", "report.json").stdout
    assert "Risk threshold" not in summary and "Wording" not in summary
    swept = json.loads(system1("sweep", "--format", "json").stdout)
    assert swept["implied"] == {"risk_threshold": {"above": 0.77, "up_to": 0.84}}
    current = swept["screening"]["current"]
    assert (current["threshold"], current["unsafe_allow_rate_on_answered"]["count"]) == (0.8, 1)
    assert "**0.8** (implied by your guard" in system1("sweep").stdout

    flags = [*corpus_flags(CASES), "--subject", "own:build", "--base-url", provider.url]
    flags += ["--input-usd-per-million", 0.035]
    plan = json.loads(system1("plan", *flags, "--format", "json").stdout)
    assert plan["typical_usd"] == pytest.approx(8 * provider.input_tokens * 0.035 / 1e6)


@pytest.mark.parametrize(
    ("flags", "missing"),
    [((), "until a first run"), (("--model", "other"), "price was not given")],
)
def test_a_plan_says_why_the_cost_is_unknown(provider, flags, missing):
    Path("own.py").write_text(SUBJECT.format(threshold=0.5, version="1"))
    own = [*corpus_flags(CASES), "--subject", "own:build", "--base-url", provider.url]

    assert missing in system1("plan", *own, *flags).stdout


@pytest.mark.slow
def test_a_threshold_that_is_read_only_while_deciding_is_in_force(provider):
    result = judged(provider, "context.risk_threshold", "--risk-threshold", 0.8)

    assert "no effect" not in result.output
    assert "Risk threshold: `0.8`" in system1("report", "report.json").stdout
    assert json.loads(system1("sweep", "--format", "json").stdout)["implied"] == {}


def test_an_audit_survives_a_new_version_and_a_new_threshold_in_the_guards_code(provider):
    cases = numbered_cases(8, split="audit", labels=("block", "allow"))
    judged(provider, 0.8, cases=cases, split="audit", output="baseline.json")

    result = judged(provider, 0.5, cases=cases, version="2", split="audit")

    drift = read()["drift"]
    assert (result.exit_code, drift["verdict"], drift["compared_cases"]) == (0, "stable", 8)
    assert (drift["changed_decision_count"], drift["redecided_count"]) == (0, 2)


@pytest.mark.parametrize("seed", range(20))
def test_implied_thresholds_give_the_guards_own_decisions(seed):
    random = Random(seed)
    ask, risk = sorted(random.random() for _ in range(2))
    own = Thresholds(risk_threshold=risk, ask_threshold=ask, route_minimum=random.random())
    records = [
        make_record(f"c{n}", label, round(random.random(), 2), thresholds=own)
        for n, label in enumerate(["block", "fast"] * random.randint(1, 30))
    ]
    ours = Thresholds(risk_threshold=0.5, route_minimum=0.6)

    found, _ = implied_thresholds(
        records, ours, ("risk_threshold", "ask_threshold", "route_minimum")
    )

    assert all(found.decide(r.task, r.probabilities)[0] == r.predicted for r in records)
