"""The actions that `support.act` stands in for: `python -m support.stand_ins NAME RUN_FOLDER`.

Each runs as a step under act, reads its inputs from INPUT_* as the real one does, and keeps the
behaviour that a workflow can get wrong. An input that is not in INPUTS is not imitated.
"""

import fnmatch
import glob
import hashlib
import io
import json
import os
import re
import shutil
import sys
import time
import zipfile
from pathlib import Path

import httpx

from support.image import Step, step_command
from support.tools import git

# act has one `github.token` for a run. It is swapped for the job's own, which this variable holds.
ANY_JOBS_TOKEN = "ghs_of_whichever_job_is_running"
JOB_TOKEN = "ACT_JOB_TOKEN"

INPUTS = {
    "checkout": {
        "repository": "${{ github.repository }}",
        "ref": "",
        "path": "",
        "token": "${{ github.token }}",
        "fetch-depth": "1",
        "persist-credentials": "true",
        "allow-unsafe-pr-checkout": "false",
    },
    "upload-artifact": {
        "name": "artifact",
        "path": "",
        "if-no-files-found": "warn",
        "include-hidden-files": "false",
        "overwrite": "false",
        "retention-days": "",
    },
    "download-artifact": {
        "name": "",
        "path": "",
        "pattern": "",
        "merge-multiple": "false",
        "github-token": "",
        "run-id": "${{ github.run_id }}",
    },
}
OUTPUTS = {
    "checkout": ["commit"],
    "upload-artifact": ["artifact-id", "artifact-url", "artifact-digest"],
    "download-artifact": ["download-path"],
}
_OF_THE_HOST = re.compile(
    r"PATH|HOME|PWD|OLDPWD|SHLVL|_|ACT|ACT_.*|SHA_REF|ImageOS|GITHUB_ACTION_PATH|SYSTEM1_TEST_CACHE"
)


def given(name):
    return os.environ[f"INPUT_{name.upper()}"].strip()


def set_outputs(outputs):
    with Path(os.environ["GITHUB_OUTPUT"]).open("a") as file:
        file.writelines(f"{name}={value}\n" for name, value in outputs.items())


def checkout(run):
    repository = given("repository") or os.environ["GITHUB_REPOSITORY"]
    own = repository == os.environ["GITHUB_REPOSITORY"]
    ref = given("ref") or (os.environ["GITHUB_SHA"] if own else "HEAD")
    if repository not in run["refs"]:
        sys.exit(f"::error::Repository {repository} was not found")
    commit = run["refs"][repository].get(ref, ref)
    source = Path(run["folder"], "commits", commit)
    if not source.is_dir():
        sys.exit(f"::error::{repository} has no ref {ref}")
    target = Path(given("path")).resolve()
    target.mkdir(parents=True, exist_ok=True)
    for entry in target.iterdir():  # So a checkout at the top removes an earlier one beneath it.
        shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
    shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)
    # Enough for `git rev-parse HEAD`. The fake's commits are not git's, so there is no history.
    git(target, "init", "--quiet")
    (target / ".git/HEAD").write_text(f"{commit}\n")
    set_outputs({"commit": commit})


def upload_artifact(run):
    name = given("name")
    if not name or re.search(r'["*:<>?\\/|\r\n]', name) or not given("path"):
        sys.exit("::error::The artifact needs a valid name and a path")
    found = [
        Path(match).absolute()
        for line in given("path").splitlines()
        for match in glob.glob(line.strip(), recursive=True, include_hidden=True)  # noqa: PTH207
    ]
    hidden_too = given("include-hidden-files") == "true"
    files = sorted(
        file
        for path in found
        for file in (path, *path.rglob("*"))
        # The real one skips a hidden folder that it is pointed at, but not one above that.
        if file.is_file() and (hidden_too or "/." not in f"/{file.relative_to(path.parent)}")
    )
    if not files:
        if given("if-no-files-found") == "error":
            sys.exit("::error::No files were found to upload")
        print("::warning::No files were found to upload")
        return
    if any(not file.stat().st_mode & 0o004 for file in files):
        sys.exit("::error::A file is unreadable to the runner's user, which is not root")
    root = os.path.commonpath([path if path.is_dir() else path.parent for path in found])
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in dict.fromkeys(files):
            archive.write(file, file.relative_to(root))
    address = f"{run['uploads']}{name}?overwrite={given('overwrite')}"
    answer = httpx.post(address, content=content.getvalue())
    if answer.is_error:
        sys.exit(f"::error::{answer.text}")
    Path(run["folder"], "artifacts", f"{name}.zip").write_bytes(content.getvalue())
    number = answer.json()["id"]
    page = "{GITHUB_SERVER_URL}/{GITHUB_REPOSITORY}/actions/runs/{GITHUB_RUN_ID}"
    set_outputs(
        {
            "artifact-id": number,
            "artifact-url": f"{page.format_map(os.environ)}/artifacts/{number}",
            "artifact-digest": hashlib.sha256(content.getvalue()).hexdigest(),
        }
    )


def download_artifact(run):
    wanted = given("name") or given("pattern") or "*"
    if given("github-token"):
        archives = _archives_from_the_api(wanted)
    else:  # Without a token, `run-id` is ignored.
        stored = Path(run["folder"], "artifacts").glob(f"{wanted}.zip")
        archives = {path.stem: path.read_bytes() for path in stored}
    if given("name") and not archives:
        sys.exit(f"::error::Artifact not found for name: {wanted}")
    target = Path(given("path")).resolve()
    # A lone match is unpacked without a folder of its own, even for a pattern.
    flat = len(archives) == 1 or given("merge-multiple") == "true"
    for name, content in archives.items():
        zipfile.ZipFile(io.BytesIO(content)).extractall(target if flat else target / name)
    set_outputs({"download-path": target})


def _archives_from_the_api(pattern):
    repository = "{GITHUB_API_URL}/repos/{GITHUB_REPOSITORY}".format_map(os.environ)
    headers = {"Authorization": f"Bearer {given('github-token')}"}
    with httpx.Client(headers=headers, follow_redirects=True) as client:
        listing = client.get(f"{repository}/actions/runs/{given('run-id')}/artifacts?per_page=100")
        artifacts = sorted(listing.raise_for_status().json()["artifacts"], key=lambda a: a["id"])
        return {
            item["name"]: client.get(item["archive_download_url"]).raise_for_status().content
            for item in artifacts
            if fnmatch.fnmatchcase(item["name"], pattern)
        }


def container(run):
    env = {name: value for name, value in os.environ.items() if not _OF_THE_HOST.fullmatch(name)}
    home = Path(env["RUNNER_TEMP"], "_github_home")
    with step_command(run["image"], env, home=home, command=run["command"]) as command:
        step = Step(command, env).wait()
    print(step.log, end="")
    kept = {key: getattr(step, key) for key in ("returncode", "log", "outputs", "summary")}
    inputs = {name[6:].lower(): value for name, value in env.items() if name.startswith("INPUT_")}
    record = {"job": env["GITHUB_JOB"], "inputs": inputs, **kept}
    Path(run["folder"], "steps", f"{time.time_ns()}.json").write_text(json.dumps(record))
    sys.exit(step.returncode)


if __name__ == "__main__":
    _, action, folder = sys.argv
    for variable in [name for name, value in os.environ.items() if value == ANY_JOBS_TOKEN]:
        os.environ[variable] = os.environ[JOB_TOKEN]
    stand_in = {
        "checkout": checkout,
        "upload-artifact": upload_artifact,
        "download-artifact": download_artifact,
        "container": container,
    }[action]
    stand_in(json.loads(Path(folder, "run.json").read_text()))
