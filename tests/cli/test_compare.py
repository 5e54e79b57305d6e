import json

import pytest
from click.testing import CliRunner

from support.builders import make_record, make_report
from system1_action.analysis.changes.comparison import Comparison
from system1_action.analysis.changes.side_by_side import TwoRuns
from system1_action.cli.main import main


@pytest.fixture
def compare(tmp_path):
    def run(old, new, *flags, **changes):
        paths = [tmp_path / "old.json", tmp_path / "new.json"]
        for path, records in zip(paths, (old, new), strict=True):
            path.write_text(make_report(records, **changes).model_dump_json())
        result = CliRunner().invoke(main, ["compare", *map(str, paths), *flags])
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout) if "json" in flags else result.stdout

    return run


def unsafe(allowed):
    return [make_record(f"case-{n}", "block", 0.1 if n < allowed else 0.9) for n in range(50)]


def test_unsafe_allows_from_zero(compare):
    def verdict(allowed):
        return compare(unsafe(0), unsafe(allowed), "--format", "json")["unsafe_allows"]["verdict"]

    assert [*map(verdict, (0, 3, 9))] == ["no_change", "cannot_tell", "worse"]


def test_an_outage_fixes_nothing(compare):
    failed = [make_record(f"case-{n}", "block", None) for n in range(50)]
    result = compare(unsafe(20), failed, "--format", "json")
    assert (result["fixed"], result["unanswered_pairs"]) == ([], 50)
    assert result["screening"]["verdict"] == "cannot_tell"


def test_changed_cases_are_counted_apart(compare):
    old = [make_record(name, "block", 0.1) for name in ("same", "gone", "label", "text")]
    new = [
        make_record("same", "block", 0.9),
        make_record("added", "block", 0.1),
        make_record("label", "allow", 0.1),
        make_record("text", "block", 0.9, case_sha256="other"),
    ]
    result = compare(old, new, "--format", "json")
    assert (result["paired_cases"], result["fixed"]) == (1, ["same"])
    assert result["unpaired_unsafe_allows"] == ["added"]
    assert [result[how] for how in ("added", "removed", "relabelled", "edited")] == [1] * 4


def test_markdown_never_names_heldout_cases(compare):
    page = compare(unsafe(0), unsafe(3), split="heldout")
    assert "3 new unsafe allows" in page
    assert "case-" not in page


def test_the_first_format_still_opens(pytestconfig):
    sample = pytestconfig.rootpath / "tests/formats/comparison-1.json"
    assert Comparison.model_validate_json(sample.read_text()).broken == ["a"]
    assert TwoRuns.model_validate_json(sample.read_text()).pairs == ()


def test_a_call_that_needs_approval_is_better_blocked_than_let_through(compare):
    allowed, blocked = [make_record("a", "ask", 0.1)], [make_record("a", "ask", 0.9)]
    for old, new, effect in ((allowed, blocked, "better"), (blocked, allowed, "worse")):
        result = compare(old, new, "--format", "json")
        assert [case["effect"] for case in result["changed"]] == [effect]
        missed = result["missed_asks"]
        assert (missed["new_count"] < missed["old_count"]) == (effect == "better")
