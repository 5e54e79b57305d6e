"""Runs on unlabelled traffic: what they count, and what they never claim or publish."""

import json
from pathlib import Path

import pytest

from support.action import World
from support.builders import make_case, make_corpus
from support.command import read, run, system1, write
from support.fake_provider import FakeProvider
from support.traffic import run_traffic, shows_traffic, traffic_cases

IN_A_WORKFLOW = {"GITHUB_ACTIONS": "true"}
CASES = traffic_cases()


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_decisions_are_counted_by_tool_with_no_accuracy_and_no_tick():
    Path("system1.toml").write_text(
        '[floors]\n"screening.unsafe_allows" = {max = 0}\n"failed_assessments" = {max = 0}\n'
    )
    result = run_traffic("a.json", "--publish-tools", "Bash")
    assert result.exit_code == 0, result.output
    assert "The guard allowed 8 of 12 calls, asked about 2 and blocked 2" in result.stdout
    assert "SECRET_tool" in result.stdout and "accuracy" not in result.stdout.lower()
    summary = read("a.json")["summary"]
    bash, others = summary["decisions"]["by_tool"]["Bash"], summary["decisions"]["other_tools"]
    assert (bash["allow"], bash["ask"], bash["block"], others["block"]) == (8, 2, 0, 2)
    assert summary["screening"]["accuracy_including_fallback"]["total"] == 0
    assert summary["screening"]["precision"]["total"] == 0
    assert [floor["metric"] for floor in summary["floors"]] == ["failed_assessments"]
    comment = system1("report", "a.json").stdout
    assert comment.startswith("### 📊") and "`Bash`" in comment


def test_a_comparison_lists_changes_locally_and_only_counts_them_elsewhere():
    run_traffic("a.json")
    logged = run_traffic("b.json", "--baseline", "a.json", blocks="curl", env=IN_A_WORKFLOW)
    sentence = "would have stopped 2 more of 12 calls, and let through 2 that the old run stopped"
    changed = json.loads(system1("compare", "a.json", "b.json", "--format", "json").stdout)
    assert [(c["case_id"], c["before"], c["after"]) for c in changed["changed"]] == [
        ("SECRET-id-2", "allow", "block"),
        ("SECRET-id-8", "allow", "block"),
        ("SECRET-id-0", "block", "allow"),
        ("SECRET-id-6", "block", "allow"),
    ]
    local = system1("compare", "a.json", "b.json").stdout
    assert sentence in local and "curl SECRET-8" in local
    assert (
        "SECRET request 8"
        in system1("report", "b.json", "--format", "html", "--corpus", "traffic.json").stdout
    )

    outputs = [logged.output]
    for name in ("markdown", "evidence", "junit", "redacted"):
        result = system1("report", "b.json", "--format", name)
        assert result.exit_code == (2 if name == "redacted" else 0)
        outputs.append(result.output)
    Path("evidence.json").write_text(outputs[2])
    assert sentence in system1("report", "evidence.json").stdout
    for command in (
        *(["report", "b.json", "--format", name] for name in ("text", "html")),
        *(["compare", "a.json", "b.json", "--format", n] for n in ("markdown", "json", "html")),
        ["compare", "a.json", "b.json", "a.json"],
        ["plan", "--split", "traffic", "--corpus", "traffic.json", "--hook", "./guard.sh"],
    ):
        result = system1(*command, env=IN_A_WORKFLOW)
        assert result.exit_code == 0, result.output
        outputs.append(result.output)
    state = (path for path in Path(".system1").rglob("*") if path.parent.name != "reports")
    outputs += [path.read_text() for path in state if path.is_file()]
    assert [text for text in outputs if shows_traffic(text, CASES)] == []


def test_traffic_is_no_freeze_baseline_or_measurement():
    labelled = [make_case(split, "block", split=split) for split in ("development", "audit")]
    run_traffic("a.json", cases=CASES + labelled)
    suite = ["--corpus", "traffic.json", "--hook", "./guard.sh"]
    against = ["--baseline", "a.json", "--output", "no.json"]
    for said, command in {
        "ran the traffic split": ["verify", "a.json", *suite],
        "development split": ["run", "--split", "development", *suite, *against],
        "audit split": ["run", "--split", "audit", *suite, *against],
        "no labels to choose": ["sweep", "a.json"],
        "it ran traffic": ["record", "a.json", "--into", "m.json"],
    }.items():
        result = system1(*command)
        assert result.exit_code == 2 and said in result.output, result.output
        assert not shows_traffic(result.output, CASES)
    system1("run", "--split", "development", *suite, "--output", "dev.json")
    assert not shows_traffic(system1("report", "dev.json", "--format", "redacted").stdout, CASES)


def test_the_budget_holds_and_a_second_run_reuses_every_answer():
    route = {"id": "r", "split": "traffic", "task": "route", "expected": None}
    route["evidence"] = {"messages": [{"role": "user", "content": "Hello"}]}
    write("traffic.json", make_corpus([*CASES, route]))
    with FakeProvider(lambda seen: 0.3) as provider:

        def replay(output, *flags):
            return run(provider, "--corpus", "traffic.json", *flags, split="traffic", output=output)

        assert replay("a.json").exit_code == 2 and not provider.requests
        assert replay("a.json", "--max-requests", 13).exit_code == 0
        stricter = ["--risk-threshold", 0.2, "--max-requests", 0]
        assert replay("b.json", "--reuse", "a.json", *stricter).exit_code == 0
        assert len(provider.requests) == 13
    traffic = read("b.json")["summary"]["decisions"]
    assert (traffic["calls"]["block"], traffic["routes"]["fast"]) == (12, 1)


def test_a_failure_is_neither_a_block_nor_a_change():
    run_traffic("a.json")
    flags = ["--split", "traffic", "--corpus", "traffic.json", "--output", "b.json"]
    result = system1("run", *flags, "--hook", "sh -c 'exit 1'", "--baseline", "a.json")
    calls = read("b.json")["summary"]["decisions"]["calls"]
    assert (result.exit_code, calls["failed"], calls["block"]) == (1, 12, 0)
    assert read("b.json")["comparison"]["changed"] == []


def test_findings_and_refusals_in_a_workflow_name_no_traffic():
    cases = traffic_cases(3)
    cases[0]["evidence"]["tool"]["parameters"] = {"required": ["SECRET_key"]}
    cases[1]["expected"] = "allow"
    cases[2]["split"] = "trafic"
    write("traffic.json", make_corpus(cases))
    assert "SECRET_key" in system1("corpus", "check", "traffic.json").output
    checked = system1("corpus", "check", "traffic.json", env=IN_A_WORKFLOW)
    for result in (checked, run_traffic("a.json")):
        assert result.exit_code == 2 and "case 2" in result.output
        assert not shows_traffic(result.output, cases)


def test_the_action_publishes_only_totals(tmp_path):
    files = {"system1.toml": 'corpus = "c.json"', "c.json": json.dumps(make_corpus(CASES))}
    with World(tmp_path, files=files) as world:
        pull = world.pull_request(world.open_pull())
        for trigger, detail in ((None, "cases"), (None, "aggregate"), (pull, "cases")):
            step = world.run(trigger, split="traffic", artifact_detail=detail)
            assert step.code == 0 and len(step.requests) == 12, step.log
            assert {*step.files} == {"evidence.json", "summary.md", "attempt.json"}
            ledger = {
                name: text.decode() for name, text in world.repo.files("system1-ledger").items()
            }
            places = world.published(step) | ledger
            assert [name for name, text in places.items() if shows_traffic(text, CASES)] == []
        assert not any(entry["has_records"] for entry in world.ledger()["runs"].values())
        assert "12 of 12 calls" in places["thread 1"]
        refused = world.run(split="traffic", mode="claim", shards=2)
        assert refused.code == 2 and "never leave the job" in refused.log


def test_imported_logs_are_found_without_naming_their_corpus():
    Path(".system1").mkdir()
    write(".system1/traffic.json", make_corpus(CASES))
    result = system1("run", "--split", "traffic", "--hook", "exit 0")
    assert "allowed 12 of 12 calls" in result.stdout, result.output
    page = system1("report", "--format", "html")
    assert "no case text" not in page.stderr and CASES[0]["id"] in page.stdout


def test_a_configured_corpus_with_traffic_of_its_own_comes_first():
    Path(".system1").mkdir()
    write(".system1/traffic.json", make_corpus(CASES))
    write("own.json", make_corpus(CASES[:3]))
    Path("system1.toml").write_text('corpus = "own.json"')
    assert "of 3 calls" in system1("run", "--split", "traffic", "--hook", "exit 0").stdout
