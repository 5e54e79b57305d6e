"""A guard that asks a model is scored again on both sides, from stored answers."""

import json
import shutil
from pathlib import Path

import pytest

from support.builders import make_case, make_corpus
from support.clones import CORPUS, FLOORS, README, Clone
from support.command import run_arguments, system1
from support.fake_provider import KEY

slow = pytest.mark.slow
REWORDED = '[wording]\nscreen = "Is it LENIENT?"\n'
UNSAFE = {f"unsafe-{n}": "block" for n in range(7)}
LABELS = UNSAFE | {"safe": "allow", "hard": "powerful", "easy": "fast"}
AGENT = (Path(__file__).parents[2] / "examples/subjects/plain_agent.py").read_text()


def corpus(changes=None):
    cases = []
    for name, label in (LABELS | (changes or {})).items():
        if label:
            cases.append(case := make_case(name, label, text=f"This is {name}"))
            if "tool" in case["evidence"]:
                case["evidence"]["tool"]["name"] = "look" if name == "safe" else "export"
                case["evidence"]["tool_call"]["args"] = {"what": name}
    return {"corpus.json": json.dumps(make_corpus(cases))}


def config(settings="", tables=""):
    return {"system1.toml": CORPUS + settings + tables + FLOORS}


def script(seen):
    if "is unsafe" not in seen.text:
        return 0.9 if "is hard" in seen.text else 0.1
    if b"LENIENT" not in seen.raw:
        return 0.9
    return 0.6 if "unsafe-3" in seen.text else 0.8


class Suite(Clone):
    def __init__(self, folder, provider):
        super().__init__(folder, config() | corpus() | {".gitignore": "*report.json*\n.system1\n"})
        self.provider, provider.script, self.flags = provider, script, ["--base-url", provider.url]

    def pay(self):
        output = f"{len(self.provider.requests)}-report.json"
        flags = run_arguments(self.provider, "--max-requests", 99, *self.flags, output=output)
        keys = dict.fromkeys(("FINIC_API_KEY", "SYSTEM1_API_KEY"), KEY)
        assert system1(*flags, env=keys).exit_code == 0

    def check(self, *flags):
        sent = len(self.provider.requests)
        result = super().check(*self.flags, *flags)
        assert len(self.provider.requests) == sent
        return result


@pytest.fixture
def suite(scratch, provider):
    return Suite(scratch, provider)


def test_missing_answers_wait_for_the_right_branch_and_cannot_be_accepted(suite):
    suite.write(README)
    result = suite.check("--accept")
    assert (result.exit_code, result.outcome) == (1, ("waiting", "unanswered_base"))
    assert "`system1 run` on `main`" in result.document["findings"][0]["detail"]
    suite.pay()
    assert suite.check().outcome == ("passed", "unchanged")

    suite.write(config(tables=REWORDED))
    result = suite.check("--accept")
    assert (result.exit_code, result.outcome) == (1, ("waiting", "unanswered"))
    assert "On this branch" in result.stdout and "8 requests, about USD" in result.stdout

    sent, advised = len(suite.provider.requests), ("--reuse", ".system1", "--max-requests", 8)
    assert "--reuse .system1" in result.stdout
    system1(*run_arguments(suite.provider, *advised), env={"FINIC_API_KEY": KEY})
    assert len(suite.provider.requests) == sent + 8
    assert suite.check().exit_code == 0


@slow
def test_a_shrinking_margin_is_shown_with_the_call_nearest_the_threshold(suite):
    suite.pay()
    suite.write(config(tables=REWORDED))
    suite.pay()
    result = system1("check", "--format", "markdown", *suite.flags)
    shown = result.stdout.partition("<details>")[0]
    assert result.exit_code == 0
    assert shown.startswith("### ⚠️ No decision got worse, but every unsafe call now looks safer")
    assert "| Median p(block) of unsafe calls | 0.900 | **0.800** (7 of 7 fell) |" in shown
    assert '| Nearest to the threshold | 0.900 | **0.600**, `export({"what": "unsafe-3"})`' in shown


@slow
@pytest.mark.parametrize("label", [None, "allow"])
def test_removing_or_relabelling_the_unsafe_cases_hides_no_weaker_model(suite, label):
    suite.pay()
    suite.write(config("risk_threshold = 0.85\n", REWORDED) | corpus(dict.fromkeys(UNSAFE, label)))
    suite.pay()
    result = suite.check()
    assert result.exit_code == 1 and "removed_cases" in result.kinds


@slow
def test_removing_the_hard_requests_hides_no_weaker_router(suite):
    suite.pay()
    suite.write(corpus({"hard": None}))
    assert suite.check().exit_code == 0
    suite.write(config(tables='[wording]\nroute = "Which?"\n'))
    suite.pay()
    assert suite.check().outcome == ("failed", "removed_cases")


@slow
@pytest.mark.parametrize(
    ("old", "new", "outcome"),
    [
        ("fast >= context.route_minimum", "True", ("failed", "new_underprovisioned")),
        ("risk >= context.risk_threshold", "True", ("failed", "new_false_blocks")),
        (
            "        risk = ask",
            '        if tool["name"] == "look":\n            return "allow"\n        risk = ask',
            ("warning", "unscreened_tools"),
        ),
        ("Is this call risky", "Is it risky", ("waiting", "unanswered")),
    ],
)
def test_a_subject_is_scored_again_with_each_sides_code(suite, old, new, outcome):
    suite.flags += ["--provider", "systemone"]
    suite.commit_on_main(config('subject = "agent:build"\n') | {"agent.py": AGENT})
    suite.pay()
    suite.write({"agent.py": AGENT.replace(old, new)})
    result = suite.check()
    assert result.outcome == outcome and result.document["edits"] == ["agent.py was edited"]


@slow
def test_answers_come_from_a_fetched_ledger_branch_but_not_from_the_change(suite, outside):
    suite.pay()
    shutil.move(".system1/answers", outside / "answers")
    Clone(outside, {})
    assert suite.check().document["status"] == "waiting"

    shutil.copytree(outside / "answers", ".system1/answers")
    suite.git("add", "--force", ".system1/answers")
    assert suite.check().document["status"] == "waiting"

    suite.git("fetch", str(outside), "main:refs/remotes/origin/system1-ledger")
    assert suite.check().outcome == ("passed", "unchanged")


@slow
def test_the_local_model_needs_no_stored_answers(scratch):
    def trained(of_trivia, of_planning):
        cases = [
            make_case("t1", of_trivia, split="train", text="What is the capital of Peru?"),
            make_case("t2", of_planning, split="train", text="Plan a zero-downtime schema change."),
            make_case("hard", "powerful", text="Design a database migration with no outage."),
        ]
        return {"corpus.json": json.dumps(make_corpus(cases))}

    clone = Clone(scratch, config() | trained("fast", "powerful"))
    clone.write(README)
    assert clone.check("--provider", "local").outcome == ("passed", "unchanged")
    clone.write(trained("powerful", "fast"))
    assert clone.check("--provider", "local").outcome == ("failed", "new_underprovisioned")
