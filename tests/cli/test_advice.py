"""A refusal's advice works: each row provokes one, does what it says, and succeeds.

The advice of the ledger, the freeze, the providers and the action is followed beside their tests.
"""

# ruff: noqa: E501

import re
import shlex
from pathlib import Path

import pytest

from support.builders import make_corpus
from support.command import run, system1, write
from support.fake_provider import KEY
from support.suites import numbered_cases

CASES = [*numbered_cases(4), *numbered_cases(4, split="heldout")]
CONFIG = 'corpus = "corpus.json"\n'
USES = "--uses octo/system1-action@v1"
SHARDS = ["run --shard 1/2 --output a.json", "run --shard 2/2 --output b.json"]
A_REPORT = "run --output a.json"
EVIDENCE = [A_REPORT, "report a.json --format evidence > e.json"]
PRICE = "--input-usd-per-million 1000"


def saved(name, content):
    return lambda: Path(name).write_bytes(content if type(content) is bytes else content.encode())


def config(text):
    return saved("system1.toml", CONFIG + text)


def corpus(*more):
    return lambda: write("corpus.json", make_corpus([*CASES, *more]))


def no_config():
    Path("system1.toml").unlink()


# What leads up to it and last the refused command; its advice; and what a user then does.
# {0} is the advice's first group, and a bare "again" repeats the refused command.
# fmt: off
ROWS = [
    (["run --retry-failed"], "Add --resume", ["run", "again --resume"]),
    ([A_REPORT, A_REPORT], "Choose another output", ["run --output b.json"]),
    ([A_REPORT, A_REPORT], "by adding --resume", ["again --resume"]),
    (["run --output a.json --resume"], "leave out `resume`", [A_REPORT]),
    (["run --resume"], "leave out `resume`", ["run"]),
    ([*EVIDENCE, "run --output e.json --resume"], "Give the report|Check the path", [f"{A_REPORT} --resume"]),
    ([A_REPORT, f"{A_REPORT} --resume --risk-threshold 0.7"], "Restore them", [f"{A_REPORT} --resume"]),
    ([A_REPORT, f"{A_REPORT} --resume --risk-threshold 0.7"], "start a new run with another output", ["run --risk-threshold 0.7 --output b.json"]),
    (["run --output corpus.json/a.json"], "choose another output", [A_REPORT]),
    ([saved("a.json.journal", "torn\nlines\n"), f"{A_REPORT} --resume"], "start a new run with another output", ["run --output b.json"]),
    (["run --max-requests 1"], r"Raise it to at least (\d+)", ["run --max-requests {0}"]),
    (["run --max-requests 1 --repeats 3"], r"Raise it to at least (\d+)", ["again --max-requests {0}"]),
    (["run --max-requests 1 --shard 2/3"], r"Raise it to at least (\d+)", ["again --max-requests {0}"]),
    ([f"run {PRICE} --max-usd 0.0001"], r"Raise it to at least ([\d.]+);", ["again --max-usd {0}"]),
    ([f"run {PRICE} --max-usd 0.0001 --shard 2/3"], r"Raise it to at least ([\d.]+);", ["again --max-usd {0}"]),
    ([f"run {PRICE} --max-usd 0.0001"], "`system1 plan` gives the estimate", [f"plan {PRICE} --max-usd 0.0001"]),
    (["run --provider systemone --max-usd 9"], "Give `(input-usd-per-million)`", ["again --{0} 1"]),
    (["run --second-look why"], "Leave it out", ["run"]),
    (["run --accept-baseline"], "Leave it out", ["run"]),
    (["run --stop-early --shard 1/2"], "Leave it out", ["run --shard 1/2"]),
    (["run --split audit"], "Run the heldout split first", ["run", "run --split heldout", "again"]),
    (["run --split audit"], "give an earlier report as `baseline`", [A_REPORT, "again --baseline a.json"]),
    (["run --split audit"], "add cases to the audit split", [corpus(*numbered_cases(4, split="audit")), "again"]),
    (["run", "run --split heldout", "run --split audit --model other"], "accept-baseline", ["again --accept-baseline", "again"]),
    ([lambda: write("corpus.json", make_corpus(CASES[4:])), "run"], "Add some", [corpus(), "again"]),
    ([A_REPORT, "merge a.json --output m.json"], "Give the reports of `run --shard I/N`", ["run --shard 1/1 --output b.json", "merge b.json --output m.json"]),
    ([*SHARDS, "merge a.json --output m.json"], "Give each one once", ["again b.json"]),
    ([*SHARDS, "merge a.json a.json b.json --output m.json"], "Give each one once", ["merge a.json b.json --output m.json"]),
    ([SHARDS[0], f"{SHARDS[1]} --risk-threshold 0.7", "merge a.json b.json --output m.json"], "Run that shard again", ["run --shard 2/2 --output c.json", "merge a.json c.json --output m.json"]),
    ([*SHARDS, "merge a.json b.json --output a.json"], "Choose another", ["merge a.json b.json --output m.json"]),
    (["verify"], "Use `system1 run`", ["run", "again"]),
    (["ledger --freeze default"], "Run its development split", ["run --name default", "again"]),
    (["plan --true-error-rate 2"], r"Write 2% as ([\d.]+)\.", ["plan --true-error-rate {0}"]),
    ([*EVIDENCE, "report e.json --format junit"], "Give the report", ["report a.json --format junit"]),
    ([*EVIDENCE, "sweep e.json"], "or the redacted report", ["report a.json --format redacted > r.json", "sweep r.json"]),
    (["report corpus.json"], "Give a file that `system1 run`", [A_REPORT, "report a.json"]),
    (["report nowhere.json"], "Check the path", [A_REPORT, "report a.json"]),
    ([A_REPORT, saved("t.j2", "Mine"), "report a.json --template t.j2 --format html"], "change --format", ["again --format markdown"]),
    ([A_REPORT, "sweep a.json --unsafe-allow-cost -1"], r"Give one from 0 to (\S+)\.", ["sweep a.json --unsafe-allow-cost {0}"]),
    ([A_REPORT, "run --split heldout --output h.json", "sweep h.json"], "Sweep a development report", ["sweep a.json"]),
    ([config("risk_treshold = 0.6"), "run"], r"Did you mean `(\w+)`\?", [config("risk_threshold = 0.6"), "again"]),
    ([config("max_requests = 9"), "run"], "Pass it as a flag", [config(""), "again --max-requests 9"]),
    ([config("risk_threshold = 0.6\nrisk-threshold = 0.6"), "run"], "Remove one", [config("risk-threshold = 0.6"), "again"]),
    ([config("risk_threshold = true"), "run"], "Give it a value", [config("risk_threshold = 0.6"), "again"]),
    ([saved("system1.toml", b"# caf\xe9"), "run"], "Save the file as UTF-8", [config("# café"), "again"]),
    (["corpus export --output sheet.txt"], r"one of the endings (\S+),", ["corpus export --output sheet{0}"]),
    (["corpus export --output s.csv", "corpus import s.csv --output t.csv"], "a name ending in .json", ["corpus import s.csv --output t.json"]),
    (["corpus export --output s.csv", "corpus import s.csv --output t.json --pass-mark nan"], r"such as ([\d.]+)\.", ["again --pass-mark {0}"]),
    (["run --corpus system1-v1", "run --corpus system1-v1 --split heldout", "corpus retire system1-v1"], "Name a copy with --output", ["again --output mine.json", "corpus check mine.json"]),
    (["measurements --split developmnt"], r"Did you mean `(\w+)`\?", ["measurements --split {0}"]),
    ([no_config, "init --uses v1"], "OWNER/system1-action@REF", [f"init {USES}"]),
    ([f"init {USES} --hook true"], "Edit it, or", [config('hook = "true"'), f"init {USES}"]),
    ([f"init {USES} --hook true"], "or delete it", [no_config, "again"]),
    ([no_config, f"init {USES} --hook true --provider finic"], "Leave it out", [f"init {USES} --hook true"]),
    ([no_config, f"init {USES} --provider none"], "Name one with --hook", ["again --hook true"]),
]
# fmt: on


@pytest.mark.slow
@pytest.mark.parametrize(("before", "advice", "after"), ROWS, ids=[row[1] for row in ROWS])
def test_following_the_advice_succeeds(provider, before, advice, after):
    def do(step):
        if callable(step):
            return step()
        line, _, target = step.partition(" > ")
        name, *flags = shlex.split(line)
        if name in ("run", "verify"):
            flags = ["--base-url", provider.url, "--allow-paid", "--max-rate", 0, *flags]
        result = system1(name, *flags, env={"FINIC_API_KEY": KEY})
        if target:
            Path(target).write_text(result.stdout)
        return result

    def succeed(steps):
        for step in steps:
            result = do(step)
            assert callable(step) or result.exit_code == 0, f"{step}\n{result.output}"

    *lead_up, refused = before
    succeed([config(""), corpus(), *lead_up])
    sent, refusal = len(provider.requests), do(refused)
    said = re.search(advice, " ".join(refusal.stderr.split()))
    assert (refusal.exit_code, len(provider.requests)) == (2, sent) and said, refusal.output

    succeed(
        step if callable(step) else step.replace("again", refused).format(*said.groups())
        for step in after
    )


def test_a_run_says_which_floors_it_could_not_check(scratch):
    Path("system1.toml").write_text('[floors]\n"comparison.new_unsafe_allows" = { max = 0 }')
    hook = ("run", "--hook", "exit 0", "--corpus", "system1-v1")
    assert "Not checked: 1 floor on `comparison`" in system1(*hook, "--output", "a.json").stderr
    assert "Not checked" not in system1(*hook, "--baseline", "a.json").stderr


def test_a_broken_hook_is_given_its_log_and_no_advice_on_requests(scratch):
    result = system1("run", "--hook", "exit 1", "--corpus", "coding-agent-v1", "--output", "a.json")
    assert "failed: a.json.subject.log" in result.stderr and Path("a.json.subject.log").exists()
    assert "--retry-failed" in result.stderr and "--max-requests" not in result.stderr


def test_a_run_says_when_nothing_could_be_reused(scratch, provider):
    run(provider, output="a.json")
    assert "No answer was reused" not in run(provider, "--reuse", "a.json", output="b.json").stderr
    assert "No answer was reused" in run(provider, "--reuse", "a.json", "--model", "other").stderr


def test_the_report_of_a_private_corpus_stays_out_of_git(scratch):
    Path(".git").mkdir()
    write("own.json", make_corpus(numbered_cases(4)) | {"private": True})
    system1("run", "--hook", "exit 0", "--corpus", "own.json", "--output", "a.json")
    ignored = ["/a.json", "/a.json.journal", "/a.json.subject.log", "/a.html"]
    assert Path(".gitignore").read_text().split() == ignored
