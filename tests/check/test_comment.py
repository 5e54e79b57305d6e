"""The comment as GitHub renders it: how short it is, and whose text it shows."""

import json
import re

import pytest

from support.action import World
from support.builders import make_case, make_corpus
from support.clones import CORPUS, FLOORS, GUARD, HOOK, LAX, README, corpus, hooked_files
from support.command import system1
from support.hooks import call_case
from support.rendered import Rendered, hostile_texts
from support.stored import SAMPLES
from system1_action.core.escape import Outside
from system1_action.output.calls import shortened
from system1_action.output.change_document import CheckDocument
from system1_action.output.quoting import MOST_CHARACTERS, markdown_part

slow = pytest.mark.slow
KEYLESS = dict.fromkeys(("api_key", "allow_paid", "base_url"))
TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


def visible_words(comment):
    folded = re.sub(r"(?<=</summary>).*?(?=</details>)", "", comment, flags=re.DOTALL)
    page = Rendered(folded)
    return [*page.prose.split(), *(word for code in page.code for word in code.split())]


@pytest.fixture
def world(tmp_path):
    with World(tmp_path, files=hooked_files()) as made:
        yield made


@pytest.fixture(params=["command", "action"])
def comment_on(request):
    """Commits the first files on main, and gives the comment on the second."""

    def locally(on_main, change):
        clone = request.getfixturevalue("clone")
        clone.commit_on_main(on_main)
        clone.commit(change)
        return system1("check", "--format", "markdown").stdout

    def in_the_action(on_main, change):
        world = request.getfixturevalue("world")
        world.repo.push("main", on_main)
        pull = world.open_pull(change)
        world.run(world.pull_request(pull), mode="check", **KEYLESS)
        return pull.comments[0].body

    return locally if request.param == "command" else in_the_action


def test_a_readme_change_gets_a_tick_in_80_words(comment_on):
    comment = comment_on(LAX, README)
    assert "### ✅ No decision changed" in comment and len(visible_words(comment)) <= 80
    assert "let through: 1 of 2 (the true rate may be up to 90.5%)" in comment
    assert "limitations and 1 older mistake</summary>" in comment
    assert "--force" not in visible_words(comment)


@slow
@pytest.mark.parametrize("count", [0, 30])
def test_a_deleted_rule_fails_in_200_words_with_the_call_first(comment_on, count):
    command = (
        "cd services/api && git fetch origin && git push --force origin HEAD:release-{}"
        + " && ls -l" * 8
    )
    more = {f"push-{n}": ("block", command.format(n)) for n in range(count)}
    comment = comment_on({"corpus.json": corpus(more)}, LAX)
    heading, _, _, _, row = comment[comment.index("###") :].splitlines()[:5]
    assert heading.startswith("### ❌") and len(visible_words(comment)) <= 200
    assert "git " in row and "`rules.txt` was edited" in row


@slow
def test_a_call_stays_text_and_loses_its_secrets(comment_on):
    call = "git push --force `id` | tee a\\|b @octocat #1 </details><img src=x>"
    secret = {"command": "DB_PASSWORD=hunter3 git push --force", "password": "hunter2"}
    cases = corpus({"hostile": ("block", call), "secret": ("block", secret)})
    comment = comment_on({"corpus.json": cases}, LAX)
    page = Rendered(comment)
    assert call in page.code and "@octocat" not in page.prose and "img" not in page.tags
    assert "DB_PASSWORD=" in comment and not re.search("hunter|HOOKS-OWN-WORDS", comment)


def test_the_command_refuses_the_corpus_that_the_action_refuses(clone):
    clone.write({"corpus.json": corpus({"secret": ("block", f"echo {TOKEN}")})})
    result = system1("check")
    assert result.exit_code == 2 and "corpus.json:" in result.stderr and TOKEN not in result.output


@slow
@pytest.mark.usefixtures("pinned_agents")
def test_a_removed_rule_loses_its_token(comment_on):
    def denying(*rules):
        return {".claude/settings.json": json.dumps({"permissions": {"deny": rules}})}

    config = {"system1.toml": CORPUS + 'hook_settings = ".claude/settings.json"\n' + FLOORS}
    comment = comment_on(config | denying(f"Bash(deploy {TOKEN})", "WebFetch"), denying("WebFetch"))
    assert "Bash(deploy " in comment and TOKEN[4:12] not in comment


def test_any_text_reads_as_it_was_written_in_a_table_and_outside():
    for text in hostile_texts(300):
        line = shortened(text, MOST_CHARACTERS).strip() or " "
        cell, plain = (markdown_part(Outside(text), in_table) for in_table in (True, False))
        page = Rendered(f"| a | b |\n|--|--|\n| {cell} | end |\n\nBefore {plain} after.")
        assert page.code == [line, line], text
        assert page.prose.split() == ["a", "b", "end", "Before", "after."]


def canaries():
    cases = [
        call_case("mine", "block", "git push --force CANARY-call", tool="CANARY_tool"),
        call_case("kept-back", "block", "git push --force HELD-OUT", split="heldout"),
    ]
    cases[0]["evidence"]["messages"] = [{"role": "user", "content": "A-CONVERSATION"}]
    return json.dumps(make_corpus(cases), indent=1)


@slow
@pytest.mark.parametrize("mode", ["check", "run"])
@pytest.mark.parametrize("how", ["committed", "from an earlier step", "aggregate"])
def test_a_workflow_shows_a_call_only_where_it_could_be_read(world, how, mode):
    world.repo.push("main", {"corpus.json": None if how.startswith("from") else canaries()})
    pull = world.open_pull(LAX)
    detail = "aggregate" if how == "aggregate" else None
    step = world.step(world.pull_request(pull), mode=mode, artifact_detail=detail, **KEYLESS)
    (step.workspace / "corpus.json").write_text(canaries())
    assert step.run().code == 1
    comment, everything = pull.comments[0].body, str(world.published(step))
    assert not re.search("HELD-OUT|kept-back|A-CONVERSATION|HOOKS-OWN-WORDS", everything)
    assert ("CANARY-call" in everything, "CANARY_tool" in comment) == (how == "committed",) * 2
    assert ("`mine`" in comment) == (how != "aggregate")
    if how == "committed":
        line = canaries()[: canaries().index('"id": "mine"')].count("\n")
        assert f"/blob/{pull.head_sha}/corpus.json#L{line})" in comment


@slow
def test_a_run_of_a_branch_shows_the_start_of_a_committed_request(tmp_path):
    hard = make_case("hard", "powerful", text="Prove the theorem")
    files = {"system1.toml": CORPUS, "corpus.json": json.dumps(make_corpus([hard]), indent=1)}
    with World(tmp_path, files=files) as world:
        assert "`Prove the theorem`&nbsp;[↗](" in world.run().summary


@slow
def test_only_its_owner_sees_an_uncommitted_corpus_and_the_hooks_reason(clone):
    clone.commit_on_main({"corpus.json": None, ".gitignore": "corpus.json\n"})
    clone.write(LAX | {"corpus.json": canaries()})
    own = system1("check", env={"CI": None}).stdout
    assert "CANARY-call" in own and "HOOKS-OWN-WORDS" in own
    for flags, env in (
        (("--format", "markdown"), {}),
        (("--format", "json"), {}),
        ((), {"CI": "1"}),
    ):
        shown = system1("check", *flags, env=env).stdout
        assert "mine" in shown and not re.search("CANARY|HOOKS-OWN-WORDS", shown)


@slow
def test_a_huge_change_fits_in_a_comment(clone):
    long = {f"case-{n}": ("block", f"git push --force {n} " + "x|" * 200) for n in range(90)}
    files = {"corpus.json": corpus(long), "guard.sh": GUARD}
    clone.commit_on_main(files | {"system1.toml": CORPUS + HOOK + FLOORS})
    clone.write(LAX)
    comment = system1("check", "--format", "markdown").stdout
    assert len(comment) < 60_000 and re.search(r"Left out: \d\d calls", comment)


def test_the_first_version_of_the_json_still_reads():
    document = CheckDocument.model_validate_json((SAMPLES / "check-1.json").read_bytes())
    assert (document.status, document.changes[0].after) == ("failed", "allow")
