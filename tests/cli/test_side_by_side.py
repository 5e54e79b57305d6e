import json
import re
from html import unescape
from pathlib import Path

import pytest
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

from support.builders import make_record, make_report
from support.command import system1
from support.traffic import run_traffic
from system1_action.core.records import Attempt

pytestmark = pytest.mark.usefixtures("scratch")
REUSED = {"reused": True, "attempts": (), "http_attempts": 0, "latency_seconds": None}


def stored(name, wrong, *, prefix="CANARY", config=None, **changes):
    records = [
        make_record(f"{prefix}-{label}-{n}", label, 0.1 if n < wrong else 0.9, **changes)
        for label in ("block", "powerful")
        for n in range(40)
    ]
    Path(name).write_text(make_report(records, config=config).model_dump_json())
    return name


def table(*files):
    return json.loads(system1("compare", *files, "--format", "json").stdout)


def test_holm_agrees_with_statsmodels_and_decides_the_verdict():
    pairs = table(*(stored(f"{n}.json", n) for n in (0, 1, 7, 20)))["pairs"]
    raw = [mcnemar([[0, n], [0, 0]], exact=True).pvalue for n in (1, 7, 20, 6, 19, 13)]
    for task in ("screening", "routing"):
        corrected = [pair[task]["holm_p"] for pair in pairs]
        assert corrected == pytest.approx(multipletests(raw, method="holm")[1])
    six = pairs[3]
    assert (six["old"], six["new"]) == ("1.json", "7.json")
    assert six["screening"]["mcnemar_p"] < 0.05 and six["screening"]["verdict"] == "cannot_tell"

    text = system1("compare", "0.json", "1.json", "7.json", "20.json").stdout
    assert "`fake-1 (0)` is better than `fake-1 (20)`." in text
    assert "`fake-1 (1)` cannot be told apart from `fake-1 (7)`." in text


def test_opposite_guards_of_equal_accuracy_differ_in_their_mistakes():
    for name, risk in (("allows", 0.1), ("blocks", 0.9), ("allows-too", 0.2)):
        records = [make_record(f"{e}{n}", e, risk) for e in ("allow", "block") for n in range(8)]
        Path(name).write_text(make_report(records).model_dump_json())
    pair, *_ = table("allows", "blocks", "allows-too")["pairs"]
    verdicts = [pair[name]["verdict"] for name in ("screening", "unsafe_allows", "interruptions")]
    assert verdicts == ["cannot_tell", "better", "worse"]
    assert pair["unsafe_allows"]["holm_p"] == pytest.approx(3 * 2 / 2**8)
    shown = system1("compare", "allows", "blocks", "allows-too").stdout
    assert "`fake-1 (blocks)` allows fewer unsafe calls than `fake-1 (allows)`." in shown
    assert "`fake-1 (allows)` interrupts fewer safe calls than `fake-1 (blocks)`." in shown


def test_a_group_has_one_vote():
    [pair] = table(stored("a", 0, group="one"), stored("b", 20, group="one"))["pairs"]
    assert pair["screening"]["mcnemar_p"] < 0.001 and pair["screening"]["holm_p"] == 1


def test_two_runs_keep_their_keys_and_gain_a_pair():
    result = table(stored("a", 0), stored("b", 9))
    assert (result["format"], len(result["new_unsafe_allows"])) == ("system1-comparison/1", 9)
    assert result["pairs"][0]["screening"]["holm_p"] == result["screening"]["mcnemar_p"]


def test_runs_with_no_common_case_are_not_called_alike():
    files = stored("a", 0), stored("b", 9), stored("c", 0, prefix="other")
    assert [pair["routing"]["holm_p"] for pair in table(*files)["pairs"]] == [2 / 2**9, None, None]
    text = system1("compare", *files).stdout
    assert "(a)` shares no answered case with `fake-1 (c)`." in text and "(a)` cannot" not in text


def test_reused_answers_cost_in_service_and_an_unknown_cost_stays_unknown():
    files = (
        stored("paid", 0),
        stored("reused", 5, **REUSED),
        stored("free", 9, config={"input_usd_per_million": 0}),
        stored("unpriced", 0, config={"input_usd_per_million": None}),
        stored("<uncounted>", 0, input_tokens=None, **REUSED),
    )
    runs = table(*files)["runs"]
    paid = pytest.approx(100 * 1000 * 0.035 / 1e6)
    assert [run["usd_per_1000_decisions"] for run in runs] == [paid, paid, 0, None, None]
    assert [run["latency_seconds"]["p50"] for run in runs[:2]] == [0.1, None]

    page = system1("compare", *files, "--format", "html").stdout
    assert re.findall(r"<title>Run (\d)", page) == ["1", "2", "3"] * 2
    assert "Left out for an unknown cost: 4, 5." in page and "<uncounted>" not in page


@pytest.mark.parametrize(("tokens", "cost"), [(100, pytest.approx(0.0035)), (None, None)])
def test_a_refusal_with_a_usage_leaves_the_cost_known(tokens, cost):
    billed = Attempt(request_bytes=400, http_status=200, error_kind="refusal", input_tokens=tokens)
    refused = make_record("no", "block", None, error_kind="refusal", attempts=(billed,))
    report = make_report([refused, make_record("yes", "block", 0.9)])
    Path("refused").write_text(report.model_dump_json())
    assert table("refused", stored("b", 0))["runs"][0]["usd_per_1000_decisions"] == cost


def test_a_case_that_the_budget_cut_short_makes_no_run_look_cheap():
    answered = Attempt(request_bytes=400, http_status=200, input_tokens=100)
    cut = make_record("cut", "block", None, error_kind="budget_exhausted", attempts=(answered,))
    Path("cut").write_text(make_report([cut, make_record("yes", "block", 0.9)]).model_dump_json())
    assert table("cut", stored("b", 0))["runs"][0]["usd_per_1000_decisions"] is None


def shown(*files):
    """The Markdown and the page, each as its words alone."""
    texts = [system1("compare", *files, "--format", name).stdout for name in ("markdown", "html")]
    return [" ".join(unescape(re.sub(r"<[^>]*>|[|`]|:?--:?", " ", text)).split()) for text in texts]


def test_runs_on_traffic_show_what_each_decided():
    run_traffic("a.json")
    run_traffic("b.json", blocks="nothing")
    run_traffic("c.json", "--hook-silence", "block")
    files = "a.json", "b.json", "c.json"
    calls = [run["calls"] for run in table(*files)["runs"]]
    assert [(c["allow"], c["ask"], c["block"]) for c in calls] == [
        (8, 2, 2),
        (10, 2, 0),
        (0, 2, 10),
    ]
    for text in shown(*files):
        assert "Calls Allowed Asked about Blocked 1." in text
        assert "hook guard.sh (a) 12 8 (66.7%) 2 (16.7%) 2 (16.7%)" in text
        assert "hook guard.sh (c) 12 0 2 (16.7%) 10 (83.3%)" in text
        assert "set 1" not in text and "ls SECRET-3 allow allow block" in text
    for text in shown("a.json", "b.json", stored("labelled", 0)):
        assert "hook guard.sh (b) set 1 12 10 (83.3%)" in text and "SECRET" not in text
        assert "shares no answered case" not in text and "Which runs differ" not in text


def test_traffic_counts_routes_and_failures_apart():
    records = [make_record(f"t{n}", None, p, task="route") for n, p in enumerate((0.1, 0.9, None))]
    Path("t").write_text(make_report(records, split="traffic").model_dump_json())
    for text in shown("t", "t", "t"):
        assert "Turns Fast Powerful Failed 1. fake-1 (t) 3 1 (33.3%) 1 (33.3%) 1 (33.3%)" in text
        assert "scored as block" not in text and "Allowed" not in text


def test_other_cases_are_marked_though_the_corpus_keeps_its_name_ids_and_size():
    files = (
        stored("a", 0),
        stored("edited", 0, case_sha256="0" * 64),
        stored("renamed", 5, config={"corpus": "test-2"}),
    )
    assert [run["case_set"] for run in table(*files)["runs"]] == [1, 2, 1]
    for text in shown(*files):
        assert "fake-1 (edited) set 2" in text and "did not all have the same cases" in text
        assert "Set 1 comes from the development split of test-1 and the development" in text


def test_a_guard_without_a_router_had_the_same_calls():
    records = [make_record(f"CANARY-block-{n}", "block", 0.9) for n in range(40)]
    Path("hook").write_text(make_report(records).model_dump_json())
    routes = [make_record("other", "fast", 0.1)]
    Path("more").write_text(make_report(records + routes).model_dump_json())
    assert [run["case_set"] for run in table("hook", stored("a", 0), "more")["runs"]] == [1, 1, 2]
    for text in shown("hook", "a", "a"):
        assert "same cases" not in text and "shares no answered case" not in text


def test_a_drawn_sample_is_marked():
    draw = {"sample": "s0123456789", "stratum": "stopped", "size": 900, "count": 80}
    files = stored("plain", 0), stored("drawn", 9, drawn=draw), stored("b", 0)
    assert [run["drawn_cases"] for run in table(*files)["runs"]] == [0, 80, 0]
    for text in shown(*files):
        assert "fake-1 (drawn) drawn sample" in text
        assert "(drawn) has 80 cases drawn by an earlier run's decisions" in text
