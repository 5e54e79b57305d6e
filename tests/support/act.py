"""Run real workflow files under act, in host mode, with the real image and the fake GitHub.

    with FakeGitHub() as github:
        repo = github.add_repository("octo/app", files={".github/workflows/x.yml": ...})
        act = Act(tmp_path, repo)
        run = act.run("x.yml", "workflow_dispatch", {"inputs": {...}}, secrets={"KEY": ...})
        run = act.run("x.yml", "pull_request", pull=repo.add_pull("topic"))
        run.returncode, run.log, run.jobs, run.steps[0].outputs, run.artifacts, run.record

The fake is the one source of truth: workflows and checkouts come from its commits, and runs and
artifacts are added to it. Build other events from `payloads`; `run.record` is the fake's `Run`,
for a `workflow_run` event. This project is `OWNER/system1-action`, at any ref. To run one of its
workflows directly, with `repo` as the repository, pass `own=True`.

Stood in for (see `support.stand_ins`): actions/checkout, upload-artifact, download-artifact, and
our `using: docker` action, by a composite generated from `action.yml` that runs the image.

Rewritten in copies of the workflows, because act 0.2.87 differs from GitHub:
- `job.workflow_repository` and `job.workflow_sha` are empty: they become literals.
- A called workflow's own `uses: ./...` is looked for in the caller's files: it gets our address.
- `concurrency.queue` is rejected: it is dropped.
- An unset input is null: it gets GitHub's default of "", 0 or false.
- `permissions` is ignored: each job gets a token of the fake's with what it declares, which the
  stand-ins use in place of `github.token`. A called job that asks for more than its caller
  grants fails an assertion. A fork's `pull_request` run gets read access and no secrets.

Ignored by act, so only live GitHub can confirm them: `concurrency`, `environment` (an empty one
is accepted), and the filters under `on`. `strategy.job-index` and `strategy.job-total` are
empty, so put what a shard needs in the matrix. Matrices from a job's output work.
"""

import json
import shlex
import subprocess
from dataclasses import dataclass
from types import SimpleNamespace

from support import stand_ins
from support.act_staging import (
    ACTION_COMMIT,
    ACTION_REPOSITORY,
    WORKFLOWS,
    issue_tokens,
    load_workflows,
    stage_action,
    stage_remotes,
    write_yaml,
)
from support.fake_github import payloads
from support.fake_github.git import LINK
from support.image import CACHE, build_image
from support.tools import NETWORK_ENVIRONMENT, ROOT, SEARCH_PATH, commit_all, require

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
    record: object


class Act:
    """`project` holds `action.yml` and the reusable workflows, and `command` replaces the
    image's entry point. Both are for the harness's own test.
    """

    def __init__(self, folder, repo, *, project=ROOT, command=None):
        self._folder = folder
        self._repo = repo
        self._project = project
        self._command = command

    def run(
        self,
        workflow,
        event_name,
        event=None,
        *,
        branch=None,
        pull=None,
        actor="octo",
        secrets=None,
        variables=None,
        env=None,
        own=False,
    ):
        """Run one workflow file to its end, on `branch`, or on the merge commit of `pull`.

        Give `pull` only for a `pull_request` event. `env` reaches every step.
        """
        repo, github = self._repo, self._repo.github
        event = {
            "repository": payloads.repository(repo),
            "sender": payloads.user(repo, actor),
            **(_pull_request_event(repo, pull) if pull else {}),
            **(event or {}),
        }
        branch = pull.head_ref if pull else branch or repo.default_branch
        fork = pull.head_repo if pull and pull.head_repo is not repo else None
        path = f"{WORKFLOWS}/{workflow}"
        record = repo.add_run(event=event_name, branch=branch, fork=fork, path=path)
        sha = _merge_commit(repo, pull) if pull else record.sha
        ref = f"refs/pull/{pull.number}/merge" if pull else f"refs/heads/{branch}"

        folder = self._folder / f"run-{record.id}"
        for name in ("artifacts", "steps"):
            (folder / name).mkdir(parents=True)
        refs = _export_commits(github, folder / "commits")
        refs[repo.name][ref] = sha
        refs[ACTION_REPOSITORY] = {}
        project = folder / "commits" / ACTION_COMMIT
        stage_action(self._project, project, folder)
        ours = load_workflows(self._project, ACTION_REPOSITORY, ACTION_COMMIT)
        theirs = ours if own else load_workflows(folder / "commits" / sha, repo.name, sha)
        issue_tokens(github, theirs[workflow], theirs, ours, read_only=bool(fork))
        for top, workflows in ((project, ours), (folder / "top", theirs)):
            for name, document in workflows.items():
                write_yaml(top / WORKFLOWS / name, document)
        commit_all(folder / "top")

        description = {
            "folder": str(folder),
            "image": build_image(),
            "command": self._command,
            "refs": refs,
            "uploads": github.upload_url(repo.name, record.id, ""),
        }
        (folder / "run.json").write_text(json.dumps(description))
        (folder / "event.json").write_text(json.dumps(event))
        context = {
            "GITHUB_API_URL": github.url,
            "GITHUB_GRAPHQL_URL": github.graphql_url,
            "GITHUB_REF": ref,
            "GITHUB_REPOSITORY": repo.name,
            "GITHUB_REPOSITORY_ID": repo.id,
            "GITHUB_RUN_ID": record.id,
            "GITHUB_SERVER_URL": github.server_url,
            "SHA_REF": sha,
            **(env or {}),
        }
        secrets = {"GITHUB_TOKEN": stand_ins.ANY_JOBS_TOKEN, **({} if fork else secrets or {})}
        done = _act(
            folder,
            *(event_name, "--workflows", path, "--actor", actor),
            *_repeated("--env", context),
            *_repeated("--secret", secrets),
            *_repeated("--var", variables or {}),
            *_repeated("--local-repository", stage_remotes(folder, project, folder / "top")),
        )
        return _collect(folder, done, repo, record)


def _act(folder, *arguments):
    event = ["--eventpath", folder / "event.json"]
    return subprocess.run(
        [require("act"), *arguments, *event, "--json", *_OFFLINE_ON_LOOPBACK],
        cwd=folder / "top",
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


def _repeated(flag, values):
    return [f"{flag}={name}={value}" for name, value in values.items()]


def _pull_request_event(repo, pull):
    described = payloads.pull(repo, pull)
    return {"action": "synchronize", "number": pull.number, "pull_request": described}


def _merge_commit(repo, pull):
    before, after = repo.files(pull.base_sha), repo.files(pull.head_sha)
    changes = {
        name: after.get(name) for name in before | after if before.get(name) != after.get(name)
    }
    base = repo.branches[pull.base_ref]
    return repo.github.git.commit_files(base, changes, "Merge", repo.github.now())


def _export_commits(github, folder):
    """Write out each commit for the checkout stand-in. Returns {repository: {ref: commit}}."""
    for sha, commit in github.git.commits.items():
        (folder / sha).mkdir(parents=True)
        for name, content in github.git.files(commit.tree).items():
            path = folder / sha / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if github.git.find(sha, name)[0] == LINK:
                path.symlink_to(content.decode())
            else:
                path.write_bytes(content)
    return {
        name: {
            "HEAD": repo.branches.get(repo.default_branch),
            **repo.branches,
            **{f"refs/heads/{branch}": sha for branch, sha in repo.branches.items()},
            **{f"refs/pull/{pull.number}/head": pull.head_sha for pull in repo.pulls},
        }
        for name, repo in github.repositories.items()
    }


def _collect(folder, done, repo, record):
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
    steps = sorted((folder / "steps").iterdir())
    return Run(
        returncode=done.returncode,
        log="\n".join(f"[{entry.get('job', 'act')}] {entry['msg'].rstrip()}" for entry in entries),
        jobs=jobs,
        steps=[SimpleNamespace(**json.loads(path.read_text())) for path in steps],
        artifacts={stored.name: stored.files for stored in repo.artifacts if stored.run is record},
        record=record,
    )
