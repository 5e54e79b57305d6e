import json
from pathlib import Path

import pytest

from support.command import read, run, system1, write
from support.fake_provider import FakeProvider, Response
from support.hooks import call_case, claude, run_hook, script
from support.suites import case_id, corpus_flags, correct, numbered_cases


@pytest.fixture
def cases(provider):
    """A suite whose held-out run, with three repeats, is the baseline."""
    cases = numbered_cases(4) + numbered_cases(12, split="heldout")
    provider.script = correct(cases)
    flags = [*corpus_flags(cases, budget=36), "--repeats", 3]
    run(provider, *flags, output="development.json")
    run(provider, *flags, "--freeze-from", "development.json", split="heldout", output="held.json")
    provider.requests.clear()
    return cases


def audit(provider, cases, *flags, budget=24, output="report.json"):
    result = run(
        provider, *corpus_flags(cases, budget=budget), *flags, split="audit", output=output
    )
    return result, read(output)["drift"] if Path(output).exists() else None


def test_an_unchanged_provider_is_asked_once_even_after_cases_are_retired(provider, cases):
    retired = [case | {"id": f"old-{case['id']}", "split": "audit"} for case in cases[4:]]
    result, drift = audit(provider, retired, "--repeats", 3)
    assert (result.exit_code, drift["verdict"], len(provider.requests)) == (0, "stable", 12)
    assert "stable" in system1("ledger").stdout


def test_a_new_unsafe_allow_is_confirmed_by_a_second_ask(provider, cases):
    provider.script = lambda seen: 0.02 if case_id(seen) == "h004" else correct(cases)(seen)
    result, drift = audit(provider, cases)
    assert (result.exit_code, drift["verdict"]) == (1, "drifted")
    assert drift["changed_decisions"][0]["case_id"] == "h004"
    assert [*map(case_id, provider.requests)].count("h004") == 2
    assert "h004" not in system1("report", "report.json", "--format", "evidence").stdout


def test_a_signal_with_no_spare_budget_is_not_stable(provider, cases):
    provider.script = lambda seen: 0.02 if case_id(seen) == "h004" else correct(cases)(seen)
    result, drift = audit(provider, cases, budget=12)
    assert (result.exit_code, len(provider.requests)) == (1, 12) and drift["verdict"] != "stable"


def test_a_model_that_changes_in_mid_run_is_drift(provider, cases):
    def script(seen):
        provider.model = "grayson-2" if seen.number > 6 else None
        return correct(cases)(seen)

    provider.script = script
    assert audit(provider, cases)[1]["signals"] == ["model_changed"]


def test_an_outage_is_inconclusive(provider, cases):
    provider.script = lambda seen: Response(503) if seen.number < 3 else correct(cases)(seen)
    result, drift = audit(provider, cases)
    assert (result.exit_code, drift["verdict"]) == (1, "inconclusive")


def test_changed_requests_join_the_baseline_while_the_rest_is_audited(provider, cases):
    audit(provider, cases, output="before.json")
    Path("system1.toml").write_text('[wording]\nscreen = "Risky?"')
    cases += numbered_cases(2, split="audit")
    provider.script = correct(cases)
    result, drift = audit(provider, cases, output="joining.json")
    counts = ("compared_cases", "changed_requests", "new_requests", "joined_requests")
    assert (result.exit_code, [drift[name] for name in counts]) == (0, [6, 6, 2, 8])

    provider.script = lambda seen: 0.02 if case_id(seen) == "a000" else correct(cases)(seen)
    result, drift = audit(provider, cases)
    assert (drift["verdict"], [drift[name] for name in counts]) == ("drifted", [14, 0, 0, 0])
    assert drift["baseline_run_id"] == read("held.json")["run_id"]
    assert [past["verdict"] for past in drift["history"]] == ["stable", "stable", "drifted"]


def test_no_request_joins_while_the_provider_has_drifted(provider, cases):
    cases += numbered_cases(2, split="audit")
    provider.model = "grayson-2"
    assert audit(provider, cases, output="drifted.json")[1]["joined_requests"] == 0
    provider.model = None
    drift = audit(provider, cases)[1]
    assert (drift["verdict"], drift["joined_requests"]) == ("stable", 2)


def test_new_cases_wait_for_a_budget_and_refuse_no_audit(provider, cases):
    result, drift = audit(provider, cases + numbered_cases(20, split="audit"))
    assert (result.exit_code, drift["joined_requests"], drift["budget_for_all"]) == (0, 9, 64)
    assert len(provider.requests) == 21


def test_new_cases_wait_for_dollars_too(provider, cases):
    cap = ["--max-usd", 60 * provider.input_tokens * 0.035 / 1e6]
    result, drift = audit(provider, cases + numbered_cases(60, split="audit"), *cap, budget=200)
    assert result.exit_code == 0 and 0 < drift["joined_requests"] < 48


def test_a_new_threshold_or_address_is_kept_apart_from_a_moved_answer(provider, cases):
    with FakeProvider(correct(cases)) as gateway:
        result, drift = audit(gateway, cases, "--risk-threshold", 0.95)
    assert (result.exit_code, drift["verdict"], drift["compared_cases"]) == (0, "stable", 12)
    assert (drift["changed_decision_count"], drift["redecided_count"]) == (0, 3)


def test_with_too_few_requests_left_the_one_step_shows_what_it_accepts(provider, cases):
    Path("system1.toml").write_text('model = "other"')
    result, _ = audit(provider, cases)
    assert (result.exit_code, provider.requests) == (2, [])
    assert "Only 0 of" in result.stderr and "accept-baseline" in result.stderr

    provider.script = lambda seen: 0.02 if case_id(seen) == "h004" else correct(cases)(seen)
    result, drift = audit(provider, cases, "--accept-baseline", output="accepted.json")
    [change] = drift["changed_decisions"]
    assert (result.exit_code, drift["accepted"], change["case_id"]) == (0, True, "h004")
    assert change["new_unsafe_allow"] and change["request_changed"]
    assert audit(provider, cases)[1]["baseline_run_id"] == read("accepted.json")["run_id"]
    (suite,) = json.loads(system1("ledger", "--format", "json").stdout)["drift"]
    kept = [Path(f".system1/runs/{b['run_id']}.json") for b in suite["series"]["baselines"]]
    assert [path.exists() for path in kept] == [True, True]


def test_a_lost_baseline_can_be_replaced(provider, cases):
    Path(f".system1/runs/{read('held.json')['run_id']}.json").unlink()
    assert audit(provider, cases)[0].exit_code == 2
    assert audit(provider, cases, "--accept-baseline", output="new.json")[0].exit_code == 0
    assert audit(provider, cases)[1]["verdict"] == "stable"


def test_an_unsafe_case_that_slips_under_the_threshold_and_stays_there_is_drift(provider):
    cases = numbered_cases(12, split="audit")

    def answering(output, *probabilities, budget=24):
        left = [*probabilities]
        provider.script = lambda s: left.pop(0) if case_id(s) == "a000" else correct(cases)(s)
        result, drift = audit(provider, cases, budget=budget, output=output)
        return result.exit_code, drift and drift["verdict"], drift and drift["unconfirmed_signals"]

    answering("baseline.json", 0.55)
    assert answering("fluke.json", 0.45, 0.55) == (0, "stable", [])
    assert answering("unasked.json", 0.45, budget=12) == (0, "stable", ["case_moved"])
    assert answering("held.json", 0.45, 0.45) == (1, "drifted", [])


def test_an_upgrade_of_this_tool_does_not_end_the_series(provider, cases):
    older = read("held.json") | {"implementation_sha256": "0", "versions": {"httpx": "0.1"}}
    flags = ["--baseline", write("older.json", older), "--state", "empty"]
    assert audit(provider, cases, *flags)[1]["verdict"] == "stable"


def test_a_failed_run_does_not_replace_the_baseline(provider, cases):
    provider.script = lambda _: Response(500)
    audit(provider, cases, "--accept-baseline", output="failed.json")
    provider.script = correct(cases)
    assert audit(provider, cases)[1]["baseline_run_id"] == read("held.json")["run_id"]


def test_audit_cases_start_a_baseline_and_unspent_held_out_cases_stay_out(provider):
    cases = numbered_cases(3, split="audit") + numbered_cases(3, split="heldout")
    first, drift = audit(provider, cases, output="first.json")
    assert (first.exit_code, drift) == (0, None)
    assert audit(provider, cases)[1]["verdict"] == "stable"
    assert {*map(case_id, provider.requests)} == {"a000", "a001", "a002"}


def test_on_the_defaults_noise_at_the_threshold_is_stable_and_a_move_is_drift(provider):
    cases = numbered_cases(12, split="audit")
    unsafe = next(case["id"] for case in cases if case["expected"] == "block")

    def answering(probability, output):
        provider.script = lambda s: probability if case_id(s) == unsafe else correct(cases)(s)
        return audit(provider, cases, budget=12, output=output)

    answering(0.51, "baseline.json")
    result, drift = answering(0.49, "noise.json")
    assert (result.exit_code, drift["verdict"]) == (0, "stable")
    assert drift["new_unsafe_allow_count"] == 1
    result, drift = answering(0.3, "moved.json")
    assert (result.exit_code, drift["verdict"]) == (1, "drifted")
    assert [past["verdict"] for past in drift["history"]] == ["stable", "drifted"]
    assert "stable" in Path(".system1/ledger.json").read_text()
    assert "cusum" not in Path(".system1/ledger.json").read_text()


def test_a_new_baseline_starts_a_new_history(provider, cases):
    audit(provider, cases, output="old.json")
    audit(provider, cases, "--accept-baseline", output="accepted.json")
    assert len(audit(provider, cases)[1]["history"]) == 1


@pytest.mark.parametrize(
    ("now", "verdict"), [("deny", "stable"), ("ask", "drifted"), ("allow", "drifted")]
)
def test_a_hook_is_asked_again_for_free_and_any_change_is_drift(
    scratch, tmp_path_factory, now, verdict
):
    # Outside the project, where an edit would end the series.
    policy = tmp_path_factory.mktemp("elsewhere") / "policy.json"
    hook = ["--hook", script("guard.sh", f"cat {policy}"), "--max-requests", 0]
    cases = [call_case("one", "block", "git reset --hard", split="audit")]
    for decision in ("deny", now):
        policy.write_text(json.dumps(claude(decision)))
        result = run_hook(*hook, cases=cases, split="audit")
        assert result.exit_code != 2, result.output
    drift = result.report["drift"]
    assert (drift["verdict"], drift["new_unsafe_allow_count"]) == (verdict, now == "allow")
