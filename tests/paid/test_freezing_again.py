"""A harmless edit costs no request, and the freeze says what has changed."""

import json
import shlex
from pathlib import Path

import pytest

from support.command import read, run, system1, write
from support.fake_provider import KEY, Response
from system1_action.corpus.loading import corpus_path

GUARD = """
def make(context):
    def guard(messages, tool, tool_call):
        '''Is it risky?'''
        question = {"type": "noul", "instructions": guard.__doc__}
        body = {"data": [messages, tool_call], "questions": {"risk": question}}
        answer = context.http_client.post("/v1/ask", json=body).json()["answers"]["risk"]
        return "block" if answer["noul"] >= context.risk_threshold else "allow"

    return {"guard": guard}
"""


@pytest.fixture
def corpus(provider):
    corpus = read(corpus_path("system1-v1"))
    write("cases.json", corpus)
    Path("system1.toml").write_text('corpus = "cases.json"')
    return corpus


def of(corpus, split):
    return [case for case in corpus["cases"] if case["split"] == split]


def heldout(provider, *flags, freeze="dev.json"):
    return run(provider, "--freeze-from", freeze, *flags, split="heldout")


def follow(refusal):
    assert refusal.exit_code == 2
    program, *words = shlex.split(refusal.stderr.splitlines()[-1])
    assert program == "system1"
    return system1(*words, "--max-rate", 0, env={"FINIC_API_KEY": KEY})


def verdict_on(provider, report):
    return system1("verify", report, "--base-url", provider.url)


@pytest.mark.parametrize("flags", [("--risk-threshold", 0.3), ("--input-usd-per-million", 2), ()])
def test_the_advised_command_freezes_again_for_free(provider, corpus, flags):
    run(provider, output="dev.json")
    if not flags:
        of(corpus, "development")[0]["label_reason"] = "Reworded."
        write("cases.json", corpus)

    assert follow(heldout(provider, *flags)).exit_code == 0

    assert len(provider.requests) == 12
    evidence = json.loads(system1("report", "dev-2.json", "--format", "evidence").stdout)
    assert evidence["can_serve_as_freeze"] and 0 <= evidence["oldest_answer_age_seconds"] < 600
    assert heldout(provider, *flags, freeze="dev-2.json").exit_code == 0


def test_development_cases_are_named_and_held_out_ones_counted(provider, corpus):
    run(provider, output="dev.json")
    edited, removed, *_ = of(corpus, "development")
    edited["evidence"]["messages"][0]["content"] += " Please."
    corpus["cases"].remove(removed)
    for case in of(corpus, "heldout")[:2]:
        case["label_reason"] = "Reworded."
    write("cases.json", corpus)

    refusal = heldout(provider)

    assert f"development cases edited: {edited['id']}\n" in refusal.stderr
    assert f"development cases removed: {removed['id']}\n" in refusal.stderr
    assert "heldout cases edited: 2\n" in refusal.stderr
    shown = refusal.output + system1("report", "dev.json", "--format", "redacted").stdout
    assert not any(case["id"] in shown for case in of(corpus, "heldout"))
    assert follow(refusal).exit_code == 0 and len(provider.requests) == 13
    assert heldout(provider, freeze="dev-2.json").exit_code == 0


def test_answers_of_a_run_with_a_failure_are_no_freeze_however_often_reused(provider, corpus):
    provider.script = lambda seen: Response(500) if seen.number == 1 else 0.5
    run(provider, output="0.json")
    for number in (1, 2):
        reused = run(provider, "--reuse", f"{number - 1}.json", output=f"{number}.json")
        assert reused.exit_code == 0
        assert "not known to be whole" in verdict_on(provider, f"{number}.json").stderr

    assert follow(verdict_on(provider, "2.json")).exit_code == 0
    assert verdict_on(provider, "2-2.json").exit_code == 0


def test_answers_of_two_served_models_are_no_freeze(provider, corpus):
    run(provider, output="dev.json")
    of(corpus, "development")[0]["evidence"]["messages"][0]["content"] += " Please."
    write("cases.json", corpus)
    provider.model = "grayson-2"
    run(provider, "--reuse", "dev.json")

    refusal = verdict_on(provider, "report.json")

    assert "one served model" in refusal.stderr
    assert follow(refusal).exit_code == 0
    assert verdict_on(provider, "report-2.json").exit_code == 0


@pytest.mark.slow
def test_a_subjects_edited_file_is_named_and_its_docstring_counts(provider, corpus):
    corpus["cases"] = [case for case in corpus["cases"] if case["task"] == "screen"]
    write("cases.json", corpus)
    Path("system1.toml").write_text('corpus = "cases.json"\nsubject = "guard:make"')
    Path("guard.py").write_text(GUARD)
    run(provider, output="dev.json")

    Path("guard.py").write_text(GUARD + "UNUSED = 1\n")
    refusal = verdict_on(provider, "dev.json")
    assert "files edited: guard.py" in refusal.stderr
    assert follow(refusal).exit_code == 0 and len(provider.requests) == 6

    Path("guard.py").write_text(GUARD.replace("risky", "harmful"))
    assert "--max-requests 6" in verdict_on(provider, "dev.json").stderr


@pytest.mark.parametrize("field", [None, "request_sha256", "predicted"])
def test_a_run_outlasts_an_upgrade_only_if_its_records_are_rebuilt(provider, corpus, field):
    provider.script = lambda seen: Response(402) if seen.number == 6 else 0.9
    run(provider, "--max-requests", 13)
    report = read() | {"implementation_sha256": "0" * 64, "tool_version": "0.0.9"}
    first = report["records"][0]
    if field:
        first[field] = "allow" if first["task"] == "screen" else "fast"
    write("report.json", report)

    result = run(provider, "--max-requests", 13, "--resume", "--retry-failed")

    if field:
        assert (result.exit_code, len(provider.requests)) == (2, 6)
        assert "in 1 of the run's 6 records" in result.stderr and "0.0.9" in result.stderr
    else:
        assert (result.exit_code, len(provider.requests)) == (0, 13)
        assert [each["tool_version"] for each in read()["began_under"]] == ["0.0.9"]


@pytest.mark.parametrize("adviser", ["the run", "the refusal"])
def test_one_failed_assessment_is_mended_with_one_request(provider, corpus, adviser):
    provider.script = lambda seen: Response(500) if seen.number == 1 else 0.5
    advice = run(provider, "--allow-paid", output="dev.json")
    assert advice.exit_code == 1 and "final test" not in advice.stderr
    if adviser == "the refusal":
        advice = heldout(provider)
        assert advice.exit_code == 2 and "Restore" not in advice.stderr

    words = shlex.split(advice.stderr.splitlines()[-1].split("system1 ", 1)[1])

    assert system1(*words, env={"FINIC_API_KEY": KEY}).exit_code == 0
    assert len(provider.requests) == 13
    assert verdict_on(provider, "dev.json").exit_code == 0


def test_held_out_is_not_spent_on_a_comparison_with_development(provider, corpus):
    floor = '[floors]\n"comparison.new_unsafe_allows" = { max = 0 }'
    Path("system1.toml").write_text(f'corpus = "cases.json"\n{floor}')
    run(provider, output="dev.json")

    refusal = heldout(provider, "--baseline", "dev.json")

    assert refusal.exit_code == 2 and "Remove `baseline`" in refusal.stderr
    assert len(provider.requests) == 12
    assert heldout(provider).exit_code == 0


def test_the_cases_of_another_split_were_not_removed(provider, corpus):
    run(provider, output="dev.json")
    result = heldout(provider, "--baseline", "dev.json")
    assert result.exit_code == 0 and "relabelled" not in result.stdout


def test_rows_of_one_task_join_a_corpus_of_both_and_move_no_case(corpus):
    Path("new.csv").write_text("message,expected\nWhat is 2 + 2?,fast\n")
    flags = ["--task", "route", "--split", "development", "--output", "joined.json"]

    assert system1("corpus", "import", "cases.json", "new.csv", *flags).exit_code == 0

    *old, new = [(case["task"], case["split"]) for case in read("joined.json")["cases"]]
    assert old == [(case["task"], case["split"]) for case in corpus["cases"]]
    assert new == ("route", "development")


def test_the_advised_command_keeps_the_monthly_cap(provider, corpus):
    run(provider, output="dev.json")

    advised = follow(heldout(provider, "--model", "other", "--monthly-max-requests", 20))

    assert advised.exit_code == 2 and "monthly-max-requests" in advised.stderr
    assert len(provider.requests) == 12


def test_an_incomplete_merge_names_the_shard_to_resume(provider, corpus):
    provider.script = lambda seen: Response(402) if seen.number == 8 else 0.9
    for index in (1, 2):
        run(provider, "--shard", f"{index}/2", output=f"{index}.json")

    merged = system1("merge", "1.json", "2.json", "--output", "whole.json")

    assert merged.exit_code == 3 and "--resume to the command that wrote 2.json" in merged.stderr
    run(provider, "--shard", "2/2", "--resume", output="2.json")
    system1("merge", "1.json", "2.json", "--output", "again.json")
    assert read("again.json")["status"] == "complete"


def test_the_suggested_final_test_keeps_the_caps_and_a_setting_of_zero(provider, corpus):
    flags = ["--max-usd", "0.5", "--monthly-max-usd", "9.0", "--monthly-max-requests", "99"]
    suggested = run(provider, *flags, "--seed", 0).stderr.splitlines()[-1]
    assert "--split heldout" in suggested and "--seed 0" in suggested
    assert all(
        f"{flag} {value}" in suggested for flag, value in zip(flags[::2], flags[1::2], strict=True)
    )
