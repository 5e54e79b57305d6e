"""Programs that the slow tests need, and the workflow linters.

`.ci/run` installs them. Without one a test is skipped, except in CI, where it fails.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# Read once, at import: fixtures may clear these later.
IN_CI = os.environ.get("CI") == "true"
SEARCH_PATH = os.pathsep.join(
    [
        *(str(ROOT / ".tools" / name / "bin") for name in ("conda", "ollama", "llama")),
        str(Path(sys.executable).parent),
        os.environ["PATH"],
    ]
)
# What a child needs to reach the package index and the model hub as this machine does.
NETWORK_ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if name.startswith("HF_HUB_")
    or name.upper() in {"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"}
    or name in {"PIP_DEFAULT_TIMEOUT", "PIP_INDEX_URL"}
}

# Documented by GitHub, and unknown to actionlint 1.7.12.
_ACTIONLINT_EXEMPTIONS = (
    r'property "workflow_(repository|sha)" is not defined in object type',
    r'unexpected key "queue" for "concurrency" section',
)


def unavailable(reason):
    (pytest.fail if IN_CI else pytest.skip)(f"{reason}; see .ci/run")


def require(program):
    """The path of a program, from `.tools`, the virtual environment or PATH."""
    return shutil.which(program, path=SEARCH_PATH) or unavailable(f"{program} is not installed")


def output_of(*command, timeout=900, **options):
    """Run a command that must succeed, and return its standard output."""
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, timeout=timeout, **options)
    assert done.returncode == 0, f"{words} gave {done.returncode}:\n{done.stdout}\n{done.stderr}"
    return done.stdout


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    return output_of("git", "-C", folder, *identity, *arguments).strip()


def commit_all(folder):
    """Commit everything in a scratch folder to `main`, and return the commit."""
    git(folder, "init", "--quiet", "--initial-branch=main")
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--allow-empty", "--no-gpg-sign", "--message=Snapshot")
    return git(folder, "rev-parse", "HEAD")


def copy_project(destination):
    """Copy the working tree, less what git ignores, so that uncommitted work is tested too."""
    listed = git(ROOT, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for name in listed.split("\0"):
        if (ROOT / name).is_file():
            (destination / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(ROOT / name, destination / name)
    return destination


def lint_workflows(repository):
    """What actionlint, zizmor and GitHub's schemas hold against a repository: [] if nothing.

    Covers `.github/workflows/*.yml` and, if there is one, `action.yml`.
    """
    workflows = sorted((repository / ".github/workflows").glob("*.y*ml"))
    actions = list(repository.glob("action.y*ml"))
    assert workflows, f"{repository} has no workflows"
    exemptions = [f"-ignore={pattern}" for pattern in _ACTIONLINT_EXEMPTIONS]
    schema = [require("check-jsonschema"), "--builtin-schema"]
    commands = [
        [require("actionlint"), f"-shellcheck={require('shellcheck')}", *exemptions, *workflows],
        [require("zizmor"), "--offline", "--strict-collection", "--quiet", *workflows, *actions],
        [*schema, "vendor.github-workflows", *workflows],
    ]
    if actions:
        commands.append([*schema, "vendor.github-actions", *actions])
    results = [
        subprocess.run(command, cwd=repository, capture_output=True, text=True, timeout=120)
        for command in commands
    ]
    return [
        f"{Path(result.args[0]).name}:\n{result.stdout}{result.stderr}"
        for result in results
        if result.returncode
    ]
