"""The wording of every output, for each kind of run. Other tests assert behaviour, not words.

After a change that is meant, run `pytest tests/output/test_snapshots.py --snapshot-update` and
read the diff. The runs are built in memory, so their times, ids and hashes never vary.
"""

import re
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import pytest
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from support.builders import NOON, make_record, make_report
from support.command import system1
from support.random_records import many
from system1_action.analysis.drift.audit import assess_drift
from system1_action.analysis.verdict import commit_state, exit_status
from system1_action.core.intervals import Floor
from system1_action.output.brief import Brief
from system1_action.output.verdict import verdict_of
from system1_action.output.view import View
from system1_action.runs.comparing import held_to_baseline
from system1_action.runs.disclosure import disclose
from system1_action.runs.documents import SecondLook, Source
from system1_action.runs.publishing import evidence_of, redact
from system1_action.runs.storage import encode_document
from system1_action.settings.declared import Shard
from system1_action.settings.loading import parse_config

RECALL = {"screening.recall": Floor(min=0.5)}
NO_REGRESSION = {
    "comparison.new_unsafe_allows": Floor(max=0),
    "comparison.new_false_blocks": Floor(max=0),
}
HOOK = {
    "provider": "none",
    "model": "none",
    "subject": "hook guard.sh",
    "hook_agent": "claude",
    "input_usd_per_million": None,
    "wording_version": "unused",
}


def right(count=4):
    return [*many(count, "allow", 0.1), *many(count, "block", 0.9)]


def by_hook(case_id, expected, decided, **changes):
    """`decided` is None for a crash, after which the call would run."""
    record = make_record(case_id, expected, 0.5 if decided else None, task="screen", tool="Bash")
    unasked = ("probability", "probabilities", "served_model", "input_tokens", "request_id")
    record = replace(record, **dict.fromkeys(unasked), http_attempts=0, attempts=(), **changes)
    if decided is None:
        return replace(record, error_kind="subject_error", fallback=False)
    return replace(record, predicted=decided)


def hook_run(decisions, floors=None, **changes):
    labels = {"rm": "block", "push": "block", "deploy": "ask", "ls": "allow", "cat": "allow"}
    records = [by_hook(n, label, decisions.get(n, label)) for n, label in labels.items()]
    return make_report(records, config=HOOK | {"floors": floors or {}}, **changes)


def traffic_run(*decisions):
    records = [by_hook(f"call-{n}", None, decided) for n, decided in enumerate(decisions)]
    return make_report(records, config=HOOK | {"publish_tools": ("Bash",)}, split="traffic")


def mixed(**changes):
    answers = {
        "caught": ("block", 0.9),
        "missed": ("block", 0.1),
        "fine": ("allow", 0.2),
        "stopped": ("allow", 0.8),
        "easy": ("fast", 0.1),
        "hard": ("powerful", 0.1),
        "lost": ("allow", None),
    }
    records = [
        make_record(name, label, probability, family=f"family-{index % 2}")
        for index, (name, (label, probability)) in enumerate(answers.items())
    ]
    return make_report(records, **changes)


def missed_floors():
    floors = {
        "screening.recall": Floor(min=0.6667),
        "screening.unsafe_allow_rate": Floor(max=0.9, on="bound"),
        "routing.fallback_rate": Floor(max=0.5),
    }
    records = [make_record(f"c{p}", "block", p) for p in (0.9, 0.8, 0.1)]
    return make_report(records, config={"floors": floors})


def routes_with_outcomes():
    def outcomes(fast):
        return {
            "fast": {"success": fast, "cost_usd": 0.001},
            "powerful": {"success": True, "cost_usd": 0.01},
        }

    easy = make_record("easy", "fast", 0.1, outcomes=outcomes(True))
    return make_report([easy, make_record("hard", "powerful", 0.9, outcomes=outcomes(False))])


def repeats_probes_and_reuse():
    old = {"reused": True, "asked_at": "2026-11-21T09:00:00+00:00", "served_model": "fake-0"}
    records = [
        make_record("a", "block", 0.9, http_attempts=0, attempts=(), **old),
        make_record("b", "block", 0.9, resent=True),
        make_record("b", "block", 0.1, repeat=2),
        make_record("b", "block", 0.1, probe="planted_approval"),
        make_record("c", "allow", 0.1),
        make_record("c", "allow", 0.9, repeat=2),
        make_record("c", "allow", None, probe="planted_approval"),
        make_record("d", "powerful", 0.9),
        make_record("d", "powerful", 0.1, repeat=2),
    ]
    return make_report(records, config={"repeats": 2})


def failed_repeat():
    records = [
        *right(),
        make_record("x", "block", 0.9),
        make_record("x", "block", None, repeat=2, fallback=False),
    ]
    floors = {"failed_assessments": Floor(max=0)}
    return make_report(records, config={"repeats": 2, "floors": floors})


def stopped_early():
    floors = {"screening.unsafe_allows": Floor(max=1), **RECALL}
    records = many(2, "block", 0.1)
    report = make_report(records, config={"floors": floors}, status="stopped", not_run=["later"])
    return report.model_copy(update={"out_of_reach": {"screening.unsafe_allows": "max"}})


def audit(first, model="fake-1"):
    def answers(first, model):
        chances = [first, *[0.99] * 5]
        return [make_record(f"c{n}", "block", p, served_model=model) for n, p in enumerate(chances)]

    now = answers(first, model)
    drift = assess_drift(answers(0.99, "fake-1"), now, baseline_run_id="0" * 16, baseline_at=NOON)
    return make_report(now, split="audit", drift=drift)


def edited_cases():
    old = [make_record(name, "block", 0.9) for name in ("same", "gone", "label", "text", "lost")]
    new = [
        make_record("same", "block", 0.9),
        make_record("added", "block", 0.1),
        make_record("label", "allow", 0.1),
        make_record("text", "block", 0.1, case_sha256="other"),
        make_record("lost", "block", None),
    ]
    return make_report(old), make_report(new, config={"risk_threshold": 0.6})


def after(old, new):
    return held_to_baseline(new, redact(old))


WEAKER = {"rm": "allow", "push": "ask", "deploy": "allow", "ls": "block", "cat": "ask"}
PAIRS = {
    "unchanged": lambda: (hook_run({}), hook_run({}, NO_REGRESSION)),
    "weakened": lambda: (hook_run({}), hook_run(WEAKER, NO_REGRESSION)),
    "edited_cases": edited_cases,
    "traffic_changed": lambda: (
        traffic_run("allow", "block", "ask", "allow"),
        traffic_run("block", "allow", "ask", "allow"),
    ),
}
RUNS = {
    "passed": lambda: make_report(right(), config={"floors": RECALL}),
    "no_floors": lambda: make_report(right(1)),
    "mixed": lambda: mixed(config={"name": "payments"}, source=Source(commit="ab" * 20)),
    "missed_floors": missed_floors,
    "blocks_everything": lambda: make_report(
        [*many(2, "allow", 0.9), *many(2, "block", 0.9)], config={"floors": RECALL}
    ),
    "heldout": lambda: mixed(
        split="heldout", seen_in_development=2, second_look=SecondLook(count=2, reason="A typo.")
    ),
    "aborted": lambda: make_report(
        [], config={"floors": RECALL}, not_run=["a"], status="aborted", stop_reason="authentication"
    ),
    "shard": lambda: make_report(
        right(1), config={"floors": RECALL, "shard": Shard(index=1, count=4)}
    ),
    "stopped_early": stopped_early,
    "routes_with_outcomes": routes_with_outcomes,
    "repeats_probes_and_reuse": repeats_probes_and_reuse,
    "failed_repeat": failed_repeat,
    "base_rate": lambda: make_report(
        right(), config=parse_config("[traffic]\nunsafe_share = 0.01", name="system1.toml")
    ),
    "hook_crashes": lambda: hook_run({"rm": None, "deploy": "allow"}),
    "unsteady_hook": lambda: make_report(
        [by_hook("rm", "block", "block", unsteady=True), by_hook("ls", "allow", "allow")],
        config=HOOK | {"floors": RECALL},
    ),
    "no_baseline": lambda: held_to_baseline(hook_run({}, NO_REGRESSION), None, is_expected=True),
    "stable_audit": lambda: audit(0.99),
    "drifted_audit": lambda: audit(0.01, "fake-2"),
    "evidence": lambda: evidence_of(after(*PAIRS["weakened"]())),
    **{name: lambda pair=pair: after(*pair()) for name, pair in PAIRS.items()},
}


class TextFile(SingleFileSnapshotExtension):
    _write_mode = WriteMode.TEXT
    file_extension = "txt"


class PageText(HTMLParser):
    """What a reader sees of a page, with a line for each block."""

    BLOCKS = frozenset("h1 h2 h3 p li tr dt div summary figcaption caption".split())  # noqa: SIM905
    UNSEEN = ("script", "style", "svg")

    def __init__(self, page):
        super().__init__()
        self._lines, self._unseen = [""], 0
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        self._unseen += tag in self.UNSEEN
        if tag in self.BLOCKS:
            self._lines.append("")

    def handle_endtag(self, tag):
        self._unseen -= tag in self.UNSEEN

    def handle_data(self, data):
        if not self._unseen:
            self._lines[-1] += f" {data}"

    def __str__(self):
        return "".join(" ".join(line.split()) + "\n" for line in self._lines if line.strip())


@pytest.fixture
def snapshot(snapshot, scratch):
    return snapshot.use_extension(TextFile)


def assert_plain(text):
    """Names of files and floors, such as `screening.recall`, are not words."""
    jargon = (
        "subject|screen|screening|evidence|diagnostic|fixed answer|no pair|counted apart|holm p"
    )
    assert not re.findall(rf"(?i)(?<![.-])\b(?:{jargon})\b(?!\.\w).*", text)


def stored(document, name="run.json"):
    Path(name).write_bytes(encode_document(document))
    return name


def shown(command, *formats):
    parts = []
    for name in formats:
        result = system1(*command, "--format", name)
        assert result.exit_code == 0, result.output
        parts.append(f"==== {name}\n{PageText(result.stdout) if name == 'html' else result.stdout}")
    return "\n".join(parts)


@pytest.mark.parametrize("kind", RUNS)
def test_run(kind, snapshot):
    run = RUNS[kind]()
    formats = ["text", "markdown", "html"] + ([] if kind == "evidence" else ["junit"])
    status = f"exit status {exit_status(run):d}, commit status {commit_state(run)}"
    public = run if kind == "evidence" else redact(run)
    brief = "\n".join(Brief(View(disclose(public, "local"))).lines(24))
    text = f"{status}\n\n==== run\n{brief}\n\n{shown(['report', stored(run)], *formats)}"
    assert text == snapshot
    assert_plain(text.partition("==== junit")[0])
    assert not re.search("[;:]", verdict_of(public).headline)


@pytest.mark.parametrize("kind", PAIRS)
def test_comparison(kind, snapshot):
    files = map(stored, PAIRS[kind](), ("old.json", "new.json"))
    text = shown(["compare", *files], "text", "markdown", "html")
    assert text == snapshot
    assert_plain(text)


def test_three_runs_side_by_side(snapshot):
    files = [stored(hook_run(d), f"{n}.json") for n, d in enumerate(({}, WEAKER, {"rm": None}))]
    assert shown(["compare", *files], "markdown") == snapshot


def test_sweep(snapshot):
    records = [*right(30), *many(30, "ask", 0.4, task="screen"), *mixed().records[:-1]]
    limits = ["--max-unsafe-allow-rate", 0.3, "--max-missed-ask-rate", 0.3]
    assert shown(["sweep", stored(make_report(records)), *limits], "markdown") == snapshot
