"""Running the action as GitHub would, against the fake GitHub and the fake provider.

    with World(tmp_path) as world:
        world.run()                                    # dispatched on main; uploads its artifact
        pull = world.open_pull({"system1.toml": "risk_threshold = 0.95"})
        step = world.run(world.pull_request(pull), max_requests=0)
        assert step.code == 0 and not step.requests and not world.leaks(step)

Inputs are keywords; None unsets one. `world.step(...)` prepares a step without starting it, for
`.run()` in a thread or `.spawn()` as a process. Run a trigger again with `attempt=2`.
"""

import io
import itertools
import json
import os
from dataclasses import dataclass
from math import inf
from pathlib import Path

from support import command
from support.builders import make_case, make_corpus
from support.fake_github import FakeGitHub, payloads
from support.fake_github.git import LINK
from support.fake_github.repository import Run
from support.fake_provider import KEY, FakeProvider
from system1_action.action.cancellation import Cancellation
from system1_action.action.main import run_action

CONFIG = 'corpus = "corpus.json"\n'
LABELS = ("fast", "powerful", "allow", "block")


def corpus_json(*, edited=(), size=12):
    """`size` development and held-out cases. Their text is a canary, and tells their label."""
    cases = [
        make_case(
            f"{split}-{number}",
            label,
            split=split,
            text=f"CANARY {split} {number} is {label}" + " again" * (f"{split}-{number}" in edited),
        )
        for split in ("development", "heldout")
        for number, label in zip(range(size), itertools.cycle(LABELS))
    ]
    return json.dumps(make_corpus(cases), indent=1)


def truthful(seen):
    return 0.9 if "is block" in seen.text or "is powerful" in seen.text else 0.1


@dataclass
class Trigger:
    name: str
    payload: dict
    ref: str
    sha: str
    """The commit in the workspace."""
    run: Run


class Step:
    """After it has run: `code`, `log`, `outputs`, `summary`, `files`, `requests` and `calls`."""

    def __init__(self, world, trigger, folder, environment):
        self.world, self.trigger, self.environment = world, trigger, environment
        self.folder, self.workspace = folder, folder / "workspace"
        self.cancellation = Cancellation()

    def run(self, *, upload=True):
        log = io.StringIO()
        self._mark()
        code = run_action(
            self.environment, log=log, cancellation=self.cancellation, sleep=lambda _: None
        )
        return self._finish(code, log.getvalue(), upload)

    def spawn(self, env=None):
        self._mark()
        self.process = command.spawn(
            "action", env=os.environ | self.environment | (env or {}), cwd=self.workspace
        )
        return self.process

    def wait(self, *, upload=True):
        out, err = self.process.communicate(timeout=60)
        return self._finish(self.process.returncode, out + err, upload)

    @property
    def outputs(self):
        lines = (self.folder / "output").read_text().splitlines()
        return dict(line.split("=", 1) for line in lines)

    @property
    def summary(self):
        return (self.folder / "summary").read_text()

    @property
    def files(self):
        folder = self.outputs.get("artifact-dir")
        paths = (self.workspace / folder).iterdir() if folder else ()
        return {path.name: path.read_bytes() for path in paths}

    @property
    def evidence(self):
        return json.loads(self.files["evidence.json"])

    def _mark(self):
        self._before = len(self.world.provider.requests), len(self.world.github.api_calls)

    def _finish(self, code, log, upload):
        self.code, self.log = code, log
        self.requests = self.world.provider.requests[self._before[0] :]
        self.calls = self.world.github.api_calls[self._before[1] :]
        assert "defect" not in log and "Traceback" not in log, log
        if upload and self.files:
            name = self.outputs["artifact-name"]
            self.artifact = self.world.repo.add_artifact(name, self.files, run=self.trigger.run)
        return self


class World:
    def __init__(self, folder, *, files=None, size=12):
        self._folder, self._numbers = Path(folder), itertools.count(1)
        self._files = files or {"system1.toml": CONFIG, "corpus.json": corpus_json(size=size)}

    def __enter__(self):
        self.github = FakeGitHub().__enter__()
        self.provider = FakeProvider(truthful).__enter__()
        self.repo = self.github.add_repository("octo/app", files=self._files)
        self.token = self.github.token()
        return self

    def __exit__(self, *exception):
        self.provider.__exit__(*exception)
        self.github.__exit__(*exception)

    def open_pull(self, files=None, *, branch="topic", fork=False):
        source = self.repo.fork("stranger") if fork else self.repo
        source.push(branch, files or {"change.txt": branch})
        return self.repo.add_pull(branch, fork=source if fork else None)

    def dispatch(self, branch="main", *, event="workflow_dispatch", payload=None):
        run = self.repo.add_run(event=event, branch=branch)
        return Trigger(event, payload or {}, f"refs/heads/{branch}", run.sha, run)

    def pull_request(self, pull):
        run = self.repo.add_run(event="pull_request", branch=pull.head_ref, fork=pull.head_repo)
        payload = {"action": "synchronize", "pull_request": payloads.pull(self.repo, pull)}
        return Trigger("pull_request", payload, f"refs/pull/{pull.number}/merge", run.sha, run)

    def comment(self, pull, body="/system1 run development", *, author="octo", action="created"):
        posted = self.repo.add_comment(pull.number, body, author=author)
        payload = {
            "action": action,
            "issue": payloads.issue(self.repo, pull),
            "comment": payloads.comment(self.repo, posted),
        }
        return self.dispatch(event="issue_comment", payload=payload)

    def queue(self, pull, files, *, base=None):
        """The merge_group event of a commit that adds `files` to `base`, by default main's tip."""
        base = base or self.repo.branches["main"]
        branch = f"gh-readonly-queue/main/pr-{pull.number}-{base}"
        self.repo.move(branch, base)
        group = {"head_sha": self.repo.push(branch, files), "head_ref": f"refs/heads/{branch}"}
        group |= {"base_sha": base, "base_ref": "refs/heads/main"}
        return self.dispatch(branch, event="merge_group", payload={"merge_group": group})

    def after(self, trigger):
        """The workflow_run event that follows a trigger's run."""
        payload = {"action": "completed", "workflow_run": payloads.run(self.repo, trigger.run)}
        return self.dispatch(event="workflow_run", payload=payload)

    def run(self, trigger=None, *, upload=True, **inputs):
        return self.step(trigger, **inputs).run(upload=upload)

    def step(self, trigger=None, *, attempt=1, checkout=None, **inputs):
        trigger = trigger or self.dispatch()
        folder = self._folder / f"step-{next(self._numbers)}"
        self._check_out(checkout or trigger.sha, folder / "workspace")
        event = trigger.payload | {"repository": payloads.repository(self.repo)}
        (folder / "event.json").write_text(json.dumps(event))
        (folder / "output").touch()
        (folder / "summary").touch()
        usual = {"api_key": KEY, "github_token": self.token, "allow_paid": "true", "max_rate": 0}
        inputs = usual | {"base_url": self.provider.url} | inputs
        environment = {
            "SYSTEM1_CACHE": os.environ.get("SYSTEM1_CACHE", f"{os.devnull}/cache"),
            "GITHUB_API_URL": self.github.url,
            "GITHUB_SERVER_URL": self.github.server_url,
            "GITHUB_REPOSITORY": self.repo.name,
            "GITHUB_EVENT_NAME": trigger.name,
            "GITHUB_REF": trigger.ref,
            "GITHUB_SHA": trigger.sha,
            "GITHUB_RUN_ID": trigger.run.id,
            "GITHUB_RUN_ATTEMPT": attempt,
            "GITHUB_EVENT_PATH": folder / "event.json",
            "GITHUB_OUTPUT": folder / "output",
            "GITHUB_STEP_SUMMARY": folder / "summary",
            "GITHUB_WORKSPACE": folder / "workspace",
            "RUNNER_TEMP": folder / "temp",
        }
        for name, value in inputs.items():
            environment[f"INPUT_{name.upper().replace('_', '-')}"] = "" if value is None else value
        return Step(self, trigger, folder, {name: str(v) for name, v in environment.items()})

    def published(self, step):
        """Everything that others can read, by place. The runner hides its add-mask lines."""
        lines = [line for line in step.log.splitlines() if not line.startswith("::add-mask::")]
        places = {"log": "\n".join(lines), "summary": step.summary, "outputs": str(step.outputs)}
        places |= {name: content.decode("latin-1") for name, content in step.files.items()}
        for thread in self.repo.threads.values():
            bodies = [thread.title, thread.body or "", *(c.body for c in thread.comments)]
            places[f"thread {thread.number}"] = "\n".join(bodies)
        return places | {"statuses": str(self.repo.statuses)}

    def leaks(self, step):
        """The places, the ledger included, that hold a key, token, id, error body or case text."""
        places = self.published(step)
        if "system1-ledger" in self.repo.branches:
            places |= {n: c.decode() for n, c in self.repo.files("system1-ledger").items()}
        # A comment may show the development cases of a committed corpus.
        for name in places:
            if name.startswith(("summary", "thread")):
                places[name] = places[name].replace("CANARY development", "")
        return [name for name, text in places.items() if "CANARY" in text or "ghs_" in text]

    def ledger(self):
        return json.loads(self.repo.files("system1-ledger")["ledger.json"])

    def _check_out(self, commit, workspace):
        git = self.github.git
        for name, content in (self.repo.files(commit) | {".git/HEAD": commit.encode()}).items():
            (workspace / name).parent.mkdir(parents=True, exist_ok=True)
            if git.find(commit, name)[0] == LINK:
                (workspace / name).symlink_to(content.decode())
            else:
                (workspace / name).write_bytes(content)


class Sharded:
    """The jobs of one workflow run."""

    def __init__(self, world, count=2, **inputs):
        self.world, self.trigger, self.count, self.inputs = world, world.dispatch(), count, inputs

    def claim(self, **more):
        return self._job(mode="claim", shards=self.count, **more).run(upload=False)

    def shard(self, index, *, upload=True, **more):
        return self.step(index, **more).run(upload=upload)

    def step(self, index, **more):
        return self._job(shard=f"{index}/{self.count}", **more)

    def merge(self, **more):
        return self._job(mode="merge", shards=self.count, api_key=None, **more).run()

    def all(self):
        """Every job's step, in order."""
        return [self.claim(), *map(self.shard, range(1, self.count + 1)), self.merge()]

    def kill(self, index):
        """It sends its requests, and nothing that it writes afterwards arrives."""
        world, script = self.world, self.world.provider.script
        world.provider.script = lambda seen: world.github.fail("drop", times=inf) and script(seen)
        self.shard(index, upload=False)
        world.provider.script = script
        world.github.clear_faults()

    def _job(self, **more):
        return self.world.step(self.trigger, **self.inputs | more)
