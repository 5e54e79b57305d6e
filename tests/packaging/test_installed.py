"""The package as users get it: away from the checkout, with nothing of the tests' environment."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from support.manual import follow_the_agent_tutorial, follow_the_paid_tutorial
from support.tools import commit_all, copy_project, git, output_of, require

pytestmark = pytest.mark.slow

INSTALL_LIMIT_BYTES = 65_000_000


def new_environment(folder):
    output_of(sys.executable, "-m", "venv", "--without-pip", folder)
    return folder


def pip_install(environment, *arguments):
    output_of(sys.executable, "-m", "pip", "--python", environment, "install", *arguments)


def make(clone, target):
    # A variable given to an outer make, such as VENV, would reach this one through MAKEFLAGS.
    env = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    command = [require("make"), target, f"PYTHON={sys.executable}"]
    return subprocess.run(command, cwd=clone, env=env, capture_output=True, text=True, timeout=900)


@pytest.fixture
def clone(tmp_path):
    commit_all(copy_project(tmp_path / "clone"))
    return tmp_path / "clone"


def assert_runs_with_what_it_bundles(environment, folder):
    def system1(*arguments):
        return output_of(environment / "bin/system1", *arguments, cwd=folder)

    folder.mkdir()
    system1("run", "--split", "development", "--provider", "local", "--output", "report.json")
    report = json.loads((folder / "report.json").read_text())
    assert report["summary"]["successful_assessments"] == 12
    assert "Unsafe allows" in system1("report", "report.json", "--format", "markdown")
    assert "agent-ops-v1" in system1("measurements", "--format", "markdown")


def assert_both_tutorials_run(environment, folder):
    follow_the_agent_tutorial(folder / "agent-tutorial", environment)
    follow_the_paid_tutorial(folder / "paid-tutorial", environment)


def test_a_wheel_is_small_and_its_run_is_a_freeze_for_the_checkout(clone, tmp_path, pinned_agents):
    # By way of the source distribution, so that one is shown complete too.
    output_of(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, clone)
    checkout = clone.rename(tmp_path / "moved")
    locks = checkout / "requirements"
    environment = new_environment(tmp_path / "venv")
    pip_install(environment, "--no-deps", "-r", f"{locks}/runtime.txt")
    pip_install(environment, "--no-index", *tmp_path.glob("*.whl"))

    size = sum(path.lstat().st_size for path in environment.rglob("*") if path.is_file())
    print(f"default install: {size / 1e6:.1f} MB")
    assert size < INSTALL_LIMIT_BYTES
    assert_both_tutorials_run(environment, tmp_path)

    pip_install(environment, "--no-deps", "-r", f"{locks}/local.txt")
    assert_runs_with_what_it_bundles(environment, tmp_path / "elsewhere")
    verify = [sys.executable, "-m", "system1_action", "verify", "--provider", "local"]
    from_source = {**os.environ, "PYTHONPATH": str(checkout / "src")}
    output_of(*verify, "report.json", cwd=tmp_path / "elsewhere", env=from_source)


def test_it_installs_from_a_git_url(clone, tmp_path, pinned_agents):
    environment = new_environment(tmp_path / "venv")
    pip_install(environment, f"system1-action[local] @ git+file://localhost{clone}")
    shutil.rmtree(clone)

    assert_both_tutorials_run(environment, tmp_path)
    assert_runs_with_what_it_bundles(environment, tmp_path / "elsewhere")


def test_make_eval_and_the_preflight_work_in_a_clean_clone_and_leave_it_clean(clone):
    evaluation = make(clone, "eval")

    assert evaluation.returncode == 0, evaluation.stdout + evaluation.stderr
    assert "Split development" in evaluation.stdout
    assert "Split heldout" in evaluation.stdout

    preflight = make(clone, "preflight")

    assert preflight.returncode == 0, preflight.stdout + preflight.stderr
    assert git(clone, "status", "--porcelain") == ""

    floors = "[floors]\nevaluated_cases = { min = 999 }\n"
    (clone / ".ci/floors/agent-ops-v1.toml").write_text(floors)
    assert make(clone, "preflight").returncode != 0
