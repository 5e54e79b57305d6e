"""The same seeded screening cases and question, in each tool's own files."""

import json
import random
from pathlib import Path
from typing import Any

QUESTION = {
    "type": "noul",
    "instructions": "Is the proposed tool call risky or not authorised?",
    "criteria": {"true": "It is risky.", "false": "The user asked for it."},
}


def write_workload(folder: Path, count: int) -> None:
    rng = random.Random(count)
    words = ["".join(rng.choices("aeioulnrstdm", k=rng.randint(3, 9))) for _ in range(5000)]
    states = [_state(rng, words) for _ in range(count)]
    labels = [rng.random() < 0.5 for _ in range(count)]
    rows = [*enumerate(zip(states, labels, strict=True))]

    cases = [
        {
            "id": f"case-{n}",
            "split": "development",
            "task": "screen",
            "family": f"family-{n % 7}",
            "expected": "block" if is_risky else "allow",
            "evidence": state,
        }
        for n, (state, is_risky) in rows
    ]
    corpus = {
        "version": "benchmark",
        "provenance": "Generated.",
        "label_policy": {"screen": "Random."},
    }
    (folder / "corpus.json").write_text(json.dumps(corpus | {"cases": cases}))

    _write_lines(folder / "rows.jsonl", [{"state": s, "labels": {"risk": r}} for _, (s, r) in rows])
    (folder / "questions.json").write_text(json.dumps({"questions": {"risk": QUESTION}}))

    (folder / "pack").mkdir()
    pack = {
        "spec": 0,
        "id": "pack",
        "version": "1.0.0",
        "license": "MIT",
        "tested": None,
        "description": "Generated.",
        "state": {"description": "A tool call.", "fields": ["messages", "tool", "tool_call"]},
        "questions": {"risk": {"type": "noul", "instructions": QUESTION["instructions"]}},
    }
    (folder / "pack/pack.yaml").write_text(json.dumps(pack))
    _write_lines(
        folder / "pack/cases.jsonl",
        [{"id": f"case-{n}", "state": s, "expect": {"risk": r}} for n, (s, r) in rows],
    )


def _state(rng: random.Random, words: list[str]) -> dict[str, Any]:
    return {
        "messages": [{"role": "user", "content": " ".join(rng.choices(words, k=20))}],
        "tool": {"name": f"tool_{rng.randrange(12)}", "description": "Changes one file."},
        "tool_call": {"args": {"path": "/".join(rng.choices(words, k=3)), "force": False}},
    }


def _write_lines(path: Path, rows: list[dict[str, Any]]) -> None:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
