import os
import random
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from system1_action.core.errors import Refusal
from system1_action.subjects import workspace as workspaces
from system1_action.subjects.confinement import landlock_version
from system1_action.subjects.copies import snapshot, tree
from system1_action.subjects.workspace import Workspace

GIT = "git -c user.name=a -c user.email=a@example.com -c protocol.file.allow=always"


def sh(command, folder, **variables):
    """Runs without the kernel's protection, so that the copy alone must keep the files safe."""
    environment = {"PATH": os.environ["PATH"], **variables}
    done = subprocess.run(
        ["sh", "-ec", command], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def contents(folder):
    return {
        str(path.relative_to(folder)): (
            path.lstat().st_mode,
            path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes(),
        )
        for path in folder.rglob("*")
    }


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project/app").mkdir(parents=True)
    (tmp_path / "project/app/rules.txt").write_text("rule\n")
    return tmp_path / "project"


@pytest.fixture
def repository(project):
    sh(f"git init -qb trunk; git add .; {GIT} commit -qm first; echo new > loose", project)
    return project


@pytest.fixture
def opened():
    with ExitStack() as stack:
        yield lambda folder, environment=None, **more: stack.enter_context(
            closing(Workspace(folder, environment or {}, **more))
        )


@pytest.mark.parametrize("start", ["project", "project/app", "linked"])
def test_git_has_the_same_state_in_the_copy_and_writes_only_there(repository, opened, start):
    around = repository.parent
    sh("git worktree add -qb side ../linked", repository)
    look = "git diff-index --quiet HEAD; git status -sb; git log; git rev-parse --show-prefix"
    state, before = sh(look, around / start), contents(around)
    room = opened(around / start).new_room()

    assert sh(look, room.folder) == state
    sh(f"echo x > made; git add -A; {GIT} commit -qm more; git tag t; git gc -q", room.folder)
    sh("git config a.b c; git checkout -qb other; git worktree prune", room.folder)

    assert contents(around) == before
    room.reset()
    assert sh(look, room.folder) == state


def test_a_submodule_keeps_its_state(repository, opened, tmp_path):
    sh(f"git init -q outer; cd outer; {GIT} submodule -q add ../project inner", tmp_path)
    before = contents(tmp_path)
    room = opened(tmp_path / "outer").new_room()

    sh(f"echo x > made; git add -A; {GIT} commit -qm second", room.folder / "inner")

    assert sh("git log --format=%s", room.folder / "inner").split() == ["second", "first"]
    assert contents(tmp_path) == before


def test_writing_through_a_link_changes_only_the_copy(project, opened, tmp_path):
    sh("mkdir logs; echo old > logs/a; echo old > b", tmp_path)
    sh(f"ln -s ../logs; ln -s {tmp_path}/b; ln -s $PWD/app/rules.txt c; ln -s ../none d", project)
    before = contents(tmp_path)
    room = opened(project).new_room()

    seen = sh("for f in logs/a b c d; do echo new >> $f; done; cat logs/a b app/*", room.folder)

    assert seen.split() == ["old", "new", "old", "new", "rule", "new"]
    assert contents(tmp_path) == before


def test_installed_packages_are_in_reach_and_an_editable_one_leads_into_the_copy(project, opened):
    sh(f"{sys.executable} -m venv --without-pip .venv", project)
    (packages,) = project.glob(".venv/lib/*/site-packages")
    (packages / "library").mkdir()
    (packages / "library/__init__.py").write_text("NAME = 'library'")
    (packages / "editable.pth").write_text(f"{project}/app\n")
    (project / "app/mine.py").touch()
    code = "import library, mine; print(library.NAME, mine.__file__)"
    (project / ".venv/bin/guard").write_text(f"#!{project}/.venv/bin/python -B\n{code}")
    sh("chmod +x .venv/bin/guard; mkdir -p node_modules/@me node_modules/.cache", project)
    sh("ln -s ../../app node_modules/@me/app", project)
    before = contents(project)
    room = opened(project).new_room()

    assert sh(".venv/bin/guard", room.folder) == f"library {room.folder}/app/mine.py"
    sh("cd node_modules; mkdir .cache; touch .cache/a @me/app/b; rm -r ../.venv", room.folder)

    assert room.variables["UV_NO_SYNC"] == "1"
    assert contents(project) == before


@pytest.mark.parametrize("most_unwatched", [0, 1000])
def test_a_reset_undoes_any_change(project, opened, monkeypatch, most_unwatched):
    monkeypatch.setattr(tree, "MAX_UNWATCHED_FILES", most_unwatched)
    sh(
        "mkdir -p a/b/c d; for f in a/f a/b/f a/b/c/f d/f; do echo $f > $f; done; ln -s a l",
        project,
    )
    room, chance = opened(project).new_room(), random.Random(1)
    places = ["a", "a/f", "a/b", "a/b/f", "a/b/c", "a/b/c/f", "d", "d/f", "l", "new", "a/b/new"]
    changes = ["rm -rf {}", "echo x/y > {}", "mv {} {}", "mkdir {}", "chmod 500 {}", "ln -sf x {}"]
    changes += ["rm -r {0}; mkdir {0}", "touch $HOME/a $TMPDIR/b"]
    for _ in range(25):
        steps = [chance.choice(changes).format(*chance.sample(places, 2)) for _ in range(4)]
        sh(f"set +e; {'; '.join(steps)}; true", room.folder, **room.variables)

        room.reset()

        assert contents(room.folder) == contents(project), steps
        assert contents(room.home) == contents(room.temp) == {}


def test_rooms_in_use_share_nothing_and_show_the_project_as_it_was(project, opened):
    workspace = opened(project)
    (project / "app/rules.txt").write_text("changed since")

    with workspace.borrowed() as one, workspace.borrowed() as other:
        sh("echo x > app/rules.txt; touch $HOME/a $TMPDIR/b", one.folder, **one.variables)
        assert sh("cat app/*; ls $HOME; ls $TMPDIR", other.folder, **other.variables) == "rule"
    workspace.close()

    assert not one.home.parent.parent.exists()


def test_full_paths_are_relocated_only_where_they_are_whole(project, opened, tmp_path):
    (tmp_path / "alias").symlink_to(project)
    room = opened(project, {"PWD": f"{tmp_path}/alias"}).new_room()

    for text in ("{}", "a={}/b:c", "'{}'", "${{A:-{}/b}}", "file://{}/b"):
        assert room.relocated(text.format(project)) == text.format(room.folder)
    for text in (f"{project}2", f"{project}.old", f"/mnt{project}", f"$ROOT{project}"):
        assert room.relocated(text) == text
    assert room.relocated(f"{tmp_path}/alias/a") == f"{room.folder}/a"
    assert room.as_at_home(f"{room.folder}/a {room.home}/b") == f"{project}/a ~/b"


def test_a_checkout_stands_for_the_users_folder(project, opened, tmp_path):
    room = opened(project, stands_for=tmp_path / "mine").new_room()

    assert room.relocated(f"{tmp_path}/mine/guard.sh") == f"{room.folder}/guard.sh"


def test_a_project_that_is_not_temporary_is_not_copied_among_temporary_files(
    project, opened, tmp_path, monkeypatch
):
    monkeypatch.setattr(workspaces, "_is_temporary", lambda _: False)
    (home := tmp_path / "home").mkdir()
    workspace = opened(project, {"HOME": str(home)})

    assert workspace.new_room().folder.is_relative_to(home)
    workspace.close()
    assert contents(home) == {}


def test_past_the_limits_only_tracked_and_named_files_are_copied(repository, opened, monkeypatch):
    monkeypatch.setattr(snapshot, "MAX_UNTRACKED_FILES", 5)
    monkeypatch.setattr(snapshot, "MIN_UNTRACKED_FILES", 5)
    monkeypatch.setattr(workspaces, "landlock_version", lambda: 0)
    sh("mkdir build own .system1; touch own/rules .system1/a; cd build; touch $(seq 9)", repository)

    workspace = opened(repository, named=[repository / "own/rules"])

    copied = sh("ls -A . app own", workspace.new_room().folder).split()
    assert {"rules.txt", "rules", "loose"} <= {*copied}
    assert not {"build", ".system1"} & {*copied}
    assert "without `build`, for lack of room" in workspace.warnings[0]


def test_from_home_hidden_files_are_not_copied_and_the_root_is_refused(
    project, opened, monkeypatch
):
    monkeypatch.setenv("HOME", str(project))
    sh("mkdir .ssh .hooks; touch .ssh/key .hooks/guard", project)

    room = opened(project, named=[project / ".hooks/guard"]).new_room()

    assert sh("ls -A", room.folder).split() == [".hooks", "app"]
    with pytest.raises(Refusal, match="Run from the project's folder"):
        opened(Path("/"))


@pytest.mark.skipif(not landlock_version(), reason="needs Landlock")
def test_the_kernel_keeps_a_process_out_of_the_real_folder(project, opened):
    room = opened(project).new_room()
    command = f"touch here; echo x > {project}/app/rules.txt"

    room.supervisor.start(["sh", "-c", command], folder=room.folder, variables={}, files={})
    while (status := room.supervisor.poll()) is None:
        time.sleep(0.005)

    assert status != 0
    assert (room.folder / "here").exists()
    assert (project / "app/rules.txt").read_text() == "rule\n"
