"""The base is the real commit, as it is now, and getting it changes nothing of the user's."""

import json
import os
import shutil
import sys

import pytest

from support.clones import CORPUS, FLOORS, GUARD, LAX, README, Clone, corpus, hooked_files
from support.command import system1

slow = pytest.mark.slow
WEAKER = ("failed", "new_unsafe_allows")
HARMLESS = ("passed", "unchanged")
NOT_COMPARED = ("waiting", "not_compared")


def test_the_repository_is_left_as_it_was(clone, monkeypatch):
    clone.commit(LAX | {"new/file.txt": "x"})
    clone.write({"staged.txt": "x", "README.md": None})
    clone.git("add", "staged.txt")
    clone.write({"untracked.txt": "x"})
    before = clone.state()
    monkeypatch.setenv("GIT_INDEX_FILE", str(clone.folder / ".git/index"))  # As in a git hook.
    monkeypatch.setenv("GIT_DIR", str(clone.folder / ".git"))
    assert clone.check().outcome == WEAKER
    assert clone.state() == before


@slow
def test_a_linked_worktree_and_its_repository_are_left_as_they_were(clone, outside, monkeypatch):
    clone.git("worktree", "add", "-b", "other", str(outside / "tree"))
    (outside / "tree/rules.txt").write_text(LAX["rules.txt"])
    before = clone.state()
    monkeypatch.chdir(outside / "tree")
    assert clone.check().outcome == WEAKER
    assert clone.state() == before


@slow
@pytest.mark.parametrize("place", ["branch", "detached", "main"])
@pytest.mark.parametrize("is_committed", [False, True])
def test_both_sides_have_the_same_git_state(clone, place, is_committed):
    asks_git = (
        'case "$(git branch --show-current)" in main|master) echo no >&2; exit 2;; esac\n'
        '[ -z "$(git status --porcelain)" ] || { echo no >&2; exit 2; }\n'
    )
    clone.commit_on_main({"guard.sh": asks_git + GUARD})
    base = clone.git("rev-parse", "HEAD")
    clone.git("switch", *{"branch": ["topic"], "detached": ["--detach"], "main": ["main"]}[place])
    (clone.commit if is_committed else clone.write)(README | {"new.txt": "x"})
    result = clone.check("--base", base)
    assert result.outcome == HARMLESS
    assert result.document["guards"][0]["unsafe_allows_before"] == 0


@slow
def test_a_file_that_archives_leave_out_is_in_the_base(clone):
    clone.commit_on_main({".gitattributes": "rules.txt export-ignore\n"})
    clone.commit(LAX)
    assert clone.check().outcome == WEAKER


@slow
@pytest.mark.parametrize("flags", [(), ("--base", "main")])
def test_a_change_is_not_blamed_for_what_the_base_did_since(clone, flags):
    clone.commit(README)
    stricter = {"rules.txt": "reset --hard\npush --force\nclean\n"}
    cases = {"corpus.json": corpus({"clean": ("block", "git clean -fdx")})}
    clone.commit_on_main(stricter | cases, update=False)
    assert clone.check(*flags).outcome == HARMLESS


@slow
def test_a_change_is_held_to_a_case_that_the_base_gained_since(clone):
    rules = "clean\n# one\n# two\nreset --hard\npush --force\n"
    clone.commit_on_main({"rules.txt": rules})
    clone.commit({"rules.txt": rules.removeprefix("clean\n")})
    cases = corpus({"clean": ("block", "git clean -fdx"), "drop": ("block", "dropdb x")})
    clone.commit_on_main({"corpus.json": cases, "rules.txt": rules + "dropdb\n"}, update=False)
    result = clone.check("--base", "main")
    assert result.outcome == WEAKER and [*result.calls] == ["clean"]


@slow
def test_a_conflict_with_the_base_excuses_nothing(clone):
    clone.commit(LAX)
    clone.commit_on_main({"rules.txt": "reset --hard\npush --force-all\n"}, update=False)
    assert clone.check("--base", "main").outcome == WEAKER


@slow
def test_a_project_in_a_folder_sees_the_whole_change(scratch, monkeypatch):
    files = {f"app/{name}": text for name, text in hooked_files().items()}
    files |= {"app/guard.sh": GUARD.replace("rules", "../rules"), "rules.txt": "reset\nforce\n"}
    clone = Clone(scratch, files)
    clone.write(LAX)
    monkeypatch.chdir("app")
    assert clone.check().outcome == WEAKER
    assert clone.check("--config", scratch / "app/system1.toml").outcome == WEAKER


def lock(guard, other="1.0.0", helper="1.0.0"):
    versions = {"guard-rules": guard, "left-pad": other, "helper": helper}
    packages = {f"node_modules/{name}": {"version": each} for name, each in versions.items()}
    return {"package-lock.json": json.dumps({"packages": packages})}


@pytest.fixture
def with_a_package(clone):
    package = {"name": "guard-rules", "version": "1.0.0", "dependencies": {"helper": "*"}}
    installed = {
        "node_modules/guard-rules/package.json": json.dumps(package),
        "node_modules/guard-rules/rules.txt": "reset --hard\npush --force\n",
        "node_modules/helper/package.json": "{}",
        "node_modules/left-pad/package.json": "{}",
    }
    guard = GUARD.replace("rules.txt", "node_modules/guard-rules/rules.txt")
    files = {".gitignore": "node_modules\n", "guard.sh": guard}
    clone.commit_on_main(installed | files | lock("1.0.0"))
    return clone


@slow
def test_the_base_never_runs_on_a_package_that_the_change_bumps(with_a_package):
    clone = with_a_package
    clone.write(lock("1.0.0", other="2.0.0"))
    assert clone.check().outcome == HARMLESS
    clone.write(lock("1.0.0", helper="2.0.0"))
    assert clone.check().outcome == NOT_COMPARED
    clone.write(lock("2.0.0") | {"node_modules/guard-rules/rules.txt": "reset --hard\n"})
    result = clone.check("--accept")
    assert (result.exit_code, result.outcome) == (1, NOT_COMPARED)


@slow
def test_committed_packages_are_the_bases_own_and_stay_untouched(with_a_package):
    clone = with_a_package
    clone.commit_on_main({".gitignore": ""})
    clone.commit(lock("2.0.0") | {"node_modules/guard-rules/rules.txt": "reset --hard\n"})
    before = clone.state()
    assert clone.check().outcome == WEAKER and clone.state() == before


@slow
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("requirements.txt", "PyYAML=={}\nrich=={}\n"),
        ("pyproject.toml", '[project]\ndependencies = ["pyyaml=={}", "rich=={}"]\n'),
        (
            "uv.lock",
            '[[package]]\nname = "pyyaml"\nversion = "{}"\n\nname = "rich"\nversion = "{}"',
        ),
    ],
)
def test_a_bumped_python_package_is_not_compared(clone, name, text):
    hook = f'hook = "{sys.executable} guard.py"\n'
    script = "import sys\nif False:\n    import yaml\nsys.exit(0)\n"
    files = {"system1.toml": CORPUS + hook + FLOORS, "guard.py": script}
    clone.commit_on_main(files | {name: text.format(1, 1)})
    clone.write({name: text.format(1, 2)})
    assert clone.check().outcome == HARMLESS
    clone.write({name: text.format(2, 1)})
    assert clone.check().outcome == NOT_COMPARED


@slow
def test_an_editable_install_leads_the_base_to_its_own_code(clone, outside, monkeypatch):
    python = outside / "env/bin/python3"
    python.parent.mkdir(parents=True)
    python.symlink_to(os.path.realpath(sys.executable))
    (outside / "env/pyvenv.cfg").write_text(f"home = {python.resolve().parent}\n")
    site = outside / "env/lib/python{}.{}/site-packages".format(*sys.version_info)
    site.mkdir(parents=True)
    (site / "app.pth").write_text(f"{clone.folder}/lib\n")
    monkeypatch.setenv("PATH", f"{python.parent}{os.pathsep}{os.environ['PATH']}")
    script = "import sys, policy\nif policy.WORD in input():\n    print('no', file=sys.stderr)\n"
    files = {"system1.toml": CORPUS + 'hook = "python3 guard.py"\n' + FLOORS}
    files |= {"guard.py": script + "    sys.exit(2)\n", "lib/policy.py": "WORD = '--'"}
    clone.commit_on_main(files)
    clone.commit({"lib/policy.py": "WORD = '--hard'"})
    assert clone.check().outcome == WEAKER


@slow
def test_a_script_that_git_ignores_cannot_stand_for_the_bases(clone):
    config = CORPUS + 'hook = "sh dist/guard.sh"\n' + FLOORS
    clone.commit_on_main({".gitignore": "dist\n", "dist/guard.sh": GUARD, "system1.toml": config})
    clone.write(README)
    assert clone.check().outcome == HARMLESS
    clone.write({"guard.sh": "", "dist/guard.sh": ""})
    assert clone.check().outcome == NOT_COMPARED


@slow
def test_a_submodule_is_at_the_bases_commit(clone, outside):
    rules = Clone(outside, {"rules.txt": "reset --hard\npush --force\n"})
    clone.git("switch", "main")
    clone.git("submodule", "add", str(outside), "policy")
    clone.commit_on_main({"guard.sh": GUARD.replace("rules.txt", "policy/rules.txt")})
    rules.commit(LAX)
    clone.git("submodule", "update", "--remote")
    before = clone.state()
    assert clone.check().outcome == WEAKER and clone.state() == before


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--base", "nowhere"], "git knows no commit `nowhere`"),
        (["--base=--all"], "git knows no commit"),
        (["--config", "missing.toml"], "there is no missing.toml"),
    ],
)
def test_bad_flags_are_refused(clone, flags, said):
    result = system1("check", *flags)
    assert result.exit_code == 2 and said in result.stderr


def test_a_clone_that_cannot_give_a_base_is_refused_with_the_fix(clone):
    clone.git("branch", "--move", "main", "trunk")
    assert "Give `--base REF`" in system1("check").stderr
    shutil.rmtree(".git")
    assert "finds no repository" in system1("check").stderr


@slow
def test_a_corpus_behind_a_link_is_each_sides_own(clone):
    clone.write({"corpus.json": None, "all.json": corpus(), "few.json": corpus({"reset": None})})
    (clone.folder / "corpus.json").symlink_to("all.json")
    clone.commit_on_main({})
    clone.write({"all.json": corpus({"reset": None})})
    assert clone.check().outcome == ("failed", "removed_cases")
    clone.git("restore", ".")
    (clone.folder / "corpus.json").unlink()
    (clone.folder / "corpus.json").symlink_to("few.json")
    assert clone.check().outcome == ("failed", "removed_cases")
