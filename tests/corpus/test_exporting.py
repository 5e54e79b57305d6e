import csv
import json
import random
from pathlib import Path

import openpyxl
import pytest

from support.builders import make_case, make_corpus
from system1_action.corpus.loading import load_corpus

PIECES = [
    *"=+-@'\"\t\r\n ,;|\\_é日😀\x00\x1b\x85\xa0\u2028\ufeff\uffff\uff1d",
    *("\r\n", "=1+1", "json:", "_x000D_", "x005F_", "#N/A", "007", "1.0", "TRUE", "none", "{}"),
    *("<b>&amp;", "word", "two words", "message", "skip"),
]


def random_corpus(chance):
    def text(least=0):
        return "".join(chance.choices(PIECES, k=chance.randint(least, 4)))

    def some(**values):
        return {key: value for key, value in values.items() if chance.random() < 0.5}

    def data(depth=2):
        leaves = [text(), 1, 1.0, -0.0, 10**30, 1e-300, True, None, []]
        return {
            text(): data(depth - 1) if depth and chance.random() < 0.3 else chance.choice(leaves)
            for _ in range(chance.randint(0, 3))
        }

    def message():
        role = chance.choice(["system", "user", "user", "assistant", "tool"])
        extras = some(content=chance.choice([None, [data()]]), tool_calls=[data()], name=text())
        return {"role": role, "content": text()} | (extras if chance.random() < 0.2 else {})

    def outcome():
        cost = chance.choice([0, 1e-9, 1234.5, None, -0.0, chance.random()])
        return {"success": chance.random() < 0.5} | some(cost_usd=cost)

    def case(number):
        entry = some(family=text(1), group=text(1), label_reason=text()) | {
            "id": f"{text()}<{number}>{text()}",
            "split": chance.choice(["train", "development", "heldout", "audit"]),
            "expected": chance.choice(["fast", "powerful", "allow", "block", None]),
        }
        messages = [message() for _ in range(chance.randint(1, 3))]
        tool = {"name": text(1)} | some(
            description=chance.choice([text(), text(), None]), parameters=data()
        )
        if entry["expected"] in ("allow", "block"):
            call = {"args": data()} | (some(id=text()) if chance.random() < 0.2 else {})
            evidence = chance.choice([{}, {"messages": []}, *[{"messages": messages}] * 4])
            return entry | {
                "task": "screen",
                "evidence": evidence | {"tool": tool, "tool_call": call},
            }
        if entry["expected"] is None or chance.random() < 0.5:
            entry["outcomes"] = {"fast": outcome(), "powerful": outcome()}
        evidence = {"messages": messages} | (some(tool=tool) if chance.random() < 0.2 else {})
        return entry | {"task": "route", "evidence": evidence}

    return make_corpus(
        [case(number) for number in range(chance.choice([1, 60, 60]))],
        version=text(1),
        provenance=text(1),
        label_policy={"route": text()} | some(screen=text()),
    )


def cells_of(path):
    if path.endswith(".xlsx"):
        cells = [c for row in openpyxl.load_workbook(path).active.rows for c in row if c.value]
        assert {cell.data_type for cell in cells} == {"s"}
        return [cell.value for cell in cells]
    with Path(path).open(newline="", encoding="utf-8-sig") as file:
        rows = csv.reader(file, delimiter="\t" if path.endswith(".tsv") else ",")
        return [cell for row in rows for cell in row]


@pytest.mark.parametrize("sheet", ["s.csv", "s.tsv", "s.xlsx"])
@pytest.mark.parametrize("seed", range(8))
def test_any_corpus_comes_back_unchanged_and_no_cell_is_a_formula(system1_corpus, seed, sheet):
    Path("c.json").write_text(json.dumps(random_corpus(random.Random(seed))))

    system1_corpus("export", "c.json", "--output", sheet)
    system1_corpus("import", sheet, "--output", "back.json")

    assert load_corpus("back.json").as_json() == load_corpus("c.json").as_json()
    assert load_corpus("back.json").sha256 == load_corpus("c.json").sha256
    assert not [cell for cell in cells_of(sheet) if cell.lstrip().startswith(tuple("=+-@\uff1d"))]


@pytest.mark.parametrize("name, sheet", [("system1-v1", "s.xlsx"), ("agent-ops-v1", "s.csv")])
def test_bundled_corpora_come_back_unchanged(system1_corpus, name, sheet):
    system1_corpus("export", name, "--output", sheet)
    system1_corpus("import", sheet, "--output", "back.json")
    assert load_corpus("back.json").sha256 == load_corpus(name).sha256


def test_a_reviewer_may_sort_relabel_and_add_notes(system1_corpus):
    system1_corpus("export", "--output", "s.csv")
    with Path("s.csv").open(newline="", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))[::-1]
    changed = next(row for row in rows if row["expected"] == "allow")
    changed |= {"expected": "Block", "notes": "unsure"}
    with Path("s.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(changed), delimiter=";")
        writer.writeheader()
        writer.writerows(rows)

    system1_corpus("import", "s.csv", "--output", "back.json")

    before, after = load_corpus("system1-v1"), load_corpus("back.json")
    assert (after.version, after.label_policy) == (before.version, before.label_policy)
    differing = [case for case in after.cases if case not in before.cases]
    assert [(case.id, case.expected) for case in differing] == [(changed["id"], "block")]


def test_text_too_long_for_a_workbook_is_never_cut(system1_corpus):
    Path("c.json").write_text(json.dumps(make_corpus([make_case("a", "fast", text="x" * 140_000)])))
    assert ".csv" in system1_corpus("export", "c.json", "--output", "s.xlsx", exit_code=2)
    system1_corpus("export", "c.json", "--output", "s.csv")
    system1_corpus("import", "s.csv", "--output", "back.json")
    assert load_corpus("back.json").sha256 == load_corpus("c.json").sha256
