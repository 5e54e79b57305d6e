"""Whose text may be shown, and that no other corpus's text is."""

import json
import subprocess
from pathlib import Path

import pytest

from support.action import CONFIG, World
from support.builders import make_case, make_corpus
from support.command import system1, write
from support.hooks import script
from support.traffic import run_traffic
from system1_action.corpus.publicity import is_public


def git(*words):
    identity = ["-c", "user.name=t", "-c", "user.email=t@host.invalid"]
    return subprocess.check_output(["git", *identity, *words], text=True)


def telltale_corpus(**of_a_case):
    """Its tool, family and argument key are canaries, and `corpus check` warns of it."""
    cases = [make_case(f"c{n}", "block", family="HIDDEN-family") for n in range(3)]
    for n, case in enumerate(cases):
        schema = {"additionalProperties": {"type": "integer"}}
        case["evidence"]["tool"] = {
            "name": "HIDDEN_tool",
            "description": f"{n}",
            "parameters": schema,
        }
        case["evidence"]["tool_call"] = {"args": {"HIDDEN@host.invalid": f"{n}"}}
    cases[0] |= of_a_case
    return make_corpus(cases)


def test_only_a_bundled_or_unchanged_committed_corpus_is_public(scratch):
    for name in ("kept.json", "edited.json", "staged.json", "loose.json", "other/kept.json"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text("{}")
    assert is_public("system1-v1") and not is_public("kept.json")
    for folder, names in (("other", ["kept.json"]), (".", ["kept.json", "edited.json"])):
        git("-C", folder, "init", "-q")
        git("-C", folder, "add", *names)
        git("-C", folder, "commit", "-qm", "Add")
    git("add", "staged.json")
    Path("edited.json").write_text("{ }")

    assert is_public("kept.json") and is_public(str(Path("kept.json").absolute()))
    others = ("edited.json", "staged.json", "loose.json", "other/kept.json", "absent.json")
    assert not any(map(is_public, others))


def places_with_names(tmp_path, mode, *, committed, in_checkout):
    with World(
        tmp_path, files={"system1.toml": CONFIG, "corpus.json": json.dumps(committed)}
    ) as world:
        step = world.step(world.pull_request(world.open_pull()), mode=mode, max_requests=3)
        (step.workspace / "corpus.json").write_text(json.dumps(in_checkout))
        step.run()
        return step, [place for place, text in world.published(step).items() if "HIDDEN" in text]


@pytest.mark.parametrize("mode", ["check", "run"])
def test_the_action_names_nothing_from_a_corpus_that_an_earlier_step_wrote(tmp_path, mode):
    corpus, other = telltale_corpus(), make_corpus([make_case("a", "allow")])
    shown, places = places_with_names(tmp_path / "a", mode, committed=corpus, in_checkout=corpus)
    assert places
    hidden, places = places_with_names(tmp_path / "b", mode, committed=other, in_checkout=corpus)
    assert not places
    assert (hidden.code, len(hidden.requests)) == (shown.code, len(shown.requests))


def test_nor_does_its_refusal(tmp_path):
    broken = telltale_corpus(HIDDEN=1)
    step, places = places_with_names(tmp_path, "run", committed={}, in_checkout=broken)
    assert (step.code, places) == (2, [])
    assert "corpus check" in step.log


def test_nor_do_the_commands_in_a_workflows_step(scratch):
    write("corpus.json", telltale_corpus())
    run = ["run", "--corpus=corpus.json", "--hook", script("guard.sh", "exit 0")]

    def printed(output, env):
        commands = [[*run, "--output", output], ["corpus", "check", "corpus.json"]]
        commands += [["report", output, "--format", name] for name in ("markdown", "redacted")]
        return [system1(*words, env=env).output for words in commands]

    assert all("HIDDEN" in text for text in printed("local.json", None)[1:])
    assert "HIDDEN" not in "".join(printed("shared.json", {"GITHUB_ACTIONS": "true"}))


def test_no_file_that_git_sees_holds_log_text_after_shards_a_merge_and_a_sample(scratch):
    git("init", "-q")
    Path(".gitignore").write_text("/traffic.json\n/guard.sh\n")
    for n in (1, 2):
        run_traffic(f"out/{n}.json", "--shard", f"{n}/2", "--state", "state")
    merged = system1("merge", "out/1.json", "out/2.json", "--output=all.json", "--state=state")
    flags = "--corpus=traffic.json", "--output=sheet.csv", "--state=state"
    assert (merged.exit_code, system1("corpus", "sample", "all.json", *flags).exit_code) == (0, 0)
    seen = git("ls-files", "-o", "--exclude-standard").split()
    assert [name for name in seen if "SECRET" in Path(name).read_text()] == []


def test_git_ignores_every_file_that_a_run_on_logs_writes(scratch):
    git("init", "-q")
    run_traffic("new.json")
    for left_by_a_killed_run in ("new.json.journal", "new.json.subject.log"):
        Path(left_by_a_killed_run).touch()
    seen = git("ls-files", "-o", "--exclude-standard").split()
    assert Path("new.json").exists() and not [name for name in seen if "new" in name]
