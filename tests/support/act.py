"""Run real workflow files under act, in host mode, with the real image and a fake GitHub.

    act = Act(tmp_path, api_url=github.url, store_artifact=...)
    (act.caller / ".github/workflows/evaluate.yml").write_text(...)  # or run `system1 init` there
    sha = commit_all(act.caller)
    run = act.run("evaluate.yml", "workflow_dispatch", {"inputs": {...}}, secrets={...})
    run.returncode, run.log, run.jobs, run.steps[0].outputs, run.artifacts

`act.caller` is the user's repository, `octo/agent`: a real git repository, so make branches and
refs such as `refs/pull/7/merge` in it. Workflows are read from its working tree, and checkouts
from its commits. Forks go in `act.repositories["someone/agent"] = folder`. This project is
`OWNER/system1-action`, at any ref. To run one of its workflows directly, pass `own=True`.

Stood in for (see `support.stand_ins`): actions/checkout, upload-artifact, download-artifact, and
our `using: docker` action, by a composite generated from `action.yml` that runs the image.

Rewritten in copies of the workflows, because act 0.2.87 differs from GitHub:
- `job.workflow_repository` and `job.workflow_sha` are empty: they become literals.
- `concurrency.queue` is rejected: it is dropped.
- An unset input is null: it gets GitHub's default of "", 0 or false.

Ignored by act, so only live GitHub can confirm them: `permissions`, `concurrency`,
`environment` (an empty one is accepted), and the filters under `on`. `strategy.job-index` and
`strategy.job-total` are empty, so put what a shard needs in the matrix. Matrices from a job's
output work. A dispatched number stays a string, as it does on GitHub.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import threading
import zipfile
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

from ruamel.yaml import YAML

from support import stand_ins
from support.image import CACHE, build_image
from support.tools import NETWORK_ENVIRONMENT, ROOT, SEARCH_PATH, commit_all, git, require

ACTION_REPOSITORY = "OWNER/system1-action"
_UNSET = {"string": "", "number": 0, "boolean": False}
_OFFLINE_ON_LOOPBACK = shlex.split(
    "--platform ubuntu-latest=-self-hosted --platform ubuntu-24.04=-self-hosted "
    "--container-daemon-socket - --action-offline-mode --no-skip-checkout --no-cache-server "
    "--cache-server-addr 127.0.0.1 --artifact-server-addr 127.0.0.1"
)


@dataclass
class Run:
    returncode: int
    log: str
    jobs: dict  # Job id: "success" or "failure". A skipped job is absent.
    steps: list  # Each use of our action: .job, .inputs, .returncode, .log, .outputs, .summary
    artifacts: dict  # Artifact name: {file name: bytes}


class Act:
    """`store_artifact(run_id, name, zip_bytes) -> id` hands each upload to the fake at once.

    `project` holds `action.yml` and the reusable workflows. `command` replaces the image's
    entry point. Both are for the harness's own test.
    """

    def __init__(
        self,
        folder,
        *,
        api_url,
        store_artifact,
        repository="octo/agent",
        project=ROOT,
        command=None,
    ):
        self.caller = folder / "caller"
        (self.caller / ".github/workflows").mkdir(parents=True, exist_ok=True)
        self.repository = repository
        self.repositories = {repository: self.caller}
        self._folder = folder
        self._api_url = api_url
        self._store_artifact = store_artifact
        self._project = project
        self._command = command

    def run(
        self,
        workflow,
        event_name,
        event=None,
        *,
        run_id=1,
        token="stand-in-token",
        sha=None,
        ref="refs/heads/main",
        actor="octocat",
        secrets=None,
        variables=None,
        env=None,
        own=False,
    ):
        """Run one workflow file to its end. `sha` defaults to the commit that `ref` names.

        `env` reaches every step, and can set GITHUB_RUN_ATTEMPT or GITHUB_REPOSITORY_ID.
        """
        folder = self._folder / f"run-{run_id}-{os.urandom(3).hex()}"
        for name in ("artifacts", "steps"):
            (folder / name).mkdir(parents=True)
        project = folder / "project"
        commit = _stage_project(self._project, project, folder)
        sha = sha or git(self.caller, "rev-parse", ref)
        _stage_workflows(self._project, project, ACTION_REPOSITORY, commit)
        top = project if own else folder / "caller"
        if not own:
            _stage_workflows(self.caller, top, self.repository, sha)
            commit_all(top)
        (folder / "event.json").write_text(json.dumps(event or {}))
        context = {
            "GITHUB_API_URL": self._api_url,
            "GITHUB_GRAPHQL_URL": f"{self._api_url}/graphql",
            "GITHUB_REF": ref,
            "GITHUB_REPOSITORY": self.repository,
            "GITHUB_RUN_ID": run_id,
            "SHA_REF": sha,
            **(env or {}),
        }
        command = [
            *(require("act"), event_name, "--json", *_OFFLINE_ON_LOOPBACK),
            *("--workflows", f".github/workflows/{workflow}", "--actor", actor),
            *("--eventpath", folder / "event.json"),
            *_repeated("--env", context),
            *_repeated("--secret", {"GITHUB_TOKEN": token, **(secrets or {})}),
            *_repeated("--var", variables or {}),
            *_repeated("--local-repository", _stage_remotes(folder, project, top)),
        ]
        with self._uploads(folder, run_id) as address:
            repositories = {ACTION_REPOSITORY: project, **self.repositories}
            description = {
                "folder": folder,
                "image": build_image(),
                "command": self._command,
                "repositories": repositories,
                "uploads": address,
            }
            (folder / "run.json").write_text(json.dumps(description, default=str))
            done = subprocess.run(
                command,
                cwd=top,
                env={
                    **NETWORK_ENVIRONMENT,
                    "ACT_DISABLE_VERSION_CHECK": "1",
                    "HOME": str(folder / "home"),
                    "PATH": SEARCH_PATH,
                    "SYSTEM1_TEST_CACHE": str(CACHE),
                },
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                timeout=900,
            )
        return _collect(folder, done)

    @contextmanager
    def _uploads(self, folder, run_id):
        """GitHub's REST API has no upload call, so the stand-in reports its uploads here."""
        store = self._store_artifact

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                name = self.rfile.read(int(self.headers["Content-Length"])).decode()
                number = store(run_id, name, (folder / f"artifacts/{name}.zip").read_bytes())
                self.send_response(200)
                self.end_headers()
                self.wfile.write(str(number).encode())

        with HTTPServer(("127.0.0.1", 0), Handler) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            try:
                yield f"http://127.0.0.1:{server.server_port}"
            finally:
                server.shutdown()


def read_yaml(path):
    return YAML(typ="safe").load(path)  # YAML 1.2, in which `on` is not a boolean.


def _write_yaml(path, document):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document, indent=1, ensure_ascii=False))


def _repeated(flag, values):
    return [f"{flag}={name}={value}" for name, value in values.items()]


def _composite(name, defaults, outputs, folder):
    launch = f"import runpy, sys; sys.path[0] = {str(ROOT / 'tests')!r}; "
    launch += "runpy.run_module('support.stand_ins', run_name='__main__')"
    step = {
        "id": "main",
        "shell": "bash",  # dash would drop the hyphenated variables.
        "env": {f"INPUT_{key.upper()}": f"${{{{ inputs.{key} }}}}" for key in defaults},
        "run": shlex.join([sys.executable, "-c", launch, name, str(folder)]),
    }
    return {
        "name": name,
        "description": "A stand-in.",
        "inputs": {key: {"description": key, "default": value} for key, value in defaults.items()},
        "outputs": {
            key: {"description": key, "value": f"${{{{ steps.main.outputs.{key} }}}}"}
            for key in outputs
        },
        "runs": {"using": "composite", "steps": [step]},
    }


def _stage_project(source, project, folder):
    """This project as a checkout finds it, with the composite as its action. Returns the commit."""
    action = read_yaml(source / "action.yml")
    assert action["runs"] == {"using": "docker", "image": "Dockerfile"}, "not imitated"
    defaults = {key: spec.get("default", "") for key, spec in action["inputs"].items()}
    _write_yaml(
        project / "action.yml", _composite("container", defaults, action["outputs"], folder)
    )
    return commit_all(project)


def _stage_workflows(source, destination, repository, commit):
    for path in (source / ".github/workflows").glob("*.y*ml"):
        text = path.read_text()
        text = text.replace("job.workflow_repository", f"'{repository}'")
        text = text.replace("job.workflow_sha", f"'{commit}'")
        workflow = YAML(typ="safe").load(text)
        for owner in (workflow, *workflow["jobs"].values()):
            if isinstance(owner.get("concurrency"), dict):
                owner["concurrency"].pop("queue", None)
        triggers = workflow["on"] if isinstance(workflow["on"], dict) else {}
        for spec in ((triggers.get("workflow_call") or {}).get("inputs") or {}).values():
            spec.setdefault("default", _UNSET[spec["type"]])
        _write_yaml(destination / ".github/workflows" / path.name, workflow)


def _stage_remotes(folder, project, top):
    """A local folder for every `owner/name@ref` that the workflows use."""
    places = {ACTION_REPOSITORY: project}
    for name, defaults in stand_ins.INPUTS.items():
        places[f"actions/{name}"] = folder / name
        composite = _composite(name, defaults, stand_ins.OUTPUTS[name], folder)
        _write_yaml(folder / name / "action.yml", composite)
    paths = [*project.glob(".github/workflows/*"), *top.glob(".github/workflows/*")]
    text = "".join(path.read_text() for path in paths)
    used = re.findall(r'"uses": "([\w-]+/[\w.-]+)[^"@]*@([^"]+)"', text)
    unknown = {name for name, _ in used} - set(places)
    assert not unknown, f"no stand-in for {unknown}"
    return {f"{name}@{ref}": places[name] for name, ref in used}


def _collect(folder, done):
    entries = [
        json.loads(line) if line.startswith("{") else {"msg": line}
        for line in done.stdout.split("\n")
        if line
    ]
    jobs = {}
    for entry in entries:
        if entry.get("jobResult") in ("success", "failure"):
            failed_before = jobs.get(entry["jobID"]) == "failure"  # In another row of its matrix.
            jobs[entry["jobID"]] = "failure" if failed_before else entry["jobResult"]
    artifacts = {}
    for path in (folder / "artifacts").iterdir():
        with zipfile.ZipFile(path) as archive:
            artifacts[path.stem] = {name: archive.read(name) for name in archive.namelist()}
    steps = sorted((folder / "steps").iterdir())
    shutil.rmtree(folder / "home", ignore_errors=True)
    return Run(
        returncode=done.returncode,
        log="\n".join(f"[{entry.get('job', 'act')}] {entry['msg'].rstrip()}" for entry in entries),
        jobs=jobs,
        steps=[SimpleNamespace(**json.loads(path.read_text())) for path in steps],
        artifacts=artifacts,
    )
