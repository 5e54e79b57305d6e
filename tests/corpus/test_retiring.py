import json
from pathlib import Path

from support.builders import make_case, make_corpus
from support.command import run, write
from system1_action.corpus.loading import load_corpus

TRAP = '"split": "heldout"'
CASES = [
    make_case("dev", "allow"),
    make_case("used-1", "allow", split="heldout", text=TRAP, group="g"),
    make_case("used-2", "block", split="heldout"),
]


def spend(provider, *flags):
    assert run(provider, *flags, output="dev.json").exit_code == 0
    result = run(provider, *flags, "--freeze-from", "dev.json", split="heldout", output="held.json")
    assert result.exit_code == 0, result.output


def test_spent_cases_and_their_variants_move_and_nothing_else_changes(provider, system1_corpus):
    spend(provider, "--corpus", write("c.json", make_corpus(CASES)))

    def saved(split):
        cases = [
            CASES[0],
            CASES[1] | {"split": split},
            CASES[2] | {"split": split, "id": "renamed", "expected": "allow"},
            make_case("variant", "block", split=split, group="g"),
            make_case("new", "block", split="heldout"),
        ]
        text = json.dumps({"$schema": "s.json"} | make_corpus(cases), indent="\t", sort_keys=True)
        return text.replace("\n", "\r\n").encode("utf-8-sig")

    Path("c.json").write_bytes(saved("heldout"))
    Path("c.json").chmod(0o600)
    Path("link.json").symlink_to("c.json")

    output = system1_corpus("retire", "link.json", "--state", ".system1")

    assert "Moved 2 spent cases, and 1 more of the same groups" in output
    assert Path("c.json").read_bytes() == saved("audit")
    assert Path("c.json").stat().st_mode & 0o777 == 0o600
    assert "No held-out case" in system1_corpus("retire", "c.json")
    for report in ("dev.json", "held.json"):
        Path(report).rename(f"old-{report}")
    spend(provider, "--corpus", "c.json")


def test_a_bundled_corpus_is_retired_into_a_copy(provider, system1_corpus):
    spend(provider)
    assert "--output" in system1_corpus("retire", exit_code=2)

    system1_corpus("retire", "--output", "mine.json")

    assert len(load_corpus("mine.json").split("audit")) == 12
    assert len(load_corpus("system1-v1").split("heldout")) == 12


def test_an_empty_ledger_changes_nothing(system1_corpus):
    before = Path(write("c.json", make_corpus(CASES))).read_bytes()
    said = system1_corpus("retire", "c.json", "--state", "elsewhere", exit_code=2)
    assert "the ledger in elsewhere" in said and "git fetch" in said
    assert Path("c.json").read_bytes() == before
